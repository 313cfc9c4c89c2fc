"""How firings end, on virtual time: ticks, bounds, edits, and an engine with no Lease."""

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from eventrules.cluster.errors import ApiError, Unreachable
from eventrules.engine.checkpoints.format import RuleProgress
from eventrules.planning.label import label_for
from eventrules.planning.progress import Progress
from tests.support.accounting import end_lines
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import on_virtual_time, sleep_until

CALL = {"http": {"url": "http://model"}}
NAME = {"log": "{{ object.metadata.name }}"}
UNSTAMPED = {"when": ["!(object.data.stamp)", "!(object.data.keep)"]}
LAST = {"patch": {"data": {"last": "yes"}}}
DELETE, MARK = {"delete": {}}, "begun.eventrules.io/r"
TAKE_VALUE, HAS_VALUE = {"patch": {"data": {"value": None}}}, {"when": "object.data.value"}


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


@pytest.mark.parametrize("refused", [[], ["HTTP"]], ids=["finished", "one is failing"])
@on_virtual_time
async def test_a_handover_opens_no_tick_for_an_object_that_matched_too_late(refused):
    async with world_with(
        nightly(NAME, CALL, filter={"when": "object.data.value == '1'"}), "ab"
    ) as world:
        world.server.refused = refused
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
async def test_without_a_lease_a_stop_loses_the_rest_of_a_tick_once(lines):
    names = [f"o{number}" for number in range(40)]
    async with world_with(nightly(CALL), names, has_lease=False, concurrency=2) as world:
        world.server.delay = lambda: 0.5
        await sleep_until("2026-02-01T03:00:20Z")
        for _ in range(2):
            await world.hand_over()
            await asyncio.sleep(60)
    assert sorted(name for _, name in ends(lines)) == sorted(names)
    assert 0 < len(world.losses) == 40 - len(world.delivered)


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


@pytest.mark.parametrize("label", [True, False])
@pytest.mark.parametrize("gap", ["pause", "regain", "hand_over"])
@on_virtual_time
async def test_an_opt_out_that_equals_a_write_in_doubt_stops_the_deletion(gap, label, lines):
    def opt_out():
        world.server.change("a", TAKE_VALUE["patch"])
        world.server.refused = []

    async with world_with(rule(TAKE_VALUE, CALL, DELETE, filter=HAS_VALUE, label=label)) as world:
        world.server.refused = ["PATCH"]
        await asyncio.sleep(5)
        if gap == "pause":
            world.set_paused("r")
            await asyncio.sleep(5)
            opt_out()
            world.set_paused([])
        else:
            await getattr(world, gap)(5, opt_out)
        await asyncio.sleep(60)
    assert (ends(lines), world.server.deleted) == ([("cancelled", "a")], [])


LOOKED_UP = {
    "created": (
        {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "other"}}},
        {"get": {"resource": "configmaps", "name": "other"}},
        "!found",
    ),
    "taken off a list": (
        {"forEach": "found", "target": "item", "patch": {"metadata": {"labels": {"todo": None}}}},
        {"list": {"resource": "configmaps", "labels": "todo"}},
        "found[?!(data.keep)]",
    ),
}


@pytest.mark.parametrize("hands_over", [False, True])
@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize("kind", LOOKED_UP)
@on_virtual_time
async def test_an_opt_out_on_another_object_that_it_wrote_stops_the_deletion(
    kind, is_kept, hands_over
):
    first, found, when = LOOKED_UP[kind]
    chosen = {"prefix": "a", "when": when}
    world = world_with(rule(first, CALL, DELETE, filter=chosen, context={"found": found}))
    if kind != "created":
        world.server.create("other", {"todo": "yes"})
    async with world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(60)
        if is_kept:
            world.server.change("other", {"data": {"keep": "yes"}})
        if hands_over:
            await world.hand_over()
        world.server.refused = []
        await asyncio.sleep(120)
    assert ("a" in world.server.objects) is is_kept


