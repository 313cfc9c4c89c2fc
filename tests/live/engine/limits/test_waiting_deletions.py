"""Items of a `list` that wait for the limit on removals are cheap to delete, and never stale."""

import pytest

from tests.support.engine_rules import rule
from tests.support.faults import Before, CountObjects
from tests.support.operations import LISTEN, Listener

WORKER = {"role": "worker"}
SPENT = "workers[?data.state == 'spent']"
ALL_BUT_THE_NEWEST_TWO = "sort_by(workers, &metadata.name)[:-2]"


def clearing(items, when=None, **keys):
    """While the ConfigMap `boss` says so, it deletes these items."""
    return rule(
        {"forEach": items, "target": "item", "delete": {}} | ({"when": when} if when else {}),
        filter={"prefix": "boss", "when": "object.data.clear"},
        context={"workers": {"list": {"resource": "configmaps", "labels": WORKER}}},
        **keys,
    )


def create_workers(maps, count):
    maps.create("boss", clear="yes")
    for number in range(count):
        maps.create(f"w{number}", WORKER, state="spent")


def wait_until_idle(engine):
    engine.wait_for_actions()
    Listener(engine).wait_for("queue_depth", 0, rule="r")


@pytest.mark.parametrize("items", ["workers", SPENT])
def test_a_deletion_reads_few_objects_however_long_the_list(engines, maps, proxy, items):
    create_workers(maps, 200)
    proxy.inject(read := CountObjects(), "GET", "/configmaps", times=None)
    engine = engines.start(clearing(items))
    first = len(engine.wait_for_actions())
    before = read.objects
    engine.wait_for_actions(first + 3)
    assert before >= 200
    assert (read.objects - before) / 3 <= 10


@pytest.mark.parametrize(
    ("items", "when", "change"),
    [
        ("workers", None, {"metadata": {"labels": None}}),
        ("workers", "item.data.state == 'spent'", {"data": {"state": "busy"}}),
        (SPENT, None, {"data": {"state": "busy"}}),
    ],
    ids=["selector", "when", "forEach"],
)
def test_a_waiting_item_that_stops_matching_is_kept(engines, maps, proxy, items, when, change):
    def change_the_others():
        maps.patch("w1", change)
        maps.set("w2", note="it still matches")

    create_workers(maps, 3)
    proxy.inject(Before(change_the_others), "DELETE")
    wait_until_idle(engines.start(clearing(items, when), *LISTEN))
    assert maps.names() == ["boss", "w1"]


def test_waiting_items_are_kept_once_the_watched_object_stops_matching(engines, maps, proxy):
    create_workers(maps, 3)
    proxy.inject(Before(lambda: maps.set("boss", clear=None)), "DELETE")
    wait_until_idle(engines.start(clearing(SPENT), *LISTEN))
    assert maps.names() == ["boss", "w1", "w2"]


def test_waiting_items_that_become_the_newest_two_are_kept(engines, maps, proxy):
    create_workers(maps, 6)
    proxy.inject(Before(lambda: [maps.delete(name) for name in ("w4", "w5")]), "DELETE")
    wait_until_idle(engines.start(clearing(ALL_BUT_THE_NEWEST_TWO), *LISTEN))
    assert maps.names() == ["boss", "w2", "w3"]


def test_the_next_item_is_judged_after_its_wait(engines, maps):
    create_workers(maps, 4)
    rules = clearing(ALL_BUT_THE_NEWEST_TWO, limit={"count": 1, "per": "3s"})
    engine = engines.start(rules, *LISTEN)
    Listener(engine).wait_for("actions_total", 1, rule="r", outcome="done")
    maps.delete("w3")
    wait_until_idle(engine)
    assert maps.names() == ["boss", "w1", "w2"]
