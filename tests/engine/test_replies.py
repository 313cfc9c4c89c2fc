"""A reply lasts as long as its firing, on virtual time. Only another process calls again."""

import asyncio
import json

import pytest

from eventrules.planning.replies import HttpReply
from tests.support.accounting import end_lines
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import on_virtual_time

OPEN = {"http": {"url": "http://model/open"}, "as": "ticket"}
NOTE = {"patch": {"data": {"ticket": "T-{{ ticket.body.number }}"}}}
TELL = {"http": {"url": "http://model/tell", "body": "{{ ticket.body.number }}"}}
COPY = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}}}
ONLY_A = {"prefix": "a"}
SETTINGS = {"settings": {"get": {"resource": "configmaps", "name": "settings"}, "watch": True}}


def world_with(text, *refused):
    server = Server(fault=lambda method: "refused" if method in server.refused else None)
    server.refused = refused
    server.create("a", value="0")
    server.create("settings", team="red")
    return World(server, parse(text))


def on_a(*triggers, when=(), **keys):
    return rule(*triggers, filter={**ONLY_A, "when": when}, **keys)


def paths(world):
    return [call.url.rpartition("/")[2] for call in world.delivered]


def data(world, name="a"):
    return world.server.objects[name]["data"]


def always_seven(call):
    return HttpReply(201, {"number": 7})


async def recover(world):
    world.server.refused = ()
    await asyncio.sleep(120)


@pytest.mark.parametrize("event", ["ADD", "SYNC", "UPDATE"])
@pytest.mark.parametrize("upset", ["none", "edit", "regain"])
@on_virtual_time
async def test_a_retry_of_a_later_trigger_does_not_call_again(event, upset):
    def noting(attempts):
        when = "object.data.value == '1'"
        return on_a(OPEN, NOTE, when=when, events=event, retry={"attempts": attempts})

    async with world_with(noting(50), "PATCH") as world:
        await asyncio.sleep(1)
        world.server.change("a", {"data": {"value": "1"}})
        await asyncio.sleep(5)
        if upset == "edit":
            world.edit(parse(noting(51)))
        elif upset == "regain":
            await world.regain(1)
        await asyncio.sleep(5)
        await recover(world)
        assert (paths(world), data(world)["ticket"]) == (["open"], "T-1")


@on_virtual_time
async def test_a_reply_outlasts_a_change_a_pause_and_an_inserted_trigger():
    async with world_with(on_a(OPEN, NOTE), "PATCH") as world:
        await asyncio.sleep(5)
        world.server.change("a", {"data": {"value": "1"}})
        world.set_paused("r")
        await asyncio.sleep(5)
        world.edit(parse(on_a({"log": "first"}, OPEN, NOTE)))
        world.set_paused([])
        await recover(world)
        assert (paths(world), data(world)["ticket"]) == (["open"], "T-1")


@on_virtual_time
async def test_the_label_rides_on_the_patch_that_reads_the_reply():
    async with world_with(on_a(OPEN, NOTE)) as world:
        await asyncio.sleep(5)
        [write] = world.server.writes
        assert write.left["data"]["ticket"] == "T-1"
        assert list(write.left["metadata"]["labels"]) == ["done.eventrules.io/r"]


@on_virtual_time
async def test_a_deletion_reads_its_reply():
    async with world_with(on_a(OPEN, TELL, events="DELETE")) as world:
        await asyncio.sleep(1)
        world.server.delete("a")
        await asyncio.sleep(5)
        assert world.bodies()[1:] == [1]


@pytest.mark.parametrize("handovers", [1, 3])
@on_virtual_time
async def test_the_next_leader_repeats_only_the_calls_whose_replies_it_needs(handovers):
    unneeded = {"http": {"url": "http://model/other"}, "as": "other"}
    login = {"http": {"url": "http://model/login"}, "as": "login"}
    opening = {**OPEN, "when": "login.status == `201`"}
    triggers = unneeded, login, opening, {"log": "{{ other.status }}"}, TELL, NOTE
    async with world_with(on_a(*triggers), "PATCH") as world:
        world.reply_to = always_seven
        for _ in range(handovers):
            await asyncio.sleep(5)
            await world.hand_over()
        await recover(world)
        assert paths(world) == ["other", "login", "open", "tell", *["login", "open"] * handovers]
        assert (len(world.answered), world.logged("r")) == (4, ["201"])
        assert (data(world)["ticket"], world.losses) == ("T-7", [])


