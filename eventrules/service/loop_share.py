"""A bound on the event loop's time, for work that callers from outside can cause."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from eventrules.engine.limits.tokens import TokenBucket

_NANOSECONDS = 10**9
_BURST_SECONDS = 0.5


class LoopShare:
    """A fraction of a core. Work is charged when it is done, so the last piece can overdraw it."""

    def __init__(self, fraction: float) -> None:
        burst = _BURST_SECONDS * _NANOSECONDS
        self._bucket = TokenBucket(fraction * _NANOSECONDS, burst, burst, time.monotonic)

    def wait(self) -> float:
        """The seconds until there is some again."""
        return self._bucket.wait()

    @contextmanager
    def charge(self) -> Iterator[None]:
        """For code that does not await."""
        began = time.thread_time_ns()
        try:
            yield
        finally:
            self._bucket.take(time.thread_time_ns() - began)
