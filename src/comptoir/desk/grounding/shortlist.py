"""Orders the excerpts of the passages that were found, so that a slow model reads the likeliest first."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from comptoir.desk.grounding.grounds import Ground
from comptoir.desk.grounding.questions import CustomerQuestion
from comptoir.models.search_models import SearchModels
from comptoir.search.index import MEANING_WEIGHT
from comptoir.words import telling_words

if TYPE_CHECKING:
    from comptoir.models.encoders import Embedder, Vector

MAX_EMBEDDED = 60
MAX_RERANKED = 12
RERANKER_WEIGHT = 1.5
RUN_LETTERS = 4


def rank(
    models: SearchModels, question: CustomerQuestion, grounds: Sequence[Ground]
) -> list[tuple[Ground, float]]:
    """Best first, each with its points, from whichever search models are there. It blocks."""
    points = _by_spelling(question, list(dict.fromkeys(grounds)))
    if embedder := models.embedder.load():
        asked = embedder.embed(question.query)
        points = {
            ground: so_far + MEANING_WEIGHT * float(_vector(embedder, ground.excerpt.in_context) @ asked)
            for ground, so_far in _best(points, MAX_EMBEDDED)
        }
    if reranker := models.reranker.load():
        points = {
            ground: so_far + RERANKER_WEIGHT * reranker.relevance(question.query, ground.excerpt.in_context)
            for ground, so_far in _best(points, MAX_RERANKED)
        }
    return _best(points, MAX_RERANKED)


def _by_spelling(question: CustomerQuestion, grounds: list[Ground]) -> dict[Ground, float]:
    """Rare runs of letters in common, which find « cadeau » from « cado » where whole words would not."""
    asked = _runs(question.query)
    shared = [asked & _runs(ground.excerpt.in_context) for ground in grounds]
    counts = Counter(run for runs in shared for run in runs)
    return {
        ground: sum(math.log((len(grounds) + 1) / counts[run]) for run in runs) / RUN_LETTERS
        for ground, runs in zip(grounds, shared, strict=True)
    }


def _runs(text: str) -> set[str]:
    padded = (f" {word} " for word in telling_words(text))
    return {word[at : at + RUN_LETTERS] for word in padded for at in range(len(word) - RUN_LETTERS + 1)}


def _best(points: dict[Ground, float], count: int) -> list[tuple[Ground, float]]:
    return sorted(points.items(), key=lambda item: -item[1])[:count]


@lru_cache(4096)
def _vector(embedder: "Embedder", text: str) -> "Vector":
    return embedder.embed(text)
