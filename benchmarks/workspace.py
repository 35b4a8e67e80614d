"""Polling 500 feeds of which 50 hang, and corpus search at 10,000 and 100,000 items."""

import itertools
import random
import statistics
import time
from contextlib import closing

from common import median_ms, report, throwaway_site, timed
from support.feeds import rss
from support.site import NO_CLI, Key, Site, eventually, ok
from support.web import Web

TIMEOUT_SECONDS = 20


def import_feeds(key: Key, urls: list[str]) -> None:
    opml = "".join(f'<outline xmlUrl="{url}"/>' for url in urls)
    ok(key.http.post("/admin/sources/import", files={"file": ("feeds.opml", opml)}))


def polled(site: Site) -> bool:
    time.sleep(0.1)
    return site.sql("SELECT count(*) FROM sources WHERE status = 'pending'") == [(0,)]


def polling(site: Site, key: Key, web: Web) -> None:
    def request_ms() -> float:
        time.sleep(0.02)
        return timed(lambda: ok(key.get("/admin/tickets")))

    key.tool("sources_subscribe", url=web.serve("/first", rss("Premier")))
    pages = (rss(*(f"Article {n} {m}" for m in range(20)), delay=0 if n % 10 else 99) for n in range(500))
    urls = [web.serve(f"/feed{n}", page) for n, page in enumerate(pages)]
    idle, busy = [request_ms() for _ in range(200)], []
    began = time.perf_counter()
    import_feeds(key, urls)
    while site.sql("SELECT count(*) FROM sources WHERE status = 'ok'") != [(451,)]:
        busy += [request_ms() for _ in range(10)]
    report("The 450 feeds that answer, s", time.perf_counter() - began)
    eventually(lambda: polled(site), 300)
    report("All 500 / one feed's timeout", (time.perf_counter() - began) / TIMEOUT_SECONDS, most=3)
    report(
        "API latency while those 450 come in / idle",
        statistics.median(busy) / statistics.median(idle),
        most=2,
    )


def searching(site: Site, key: Key, web: Web) -> None:
    chance, numbers, times = random.Random(1), itertools.count(), []
    words = [f"mot{n}" for n in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(count: int) -> str:
        return " ".join(chance.choices(words, cum_weights=weights, k=count))

    for feeds in 10, 90:
        urls = [
            web.serve(f"/big{next(numbers)}", rss(*(text(20) for _ in range(1000)))) for _ in range(feeds)
        ]
        import_feeds(key, urls)
        eventually(lambda: polled(site), 900)
        key.tool("corpus_search", query=text(3))
        times.append(median_ms(lambda: key.tool("corpus_search", query=text(3)), 200))
    assert site.sql("SELECT count(*) FROM items") == [(100_000,)]
    report("Corpus search at 100,000 items, ms", times[1])
    report("That / at 10,000", times[1] / times[0], most=5)


if __name__ == "__main__":
    for measure in polling, searching:
        with throwaway_site() as site, closing(Web()) as web:
            settings = site.desk(web) | {"claude__path": NO_CLI, "limits__feed_seconds": TIMEOUT_SECONDS}
            measure(site, site.serve(**settings).admin, web)
