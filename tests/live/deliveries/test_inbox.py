"""The inbox's bounds, and how long it keeps a delivery."""

import asyncio

import pytest

from eventrules.planning.deliveries import BodyType, RequestHead, request_delivery
from eventrules.planning.label import label_for, label_key
from eventrules.service.deliveries.inbox import NotStored
from tests.support.deliveries import webhook_rule
from tests.support.proxy import Expire, Respond
from tests.support.reviews import LOG
from tests.support.waiting import eventually

RULES = "".join(webhook_rule(LOG, name=name) for name in "abc")
HEAD = RequestHead("/hook", BodyType.TEXT)


@pytest.fixture
def store(inboxes):
    async def store(replica, request_id, rules="a", size=0):
        """Gives whether it is new, or the refusal."""
        body, now = b"<" * size, inboxes.now
        delivery = request_delivery(inboxes.name, HEAD, body, str(request_id), rules, now)
        try:
            return await replica.inbox.store(delivery)
        except NotStored as refusal:
            return str(refusal)

    return store


@pytest.fixture
def stored(cluster, namespace):
    return lambda: cluster.list("apps/v1", "ControllerRevision", namespace)


def finish(cluster, delivery, rule="a"):
    labels = {label_key(rule): label_for(delivery["metadata"]["uid"])}
    cluster.patch(delivery, {"metadata": {"labels": labels}})


@pytest.mark.parametrize("bounds", [{"count": 6}, {"size": 6 * 1100}])
async def test_requests_in_flight_count_against_the_bounds(inboxes, store, stored, bounds):
    async with inboxes.replica(RULES, **bounds) as replica:
        answers = await asyncio.gather(*(store(replica, n, "abc"[n % 3]) for n in range(20)))
    assert answers == [True] * 6 + ["the inbox is full"] * 14
    assert len(stored()) == 6


async def test_a_replica_counts_what_another_has_stored(inboxes, store):
    async with inboxes.replica(RULES, count=2) as one, inboxes.replica(RULES, count=2) as other:
        assert [await store(one, 1, "a"), await store(one, 2, "b")] == [True, True]
        await eventually(lambda: len(other.inbox.entries) == 2)
        assert await store(other, 3, "c") == "the inbox is full"
        assert await store(other, 1, "a") is False  # A duplicate needs no room.


async def test_a_lagging_watch_lets_only_the_requests_in_flight_past_the_bounds(
    inboxes, store, stored, proxy
):
    async def send(replica, rule):
        for n in range(3):
            await store(replica, f"{rule}{n}", rule)

    async with inboxes.replica(RULES, count=20) as one, inboxes.replica(RULES, count=4) as other:
        proxy.pause_watches()
        first = asyncio.gather(*(store(one, n) for n in range(4)))
        await eventually(lambda: len(stored()) == 4)
        sender = asyncio.create_task(send(other, "b"))
        await eventually(lambda: len(stored()) >= 5)
        await asyncio.to_thread(stored)  # Time for its next request, had it got an answer.
        proxy.resume_watches()
        await asyncio.gather(first, sender)
    assert len(stored()) == 5


async def test_a_full_inbox_is_logged_once_a_minute(inboxes, store, caplog):
    async with inboxes.replica(RULES, count=4) as replica:
        for n, rule in enumerate("aaaba"):
            await store(replica, n, rule)
        assert caplog.messages.count("the inbox is full") == 1
        inboxes.advance(minutes=1)
        await store(replica, "later", "a")
        assert caplog.messages.count("the inbox is full") == 2


async def test_a_rule_that_is_stuck_leaves_room_for_the_others(inboxes, store):
    async with inboxes.replica(RULES, count=4) as replica:
        answers = [await store(replica, n, rule) for n, rule in enumerate("aaab")]
    assert answers == [True, True, "the inbox is full", True]


async def test_one_request_at_two_replicas_is_stored_once(inboxes, store, stored):
    async with inboxes.replica(RULES) as one, inboxes.replica(RULES) as other:
        answers = await asyncio.gather(*(store(each, "same") for each in (one, one, other)))
        assert sorted(answers) == [False, False, True]
        await eventually(lambda: one.inbox.waiting == other.inbox.waiting == {"a": 1})
    assert len(stored()) == 1


