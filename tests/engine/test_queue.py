from eventrules.engine.queue import WorkQueue
from tests.support.waiting import eventually


def drain(queue):
    return list(iter(queue.take, None))


def test_a_key_is_held_once_however_often_it_is_added():
    woken = []
    queue = WorkQueue(lambda: woken.append(1))
    for number in range(10_000):
        queue.add(f"key-{number % 100}", fresh=number % 3 == 0)
    assert (len(drain(queue)), len(woken)) == (100, 100)


def test_a_key_added_while_it_runs_waits_for_its_worker_and_runs_again():
    queue = WorkQueue(lambda: None)
    queue.add("a")
    assert drain(queue) == ["a"]
    queue.add("a")
    assert drain(queue) == []
    queue.done("a")
    assert drain(queue) == ["a"]
    queue.done("a")
    assert queue.is_empty


def test_fresh_keys_go_ahead_of_the_backlog():
    queue = WorkQueue(lambda: None)
    for key in "abc":
        queue.add(key, fresh=False)
    queue.add("new")
    queue.add("c")
    assert drain(queue) == ["new", "c", "a", "b"]


async def test_a_timer_is_replaced_by_the_next_and_ended_by_a_turn():
    queue = WorkQueue(lambda: None)
    queue.add_after("a", 3600)
    assert ("a" in queue, queue.is_active("a"), drain(queue)) == (True, False, [])
    queue.add_after("a", 0.001)
    assert await eventually(queue.take) == "a"
    queue.done("a")
    queue.add_after("a", 3600)
    queue.add("a")
    queue.done(queue.take())
    assert queue.is_empty
