"""`limit.by` and `limit.overflow`, on virtual time."""

import asyncio
import hashlib
import json

import pytest

from eventrules.engine.limits.rate_limit import MOST_VALUES, RuleBudget
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import monotonic, on_virtual_time

CALL = {"http": {"url": "http://model", "body": "{{ object.metadata.name }}"}}
BY_TEAM = {"count": 1, "per": "10m", "by": "object.data.team"}


def world_with(text, *names):
    """An object's team is the first letter of its name."""
    server = Server()
    for name in names:
        server.create(name, team=name[0])
    return World(server, parse(text))


def outcomes(world):
    return [(r.target.name, r.outcome) for r in world.reports if r.trigger != "label"]


@on_virtual_time
async def test_each_value_has_its_own_limit_and_its_own_line():
    async with world_with(rule(CALL, limit=BY_TEAM), "a1", "a2", "a3", "b1", "b2") as world:
        began = monotonic()
        await asyncio.sleep(3600)
        calls = sorted(
            (json.loads(call.body), round((at - began) / 60)) for at, call in world.calls
        )
        assert calls == [("a1", 0), ("a2", 10), ("a3", 20), ("b1", 0), ("b2", 10)]


@pytest.mark.parametrize("event", ["ADD", "SYNC"])
@on_virtual_time
async def test_what_is_dropped_counts_as_done(event):
    text = rule(CALL, STAMP, events=event, limit={**BY_TEAM, "overflow": "drop"})
    async with world_with(text, "a1", "a2") as world:
        await asyncio.sleep(3600)
        assert sorted(outcomes(world)) == [("a1", "done"), ("a1", "done"), ("a2", "dropped")]
        if event == "ADD":
            await world.crash()
        world.server.create("a3", team="a")
        await asyncio.sleep(3600)
        assert [json.loads(call.body) for _, call in world.calls] == ["a1", "a3"]


@on_virtual_time
async def test_a_firing_that_has_begun_is_not_dropped():
    items = {"items": {"list": {"resource": "configmaps", "labels": "item"}}}
    each = {**STAMP, "forEach": "items", "target": "item"}
    limit = {"count": 1, "per": "10m", "overflow": "drop"}
    async with world_with(rule(each, context=items, filter={"prefix": "a"}, limit=limit)) as world:
        for name in ("i1", "i2"):
            world.server.create(name, {"item": ""})
        world.server.create("a")
        await asyncio.sleep(3600)
        assert outcomes(world) == [("i1", "done"), ("i2", "done")]


@on_virtual_time
async def test_the_default_limit_on_removals_still_applies_and_drops_nothing():
    text = rule({"delete": {}}, limit={**BY_TEAM, "overflow": "drop"})
    async with world_with(text, *"abcdefgh") as world:
        await asyncio.sleep(4.5)
        assert len(world.server.deleted) == 4
        await asyncio.sleep(60)
        assert not world.server.objects


@on_virtual_time
async def test_a_value_that_cannot_be_worked_out_is_a_failure():
    text = rule(CALL, limit={**BY_TEAM, "by": "length(object.data.none)"})
    async with world_with(text, "a") as world:
        await asyncio.sleep(60)
        assert ([each[:9] for each in world.failures()], world.calls) == (["limit.by:"], [])


def called(world):
    return sorted(json.loads(call.body) for _, call in world.calls)


@on_virtual_time
async def test_handovers_neither_free_a_value_nor_prolong_its_wait():
    async with world_with(rule(CALL, limit=BY_TEAM), "a1", "a2") as world:
        for _ in range(10):
            await asyncio.sleep(59.7)
            await world.hand_over()
        world.server.create("b1", team="b")
        await asyncio.sleep(1)
        assert called(world) == ["a1", "b1"]
        await asyncio.sleep(4)
        assert called(world) == ["a1", "a2", "b1"]


@pytest.mark.parametrize("how", ["pause", "dry run"])
@on_virtual_time
async def test_a_rule_that_does_not_act_passes_its_values_on(how):
    text = rule(CALL, limit=BY_TEAM)
    async with world_with(text, "a1", "a2") as world:
        await asyncio.sleep(1)
        if how == "pause":
            world.set_paused("r")
        else:
            world.edit(parse(rule(CALL, limit=BY_TEAM, dryRun=True)))
        world.server.create("b1", team="b")
        for _ in range(2):
            await asyncio.sleep(1)
            await world.hand_over()
        world.set_paused(())
        world.edit(parse(text))
        await asyncio.sleep(60)
        assert called(world) == ["a1", "b1"]


@pytest.mark.parametrize("is_new_leader", [False, True])
@pytest.mark.parametrize(
    ("edited", "more"),
    [
        ({**BY_TEAM, "by": "to_lower(object.data.team)"}, 0),
        ({**BY_TEAM, "count": 2}, 1),
        ({**BY_TEAM, "by": "object.metadata.name"}, 2),
        ({"count": 3, "per": "10m"}, 1),
    ],
    ids=["same values", "higher count", "other values", "no by"],
)
@on_virtual_time
async def test_what_values_have_used_counts_against_an_edited_limit(edited, more, is_new_leader):
    async with world_with(rule(CALL, limit=BY_TEAM), "a1", "a2", "a3", "b1") as world:
        await asyncio.sleep(1)
        world.rules = parse(rule(CALL, limit=edited))
        if is_new_leader:
            await world.hand_over()
        else:
            world.edit(world.rules)
        await asyncio.sleep(60)
        assert len(world.calls) == 2 + more


@on_virtual_time
async def test_values_are_saved_as_digests_the_most_useful_first_until_they_expire():
    names = "a1", "b1", "b2", "b3", "c1", "c2", "d1"
    async with world_with(rule(CALL, limit={**BY_TEAM, "count": 2})) as world:
        for name in names:
            world.server.create(name, team=name[0])
            await asyncio.sleep(1)
        saved = [hashlib.sha256(f'"{team}"'.encode()).hexdigest()[:12] for team in "bcda"]
        await world.hand_over()
        assert list(world.engine.handover()["r"].used_by) == saved
        await asyncio.sleep(3600)
        assert world.engine.handover()["r"].used_by == {}


def test_the_values_take_bounded_memory():
    budget = RuleBudget(lambda: 0.0)
    budget.set_limit(
        parse_rules(rule(CALL, limit=BY_TEAM).replace("$NS", "n"), "", SYNTAX)[0].limit
    )
    for value in range(MOST_VALUES + 1):
        budget.tokens(str(value)).take()
    assert [budget.tokens(value).available() for value in ("1", "0")] == [0, 1]
