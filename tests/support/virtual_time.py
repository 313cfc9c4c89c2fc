"""An event loop whose clock jumps to the next timer, so that hours pass at once."""

import asyncio
import selectors
from datetime import datetime, timedelta
from functools import wraps

from eventrules.engine.settings import Clock
from tests.support.plans import NOW

_TICK = 1e-6  # Time never stands still, as on a real clock.


class _Selector(selectors.SelectSelector):
    seconds = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and no timer is set"
        self.seconds += max(timeout, _TICK)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._time = _Selector()
        super().__init__(self._time)

    def time(self):
        return self._time.seconds


def monotonic():
    return asyncio.get_running_loop().time()


CLOCK = Clock(monotonic, lambda: NOW + timedelta(seconds=monotonic()))


def run(coroutine):
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(coroutine)


def on_virtual_time(test):
    @wraps(test)
    def run_test(**fixtures):
        run(test(**fixtures))

    return run_test


async def sleep_until(moment):
    """Takes a time such as 2026-03-29T01:00Z."""
    seconds = (datetime.fromisoformat(moment) - CLOCK.now()).total_seconds()
    assert seconds >= 0, f"{moment} has passed"
    await asyncio.sleep(seconds)
