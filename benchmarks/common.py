"""What the benchmarks share. They use the tests' throwaway installation and mock provider."""

import logging
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.provider import Provider
from support.site import Site

# The mocks would report each caller that hangs up.
logging.getLogger("aiohttp.server").disabled = True


@contextmanager
def throwaway_site() -> Iterator[Site]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Provider()) as provider,
        closing(Site(Path(folder), provider)) as site,
    ):
        yield site


def timed(work: Callable[[], object]) -> float:
    """In milliseconds."""
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def median_ms(work: Callable[[], object], rounds: int) -> float:
    return statistics.median(timed(work) for _ in range(rounds))


def rss_mb(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 2**20


def report(name: str, value: float, *, most: float | None = None, least: float | None = None) -> None:
    verdict = ""
    if most is not None:
        verdict = f"target ≤ {most:g}: {'met' if value <= most else 'MISSED'}"
    if least is not None:
        verdict = f"target ≥ {least:g}: {'met' if value >= least else 'MISSED'}"
    print(f"{name:<58}{value:>10.3f}  {verdict}", flush=True)
