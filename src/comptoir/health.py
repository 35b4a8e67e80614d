"""Whether the gateway can answer, and if not, why."""

import shutil
from dataclasses import dataclass

from comptoir.access.caller import OWNER
from comptoir.agents.agent import Agent
from comptoir.agents.builtin import DEFAULT_AGENT
from comptoir.errors import ComptoirError, DiskFull
from comptoir.gateway import Gateway
from comptoir.runtimes.turn import Runtime, Turn
from comptoir.text import MB
from comptoir.turns.session_store import Totals

MIN_FREE_BYTES = 1 * MB


@dataclass(frozen=True)
class Health:
    why: str | None
    runtime: Runtime | None
    """What answers the default agent."""
    agents: list[Agent]
    store: Totals | None


async def examine(gateway: Gateway) -> Health:
    registry = gateway.roster.registry()
    problems = [registry.problem, "Comptoir is shutting down." if gateway.engine.draining else None]
    runtime = store = None
    try:
        agent = registry.agents[DEFAULT_AGENT]
        runtime = await gateway.engine.choose(agent.runtime, OWNER)
        await runtime.check(Turn(OWNER, agent, "", 0))
    except ComptoirError as error:
        problems.append(error.message)
    try:
        store = await gateway.sessions.totals()
        if shutil.disk_usage(gateway.home.path).free < MIN_FREE_BYTES:
            raise DiskFull
    except ComptoirError as error:
        problems.append(error.message)
    return Health(" ".join(filter(None, problems)) or None, runtime, list(registry.agents.values()), store)
