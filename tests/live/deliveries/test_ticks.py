"""Schedules with no object."""

import pytest

from eventrules.planning.deliveries import time_of
from tests.support.deliveries import schedule_rule
from tests.support.engine_rules import logged
from tests.support.model import parse
from tests.support.proxy import LoseReply, Respond
from tests.support.reviews import LOG
from tests.support.waiting import eventually

HOURLY = schedule_rule("0 * * * *", LOG)


@pytest.fixture
def ticks(cluster, namespace):
    def ticks():
        """The time of each in the inbox, with a ! if it is to fire."""
        stored = cluster.list("apps/v1", "ControllerRevision", namespace)
        return sorted(
            f"{time_of(labels):%H:%M}" + "!" * ("for.eventrules.io/r" in labels)
            for labels in (each["metadata"]["labels"] for each in stored)
        )

    return ticks


def test_each_tick_makes_one_object_across_a_restart(replicas, maps):
    metadata = {"generateName": "made-", "namespace": "$NS"}
    made = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    make = {"create": made | {"data": {"tick": "{{ tick }}"}}}
    rules = schedule_rule("@every 1s", make, {"log": "{{ event }} {{ tick }}"})
    told = []
    for _ in range(2):
        engine = replicas.lead(rules, "--leader-elect")
        engine.wait_for_actions(2, trigger="log")
        engine.stop()
        told += logged(engine)
    assert sorted(told) == sorted(f"SCHEDULE {maps.data(name)['tick']}" for name in maps.names())
    assert len(set(told)) == len(told)


async def test_ticks_missed_while_no_one_led_are_reported_once(inboxes, ticks):
    async with inboxes.replica(HOURLY, leads=True):
        await eventually(lambda: ticks() == ["08:00!"])
    inboxes.advance(hours=2, minutes=30)
    async with inboxes.replica(HOURLY, leads=True):
        await eventually(lambda: inboxes.losses)
    async with inboxes.replica(HOURLY, leads=True):
        inboxes.advance(minutes=39)
        await eventually(lambda: ticks() == ["08:00!", "10:00", "11:00!"])
    assert inboxes.losses == [("r", 2, "the ticks from 2027-01-01T09:00:00Z were missed")]


@pytest.mark.parametrize("fault", [LoseReply(), Respond(400)], ids=["lost reply", "refused"])
async def test_missed_ticks_are_reported_once_however_storing_goes(inboxes, ticks, proxy, fault):
    async with inboxes.replica(HOURLY, leads=True):
        await eventually(lambda: ticks() == ["08:00!"])
        proxy.inject(fault, "POST", "/controllerrevisions")
        inboxes.advance(hours=2, minutes=30)
        await eventually(lambda: ticks() == ["08:00!", "10:00"])
        inboxes.advance(minutes=30)
        await eventually(lambda: "11:00!" in ticks())
    assert inboxes.losses == [("r", 2, "the ticks from 2027-01-01T09:00:00Z were missed")]


@pytest.fixture
def land_unseen(inboxes, ticks, proxy):
    async def land_unseen(leader):
        """The tick of 09:00 is stored, but neither a reply nor the watch says so."""
        await eventually(lambda: any(each.uid for each in leader.inbox.entries.values()))
        proxy.pause_watches()
        proxy.inject(LoseReply(), "POST", "/controllerrevisions")
        inboxes.advance(hours=1)
        await eventually(lambda: "09:00!" in ticks())

    return land_unseen


async def test_a_tick_that_has_landed_unseen_is_not_reported_as_missed(inboxes, proxy, land_unseen):
    async with inboxes.replica(HOURLY, leads=True) as leader:
        await land_unseen(leader)
        inboxes.advance(minutes=30)
        tries = len(proxy.writes("/controllerrevisions"))
        await eventually(lambda: len(proxy.writes("/controllerrevisions")) >= tries + 3)
    assert inboxes.losses == []


async def test_the_next_tick_finds_that_the_last_has_landed_unseen(
    inboxes, ticks, proxy, land_unseen
):
    async with inboxes.replica(HOURLY, leads=True) as leader:
        await land_unseen(leader)
        inboxes.advance(hours=1)
        await eventually(lambda: "10:00!" in ticks())
        proxy.resume_watches()
        inboxes.advance(hours=1)
        await eventually(lambda: "11:00!" in ticks())
    assert inboxes.losses == []


async def test_a_tick_that_could_not_be_stored_is_reported_as_missed(inboxes, ticks, proxy):
    async with inboxes.replica(HOURLY, leads=True):
        await eventually(lambda: ticks() == ["08:00!"])
        refusal = proxy.inject(Respond(400), "POST", "/controllerrevisions", times=None)
        inboxes.advance(hours=1)
        await eventually(lambda: refusal.hits)
        inboxes.advance(hours=1)
        await eventually(lambda: inboxes.losses)
        refusal.remove()
        await eventually(lambda: "10:00!" in ticks())
    assert inboxes.losses == [("r", 1, "the tick of 2027-01-01T09:00:00Z was missed")]


async def test_a_new_rule_and_a_new_cron_line_have_missed_nothing(inboxes, ticks):
    inboxes.advance(minutes=50)
    async with inboxes.replica(HOURLY, leads=True) as leader:
        await eventually(lambda: ticks() == ["08:00"])
        leader.set_rules(parse(schedule_rule("*/5 * * * *", LOG)))
        await eventually(lambda: ticks() == ["08:00", "08:50!"])
        inboxes.advance(minutes=5)
        await eventually(lambda: "08:55!" in ticks())
    assert inboxes.losses == []


async def test_a_pause_piles_up_no_ticks(inboxes, ticks):
    async with inboxes.replica(HOURLY, leads=True) as leader:
        await eventually(lambda: ticks() == ["08:00!"])
        leader.paused = frozenset({"r"})
        inboxes.advance(minutes=75)
        await eventually(lambda: inboxes.losses)
        inboxes.advance(minutes=50)
        leader.paused = frozenset()
        await eventually(lambda: ticks() == ["08:00!", "09:00", "10:00!"])
    assert inboxes.losses == [("r", 1, "the tick of 2027-01-01T09:00:00Z was missed")]


async def test_a_tick_from_a_clock_that_ran_ahead_hides_no_missed_one(inboxes, ticks):
    inboxes.advance(hours=12)
    async with inboxes.replica(HOURLY, leads=True):
        await eventually(lambda: ticks() == ["20:00!"])
        inboxes.advance(hours=-12)
        await eventually(lambda: ticks() == ["08:00!", "20:00!"])
        inboxes.advance(hours=2)
        await eventually(lambda: inboxes.losses)
    assert inboxes.losses == [("r", 1, "the tick of 2027-01-01T09:00:00Z was missed")]
