"""Puts a backup in place of the store. What was there is set aside, never destroyed."""

import os
import shutil
import time
import tomllib
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from comptoir.backup import archive
from comptoir.backup.archive import Manifest, Progress
from comptoir.backup.snapshot import empty_snapshot
from comptoir.errors import Conflict, Invalid, SetupError, Unavailable
from comptoir.home import Home
from comptoir.settings import Settings
from comptoir.store.database import Database, url_of
from comptoir.store.transfer import holds_data
from comptoir.text import decode


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    set_aside: Path | None
    unused_settings: Path | None
    """The backup's settings file, where it was not put in force."""


def restore(file: Path, settings: Settings, home: Home, progress: Progress, *, force: bool) -> Restored:
    manifest = archive.manifest_of(file)
    with empty_snapshot(home) as snapshot, home.lock():
        archive.unpack(file, snapshot, progress)
        _verify(snapshot, settings, file)
        target = Path(url_of(settings, home).database or "")
        occupied = _occupied(target) or any(home.sessions.glob("*"))
        if occupied and not force:
            message = f"{home.path} already holds data. To set it aside and restore over it, add --force."
            raise Conflict("store_not_empty", message)
        aside = home.path / f"replaced-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"
        aside.mkdir(mode=0o700)
        for old in *(Path(f"{target}{end}") for end in ("", "-wal", "-shm")), home.files, home.secret_file:
            if old.exists():
                shutil.move(old, aside)
        # The database goes in last: until then, no server takes a half-restored folder for a whole one.
        for new, place in (snapshot.files, home.files), (snapshot.secret_file, home.secret_file):
            if new.exists():
                shutil.move(new, place)
        shutil.move(snapshot.database, target)
        unused = _place_settings(snapshot, home)
        os.sync()
        if not occupied:
            shutil.rmtree(aside)
        return Restored(manifest, aside if occupied else None, unused)


def _verify(snapshot: Home, settings: Settings, file: Path) -> None:
    """Also brings an older store up to date."""
    damaged = Invalid("bad_backup", f"The database in {file} is damaged. Nothing was changed.")
    try:
        with closing(Database.in_file(snapshot.database)) as database:
            if not database.fetch(_is_sound):
                raise damaged
            database.migrate()
    except Unavailable:
        raise damaged from None
    if settings.secret_key and settings.secret_key.get_secret_value() != snapshot.secret_key():
        raise SetupError(
            "The setting secret_key is not the backup's, so its sealed secrets could not be opened. "
            "Remove that setting, and restore again. Nothing was changed."
        )


def _is_sound(connection: sa.Connection) -> bool:
    whole = connection.exec_driver_sql("PRAGMA quick_check").scalar() == "ok"
    return whole and sa.inspect(connection).has_table("alembic_version")


def _occupied(file: Path) -> bool:
    if not file.exists():
        return False
    # One that cannot be read may be the very reason for restoring, and is still somebody's data.
    with suppress(Unavailable), closing(Database.in_file(file)) as database:
        return database.fetch(holds_data)
    return True


def _place_settings(snapshot: Home, home: Home) -> Path | None:
    if not snapshot.settings_file.exists():
        return None
    saved = snapshot.settings_file.read_bytes()
    if home.settings_file.exists() and home.settings_file.read_bytes() == saved:
        return None
    # With its database_url, the server would open the store that was backed up, and not this one.
    if not home.settings_file.exists() and "database_url" not in tomllib.loads(decode(saved) or ""):
        snapshot.settings_file.replace(home.settings_file)
        return None
    return snapshot.settings_file.replace(home.path / "comptoir.from-backup.toml")
