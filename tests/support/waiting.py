"""Wait on a condition, never for a fixed time."""

import asyncio
import inspect
import time

POLL_INTERVAL = 0.02


def wait_for(condition, timeout=60):
    """Return the first truthy value of `condition()`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        _check(deadline, condition, value, timeout)
        time.sleep(POLL_INTERVAL)
    return value


async def eventually(condition, timeout=60):
    """Like `wait_for`, while the event loop keeps running. The condition may be async."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        _check(deadline, condition, value, timeout)
        await asyncio.sleep(POLL_INTERVAL)


def _check(deadline, condition, value, timeout):
    __tracebackhide__ = True
    if time.monotonic() > deadline:
        name = getattr(condition, "__qualname__", condition)
        raise AssertionError(f"{name} still gave {value!r} after {timeout} s")
