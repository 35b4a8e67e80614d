"""The SQL database. Queries are plain functions of a connection, run on the store's own threads."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

from comptoir.errors import ComptoirError, DiskFull, SetupError, Unavailable
from comptoir.home import Home
from comptoir.settings import Settings
from comptoir.store.news import TOPICS, News
from comptoir.store.writer import Writer

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 6

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


# SQLite numbers rows by itself only in a column of exactly this type.
SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upsert(connection: sa.Connection, table: sa.Table) -> "sqlite.Insert":
    """An insert with the ON CONFLICT clauses, which the two databases write alike."""
    return cast(
        "sqlite.Insert", import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    )


def url_of(settings: Settings, home: Home) -> sa.URL:
    if not settings.database_url:
        return _file_url(home.database)
    with suppress(sa.exc.ArgumentError, ValueError):
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.drivername == "sqlite" and url.database:
            return url
    raise SetupError("The setting database_url should look like sqlite:////srv/comptoir.db.")


def _file_url(file: Path) -> sa.URL:
    return sa.URL.create("sqlite", database=str(file))


class Database:
    def __init__(self, url: sa.URL) -> None:
        self._engine = sa.create_engine(url, hide_parameters=True, pool_size=THREADS + 2)
        self.is_sqlite = self._engine.dialect.name == "sqlite"
        self.news = News()
        if self.is_sqlite:
            sa.event.listen(self._engine, "connect", _tune_sqlite)
        self._threads = ThreadPoolExecutor(THREADS, "store")
        self._writer = Writer(self._transaction) if self.is_sqlite else None
        self._at_hand: sa.Connection | None = None

    @classmethod
    def open(cls, settings: Settings, home: Home) -> "Database":
        """Opens the store, creating or migrating it first."""
        home.create()
        if not settings.database_url:
            home.database.touch(mode=0o600)
        database = cls(url_of(settings, home))
        try:
            database.migrate()
        except ComptoirError:
            database.close()
            raise
        return database

    @classmethod
    def in_file(cls, file: Path) -> "Database":
        return cls(_file_url(file))

    def migrate(self) -> None:
        self.transact(_migrate)

    async def read(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await asyncio.wrap_future(self._threads.submit(partial(self.fetch, query, *args, **kwargs)))

    async def look_up(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`read` for a few rows found by an index, which SQLite gives sooner than a thread could wake."""
        if not self.is_sqlite:
            return await self.read(query, *args, **kwargs)
        with _named_failures():
            self._at_hand = self._at_hand or self._engine.connect()
            return query(self._at_hand, *args, **kwargs)

    async def write(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Runs `query` whole or not at all. It is on disk when this returns."""
        return await self._write(lambda connection: query(connection, *args, **kwargs), flush=True)

    async def jot(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write` without the wait for the disk: it survives a crash, but perhaps not a power cut."""
        return await self._write(lambda connection: query(connection, *args, **kwargs), flush=False)

    def transact(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write` for code that may block: a command, or a thread."""
        with self._transaction() as connection:
            return query(connection, *args, **kwargs)

    def fetch(
        self, query: Callable[Concatenate[sa.Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`read` for code that may block."""
        with _named_failures(), self._engine.connect() as connection:
            return query(connection, *args, **kwargs)

    async def scrub(self) -> None:
        """What was just deleted is still in SQLite's log, until that is emptied."""
        if self.is_sqlite:
            await self.read(
                lambda connection: connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()
            )

    def engine_for_jobs(self) -> sa.Engine:
        """DBOS opens transactions its own way. It can lose the end of a job to a power cut, and redo it."""
        if not self.is_sqlite:
            return sa.create_engine(self._engine.url, hide_parameters=True, pool_pre_ping=True)
        engine = sa.create_engine(
            self._engine.url, connect_args={"isolation_level": "IMMEDIATE", "timeout": 30}
        )
        for pragma in "synchronous=NORMAL", "foreign_keys=ON":
            sa.event.listen(engine, "connect", lambda raw, _, pragma=pragma: raw.execute(f"PRAGMA {pragma}"))
        return engine

    def close(self) -> None:
        self._threads.shutdown()
        if self._writer:
            self._writer.close()
        if self._at_hand:
            self._at_hand.close()
        self._engine.dispose()

    async def _write(self, query: Callable[[sa.Connection], T], *, flush: bool) -> T:
        if self._writer:
            return await asyncio.wrap_future(self._writer.submit(query, flush))
        return await asyncio.wrap_future(self._threads.submit(lambda: self.transact(query)))

    @contextmanager
    def _transaction(self, flush: bool = True) -> Iterator[sa.Connection]:
        with _named_failures(), self._engine.begin() as connection:
            if self.is_sqlite:
                if connection.info.get("flush", True) != flush:
                    connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if flush else 'NORMAL'}")
                    connection.info["flush"] = flush
                # A transaction that reads first could otherwise fail when it comes to write.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            topics = connection.info[TOPICS] = set[str]()
            yield connection
        self.news.spread(topics)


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
    folder = Path(__file__).with_name("migrations")
    # Alembic takes a fifth of a second to load, so it is left alone when it has nothing to do.
    if sa.inspect(connection).has_table("alembic_version"):
        newest = max(file.name[1:4] for file in folder.glob("versions/v*.py"))
        if connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == newest:
            return
    from alembic import command
    from alembic.config import Config
    from alembic.script.revision import ResolutionError
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        if isinstance(error.__cause__, ResolutionError):
            raise SetupError(
                "This store was written by a newer Comptoir. Upgrade Comptoir to open it."
            ) from None
        raise
