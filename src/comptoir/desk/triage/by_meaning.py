"""Triage by meaning: a message is compared with labelled examples, through the embedder and by its spelling."""

import re
import threading
import tomllib
import zlib
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from comptoir.access.policy import Policy
from comptoir.desk.triage.spelling import corrected, flat
from comptoir.desk.triage.verdict import Finding, Verdict
from comptoir.text import one_line
from comptoir.words import sentences

if TYPE_CHECKING:
    from comptoir.models.encoders import Embedder

LABELS = ("human_requested", "legal_threat", "greeting", "thanks")
# A score runs from about 0 to 1. Where a rule has already seen the words, less is enough.
ENOUGH = 0.55
ENOUGH_BESIDE_A_RULE = 0.2
MEANING_SHARE = 0.7
SMOOTHING = 0.1
SPELLING_SIZE = 4096
# Of a long message, the sentences at each end are read.
SENTENCES_AT_EACH_END = 3
SENTENCE_CHARS = 300
# An embedder must find a French request this near its English twin to judge any language but English.
BILINGUAL_SIMILARITY = 0.7

Matrix = NDArray[np.float32]


class Classifier:
    """Kernel ridge regression on `examples.toml`. It is fitted for one embedder, in a few seconds."""

    def __init__(self, embedder: "Embedder") -> None:
        self.embedder = embedder
        groups = tomllib.loads((files("comptoir.desk.triage") / "examples.toml").read_text("utf-8"))
        examples = [(text, label) for label, lines in groups.items() for text in lines.strip().split("\n")]
        self._meanings, self._spellings = self._features([text for text, _ in examples])
        targets = np.array([[label == wanted for wanted in LABELS] for _, label in examples], np.float32)
        likeness = self._likeness(self._meanings, self._spellings)
        self._weights = np.linalg.solve(likeness + SMOOTHING * np.eye(len(examples)), targets)
        twins = (
            embedder.embed("Je voudrais parler à quelqu'un"),
            embedder.embed("I would like to talk to someone"),
        )
        self.is_multilingual = bool(twins[0] @ twins[1] > BILINGUAL_SIMILARITY)

    def scores(self, texts: list[str]) -> Matrix:
        """A row for each text, and a column for each of `LABELS`."""
        return np.asarray(self._likeness(*self._features(texts)) @ self._weights, np.float32)

    def _features(self, texts: list[str]) -> tuple[Matrix, Matrix]:
        meanings = np.array([self.embedder.embed(text.lower()) for text in texts])
        return meanings, np.array([_spelling(text) for text in texts])

    def _likeness(self, meanings: Matrix, spellings: Matrix) -> Matrix:
        by_meaning = np.exp(2 * (meanings @ self._meanings.T - 1))
        by_spelling = spellings @ self._spellings.T
        return np.asarray(MEANING_SHARE * by_meaning + (1 - MEANING_SHARE) * by_spelling, np.float32)


def _spelling(text: str) -> Matrix:
    """Its runs of four letters, which a typo leaves mostly whole."""
    letters = f" {corrected(flat(text))} "
    runs = [
        zlib.crc32(letters[at : at + 4].encode()) % SPELLING_SIZE for at in range(max(1, len(letters) - 3))
    ]
    vector = np.zeros(SPELLING_SIZE, np.float32)
    vector[runs] = 1
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


class ByMeaning:
    """Keeps the classifier of whichever embedder is in use. Calls block."""

    def __init__(self) -> None:
        self._classifier: Classifier | None = None
        self._fitting = threading.Lock()

    def revise(self, embedder: "Embedder", verdict: Verdict, text: str, policy: Policy) -> None:
        """Adds the requests and threats that the rules missed, and drops those that they only imagined."""
        classifier = self._fitted(embedder)
        if verdict.language != "en" and not classifier.is_multilingual:
            return
        pieces = _pieces(text)
        scores = classifier.scores(pieces)
        for column, rule in enumerate(LABELS[:2]):
            score, piece = float(scores[:, column].max()), pieces[int(scores[:, column].argmax())]
            guess = next((found for found in verdict.findings if found.reason.code == rule), None)
            if guess and score < ENOUGH_BESIDE_A_RULE:
                verdict.findings.remove(guess)
            elif not guess and score >= ENOUGH and rule not in policy.disabled_rules:
                verdict.findings.append(Finding.of_rule(rule, one_line(piece, 200)))
        # One sentence that asks for something makes the whole message a question.
        if scores[:, 2:].sum(axis=1).min() >= ENOUGH:
            verdict.subject = LABELS[2 + int(scores[0, 2:].argmax())]

    def _fitted(self, embedder: "Embedder") -> Classifier:
        with self._fitting:
            if self._classifier is None or self._classifier.embedder is not embedder:
                self._classifier = Classifier(embedder)
            return self._classifier


def _pieces(text: str) -> list[str]:
    """The whole message first, then its sentences: a request can hide in the last of ten."""
    found = [sentence for sentence in sentences(text) if re.search(r"\w", sentence)]
    ends = found[:SENTENCES_AT_EACH_END] + found[-SENTENCES_AT_EACH_END:]
    return list(dict.fromkeys(piece[:SENTENCE_CHARS] for piece in [text.strip(), *ends]))
