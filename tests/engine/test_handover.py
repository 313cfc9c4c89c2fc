"""Replay, patient retries, inherited limits and pauses, on virtual time."""

import asyncio
import json
from dataclasses import replace
from itertools import count, pairwise
from unittest.mock import patch

import pytest

from eventrules.cluster.errors import ApiError, Unreachable
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.observer import State
from eventrules.planning.matcher import Matcher
from tests.support.engine_rules import STAMP, rule
from tests.support.model import MAPS, Server, World, parse
from tests.support.virtual_time import monotonic, on_virtual_time

CALL = {"http": {"url": "http://model"}}
STEP = {"log": "{{ oldObject.data.value }}{{ object.data.value }}"}
NAME = {"log": "{{ object.metadata.name }}"}
ONLY_1 = {"when": "object.data.value == '1'"}
COPY = {"patch": {"data": {"copy": "{{ object.data.value }}"}}}


def world_with(*rules, names="a", **settings):
    server = Server(fault=lambda method: server.failing)
    server.failing = None
    for name in names:
        server.create(name, value="0")
    return World(server, parse("".join(rules)), **settings)


def set_values(world, values):
    for value in values:
        world.server.change("a", {"data": {"value": value}})


def state_of(world):
    [status] = world.engine.status()
    return status.state


@pytest.mark.parametrize("gap", ["hand_over", "regain"])
@pytest.mark.parametrize(
    ("values", "steps"),
    [("10", "01 10"), ("123456789abc", "01 12 23 34 45 56 67 78 89 9c")],
    ids=["there-and-back", "more-than-ten"],
)
@on_virtual_time
async def test_a_message_goes_out_for_each_change_in_the_gap(gap, values, steps):
    async with world_with(rule(STEP, events="UPDATE")) as world:
        await asyncio.sleep(1)
        await getattr(world, gap)(meanwhile=lambda: set_values(world, values))
        await asyncio.sleep(1)
        assert world.logged("r") == steps.split()


@on_virtual_time
async def test_a_rule_that_writes_gets_the_changes_of_a_gap_as_one():
    async with world_with(rule(STEP, COPY, events="UPDATE")) as world:
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=lambda: set_values(world, "123"))
        await asyncio.sleep(1)
        assert (world.logged("r"), len(world.server.writes)) == (["03"], 1)


@on_virtual_time
async def test_a_replayed_change_fires_though_the_labels_have_stopped_matching():
    def pass_through_a_match():
        world.server.change("a", {"metadata": {"labels": {"on": "yes"}}, "data": {"value": "1"}})
        world.server.change("a", {"metadata": {"labels": {"on": None}}, "data": {"value": "2"}})

    async with world_with(rule(STEP, events="UPDATE", filter={"labels": "on"})) as world:
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=pass_through_a_match)
        await asyncio.sleep(1)
        assert world.logged("r") == ["01"]


@pytest.mark.parametrize("gap", ["hand_over", "regain"])
@on_virtual_time
async def test_the_add_of_a_replaying_rule_sees_no_old_version(gap):
    told = {"log": "{{ event }} {{ object.metadata.name }}"}

    def match_for_a_moment():
        set_values(world, "12")
        world.server.create("b", value="1")
        world.server.delete("b")

    async with world_with(rule(told, events=["ADD", "DELETE"], filter=ONLY_1)) as world:
        await asyncio.sleep(1)
        await getattr(world, gap)(meanwhile=match_for_a_moment)
        await asyncio.sleep(1)
        assert world.logged("r") == ["DELETE b"]


@pytest.mark.parametrize("error", [ApiError(500), Unreachable("cut")])
@on_virtual_time
async def test_a_history_that_keeps_failing_does_not_hold_up_the_list_for_good(error):
    async def fail(*_):
        tries.append(monotonic())
        raise error
        yield

    tries = []
    async with world_with(rule(NAME, events="DELETE")) as world:
        await asyncio.sleep(1)
        world.server.objects_at = world.server.changes = fail
        await world.hand_over(meanwhile=lambda: world.server.delete("a"))
        await asyncio.sleep(60)
        assert (state_of(world), len(world.losses), len(tries)) == (State.WATCHING, 1, 10)


