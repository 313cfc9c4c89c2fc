"""Keeps each turn of the event loop short, however many tasks are ready at once.

Each rule has its own workers, so 200 rules can start thousands of firings together. A renewal of
the Lease takes several turns of the loop, and would wait for all of those in each.
"""

import asyncio
from collections import deque

_TASKS_PER_TURN = 32


class Pacer:
    def __init__(self) -> None:
        self._admitted = 0  # In this turn.
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def admit(self) -> None:
        """Returns at once, unless this turn has had its share."""
        loop = asyncio.get_running_loop()
        if self._admitted >= _TASKS_PER_TURN:
            self._waiting.append(admission := loop.create_future())
            await admission
        else:
            self._count(loop)

    def _count(self, loop: asyncio.AbstractEventLoop) -> None:
        if not self._admitted:
            loop.call_soon(self._next_turn, loop)
        self._admitted += 1

    def _next_turn(self, loop: asyncio.AbstractEventLoop) -> None:
        self._admitted = 0
        while self._waiting and self._admitted < _TASKS_PER_TURN:
            if not (admission := self._waiting.popleft()).cancelled():
                admission.set_result(None)
                self._count(loop)
