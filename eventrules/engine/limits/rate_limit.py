"""A rule's limit: its budget of tokens, and the lines of objects that wait for one."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from itertools import chain, islice
from weakref import WeakSet

from eventrules.cluster.caches import Recent
from eventrules.engine.checkpoints.format import Bucket, RuleProgress, UsedByValue
from eventrules.engine.limits.tokens import Monotonic, Refund, SlidingWindow, TokenBucket
from eventrules.language.rules.rule import Limit

REMOVALS_PER_SECOND = 1.0
REMOVALS_SAVED = 60
MOST_VALUES = 10_000  # Of `limit.by`. Beyond that, the one unused for longest starts afresh.
_MOST_SAVED_VALUES = 2_000  # More would never fit in the saved state.
WHOLE_RULE = ""  # As a share: the rule's `limit` if it has no `by`, or else the default one.
# A woken object may have stopped matching. Its unused token passes on after this long.
_PASS_ON_SECONDS = 0.05


class RuleBudget:
    """How many targets a rule may act on, over all its resources.

    A share is `WHOLE_RULE`, or the digest of a value of `limit.by`.
    """

    def __init__(self, clock: Monotonic) -> None:
        self.limit: Limit | None = None
        self.waiters: WeakSet[RateLimit] = WeakSet()
        self._clock = clock
        self._removals = self._no_removals()
        self._window: SlidingWindow | None = None
        self._by_value: Recent[str, SlidingWindow] = Recent(MOST_VALUES)

    def shares(self, value: str, *, removes: bool) -> list[str]:
        """Those that an action draws on. `value` is the firing's share of the rule's `limit`."""
        own = [value if self.limit.by else WHOLE_RULE] if self.limit else []
        return list(dict.fromkeys([*own, WHOLE_RULE])) if removes else own

    def tokens(self, share: str) -> SlidingWindow | TokenBucket:
        if share == WHOLE_RULE or not (self.limit and self.limit.by):
            return self._window or self._removals
        window = self._by_value.get(share) or SlidingWindow(self.limit, self._clock)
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

    def used_by_value(self, now: float) -> UsedByValue:
        """First the values that have held something back, then the most used, then the latest."""
        windows = [entry for entry in self._by_value.newest_first() if entry[1].uses()]
        windows.sort(key=lambda entry: (entry[1].has_refused, entry[1].uses()), reverse=True)
        return {value: window.used(now) for value, window in windows[:_MOST_SAVED_VALUES]}

    def inherit(self, saved: RuleProgress, now: float) -> None:
        """As with `set_limit`, the last leader's limit need not be this one."""
        if self._window:
            self._window.inherit(chain(saved.used, *saved.used_by.values()), now)
        elif self.limit:
            for value, used in reversed(saved.used_by.items()):
                self._by_value.put(value, window := SlidingWindow(self.limit, self._clock))
                window.inherit(used, now)

    def set_limit(self, limit: Limit | None) -> None:
        """What was used under the old limit counts against the new one.

        A value keeps its use, whichever expression gives it. Without `by`, all values' use counts.
        """
        self.limit = limit
        windows = [window for _, window in self._by_value.newest_first()]
        if limit is None:
            self._window, self._by_value = None, Recent(MOST_VALUES)
        elif limit.by:
            self._window = None
            for window in windows:
                window.limit = limit
        elif self._window:
            self._window.limit = limit
        else:
            self._window, self._by_value = SlidingWindow(limit, self._clock), Recent(MOST_VALUES)
            now = self._clock()
            self._window.inherit(chain.from_iterable(each.used(now) for each in windows), now)
        self.tell_waiters()

    def note_refusal(self, share: str) -> None:
        if window := self._by_value.get(share):
            window.has_refused = True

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


class RateLimit:
    """Of one controller. There is a line for each share of the budget that has run out."""

    def __init__(self, wake: Callable[[str], None], budget: RuleBudget) -> None:
        self.budget = budget
        self._wake = wake
        self._lines: dict[str, OrderedDict[str, None]] = {}
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._waiting: dict[str, str] = {}  # By key, the share in whose line it stands.
        self._woken: set[str] = set()
        budget.waiters.add(self)

    @property
    def has_line(self) -> bool:
        return bool(self._waiting)

    def is_in_line(self, key: str) -> bool:
        return key in self._waiting

    def has_waited(self, key: str) -> bool:
        """Whether it is in a line, or was woken and has yet to take a token or leave."""
        return key in self._waiting or key in self._woken

    def waited(self) -> set[str]:
        return self._woken.union(self._waiting)

    def take(self, key: str, shares: list[str]) -> Refund | None:
        """A token of each, with the way to give them back. Without, the key is woken for one."""
        budget = self.budget
        for share in shares:
            if not budget.tokens(share).available():
                budget.note_refusal(share)
                self._line_up(key, share)
                return None
        self.leave(key)
        refunds = [budget.tokens(share).take() for share in shares]

        def refund_and_wake() -> None:
            for refund in refunds:
                refund()
            budget.tell_waiters(shares)

        return refund_and_wake

    def leave(self, key: str) -> None:
        self._woken.discard(key)
        if (share := self._waiting.pop(key, None)) is not None:
            del self._lines[share][key]
            if not self._lines[share]:
                del self._lines[share]
                self._timers.pop(share).cancel()

    def clear(self) -> None:
        for key in self.waited():
            self.leave(key)

    def set_timers(self, shares: list[str] | None) -> None:
        """For these shares, or for all."""
        for share in self._lines if shares is None else self._lines.keys() & shares:
            if timer := self._timers.get(share):
                timer.cancel()
            wait = max(self.budget.tokens(share).wait(), _PASS_ON_SECONDS)
            self._timers[share] = asyncio.get_running_loop().call_later(wait, self._ring, share)

    def _line_up(self, key: str, share: str) -> None:
        if self._waiting.get(key, share) != share:
            self.leave(key)
        self._waiting[key] = share
        self._lines.setdefault(share, OrderedDict())[key] = None
        if share not in self._timers:
            self.set_timers([share])

    def _ring(self, share: str) -> None:
        for key in list(islice(self._lines[share], self.budget.tokens(share).available())):
            self.leave(key)
            self._woken.add(key)
            self._wake(key)
        self.set_timers([share])
