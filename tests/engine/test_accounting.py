"""How firings end, on virtual time: ticks, bounds, edits, and an engine with no Lease."""

import asyncio
import json
from dataclasses import replace

import pytest

from eventrules.cluster.errors import Unreachable
from tests.support.accounting import end_lines
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import on_virtual_time, sleep_until

CALL = {"http": {"url": "http://model"}}
NAME = {"log": "{{ object.metadata.name }}"}
UNSTAMPED = {"when": ["!(object.data.stamp)", "!(object.data.keep)"]}
LAST = {"patch": {"data": {"last": "yes"}}}


@pytest.fixture
def lines():
    with end_lines() as found:
        yield found


def ends(lines):
    return [(line["end"], line["object"].name) for line in lines]


def world_with(text, names="a", *, has_lease=True, **settings):
    server = Server(fault=lambda method: "refused" if method in server.refused else None)
    server.refused = ()
    for name in names:
        server.create(name, value="0")
    world = World(server, parse(text), **settings)
    world.has_lease = has_lease
    return world


def nightly(*triggers, **keys):
    watch = {"resource": "configmaps", "schedule": {"cron": "0 3 * * *", "deadline": "10s"}}
    return json.dumps({"name": "r", "watch": watch, "triggers": triggers, **keys})


@pytest.mark.parametrize("upset", ["none", "hand_over", "pause"])
@on_virtual_time
async def test_a_tick_that_was_begun_is_finished_past_its_deadline(upset, lines):
    names = [f"o{number}" for number in range(40)]
    async with world_with(nightly(CALL), names, concurrency=2) as world:
        world.server.delay = lambda: 0.5  # So most objects get their first look too late.
        await sleep_until("2026-02-01T03:00:20Z")
        assert 0 < len(world.delivered) < 30
        if upset == "hand_over":
            await world.hand_over(60)
        elif upset == "pause":
            world.set_paused("r")
            await asyncio.sleep(60)
            world.set_paused([])
        await asyncio.sleep(600)
    assert sorted(ends(lines)) == sorted(("done", name) for name in names)
    assert list(world.answered.values()) == [1] * 40


@on_virtual_time
async def test_a_tick_that_is_finished_does_not_stay_open_for_the_next_leader():
    async with world_with(
        nightly(NAME, filter={"when": "object.data.value == '1'"}), "ab"
    ) as world:
        world.server.change("a", {"data": {"value": "1"}})
        await sleep_until("2026-02-01T04:00Z")
        await world.hand_over(1, lambda: world.server.change("b", {"data": {"value": "1"}}))
        await asyncio.sleep(60)
    assert (world.logged("r"), world.losses) == (["a"], [])


@pytest.mark.parametrize("gap", ["hand_over", "regain", "pause"])
@on_virtual_time
async def test_a_missed_tick_is_lost_once_for_each_object_that_it_would_have_fired_on(gap, lines):
    chosen = {"when": "object.metadata.name != 'b'"}
    async with world_with(nightly(NAME, filter=chosen), "ab") as world:
        await sleep_until("2026-02-01T02:59Z")
        if gap == "pause":
            world.set_paused("r")
            await asyncio.sleep(120)
            world.server.create("late")
            world.set_paused([])
        else:
            await getattr(world, gap)(120)
        await asyncio.sleep(5)
        await world.hand_over()
        await asyncio.sleep(5)
    assert ends(lines) == [("lost", "a")]
    assert world.losses == [("r", 1, "the tick of 2026-02-01T03:00:00Z was missed")]


@on_virtual_time
async def test_without_a_lease_the_label_shows_that_a_tick_was_missed(lines):
    async with world_with(nightly(NAME), has_lease=False) as world:
        await sleep_until("2026-02-02T02:59Z")
        await world.hand_over(120)
        await asyncio.sleep(5)
    assert ends(lines) == [("done", "a"), ("lost", "a")]


