"""The resources of one rule take turns at its limit. Time is virtual."""

import asyncio
from collections import defaultdict

import pytest

from eventrules.engine.limits.rate_limit import WHOLE_RULE, RateLimit, RuleBudget
from eventrules.language.rules.rule import Limit
from tests.support.virtual_time import monotonic, on_virtual_time

VALUE = "0123456789ab"
BY = object()  # The budget asks only whether there is an expression.
LIMITS = {
    "whole": (Limit(1, 2), [WHOLE_RULE]),
    "burst": (Limit(4, 8), [WHOLE_RULE]),
    "removals": (None, [WHOLE_RULE]),
    "by": (Limit(1, 2, BY), [VALUE]),
    "by and removals": (Limit(1, 2, BY), [VALUE, WHOLE_RULE]),
    "removals and by": (Limit(100, 2, BY), [VALUE, WHOLE_RULE]),
}


class Resource:
    """Stands in for a controller, whose objects take `seconds` to come to their step."""

    def __init__(self, budget, shares, served, seconds=0.0):
        self._woken = defaultdict(asyncio.Event)
        self._limit = RateLimit(lambda key: self._woken[key].set(), budget)
        self._shares, self._served, self._seconds = shares, served, seconds
        self._tasks = []

    def add(self, *keys):
        self._tasks += [asyncio.create_task(self._fire(key)) for key in keys]

    async def _fire(self, key):
        await asyncio.sleep(self._seconds)
        while not self._limit.take(key, self._shares):
            await self._woken[key].wait()
            self._woken[key].clear()
            await asyncio.sleep(self._seconds)
        self._served.append(key)


def budget_with(limit):
    budget = RuleBudget(monotonic)
    budget.set_limit(limit)
    return budget


def keys(letter, count=60):
    return [f"{letter}{number:02}" for number in range(count)]


@pytest.mark.parametrize("seconds", [0.0, 0.7], ids=["as quick", "slower"])
@pytest.mark.parametrize(("limit", "shares"), LIMITS.values(), ids=LIMITS)
@on_virtual_time
async def test_resources_take_turns(limit, shares, seconds):
    budget, served = budget_with(limit), []
    Resource(budget, shares, served).add(*keys("a", 200))
    Resource(budget, shares, served, seconds).add(*keys("b"))
    await asyncio.sleep(130)
    assert len(served) >= 52
    assert 23 <= sum(key.startswith("b") for key in served[4:52]) <= 25


@on_virtual_time
async def test_new_objects_do_not_overtake_those_that_wait():
    budget, served = budget_with(Limit(1, 0.03)), []
    busy, quiet = (Resource(budget, [WHOLE_RULE], served) for _ in range(2))
    busy.add("first")
    quiet.add(*keys("b", 5))
    for key in keys("a", 100):
        await asyncio.sleep(0.01)
        busy.add(key)
    in_turn = [key for pair in zip(keys("b", 5), keys("a", 5), strict=True) for key in pair]
    assert served[:11] == ["first", *in_turn]


async def line_of(*names):
    """The limit allows one an hour, and has just called the first of these."""
    woken = []
    limit = RateLimit(woken.append, budget_with(Limit(1, 3600)))
    for name in ("before", *names):
        limit.take(name, [WHOLE_RULE])
    await asyncio.sleep(3600.1)
    assert woken == [names[0]]
    return limit, woken


@on_virtual_time
async def test_the_token_of_an_object_that_no_longer_matches_passes_on_at_once():
    limit, woken = await line_of("a", "b")
    limit.leave("a")
    await asyncio.sleep(0.1)
    assert woken == ["a", "b"]


@on_virtual_time
async def test_an_object_that_does_not_come_is_woken_again_and_loses_its_token_but_not_its_place():
    limit, woken = await line_of("a", "b", "c")
    await asyncio.sleep(6)
    assert woken == ["a", "a", "b"]
    assert [bool(limit.take(key, [WHOLE_RULE])) for key in "ab"] == [False, True]
    await asyncio.sleep(3601)
    assert woken[3:] == ["a"]


@on_virtual_time
async def test_a_conflict_does_not_cost_an_object_its_turn():
    limit, _ = await line_of("a", "b")
    refund = limit.take("a", [WHOLE_RULE])
    refund()
    assert limit.take("a", [WHOLE_RULE])
