"""Answers with a small model, which invents too freely to be allowed to write.

It is shown one excerpt at a time, and only the first token of its answer is computed. How unlikely that token is
to be "Unknown" says whether the excerpt answers the question. The customer then gets the excerpt itself,
in the document's own words.
"""

import asyncio
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from comptoir.agents.agent import Agent
from comptoir.desk.grounding import figures, grounds
from comptoir.desk.grounding.grounds import Ground
from comptoir.desk.grounding.questions import CustomerQuestion
from comptoir.knowledge.excerpts import Excerpt
from comptoir.models.search_models import SearchModels
from comptoir.reply import Message, Text
from comptoir.runtimes.turn import Sampling, Turn
from comptoir.text import estimated_tokens
from comptoir.turns.run import Ask
from comptoir.words import fold, has_negation, language_of, names_in

PASSAGES = 15
MAX_JUDGED = 5
# An excerpt that is this many points behind the first is not read.
MAX_LAG = 9
# Confidence is the log-odds that the model would answer rather than write "Unknown".
ENOUGH = 0.8
CERTAIN = 3.0
# Each further excerpt is another chance of a mistake, so it must convince more.
DOUBT_PER_RANK = 0.5
# Asked about Canada, a model takes a text about France for a no.
DOUBT_OF_A_MISSING_NAME = 3.0
_LEAST_ODDS = 1e-6

JUDGE = (
    "Answer the customer's question from the text alone, in a few words. "
    "If the text does not give the answer, write only: Unknown"
)
_EXAMPLES = (
    ("Le pain est cuit sur place chaque matin.", "", "Vous avez du pain sans gluten ?", "Unknown"),
    (
        "Nos cours durent 45 minutes. Nous fermons le jeudi.",
        "",
        "je peux venir jeudi ?",
        "Non, nous fermons le jeudi.",
    ),
    ("Coupe homme — Prix : 22 €", "", "combien pour une coloration", "Unknown"),
    (
        "Un vestiaire gratuit est à l'entrée.",
        "",
        "Where can I leave my coat?",
        "In the free cloakroom at the entrance.",
    ),
    ("La visite part à 14 h.", "La visite est à quelle heure ?", "Et elle dure longtemps ?", "Unknown"),
    ("La formule du midi coûte 16 €.", "", "Le menu du midi est bien à 12 € ?", "Non, il coûte 16 €."),
    (
        "Les chambres sont à l'étage, avec vue sur le lac.",
        "",
        "Quelle est la taille des chambres ?",
        "Unknown",
    ),
)
TRANSLATOR = "Translate the text into {language}. Keep every figure. Write only the translation."
_LANGUAGES = {"fr": "French", "en": "English"}
_SPEAKS_OF_NOW = re.compile(r"aujourd|demain|ce (soir|matin|midi)|maintenant|today|tomorrow|tonight|\bnow\b")


@dataclass(frozen=True)
class Judged:
    """An excerpt, and by how much the model's confidence in it passed what was needed."""

    ground: Ground
    margin: float


class Quoter:
    """Works for one customer's turn, and asks the model through `ask`."""

    def __init__(self, turn: Turn, ask: Ask, search_models: SearchModels) -> None:
        self._turn = turn
        self._ask = ask
        self._search_models = search_models

    async def best(self, question: CustomerQuestion) -> Judged | None:
        """It answers the question if its margin is positive. None if nothing was found to read."""
        from comptoir.desk.grounding.shortlist import rank

        kit = self._turn.kit
        assert kit
        await kit.search(question.query, PASSAGES)
        found = grounds.of_passages(kit.evidence.passages) + grounds.of_instructions(self._turn.agent)
        ranked = await asyncio.to_thread(rank, self._search_models, question, found)
        judged: list[Judged] = []
        for place, (ground, points) in enumerate(ranked[:MAX_JUDGED]):
            if points < ranked[0][1] - MAX_LAG:
                break
            needed = ENOUGH + place * DOUBT_PER_RANK
            if _lacks_a_name(question, ground.excerpt):
                needed += DOUBT_OF_A_MISSING_NAME
            judged.append(Judged(ground, await self._confidence(question, ground.excerpt) - needed))
            if judged[-1].margin >= CERTAIN - ENOUGH or (place and max(one.margin for one in judged) > 0):
                break
        return max(judged, key=lambda one: one.margin, default=None)

    async def translated(self, quote: str, language: str | None) -> str:
        """The quote in the customer's language, or as it is if the translation lost a figure or a negation."""
        if language not in _LANGUAGES or language_of(quote) in {None, language}:
            return quote
        instructions = TRANSLATOR.format(language=_LANGUAGES[language])
        outcome = await self._ask(self._bare(instructions, quote, 2 * estimated_tokens(quote)))
        text = outcome.text.strip()
        is_whole = not outcome.reply.truncated and language_of(text) in {None, language}
        is_faithful = figures.are_the_same(quote, text) and has_negation(quote) == has_negation(text)
        return text if is_whole and is_faithful else quote

    async def _confidence(self, question: CustomerQuestion, excerpt: Excerpt) -> float:
        prompt = _prompt(excerpt.in_context, question.earlier, question.text)
        turn = replace(self._bare(JUDGE, prompt, 1), history=_shown_examples(), wants_odds=True)
        # The date takes a second or two to read, so it is given only to a question that needs it.
        if _SPEAKS_OF_NOW.search(fold(question.text)):
            turn = replace(turn, now=self._turn.now)
        outcome = await self._ask(turn)
        if not outcome.reply.odds:
            return -CERTAIN if _is_unknown(outcome.text) else CERTAIN
        unknown = sum(odds for token, odds in outcome.reply.odds.items() if _is_unknown(token))
        unknown = min(max(unknown, _LEAST_ODDS), 1 - _LEAST_ODDS)
        return math.log((1 - unknown) / unknown)

    def _bare(self, instructions: str, prompt: str, max_tokens: int) -> Turn:
        turn = self._turn
        agent = Agent(id=turn.agent.id, instructions=instructions, runtime="model", model=turn.agent.model)
        sampling = Sampling(max_tokens=max_tokens, temperature=0)
        return Turn(turn.caller, agent, prompt, turn.timeout_seconds, sampling=sampling, bare=True)


def quoted(excerpt: Excerpt) -> str:
    """With its heading, which may be what limits it: « Professionnels : la livraison est offerte. »"""
    if not excerpt.headings:
        return excerpt.text
    heading = excerpt.headings[-1].rstrip(" :")
    colon = "" if heading.endswith("?") else ":" if language_of(excerpt.text) == "en" else " :"
    gap = "\n" if "\n" in excerpt.text else " "
    return f"{heading}{colon}{gap}{excerpt.text}"


def _prompt(text: str, earlier: str, question: str) -> str:
    lines = f"Texte : {text}", earlier and f"Question précédente : {earlier}", f"Question : {question}"
    return "\n".join(filter(None, lines))


def _shown_examples() -> Sequence[Message]:
    shown: list[Message] = []
    for text, earlier, question, answer in _EXAMPLES:
        shown += [
            Message("user", [Text(_prompt(text, earlier, question))]),
            Message("assistant", [Text(answer)]),
        ]
    return shown


def _is_unknown(token: str) -> bool:
    return token.strip().lower().startswith(("unk", "incon"))


def _lacks_a_name(question: CustomerQuestion, excerpt: Excerpt) -> bool:
    """Four letters are compared, so that Belgium is found in Belgique. An order's number counts as a name."""
    known = fold(excerpt.in_context)
    names = [name[:4] for name in names_in(question.text)] + re.findall(r"\d{4,}", question.text)
    return any(name not in known for name in names)
