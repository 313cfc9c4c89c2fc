from dataclasses import replace

import pytest

from tests.soak.event_ledger import (
    Delivery,
    EventBalance,
    Life,
    balance_deletions,
    balance_updates,
)
from tests.soak.gaps import Gap, Watch, gaps_in
from tests.soak.result import Events

GAP = Gap(after=10, until=20)


def update(old, new, key=None, pod="a"):
    return Delivery("UPDATE", pod, f"v{new}", new, key or f"key-{new}", old)


def deletion(pod, key="key"):
    return Delivery("DELETE", pod, "v", 0, key)


@pytest.mark.parametrize(
    ("deliveries", "expected"),
    [
        ([update(0, 1), update(1, 2), update(2, 3)], {}),
        ([update(0, 3), deletion("a")], {}),
        ([update(1, 3)], {"lost": ["a:1"]}),
        ([update(0, 1), update(2, 3)], {"lost": ["a:2"]}),
        ([update(0, 2)], {"lost": ["a:3"]}),
        ([update(0, 2), update(0, 1), update(0, 3)], {"repeated": ["a:1", "a:1", "a:2"]}),
        ([update(0, 3), update(2, 3, "other")], {"repeated": ["a:3"], "rekeyed": ["a@v3"]}),
        ([update(0, 3), update(3, 2)], {"stray": ["a:3>2"]}),
        ([update(0, 3), update(3, 4), update(0, 1, pod="b")], {"stray": ["a:3>4", "b:0>1"]}),
    ],
)
def test_updates_must_cover_each_step(deliveries, expected):
    lives = {"a": Life(1, [2, 3, 4])}
    assert balance_updates(lives, deliveries, []) == EventBalance(3, **expected)


@pytest.mark.parametrize(
    ("life", "lost", "missed"),
    [
        (Life(10, [15]), ["a:1"], []),
        (Life(10, [15], 21), ["a:1"], []),
        (Life(11, [20, 21]), ["a:2"], ["a:1"]),
        (Life(5, [10, 11], 20), ["a:1"], ["a:2"]),
    ],
)
def test_a_gap_hides_only_the_steps_of_a_pod_that_came_or_went_in_it(life, lost, missed):
    balance = balance_updates({"a": life}, [], [GAP])
    assert (balance.lost, balance.missed) == (lost, missed)


@pytest.mark.parametrize(
    ("reported", "paused", "lost"),
    [
        (["b"], [], ["a:1", "a:2", "a:4"]),
        (["a"], ["a:1", "a:2"], ["a:4"]),
        (["a", "a"], ["a:1", "a:2", "a:4"], []),
    ],
)
def test_each_run_of_steps_that_a_pause_lost_must_be_reported(reported, paused, lost):
    balance = balance_updates({"a": Life(1, [2, 3, 4, 5])}, [update(2, 3)], [], reported)
    assert (balance.paused, balance.lost) == (paused, lost)


def test_steps_in_a_gap_use_up_no_report_of_a_pause():
    balance = balance_updates({"a": Life(11, [12, 21, 22])}, [update(1, 2)], [GAP], ["a"])
    assert (balance.missed, balance.paused, balance.lost) == (["a:1"], ["a:3"], [])


def test_each_deletion_that_a_pause_lost_must_be_reported():
    lives = {name: Life(1, deleted=2) for name in ("reported", "silent")}
    balance = balance_deletions(lives, [], [], ["reported"])
    assert (balance.paused, balance.lost) == (["reported"], ["silent"])


def test_each_deletion_is_accounted_for():
    lives = {name: Life(1, deleted=2) for name in ("once", "never", "twice", "two-keys")}
    lives |= {
        "alive": Life(1),
        "left-alone": Life(1),
        "came-and-went": Life(11, deleted=20),
        "came": Life(11, deleted=21),
        "went": Life(10, deleted=20),
        "in-two-gaps": Life(15, deleted=35),
    }
    deliveries = [*map(deletion, ["once", "twice", "twice", "two-keys", "alive"])]
    deliveries += [deletion("two-keys", "other"), update(0, 1, pod="never")]
    assert balance_deletions(lives, deliveries, [GAP, Gap(30, 40)]) == EventBalance(
        made=8,
        lost=["never", "came", "went", "in-two-gaps"],
        missed=["came-and-went"],
        repeated=["twice", "two-keys"],
        rekeyed=["two-keys"],
        stray=["alive"],
    )


@pytest.mark.parametrize(
    ("watches", "gaps"),
    [
        pytest.param([Watch(10), Watch(20)], [], id="no 410"),
        pytest.param([Watch(10, True), Watch(10), Watch(20)], [], id="the next try works"),
        pytest.param([Watch(10, True)], [], id="no list yet"),
        pytest.param([Watch(10, True), Watch(10, True), Watch(20), Watch(30)], [GAP], id="a list"),
        pytest.param([Watch(10, True), Watch(5), Watch(20)], [GAP], id="an older watch between"),
    ],
)
def test_a_gap_goes_from_an_expired_watch_to_the_next(watches, gaps):
    assert gaps_in(watches) == gaps


@pytest.mark.parametrize("kind", ["updates", "deletions"])
def test_what_fails_a_run(kind):
    def passes(balance, **changes):
        events = Events(EventBalance(2), EventBalance(2), 1, ["a gap"], [])
        return replace(events, **{kind: balance}, **changes).is_clean

    assert passes(EventBalance(2, repeated=["a"], missed=["b"]))
    for fault in ("lost", "rekeyed", "stray"):
        assert not passes(EventBalance(2, **{fault: ["a"]}))
    assert not passes(EventBalance(2, missed=["b"]), gap_warnings=[])
    assert not passes(EventBalance(2), loss_warnings=["events were lost"])
    assert not passes(EventBalance(2, missed=["a", "b"]))
    assert not passes(EventBalance(2, missed=["a"], paused=["b"]))
    assert not passes(EventBalance(0))
