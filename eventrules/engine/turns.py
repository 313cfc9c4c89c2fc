"""Rules that write to one object take turns, and each learns the version that the last one left."""

import asyncio
from collections import OrderedDict
from typing import NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.clock import Clock

# A request that hangs loses its turn. The next writer then risks no more than a conflict.
LONGEST_TURN = 2.0
# A reply is needed only until the watch has brought the same version.
_KEEP_SECONDS = 5.0
_KEEP_BYTES = 2 * 1024 * 1024


class _Written(NamedTuple):
    snapshot: Snapshot
    size: int
    at: float


class Turns:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._last_in_line: dict[str, asyncio.Event] = {}  # By uid. Set when that turn is over.
        self._written: OrderedDict[str, _Written] = OrderedDict()
        self._bytes = 0

    def ticket(self) -> "Turn":
        return Turn(self._last_in_line)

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


class Turn:
    """One task's place in the line for an object."""

    __slots__ = ("_last_in_line", "_over", "_timer", "_uid")

    def __init__(self, last_in_line: dict[str, asyncio.Event]) -> None:
        self._last_in_line = last_in_line
        self._uid = ""
        self._over: asyncio.Event | None = None
        self._timer: asyncio.TimerHandle | None = None

    async def take(self, uid: str) -> None:
        if self._over and uid == self._uid:
            return
        self.close()
        ahead = self._last_in_line.get(uid)
        self._uid = uid
        self._over = self._last_in_line[uid] = asyncio.Event()
        if ahead:
            await ahead.wait()
        self._timer = asyncio.get_running_loop().call_later(LONGEST_TURN, self.close)

    def close(self) -> None:
        over, self._over = self._over, None
        if over is None:
            return
        over.set()
        if self._last_in_line.get(self._uid) is over:
            del self._last_in_line[self._uid]
        if self._timer:
            self._timer.cancel()
