"""How many targets a rule may act on. All of its resources draw on the one budget."""

from collections.abc import Iterable
from typing import Protocol
from weakref import WeakSet

from eventrules.cluster.recent import Recent
from eventrules.engine.checkpoint import Bucket
from eventrules.engine.tokens import Monotonic, SlidingWindow, TokenBucket
from eventrules.language.rules.rule import Limit

REMOVALS_PER_SECOND = 1.0
REMOVALS_SAVED = 60
MOST_VALUES = 10_000  # Of `limit.by`. Beyond that, the one unused for longest starts afresh.
WHOLE_RULE = ""  # As a share: the rule's `limit` if it has no `by`, or else the default one.


class Waiters(Protocol):
    def set_timers(self, shares: list[str] | None) -> None: ...


class RuleBudget:
    """A share is `WHOLE_RULE`, or the digest of a value of `limit.by`."""

    def __init__(self, clock: Monotonic) -> None:
        self.limit: Limit | None = None
        self.waiters: WeakSet[Waiters] = WeakSet()
        self._clock = clock
        self._removals = self._no_removals()
        self._window: SlidingWindow | None = None
        self._by_value: Recent[str, SlidingWindow] = Recent(MOST_VALUES)

    def shares(self, value: str, *, removes: bool) -> list[str]:
        """Those that an action draws on. `value` is the firing's share of the rule's `limit`."""
        own = [value if self.limit.by else WHOLE_RULE] if self.limit else []
        return list(dict.fromkeys([*own, WHOLE_RULE])) if removes else own

    def tokens(self, share: str) -> SlidingWindow | TokenBucket:
        if share == WHOLE_RULE or self.limit is None:
            return self._window or self._removals
        window = self._by_value.get(share) or SlidingWindow(self.limit, self._clock)
        window.limit = self.limit
        self._by_value.put(share, window)
        return window

    def drops(self, value: str) -> bool:
        """Whether a firing that has not begun is to be dropped now."""
        if self.limit is None or not self.limit.drops:
            return False
        return not self.tokens(value if self.limit.by else WHOLE_RULE).available()

    def seconds_to_save(self, removals: int) -> float:
        """Until the default limit allows so many at once. 0 where a `limit` replaces that."""
        if self._window or removals < 2:
            return 0.0
        return self._removals.wait(min(removals, REMOVALS_SAVED))

    def used(self, now: float) -> tuple[Bucket, ...]:
        """Of a `limit` without `by`. The default one starts from nothing anyway."""
        return self._window.used(now) if self._window else ()

    def inherit(self, used: Iterable[Bucket], now: float) -> None:
        if self._window:
            self._window.inherit(used, now)

    def set_limit(self, limit: Limit | None) -> None:
        """What was used under the old limit counts against the new one."""
        self.limit = limit
        if limit is None or limit.by:
            self._window = None
        else:
            self._window = self._window or SlidingWindow(limit, self._clock)
            self._window.limit = limit
        self.tell_waiters()

    def forfeit_removals(self) -> None:
        """What one version of a rule has saved up is not for another to spend."""
        self._removals = self._no_removals()
        self.tell_waiters()

    def tell_waiters(self, shares: list[str] | None = None) -> None:
        """These shares, or all, may have room sooner or later than they thought."""
        for each in self.waiters:
            each.set_timers(shares)

    def _no_removals(self) -> TokenBucket:
        return TokenBucket(REMOVALS_PER_SECOND, REMOVALS_SAVED, 0, self._clock)