@on_virtual_time
async def test_a_new_rule_and_a_dry_run_miss_no_tick():
    async with world_with(nightly(NAME)) as world:
        await asyncio.sleep(5)
        [real] = world.rules
        world.edit([replace(real, dry_run=True)])
        await sleep_until("2026-02-01T04:00Z")
        world.edit([real])
        await asyncio.sleep(5)
    assert world.losses == []


@on_virtual_time
async def test_what_the_next_tick_finds_unfinished_is_lost(lines):
    async with world_with(nightly(NAME, CALL)) as world:
        world.server.refused = ["HTTP"]
        await sleep_until("2026-02-02T03:00:05Z")
    [line] = lines
    assert (line["reason"], line["ran"], line["left"]) == ("the next tick came", "log", "http")


@on_virtual_time
async def test_deletions_that_wait_for_a_limit_are_bounded(lines):
    limited = rule(NAME, events="DELETE", limit={"count": 1, "per": "1h"})
    async with world_with(limited, "abcdef", max_waiting_deletions=3) as world:
        await asyncio.sleep(1)
        for name in "abcdef":
            world.server.delete(name)
        await asyncio.sleep(4 * 3600)
    assert world.logged("r") == list("abcd")
    assert world.losses == [("r", 1, "3 deleted objects already wait for its limit")] * 2


@on_virtual_time
async def test_deletions_that_wait_for_a_worker_are_bounded():
    names = [f"o{number}" for number in range(15)]
    settings = {"concurrency": 2, "max_waiting_deletions": 1}
    async with world_with(rule(CALL, events="DELETE"), names, **settings) as world:
        await asyncio.sleep(1)
        world.server.fault = lambda method: "late"
        for name in names:
            world.server.delete(name)
        await asyncio.sleep(1)
    assert world.losses == [("r", 1, "10 deleted objects already wait for a worker")] * 5


@on_virtual_time
async def test_a_conflict_that_changes_the_value_of_the_limit_draws_on_the_new_value():
    limited = rule(STAMP, limit={"count": 1, "per": "1h", "by": "object.data.value"})
    async with world_with(limited, "") as world:
        await asyncio.sleep(1)
        world.server.watch_lag = 1
        for name in "abcde":
            world.server.create(name, value=name)
        await asyncio.sleep(0.5)
        for name in "abcde":
            world.server.change(name, {"data": {"value": "same"}})
        await asyncio.sleep(60)
    assert (world.server.conflicts, len(world.server.writes)) == (5, 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda old: [], "the rule was removed"),
        (lambda old: [replace(old, dry_run=True)], "the rule became a dry run"),
        (
            lambda old: parse(rule(STAMP, CALL, LAST, filter={"when": "object.data.other"})),
            "the rule was edited, and now filter.when does not hold: object.data.other",
        ),
    ],
)
@on_virtual_time
async def test_a_change_of_the_rule_cancels_its_firing(change, reason, lines):
    async with world_with(rule(STAMP, CALL, LAST, filter=UNSTAMPED)) as world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(5)
        world.edit(change(*world.rules))
        await asyncio.sleep(5)
    [line] = lines
    assert (line["end"], line["reason"]) == ("cancelled", reason)
    assert (line["ran"], line["left"]) == ("patch", "http,patch")


@on_virtual_time
async def test_an_edit_that_mends_a_later_trigger_lets_the_firing_finish(lines):
    broken = {"patch": {"data": {"last": "{{ quantity(object.data.missing) }}"}}}
    async with world_with(rule(STAMP, broken, filter=UNSTAMPED)) as world:
        await asyncio.sleep(5)
        world.edit(parse(rule(STAMP, LAST, filter=UNSTAMPED)))
        await asyncio.sleep(5)
    assert (ends(lines), world.server.objects["a"]["data"]["last"]) == ([("done", "a")], "yes")


@on_virtual_time
async def test_an_opt_out_ends_the_firing_for_good(lines):
    async with world_with(rule(STAMP, CALL, {"delete": {}}, filter=UNSTAMPED)) as world:
        world.server.refused = ["HTTP"]
        for keep in ("yes", None):
            await asyncio.sleep(60)
            world.server.change("a", {"data": {"keep": keep}})
        world.server.refused = []
        await asyncio.sleep(60)
        await world.hand_over()
        await asyncio.sleep(60)
    assert (ends(lines), world.server.deleted) == ([("cancelled", "a")], [])


