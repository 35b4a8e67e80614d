"""Builds every part once, and takes them down in order."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from comptoir.access.caller import OWNER
from comptoir.access.rates import Rates
from comptoir.agents.builtin import DEFAULT_AGENT
from comptoir.agents.roster import Roster
from comptoir.home import Home
from comptoir.knowledge.assembly import open_knowledge
from comptoir.knowledge.base import KnowledgeBase
from comptoir.knowledge.tools import knowledge_tools
from comptoir.models.offer import Models
from comptoir.runtimes.claude.runtime import ClaudeRuntime
from comptoir.runtimes.model.runtime import ModelRuntime
from comptoir.runtimes.turn import Turn
from comptoir.search.embedding import Embedding
from comptoir.settings import Settings
from comptoir.store.database import Database
from comptoir.store.files import Folder
from comptoir.store.jobs import Jobs
from comptoir.tasks import Tasks
from comptoir.toolbox.gate import Gate
from comptoir.toolbox.kit import Kit
from comptoir.toolbox.mcp_servers import McpServers
from comptoir.turns.ask import Ask
from comptoir.turns.conversations import Conversations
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
    models: Models
    jobs: Jobs
    knowledge: KnowledgeBase
    gate: Gate
    claude: ClaudeRuntime
    engine: Engine
    sessions: Sessions
    ask: Ask
    conversations: Conversations
    chores: Tasks
    """Background work that ends with the gateway."""


def known_secrets(settings: Settings) -> list[str]:
    """The values to hide wherever text from outside is logged or passed on."""
    names = re.compile(r"(^|_)(API_KEY|TOKEN|SECRET|PASSWORD)$")
    return [*settings.secrets(), *(value for name, value in os.environ.items() if names.search(name))]


@asynccontextmanager
async def open_gateway(settings: Settings, home: Home, own_ports: set[int]) -> AsyncIterator[Gateway]:
    async with AsyncExitStack() as stack:
        home.create()
        stack.enter_context(home.lock())
        database = Database.open(settings, home)
        stack.callback(database.close)
        secret_key = settings.secret_key.get_secret_value() if settings.secret_key else home.secret_key()
        files, roster, secrets = Folder(home.files), Roster(settings, database), known_secrets(settings)

        servers = McpServers(settings, home)
        await servers.open()
        stack.push_async_callback(servers.close)
        jobs = Jobs(database, home.node_id())
        knowledge = await stack.enter_async_context(open_knowledge(settings, home, database, own_ports))
        embedding = Embedding(database, jobs, knowledge.base.embedders)
        gate = Gate(database, knowledge_tools(knowledge.base), servers, secrets)
        stack.push_async_callback(gate.close)

        models = Models(settings, home)
        stack.push_async_callback(models.close)
        claude, model = ClaudeRuntime(settings, home), ModelRuntime(settings, home, models, knowledge.readers)
        await claude.open()
        stack.push_async_callback(claude.close)
        engine = Engine([claude, model], database, secrets)
        sessions = Sessions(database, files / "sessions", engine.runtimes, settings.sessions, home.node_id())
        await sessions.open()
        await asyncio.to_thread((files / "passing").remove)

        gateway = Gateway(
            settings=settings,
            home=home,
            secret_key=secret_key,
            database=database,
            rates=Rates(),
            roster=roster,
            models=models,
            jobs=jobs,
            knowledge=knowledge.base,
            gate=gate,
            claude=claude,
            engine=engine,
            sessions=sessions,
            ask=Ask(engine, roster, gate, sessions, files / "passing"),
            conversations=Conversations(engine, gate, settings.limits.turn_seconds),
            chores=(chores := Tasks()),
        )
        stack.push_async_callback(jobs.close)
        await jobs.open()
        stack.push_async_callback(chores.cancel)
        chores.start(embedding.keep_up())
        chores.start(_warm_up_cli(gateway))
        # A key variable alone may be there for another program, and the SDKs take 70 MB.
        if settings.models or settings.default_model:
            chores.start(model.warm_up())
        yield gateway


async def _warm_up_cli(gateway: Gateway) -> None:
    if (agent := gateway.roster.registry().agents[DEFAULT_AGENT]).runtime != "model":
        await gateway.claude.warm_up(Turn(OWNER, agent, "", 0, kit=await Kit.of(gateway.gate, OWNER, agent)))
