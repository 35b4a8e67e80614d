"""Wakes those who wait for something to change in the store. It carries no data: they read it again."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

TOPICS = "news"


def announce(connection: sa.Connection, *topics: str) -> None:
    """Listeners hear of it once the transaction commits."""
    connection.info[TOPICS].update(topics)


class News:
    def __init__(self) -> None:
        self._listeners: defaultdict[str, set[Callable[[], None]]] = defaultdict(set)
        self._loop: asyncio.AbstractEventLoop | None = None

    @contextmanager
    def listen(self, topic: str, listener: Callable[[], None]) -> Iterator[None]:
        self._loop = asyncio.get_running_loop()
        self._listeners[topic].add(listener)
        try:
            yield
        finally:
            self._listeners[topic].discard(listener)
            if not self._listeners[topic]:
                del self._listeners[topic]

    @contextmanager
    def watch(self, topic: str) -> Iterator[asyncio.Event]:
        """Clear the event before each read, so that no change falls between the read and the wait."""
        with self.listen(topic, (changed := asyncio.Event()).set):
            yield changed

    def spread(self, topics: Iterable[str]) -> None:
        """Callable from any thread."""
        if self._loop and (heard := [topic for topic in topics if topic in self._listeners]):
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self._wake, heard)

    def wake_all(self) -> None:
        self._wake(list(self._listeners))

    def _wake(self, topics: list[str]) -> None:
        for topic in topics:
            for listener in list(self._listeners.get(topic, ())):
                listener()
