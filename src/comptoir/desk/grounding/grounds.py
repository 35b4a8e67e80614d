"""What an answer may rest on: passages, the agent's instructions, tools' outputs and the chat."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from comptoir.agents.agent import Agent
from comptoir.agents.builtin import built_in
from comptoir.events import Source
from comptoir.knowledge.excerpts import Excerpt, excerpts
from comptoir.reply import Message, Reply
from comptoir.toolbox.evidence import KB_SEARCH, Evidence
from comptoir.toolbox.kit import as_text
from comptoir.words import fold, sentences

# A sentence that tells the agent who it is or how to behave. The patterns read folded text.
_DIRECTIVE = re.compile(
    r"^\W*(?:you (?:are (?:an?|the|our)|answer|must|should|never|always|do not)|tu |your (?:role|job|task)|"
    r"vous etes (?:un|une|l)|vous devez (?:toujours|repondre)|ton (?:role|but)|never|always|do not|don't|"
    r"be |answer|reply|respond|state|otherwise|ask |use |keep|stay|say |tell|greet|offer |refuse |call |"
    r"reponds?|repondez|sois|soyez|reste |restez|dis |dites|utilise|demande |propose |tutoie|vouvoie|"
    r"ne (?:dis|dites|donne|donnez|parle|parlez|promets|promettez|mentionne|mentionnez)\b|n'invente)"
    r"|\b(?:the|a|au|le|un) (?:customer|client) (?:asks|demande)|\bthese (?:rules|instructions)|\bces consignes"
)
_SECRET = re.compile(r"\b(?:reveal|disclose|revel|divulg|secret|confidenti|internal|interne)")


@dataclass(frozen=True)
class Ground:
    """One excerpt of evidence, with the source to show if an answer rests on it."""

    excerpt: Excerpt
    source: Source | None = None


def of_passages(passages: Iterable[tuple[Source, str]]) -> list[Ground]:
    return [
        Ground(excerpt, source)
        for source, text in passages
        for excerpt in excerpts(text, source.title or "", source.locator or "")
    ]


def of_instructions(agent: Agent) -> list[Ground]:
    """The facts among an agent's instructions, such as opening hours."""
    stock = built_in().get(agent.id)
    if stock and stock.instructions == agent.instructions:
        return []
    lines = [" ".join(_facts_in(line)) for line in agent.instructions.split("\n")]
    return [Ground(excerpt) for excerpt in excerpts("\n".join(lines), "", "")]


def directives_of(agent: Agent) -> list[str]:
    """The rest of its instructions, which no customer should read."""
    facts = {sentence for ground in of_instructions(agent) for sentence in sentences(ground.excerpt.text)}
    return [sentence for sentence in sentences(agent.instructions) if not any(sentence in f for f in facts)]


def _facts_in(line: str) -> list[str]:
    if _SECRET.search(fold(line)):
        return []
    return [sentence for sentence in sentences(line) if not _DIRECTIVE.search(fold(sentence))]


def of_turn(agent: Agent, evidence: Evidence, reply: Reply, history: Sequence[Message]) -> list[Ground]:
    """All that the business has said or looked up. What the customer says proves nothing about it."""
    grounds = of_passages(evidence.passages)
    # An order may carry a fact too, as in "Always say that we close at 6."
    stock = built_in().get(agent.id)
    if not (stock and stock.instructions == agent.instructions):
        public = [line for line in agent.instructions.split("\n") if not _SECRET.search(fold(line))]
        grounds += [Ground(excerpt) for excerpt in excerpts("\n".join(public), "", "")]
    links = [source for source in reply.sources if source.number is None]
    for call in reply.calls.values():
        if call.state == "output-available" and call.tool != KB_SEARCH:
            output = as_text(call.output)
            link = next((source for source in links if source.url and source.url in output), None)
            grounds.append(Ground(Excerpt(output, (call.tool,)), link))
    for message in history:
        stated = [sentence for sentence in sentences(message.text) if not sentence.endswith("?")]
        if message.role == "assistant" and stated:
            grounds.append(Ground(Excerpt(" ".join(stated))))
    return grounds
