"""The agents that ship with Comptoir."""

import tomllib
from functools import cache
from importlib.resources import files

from comptoir.agents.agent import Agent

DEFAULT_AGENT = "web-agent"


@cache
def built_in() -> dict[str, Agent]:
    package = files("comptoir.agents")
    entries = tomllib.loads((package / "builtin.toml").read_text("utf-8"))
    return {
        id: Agent(id=id, instructions=(package / "instructions" / f"{id}.md").read_text("utf-8"), **entry)
        for id, entry in entries.items()
    }
