"""The SQL database. Queries are plain functions of a connection, run on the store's own threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from comptoir.errors import ComptoirError, DiskFull, SetupError, Unavailable
from comptoir.home import Home
from comptoir.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")

READERS = 4

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


class Database:
    def __init__(self, url: sa.URL | str) -> None:
        try:
            self._engine = sa.create_engine(url, hide_parameters=True, pool_size=READERS + 1)
        except (sa.exc.ArgumentError, ImportError, TypeError, ValueError):
            raise SetupError(
                "The setting database_url should look like sqlite:////srv/comptoir.db."
            ) from None
        self._sqlite = self._engine.dialect.name == "sqlite"
        if self._sqlite:
            sa.event.listen(self._engine, "connect", _tune_sqlite)
        self._readers = ThreadPoolExecutor(READERS, "store-read")
        # SQLite takes one writer at a time; queuing here is cheaper than its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self._sqlite else READERS, "store-write")

    @classmethod
    def open(cls, settings: Settings, home: Home) -> "Database":
        """Opens the store, creating or migrating it first."""
        home.create()
        if settings.database_url:
            database = cls(settings.database_url.get_secret_value())
        else:
            home.database.touch(mode=0o600)
            database = cls(sa.URL.create("sqlite", database=str(home.database)))
        try:
            database.transact(_migrate)
        except ComptoirError:
            database.close()
            raise
        return database

    async def read(
        self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        work = partial(self._read, lambda connection: query(connection, *args, **kwargs))
        return await asyncio.get_running_loop().run_in_executor(self._readers, work)

    async def write(
        self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `query` in one transaction, which is on disk when this returns."""
        work = partial(self.transact, query, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._writers, work)

    def close(self) -> None:
        self._readers.shutdown()
        self._writers.shutdown()
        self._engine.dispose()

    def _read(self, query: Callable[[sa.Connection], T]) -> T:
        with _named_failures(), self._engine.connect() as connection:
            return query(connection)

    def transact(
        self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write` for code that may block: a command, or a thread."""
        with _named_failures(), self._engine.begin() as connection:
            if self._sqlite:
                # A transaction that reads first could otherwise fail when it comes to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            return query(connection, *args, **kwargs)


@contextmanager
def _named_failures() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        if type(error) not in {sa.exc.OperationalError, sa.exc.DatabaseError}:
            raise
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            raise DiskFull from error
        message = f"The store cannot be used: {error.orig}. Check its disk, which may be full."
        raise Unavailable("store_unavailable", message, retry_after=5) from error


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None
    for pragma in ("busy_timeout=10000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    # A deleted conversation must not stay readable in free pages.
    connection.execute("PRAGMA secure_delete=ON")


def _migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script.revision import ResolutionError
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        if isinstance(error.__cause__, ResolutionError):
            raise SetupError(
                "This store was written by a newer Comptoir. Upgrade Comptoir to open it."
            ) from None
        raise
