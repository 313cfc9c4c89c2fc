"""Wherever a handover falls, no UPDATE or DELETE is lost in silence, and only a crash repeats one.

Each seed draws some rules, and a history of changes, faults and handovers. To see one history
again, call `play` with its seed.
"""

import asyncio
import json
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from tests.support import virtual_time
from tests.support.engine_rules import rule
from tests.support.model import Server, World, parse

BATCHES, SEEDS_PER_BATCH, STEPS = 4, 250, 16
LINE = "{{ event }} {{ object.metadata.uid }} {{ oldObject.data.n || '-' }} {{ object.data.n }}"
CALL = {"http": {"url": "http://model", "body": {"line": LINE}}}
COPY = {"patch": {"data": {"copy": "{{ object.data.n }}"}}}
TWO_LISTS = "made up from two lists"

RULES = parse(
    rule({"log": LINE}, name="update", events="UPDATE")
    + rule(
        {"log": "DELETE {{ object.metadata.uid }} - {{ object.data.n }}"},
        name="delete",
        events="DELETE",
    )
    + rule(CALL, name="both", events=["UPDATE", "DELETE"])
    + rule(COPY, name="writer", events="UPDATE")
)
UPSETS = [
    ["sigterm"],
    ["regain"],
    ["crash"],
    ["sigterm", "regain", "cut_watches", "edit"],
    ["sigterm", "regain", "cut_watches", "edit", "crash"],
    ["sigterm", "regain", "restart"],
    ["sigterm", "crash", "compact"],
    ["sigterm", "compact", "restart"],
]


class Handovers:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rules = self.random.sample(RULES, self.random.choice([1, 1, 2, 3]))
        self.names = {each.name for each in self.rules}
        self.fault_rate = self.random.choice([0, 0.3, 0.8])
        self.upsets = self.random.choice(UPSETS)
        self.happened = Counter()
        self.server = Server(lambda: self.random.choice([0.001, 0.01, 0.2]), self._fault)
        self.world = World(self.server, self.rules, self.random.choice([2, 32]))
        self.n = 0

    async def play(self):
        for name in "ab":
            self.server.create(name, n="0", first="0")
        async with self.world as world:
            await asyncio.sleep(1)
            self.saved = world.engine.handover()
            self.server.list_seconds = self.random.choice([0, 1])
            for _ in range(STEPS):
                if self.random.random() < 0.35:
                    await self._upset(self.random.choice(self.upsets))
                else:
                    self._change()
                await asyncio.sleep(self.random.choice([0, 0.002, 0.05, 0.5]))
                if self.random.random() < 0.4:
                    self.saved = world.engine.handover()
            self.fault_rate = 0
            await asyncio.sleep(300)
            self.status, self.saved = world.engine.status(), world.engine.handover()

    def _fault(self, method):
        """Loses no reply, since a new process could not know such a write for its own."""
        return "refused" if self.random.random() < self.fault_rate else None

    async def _upset(self, upset):
        self.happened[upset] += 1
        world = self.world
        if upset == "sigterm":
            await world.hand_over(self.random.choice([0, 1]), self._meanwhile)
            self.saved = world.engine.handover()
        elif upset == "regain":
            await world.regain(self.random.choice([0, 1]), self._meanwhile)
        elif upset == "crash":
            self._meanwhile()
            await world.take_over(self.saved)
        elif upset == "edit":
            world.edit([replace(each, description=str(self.n)) for each in world.rules])
        else:
            getattr(self.server, upset)()

    def _meanwhile(self):
        for _ in range(self.random.choice([0, 1, 4])):
            self._change()
        for upset in ("restart", "compact"):
            if upset in self.upsets and self.random.random() < 0.3:
                self.happened[upset] += 1
                getattr(self.server, upset)()

    def _change(self):
        self.n += 1
        server, name, n = self.server, self.random.choice("abc"), str(self.n)
        if name not in server.objects:
            server.create(name, n=n, first=n)
        elif self.random.random() < 0.3:
            server.delete(name)
        else:
            server.change(name, {"data": {"n": n}})

    def lines(self, name, event):
        """The uid, old value and new value of each message that arrived."""
        texts = self.world.logged(name)
        if name == "both":
            texts = [json.loads(call.body)["line"] for call in self.world.delivered]
        return [text.split()[1:] for text in texts if text.startswith(event)]

    def is_excused(self, name):
        return any(rule == name and TWO_LISTS not in why for rule, _, why in self.world.losses)

    def had_two_lists(self, name):
        return any(rule == name and TWO_LISTS in why for rule, _, why in self.world.losses)

    @property
    def may_repeat(self):
        return self.happened["crash"] or (self.happened["regain"] and "both" in self.names)


def assert_deletions_arrive(history, name):
    told = Counter(uid for uid, _, _ in history.lines(name, "DELETE"))
    assert history.may_repeat or set(told.values()) <= {1}
    assert told.keys() <= {body["metadata"]["uid"] for body in history.server.deleted}
    for body in () if history.is_excused(name) else history.server.deleted:
        uid, data = body["metadata"]["uid"], body["data"]
        if history.had_two_lists(name):  # What came and went may be missed, as may a last change.
            assert uid in told or data["first"] != "0"
        else:
            assert [uid, "-", data["n"]] in history.lines(name, "DELETE")


def assert_updates_arrive(history, name):
    server = history.server
    for body in [*server.objects.values(), *server.deleted]:
        uid, data = body["metadata"]["uid"], body["data"]
        steps = [(int(old), int(new)) for u, old, new in history.lines(name, "UPDATE") if u == uid]
        if not history.may_repeat:
            assert all(earlier[1] <= later[0] for earlier, later in pairwise(steps))
        may_miss = history.had_two_lists(name) and (data["first"] != "0" or body in server.deleted)
        if not (may_miss or history.is_excused(name)):
            made = {n for old, new in steps for n in range(old, new)}
            assert made == set(range(int(data["first"]), int(data["n"])))


def assert_own_writes_fire_nothing(history):
    for body in history.server.objects.values():
        data = body["data"]
        may_miss = history.is_excused("writer") or history.had_two_lists("writer")
        assert may_miss or data.get("copy", data["first"]) == data["n"]
    if not (history.happened["crash"] or history.happened["regain"]):
        assert "unchanged" not in {r.outcome for r in history.world.reports if r.rule == "writer"}


def play(seed):
    history = Handovers(seed)
    virtual_time.run(history.play())
    try:
        assert not any("internal error" in message for message in history.world.failures())
        assert {(each.queued, each.failing) for each in history.status} == {(0, 0)}
        assert {each.checkpoints[0].objects for each in history.saved.values()} == {()}
        assert history.happened["compact"] or not any(map(history.is_excused, history.names))
        assert history.happened["restart"] or not any(map(history.had_two_lists, history.names))
        for name in history.names & {"delete", "both"}:
            assert_deletions_arrive(history, name)
        for name in history.names & {"update", "both"}:
            assert_updates_arrive(history, name)
        if "writer" in history.names:
            assert_own_writes_fire_nothing(history)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {history.names}, {history.happened}")
        raise
    return history.happened + Counter(loss=len(history.world.losses))


def test_a_deletion_that_is_finished_during_a_replay_is_not_replayed():
    assert play(3621)["cut_watches"]


@pytest.mark.parametrize("batch", range(BATCHES))
def test_no_change_is_lost_or_repeated(batch):
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    happened = sum(map(play, seeds), Counter())
    assert set(happened) == {"loss", *(upset for upsets in UPSETS for upset in upsets)}