@on_virtual_time
async def test_a_repeat_that_fails_forgets_no_finished_trigger():
    each = {"forEach": "['x', 'y']", "log": "{{ item }}"}
    async with world_with(on_a(OPEN, each, NOTE), "PATCH") as world:
        await asyncio.sleep(5)
        world.server.refused = ["HTTP"]
        for _ in range(2):
            await world.hand_over()
            await asyncio.sleep(5)
        await recover(world)
        assert (world.logged("r"), data(world)["ticket"]) == (["x", "y"], "T-2")


@on_virtual_time
async def test_a_call_repeats_though_the_firings_own_patch_has_ended_its_when():
    opening = {**OPEN, "when": "!(object.data.ticket)"}
    copy = {"create": {**COPY["create"], **NOTE["patch"]}}
    async with world_with(on_a(opening, NOTE, copy), "POST") as world:
        world.reply_to = always_seven
        await asyncio.sleep(5)
        await world.hand_over()
        await recover(world)
        assert data(world, "copy")["ticket"] == "T-7"
        assert list(world.answered.values()) == [2]


@on_virtual_time
async def test_a_skipped_call_is_null_for_the_next_leader_too():
    opening = {**OPEN, "when": "object.data.value == '1'"}
    note = {"patch": {"data": {"ticket": "{{ to_json(ticket) }}"}}}
    async with world_with(on_a(opening, {"log": "x"}, note), "PATCH") as world:
        await asyncio.sleep(5)
        await world.hand_over(1, lambda: world.server.change("a", {"data": {"value": "1"}}))
        await recover(world)
        assert (paths(world), data(world)["ticket"]) == ([], "null")


@pytest.mark.parametrize("is_forged", [False, True])
@on_virtual_time
async def test_a_mark_alone_repeats_a_call_only_if_its_when_holds(is_forged):
    opening = {**OPEN, "when": "object.data.value == '0'"}
    copy = {"create": {**COPY["create"], "data": {"ticket": "{{ to_json(ticket.status) }}"}}}
    text = on_a(opening, STAMP, copy, when="!(object.data.stamp)")
    async with world_with(text, "POST") as world:
        await asyncio.sleep(5)
        world.server.objects["a"]["data"]["value"] = "1" if is_forged else "0"
        await world.crash()
        await recover(world)
        expected = (["open"], "null") if is_forged else (["open", "open"], "201")
        assert (paths(world), data(world, "copy")["ticket"]) == expected


@pytest.mark.parametrize(
    "write",
    [
        {"delete": {}, "when": "ticket.body.number"},
        {"delete": {}, "forEach": "[ticket.body]", "target": "object"},
        NOTE,
    ],
)
@on_virtual_time
async def test_a_write_in_doubt_that_read_a_reply_is_found_after_a_crash(write):
    text = on_a(OPEN, write, TELL, when="!(object.data.ticket)", label=False)
    with end_lines() as lines:
        async with world_with(text) as world:
            world.reply_to = always_seven
            world.server.fault = lambda _: "refused" if world.server.writes else None
            await asyncio.sleep(5)
            assert (paths(world), len(world.server.writes)) == (["open"], 1)
            world.server.fault = lambda _: None
            await world.take_over(world.saved)
            await asyncio.sleep(120)
    assert (paths(world), len(world.server.writes)) == (["open", "open", "tell"], 1)
    assert [line["end"] for line in lines] == ["done"]


@on_virtual_time
async def test_the_saved_state_holds_no_reply():
    async with world_with(on_a(OPEN, NOTE), "PATCH") as world:
        world.reply_to = lambda call: HttpReply(201, {"number": "s3cret"})
        await asyncio.sleep(60)
        saved = repr(world.engine.handover())
        assert "SavedFiring" in saved and world.failures()
        assert "s3cret" not in saved + repr(world.reports)


