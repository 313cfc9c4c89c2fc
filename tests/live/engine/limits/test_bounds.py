"""Damage is bounded, and one bad object or rule holds up no other."""

import asyncio
import gc
import json
import time

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, rule
from tests.support.faults import Hold, Respond, Stall
from tests.support.waiting import eventually, wait_for

VERSION = "resourceVersion"


def test_a_limit_holds_for_a_burst_after_an_idle_time(engines, maps, proxy):
    engine = engines.start(rule(STAMP, limit={"count": 2, "per": "1s"}))
    idle_until = time.monotonic() + 2.5
    wait_for(lambda: time.monotonic() > idle_until)
    for number in range(7):
        maps.create(f"a{number}")
    engine.wait_for_actions(7)
    assert proxy.writes()[-1].time - idle_until >= 3


def test_work_over_the_limit_is_evaluated_afresh(engines, maps):
    keys = {"limit": {"count": 1, "per": "1s"}, "filter": {"when": "!(object.data.spare)"}}
    engine = engines.start(rule({"delete": {}}, **keys), "--concurrency", "2")
    for name in "abcdefgh":
        maps.create(name)
    for name in "defg":
        maps.set(name, spare="yes")
    wait_for(lambda: "h" not in maps.names())
    engine.wait_for_actions(4)
    assert maps.names() == list("defg")


def test_removals_are_earned_from_none_at_the_start(engines, maps, proxy):
    for name in "abc":
        maps.create(name)
    started = time.monotonic()
    assert len(engines.once(rule({"delete": {}})).names()) == 3
    times = [write.time - started for write in proxy.writes()]
    assert [at >= n for n, at in enumerate(times, 1)] == [True] * 3


def test_a_limit_counts_the_targets_of_one_firing(engines, maps, proxy):
    for name in ("boss", "w1", "w2", "w3"):
        maps.create(name, {"role": name[0]})
    context = {"workers": {"list": {"resource": "configmaps", "labels": "role=w"}}}
    keys = {"filter": {"prefix": "boss"}, "context": context, "limit": {"count": 1, "per": "1h"}}
    engine = engines.start(rule({"forEach": "workers", "target": "item", "delete": {}}, **keys))
    engine.wait_for_actions()
    engine.stop()
    assert (maps.names(), maps.labels("boss")) == (["boss", "w2", "w3"], {"role": "b"})


def test_two_rules_that_undo_each_other_are_slowed(engines, maps, proxy):
    maps.create("a")
    rules = [rule({"patch": {"data": {"side": side}}}, name=side, events="SYNC") for side in "xy"]
    engine = engines.start("".join(rules))
    engine.wait_for_log("rule slowed down")
    wait_for(lambda: ("a", "RuleSlowed") in maps.warnings())
    maps.create("later")
    engine.wait_for(lambda: "later" in engine.names())
    assert engine.stop().names().count("a") < 50


def test_a_rule_that_feeds_on_what_it_creates_is_slowed(engines, maps):
    maps.create("seed")
    spawn = {
        "create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "c-"}}
    }
    engine = engines.start(rule(spawn))
    engine.wait_for_log("rule slowed down")
    assert len(engine.stop().names()) < 30


def test_rules_that_undo_each_other_are_slowed_though_no_firing_ends(engines, maps, endpoint):
    maps.create("a")
    endpoint.reply_with(*[400] * 1000)
    call = {"http": {"url": endpoint.url}}
    rules = [rule({"patch": {"data": {"side": s}}}, call, name=s, events="SYNC") for s in "xy"]
    engine = engines.start("".join(rules))
    engine.wait_for(lambda: "rule slowed down" in engine.stderr or len(engine.names()) > 60)
    assert "rule slowed down" in engine.stop().stderr


def test_a_rule_that_brings_back_what_another_deletes_is_slowed(engines, maps):
    again = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}}
    remover = rule({"delete": {}}, name="remover", limit={"count": 1000, "per": "1s"})
    engine = engines.start(rule(again, events="DELETE") + remover)
    maps.create("a")
    engine.wait_for(lambda: "rule slowed down" in engine.stderr or len(engine.names()) > 80)
    assert "rule slowed down" in engine.stop().stderr


def test_a_hanging_endpoint_delays_no_other_rule(engines, maps, endpoint):
    endpoint.hang()
    for number in range(40):
        maps.create(f"a{number}")
    slow = rule({"http": {"url": endpoint.url, "timeout": "10m"}}, name="slow")
    engine = engines.start(slow + rule(STAMP))
    engine.wait_for_actions(40, rule="r")
    assert endpoint.requests and engine.actions(rule="slow") == []


