"""Mixed load on two nodes and Postgres, to see what grows; then more than they can take.

usage: soak.py [MINUTES]
"""

import itertools
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil

from common import median_ms, report, throwaway_site, timed
from support.cluster import Cluster
from support.postgres import Postgres
from support.site import Key, Server, eventually, ok
from support.web import Web

CALLERS, WARM_UP = 6, 0.25
SETTINGS = {"sessions__max_bytes": 2_000_000, "limits__model_concurrency": 16, "limits__model_queue": 16}


def round_of_work(number: int, node: Server, other: Server, key: Key, hook: str) -> None:
    chat = f"c{number // 4}"
    ok(key.say("Quelle est la garantie ?", chat))
    key.say("Et les retours ?", chat, webhookUrl=hook).raise_for_status()
    key.drain(chat, wait=20)
    ok(key.turn("Salut"))
    key.turn("Salut", stream=True, id=chat).raise_for_status()
    with key.http.stream("POST", "/agents/piqline", json={"input": "Je raccroche", "stream": True}):
        pass
    # One session in forty is on the CLI.
    files = [{"name": "a.txt", "text": "x" * 20_000}]
    id = node.answer(attachments=files, model="main" if number % 40 else None)["sessionId"]
    other.answer(sessionId=id)


def gauges(node: Server) -> list[float]:
    process = psutil.Process(node.process.pid)
    return [
        process.memory_info().rss / 2**20,
        process.num_fds(),
        len(node.descendants()),
        process.num_threads(),
    ]


def soak(cluster: Cluster, web: Web, minutes: float) -> None:
    provider, keys, hook = cluster.sites[0].provider, cluster.keys(), web.serve("/hook")
    numbers, over, samples, connections = itertools.count(), threading.Event(), [], []

    def call(side: int) -> None:
        while not over.is_set():
            round_of_work(next(numbers), cluster.nodes[side], cluster.nodes[1 - side], keys[side], hook)

    with ThreadPoolExecutor(CALLERS) as threads:
        callers = [threads.submit(call, n % 2) for n in range(CALLERS)]
        for _ in range(int(minutes * 30)):
            time.sleep(2)
            samples.append([statistics.mean(pair) for pair in zip(*map(gauges, cluster.nodes), strict=True)])
            connections += cluster.sql(
                "SELECT count(*) FROM pg_stat_activity WHERE usename = user GROUP BY application_name"
            )
            provider.requests.clear()
            web.visits.clear()
        over.set()
        for caller in callers:
            caller.result()
    report("Turns and messages", next(numbers) * 7)
    report("Most connections from one node", max(connections)[0])
    first, span = int(len(samples) * WARM_UP), len(samples) // 5
    for name, column in zip(
        ("MB", "Descriptors", "Child processes", "Threads"), zip(*samples, strict=True), strict=True
    ):
        early, late = statistics.median(column[first : first + span]), statistics.median(column[-span:])
        report(f"{name} a node, at the end / once warm: {late:.0f} / {early:.0f}", late / early, most=1.1)
    report(
        "Unexpected errors in the logs",
        sum(node.log.count('"level": "error"') for node in cluster.nodes),
        most=0,
    )


def overload(cluster: Cluster) -> None:
    node, key, provider = cluster.nodes[0], cluster.keys()[0], cluster.sites[0].provider
    eventually(lambda: not cluster.backlog(), 60)
    turn, health = median_ms(lambda: ok(key.turn("a")), 50), median_ms(lambda: ok(key.get("/health")), 50)
    provider.fallback = [gate := provider.gate(), "Enfin."]
    held = [node.later(key.turn, "a") for _ in range(32)]
    eventually(
        lambda: 'queue_waiting{runtime="model"} 16' in key.http.get(f"{node.urls['api']}/metrics").text
    )
    statuses = Counter[int]()
    refusing = median_ms(lambda: statuses.update([key.turn("a").status_code]), 50)
    flood = [node.later(lambda: [key.turn("a").status_code for _ in range(100)]) for _ in range(16)]
    during = []
    while not all(one.done() for one in flood):
        during.append(timed(lambda: ok(key.get("/health"))))
    statuses.update(status for one in flood for status in one.result())
    gate.open()
    report("Share of requests past the queue that got 429", statuses[429] / statuses.total(), least=1)
    report(f"A refusal / an answered turn: {refusing:.1f} / {turn:.1f} ms", refusing / turn, most=1)
    report(f"Health under a flood, ms (at rest: {health:.1f})", statistics.median(during))
    report(
        "Share of the queued turns answered",
        sum(one.result().is_success for one in held) / len(held),
        least=1,
    )


def main(minutes: float) -> None:
    with (
        throwaway_site() as site,
        closing(Web()) as web,
        closing(Postgres(durable=True)) as postgres,
        closing(Cluster(site.folder, site.provider, web, postgres, **SETTINGS)) as cluster,
    ):
        key = cluster.keys()[0]
        ok(key.policy(triage="rules"))
        key.note("Garantie", "La garantie dure 24 mois, et les retours sont gratuits.")
        soak(cluster, web, minutes)
        overload(cluster)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 10)
