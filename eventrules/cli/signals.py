"""What signals do to `eventrules run`."""

import asyncio
import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from eventrules.log import log

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.


def guard_start_up() -> None:
    """By default SIGHUP would end us, and a container's first process would never get SIGTERM."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    if _HANG_UP:
        signal.signal(_HANG_UP, signal.SIG_IGN)  # The change behind it is noticed anyway.


@contextmanager
def on_signals(
    finish: Callable[[], None],
    abandon: Callable[[], None],
    reload: Callable[[], None] | None = None,
) -> Iterator[None]:
    """The first SIGINT or SIGTERM lets what is in flight finish. A second one does not wait."""
    loop = asyncio.get_running_loop()
    signalled = False

    def end() -> None:
        nonlocal signalled
        log(logging.INFO, "stopping now" if signalled else "stopping")
        (abandon if signalled else finish)()
        signalled = True

    handlers: dict[int, Callable[[], None]] = {signal.SIGINT: end, signal.SIGTERM: end}
    if reload and _HANG_UP:
        handlers[_HANG_UP] = reload
    for number in handlers:
        signal.signal(number, lambda number, _: loop.call_soon_threadsafe(handlers[number]))
    try:
        yield
    finally:
        for number in handlers:  # The loop is about to close, and all that is left is to exit.
            signal.signal(number, signal.SIG_IGN)
