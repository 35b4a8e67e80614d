"""What a search asks for, and what it finds."""

from collections.abc import Collection
from dataclasses import dataclass

MAX_QUERY_CHARS = 2000
# Unrelated texts score below this with the catalog's embedders.
MIN_SIMILARITY = 0.3


@dataclass(frozen=True)
class Filter:
    tags: Collection[str] | None = None
    since: float | None = None
    until: float | None = None
    min_similarity: float = MIN_SIMILARITY
    """For a passage that has none of the query's words."""


@dataclass(frozen=True)
class Match:
    owner: str
    locator: str
    text: str
    score: float
    about: str = ""
    """Its document's title, and its headings."""