@on_virtual_time
async def test_an_object_whose_old_version_is_gone_is_counted_and_the_rest_replayed():
    def change_and_compact():
        set_values(world, "12")
        world.server.delete("b")
        world.server.compact()

    rules = rule(STEP, events="UPDATE") + rule(NAME, name="gone", events="DELETE")
    async with world_with(rules, names="ab") as world:
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=change_and_compact)
        await asyncio.sleep(1)
        assert (world.logged("r"), world.logged("gone")) == (["12"], ["b"])
        assert [loss[:2] for loss in world.losses] == [("r", 1)]


@on_virtual_time
async def test_a_lost_update_is_reported_though_the_replay_has_to_run_again():
    async def break_off_once(*arguments):
        world.server.changes = changes
        async for event in changes(*arguments):
            yield event
        raise Unreachable("cut")

    def change_and_compact():
        set_values(world, "1")
        world.server.compact()

    async with world_with(rule(STEP, events="UPDATE")) as world:
        await asyncio.sleep(1)
        changes, world.server.changes = world.server.changes, break_off_once
        await world.hand_over(meanwhile=change_and_compact)
        await asyncio.sleep(1)
        world.server.cut_watches()
        await asyncio.sleep(1)
        assert [loss[:2] for loss in world.losses] == [("r", 1)]


@on_virtual_time
async def test_a_rules_own_write_is_no_loss_when_its_old_version_is_gone():
    async with world_with(rule(COPY, events="UPDATE")) as world:
        await asyncio.sleep(1)
        world.server.watch_lag = 5
        set_values(world, "1")
        await asyncio.sleep(6)
        world.server.create("b")
        await world.hand_over(meanwhile=world.server.compact)
        await asyncio.sleep(10)
        assert (len(world.server.writes), world.losses) == (1, [])


@pytest.mark.parametrize("gap", ["hand_over", "regain"])
@pytest.mark.parametrize(("value", "lost"), [("0", ["tells"]), ("1", ["tells", "writes"])])
@on_virtual_time
async def test_a_gap_is_a_loss_only_for_the_rules_that_can_have_missed_an_event(gap, value, lost):
    """A rule that only writes has no event for an object that is gone."""

    def create_and_forget():
        world.server.create("new", value=value)
        world.server.compact()
        world.server.restart()

    rules = rule(STEP, name="tells", events="UPDATE", filter=ONLY_1)
    rules += rule(COPY, name="writes", events="UPDATE", filter=ONLY_1)
    async with world_with(rules, rule(NAME, name="adds", label=False)) as world:
        await asyncio.sleep(1)
        await getattr(world, gap)(meanwhile=create_and_forget)
        await asyncio.sleep(1)
        assert sorted(name for name, _, _ in world.losses) == lost


@pytest.mark.parametrize("event", ["UPDATE", "DELETE"])
@pytest.mark.parametrize(("retry", "seconds"), [({}, 3600), ({"attempts": 5}, 3)])
@on_virtual_time
async def test_a_change_is_tried_for_an_hour_unless_the_rule_sets_attempts(event, retry, seconds):
    async with world_with(rule(CALL, events=event, retry=retry)) as world:
        await asyncio.sleep(1)
        world.server.failing = "refused"
        set_values(world, "1")
        world.server.delete("a")
        await asyncio.sleep(7200)
        assert seconds <= world.calls[-1][0] - world.calls[0][0] < seconds + 31
        assert (len(world.failures()), world.engine.status()[0].queued) == (1, 0)
        assert len(world.losses) == 1