@on_virtual_time
async def test_a_check_that_fails_midway_cancels_the_firing(lines):
    checks = [{"that": "!(object.data.keep)", "message": "kept"}]
    async with world_with(rule(TAKE_VALUE, CALL, DELETE, filter=HAS_VALUE, checks=checks)) as world:
        world.server.refused = ["HTTP"]
        for keep in ("yes", None):
            await asyncio.sleep(60)
            world.server.change("a", {"data": {"keep": keep}})
        world.server.refused = []
        await asyncio.sleep(60)
    assert (ends(lines), world.server.deleted) == ([("cancelled", "a")], [])


@on_virtual_time
async def test_a_forged_mark_opens_no_tick():
    async with world_with(nightly(STAMP, DELETE, filter={"labels": "todo"})) as world:
        await sleep_until("2026-02-01T14:00Z")
        mark = {
            "uid": label_for("a-1"),
            "event": "SCHEDULE",
            "done": [2, Progress(None, 2).triggers_done(*world.rules).digest, [0]],
            "changes": [],
            "label": "x-t1769914800",  # 03:00.
        }
        forged = {"labels": {"todo": "yes", MARK: "true"}, "annotations": {MARK: json.dumps(mark)}}
        world.server.change("a", {"metadata": forged})
        await asyncio.sleep(60)
    assert world.server.objects["a"]["metadata"]["labels"] == {"todo": "yes"}


@on_virtual_time
async def test_more_marked_firings_than_the_state_lists_still_end_in_their_deletion():
    names = [f"o{number}" for number in range(330)]
    async with world_with(rule(TAKE_VALUE, DELETE, filter=HAS_VALUE), names) as world:
        for _ in range(2):
            await asyncio.sleep(3)
            await world.hand_over()
        await asyncio.sleep(400)
    assert world.server.objects == {}


@on_virtual_time
async def test_the_mark_goes_from_an_object_that_has_left_the_selector():
    world = world_with(rule(TAKE_VALUE, DELETE, filter={"labels": "todo", **HAS_VALUE}), "")
    world.server.create("a", {"todo": "yes"}, value="0")
    async with world:
        await asyncio.sleep(0.5)  # The default limit has earned no deletion yet.
        assert MARK in world.server.objects["a"]["metadata"]["labels"]
        world.server.change("a", {"metadata": {"labels": {"todo": None}}})
        await asyncio.sleep(60)
    assert world.server.objects["a"]["metadata"]["labels"] == {}


@on_virtual_time
async def test_a_mark_that_the_server_keeps_is_a_failure_and_no_loop():
    world = world_with(rule(STAMP, CALL, filter={"labels": "todo"}), "")
    world.server.create("a", {MARK: "true"})
    world.server.change = lambda *_: None
    async with world:
        await asyncio.sleep(60)
    assert world.failures() == ["the server does not let the progress mark be removed"]
    assert len(world.server.requests) < 20


@on_virtual_time
async def test_a_takeover_that_keeps_failing_loses_its_firing_once(lines):
    async def unavailable(*_):
        raise ApiError(503)

    async with world_with(rule(DELETE, CALL, filter={"prefix": "a"})) as world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(5)
        world.server.object_at = unavailable
        await world.hand_over()
        await asyncio.sleep(7200)
    assert [(line["end"], line["event"]) for line in lines] == [("lost", "ADD")]


@on_virtual_time
async def test_a_resume_loses_no_event_that_cannot_match():
    chosen = {"when": "object.data.value == 'never'"}
    async with world_with(rule(CALL, events="UPDATE", filter=chosen), "abc") as world:
        await asyncio.sleep(5)
        world.set_paused("r")
        await asyncio.sleep(5)
        world.server.delay = lambda: 0.05
        world.set_paused([])
        for name in "abc":
            world.server.change(name, {"data": {"value": "1"}})
        await asyncio.sleep(60)
    assert world.losses == []


@on_virtual_time
async def test_a_credential_that_a_patch_removes_is_in_no_mark(lines):
    scrub = {"patch": {"data": {"password": None}}}
    world = world_with(rule(scrub, CALL, filter={"when": "object.data.password"}), "")
    world.server.create("a", password="hunter2")
    async with world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(5)
        assert "hunter2" not in str([world.server.objects, world.engine.handover()])
        world.server.refused = []
        await world.hand_over()
        await asyncio.sleep(5)
    assert ends(lines) == [("done", "a")]


