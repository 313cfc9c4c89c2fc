"""Bounds the requests in flight, first come first served, and gives way to a busy server.

The last quarter of the places is kept for senders with nothing in flight, so that a few senders
whose requests hang cannot shut out the others.
"""

import asyncio
import math
from collections import deque
from collections.abc import Hashable

_RESERVED_SHARE = 0.25


class Throttle:
    """A 429 halves the limit. Each full round of answers at that limit raises it by one."""

    def __init__(self, ceiling: int) -> None:
        if ceiling < 1:
            raise ValueError("concurrency must be at least 1")
        self.limit = self._ceiling = ceiling
        self.in_flight = 0
        self._held: dict[Hashable, int] = {}  # No entry is zero, and none is for None.
        # There is no room for any of these.
        self._waiting: deque[tuple[Hashable, asyncio.Future[None]]] = deque()
        self._halvings = 0
        self._answers = 0

    async def acquire(self, sender: Hashable = None) -> int:
        """Takes a place, and returns the ticket for `overloaded`. None may take any free one."""
        if self._has_room_for(sender):
            self._take(sender)
            return self._halvings
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((sender, turn))
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The place was already ours.
                self.release(sender)
            raise
        return self._halvings

    def release(self, sender: Hashable = None) -> None:
        self.in_flight -= 1
        if still_held := self._held.pop(sender, 1) - 1:
            self._held[sender] = still_held
        self._admit()

    def overloaded(self, ticket: int) -> None:
        if ticket == self._halvings:  # Requests sent before the last halving are old news.
            self._halvings += 1
            self._answers = 0
            self.limit = max(1, self.limit // 2)

    def answered(self) -> None:
        if self.limit < self._ceiling:
            self._answers += 1
            if self._answers >= self.limit:
                self._answers = 0
                self.limit += 1
                self._admit()

    def _has_room_for(self, sender: Hashable) -> bool:
        reserved = math.ceil(self.limit * _RESERVED_SHARE) if sender in self._held else 0
        return self.in_flight < self.limit - reserved

    def _take(self, sender: Hashable) -> None:
        self.in_flight += 1
        if sender is not None:
            self._held[sender] = self._held.get(sender, 0) + 1

    def _admit(self) -> None:
        passed_over = []
        while self._waiting and self.in_flight < self.limit:
            sender, turn = waiter = self._waiting.popleft()
            if turn.done():
                continue
            if self._has_room_for(sender):
                self._take(sender)
                turn.set_result(None)
            else:
                passed_over.append(waiter)
        self._waiting.extendleft(reversed(passed_over))
