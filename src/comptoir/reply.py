"""The parts that a conversation is made of, and a turn's events folded into them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, assert_never

from comptoir import events
from comptoir.text import clean, clean_json

ToolState = Literal[
    "input-available", "approval-requested", "output-available", "output-error", "output-denied"
]


@dataclass(slots=True)
class Step:
    type: Literal["step"] = "step"


@dataclass(slots=True)
class Text:
    text: str
    type: Literal["text"] = "text"


@dataclass(slots=True)
class Reasoning:
    text: str
    type: Literal["reasoning"] = "reasoning"


@dataclass(slots=True)
class ToolCall:
    id: str
    tool: str
    input: Any
    state: ToolState = "input-available"
    output: Any = None
    error: str | None = None
    approval_id: str | None = None
    type: Literal["tool"] = "tool"


@dataclass(slots=True)
class Source:
    url: str
    title: str | None = None
    type: Literal["source"] = "source"


Part = Step | Text | Reasoning | ToolCall | Source


@dataclass(slots=True)
class Reply:
    """All that a turn produced, whether or not it ended well."""

    parts: list[Part] = field(default_factory=list)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    pending: list[ToolCall] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    context_lost: str | None = None
    model: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0

    @classmethod
    def of(cls, happened: Iterable[events.Event]) -> "Reply":
        reply = cls()
        for event in merge_deltas(happened):
            reply._add(event)
        return reply

    @property
    def status(self) -> Literal["completed", "requires_input", "requires_approval"]:
        if any(call.approval_id for call in self.pending):
            return "requires_approval"
        return "requires_input" if self.pending else "completed"

    @property
    def warning(self) -> str | None:
        refusal = [f"The agent was refused these tools: {', '.join(self.refused)}."] if self.refused else []
        return " ".join([*refusal, *self.warnings]) or None

    def _add(self, event: events.Event) -> None:
        match event:
            case events.Queued():
                pass
            case events.StepStarted():
                self.parts.append(Step())
            case events.TextDelta(text):
                self.parts.append(Text(text))
            case events.ReasoningDelta(text):
                self.parts.append(Reasoning(text))
            case events.ToolCalled(id, tool, input):
                self.calls[id] = ToolCall(id, clean(tool), clean_json(input))
                self.parts.append(self.calls[id])
            case events.ToolReturned(id, output):
                self.calls[id].state, self.calls[id].output = "output-available", clean_json(output)
            case events.ToolFailed(id, error):
                self.calls[id].state, self.calls[id].error = "output-error", clean(error)
            case events.Declined(id):
                self.calls[id].state = "output-denied"
            case events.Proposed(id, approval_id):
                self.calls[id].state, self.calls[id].approval_id = "approval-requested", approval_id
                self.pending.append(self.calls[id])
            case events.Asked(id):
                self.pending.append(self.calls[id])
            case events.ToolRefused(tool):
                if tool not in self.refused:
                    self.refused.append(tool)
            case events.Cited(url, title):
                self.parts.append(Source(url, title))
            case events.Warned(text):
                self.warnings.append(text)
            case events.ContextLost(text):
                self.context_lost = text
            case events.Spent():
                self._spend(event)
            case _:
                assert_never(event)

    def _spend(self, spent: events.Spent) -> None:
        self.model = self.model or spent.model
        self.input_tokens += spent.input_tokens
        self.output_tokens += spent.output_tokens
        if self.cost_usd is None or spent.cost_usd is None:
            self.cost_usd = None
        else:
            self.cost_usd = round(self.cost_usd + spent.cost_usd, 10)


def merge_deltas(happened: Iterable[events.Event]) -> Iterable[events.Event]:
    """Joins each run of text deltas, and each run of reasoning deltas, into one."""
    for kind, run in groupby(happened, type):
        if kind is events.TextDelta or kind is events.ReasoningDelta:
            deltas: Iterable[Any] = run
            yield kind(clean("".join(delta.text for delta in deltas)))
        else:
            yield from run
