"""One run of a slow job, shared by all who ask while it is under way."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Callers share the result or the failure. One who gives up does not end the run."""

    def __init__(self, job: Callable[[], Coroutine[Any, Any, T]]) -> None:
        self._job = job
        self._task: asyncio.Task[T] | None = None

    async def run(self) -> T:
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
