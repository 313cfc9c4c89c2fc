"""SYNC and its resyncs, through failures and refusals."""

import asyncio

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.services import Settings
from eventrules.engine.turn import Turn
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, logged, rule, wait_for_line
from tests.support.faults import Before
from tests.support.waiting import eventually

SITE = {"site": {"get": {"resource": "configmaps", "name": "site"}}}
ONLY_A = {"prefix": "a"}
NOT_BAD = [{"that": "object.data.value != 'bad'", "message": "it is bad"}]


@pytest.fixture
def turns(monkeypatch):
    """What each turn gave as the wait until the next."""
    waits, take = [], Turn.take

    async def recording(turn):
        waits.append(await take(turn))
        return waits[-1]

    monkeypatch.setattr(Turn, "take", recording)
    return waits


@pytest.fixture
async def start(proxy, namespace):
    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        tasks = []

        def start(rules):
            parsed = parse_rules(rules.replace("$NS", namespace), "r", SYNTAX)
            tasks.append(asyncio.create_task(Engine(client, parsed, Settings(), Observer()).run()))

        yield start
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def test_a_resync_that_fails_waits_for_its_retry(start, turns, maps, endpoint):
    maps.create("a")
    endpoint.reply_with(200, 500)
    keys = {"watch": {"resync": "100ms"}, "retry": {"delay": "1m", "maxDelay": "1m"}}
    start(rule({"http": {"url": endpoint.url}}, events="SYNC", **keys))
    await eventually(lambda: len(endpoint.requests) == 2 and (turns[-1] > 1 or len(turns) > 50))
    assert len(turns) < 10


async def test_a_refused_object_that_is_deleted_leaves_no_timer(start, turns, maps):
    maps.create("a", value="good")
    keys = {"watch": {"resync": "1h"}, "retry": {"delay": "1m", "maxDelay": "1m"}}
    start(rule(LOG_VALUE, events="SYNC", checks=NOT_BAD, **keys))
    await eventually(lambda: len(turns) == 1)
    maps.set("a", value="bad")
    await eventually(lambda: len(turns) == 2)
    maps.delete("a")
    await eventually(lambda: len(turns) == 3)
    assert turns[-1] is None


def test_a_resync_still_comes_after_an_event_that_changes_nothing(engines, maps):
    maps.create("a")
    keys = {"filter": {**ONLY_A, "when": "length(site.data)"}, "context": SITE}
    engine = engines.start(rule(LOG_VALUE, events="SYNC", watch={"resync": "2s"}, **keys))
    engine.wait_for_actions(1, "failed")
    maps.label("a", {"done.eventrules.io/other": "x"})
    maps.create("site", value="1")
    wait_for_line(engine, "a SYNC -")


def test_going_back_to_a_synced_state_undoes_half_a_firing(engines, maps, endpoint):
    maps.create("a", value="1")
    endpoint.reply_with(200, 400)
    engine = engines.start(rule(LOG_VALUE, {"http": {"url": endpoint.url}}, events="SYNC"))
    engine.wait_for_actions(2)
    maps.set("a", value="2")
    engine.wait_for_actions(1, "failed")
    maps.set("a", value="1")
    engine.wait_for_actions(5)
    assert logged(engine) == ["a SYNC 1", "a SYNC 2", "a SYNC 1"]


@pytest.mark.parametrize("event", ["SYNC", "UPDATE"])
def test_a_later_change_runs_the_triggers_that_an_overtaken_firing_ran(engines, maps, proxy, event):
    maps.create("a")
    copy = {"patch": {"data": {"copy": "{{ object.data.value }}"}}}
    proxy.inject(Before(lambda: maps.set("a", value="bad")), "PATCH")
    keys = {"filter": {"when": "object.data.value"}, "checks": NOT_BAD}
    engine = engines.start(rule(LOG_VALUE, copy, events=event, **keys))
    maps.set("a", value="1")
    engine.wait_for_actions(1, "refused")
    maps.set("a", value="2")
    engine.wait_for_actions(trigger="patch")
    assert logged(engine) == [f"a {event} 1", f"a {event} 2"]


@pytest.mark.parametrize("keys", [{"events": "SYNC"}, {"oncePer": "object.data.value"}])
def test_a_version_that_came_between_two_tries_gets_its_own(engines, maps, endpoint, keys):
    maps.create("a", value="1")
    endpoint.reply_with(500, 400)
    call = {"http": {"url": endpoint.url, "body": ["{{ object.data.value }}"]}}
    engine = engines.start(
        rule(call, retry={**QUICK_RETRY, "delay": "1s", "maxDelay": "1s"}, **keys)
    )
    engine.wait_for(lambda: endpoint.requests)
    maps.set("a", value="2")
    engine.wait_for_actions(trigger="http")
    assert endpoint.requests[-1].json == ["2"]