@on_virtual_time
async def test_later_triggers_see_what_the_first_patch_removed():
    take = {"patch": {"data": {"value": None}}}
    copy = {"patch": {"data": {"copy": "{{ object.data.value }}"}}}
    text = rule(take, CALL, copy, filter={"when": "object.data.value"})
    async with world_with(text, has_lease=False) as world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(5)
        world.server.refused = []
        await world.crash()
        await asyncio.sleep(5)
    assert world.server.objects["a"]["data"] == {"copy": "0"}


@pytest.mark.parametrize(
    "text",
    [rule(CALL, events="DELETE"), rule({"delete": {}}, CALL, filter={"prefix": "a"})],
    ids=["DELETE", "own deletion"],
)
@on_virtual_time
async def test_without_a_lease_a_stop_says_what_it_loses(text):
    async with world_with(text, has_lease=False) as world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(5)
        if "a" in world.server.objects:
            world.server.delete("a")
        await asyncio.sleep(60)
        assert world.losses == []
        await world.hand_over()
    assert world.losses == [("r", 1, "the engine stopped, and has no Lease")]


@on_virtual_time
async def test_a_dry_run_stops_a_firing_at_its_next_action():
    each = {**CALL, "forEach": "`[1, 2, 3, 4]`"}
    async with world_with(rule(each)) as world:
        world.server.delay = lambda: 1
        while len(world.calls) < 2:
            await asyncio.sleep(0.1)
        world.edit([replace(each, dry_run=True) for each in world.rules])
        await asyncio.sleep(60)
    assert len(world.calls) == 2


@pytest.mark.parametrize("has_landed", [True, False])
@pytest.mark.parametrize(
    ("events", "last", "method"), [("ADD", {"delete": {}}, "DELETE"), ("SYNC", LAST, "PATCH")]
)
@on_virtual_time
async def test_a_firing_whose_last_write_is_in_doubt_at_a_handover_ends_as_done(
    events, last, method, has_landed, lines
):
    text = rule(STAMP, CALL, last, events=events, filter={"prefix": "a", **UNSTAMPED})
    async with world_with(text) as world:
        doubt = "lost" if has_landed else Unreachable("no reply", may_have_landed=True)
        server, faults = world.server, {method: doubt, "GET": "refused"}
        server.watch_lag = 60
        server.fault = lambda method: faults.get(method) if world.delivered else None
        await asyncio.sleep(5)
        assert not lines
        await world.hand_over(meanwhile=faults.clear)
        await asyncio.sleep(120)
        assert ends(lines) == [("done", "a")]
        assert "a" not in server.objects or "last" in server.objects["a"]["data"]


@on_virtual_time
async def test_the_next_tick_does_not_fire_on_a_version_from_before_the_last_ones_patch(lines):
    async with world_with(nightly(STAMP, CALL, filter=UNSTAMPED)) as world:
        world.server.refused = ("PATCH", "HTTP")
        await sleep_until("2026-02-01T03:00:02Z")
        world.server.change("a", {"data": {"value": "1"}})
        await asyncio.sleep(1)
        world.server.refused = ("HTTP",)
        await asyncio.sleep(25 * 3600)
        assert ends(lines) == [("lost", "a")]


@on_virtual_time
async def test_a_tick_is_lost_for_an_object_that_was_made_while_the_watch_failed(lines):
    async with world_with(nightly(CALL), names="") as world:
        server = world.server
        await sleep_until("2026-02-01T02:59Z")
        server.sink.failing(Unreachable("no answer"))
        server.watch_lag = 3600
        server.create("a", value="0")
        await sleep_until("2026-02-01T03:01Z")
        await world.regain()
        await asyncio.sleep(5)
        assert ends(lines) == [("lost", "a")]
