import asyncio
from contextlib import ExitStack

from eventrules.engine.queue import MOST_LENT, Lane, WorkQueue
from tests.support import virtual_time


def drain(queue, started):
    """Ends each task as it starts."""
    for key in started:
        queue.done(key)
    return started


def test_a_key_is_held_once_however_often_it_is_added():
    queue = WorkQueue(2, (started := []).append, lambda: True)
    for number in range(10_000):
        queue.add(f"key-{number % 100}", Lane(number % 3))
    assert len(started) == 2
    assert (len(drain(queue, started)), queue.is_empty) == (100, True)


def test_retries_go_first_and_the_backlog_last():
    queue = WorkQueue(1, (started := []).append, lambda: True)
    for key in "abcd":
        queue.add(key, Lane.BACKLOG)
    queue.add("new")
    queue.add("d")
    queue.add("retry", Lane.RETRY)
    queue.add("new", Lane.BACKLOG)
    assert drain(queue, started) == ["a", "retry", "new", "d", "b", "c"]


def test_a_timer_holds_no_worker_and_is_ended_by_a_task():
    async def play():
        queue = WorkQueue(1, (started := []).append, lambda: True)
        queue.add("a")
        queue.done("a", 60)
        assert ("a" in queue, queue.is_active("a")) == (True, False)
        await asyncio.sleep(61)
        queue.done("a", 60)
        queue.add("a")
        queue.done("a")
        await asyncio.sleep(61)
        assert (started, queue.is_empty) == (["a"] * 3, True)

    virtual_time.run(play())


def test_a_sleeping_task_holds_no_worker_and_needs_one_to_wake():
    async def play():
        queue = WorkQueue(1, (started := []).append, lambda: True)
        queue.add("a")
        queue.add("b")
        sleeping = asyncio.create_task(queue.sleep("a", 1, Lane.RETRY))
        await asyncio.sleep(60)
        assert (started, sleeping.done()) == (["a", "b"], False)
        queue.done("b")
        await sleeping
        assert started == ["a", "b"]

    virtual_time.run(play())


def test_a_long_wait_lends_the_worker_to_a_bounded_number_of_keys():
    async def play():
        queue = WorkQueue(1, (started := []).append, lambda: True)
        for number in range(2 * MOST_LENT):
            queue.add(str(number))
        with queue.lending_worker("0", after=1):
            await asyncio.sleep(0.5)
        await asyncio.sleep(2)
        assert started == ["0"]
        with ExitStack() as waits:
            for key in started:
                waits.enter_context(queue.lending_worker(key, after=1))
                await asyncio.sleep(2)
        queue.done("0")  # The others have taken their workers back.
        assert len(started) == MOST_LENT + 1

    virtual_time.run(play())
