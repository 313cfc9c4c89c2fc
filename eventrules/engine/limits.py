"""How many targets a rule may act on, and the line of objects that wait for their turn."""

import asyncio
import time
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from eventrules.language.rules.rule import Limit

REMOVALS_PER_SECOND = 1.0
REMOVALS_SAVED = 60
# A woken object may have stopped matching. Its unused turn passes on after this long.
_PASS_ON_SECONDS = 0.05

Clock = Callable[[], float]
Refund = Callable[[], None]


class Bucket:
    """Earns `rate` turns a second, and saves up to `size`."""

    def __init__(self, rate: float, size: float, turns: float, clock: Clock) -> None:
        self._rate, self._size, self._turns = rate, size, turns
        self._clock = clock
        self._counted_at = clock()

    def available(self) -> int:
        now = self._clock()
        self._turns = min(self._size, self._turns + (now - self._counted_at) * self._rate)
        self._counted_at = now
        return int(self._turns)

    def wait(self) -> float:
        return 0.0 if self.available() >= 1 else (1 - self._turns) / self._rate

    def take(self) -> Refund:
        self.available()
        self._turns -= 1
        return self._refund

    def _refund(self) -> None:
        self._turns = min(self._size, self._turns + 1)


class Window:
    """At most `count` turns in any stretch of `per` seconds. A bucket would allow twice that."""

    def __init__(self, limit: Limit, clock: Clock) -> None:
        self.limit = limit
        self._clock = clock
        self._taken: deque[float] = deque()

    def available(self) -> int:
        expired = self._clock() - self.limit.per
        while self._taken and self._taken[0] <= expired:
            self._taken.popleft()
        return max(0, self.limit.count - len(self._taken))

    def wait(self) -> float:
        if self.available():
            return 0.0
        return self._taken[-self.limit.count] + self.limit.per - self._clock()

    def take(self) -> Refund:
        taken_at = self._clock()
        self._taken.append(taken_at)

        def refund() -> None:
            with suppress(ValueError):  # It has left the window already.
                self._taken.remove(taken_at)

        return refund


class Gate:
    """A rule's `limit`, or else the default limit on its removals."""

    def __init__(self, wake: Callable[[str], None], clock: Clock = time.monotonic) -> None:
        self._wake = wake
        self._clock = clock
        self._removals = self._no_removals()
        self._window: Window | None = None
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._timer: asyncio.TimerHandle | None = None

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, key: str) -> bool:
        return key in self._waiting

    def set_limit(self, limit: Limit | None) -> None:
        """What was used under the old limit counts against the new one."""
        if limit and self._window:
            self._window.limit = limit
        else:
            self._window = Window(limit, self._clock) if limit else None
        self._arm()

    def forfeit_removals(self) -> None:
        """What one version of a rule has saved up is not for another to spend."""
        self._removals = self._no_removals()
        self._arm()

    def applies(self, *, removes: bool) -> bool:
        return removes or self._window is not None

    def take(self, key: str) -> Refund | None:
        """A turn, with the way to give it back. Without one, the key is woken when one is free."""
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

    def clear(self) -> None:
        self._waiting.clear()
        self._arm()

    def _no_removals(self) -> Bucket:
        return Bucket(REMOVALS_PER_SECOND, REMOVALS_SAVED, 0, self._clock)

    def _arm(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        if self._waiting:
            wait = max((self._window or self._removals).wait(), _PASS_ON_SECONDS)
            self._timer = asyncio.get_running_loop().call_later(wait, self._ring)

    def _ring(self) -> None:
        for key in list(islice(self._waiting, (self._window or self._removals).available())):
            self.leave(key)
            self._wake(key)
        self._arm()