@on_virtual_time
async def test_an_unusable_body_fails_its_reader_and_repeats_no_call():
    async with world_with(on_a(OPEN, {"log": "{{ ticket.status }}"}, NOTE)) as world:
        world.reply_to = lambda call: HttpReply.parse(200, "application/json", b"<html>")
        for value in "123":
            await asyncio.sleep(600)
            world.server.change("a", {"data": {"value": value}})
        assert (paths(world), world.logged("r")) == (["open"], ["200"])
        assert world.failures() == [
            "cannot read the reply `ticket`: the body is not JSON, though its Content-Type says so"
        ]


@on_virtual_time
async def test_items_from_a_reply_outlast_a_change_and_are_each_made_once():
    each = {
        "forEach": "ticket.body",
        "create": {**COPY["create"], "metadata": {"name": "{{ item }}"}},
    }
    async with world_with(on_a(OPEN, STAMP, each), "PATCH") as world:
        world.reply_to = lambda call: HttpReply(200, ["x", "y"])
        for refused in (["POST"], []):
            await asyncio.sleep(5)
            world.server.change("a", {"data": {"value": json.dumps(refused)}})
            world.server.refused = refused
        await recover(world)
        made = [
            r.target.name for r in world.reports if (r.trigger, r.outcome) == ("create", "done")
        ]
        assert (paths(world), sorted(made)) == (["open"], ["x", "y"])


def following(*triggers, **keys):
    return on_a(*triggers, events="SYNC", context=SETTINGS, **keys)


TEAM_NOTE = {"patch": {"data": {"ticket": "{{ settings.data.team }}-{{ ticket.body.number }}"}}}
TEAM_LOG = {"log": "{{ join('-', [settings.data.team, to_string(ticket.body.number)]) }}"}


@on_virtual_time
async def test_a_sync_that_starts_again_keeps_the_reply_of_the_call_that_it_does_not_repeat():
    async with world_with(following(OPEN, TEAM_NOTE), "PATCH") as world:
        await asyncio.sleep(30)
        world.server.change("settings", {"data": {"team": "blue"}})
        await asyncio.sleep(30)
        await recover(world)
        assert (paths(world), data(world)["ticket"]) == (["open"], "blue-1")


@pytest.mark.parametrize("reader", [TEAM_NOTE, TEAM_LOG])
@on_virtual_time
async def test_a_lookups_change_calls_again_only_if_it_makes_a_difference(reader):
    async with world_with(following(OPEN, reader)) as world:
        calls = []
        for change in ({"other": "x"}, {"other": "y"}, {"team": "blue"}, {"other": "z"}):
            await asyncio.sleep(30)
            world.server.change("settings", {"data": change})
            await asyncio.sleep(30)
            calls.append(len(world.delivered))
        assert calls == [1, 1, 2, 2]
        assert "blue-2" in (data(world).get("ticket"), *world.logged("r"))


@on_virtual_time
async def test_debounce_waits_for_what_is_read_beside_a_reply():
    async with world_with(following(OPEN, TEAM_LOG, debounce="10s")) as world:
        for team in "xyz":
            await asyncio.sleep(7)
            world.server.change("settings", {"data": {"team": team}})
        await asyncio.sleep(60)
        assert world.logged("r") == ["z-1"]


@on_virtual_time
async def test_a_dry_run_makes_no_call():
    async with world_with(on_a(OPEN, NOTE, dryRun=True)) as world:
        await asyncio.sleep(5)
        assert (world.calls, world.failures()) == ([], [])
        assert "depends on the reply `ticket`" in world.reports[1].message


@on_virtual_time
async def test_a_dry_run_does_not_take_its_call_for_skipped_when_a_lookup_changes():
    note = {**NOTE, "when": ["settings.data.team == 'blue'", "ticket"]}
    async with world_with(following(OPEN, note, dryRun=True)) as world:
        await asyncio.sleep(5)
        world.server.change("settings", {"data": {"team": "blue"}})
        await asyncio.sleep(5)
        assert [report.trigger for report in world.reports] == ["http", "http", "patch"]


@on_virtual_time
async def test_the_next_leader_repeats_an_updates_call_with_the_same_key():
    async with world_with(on_a(OPEN, NOTE, events="UPDATE"), "PATCH") as world:
        await asyncio.sleep(1)
        world.server.change("a", {"data": {"value": "1"}})
        await asyncio.sleep(5)
        await world.hand_over()
        await recover(world)
        assert (list(world.answered.values()), data(world)["ticket"]) == ([2], "T-2")