@on_virtual_time
async def test_handovers_neither_free_a_limit_nor_prolong_it():
    limited = rule(STAMP, limit={"count": 2, "per": "100s"})
    async with world_with(limited, names="abcd") as world:
        for _ in range(20):
            await asyncio.sleep(4.9)
            await world.hand_over()
        assert len(world.server.writes) == 2
        await asyncio.sleep(3.5)
        assert len(world.server.writes) == 4


@on_virtual_time
async def test_a_pause_keeps_what_the_limit_has_used_across_handovers():
    async with world_with(rule(STAMP, limit={"count": 1, "per": "1h"}), names="ab") as world:
        for _ in range(2):
            await asyncio.sleep(1)
            world.engine.set_paused(frozenset("r"))
            await world.hand_over()
            world.engine.set_paused(frozenset("r"))
        await asyncio.sleep(1)
        world.engine.set_paused(frozenset())
        await asyncio.sleep(60)
        assert (state_of(world), len(world.server.writes)) == (State.WATCHING, 1)


@on_virtual_time
async def test_a_pause_stops_a_firing_at_its_next_action_and_a_resume_goes_on_from_there():
    each = {**CALL, "forEach": "`[1, 2, 3, 4]`"}
    async with world_with(rule(each)) as world:
        world.server.delay = lambda: 1
        while len(world.calls) < 2:
            await asyncio.sleep(0.1)
        world.engine.set_paused(frozenset("r"))
        assert state_of(world) is State.WATCHING
        await asyncio.sleep(60)
        assert (state_of(world), len(world.calls), len(world.answered)) == (State.PAUSED, 2, 2)
        world.engine.set_paused(frozenset())
        await asyncio.sleep(60)
        assert list(world.answered.values()) == [1, 1, 1, 1]


@pytest.mark.parametrize("paused_for", [1, 60])
@on_virtual_time
async def test_a_pause_does_not_wait_for_a_call_that_hangs(paused_for):
    async with world_with(rule({"http": {"url": "http://model", "timeout": "1m"}})) as world:
        world.server.failing = "late"
        await asyncio.sleep(1)
        world.server.failing = None
        world.engine.set_paused(frozenset("r"))
        await asyncio.sleep(min(paused_for, 3.1))
        assert (state_of(world) is State.PAUSED) == (paused_for > 3)
        world.engine.set_paused(frozenset())
        await asyncio.sleep(10)
        assert (len(world.calls), len(world.answered)) == (2, 1)


@on_virtual_time
async def test_the_events_of_a_pause_are_counted_and_do_not_fire():
    async with world_with(rule(NAME, events="DELETE"), names="abc") as world:
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=lambda: world.server.delete("a"))
        world.engine.set_paused(frozenset("r"))
        await asyncio.sleep(1)
        world.server.delete("b")
        world.engine.set_paused(frozenset())
        await asyncio.sleep(1)
        world.server.delete("c")
        await asyncio.sleep(1)
        assert (world.logged("r"), world.losses) == (["c"], [("r", 1, "the rule was paused")] * 2)


@on_virtual_time
async def test_a_history_that_is_busy_for_a_while_loses_nothing():
    async def refuse_at_first(*arguments):
        if next(refusals, None):
            raise ApiError(429)
        async for event in changes(*arguments):
            yield event

    async with world_with(rule(STEP, events="UPDATE")) as world:
        await asyncio.sleep(1)
        changes, refusals = world.server.changes, iter([True] * 6)
        world.server.changes = refuse_at_first
        await world.hand_over(meanwhile=lambda: set_values(world, "10"))
        await asyncio.sleep(1)
        assert world.logged("r") == ["01", "10"]


@on_virtual_time
async def test_an_event_that_arrives_as_the_engine_stops_is_left_to_the_next():
    async with world_with(rule(NAME, events="DELETE")) as world:
        await asyncio.sleep(1)
        world.engine.stop()
        world.server.delete("a")
        body, _, version = world.server.history[-1]
        world.server.sink.deleted(Snapshot.of_body(body, MAPS))
        world.server.sink.reached(version)
        await world.hand_over()
        await asyncio.sleep(1)
        assert world.logged("r") == ["a"]


