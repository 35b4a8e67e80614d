"""Per-minute rates, counted over a moving window."""

import math
import time
from dataclasses import dataclass

from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import MovingWindowRateLimiter


@dataclass(frozen=True)
class Allowance:
    granted: bool
    limit: int
    remaining: int
    reset_seconds: int


class Rates:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    async def take(self, per_minute: int, *subject: str) -> Allowance:
        granted = await self._limiter.hit(RateLimitItemPerMinute(per_minute), *subject)
        left = await self.peek(per_minute, *subject)
        return Allowance(granted, per_minute, left.remaining, left.reset_seconds)

    async def peek(self, per_minute: int, *subject: str) -> Allowance:
        reset, remaining = await self._limiter.get_window_stats(RateLimitItemPerMinute(per_minute), *subject)
        return Allowance(remaining > 0, per_minute, remaining, max(1, math.ceil(reset - time.time())))
