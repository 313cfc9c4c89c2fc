"""Watched lookups, with orders of events that a real server shows too seldom."""

import asyncio
import random
from unittest.mock import patch

import pytest

from eventrules.cluster.errors import ApiError
from eventrules.planning.matcher import Matcher
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse, refusing
from tests.support.virtual_time import on_virtual_time

SOURCE = {"source": {"get": {"resource": "configmaps", "name": "{{ object.data.from }}"}}}
SOURCE["source"]["watch"] = True
COPY = {"patch": {"data": {"copy": "{{ source.data.value || 'none' }}"}}}
TELL = {"log": "{{ object.metadata.name }} {{ source.data.value || 'none' }}"}
SEND_SOURCE = {"http": {"url": "http://model", "body": "v{{ source.data.value }}"}}
SLOW_RETRY = {"delay": "10s", "maxDelay": "10s"}


def following(*triggers, when="`true`", **keys):
    keys = {"events": "SYNC", "context": SOURCE, **keys}
    return rule(*triggers, filter={"prefix": "a", "when": when}, **keys)


def server_with(**askers):
    server = Server()
    for name, source in (askers or {"a": "s"}).items():
        server.create(name, **{"from": source})
    server.create("s", value="1")
    return server


def world_with(text, **askers):
    return World(server_with(**askers), parse(text))


async def set_source(world, name="s", **data):
    await asyncio.sleep(1)
    world.server.change(name, {"data": data})
    await asyncio.sleep(1)


def reads(world):
    return [name for _, method, name in world.server.requests if method == "GET"]


@on_virtual_time
async def test_a_change_wakes_only_those_that_asked_and_costs_no_read():
    async with world_with(following(COPY), a1="s", a2="s", a3="other") as world:
        await asyncio.sleep(1)
        with patch.object(Matcher, "decide", autospec=True, side_effect=Matcher.decide) as decide:
            await set_source(world, value="2")
        assert {call.args[1].subject.watched.ref.name for call in decide.mock_calls} == {"a1", "a2"}
        copies = [world.server.objects[name]["data"]["copy"] for name in ("a1", "a2", "a3")]
        assert (copies, reads(world)) == (["2", "2", "none"], [])


@on_virtual_time
async def test_sync_fires_again_only_if_its_actions_would_differ():
    timed = {"log": TELL["log"] + " {{ time_now_utc() }}"}
    async with world_with(following(timed, COPY)) as world:
        await set_source(world, other="x")
        await set_source(world, value="2")
        await set_source(world, other="y")
        world.server.delete("s")
        await asyncio.sleep(1)
        assert [line.split()[1] for line in world.logged("r")] == ["1", "2", "none"]


@on_virtual_time
async def test_add_waits_for_its_lookup_and_then_fires_once():
    async with world_with(following(TELL, events="ADD", when="source.data.value != '1'")) as world:
        await set_source(world, other="x")
        assert not world.logged("r")
        await set_source(world, value="2")
        await set_source(world, value="3")
        assert world.logged("r") == ["a 2"]


@on_virtual_time
async def test_an_object_that_asks_for_another_no_longer_follows_the_first():
    async with world_with(following(TELL)) as world:
        await set_source(world, "a", **{"from": "other"})
        with patch.object(Matcher, "decide", autospec=True, side_effect=Matcher.decide) as decide:
            await set_source(world, value="2")
        assert (decide.call_count, world.logged("r")) == (0, ["a 1", "a none"])


@pytest.mark.parametrize("gap", ["cut_watches", "regain"])
@on_virtual_time
async def test_a_change_that_only_a_list_shows_wakes_too(gap):
    async with world_with(following(TELL)) as world:
        await asyncio.sleep(1)
        if gap == "regain":
            await world.regain(1, lambda: world.server.delete("s"))
        else:
            world.server.delete("s")
            world.server.cut_watches()
        await asyncio.sleep(1)
        assert world.logged("r") == ["a 1", "a none"]


@on_virtual_time
async def test_nothing_is_decided_before_the_first_list_is_complete():
    world = world_with(following(TELL))
    world.server.list_seconds = 10
    async with world:
        await asyncio.sleep(1)
        world.server.create("a-new", **{"from": "s"})
        await asyncio.sleep(20)
        assert sorted(world.logged("r")) == ["a 1", "a-new 1"]


@on_virtual_time
async def test_nothing_is_decided_while_the_watch_fails():
    async with world_with(following(TELL)) as world:
        await asyncio.sleep(1)
        world.server.sink.failing(ApiError(503))
        await set_source(world, value="2")
        assert (world.logged("r"), world.engine.status()[0].state) == (["a 1"], "failing")
        world.server.sink.healthy()
        await asyncio.sleep(1)
        assert world.logged("r") == ["a 1", "a 2"]


@pytest.mark.parametrize(("value", "told"), [("1", ["a 1"]), ("keep", [])])
@on_virtual_time
async def test_a_deletion_rests_on_a_fresh_read(value, told):
    text = following(TELL, {"delete": {}}, when="source.data.value == '1' && object.data.go")
    async with world_with(text) as world:
        await asyncio.sleep(10)
        world.server.objects["s"]["data"]["value"] = value  # No watch has brought this yet.
        await set_source(world, "a", go="yes")
        assert (world.logged("r"), len(world.server.deleted), reads(world)) == (
            told,
            len(told),
            ["s"],
        )


