"""Takes tokens from a rule's budget, and keeps the lines of objects that wait for one."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable
from itertools import islice

from eventrules.engine.budget import RuleBudget
from eventrules.engine.tokens import Refund

# A woken object may have stopped matching. Its unused token passes on after this long.
_PASS_ON_SECONDS = 0.05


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
