"""A firing that goes on after a failed request, with orders that a real server shows too seldom."""

import asyncio

import pytest

from eventrules.cluster.errors import ApiError
from tests.support.engine_rules import rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import on_virtual_time

ON = {"pick": "yes"}
LISTED = {"found": {"list": {"resource": "configmaps", "labels": {"listed": "yes"}}}}


def server_whose_writes_meet(*faults):
    left = iter(faults)
    server = Server(lambda: 0.01, lambda method: None if method == "GET" else next(left, None))
    server.create("a", ON)
    server.create("s", {"listed": "yes"})
    return server


def set_data(**data):
    return {"patch": {"data": data}}


@pytest.mark.parametrize("change", ["unlabelled", "deleted"])
@on_virtual_time
async def test_a_retry_stops_if_the_object_leaves_the_selector_during_its_lookup(change):
    server = server_whose_writes_meet(ApiError(429))
    list_objects = server.list_objects

    async def list_while_it_leaves(*selection, **options):
        if server.requests and "a" in server.objects:
            if change == "deleted":
                server.delete("a")
            else:
                server.change("a", {"metadata": {"labels": {"pick": None}}})
            await asyncio.sleep(0.5)
        return await list_objects(*selection, **options)

    server.list_objects = list_while_it_leaves
    sweep = {"forEach": "found", "target": "item", "delete": {}}
    text = rule(sweep, context=LISTED, filter={"labels": ON, "when": "length(found) > `0`"})
    async with World(server, parse(text)):
        await asyncio.sleep(30)
    assert [method for _, method, _ in server.requests if method != "GET"] == ["DELETE"]
    assert "s" in server.objects


@pytest.mark.parametrize("event", ["ADD", "SYNC"])
@pytest.mark.parametrize("target", ["object", "found[0]"])
@on_virtual_time
async def test_a_firing_goes_on_if_its_first_write_lands_after_the_retry_was_refused(event, target):
    server = server_whose_writes_meet("late", ApiError(400))
    request = server.request

    async def record_events_slowly(method, path, **options):
        if path.endswith("events"):
            await asyncio.sleep(0.1)  # The first write lands meanwhile.
        return await request(method, path, **options)

    server.request = record_events_slowly
    triggers = set_data(x="1") | {"target": target}, set_data(y="1")
    text = rule(*triggers, events=event, context=LISTED, filter={"labels": ON})
    async with World(server, parse(text)) as world:
        await asyncio.sleep(60)
        assert len(world.failures()) == 1
        assert server.objects["a"]["data"].get("y") == "1"
        assert [(each.queued, each.failing) for each in world.engine.status()] == [(0, 0)]


@on_virtual_time
async def test_a_bug_while_looking_for_a_lost_write_does_not_end_the_engine():
    server = server_whose_writes_meet()
    server.fault = lambda method: KeyError() if method == "GET" else ApiError(503)
    async with World(server, parse(rule(set_data(x="1"), filter={"labels": ON}))) as world:
        await asyncio.sleep(1)
        world.edit(parse(rule(set_data(x="2"), filter={"labels": ON})))
        await asyncio.sleep(1)
        server.fault = lambda method: None
        await asyncio.sleep(60)
        assert world.failures()[0].startswith("internal error: KeyError")
        assert server.objects["a"]["data"] == {"x": "2"}