@pytest.mark.parametrize(
    "keys",
    [
        {"checks": [{"that": "source.data.value == 'mended'", "message": "no"}]},
        {"when": "length(source.data.mended) > `0`"},
    ],
)
@on_virtual_time
async def test_a_change_wakes_a_refusal_or_a_failure(keys):
    async with world_with(
        following(COPY, retry={"delay": "1h", "maxDelay": "1h"}, **keys)
    ) as world:
        await set_source(world, value="mended", mended="yes")
        assert world.server.objects["a"]["data"]["copy"] == "mended"
        assert world.engine.status()[0].failing == 0


@on_virtual_time
async def test_a_rule_that_feeds_its_own_lookup_is_slowed_down():
    grow = {"target": "source", "patch": {"data": {"value": "{{ source.data.value }}x"}}}
    async with world_with(following(grow)) as world:
        await asyncio.sleep(35)
        assert len(world.server.writes) == 23
        assert [reason for _, reason in world.server.events] == ["RuleSlowed"]


@on_virtual_time
async def test_a_rule_sees_its_own_write_before_the_watch_brings_it():
    mark = {"target": "source", "patch": {"data": {"value": "told"}}}
    text = following(TELL, mark, when="source.data.value != 'told' && object.data.go")
    async with world_with(text, a1="s", a2="s") as world:
        await asyncio.sleep(1)
        world.server.change("a1", {"data": {"go": "yes"}})
        for number in range(50):  # The watch is busy with these while the write is answered.
            world.server.create(f"other-{number}")
        world.server.change("a2", {"data": {"go": "yes"}})
        await asyncio.sleep(1)
        assert world.logged("r") == ["a1 1"]


@on_virtual_time
async def test_an_edit_moves_the_rule_to_another_lookup():
    other = {"source": {"get": {"resource": "configmaps", "name": "other"}, "watch": True}}
    async with world_with(following(TELL)) as world:
        world.server.create("other", value="x")
        await asyncio.sleep(1)
        world.edit(parse(following(TELL, context=other)))
        await set_source(world, "other", value="y")
        world.edit(parse(following(TELL, context=other, description="Acts as before.")))
        await set_source(world, "other", value="z")
        assert world.logged("r") == ["a 1", "a x", "a y", "a z"]


GROUP = {"resource": "configmaps", "labels": "member,group={{ object.data.from }}"}
SUMS = [
    GROUP,
    {"resource": "configmaps", "labels": "member", "fields": "data.group={{ object.data.from }}"},
]


async def disturb(world, chance, text):
    server, name = world.server, f"m{chance.randrange(5)}"
    group, roll = chance.choice("xyz"), chance.random()
    labels = {"member": chance.choice(["", "", None]), "group": group}
    if roll < 0.6 and name in server.objects:
        data = {"group": group, "value": str(chance.randrange(100))}
        server.change(name, {"metadata": {"labels": labels}, "data": data})
    elif roll < 0.6:
        server.create(name, {"member": "", "group": group}, group=group, value="new")
    elif roll < 0.7 and name in server.objects:
        server.delete(name)
    elif roll < 0.85:
        server.change(f"a{chance.randrange(3)}", {"data": {"from": group}})
    elif roll < 0.88:
        world.engine.set_paused(frozenset("r"))
        await asyncio.sleep(chance.random())
        world.engine.set_paused(frozenset())
    elif roll < 0.92:
        world.edit(parse(text(description=str(roll), debounce=chance.choice(["1s", "2s"]))))
    elif roll < 0.96:
        server.cut_watches()
    else:
        await chance.choice([world.crash, world.regain, world.hand_over])()


@pytest.mark.parametrize("seed", range(60))
@on_virtual_time
async def test_whatever_the_order_each_object_ends_with_its_present_answer(seed):
    chance = random.Random(seed)
    total = {"patch": {"data": {"all": "[{{ join(',', members[].data.value) }}]"}}}
    context = {"members": {"list": SUMS[seed % 2], "watch": True}}

    def text(**keys):
        return following(total, context=context, **keys)

    world = world_with(text(), a0="x", a1="y", a2="x")
    server = world.server
    server.delay = lambda: chance.choice([0.001, 0.01, 0.2])
    server.fault = lambda method: chance.choice([None] * 8 + ["refused", "lost", "late"])
    async with world:
        for _ in range(chance.randrange(10, 60)):
            await disturb(world, chance, text)
            await asyncio.sleep(chance.choice([0, 0.005, 0.1, 3]))
        server.fault = lambda method: None
        await asyncio.sleep(300)
    members = [b for _, b in sorted(server.objects.items()) if "member" in b["metadata"]["labels"]]
    for data in (server.objects[f"a{number}"]["data"] for number in range(3)):
        values = [
            each["data"]["value"] for each in members if each["data"]["group"] == data["from"]
        ]
        assert data["all"] == f"[{','.join(values)}]"


