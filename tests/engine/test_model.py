"""Whatever happens in whatever order, nothing is lost, repeated or stale.

Each seed draws some rules, and a history of changes, faults, edits and crashes. To see one history
again, call `play` with its seed.
"""

import asyncio
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support import virtual_time
from tests.support.engine_rules import rule
from tests.support.model import Server, World, parse

BATCHES, SEEDS_PER_BATCH, STEPS = 8, 300, 12
ON = {"pick": "yes"}
PICKED = {"filter": {"labels": ON}}
UID = "{{ object.metadata.uid }}"


def append(key, text="+"):
    """A patch that shows how often it was made."""
    return {"patch": {"data": {key: f"{{{{ object.data.{key} || '' }}}}{text}"}}}


RULES = parse(
    rule(append("once"), name="once", **PICKED)
    + rule(append("a"), {"http": {"url": "http://model"}}, append("b"), name="steps", **PICKED)
    + rule(append("seen", "{{ object.data.n }},"), name="each", oncePer="object.data.n", **PICKED)
    + rule({"log": UID + " {{ object.data.n }}"}, name="tell", oncePer="object.data.n", **PICKED)
    + rule(
        {"patch": {"data": {"copy": "{{ object.data.n }}"}}}, name="sync", events="SYNC", **PICKED
    )
    + rule(append("old"), name="timer", filter={"labels": ON, "olderThan": "2s"})
    + rule(append("slow"), name="limited", limit={"count": 1, "per": "1s"}, **PICKED)
    + rule({"delete": {}}, name="remove", filter={"labels": ON, "when": "object.data.doomed"})
    + rule(
        {"log": UID + " {{ oldObject.data.n }} {{ object.data.n }}"}, name="update", events="UPDATE"
    )
    + rule({"log": UID}, name="delete", events="DELETE")
)


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rules = self.random.sample(RULES, self.random.choice([1, 2, 2, 3]))
        self.fault_rate = self.random.choice([0, 0.2, 0.4])
        self.upsets = self.random.choice([[], [], ["crash"], ["edit"], ["cut"], ["edit", "cut"]])
        self.happened = Counter()
        self.server = Server(lambda: self.random.choice([0.001, 0.01, 0.2]), self._fault)
        self.world = World(self.server, self.rules, self.random.choice([2, 32]))

    async def play(self):
        async with self.world as world:
            await asyncio.sleep(1)
            for step in range(STEPS):
                if self.upsets and self.random.random() < 0.25:
                    await self._upset(self.random.choice(self.upsets))
                else:
                    self._change(self.random.choice("ab"), str(step))
                await asyncio.sleep(self.random.choice([0, 0.002, 0.05, 0.5]))
            self.fault_rate = 0
            await asyncio.sleep(120)
            self.status = world.engine.status()

    def _fault(self, method):
        if self.random.random() >= self.fault_rate:
            return None
        self.happened[fault := self.random.choice(["refused", "lost", "late"])] += 1
        return fault

    async def _upset(self, upset):
        self.happened[upset] += 1
        if upset == "crash":
            await self.world.crash()
        elif upset == "cut":
            self.server.cut_watches()
        else:
            retries = (
                (r, replace(r.retry, attempts=r.retry.attempts + 1)) for r in self.world.rules
            )
            self.world.edit([replace(each, retry=retry) for each, retry in retries])

    def _change(self, name, n):
        server, choice = self.server, self.random.random()
        if name not in server.objects:
            server.create(name, ON if choice < 0.8 else None, n=n, first=n)
        elif choice < 0.15:
            server.delete(name)
        elif choice < 0.4:
            server.change(name, {"metadata": {"labels": {"pick": "yes" if choice < 0.3 else "no"}}})
        elif choice < 0.55:
            server.change(name, {"data": {"doomed": "yes" if choice < 0.48 else None}})
        else:
            server.change(name, {"data": {"n": n}})


def is_picked(body):
    return body["metadata"]["labels"].get("pick") == "yes"


def assert_nothing_is_stale(history):
    for name, met in history.server.writes:
        assert is_picked(met)
        assert name != "remove" or "doomed" in met["data"]


def assert_nothing_is_repeated(history):
    server, world = history.server, history.world
    for body in [*server.deleted, *server.objects.values()]:
        data = body["data"]
        assert {data.get(key, "+") for key in ("once", "b", "old", "slow")} == {"+"}
        assert set(Counter(data.get("seen", "").split(",")).values()) == {1}
        assert history.happened["crash"] or data.get("a", "+") == "+"
    if not history.happened["crash"]:
        assert set(world.answered.values()) <= {1}
        for name in ("tell", "delete"):
            assert set(Counter(world.logged(name)).values()) <= {1}


def assert_no_match_is_lost(history):
    names, world = {each.name for each in history.rules}, history.world
    for body in filter(is_picked, history.server.objects.values()):
        data, uid = body["data"], body["metadata"]["uid"]
        handled = {
            "once": "once" in data,
            "steps": "a" in data and "b" in data,
            "each": data.get("seen", "").split(",")[-2:] == [data["n"], ""],
            "tell": f"{uid} {data['n']}" in world.logged("tell"),
            "sync": data.get("copy") == data["n"],
            "timer": "old" in data,
            "limited": "slow" in data,
            "remove": "doomed" not in data,
        }
        assert [name for name in names if not handled.get(name, True)] == []
        recorded = names & {"once", "steps", "each", "tell", "timer", "limited"}
        assert {f"done.eventrules.io/{name}" for name in recorded} <= {*body["metadata"]["labels"]}


def assert_no_change_is_lost(history):
    """Only what happens while no engine watches may be missed."""
    names, server, world = {each.name for each in history.rules}, history.server, history.world
    if history.happened["crash"]:
        return
    for body in server.objects.values() if "update" in names else ():
        lines = (line.split() for line in world.logged("update"))
        changes = [(old, new) for uid, old, new in lines if uid == body["metadata"]["uid"]]
        assert all(earlier[1] == later[0] for earlier, later in pairwise(changes))
        assert not changes or changes[-1][1] == body["data"]["n"]
        assert changes or history.upsets or body["data"]["n"] == body["data"]["first"]
    if "delete" in names and not history.upsets:
        assert sorted(world.logged("delete")) == sorted(
            b["metadata"]["uid"] for b in server.deleted
        )


def play(seed):
    history = History(seed)
    virtual_time.run(history.play())
    try:
        assert not any("internal error" in message for message in history.world.failures())
        assert {(each.queued, each.failing) for each in history.status} == {(0, 0)}
        assert_nothing_is_stale(history)
        assert_nothing_is_repeated(history)
        assert_no_match_is_lost(history)
        assert_no_change_is_lost(history)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {[each.name for each in history.rules]}, {history.happened}")
        raise
    return history.happened + Counter(conflict=history.server.conflicts)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_nothing_is_lost_repeated_or_stale(batch):
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    happened = sum(map(play, seeds), Counter())
    assert set(happened) == {"refused", "lost", "late", "conflict", "crash", "edit", "cut"}