async def test_a_replica_stores_only_so_many_bytes_a_second(inboxes, store):
    async with inboxes.replica(RULES, bytes_per_second=10_000, burst=25_000) as replica:
        answers = [await store(replica, n, size=9000) for n in range(3)]
        assert answers == [True, True, "requests come faster than this replica may store them"]
        inboxes.advance(seconds=1)
        assert await store(replica, 2, size=9000) is True


async def test_a_request_that_was_not_stored_takes_no_room(inboxes, store, stored, proxy, caplog):
    async with inboxes.replica(RULES, count=2) as replica:
        proxy.inject(Respond(403), "POST", "/controllerrevisions", times=1)
        assert await store(replica, 1) == "the request cannot be stored"
        assert await store(replica, 1) is True
    assert len(stored()) == 1
    assert "withheld" not in str([vars(each) for each in caplog.records])


async def test_a_request_is_stored_while_the_watch_recovers(inboxes, store, stored, proxy):
    async with inboxes.replica(RULES) as replica:
        fault = proxy.inject(Respond(500), "GET", "/controllerrevisions", times=1000)
        proxy.cut_watches()
        await eventually(lambda: replica.inbox.error)
        storing = asyncio.create_task(store(replica, 1))
        await eventually(lambda: stored() or storing.done())
        fault.remove()
        assert await storing is True


async def test_a_finished_delivery_goes_an_hour_after_it_finished(inboxes, store, stored, cluster):
    async with inboxes.replica(RULES, leads=True) as leader:
        await store(leader, "quick")
        finish(cluster, *stored())
        [quick] = stored()
        await eventually(lambda: not leader.inbox.waiting)
        await store(leader, "slow")
        await store(leader, "stuck", "b")
        inboxes.advance(minutes=50)
        [slow] = (
            each
            for each in stored()
            if each != quick and "for.eventrules.io/a" in each["metadata"]["labels"]
        )
        finish(cluster, slow)
        await eventually(lambda: leader.inbox.waiting == {"b": 1})
        inboxes.advance(minutes=20)
        await eventually(lambda: quick not in stored())
        assert [await store(leader, "slow"), await store(leader, "stuck", "b")] == [False, False]
        assert (len(stored()), inboxes.losses) == (2, [])


async def test_a_delivery_whose_rule_has_gone_is_reported_as_lost(inboxes, store, stored):
    async with inboxes.replica(RULES, leads=True) as leader:
        await store(leader, 1)
        leader.set_rules([])
        inboxes.advance(hours=1)
        await eventually(lambda: inboxes.losses)
    assert ([loss[:2] for loss in inboxes.losses], stored()) == ([("a", 1)], [])


async def test_so_is_one_that_someone_deletes_while_it_waits(inboxes, store, stored, cluster):
    async with inboxes.replica(RULES, leads=True) as leader, inboxes.replica(RULES) as standby:
        await store(leader, 1, "ab")
        await eventually(lambda: standby.inbox.entries)
        finish(cluster, *stored(), "a")
        cluster.delete(*stored())
        await eventually(lambda: not (leader.inbox.entries or standby.inbox.entries))
        await eventually(lambda: inboxes.losses)
    assert inboxes.losses == [("b", 1, "someone else deleted the delivery")]


async def test_so_is_one_that_only_a_list_shows_to_be_deleted(
    inboxes, store, stored, cluster, proxy
):
    async with inboxes.replica(RULES, leads=True) as leader:
        await store(leader, 1)
        await eventually(lambda: all(each.uid for each in leader.inbox.entries.values()))
        proxy.inject(Expire(), "GET", "/controllerrevisions", watch=True)
        proxy.pause_watches()
        cluster.delete(*stored())
        proxy.cut_watches()
        proxy.resume_watches()
        await eventually(lambda: not leader.inbox.entries)
    assert inboxes.losses == [("a", 1, "someone else deleted the delivery")]


async def test_so_is_one_whose_rule_took_the_permission_with_it(inboxes, store, proxy):
    async with inboxes.replica(RULES, leads=True) as leader:
        await store(leader, 1)
        await store(leader, 2)
        leader.set_rules([])
        proxy.inject(Respond(403), "GET", "/controllerrevisions", times=1000)
        proxy.cut_watches()
        await eventually(lambda: inboxes.losses and not leader.inbox.entries)
    assert [loss[:2] for loss in inboxes.losses] == [("a", 2)]
