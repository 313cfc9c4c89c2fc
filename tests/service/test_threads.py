"""A job in a thread, beside an event loop that is busy or idle."""

import asyncio
import concurrent.futures
import threading
import time

import pytest

from eventrules.service.threads import in_thread


@pytest.fixture
def turns(monkeypatch):
    """For each time that the loop stands still for an unfinished job, the seconds it may."""
    turns, wait = [], concurrent.futures.wait

    def record(futures, seconds):
        turns.extend(seconds for each in futures if not each.done())
        return wait(futures, 0)

    monkeypatch.setattr(concurrent.futures, "wait", record)
    return turns


async def keep_busy(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        await asyncio.sleep(0)


async def test_a_busy_loop_stands_still_for_a_job_but_not_for_ever(turns):
    released = threading.Event()
    job = asyncio.create_task(in_thread(released.wait))
    for _ in range(100):
        await keep_busy(0.1)
        if sum(turns) >= 1:
            break
    await keep_busy(0.1)
    released.set()
    assert (await job, sum(turns)) == (True, 1)


async def test_an_idle_loop_does_not(turns):
    await in_thread(lambda: time.sleep(0.1))
    assert turns == []


async def test_the_error_of_a_job_is_raised():
    with pytest.raises(ZeroDivisionError):
        await in_thread(lambda: 1 / 0)


async def test_a_job_that_hangs_can_be_abandoned():
    released = threading.Event()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(in_thread(released.wait), 0.01)
    released.set()
