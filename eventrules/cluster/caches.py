"""Two small caches: of recent entries, and of a slow job that is under way."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(Generic[K, V]):
    """A map that drops the entry that was put longest ago, once it is full."""

    def __init__(self, size: int = 10_000) -> None:
        self._size = size
        self._entries: OrderedDict[K, V] = OrderedDict()

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, key: K) -> V | None:
        return self._entries.get(key)

    def newest_first(self) -> Iterator[tuple[K, V]]:
        return reversed(self._entries.items())

    def pop(self, key: K) -> V | None:
        return self._entries.pop(key, None)

    def put(self, key: K, value: V) -> None:
        self._entries[key] = value
        self._entries.move_to_end(key)
        if len(self._entries) > self._size:
            self._entries.popitem(last=False)


class SingleFlight(Generic[V]):
    """Callers share the result or the failure. One who gives up does not end the run."""

    def __init__(self, job: Callable[[], Coroutine[Any, Any, V]]) -> None:
        self._job = job
        self._task: asyncio.Task[V] | None = None

    async def run(self) -> V:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._job())
            self._task.add_done_callback(_mark_failure_seen)
        task = self._task
        await asyncio.wait([task])
        return task.result()

    async def cancel(self) -> None:
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])


def _mark_failure_seen(task: asyncio.Task[Any]) -> None:
    """Otherwise asyncio prints a traceback when every caller has given up."""
    if not task.cancelled():
        task.exception()
