"""Copies the store as it is at one moment, while servers go on writing to it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from comptoir.home import Home
from comptoir.settings import Settings
from comptoir.store.database import Database
from comptoir.store.files import Folder
from comptoir.turns import session_store
from comptoir.turns.session_store import sessions


@contextmanager
def empty_snapshot(home: Home) -> Iterator[Home]:
    """In the data folder, which is private, and on the disk that is sized for the store."""
    home.create()
    with tempfile.TemporaryDirectory(dir=home.path, prefix="snapshot-") as folder:
        yield Home(Path(folder))


def take(database: Database, settings: Settings, home: Home, snapshot: Home) -> None:
    snapshot.database.touch(0o600)
    database.fetch(lambda connection: connection.exec_driver_sql("VACUUM INTO ?", (str(snapshot.database),)))
    with closing(Database.in_file(snapshot.database)) as copy:
        copy.transact(_gather_files, database, home, snapshot)
    snapshot.secret_file.touch(0o600)
    snapshot.secret_file.write_text(settings.secret(home))
    if home.settings_file.exists():
        shutil.copy(home.settings_file, snapshot.settings_file)


def _gather_files(copy: sa.Connection, live: Database, home: Home, snapshot: Home) -> None:
    """Files are written before the row that names them, so copying them second misses none."""
    ids = set(copy.scalars(sa.select(sessions.c.id)))
    for id in ids:
        source, target = Folder(home.sessions / id), Folder(snapshot.sessions / id)
        with suppress(FileNotFoundError):
            for name in source.names():
                target.copy_in(name, source.path / name)
    # A session that was deleted meanwhile may have lost files, and is not wanted back.
    for id in ids - live.fetch(lambda connection: set(connection.scalars(sa.select(sessions.c.id)))):
        Folder(snapshot.sessions / id).remove()
        if session := session_store.get(copy, id):
            session_store.remove(copy, session)
    copy.execute(sessions.update().values(leased_by=None, leased_until=0))
