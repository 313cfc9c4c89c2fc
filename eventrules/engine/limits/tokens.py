"""Two ways to hand out tokens over time."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import groupby

from eventrules.engine.checkpoints.format import Bucket
from eventrules.language.rules.rule import Limit

_BUCKETS = 8  # In which the uses of one `per` are saved.
_CLOCK_JITTER = 0.001  # Or each handover could round a whole second up to the next.

Monotonic = Callable[[], float]
Refund = Callable[[], None]


class TokenBucket:
    """Earns `rate` tokens a second, and saves up to `size`."""

    def __init__(self, rate: float, size: float, tokens: float, clock: Monotonic) -> None:
        self._rate, self._size, self._tokens = rate, size, tokens
        self._clock = clock
        self._counted_at = clock()

    def available(self) -> int:
        return int(self._level(self._clock()))

    def wait(self, tokens: int = 1) -> float:
        return max(0.0, (tokens - self._level(self._clock())) / self._rate)

    def take(self, tokens: int = 1) -> Refund:
        now = self._clock()
        self._tokens, self._counted_at = self._level(now) - tokens, now
        return partial(self._refund, tokens)

    def _level(self, now: float) -> float:
        return min(self._size, self._tokens + (now - self._counted_at) * self._rate)

    def _refund(self, tokens: int) -> None:
        self._tokens = min(self._size, self._tokens + tokens)


class SlidingWindow:
    """At most `count` tokens in any stretch of `per` seconds. A bucket would allow twice that."""

    def __init__(self, limit: Limit, clock: Monotonic) -> None:
        self.limit = limit
        self.has_refused = False  # Something has had to wait for it, or was dropped.
        self._clock = clock
        self._taken: list[float] = []

    def uses(self) -> int:
        return len(self._taken) - self._expired()

    def available(self) -> int:
        return max(0, self.limit.count - self.uses())

    def wait(self) -> float:
        if self.available():
            return 0.0
        return self._taken[-self.limit.count] + self.limit.per - self._clock()

    def take(self) -> Refund:
        del self._taken[: self._expired()]
        taken_at = self._clock()
        self._taken.append(taken_at)

        def refund() -> None:
            with suppress(ValueError):  # It has left the window already.
                self._taken.remove(taken_at)

        return refund

    def used(self, now: float) -> tuple[Bucket, ...]:
        """`now` is the wall clock's. Each use counts as late as the last one of its bucket."""
        offset, width = now - self._clock(), self.limit.per / _BUCKETS
        times = [taken + offset for taken in self._taken[self._expired() :]]
        buckets = (list(group) for _, group in groupby(times, lambda time: time // width))
        return tuple((math.ceil(each[-1] - _CLOCK_JITTER), len(each)) for each in buckets)

    def inherit(self, used: Iterable[Bucket], now: float) -> None:
        """A time in the future counts as now."""
        clock = self._clock()
        for time, count in sorted(used, reverse=True):
            room = self.limit.count - len(self._taken)
            self._taken[:0] = [clock - max(0.0, now - time)] * min(count, room)

    def _expired(self) -> int:
        return bisect_right(self._taken, self._clock() - self.limit.per)
