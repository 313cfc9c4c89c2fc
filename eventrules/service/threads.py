"""Runs a job that reads files in a thread, and sees that a busy event loop lets it finish.

A thread gives up the GIL at each system call, and waits up to 5 ms to get it back from a busy
loop. Reading a file takes some twenty calls, so a few milliseconds of work would last for seconds.
"""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# Each time that the loop has used this much CPU while the job runs, it stands still for the job.
_LOOP_SECONDS = 0.02
_TURN_SECONDS = 0.25
_MOST_TURNS = 4  # The job may be waiting for a hung file system.


async def in_thread(job: Callable[[], T]) -> T:
    """However long the job takes, it holds up the loop for at most a second, and no exit."""
    result: concurrent.futures.Future[T] = concurrent.futures.Future()
    result.set_running_or_notify_cancel()  # From here on it can be abandoned, but not cancelled.
    threading.Thread(target=_run, args=(job, result), daemon=True).start()
    awaited = asyncio.wrap_future(result)
    try:
        for _ in range(_MOST_TURNS):
            turn_at = time.thread_time() + _LOOP_SECONDS
            while not result.done() and time.thread_time() < turn_at:
                await asyncio.wait([awaited], timeout=_LOOP_SECONDS)
            if concurrent.futures.wait([result], _TURN_SECONDS).done:
                return result.result()  # `awaited` would hear of it only some iterations later.
        return await awaited
    finally:
        awaited.cancel()


def _run(job: Callable[[], T], result: concurrent.futures.Future[T]) -> None:
    try:
        result.set_result(job())
    except BaseException as error:
        result.set_exception(error)
