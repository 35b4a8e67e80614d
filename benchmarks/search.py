"""Search quality on a BEIR-layout folder, on both databases; or cost at 100,000 passages.

usage: search.py quality|scale DATA_FOLDER [EMBEDDER_FOLDER]
"""

import json
import math
import random
import re
import sqlite3
import statistics
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import numpy as np

from common import median_ms, report, rss_mb, throwaway_site, timed
from support.postgres import Postgres
from support.site import NO_CLI, Key, Server, Site, eventually, ok

DOCUMENTS, PASSAGES_EACH = 10_000, 10


def lines(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_text().split("\n") if line]


def judgements(folder: Path) -> dict[str, dict[str, int]]:
    file = next(file for file in (folder / "qrels.tsv", folder / "qrels/test.tsv") if file.exists())
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for query, document, grade in (line.split("\t") for line in file.read_text().splitlines()[1:]):
        if int(grade) > 0:
            grades[query][document] = int(grade)
    return grades


def serve(site: Site, embedder: str) -> Server:
    return site.serve(claude__path=NO_CLI, embedding_model=embedder, log__level="warning")


def ndcg(key: Key, folder: Path, ids: dict[str, str]) -> float:
    def gain(grades: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades[:10]))

    judged, scores = judgements(folder), []
    for query in lines(folder / "queries.jsonl"):
        if grades := judged.get(query["_id"]):
            found = dict.fromkeys(ids[hit["documentId"]] for hit in key.hits(query["text"][:2000], limit=30))
            scores.append(gain([grades.get(id, 0) for id in found]) / gain(sorted(grades.values())[::-1]))
    return statistics.mean(scores)


def quality(folder: Path, embedder: str | None) -> None:
    on_sqlite = scores(folder, embedder)
    with closing(Postgres()) as postgres:
        on_postgres = scores(folder, embedder, postgres.database())
    for (name, least), one, other in zip(
        (("by keyword", 0.81), ("hybrid", 0.825)), on_sqlite, on_postgres, strict=False
    ):
        report(f"nDCG@10 {name}", one, least=least)
        report(f"  on Postgres it is {other:.3f}, a gap of", abs(one - other), most=0.02)


def scores(folder: Path, embedder: str | None, database_url: str | None = None) -> list[float]:
    with throwaway_site() as site:
        if database_url:
            site.use(database_url)
        key = (server := serve(site, "none")).admin
        corpus = [d for d in lines(folder / "corpus.jsonl") if d["text"].strip()]
        ids = {key.note(d.get("title", "")[:300] or None, d["text"])["id"]: d["_id"] for d in corpus}
        found = [ndcg(key, folder, ids)]
        if embedder:
            server.stop()
            key = serve(site, embedder).admin
            eventually(lambda: ok(key.get("/admin/kb", limit=1))["documents"][0]["status"] == "ready", 7200)
            found.append(ndcg(key, folder, ids))
        return found


def scale(folder: Path, embedder: str | None) -> None:
    chance = random.Random(1)
    sentences = [
        s for d in lines(folder / "corpus.jsonl") for s in re.split(r"(?<=\.) ", d["text"]) if len(s) < 250
    ]
    texts = [
        "\n".join(f"# {n}\n{' '.join(chance.sample(sentences, 5))} ref{d}x{n}" for n in range(PASSAGES_EACH))
        for d in range(DOCUMENTS)
    ]
    with throwaway_site() as site:
        key = (server := serve(site, "none")).admin
        adding = [timed(lambda text=text: key.note("Document", text)) for text in texts]
        report(
            "Adding the last thousand documents / the first", sum(adding[-1000:]) / sum(adding[:1000]), most=2
        )
        if not embedder:
            return
        server.stop()
        vectors = give_random_vectors(site, embedder)
        key = (server := serve(site, embedder)).admin
        queries = iter(
            chance.choices([query["text"][:2000] for query in lines(folder / "queries.jsonl")], k=999)
        )
        report("First query, which loads the index, s", timed(lambda: key.hits(next(queries))) / 1000)
        rounds = [
            (median_ms(lambda: key.hits(next(queries)), 40), median_ms(lambda: scan(vectors), 40))
            for _ in range(5)
        ]
        report(
            f"Hybrid query over HTTP at {len(vectors):,} passages, ms",
            statistics.median(q for q, _ in rounds),
        )
        report("That / a bare NumPy scan", statistics.median(q / bare for q, bare in rounds), most=3)
        report("Server's memory, MB", rss_mb(server.process.pid), most=1024)


def scan(vectors: np.ndarray) -> np.ndarray:
    return np.argpartition(vectors @ vectors[0], -10)[-10:]


def give_random_vectors(site: Site, folder: str) -> np.ndarray:
    """Real ones would take over an hour, and cost a query the same. Queries are really embedded."""
    from comptoir.home import Home
    from comptoir.models.embedders import Embedders
    from comptoir.models.library import Library

    embedder = Embedders(folder, Home(site.home), Library(site.home)).load()
    with closing(sqlite3.connect(site.home / "comptoir.db")) as store, store:
        ids = [id for (id,) in store.execute("SELECT id FROM passages")]
        vectors = np.random.default_rng(1).standard_normal((len(ids), len(embedder.embed("a"))), np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        stored = zip((vector.tobytes() for vector in vectors.astype("<f2")), ids, strict=True)
        store.executemany("UPDATE passages SET vector = ? WHERE id = ?", stored)
        store.execute("UPDATE shelves SET embedder = ?, embedded = last", [embedder.id])
    return vectors


if __name__ == "__main__":
    data, model = Path(sys.argv[2]), str(Path(sys.argv[3]).resolve()) if sys.argv[3:] else None
    {"quality": quality, "scale": scale}[sys.argv[1]](data, model)
