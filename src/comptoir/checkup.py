"""Checks an installation part by part, whether or not its server is running."""

import asyncio
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from comptoir import server
from comptoir.agents.roster import Roster
from comptoir.errors import ComptoirError, DiskFull, SetupError
from comptoir.health import MIN_FREE_BYTES
from comptoir.home import Home
from comptoir.runtimes.claude.status import CliMonitor
from comptoir.settings import Settings, load
from comptoir.store.database import Database
from comptoir.text import MB


@dataclass(frozen=True)
class Finding:
    verdict: Literal["ok", "note", "FAIL"]
    subject: str
    detail: str


def checkup(repo: Path | None) -> list[Finding]:
    home = Home.locate()
    try:
        settings = load(repo)
        server.check_exposure(settings)
    except SetupError as error:
        return [Finding("FAIL", "settings", error.message)]
    source = (
        home.settings_file if home.settings_file.exists() else "the defaults (`comptoir init` writes a file)"
    )
    return [
        Finding("ok", "settings", str(source)),
        _store(settings, home),
        *_agents(settings, home),
        _cli(settings),
        *_ports(settings, home),
    ]


def _store(settings: Settings, home: Home) -> Finding:
    try:
        Database.open(settings, home).close()
        if (free := shutil.disk_usage(home.path).free) < MIN_FREE_BYTES:
            raise DiskFull
    except ComptoirError as error:
        return Finding("FAIL", "store", error.message)
    except OSError as error:
        return Finding(
            "FAIL", "store", f"Cannot write in {home.path}: {error.strerror}. Check COMPTOIR_HOME."
        )
    return Finding("ok", "store", f"{home.path}, with {free // MB:,} MB free")


def _agents(settings: Settings, home: Home) -> Iterator[Finding]:
    registry = Roster(settings).registry()
    if registry.problem:
        yield Finding("FAIL", "registry", f"{registry.problem} Correct the file.")
    else:
        source = settings.registry_file if settings.registry_file.exists() else "the starter roster"
        yield Finding("ok", "registry", f"{len(registry.agents)} agents, with {source}")
    if Path.home().is_relative_to(settings.repo) or home.path.is_relative_to(settings.repo):
        advice = (
            f"Agents can read {settings.repo}, which holds private folders. Serve a narrower one with --repo."
        )
        yield Finding("note", "repo", advice)


def _cli(settings: Settings) -> Finding:
    status = asyncio.run(CliMonitor(settings.claude).status())
    if status.problem:
        return Finding("FAIL", "CLI", status.problem.message)
    return Finding("ok", "CLI", f"{status.program}, version {status.version}, logged in")


def _ports(settings: Settings, home: Home) -> Iterator[Finding]:
    for name, door in server.doors(settings).items():
        url = door.local_url(door.port)
        try:
            server.listen(name, door).close()
        except SetupError as error:
            if home.is_served():
                yield Finding(
                    "ok", f"{name} door", f"{url} is taken, and this installation's server is running"
                )
            else:
                yield Finding("FAIL", f"{name} door", error.message)
        else:
            yield Finding("ok", f"{name} door", f"{url} is free")