@on_virtual_time
async def test_a_message_that_keeps_failing_is_not_overtaken_by_the_next_change():
    async with world_with(rule(CALL, events="UPDATE", filter=ONLY_1)) as world:
        await asyncio.sleep(1)
        world.server.failing = "refused"
        for value in "10":
            set_values(world, value)
            await asyncio.sleep(60)
        world.server.failing = None
        await asyncio.sleep(60)
        assert len(world.delivered) == 1


@on_virtual_time
async def test_a_burst_over_many_rules_leaves_the_event_loop_to_others():
    rules = [rule(NAME, name=f"r{n}", events="DELETE") for n in range(200)]
    async with world_with(*rules) as world:
        await asyncio.sleep(1)
        world.server.delete("a")
        counts = [0]
        while counts[-1] < 200:
            await asyncio.sleep(0)
            counts.append(len(world.reports))
        assert max(later - earlier for earlier, later in pairwise(counts)) <= 64


async def edit_retry(world):
    [old] = world.rules
    world.edit([replace(old, retry=replace(old.retry, delay=0.1))])


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("upset", [World.hand_over, World.regain, edit_retry])
@on_virtual_time
async def test_an_unfinished_message_outlasts_later_changes(upset, is_deleted):
    async with world_with(rule(CALL, events="UPDATE", filter=ONLY_1)) as world:
        await asyncio.sleep(1)
        world.server.failing = "refused"
        for value in "120":
            set_values(world, value)
            await asyncio.sleep(1)
        if is_deleted:
            world.server.delete("a")
        for _ in range(2):
            await asyncio.sleep(1)
            await upset(world)
        world.server.failing = None
        await asyncio.sleep(60)
        assert (len(world.delivered), world.losses) == (1, [])


@on_virtual_time
async def test_a_second_handover_keeps_the_replayed_changes_that_still_wait():
    limited = rule(STEP, events="UPDATE", limit={"count": 1, "per": "10s"})
    async with world_with(limited) as world:
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=lambda: set_values(world, "1010"))
        await asyncio.sleep(1)
        await world.hand_over()
        await asyncio.sleep(60)
        assert world.logged("r") == ["01", "10", "01", "10"]


@on_virtual_time
async def test_an_object_that_was_forgotten_for_a_moment_keeps_its_deletion():
    async with world_with(rule(CALL, events="DELETE", filter={"labels": "on"})) as world:
        await asyncio.sleep(1)
        world.server.failing = "refused"
        for label in ("yes", None, "yes"):
            world.server.change("a", {"metadata": {"labels": {"on": label}}})
        world.server.delete("a")
        await asyncio.sleep(1)
        world.engine.handover()
        await world.hand_over()
        world.server.failing = None
        await asyncio.sleep(60)
        assert (len(world.delivered), world.losses) == (1, [])


@pytest.mark.parametrize("event", ["UPDATE", "DELETE"])
@on_virtual_time
async def test_an_edit_of_the_watch_leaves_unfinished_events_to_the_next_leader(event):
    async with world_with(rule(CALL, events=event, filter=ONLY_1)) as world:
        await asyncio.sleep(1)
        world.server.failing = "refused"
        set_values(world, "1")
        await asyncio.sleep(1)
        if event == "UPDATE":
            set_values(world, "2")
        else:
            world.server.delete("a")
        await asyncio.sleep(1)
        world.edit(parse(rule(CALL, events=["UPDATE", "DELETE"], filter=ONLY_1)))
        await asyncio.sleep(30)
        await world.hand_over()
        world.server.failing = None
        await asyncio.sleep(60)
        assert (len(world.delivered), world.losses) == (1, [])


