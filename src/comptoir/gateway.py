"""Builds every part once, and takes them down in order."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from comptoir.access.rates import Rates
from comptoir.agents.builtin import DEFAULT_AGENT
from comptoir.agents.roster import Roster
from comptoir.home import Home
from comptoir.runtimes.claude.runtime import ClaudeRuntime
from comptoir.settings import Settings
from comptoir.store.database import Database
from comptoir.store.files import Folder
from comptoir.turns.ask import Ask
from comptoir.turns.engine import Engine
from comptoir.turns.sessions import Sessions


@dataclass(frozen=True)
class Gateway:
    settings: Settings
    home: Home
    secret_key: str
    database: Database
    rates: Rates
    roster: Roster
    claude: ClaudeRuntime
    engine: Engine
    sessions: Sessions
    ask: Ask


def known_secrets(settings: Settings) -> list[str]:
    """The values to hide wherever text from outside is logged or passed on."""
    names = re.compile(r"(^|_)(API_KEY|TOKEN|SECRET|PASSWORD)$")
    return [*settings.secrets(), *(value for name, value in os.environ.items() if names.search(name))]


@asynccontextmanager
async def open_gateway(settings: Settings, home: Home) -> AsyncIterator[Gateway]:
    async with AsyncExitStack() as stack:
        home.create()
        stack.enter_context(home.lock())
        database = Database.open(settings, home)
        stack.callback(database.close)
        secret_key = settings.secret_key.get_secret_value() if settings.secret_key else home.secret_key()
        files, roster = Folder(home.files), Roster(settings)

        claude = ClaudeRuntime(settings, home)
        await claude.open()
        stack.push_async_callback(claude.close)
        engine = Engine([claude], known_secrets(settings))
        sessions = Sessions(database, files / "sessions", engine.runtimes, settings.sessions, home.node_id())
        await sessions.open()
        await asyncio.to_thread((files / "passing").remove)
        ask = Ask(engine, roster, sessions, files / "passing")

        if (default := roster.registry().agents[DEFAULT_AGENT]).runtime != "model":
            await claude.warm_up(default)
        yield Gateway(settings, home, secret_key, database, Rates(), roster, claude, engine, sessions, ask)
