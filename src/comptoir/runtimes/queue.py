"""A runtime's slots, and the bounded line in front of them."""

import asyncio
from collections import deque
from collections.abc import Callable
from itertools import chain

from comptoir.access.caller import Caller
from comptoir.errors import TooMany


class Place:
    def __init__(self, leave: Callable[["Place"], None]) -> None:
        self.reached = asyncio.Event()
        self.position = 0
        self.on_move: Callable[[int], None] | None = None
        self._leave = leave

    def leave(self) -> None:
        self._leave(self)


class Queue:
    """The owner has a line apart and goes first, so keys can neither fill nor starve it."""

    def __init__(self, concurrency: int, max_waiting: int) -> None:
        self.concurrency = concurrency
        self.max_waiting = max_waiting
        self._running: set[Place] = set()
        self._owner: deque[Place] = deque()
        self._others: deque[Place] = deque()

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._owner) + len(self._others)

    def join(self, caller: Caller) -> Place:
        line = self._owner if caller.local else self._others
        if self.running >= self.concurrency and len(line) >= self.max_waiting:
            raise TooMany(
                "queue_full",
                f"The queue is full: {len(line)} requests are waiting, out of {self.max_waiting} at most.",
                retry_after=5,
                queue={"waiting": len(line), "max": self.max_waiting},
            )
        line.append(place := Place(self._leave))
        self._advance()
        return place

    def _leave(self, place: Place) -> None:
        self._running.discard(place)
        for line in self._owner, self._others:
            if place in line:
                line.remove(place)
        self._advance()

    def _advance(self) -> None:
        while self.running < self.concurrency and (line := self._owner or self._others):
            self._running.add(place := line.popleft())
            place.reached.set()
        for position, place in enumerate(chain(self._owner, self._others), 1):
            if place.position != position:
                place.position = position
                if place.on_move:
                    place.on_move(position)
