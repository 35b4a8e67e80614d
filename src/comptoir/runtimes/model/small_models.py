"""What changes for a small model, which reads its prompt slowly and is confused by a long list of tools."""

import re
from dataclasses import replace

from comptoir import events
from comptoir.errors import Failed
from comptoir.runtimes.turn import Turn
from comptoir.toolbox.tool import ASK_USER, Tool
from comptoir.words import sentences, telling_words

MAX_TOOLS = 8
STEM_CHARS = 5
_BROKEN_CALL = re.compile(
    r"</?tool_call>|</?tools>|^\s*\{\s*\"name\"\s*:.{1,80}\"(arguments|parameters)\"", re.DOTALL
)
_KEPT_OF_A_FIELD = {"type", "enum", "items", "anyOf", "$ref", "properties", "additionalProperties"}


def brief_tools(tools: list[Tool], turn: Turn, emit: events.Emit) -> list[Tool]:
    """At most `MAX_TOOLS`, each with one sentence. It asks its questions in plain text."""
    tools = [tool for tool in tools if tool is not ASK_USER]
    if len(tools) > MAX_TOOLS:
        kept = _likeliest(tools, turn)
        emit(
            events.Warned(
                f"This small model was offered {MAX_TOOLS} of the agent's {len(tools)} tools: "
                f"{', '.join(sorted(kept))}. Give the agent fewer, or set the model's `small` to false."
            )
        )
        tools = [tool for tool in tools if tool.name in kept]
    return [_brief(tool) for tool in tools]


def refuse_broken_call(model: str, text: str) -> None:
    """A call that the server could not parse comes back as text, which is no answer."""
    if _BROKEN_CALL.search(text):
        raise Failed("invalid_output", f'The model "{model}" wrote a broken tool call in place of an answer.')


def _likeliest(tools: list[Tool], turn: Turn) -> set[str]:
    """Those that the conversation has used, then those that share words with it, then those that search."""
    used = {call.tool for message in turn.history for call in message.calls}
    requests = [message.text for message in turn.history if message.role == "user"]
    asked = _stems(" ".join([*requests[-2:], turn.prompt])[-4000:])

    def fit(tool: Tool) -> tuple[bool, int, bool]:
        shared = 2 * len(asked & _stems(tool.name)) + len(asked & _stems(tool.description))
        return tool.name in used, shared, tool.name.endswith(("_search", "_list"))

    return {tool.name for tool in sorted(tools, key=fit, reverse=True)[:MAX_TOOLS]}


def _stems(text: str) -> set[str]:
    return {word[:STEM_CHARS] for word in telling_words(text)}


def _brief(tool: Tool) -> Tool:
    """Limits and defaults are left out of the schema: the gate enforces them anyway."""
    fields = {
        name: {key: value for key, value in field.items() if key in _KEPT_OF_A_FIELD}
        for name, field in tool.schema.get("properties", {}).items()
        if isinstance(field, dict)
    }
    description = " ".join(sentences(tool.description)[:1])
    return replace(tool, description=description, schema=tool.schema | {"properties": fields})
