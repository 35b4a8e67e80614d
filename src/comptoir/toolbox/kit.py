"""The tools of one turn: those that both its agent and its caller have. An agent never acts; it proposes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Any, Self

from comptoir import events
from comptoir.access.caller import Caller
from comptoir.agents.agent import Agent
from comptoir.errors import ComptoirError, Conflict
from comptoir.reply import Message, ToolCall
from comptoir.text import is_blank, shorten
from comptoir.toolbox import approvals
from comptoir.toolbox.approvals import Approval
from comptoir.toolbox.evidence import KB_SEARCH, Evidence, as_data
from comptoir.toolbox.gate import Gate, bounded
from comptoir.toolbox.tool import ASK_USER, HAND_OVER, Question, Tool, Use, off_schema

MAX_RESULT_CHARS = 30_000
ASKED = "The question was put to the user. Their next message is the answer."
PROPOSED = "Not run yet: the user is being asked to approve it."
DECLINED = "The user did not approve this, so it was not run."


@dataclass(frozen=True)
class Result:
    """What the model is told of a call."""

    text: str
    failed: bool = False
    pending: bool = False


@dataclass(frozen=True)
class Verdicts:
    """What a request says of the proposals that earlier turns left open."""

    open: Sequence[ToolCall] = ()
    approved: Mapping[str, bool] = field(default_factory=dict)
    """By approval id."""
    reported: frozenset[str] = frozenset()
    """The approvals whose outcome this turn announces."""
    decline_rest: bool = False


def granted(agent: Agent, tool: Tool) -> bool:
    def named(pattern: str) -> bool:
        return pattern == tool.group or fnmatchcase(tool.name, pattern)

    denied = any(named(pattern[1:]) for pattern in agent.tools if pattern.startswith("!") and pattern[1:])
    return tool is ASK_USER or (not denied and any(map(named, filter(None, agent.tools))))


def as_text(output: Any) -> str:
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)


def outcome_of(call: ToolCall) -> Result:
    """What the model is told of a call from an earlier turn."""
    match call.state:
        case "output-available":
            return Result(as_text(call.output))
        case "output-error":
            return Result(call.error or "It failed.", failed=True)
        case "output-denied":
            return Result(DECLINED)
        case "approval-requested":
            return Result(PROPOSED)
        case _:
            return Result(ASKED) if call.tool == ASK_USER.name else Result("It was interrupted.", failed=True)


def spelled_out(call: ToolCall) -> str:
    """A question or a proposal, for a caller who reads only the text."""
    if call.approval_id:
        return f"Action à approuver / Action to approve: {call.tool} {shorten(as_text(call.input), 1000)}"
    if call.tool == HAND_OVER.name:
        return HAND_OVER.name
    asked = Question.model_validate(call.input)
    return "\n".join([asked.question, *(f"- {choice}" for choice in asked.choices or ())])


@dataclass(frozen=True)
class Kit:
    gate: Gate
    caller: Caller
    tools: Mapping[str, Tool]
    problems: Sequence[str]
    evidence: Evidence

    @classmethod
    async def of(cls, gate: Gate, caller: Caller, agent: Agent, history: Sequence[Message] = ()) -> Self:
        shelf = await gate.shelf(caller)
        tools = {name: tool for name, tool in shelf.tools.items() if granted(agent, tool)}
        return cls(gate, caller, tools, shelf.problems, Evidence(history))

    async def look_up(self, query: str, limit: int = 5) -> str:
        """Searches the knowledge base on the agent's behalf. Gives what to put before the prompt, if anything."""
        if KB_SEARCH not in self.tools or is_blank(query := query[:1000]):
            return ""
        use = Use(self.caller, evidence=self.evidence)
        found = await self.gate.call(use, self.tools[KB_SEARCH], {"query": query, "limit": limit})
        return as_data(found["hits"]) if found["hits"] else ""

    def plus(self, tools: Iterable[Tool]) -> Self:
        return replace(self, tools={**self.tools, **{tool.name: tool for tool in tools}})

    async def use(self, call: events.ToolCalled, emit: events.Emit, limit: int = MAX_RESULT_CHARS) -> Result:
        """Runs or holds a call that the runtime has announced, and emits what became of it."""
        try:
            if (tool := self.tools.get(call.tool)) is None:
                emit(events.ToolRefused(shorten(call.tool, 64)))
                raise Conflict("unknown_tool", f"You have no tool named {shorten(call.tool, 64)}.")
            if not isinstance(call.input, dict):
                raise off_schema(tool.name, "it should be a JSON object")
            if tool is ASK_USER or tool is HAND_OVER or tool.acts:
                tool.parse(call.input)
                return await self._hold(tool, call, emit)
            use = Use(self.caller, emit, self.evidence)
            output = bounded(await self.gate.call(use, tool, call.input), limit)
        except ComptoirError as error:
            emit(events.ToolFailed(call.id, error.message))
            return Result(error.message, failed=True)
        emit(events.ToolReturned(call.id, output))
        for question in use.questions[:1]:
            emit(asking := events.ToolCalled(f"{call.id[:36]}_ask", ASK_USER.name, question.model_dump()))
            await self._hold(ASK_USER, asking, emit)
        return Result(as_text(output), pending=bool(use.questions))

    async def check(self, verdicts: Verdicts, *, once: bool = False) -> bool:
        """Refuses a forged or altered approval, and with `once` a repeated one. True if any is new."""
        if not verdicts.approved:
            return False
        known = await self._find(verdicts.approved)
        calls = {call.approval_id: call for call in verdicts.open}
        for id, approved in verdicts.approved.items():
            if (approval := known.get(id)) is None:
                raise approvals.unknown(id)
            # Beside new input, a late approval is only reported, or the chat could never move past it.
            late = approved and approval.state in {"expired", "declined"} and not verdicts.decline_rest
            if once or late or approval.state == "running":
                approval.require_pending()
            if id not in calls:
                raise approvals.unknown(id)
            approval.require_match(calls[id].tool, calls[id].input)
            if approved and approval.state == "pending":
                self.caller.require(*(await self.gate.find(self.caller, approval.tool)).scopes)
        return any(approval.state == "pending" for approval in known.values())

    async def settle(self, verdicts: Verdicts, emit: events.Emit) -> bool:
        """Brings each open call up to date, in place. True if the turn must stop for one still open."""
        if not verdicts.open:
            return False
        ids = [call.approval_id or "" for call in verdicts.open]
        if refused := [id for id in ids if not verdicts.approved.get(id, not verdicts.decline_rest)]:
            await self.gate.database.write(approvals.decline, self.caller.project, refused)
        known, waiting = await self._find(ids), False
        for id, call in zip(ids, verdicts.open, strict=True):
            report = emit if id in verdicts.reported else lambda event: None
            report(events.ToolCalled(call.id, call.tool, call.input))
            approval = known.get(id)
            if approval and approval.state == "pending" and verdicts.approved.get(id):
                approval = await self._carry_out(approval, emit)
            report(event := _outcome(call, approval))
            call.update(event)
            waiting |= call.state == "approval-requested" and id in verdicts.reported
        return waiting

    async def _hold(self, tool: Tool, call: events.ToolCalled, emit: events.Emit) -> Result:
        if not tool.acts:
            emit(events.Asked(call.id))
            return Result(ASKED, pending=True)
        id = await self.gate.database.write(approvals.propose, self.caller.project, tool.name, call.input)
        emit(events.Proposed(call.id, id))
        return Result(PROPOSED, pending=True)

    async def _carry_out(self, approval: Approval, emit: events.Emit) -> Approval:
        try:
            tool = await self.gate.find(self.caller, approval.tool)
            output = await self.gate.call(Use(self.caller, emit), tool, approval.input, approval.id)
        except ComptoirError as error:
            return replace(approval, state="failed", result=error.message)
        return replace(approval, state="done", result=output)

    async def _find(self, ids: Iterable[str]) -> dict[str, Approval]:
        return await self.gate.database.read(approvals.find, self.caller.project, list(ids))


def _outcome(call: ToolCall, approval: Approval | None) -> events.ToolOutcome:
    if approval is None or approval.digest != approvals.digest(call.tool, call.input):
        return events.ToolFailed(call.id, "This proposal is not on record, so nothing was run for it.")
    match approval.state:
        case "pending":
            return events.Proposed(call.id, approval.id)
        case "done":
            return events.ToolReturned(call.id, bounded(approval.result, MAX_RESULT_CHARS))
        case "failed":
            return events.ToolFailed(call.id, approval.result)
        case "running":
            return events.ToolFailed(call.id, "It is still running, so its result is not known yet.")
        case _:
            return events.Declined(call.id)
