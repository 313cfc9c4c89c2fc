"""What an ADD has done is not done again, also where no label says so."""

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, logged, rule, wait_for_line
from tests.support.faults import Before, Respond

PER_VALUE = {"oncePer": "object.data.value", "retry": QUICK_RETRY}
ON = {"pick": "yes"}


def lines(engine):
    return [line["message"] for line in engine.actions(trigger="log")]


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_label_that_stays_behind_neither_repeats_nor_hides_a_value(engines, maps, proxy, dry_run):
    maps.create("a", value="1")
    engines.once(rule(LOG_VALUE, **PER_VALUE))
    proxy.inject(Respond(400), "PATCH", times=None)
    engine = engines.start(rule(LOG_VALUE, dryRun=dry_run, **PER_VALUE), "--concurrency=1")
    maps.set("a", value="2")
    maps.create("b", value="0")  # With one worker, its line says that the rule is done with "a".
    engine.wait_for(lambda: "b ADD 0" in lines(engine))
    maps.set("a", other="x")
    maps.create("c", value="0")
    engine.wait_for(lambda: "c ADD 0" in lines(engine))
    assert lines(engine) == ["a ADD 2", "b ADD 0", "c ADD 0"]
    maps.set("a", value="1")
    engine.wait_for(lambda: "a ADD 1" in lines(engine))


def test_a_label_that_admission_refuses_is_no_conflict(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Respond(422), "PATCH", times=None)
    proxy.inject(Before(lambda: maps.set("a", other="x")), "POST", "/events")
    engine = engines.once(rule({"event": {"message": "seen"}}, retry=QUICK_RETRY))
    assert ["injected 422" in line["message"] for line in engine.actions("failed")] == [True]
    assert len(proxy.writes("/configmaps/")) <= 2


def test_an_earlier_value_does_not_fire_after_a_later_one(engines, maps, proxy):
    def wait_for_watch(name):
        maps.create(name)
        engine.wait_for(lambda: name in engine.names(rule="witness"))

    def change_twice():
        maps.set("a", value="2")
        wait_for_watch("w1")
        proxy.pause_watches()
        maps.set("a", value="3")

    def stop_matching():
        maps.label("a", {"pick": "no"})
        proxy.resume_watches()
        wait_for_watch("w2")

    witness = rule(LOG_VALUE, name="witness", label=False, filter={"prefix": "w"})
    rules = rule(LOG_VALUE, STAMP, filter={"labels": ON}, **PER_VALUE) + witness
    engine = engines.start(rules, "--concurrency=2")
    proxy.inject(Respond(500), "PATCH")
    proxy.inject(Before(change_twice), "PATCH")
    last = proxy.inject(Before(stop_matching), "PATCH")
    maps.create("a", ON, value="1")
    engine.wait_for(lambda: last.hits and "w2" in engine.names(rule="witness"))
    for name in "bc":
        maps.create(name, ON, value="0")
        wait_for_line(engine, f"{name} ADD 0")
    assert logged(engine.stop(), "r") == ["a ADD 1", "a ADD 3", "b ADD 0", "c ADD 0"]


@pytest.mark.parametrize("events", [["ADD"], ["ADD", "UPDATE"]])
def test_half_a_firing_is_not_repeated_when_the_object_matches_again(engines, maps, proxy, events):
    count = {"patch": {"data": {"count": "{{ object.data.count }}+"}}}
    note = {"event": {"message": "counted"}}
    keys = {"filter": {"labels": ON}, "events": events}
    engine = engines.start(rule(count, note, STAMP, **keys), "--concurrency=1")
    proxy.inject(Before(lambda: maps.label("a", {"pick": "no"})), "POST", "/events")
    maps.create("a", ON, count="0")
    engine.wait_for_actions(trigger="event")
    for name in "bc":  # Once these are through, the rule has let go of the first.
        maps.create(name, ON, count="0")
        engine.wait_for(lambda name=name: engine.names().count(name) == 3)
    maps.label("a", ON)
    engine.wait_for(lambda: "stamp" in maps.data("a"))
    assert maps.data("a")["count"] == "0+"
