"""The tasks of one controller, and how they are interrupted or cancelled."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from eventrules.engine.task import ObjectTask
from eventrules.planning.events.state import ObjectState

# How long a request of a paused rule may stay in flight.
REQUEST_GRACE_SECONDS = 3.0


class RunningTasks:
    """At most one for each uid."""

    def __init__(self, on_cancelled: Callable[[ObjectState], None]) -> None:
        """`on_cancelled` is called once the task has left its progress in the object's state."""
        self._on_cancelled = on_cancelled
        self._tasks: dict[str, tuple[ObjectTask, asyncio.Task[None]]] = {}
        self._deadline: asyncio.TimerHandle | None = None

    def __contains__(self, uid: str) -> bool:
        return uid in self._tasks

    def __iter__(self) -> Iterator[ObjectTask]:
        return (task for task, _ in self._tasks.values())

    def __len__(self) -> int:
        return len(self._tasks)

    def add(self, task: ObjectTask, running: asyncio.Task[None]) -> None:
        self._tasks[task.state.uid] = task, running

    def discard(self, uid: str) -> None:
        self._tasks.pop(uid, None)

    def interrupt(self, *, may_act: bool) -> None:
        """Tasks that may not act get a moment for the request that is in flight."""
        for task in self:
            task.interrupt(may_act=may_act)
        if self._tasks and not may_act and self._deadline is None:
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(REQUEST_GRACE_SECONDS, self._end_grace)

    def _end_grace(self) -> None:
        self._cancel(task for task in self if not task.may_act)

    def cancel_all(self) -> None:
        self._cancel(self)

    def _cancel(self, tasks: Iterable[ObjectTask]) -> None:
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None
        for state in [task.state for task in tasks]:
            _, running = self._tasks.pop(state.uid)
            running.cancel()
            running.add_done_callback(partial(self._unwound, state))

    def _unwound(self, state: ObjectState, _: object) -> None:
        self._on_cancelled(state)
