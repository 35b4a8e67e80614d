"""From a customer's message to a decision: triage, then retrieval, then the agent."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from comptoir.access.caller import Caller
from comptoir.access.policy import Policy
from comptoir.agents.agent import Agent
from comptoir.agents.roster import Roster
from comptoir.desk import rules, triage
from comptoir.desk.rules import Verdict
from comptoir.desk.tickets import Reason
from comptoir.errors import ComptoirError, Failed, Invalid, NotFound
from comptoir.logs import accounted, log
from comptoir.reply import Message
from comptoir.runtimes.turn import Turn
from comptoir.shapes import SourceView
from comptoir.text import is_blank, one_line
from comptoir.toolbox.evidence import KB_SEARCH, without_marks
from comptoir.toolbox.gate import Gate
from comptoir.toolbox.kit import Kit
from comptoir.toolbox.tool import HAND_OVER
from comptoir.turns.engine import Engine
from comptoir.turns.run import Outcome
from comptoir.words import telling_words

# No `act`. Which of these tools a turn has is for its agent to say.
CUSTOMER_SCOPES = frozenset({"kb:read", "workspace:read", "social:read", "mcp:*"})
GUIDANCE = """You are answering a customer. Always answer in the customer's language{guess}.
What you say of the business must rest on the passages that you are given or find. If they do not support an answer,
or if the request needs a person, do not guess: call hand_over. If you cannot call tools, answer only [HAND_OVER]."""
_NAMES = {"fr": "French", "en": "English"}
_HANDS_OVER = re.compile(r"\[\s*hand[ _-]?over\s*\]|^\W*hand_over\b", re.IGNORECASE)
# These pass, and the message waits for them.
_PASSING = {"shutting_down", "store_unavailable", "disk_full"}


@dataclass
class Decision:
    verdict: Verdict
    text: str = ""
    sources: list[SourceView] = field(default_factory=list)
    hand_over: bool = False
    """Then any text is only a draft."""

    def handing_over(self, code: str, detail: str = "") -> "Decision":
        self.verdict.reasons.append(Reason(code=code, detail=one_line(detail, 500)))
        return replace(self, hand_over=True)


class Answers:
    def __init__(self, engine: Engine, roster: Roster, gate: Gate, turn_seconds: float) -> None:
        self._engine = engine
        self._roster = roster
        self._gate = gate
        self._turn_seconds = turn_seconds

    async def decide(
        self, caller: Caller, policy: Policy, text: str, history: Sequence[Message], language: str | None
    ) -> Decision:
        """`language` is the chat's so far. It raises only for a failure that will pass."""
        decision = Decision(verdict := rules.judge(text, policy))
        verdict.language = verdict.language or language
        try:
            if verdict.risk != "high" and policy.triage == "model":
                await self._triage(caller, policy, text, history, verdict)
            if verdict.risk == "high":
                return replace(decision, hand_over=True)
            decision = await self._answer(caller, text, history, verdict)
        except Exception as failure:
            if (error := accounted(failure, "message crashed")).code in _PASSING:
                raise
            return decision.handing_over("turn_failed", error.message)
        held = policy.review == "all" or (policy.review == "medium" and verdict.risk == "medium")
        return decision.handing_over("review") if held and not decision.hand_over else decision

    async def _triage(
        self, caller: Caller, policy: Policy, text: str, history: Sequence[Message], verdict: Verdict
    ) -> None:
        agents: list[Agent] = []
        for id in dict.fromkeys([policy.agent, *policy.routes]):
            with suppress(NotFound, Invalid):
                agents.append(await self._roster.get(caller, id))
        try:
            if agents:
                outcome = await self._run(triage.triage_turn(caller, text, history, agents))
                triage.heed(verdict, outcome.text, agents)
        except ComptoirError as error:
            log.info("triage left to the rules", why=error.code)

    async def _answer(
        self, caller: Caller, text: str, history: Sequence[Message], verdict: Verdict
    ) -> Decision:
        agent = await self._roster.get(caller, verdict.agent)
        # "*" is an agent's default, and no decision to open the workspace to the public.
        tools = tuple(KB_SEARCH if pattern == "*" else pattern for pattern in agent.tools)
        kit = (await Kit.of(self._gate, caller, agent.model_copy(update={"tools": tools}))).plus([HAND_OVER])
        guess = f", which seems to be {name}" if (name := _NAMES.get(verdict.language or "")) else ""
        passages = await kit.look_up(_query(text, history))
        turn = Turn(caller, agent, text, self._turn_seconds, history=history, passages=passages, kit=kit)
        outcome = await self._run(replace(turn, guidance=GUIDANCE.format(guess=guess)))
        for call in outcome.reply.pending:
            if call.tool == HAND_OVER.name:
                return Decision(verdict).handing_over("agent", call.input.get("reason", ""))
        if _HANDS_OVER.search(outcome.text):
            return Decision(verdict).handing_over("agent")
        answer = without_marks(outcome.text, kit.evidence.numbers).strip()
        if is_blank(answer):
            raise Failed("empty_answer", "The agent gave an empty answer.")
        decision = Decision(verdict, answer, [SourceView.of(source) for source in outcome.reply.sources])
        return decision.handing_over("incomplete") if outcome.reply.truncated else decision

    async def _run(self, turn: Turn) -> Outcome:
        while True:
            try:
                run = self._engine.launch(turn, await self._engine.admit(turn))
                break
            except ComptoirError as error:
                if error.code != "queue_full":
                    raise
            await asyncio.sleep(1)
        return await run.answer()


def _query(text: str, history: Sequence[Message]) -> str:
    """« Et pour les vélos ? » says too little alone."""
    asked = [message.text for message in history if message.role == "user"]
    return f"{text} {asked[-1]}" if asked and len(text) < 80 and len(telling_words(text)) == 1 else text