@on_virtual_time
async def test_a_last_deletion_that_landed_before_the_lease_was_regained_ends_as_done(lines):
    text = rule(STAMP, {"delete": {}}, filter={"prefix": "a", **UNSTAMPED})
    async with world_with(text) as world:
        faults = {"DELETE": Unreachable("no reply", may_have_landed=True), "GET": "refused"}
        world.server.fault = faults.get
        await asyncio.sleep(5)
        assert not lines

        def land():
            faults.clear()
            world.server.change("a", {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})

        await world.regain(meanwhile=land)
        await asyncio.sleep(120)
        assert ends(lines) == [("done", "a")]


@pytest.mark.parametrize("hands_over", [False, True])
@pytest.mark.parametrize(("written", "lost"), [("02:59:50", [("lost", "b")]), ("03:00:15", [])])
@on_virtual_time
async def test_a_tick_is_lost_for_an_object_that_a_lagging_watch_shows_too_late(
    written, lost, hands_over, lines
):
    async with world_with(nightly(NAME, filter={"labels": "todo"}), "") as world:
        await sleep_until("2026-02-01T02:59:50Z")
        world.server.watch_lag = 30
        world.server.create("b")
        await sleep_until(f"2026-02-01T{written}.5Z")
        fields = [{"time": f"2026-02-01T{written}Z"}]
        world.server.change("b", {"metadata": {"labels": {"todo": "1"}, "managedFields": fields}})
        await sleep_until("2026-02-01T03:00:18Z")
        for _ in range(2):
            if hands_over:
                await world.hand_over()
            await asyncio.sleep(60)
    assert ends(lines) == lost


@on_virtual_time
async def test_a_mark_that_outlasts_its_firing_does_not_end_it_again(lines):
    async with world_with(rule(STAMP, CALL, filter=UNSTAMPED)) as world:
        world.server.refused = ["HTTP"]
        await asyncio.sleep(2)
        world.server.refused = ["HTTP", "PATCH"]
        world.server.change("a", {"data": {"keep": "yes"}})
        for _ in range(2):
            await asyncio.sleep(60)
            await world.hand_over()
        world.server.refused = []
        await asyncio.sleep(60)
    assert (ends(lines), world.server.objects["a"]["metadata"]["labels"]) == (
        [("cancelled", "a")],
        {},
    )


@on_virtual_time
async def test_a_call_in_flight_is_not_made_again_after_a_brief_dry_run(lines):
    async with world_with(rule(CALL, LAST)) as world:
        world.server.delay = lambda: 1
        while not world.calls:
            await asyncio.sleep(0.1)
        [real] = world.rules
        for each in (replace(real, dry_run=True), real):
            world.edit([each])
            await asyncio.sleep(0.2)
        await asyncio.sleep(60)
    assert (len(world.calls), ends(lines)) == (1, [("done", "a")])


@on_virtual_time
async def test_the_events_of_a_pause_do_not_fire_if_it_ends_while_nobody_leads(lines):
    async with world_with(rule(NAME, events="DELETE"), "ab") as world:
        await asyncio.sleep(1)
        world.set_paused("r")
        await asyncio.sleep(1)
        world.paused = frozenset()
        await world.hand_over(meanwhile=lambda: world.server.delete("a"))
        await world.hand_over()
        await asyncio.sleep(1)
        world.server.delete("b")
        await asyncio.sleep(1)
    assert ends(lines) == [("lost", "a"), ("done", "b")]


@on_virtual_time
async def test_a_mark_stays_ended_while_a_replay_goes_past_its_object(lines):
    text = rule(STAMP, CALL, LAST, events="UPDATE", filter=UNSTAMPED)
    async with world_with(text) as world:
        await asyncio.sleep(1)
        world.server.refused = ["HTTP"]
        world.server.change("a", {"data": {"value": "1"}})
        await asyncio.sleep(2)
        world.server.refused = ["PATCH"]
        world.server.change("a", {"data": {"keep": "yes"}})
        await asyncio.sleep(60)
        assert len(lines) == 1
        world.server.list_seconds = 10
        await world.regain(1, lambda: world.server.change("a", {"data": {"value": "2"}}))
        await asyncio.sleep(1)
        await world.take_over(world.engine.handover())
        await asyncio.sleep(60)
    assert ends(lines) == [("cancelled", "a")]