@pytest.mark.parametrize("method", ["PATCH", "GET"])
def test_several_rules_whose_requests_hang_delay_no_other_rule(engines, maps, proxy, method):
    context = {"twin": {"get": {"resource": "secrets", "name": "{{ object.metadata.name }}"}}}
    filters = {name: {"prefix": f"bad-{name}", "when": "!twin"} for name in "xyz"}
    hanging = "".join(rule(STAMP, name=n, filter=filters[n], context=context) for n in filters)
    engine = engines.start(hanging + rule(STAMP, filter={"prefix": "good"}))
    stalled = proxy.inject(Stall(), method, "/bad-", times=None)
    for number in range(48):
        maps.create(f"bad-{'xyz'[number % 3]}{number}")
    wait_for(lambda: stalled.hits >= 24)
    for number in range(5):
        maps.create(f"good{number}")
    engine.wait_for_actions(5, rule="r")
    assert stalled.hits <= 26  # More would mean that some had timed out first.


def test_a_429_does_not_leave_every_place_to_a_rule_that_hangs(engines, maps, proxy):
    hanging = rule(STAMP, name="x", filter={"prefix": "bad"}, retry={"attempts": 1})
    engine = engines.start(hanging + rule(STAMP, filter={"prefix": "good"}))
    stalled = proxy.inject(Stall(), "PATCH", "/bad", times=None)
    for number in range(20):
        maps.create(f"bad{number}")
    wait_for(lambda: stalled.hits >= 16)
    proxy.inject(Respond(429), "PATCH", "/good")
    maps.create("good")
    engine.wait_for_actions(rule="r")
    assert engine.actions("failed") == []  # No place came from a request that timed out.


def test_waiting_work_holds_no_worker(engines, maps, proxy):
    for number in range(5):
        maps.create(f"bad{number}")
    proxy.inject(Respond(500), "PATCH", "/bad", times=None)
    engine = engines.start(rule(STAMP, retry={"delay": "1h", "maxDelay": "1h"}), "--concurrency=1")
    engine.wait_for(lambda: len(proxy.writes()) == 5)
    maps.create("good")
    assert engine.wait_for_actions()[0]["target"]["name"] == "good"


def test_an_expression_that_fails_on_one_object_is_reported_once(engines, maps):
    maps.create("bad")
    engine = engines.start(rule(LOG_VALUE, filter={"when": "starts_with(object.data.value, 'x')"}))
    engine.wait_for_actions(1, "failed")
    maps.set("bad", other="1")
    maps.create("good", value="x")
    engine.wait_for_actions()
    assert (engine.stop().names("failed"), maps.warnings()) == (["bad"], [("bad", "RuleFailed")])


def test_requests_in_flight_are_bounded(engines, maps, proxy):
    for number in range(20):
        maps.create(f"a{number}")
    held = proxy.inject(hold := Hold(), "PATCH", times=None)
    rules = "".join(rule(LOG_VALUE, name=name) for name in "vwxyz")
    engine = engines.start(rules, "--concurrency", "4")
    engine.wait_for(lambda: held.hits >= 4 and len(engine.actions()) >= 10)
    assert held.hits == 4
    hold.release()
    engine.wait_for_actions(100)


def test_a_fresh_object_goes_ahead_of_the_backlog(engines, maps, proxy):
    for number in range(20):
        maps.create(f"old{number}")
    proxy.inject(hold := Hold(), "PATCH")
    witness = rule(LOG_VALUE, name="witness", label=False, filter={"prefix": "fresh"})
    engine = engines.start(rule(STAMP, retry=QUICK_RETRY) + witness, "--concurrency", "2")
    maps.create("fresh")
    engine.wait_for_actions(rule="witness")
    hold.release()
    engine.wait_for_actions(21, rule="r")
    assert engine.names(rule="r").index("fresh") <= 1


async def test_a_storm_of_events_on_refused_objects_queues_each_once(maps, proxy, namespace):
    bodies = [await asyncio.to_thread(maps.create, f"a{number}") for number in range(100)]
    proxy.inject(Respond(403), "PATCH", times=None)
    storm = [
        {"type": "MODIFIED", "object": {**body, "metadata": {**body["metadata"], VERSION: str(n)}}}
        for n, body in enumerate(bodies * 100, start=10**9)
    ]
    proxy.inject(Respond(200, "".join(f"{json.dumps(event)}\n" for event in storm)), watch=True)
    rules = rule(STAMP, retry={"attempts": 1, "maxDelay": "1h"}).replace("$NS", namespace)
    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        engine = Engine(
            ApiServer(client), HttpSender(), parse_rules(rules, "r", SYNTAX), Settings(), Observer()
        )
        running = asyncio.create_task(engine.run())
        await eventually(lambda: sum(each.is_watch for each in proxy.requests) > 1)
        await eventually(lambda: engine.status()[0].failing == 100)
        queued = engine.status()[0].queued
        bodies_kept = sum(isinstance(each, Snapshot) for each in gc.get_objects())
        engine.stop()
        await running
    assert (queued, len(proxy.writes("/configmaps/"))) == (100, 100)
    assert bodies_kept < 500
