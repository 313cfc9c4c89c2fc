"""A rule that is edited at an awkward moment loses nothing and repeats nothing."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import LOG_VALUE, STAMP, rule
from tests.support.faults import Hold, LoseReply
from tests.support.waiting import eventually

APPEND = {"patch": {"data": {"value": "{{ object.data.value }}+"}}}


@pytest.fixture
def parse(namespace):
    return lambda text: parse_rules(text.replace("$NS", namespace), "rules", SYNTAX)


@asynccontextmanager
async def running(proxy, rules):
    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        engine = Engine(ApiServer(client), HttpSender(), rules, Settings(), Observer())
        task = asyncio.create_task(engine.run())
        try:
            yield engine
        finally:
            engine.stop()
            await task


@pytest.mark.parametrize("triggers", [(LOG_VALUE, APPEND), (APPEND, STAMP)])
async def test_a_write_whose_reply_was_lost_is_not_made_again(maps, proxy, parse, triggers):
    def waiting(delay):
        retry = {"attempts": 1, "maxDelay": delay}
        return parse(rule(*triggers, oncePer="object.data.key", retry=retry))

    maps.create("a", value="x", key="1")
    proxy.inject(LoseReply(), "PATCH")
    async with running(proxy, waiting("1h")) as engine:
        await eventually(lambda: engine.status()[0].failing)
        engine.set_rules(waiting("2h"))
        await eventually(lambda: maps.labels("a") and not engine.status()[0].queued)
    assert maps.data("a")["value"] == "x+"


async def test_the_new_filter_sees_its_fields_on_the_old_watch(maps, proxy, parse):
    def reading(field):
        unknown = rule(STAMP, name="unknown", watch={"resource": "widgets.example.com"})
        return parse(rule(STAMP, filter={"when": f"object.data.{field}"}) + unknown)

    async with running(proxy, reading("old")) as engine:
        await eventually(lambda: any(each.is_watch for each in proxy.requests))
        proxy.inject(discovery := Hold(), "GET", "/apis")
        await eventually(lambda: discovery.arrived)  # Until it answers, the old watch stays.
        engine.set_rules(reading("new"))
        maps.create("a", new="yes")
        await eventually(lambda: "stamp" in maps.data("a"), timeout=20)
        discovery.release()
