"""A bound on the event loop's time, for work that callers from outside can cause."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from eventrules.engine.limits.tokens import TokenBucket

_NANOSECONDS = 10**9
_BURST_SECONDS = 0.5
# Waiting for a core holds up the loop too. Past this multiple of its CPU time, it was a pause.
_MOST_SLOWDOWN = 10


class LoopShare:
    """A fraction of its time. Work is charged when it is done, so it can be overdrawn."""

    def __init__(self, fraction: float) -> None:
        burst = _BURST_SECONDS * _NANOSECONDS
        self._bucket = TokenBucket(fraction * _NANOSECONDS, burst, burst, time.monotonic)

    def wait(self) -> float:
        """The seconds until there is some again."""
        return self._bucket.wait()

    @contextmanager
    def charge(self) -> Iterator[None]:
        """For code that does not await."""
        began, cpu = time.monotonic_ns(), time.thread_time_ns()
        try:
            yield
        finally:
            most = _MOST_SLOWDOWN * (time.thread_time_ns() - cpu)
            self._bucket.take(min(time.monotonic_ns() - began, most))
