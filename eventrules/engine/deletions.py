"""Bounds the deleted objects for which one controller has work. Each holds its last body."""

# So many times more may wait for a worker than for a limit or a lookup. Deletions come in bursts.
_BURST = 10


class WaitingDeletions:
    """The `hold` methods return why there is no room, or nothing."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._all: set[str] = set()
        self._in_line: set[str] = set()  # For the rule's limit.

    def hold(self, uid: str, *, awaits_lookups: bool) -> str:
        if awaits_lookups:
            return _hold(self._all, uid, self._most, "its watched lookups")
        return _hold(self._all, uid, self._most * _BURST, "a worker")

    def hold_in_line(self, uid: str) -> str:
        return _hold(self._in_line, uid, self._most, "its limit")

    def release(self, uid: str) -> None:
        self._all.discard(uid)
        self._in_line.discard(uid)


def _hold(held: set[str], uid: str, most: int, awaited: str) -> str:
    if uid not in held and len(held) >= most:
        return f"{most:,} deleted objects already wait for {awaited}"
    held.add(uid)
    return ""
