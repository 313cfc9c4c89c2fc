"""A rule's limit: its budget of tokens, and the lines of objects that wait for one."""

import asyncio
from collections.abc import Callable, Iterable
from itertools import chain

from eventrules.cluster.caches import Recent
from eventrules.engine.checkpoints.format import Bucket, RuleProgress, UsedByValue
from eventrules.engine.limits.line import Line
from eventrules.engine.limits.tokens import Monotonic, Refund, SlidingWindow, TokenBucket
from eventrules.language.rules.rule import Limit

REMOVALS_PER_SECOND = 1.0
REMOVALS_SAVED = 60
MOST_VALUES = 10_000  # Of `limit.by`. Beyond that, the one unused for longest starts afresh.
_MOST_SAVED_VALUES = 2_000  # More would never fit in the saved state.
WHOLE_RULE = ""  # As a share: the rule's `limit` if it has no `by`, or else the default one.
# A woken object may have stopped matching. A line looks so often for tokens to pass on.
_PASS_ON_SECONDS = 0.05
# A woken object needs a worker and its lookups, and may never come, as when a check now refuses it.
_RESERVED_SECONDS = 5.0


class RuleBudget:
    """How many targets a rule may act on, over all its resources.

    A share is `WHOLE_RULE`, or the digest of a value of `limit.by`.
    """

    def __init__(self, clock: Monotonic) -> None:
        self.limit: Limit | None = None
        self.lines = Lines(self, clock)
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
        self.lines.set_timers()

    def note_refusal(self, share: str) -> None:
        if window := self._by_value.get(share):
            window.has_refused = True

    def forfeit_removals(self) -> None:
        """What one version of a rule has saved up is not for another to spend."""
        self._removals = self._no_removals()
        self.lines.set_timers()

    def _no_removals(self) -> TokenBucket:
        return TokenBucket(REMOVALS_PER_SECOND, REMOVALS_SAVED, 0, self._clock)


class Lines:
    """Of one rule: a line for each share that has run out, in which its controllers take turns."""

    def __init__(self, budget: RuleBudget, clock: Monotonic) -> None:
        self._budget = budget
        self._clock = clock
        self._lines: dict[str, Line[RateLimit]] = {}  # None is empty, and each has a timer.
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def get(self, share: str) -> Line["RateLimit"] | None:
        return self._lines.get(share)

    def join(self, share: str, owner: "RateLimit", key: str, *, first: bool) -> None:
        self._lines.setdefault(share, Line()).join(owner, key, first=first)
        if share not in self._timers:
            self.set_timers([share])

    def leave(self, share: str, owner: "RateLimit", key: str) -> None:
        if line := self._lines.get(share):
            line.leave(owner, key)
            self._drop_if_empty(share)

    def set_timers(self, shares: Iterable[str] | None = None) -> None:
        """These shares, or all, may have room sooner or later than they thought."""
        for share in self._lines if shares is None else self._lines.keys() & shares:
            if timer := self._timers.get(share):
                timer.cancel()
            wait = max(self._budget.tokens(share).wait(), _PASS_ON_SECONDS)
            self._timers[share] = asyncio.get_running_loop().call_later(wait, self._ring, share)

    def _ring(self, share: str) -> None:
        line, limit, now = self._lines[share], self._budget.limit, self._clock()
        # Within `per`, so that a token that is not taken delays others no more than one that is.
        until = now + min(_RESERVED_SECONDS, limit.per if limit else _RESERVED_SECONDS)
        late = line.expire(now)  # They are woken again: a task that was ending did not notice.
        for owner, key in late + line.call(self._budget.tokens(share).available(), until):
            owner.wake(key, share)
        self._drop_if_empty(share)
        self.set_timers([share])

    def _drop_if_empty(self, share: str) -> None:
        if not self._lines[share]:
            del self._lines[share]
            self._timers.pop(share).cancel()


class RateLimit:
    """One controller's way to its rule's budget. It knows which of its objects wait, and where."""

    def __init__(self, wake: Callable[[str], None], budget: RuleBudget) -> None:
        self.budget = budget
        self._wake = wake
        # By key, the share. No key is in both.
        self._waiting: dict[str, str] = {}
        self._woken: dict[str, str] = {}  # Its turn has come, and outlasts its reservation.

    @property
    def has_line(self) -> bool:
        return bool(self._waiting)

    def is_in_line(self, key: str) -> bool:
        return key in self._waiting

    def has_waited(self, key: str) -> bool:
        """Whether it is in a line, or was woken and has yet to take a token or leave."""
        return key in self._waiting or key in self._woken

    def waited(self) -> set[str]:
        return {*self._waiting, *self._woken}

    def take(self, key: str, shares: list[str]) -> Refund | None:
        """A token of each, with the way to give them back. Without, the key is woken for one."""
        budget, turn = self.budget, self._woken.get(key)
        for share in shares:
            if budget.tokens(share).available() <= self._ahead_of(key, share, shares):
                budget.note_refusal(share)
                self._line_up(key, share)
                return None
        self.leave(key)
        refunds = [budget.tokens(share).take() for share in shares]

        def refund_and_wake() -> None:
            for refund in refunds:
                refund()
            if turn is not None:  # After a conflict, it tries again at once.
                self._woken[key] = turn
            budget.lines.set_timers(shares)

        return refund_and_wake

    def wake(self, key: str, share: str) -> None:
        """Its turn has come in that share's line."""
        self._waiting.pop(key, None)
        self._woken[key] = share
        self._wake(key)

    def leave(self, key: str) -> None:
        for places in (self._waiting, self._woken):
            if key in places:
                self.budget.lines.leave(places.pop(key), self, key)

    def clear(self) -> None:
        for key in self.waited():
            self.leave(key)

    def _ahead_of(self, key: str, share: str, shares: list[str]) -> int:
        """How many of the share's tokens others have a better claim to."""
        line, turn = self.budget.lines.get(share), self._woken.get(key)
        # It has come through the lines before its turn's. Or two lines could swap it for ever.
        if line is None or turn in shares[shares.index(share) + 1 :]:
            return 0
        return line.reserved_for_others(self, key) if turn == share else len(line)

    def _line_up(self, key: str, share: str) -> None:
        if self._waiting.get(key) != share:
            has_missed_turn = self._woken.get(key) == share
            self.leave(key)
            self._waiting[key] = share
            self.budget.lines.join(share, self, key, first=has_missed_turn)
