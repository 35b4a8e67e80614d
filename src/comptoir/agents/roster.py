"""Which agents a caller can use. The registry is reread at each call, so an edit counts at once."""

from comptoir.access.caller import Caller
from comptoir.agents.agent import Agent
from comptoir.agents.registry import Registry, read_registry
from comptoir.errors import Invalid, NotFound
from comptoir.settings import Settings
from comptoir.text import shorten


class Roster:
    def __init__(self, settings: Settings) -> None:
        self._file = settings.registry_file
        self._repo = settings.repo

    def registry(self) -> Registry:
        return read_registry(self._file, self._repo)

    async def get(self, caller: Caller, id: str) -> Agent:
        registry = self.registry()
        agent = registry.agents.get(id)
        if agent is None:
            known = ", ".join(agent.id for agent in registry.agents.values() if agent.enabled)
            hint = registry.problem or f"Known agents: {shorten(known, 400)}."
            raise NotFound("unknown_agent", f'unknown agent "{shorten(id, 64)}". {hint}')
        if not agent.enabled:
            raise Invalid("agent_disabled", f'The agent "{id}" is disabled in the registry.')
        return agent
