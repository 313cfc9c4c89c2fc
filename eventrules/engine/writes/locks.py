"""Rules write to one object one at a time, and each learns the version that the last one left."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.settings import Clock

# A request that hangs loses its lock. The next writer then risks no more than a conflict.
LONGEST_HOLD = 2.0
# A reply is needed only until the watch has brought the same version.
_KEEP_SECONDS = 5.0
_KEEP_BYTES = 2 * 1024 * 1024


class _Written(NamedTuple):
    snapshot: Snapshot
    size: int
    at: float


class ObjectLocks:
    """A line of writers for each object, and the replies of the last few seconds."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_in_line: dict[str, ObjectLock] = {}  # By uid.
        self._written: OrderedDict[str, _Written] = OrderedDict()
        self._bytes = 0

    def new_lock(self) -> "ObjectLock":
        return ObjectLock(self._last_in_line)

    def last_written(self, uid: str) -> Snapshot | None:
        written = self._written.get(uid)
        is_recent = written and self._clock.monotonic() - written.at < _KEEP_SECONDS
        return written.snapshot if written and is_recent else None

    def wrote(self, snapshot: Snapshot, size: int) -> None:
        self.forget(snapshot.uid)
        while self._bytes > _KEEP_BYTES:
            self.forget(next(iter(self._written)))
        self._written[snapshot.uid] = _Written(snapshot, size, self._clock.monotonic())
        self._bytes += size

    def forget(self, uid: str) -> None:
        if written := self._written.pop(uid, None):
            self._bytes -= written.size

    def forget_all(self) -> None:
        self._written.clear()
        self._bytes = 0


class ObjectLock:
    """One task's place in the line for an object. With nobody else there, it costs no timer."""

    __slots__ = ("_began", "_behind", "_last_in_line", "_timer", "_uid")

    def __init__(self, last_in_line: dict[str, "ObjectLock"]) -> None:
        self._last_in_line = last_in_line
        self._uid: str | None = None
        self._began: float | None = None  # None while it waits.
        self._behind: asyncio.Event | None = None  # Wakes the next in line.
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, uid: str) -> None:
        if uid == self._uid:
            return
        self.close()
        ahead, self._last_in_line[uid], self._uid = self._last_in_line.get(uid), self, uid
        if ahead:
            ahead._behind = woken = asyncio.Event()
            ahead._set_timer()
            await woken.wait()
        self._began = asyncio.get_running_loop().time()
        self._set_timer()

    def close(self) -> None:
        if self._behind:
            self._behind.set()
        elif self._uid is not None:
            del self._last_in_line[self._uid]
        if self._timer:
            self._timer.cancel()
        self._uid = self._began = self._behind = self._timer = None

    def _set_timer(self) -> None:
        if self._behind and self._began is not None:
            self._timer = asyncio.get_running_loop().call_at(self._began + LONGEST_HOLD, self.close)
