"""A keyed work queue.

- A key is held once, however often it is added, and goes to one worker at a time.
- A key that is added while a worker has it runs again afterwards.
- Fresh keys go ahead of the backlog. A key that waits for its timer holds no worker.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Callable


class WorkQueue:
    def __init__(self, on_ready: Callable[[], None]) -> None:
        self._on_ready = on_ready
        # A key is in at most one of `_fresh`, `_backlog` and `_running`; `_again` is in `_running`.
        self._fresh: OrderedDict[str, None] = OrderedDict()
        self._backlog: OrderedDict[str, None] = OrderedDict()
        self._running: set[str] = set()
        self._again: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}

    def __contains__(self, key: str) -> bool:
        return self.is_active(key) or key in self._timers

    def is_active(self, key: str) -> bool:
        return key in self._running or key in self._fresh or key in self._backlog

    @property
    def has_ready(self) -> bool:
        return bool(self._fresh or self._backlog)

    @property
    def is_empty(self) -> bool:
        return not (self._running or self._fresh or self._backlog or self._timers)

    def add(self, key: str, *, fresh: bool = True) -> None:
        if key in self._running:
            self._again.add(key)
        elif key in self._backlog and fresh:
            del self._backlog[key]
            self._fresh[key] = None
        elif key not in self._fresh and key not in self._backlog:
            (self._fresh if fresh else self._backlog)[key] = None
            self._on_ready()

    def add_after(self, key: str, seconds: float, *, fresh: bool = False) -> None:
        """Replaces the key's timer. Taking the key from the queue cancels it."""
        self._cancel_timer(key)
        self._timers[key] = asyncio.get_running_loop().call_later(seconds, self._ring, key, fresh)

    def take(self) -> str | None:
        lane = self._fresh or self._backlog
        if not lane:
            return None
        key, _ = lane.popitem(last=False)
        self._cancel_timer(key)
        self._running.add(key)
        return key

    def done(self, key: str) -> None:
        self._running.remove(key)
        if key in self._again:
            self._again.remove(key)
            self._fresh[key] = None

    def clear(self) -> None:
        """Drops all but the keys that workers have."""
        for key in list(self._timers):
            self._cancel_timer(key)
        self._fresh.clear()
        self._backlog.clear()
        self._again.clear()

    def _ring(self, key: str, fresh: bool) -> None:
        del self._timers[key]
        self.add(key, fresh=fresh)

    def _cancel_timer(self, key: str) -> None:
        if timer := self._timers.pop(key, None):
            timer.cancel()
