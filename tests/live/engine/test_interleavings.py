"""Whatever happens in whatever order, each match is acted on, and nothing is done twice."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.listwatch.list import WatchPolicy
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import QUICK_RETRY, create_copy, rule
from tests.support.faults import CutBody, Expire, LoseReply, Respond
from tests.support.waiting import eventually

STEPS = 150
NAMES = "abcdef"
ON = {"pick": "yes"}
KEYS = {"filter": {"labels": ON}, "retry": QUICK_RETRY}


def append(key, text):
    """A patch that shows how often it was made."""
    return {"patch": {"data": {key: f"{{{{ object.data.{key} || '' }}}}{text}"}}}


RULES = (
    rule(append("once", "+"), name="once", **KEYS)
    + rule(
        create_copy(generateName="{{ object.metadata.uid }}."),
        append("made", "+"),
        name="m",
        **KEYS,
    )
    + rule(append("seen", "{{ object.data.n }},"), name="each", oncePer="object.data.n", **KEYS)
    + rule({"patch": {"data": {"copy": "{{ object.data.n }}"}}}, name="sync", events="SYNC", **KEYS)
)


class Errors(Observer):
    def __init__(self):
        self.internal = []

    def reported(self, report, seconds):
        if "internal error" in report.message:
            self.internal.append(report)


class World:
    def __init__(self, seed, maps, proxy, rules):
        self.random = random.Random(seed)
        self.maps, self.proxy, self.rules = maps, proxy, rules
        self.alive = set()
        self.deleted = []
        self.faults = []
        self.errors = Errors()
        self.engine = asyncio.create_task(self._run_engine())

    async def step(self, number):
        choice = self.random.random()
        if choice < 0.07:
            await self.crash()
            self.engine = asyncio.create_task(self._run_engine())
        elif choice < 0.3:
            await asyncio.to_thread(self._inject_fault)
        else:
            await asyncio.to_thread(self._change_object, str(number))
        # Sometimes the engine is well ahead of us, and sometimes far behind.
        for _ in range(self.random.choice([0, 0, 1, 8])):
            await asyncio.to_thread(self.maps.names)

    async def crash(self):
        self.engine.cancel()
        with suppress(asyncio.CancelledError):
            await self.engine

    async def _run_engine(self):
        policy = WatchPolicy(first_delay=0.01, max_delay=0.05, page_size=3)
        async with connect(load_credentials(self.proxy.kubeconfig, None)) as client:
            await Engine(
                ApiServer(client, policy), HttpSender(), self.rules, Settings(), self.errors
            ).run()

    def _inject_fault(self):
        fault = self.random.choice([LoseReply(), LoseReply(), CutBody(), Respond(500), Expire()])
        if isinstance(fault, Expire):
            self.faults.append(self.proxy.inject(fault, watch=True))
            self.proxy.cut_watches()
        else:
            method = self.random.choice(["PATCH", "PATCH", "POST", "GET"])
            self.faults.append(self.proxy.inject(fault, method, "/namespaces/", watch=False))

    def _change_object(self, n):
        name, choice = self.random.choice(NAMES), self.random.random()
        if name not in self.alive:
            self.maps.create(name, ON if choice < 0.7 else None, n=n)
            self.alive.add(name)
        elif choice < 0.25:
            self.deleted.append(self.maps.get(name))
            self.maps.delete(name)
            self.alive.remove(name)
        elif choice < 0.5:
            self.maps.label(name, {"pick": self.random.choice(["yes", "no"])})
        else:
            self.maps.set(name, **{self.random.choice(["n", "other"]): n})


def is_handled(body):
    data = body["data"]
    seen_last = data.get("seen", "").split(",")[-2:] == [data["n"], ""]
    return "once" in data and "made" in data and seen_last and data.get("copy") == data["n"]


@pytest.mark.parametrize("seed", range(4))
async def test_each_match_is_acted_on_once(seed, maps, proxy, namespace):
    world = World(seed, maps, proxy, parse_rules(RULES.replace("$NS", namespace), "r", SYNTAX))

    def matches():
        bodies = map(maps.get, world.alive)
        return [b for b in bodies if b["metadata"].get("labels", {}).get("pick") == "yes"]

    try:
        for number in range(STEPS):
            await world.step(number)
        await asyncio.to_thread(maps.create, "last", ON, n="0")
        world.alive.add("last")
        await eventually(lambda: asyncio.to_thread(lambda: all(map(is_handled, matches()))))
    finally:
        await world.crash()

    for body in [*world.deleted, *map(maps.get, world.alive)]:
        data = body["data"]
        assert (data.get("once", "+"), data.get("made", "+")) == ("+", "+")
        assert set(Counter(data.get("seen", "").split(",")).values()) == {1}
    made_for = Counter(name.partition(".")[0] for name in maps.names("Secret"))
    assert set(made_for.values()) == {1}
    assert {body["metadata"]["uid"] for body in matches()} <= made_for.keys()
    assert world.errors.internal == []
    assert any(fault.hits for fault in world.faults)
