"""How many targets a rule may act on, and the line of objects that wait for room."""

import asyncio
import math
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import groupby, islice

from eventrules.engine.checkpoint import Bucket
from eventrules.language.rules.rule import Limit

REMOVALS_PER_SECOND = 1.0
REMOVALS_SAVED = 60
# A woken object may have stopped matching. Its unused token passes on after this long.
_PASS_ON_SECONDS = 0.05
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

    def take(self) -> Refund:
        now = self._clock()
        self._tokens, self._counted_at = self._level(now) - 1, now
        return self._refund

    def _level(self, now: float) -> float:
        return min(self._size, self._tokens + (now - self._counted_at) * self._rate)

    def _refund(self) -> None:
        self._tokens = min(self._size, self._tokens + 1)


class SlidingWindow:
    """At most `count` tokens in any stretch of `per` seconds. A bucket would allow twice that."""

    def __init__(self, limit: Limit, clock: Monotonic) -> None:
        self.limit = limit
        self._clock = clock
        self._taken: list[float] = []

    def available(self) -> int:
        return max(0, self.limit.count - len(self._taken) + self._expired())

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


class RateLimit:
    """A rule's `limit`, or else the default limit on its removals."""

    def __init__(self, wake: Callable[[str], None], clock: Monotonic) -> None:
        self._wake = wake
        self._clock = clock
        self._removals = self._no_removals()
        self._window: SlidingWindow | None = None
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._woken: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None

    @property
    def has_line(self) -> bool:
        return bool(self._waiting)

    def is_in_line(self, key: str) -> bool:
        return key in self._waiting

    def has_waited(self, key: str) -> bool:
        """Whether it is in the line, or was woken and has yet to take a token or leave."""
        return key in self._waiting or key in self._woken

    def waited(self) -> set[str]:
        return self._woken.union(self._waiting)

    def used(self, now: float) -> tuple[Bucket, ...]:
        """Of the rule's own `limit`. The default one starts from nothing anyway."""
        return self._window.used(now) if self._window else ()

    def inherit(self, used: Iterable[Bucket], now: float) -> None:
        if self._window:
            self._window.inherit(used, now)

    def seconds_to_save(self, removals: int) -> float:
        """Until the default limit allows so many at once. 0 for a rule with its own `limit`."""
        if self._window or removals < 2:
            return 0.0
        return self._removals.wait(min(removals, REMOVALS_SAVED))

    def set_limit(self, limit: Limit | None) -> None:
        """What was used under the old limit counts against the new one."""
        if limit and self._window:
            self._window.limit = limit
        else:
            self._window = SlidingWindow(limit, self._clock) if limit else None
        self._arm()

    def forfeit_removals(self) -> None:
        """What one version of a rule has saved up is not for another to spend."""
        self._removals = self._no_removals()
        self._arm()

    def applies(self, *, removes: bool) -> bool:
        return removes or self._window is not None

    def take(self, key: str) -> Refund | None:
        """A token, with the way to give it back. Without one, the key is woken when one is free."""
        budget = self._window or self._removals
        if not budget.available():
            self._waiting[key] = None
            if self._timer is None:
                self._arm()
            return None
        self.leave(key)
        refund = budget.take()

        def refund_and_wake() -> None:
            refund()
            self._arm()

        return refund_and_wake

    def leave(self, key: str) -> None:
        self._waiting.pop(key, None)
        self._woken.discard(key)

    def clear(self) -> None:
        self._waiting.clear()
        self._woken.clear()
        self._arm()

    def _no_removals(self) -> TokenBucket:
        return TokenBucket(REMOVALS_PER_SECOND, REMOVALS_SAVED, 0, self._clock)

    def _arm(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._waiting:
            wait = max((self._window or self._removals).wait(), _PASS_ON_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(wait, self._ring)

    def _ring(self) -> None:
        for key in list(islice(self._waiting, (self._window or self._removals).available())):
            del self._waiting[key]
            self._woken.add(key)
            self._wake(key)
        self._arm()