@on_virtual_time
async def test_only_so_many_deleted_objects_are_kept_for_an_hour():
    async with world_with(
        rule(CALL, events="DELETE"), names="abcde", max_waiting_deletions=2
    ) as world:
        for names in ("abc", "de"):
            await asyncio.sleep(1)
            world.server.failing = "refused"
            for name in names:
                world.server.delete(name)
            await asyncio.sleep(60)
            world.server.failing = None
            await asyncio.sleep(60)
        assert (len(world.delivered), [loss[:2] for loss in world.losses]) == (4, [("r", 1)])


@on_virtual_time
async def test_a_replayed_update_that_a_check_refuses_is_no_busy_loop():
    checks = [{"that": "object.data.value != 'bad'", "message": "no"}]
    server = Server()
    server.create("a", value="old")
    decisions, decide = count(), Matcher.decide

    def change_twice():
        for value in ("bad", "good"):
            server.change("a", {"data": {"value": value}})

    def counted(*arguments):
        if next(decisions) == 1000:  # Virtual time would never pass.
            world.edit([])
        return decide(*arguments)

    with patch.object(Matcher, "decide", counted):
        async with World(server, parse(rule(STEP, events="UPDATE", checks=checks))) as world:
            await asyncio.sleep(1)
            await world.hand_over(1, change_twice)
            await asyncio.sleep(60)
            assert (next(decisions) < 100, world.logged("r")) == (True, ["badgood"])
            assert [each.outcome for each in world.reports] == ["refused", "done"]


@pytest.mark.parametrize("change", ["regain", "hand_over"])
@on_virtual_time
async def test_after_a_gap_the_watch_may_overtake_the_list_without_hiding_an_update(change):
    told = {"log": "{{ object.metadata.name }} {{ oldObject.data.value }} {{ object.data.value }}"}
    async with world_with(rule(told, events="UPDATE")) as world:
        await asyncio.sleep(1)
        server = world.server
        server.list_seconds = 5

        def in_the_gap():
            server.create("new", value="0")
            server.change("a", {"data": {"value": "1"}})
            server.restart()

        await getattr(world, change)(1, in_the_gap)
        await asyncio.sleep(1)
        server.change("new", {"data": {"value": "1"}})
        server.delete("a")
        await asyncio.sleep(60)
        assert sorted(world.logged("r")) == ["a 0 1", "new 0 1"]


@on_virtual_time
async def test_the_mark_of_an_update_that_a_pause_lost_is_removed_afterwards():
    due = {"when": ["object.data.value == '1'", "!(object.data.stamp)"]}
    async with world_with(rule(STAMP, CALL, events="UPDATE", filter=due)) as world:
        server = world.server
        server.fault = lambda method: "refused" if method == "HTTP" else None
        await asyncio.sleep(1)
        set_values(world, "1")
        await asyncio.sleep(1)
        assert "begun.eventrules.io/r" in server.objects["a"]["metadata"]["labels"]
        world.set_paused(["r"])
        await asyncio.sleep(5)
        server.list_seconds = 2
        world.set_paused([])
        await asyncio.sleep(1)
        set_values(world, "2")  # So the rule sees the object before its list ends the pause.
        await asyncio.sleep(5)
        assert world.losses == [("r", 1, "the rule was paused")]
        assert not server.objects["a"]["metadata"].get("labels")


@on_virtual_time
async def test_a_missed_tick_is_lost_for_an_object_that_changes_during_the_next_leaders_list():
    schedule = {"cron": "*/5 * * * *", "deadline": "5s"}
    watch = {"resource": "configmaps", "schedule": schedule}
    await asyncio.sleep(-(monotonic() + 10) % 300)
    async with world_with(json.dumps({"name": "r", "watch": watch, "triggers": [STAMP]})) as world:
        await asyncio.sleep(1)
        world.server.list_seconds = 2
        await world.hand_over(gap=30)
        await asyncio.sleep(1)
        set_values(world, "1")
        await asyncio.sleep(5)
        [(_, _, reason)] = world.losses
        assert reason.endswith("was missed")
