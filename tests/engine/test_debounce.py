"""`debounce`, on virtual time."""

import asyncio
import json

import pytest

from tests.support.engine_rules import rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import monotonic, on_virtual_time

CALL = {"http": {"url": "http://model", "body": "{{ object.data.value }}"}}
STAMPED = {"http": {"url": "http://model", "body": "{{ object.data.value }} {{ time_now_utc() }}"}}
EVENTS = ["ADD", "UPDATE", "SYNC"]


async def calls_after(text, changes, key="value"):
    """Each change comes so many seconds after the last. Returns when each call came, and what."""
    async with World(Server(), parse(text)) as world:
        await asyncio.sleep(1)
        began = monotonic()
        world.server.create("a", value="new")
        for number, seconds in enumerate(changes):
            await asyncio.sleep(seconds)
            world.server.change("a", {"data": {key: f"v{number}"}})
        await asyncio.sleep(1000)
        return [(round(at - began), json.loads(call.body).split()[0]) for at, call in world.calls]


@pytest.mark.parametrize("event", EVENTS)
@on_virtual_time
async def test_changes_in_a_row_give_one_firing(event):
    assert await calls_after(rule(CALL, events=event, debounce="10s"), [4, 4, 4]) == [(22, "v2")]


@pytest.mark.parametrize(("event", "at"), [("ADD", 10), ("UPDATE", 14), ("SYNC", 10)])
@on_virtual_time
async def test_neither_the_clock_nor_a_change_that_makes_no_difference_prolongs_it(event, at):
    text = rule(STAMPED, events=event, debounce="10s")
    assert await calls_after(text, [4, 4], key="other") == [(at, "new")]


@on_virtual_time
async def test_it_waits_at_most_ten_times_as_long():
    calls = await calls_after(rule(CALL, events="SYNC", debounce="10s"), [7] * 16)
    assert calls == [(100, "v13"), (122, "v15")]


@on_virtual_time
async def test_an_update_compares_with_the_object_from_before_the_first_change():
    told = {"http": {"url": "http://model", "body": "{{ oldObject.data.value }}"}}
    assert await calls_after(rule(told, events="UPDATE", debounce="10s"), [4, 4]) == [(14, "new")]


@pytest.mark.parametrize("event", ["ADD", "SYNC"])
@pytest.mark.parametrize("end", ["deleted", "unmatched"])
@on_virtual_time
async def test_a_match_that_passes_fires_nothing(event, end):
    text = rule(CALL, events=event, debounce="10s", filter={"when": "object.data.value == 'bad'"})
    async with World(Server(), parse(text)) as world:
        for name in ("brief", "lasting"):
            world.server.create(name, value="bad")
        await asyncio.sleep(5)
        if end == "deleted":
            world.server.delete("brief")
        else:
            world.server.change("brief", {"data": {"value": "good"}})
        await asyncio.sleep(100)
        assert [report.target.name for report in world.reports if report.trigger == "http"] == [
            "lasting"
        ]


@pytest.mark.parametrize("then", ["delete", "hand_over"])
@on_virtual_time
async def test_a_waiting_update_is_not_lost(then):
    async with World(Server(), parse(rule(CALL, events="UPDATE", debounce="10s"))) as world:
        world.server.create("a", value="old")
        await asyncio.sleep(1)
        world.server.change("a", {"data": {"value": "new"}})
        await asyncio.sleep(1)
        if then == "delete":
            world.server.delete("a")
        else:
            await world.hand_over()
        await asyncio.sleep(100)
        assert [json.loads(call.body) for _, call in world.calls] == ["new"]


@on_virtual_time
async def test_skip_first_records_at_once():
    text = rule(CALL, debounce="10s", oncePer="object.data.value", skipFirst=True)
    assert await calls_after(text, [1]) == [(11, "v0")]


@pytest.mark.parametrize("between", ["old", "refused"])
@on_virtual_time
async def test_a_wait_that_came_to_nothing_does_not_shorten_the_next(between):
    checks = [{"that": "object.data.value != 'refused'", "message": "no"}]
    server = Server()
    server.create("a", value="old")
    async with World(server, parse(rule(CALL, events="SYNC", debounce="10s", checks=checks))) as w:
        for seconds, value in [(60, "brief"), (2, between), (3600, "v1"), (2, "v2"), (2, "v3")]:
            await asyncio.sleep(seconds)
            server.change("a", {"data": {"value": value}})
        await asyncio.sleep(100)
        assert w.bodies() == ["old", "v3"]
