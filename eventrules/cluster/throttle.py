"""Bounds the requests in flight, first come first served, and gives way to a busy server."""

import asyncio
from collections import deque


class Throttle:
    """A 429 halves the limit. Each full round of answers at that limit raises it by one."""

    def __init__(self, ceiling: int) -> None:
        if ceiling < 1:
            raise ValueError("concurrency must be at least 1")
        self.limit = self._ceiling = ceiling
        self.in_flight = 0
        # Whenever someone waits, in_flight >= limit.
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._halvings = 0
        self._answers = 0

    async def acquire(self) -> int:
        """Takes a place, and returns the ticket that `overloaded` wants."""
        if self.in_flight < self.limit:
            self.in_flight += 1
            return self._halvings
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # The place was already ours.
                self.release()
            raise
        return self._halvings

    def release(self) -> None:
        self.in_flight -= 1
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

    def _admit(self) -> None:
        while self._waiting and self.in_flight < self.limit:
            turn = self._waiting.popleft()
            if not turn.done():
                self.in_flight += 1
                turn.set_result(None)
