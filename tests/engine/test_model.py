"""Whatever happens in whatever order, nothing is lost, repeated or stale.

Each seed draws some rules, and a history of changes, faults, edits, pauses and crashes, perhaps
with a lagging watch. The rules and their promises are in tests/support/model_rules.py. To see one
history again, call `play` with its seed.
"""

import asyncio
import math
import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest

from tests.support import virtual_time
from tests.support.model import Server, World
from tests.support.model_rules import LISTED, ON, PROMISES, RULES, Record
from tests.support.virtual_time import monotonic

BATCHES, SEEDS_PER_BATCH, STEPS = 8, 220, 12
FAULTS = ["refused", "lost", "late"]
UPSETS = [
    [],
    [],
    ["crash"],
    ["edit"],
    ["cut"],
    ["pause"],
    ["edit", "cut"],
    ["pause", "edit", "crash"],
]


@dataclass
class Pause:
    names: list[str]
    began: float
    ended: float = math.inf


class History:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rules = self.random.sample(RULES, self.random.choice([1, 2, 2, 3]))
        self.names = [each.name for each in self.rules]
        self.fault_rate = self.random.choice([0, 0.2, 0.4])
        self.upsets = self.random.choice(UPSETS)
        self.happened = Counter()
        self.pauses = []
        self.server = Server(lambda: self.random.choice([0.001, 0.01, 0.2]), self._fault)
        self.server.watch_lag = self.random.choice([0, 0, 0, 2])
        self.world = World(self.server, self.rules, self.random.choice([2, 32]))

    async def play(self):
        looked_up = "st" if any(each.context for each in self.rules) else ""
        for name in looked_up:
            self.server.create(name, LISTED, n="0", first="0")
        await asyncio.sleep(-(monotonic() + 2) % 60)  # So that a schedule ticks amid the changes.
        async with self.world as world:
            await asyncio.sleep(1)
            for step in range(1, STEPS + 1):
                if self.upsets and self.random.random() < 0.25:
                    await self._upset(self.random.choice(self.upsets))
                else:
                    if looked_up and self.random.random() < 0.5:
                        self._change(self.random.choice(looked_up), LISTED, str(step))
                    self._change(self.random.choice("ab"), ON, str(step))
                await asyncio.sleep(self.random.choice([0, 0.002, 0.05, 0.5]))
            if world.paused:
                await asyncio.sleep(self.random.choice([0, 3]))
                self._resume()
            self.fault_rate, self.calm_at = 0, monotonic()
            await asyncio.sleep(100)
            self.status = world.engine.status()

    def _fault(self, method):
        if self.random.random() >= self.fault_rate:
            return None
        self.happened[fault := self.random.choice(FAULTS)] += 1
        return fault

    async def _upset(self, upset):
        self.happened[upset] += 1
        if upset == "crash":
            await self.world.crash()
        elif upset == "cut":
            self.server.cut_watches()
        elif upset == "edit":
            retries = (
                (r, replace(r.retry, attempts=r.retry.attempts + 1)) for r in self.world.rules
            )
            self.world.edit([replace(each, retry=retry) for each, retry in retries])
        elif self.world.paused:
            self._resume()
        else:
            names = self.random.sample(self.names, self.random.randint(1, len(self.names)))
            self.world.set_paused(names)
            self.pauses.append(Pause(names, monotonic()))

    def _resume(self):
        self.world.set_paused([])
        self.pauses[-1].ended = monotonic()

    def _change(self, name, labels, n):
        server, choice = self.server, self.random.random()
        if name not in server.objects:
            server.create(name, labels if choice < 0.8 else None, n=n, first=n)
        elif choice < 0.15:
            server.delete(name)
        elif choice < 0.4:
            labels = labels if choice < 0.3 else dict.fromkeys(labels, "no")
            server.change(name, {"metadata": {"labels": labels}})
        elif choice < 0.55:
            server.change(name, {"data": {"doomed": "yes" if choice < 0.5 else None}})
        else:
            server.change(name, {"data": {"n": n}})


def assert_promises_are_kept(record):
    assert record.status.state == "watching"
    assert record.name == "checked" or (record.status.queued, record.status.failing) == (0, 0)
    for pause in record.pauses:
        assert not any(pause.began < time < pause.ended for time in record.acted_at())
    PROMISES[record.name](record)


def play(seed):
    """Returns what happened: faults, upsets, outcomes, and the rules that acted."""
    random.seed(seed)  # For the jitter of retries.
    history = History(seed)
    virtual_time.run(history.play())
    server, world = history.server, history.world
    records = [Record(history, name) for name in history.names]
    try:
        assert not any("internal error" in message for message in world.failures())
        for record in records:
            assert_promises_are_kept(record)
    except AssertionError as error:
        error.add_note(f"seed {seed}: {history.names}, lag {server.watch_lag}, {history.happened}")
        raise
    seen = Counter(conflict=server.conflicts, lag=server.lagged)
    seen.update(f"{report.outcome} outcome" for report in world.reports)
    seen.update(f"rule {record.name}" for record in records if record.acted_at())
    return history.happened + seen


@pytest.mark.parametrize("batch", range(BATCHES))
def test_nothing_is_lost_repeated_or_stale(batch):
    seeds = range(batch * SEEDS_PER_BATCH, (batch + 1) * SEEDS_PER_BATCH)
    happened = set(sum(map(play, seeds), Counter()))
    assert happened >= {*FAULTS, "conflict", "lag", *(each for some in UPSETS for each in some)}
    assert happened >= {"refused outcome", "dropped outcome"}
    assert happened >= {f"rule {name}" for name in PROMISES}