@on_virtual_time
async def test_a_message_that_the_loop_guard_delays_still_goes_out():
    async with world_with(following(SEND_SOURCE)) as world:
        for value in range(2, 41):
            await asyncio.sleep(0.5)
            world.server.change("s", {"data": {"value": str(value)}})
        await asyncio.sleep(3600)
        assert world.bodies()[-1] == "v40"


@on_virtual_time
async def test_a_lookup_that_changes_during_a_retry_repeats_no_message():
    world = world_with(following(COPY, SEND_SOURCE, retry=SLOW_RETRY))
    world.server.fault = refusing("PATCH")
    async with world:
        await asyncio.sleep(0.5)
        world.server.fault = refusing()
        await set_source(world, value="2")
        await asyncio.sleep(100)
        assert world.bodies() == ["v2"]


@on_virtual_time
async def test_a_lookup_that_changes_back_during_a_retry_loses_no_message():
    last = {"patch": {"data": {"last": "yes"}}}
    world = world_with(following(STAMP, SEND_SOURCE, last, retry=SLOW_RETRY))
    faults = iter(["refused", None, "refused", "refused"])
    world.server.fault = lambda method: next(faults, None) if method == "PATCH" else None
    async with world:
        for value in "21":
            await asyncio.sleep(0.9)
            world.server.change("s", {"data": {"value": value}})
        await asyncio.sleep(100)
        assert world.bodies()[-1] == "v1"


@on_virtual_time
async def test_changes_that_make_no_difference_do_not_put_off_a_resync():
    async with world_with(following(TELL, watch={"resync": "1m"})) as world:
        for number in range(20):
            await asyncio.sleep(31)
            world.server.change("s", {"data": {"other": str(number)}})
        assert len(world.logged("r")) == 11


@on_virtual_time
async def test_the_clock_alone_does_not_make_a_recheck_fire():
    write = {"patch": {"data": {"copy": "{{ source.data.value }}", "at": "{{ time_now_utc() }}"}}}
    async with world_with(following(write, SEND_SOURCE)) as world:
        for other in "xyz":
            await set_source(world, other=other)
        assert (world.bodies(), len(world.server.writes)) == (["v1"], 1)


@on_virtual_time
async def test_a_rule_that_cannot_decide_keeps_no_deleted_objects():
    async with world_with(following(COPY)) as world:
        await asyncio.sleep(1)
        world.server.sink.failing(ApiError(403))  # Or the lookup's CRD is not installed.
        for number in range(200):
            world.server.create(f"a{number}", **{"from": "s"})
            await asyncio.sleep(1)
            world.server.delete(f"a{number}")
        await asyncio.sleep(3600)
        assert world.engine.status()[0].queued == 0


@on_virtual_time
async def test_a_late_event_does_not_bring_back_what_the_rule_took_off_a_list():
    pending = {"pending": {"list": {"resource": "configmaps", "labels": "pending"}, "watch": True}}
    done = {"forEach": "pending", "target": "item"}
    done["patch"] = {"metadata": {"labels": {"pending": None}}}
    told = {"forEach": "pending", "log": "{{ item.metadata.name }}"}
    async with world_with(following(told, done, context=pending)) as world:
        await asyncio.sleep(1)
        world.server.create("job", {"pending": ""})
        for number in range(50):  # The watch is busy with these while the write is answered.
            world.server.create(f"other-{number}")
        world.server.change("job", {"data": {"any": "change"}})
        for number in range(50):
            world.server.create(f"more-{number}")
        await asyncio.sleep(10)
        assert world.logged("r") == ["job"]


@on_virtual_time
async def test_one_change_to_a_lookup_brings_only_one_retry_forward():
    world = world_with(following(SEND_SOURCE, events="ADD"))
    world.server.fault = refusing("HTTP")
    async with world:
        await set_source(world, other="x")
        await asyncio.sleep(600)
        assert len(world.calls) < 60  # At most 30 s apart, with jitter.


@on_virtual_time
async def test_once_per_a_lookup_s_value_that_returns_is_planned_on_the_rule_s_own_write():
    async with world_with(following(COPY, events="ADD", oncePer="source.data.value")) as world:
        await asyncio.sleep(1)
        for value in "21":
            world.server.change("s", {"data": {"value": value}})
        for number in range(50):  # The watch is busy with these while the write is answered.
            world.server.create(f"other-{number}")
        await asyncio.sleep(100)
        assert world.server.objects["a"]["data"]["copy"] == "1"


@on_virtual_time
async def test_deletions_wait_for_a_failing_lookup_up_to_a_bound():
    server = server_with(a1="s", a2="s", a3="s")
    async with World(
        server, parse(following(TELL, events="DELETE")), max_waiting_deletions=2
    ) as world:
        await asyncio.sleep(1)
        world.server.sink.failing(ApiError(503))
        for name in ("a1", "a2", "a3"):
            world.server.delete(name)
        await asyncio.sleep(1)
        world.server.sink.healthy()
        await asyncio.sleep(1)
        assert world.logged("r") == ["a1 1", "a2 1"]
        assert [events for _, events, _ in world.losses] == [1]