@pytest.mark.parametrize("label_lands", [False, True])
@on_virtual_time
async def test_a_dropped_firing_ends_once_and_never_as_done(label_lands, lines):
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    async with world_with(rule(NAME, limit=limit)) as world:
        await asyncio.sleep(1)
        world.server.refused = ["PATCH"]
        world.server.create("b")
        await asyncio.sleep(5)
        saved, world.server.refused = world.engine.handover(), []
        await asyncio.sleep(60 if label_lands else 0)
        await world.take_over(saved)
        await asyncio.sleep(60)
    # The last leader's line repeats only if it came after the last save.
    assert ends(lines) == [("done", "a"), *[("dropped", "b")] * (2 if label_lands else 1)]


def hold_first_patch(server):
    """It fails with no reply. Returns what makes it arrive after all."""
    request, held = server.request, []

    async def hold(method, path, **options):
        if method == "PATCH" and not held:
            held.append(partial(request, method, path, **options))
            raise Unreachable("no reply", may_have_landed=True)
        return await request(method, path, **options)

    async def let_arrive():
        refused, server.refused = server.refused, []
        await held[0]()
        server.refused = refused

    server.request = hold
    return let_arrive


def starting_over(*triggers, **keys):
    """A SYNC that is run again from its call at each resync, while its patch keeps failing."""
    keys = {"filter": UNSTAMPED | {"prefix": "a"}, "retry": {"attempts": 1}, **keys}
    world = world_with(rule(CALL, *triggers, events="SYNC", watch={"resync": "1m"}, **keys), "ab")
    server = world.server
    server.refused = ["PATCH"]  # With a 429, which leaves no doubt.
    server.fault = lambda method: ApiError(429) if method in server.refused else None
    return world


OF_OTHER = {
    "context": {"other": {"get": {"resource": "configmaps", "name": "b"}}},
    "filter": {"prefix": "a", "when": "!(other.data.stamp)"},
}


@pytest.mark.parametrize("gap", [None, "regain", "hand_over"])
@pytest.mark.parametrize("restarts", [1, 3])
@pytest.mark.parametrize(
    ("patch", "last", "keys"),
    [
        (STAMP, LAST, {}),
        (STAMP, LAST, {"label": False}),
        (STAMP, DELETE, {}),
        (STAMP | {"target": "other"}, LAST, OF_OTHER),
    ],
    ids=["marked", "unmarked", "before a deletion", "of another object"],
)
@on_virtual_time
async def test_a_patch_that_lands_after_its_firing_started_over_does_not_end_the_match(
    patch, last, keys, restarts, gap, lines
):
    world = starting_over(patch, last, **keys)
    let_arrive = hold_first_patch(server := world.server)
    async with world:
        while len(world.delivered) <= restarts:
            await asyncio.sleep(1)
        await let_arrive()
        if gap:
            await getattr(world, gap)()
        server.refused = []
        await asyncio.sleep(600)
    assert ends(lines) == [("done", "a")]
    assert server.deleted if last is DELETE else "last" in server.objects["a"]["data"]


@pytest.mark.parametrize("label", [True, False])
@pytest.mark.parametrize("gap", [None, "regain", "hand_over"])
@on_virtual_time
async def test_an_opt_out_that_equals_a_patch_from_before_a_restart_stops_the_deletion(
    gap, label, lines
):
    world = starting_over(STAMP, DELETE, label=label)
    hold_first_patch(server := world.server)
    async with world:
        while len(world.delivered) < 2:
            await asyncio.sleep(1)
        server.change("a", STAMP["patch"])
        if gap:
            await getattr(world, gap)()
        server.refused = []
        await asyncio.sleep(600)
    assert (ends(lines), server.deleted) == ([("cancelled", "a")], [])


