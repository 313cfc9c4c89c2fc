"""`limit.by` and `limit.overflow`, on virtual time."""

import asyncio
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


def test_the_values_take_bounded_memory():
    budget = RuleBudget(lambda: 0.0)
    budget.set_limit(
        parse_rules(rule(CALL, limit=BY_TEAM).replace("$NS", "n"), "", SYNTAX)[0].limit
    )
    for value in range(MOST_VALUES + 1):
        budget.tokens(str(value)).take()
    assert [budget.tokens(value).available() for value in ("1", "0")] == [0, 1]