@pytest.mark.parametrize(
    ("triggers", "end", "data"),
    [((STAMP, CALL, LAST), "done", {"stamp", "last"}), ((NAME, CALL, LAST), "cancelled", set())],
    ids=["after a patch", "before any"],
)
@on_virtual_time
async def test_the_late_label_of_a_crashed_leaders_drop_passes_no_half_firing_as_done(
    triggers, end, data, lines
):
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    async with world_with(rule(*triggers, limit=limit)) as world:
        await asyncio.sleep(1)
        let_arrive = hold_first_patch(server := world.server)
        server.refused = ["PATCH"]
        server.create("b")
        await asyncio.sleep(1)
        server.refused = ["HTTP"]
        await world.crash()
        await asyncio.sleep(5)
        with suppress(ApiError):
            await let_arrive()
        server.refused = []
        await asyncio.sleep(60)
    assert ends(lines) == [("done", "a"), (end, "b")]
    assert server.objects["b"]["data"].keys() == data


@on_virtual_time
async def test_a_drop_is_labelled_on_an_object_that_has_changed_meanwhile(lines):
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    async with world_with(rule(NAME, limit=limit)) as world:
        await asyncio.sleep(1)
        world.server.watch_lag = 1
        world.server.create("b")
        await asyncio.sleep(0.5)
        world.server.change("b", STAMP["patch"])
        await asyncio.sleep(5)
    assert (ends(lines), world.failures()) == ([("done", "a"), ("dropped", "b")], [])
    assert world.server.conflicts == 1
    assert "done.eventrules.io/r" in world.server.objects["b"]["metadata"]["labels"]


@on_virtual_time
async def test_a_saved_drop_skips_no_step_of_the_firing_that_a_later_leader_began(lines):
    limit = {"count": 1, "per": "10s", "overflow": "drop"}
    async with world_with(rule(STAMP, CALL, LAST, filter=UNSTAMPED, limit=limit)) as world:
        await asyncio.sleep(1)
        world.server.refused = ["PATCH"]
        world.server.create("b")
        await asyncio.sleep(20)
        saved = world.engine.handover()
        for refused in (["HTTP"], []):
            world.server.refused = refused
            await world.take_over(saved)
            await asyncio.sleep(1)
    assert ends(lines) == [("done", "a"), ("done", "b")]
    assert world.server.objects["b"]["data"].keys() == {"stamp", "last"}


@on_virtual_time
async def test_a_drop_gives_way_to_the_firing_that_a_deposed_leaders_late_patch_began(lines):
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    world = world_with(rule(STAMP, CALL, LAST, filter=UNSTAMPED, limit=limit), "b")
    let_arrive = hold_first_patch(server := world.server)
    server.refused = ["PATCH"]
    server.fault = lambda method: ApiError(429) if method in server.refused else None
    async with world:
        await asyncio.sleep(1)
        await world.take_over({"r": RuleProgress(used=world.engine.handover()["r"].used)})
        server.refused = []
        server.watch_lag = 1
        request = server.request

        async def before_the_label(method, path, **options):
            if method == "PATCH" and path.endswith("/b"):
                server.request = request
                await let_arrive()
            return await request(method, path, **options)

        server.request = before_the_label
        await asyncio.sleep(7200)
    assert server.objects["b"]["data"].keys() >= {"stamp", "last"}
    assert ends(lines) == [("done", "b")]


@on_virtual_time
async def test_a_firing_cancelled_after_the_last_save_does_not_pass_as_done(lines):
    async with world_with(rule(STAMP, CALL, LAST, filter=UNSTAMPED)) as world:
        server = world.server
        server.refused = ["HTTP"]
        await asyncio.sleep(1)
        server.refused = ["PATCH"]
        await asyncio.sleep(60)
        saved = world.engine.handover()
        server.change("a", {"data": {"keep": "yes"}})
        server.refused = []
        await asyncio.sleep(600)
        await world.take_over(saved)
        await asyncio.sleep(60)
    assert [each.ending for each in saved["r"].firings] == ["patch"]
    assert ends(lines) == [("cancelled", "a")] * 2
