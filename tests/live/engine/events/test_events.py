"""When ADD, UPDATE, DELETE and SYNC fire, and when they do not."""

import pytest

from tests.support.engine_rules import LOG_VALUE, STAMP, logged, rule, wait_for_line
from tests.support.faults import Before, Expire, Respond
from tests.support.waiting import wait_for

LABEL = "done.eventrules.io/r"
ON = {"pick": "yes"}
CHANGE = {"log": "{{ object.metadata.name }} {{ oldObject.data.value }}>{{ object.data.value }}"}


def relist(proxy, meanwhile=lambda: None):
    """Makes the engine miss what happens meanwhile, and list again."""
    outage = proxy.inject(Respond(429), watch=True, times=None)
    proxy.cut_watches()
    meanwhile()
    proxy.inject(Expire(), watch=True, times=2)  # The second is for the replay.
    watch_after_list = proxy.inject(Before(lambda: None), watch=True)
    outage.remove()
    wait_for(lambda: watch_after_list.hits)


@pytest.mark.parametrize("label", [True, False])
@pytest.mark.parametrize("trigger", [LOG_VALUE, {"patch": {"data": {"n": "{{ object.data.n }}+"}}}])
def test_add_fires_once_when_the_object_first_matches(engines, maps, trigger, label):
    engine = engines.start(rule(trigger, filter={"labels": ON}, label=label))
    maps.create("a", n="0")
    maps.label("a", ON)
    engine.wait_for_actions()
    maps.label("a", {"pick": "no"})
    maps.label("a", ON)
    maps.create("later", ON, n="0")
    engine.wait_for_actions(2)
    assert engine.stop().names() == ["a", "later"]
    assert (LABEL in maps.labels("a")) == label


def test_a_copied_label_does_not_count(engines, maps):
    maps.create("a")
    engines.once(rule(STAMP))
    maps.create("copy", maps.labels("a"))
    assert engines.once(rule(STAMP)).names() == ["copy"]


def test_editing_a_rule_does_not_fire_it_again_but_renaming_does(engines, maps):
    maps.create("a")
    engines.once(rule(STAMP))
    engine = engines.once(rule(LOG_VALUE) + rule(LOG_VALUE, name="renamed"))
    assert [line["rule"] for line in engine.actions()] == ["renamed"]


def test_a_stripped_label_is_reported_and_not_fought_over(engines, maps, proxy):
    maps.create("a")
    engine = engines.start(rule(STAMP))
    engine.wait_for_actions()
    maps.patch("a", {"metadata": {"labels": None}, "data": None})
    engine.wait_for_log("label was removed")
    maps.create("later")
    engine.wait_for_actions(2)
    assert (engine.stop().names(), len(proxy.writes())) == (["a", "later"], 2)


def test_a_firing_whose_triggers_are_all_skipped_leaves_no_label(engines, maps):
    maps.create("a")
    maps.create("later", value="1")
    engine = engines.start(rule({**STAMP, "when": "object.data.value"}))
    engine.wait_for_actions()
    assert maps.labels("a") == {}
    maps.set("a", value="1")
    assert [line["target"]["name"] for line in engine.wait_for_actions(2)] == ["later", "a"]


def test_once_per_fires_for_each_new_value_across_downtime(engines, maps):
    rules = rule(LOG_VALUE, oncePer="object.data.value")
    maps.create("a", value="1")
    engine = engines.start(rules)
    wait_for_line(engine, "a ADD 1")
    maps.set("a", other="x")
    maps.set("a", value="2")
    wait_for_line(engine, "a ADD 2")
    maps.set("a", value="1")
    engine.wait_for_actions(3)
    assert logged(engine.stop()) == ["a ADD 1", "a ADD 2", "a ADD 1"]
    assert logged(engines.once(rules)) == []
    maps.set("a", value="3")
    assert logged(engines.once(rules)) == ["a ADD 3"]


def test_skip_first_fires_only_on_later_values(engines, maps):
    rules = rule(LOG_VALUE, oncePer="object.data.value", skipFirst=True)
    maps.create("a", value="1")
    assert logged(engines.once(rules)) == []
    maps.set("a", value="2")
    assert logged(engines.once(rules)) == ["a ADD 2"]


def test_adding_once_per_to_a_rule_fires_nothing_again(engines, maps):
    maps.create("a", value="1")
    engines.once(rule(LOG_VALUE))
    engine = engines.start(rule(LOG_VALUE, oncePer="object.data.value"))
    wait_for(lambda: "-" in maps.labels("a")[LABEL])
    maps.set("a", value="2")
    engine.wait_for_actions()
    assert logged(engine.stop()) == ["a ADD 2"]


def test_update_fires_on_changes_alone(engines, maps, proxy):
    maps.create("a", ON, value="0")
    maps.create("b", value="0")
    engine = engines.start(rule(CHANGE, events="update", filter={"labels": ON}))
    maps.create("later", ON, value="0")
    maps.label("a", {"done.eventrules.io/other": "u1"})
    relist(proxy)
    maps.patch("b", {"metadata": {"labels": ON}, "data": {"value": "1"}})
    wait_for_line(engine, "b 0>1")
    relist(proxy, lambda: [maps.set("a", value=value) for value in "12"])
    wait_for_line(engine, "a 1>2")
    assert (logged(engine.stop()), proxy.writes()) == (["b 0>1", "a 0>1", "a 1>2"], [])


def test_a_rules_own_write_is_no_update(engines, maps):
    maps.create("a", value="0", n="")
    maps.create("later", value="0", n="")
    count = {"patch": {"data": {"n": "{{ object.data.n }}+"}}}
    engine = engines.start(rule(count, CHANGE, events="UPDATE"))
    for name, value in ("a", "1"), ("a", "2"), ("later", "1"):
        maps.set(name, value=value)
        wait_for_line(engine, f"{name} {int(value) - 1}>{value}")
    assert (maps.data("a")["n"], len(logged(engine.stop()))) == ("++", 3)


def test_a_change_during_a_firing_fires_afterwards(engines, maps, endpoint):
    maps.create("a", value="0")
    engine = engines.start(rule({"http": {"url": endpoint.url}}, CHANGE, events="UPDATE"))
    endpoint.hang()
    maps.set("a", value="1")
    wait_for(lambda: endpoint.requests)
    maps.set("a", value="2")
    endpoint.release()
    wait_for_line(engine, "a 1>2")
    assert logged(engine) == ["a 0>1", "a 1>2"]


def test_delete_fires_for_real_deletions_of_what_matched_last(engines, maps, proxy):
    for name in ("gone", "left", "missed", "replaced"):
        maps.create(name, ON, value="1")
    engine = engines.start(rule(LOG_VALUE, events="DELETE", filter={"labels": ON}))
    maps.label("left", {"pick": "no"})
    maps.delete("left")
    maps.set("missed", value="2")
    maps.delete("gone")
    wait_for_line(engine, "gone DELETE 1")
    relist(
        proxy,
        lambda: (maps.delete("missed"), maps.delete("replaced"), maps.create("replaced", ON)),
    )
    engine.wait_for_actions(3)
    relist(proxy)
    assert sorted(logged(engine.stop())) == [
        "gone DELETE 1",
        "missed DELETE 2",
        "replaced DELETE 1",
    ]
    assert proxy.writes() == []


def test_one_rule_can_follow_a_whole_life(engines, maps):
    engine = engines.start(rule(LOG_VALUE, events=["ADD", "UPDATE", "DELETE"]))
    maps.create("a", value="1")
    wait_for(lambda: maps.labels("a"))
    maps.set("a", value="2")
    wait_for_line(engine, "a UPDATE 2")
    maps.delete("a")
    wait_for_line(engine, "a DELETE 2")
    assert logged(engine.stop()) == ["a ADD 1", "a UPDATE 2", "a DELETE 2"]


def test_sync_keeps_something_true_without_a_label(engines, maps, proxy):
    maps.create("a")
    engine = engines.start(rule(STAMP, events="SYNC"))
    engine.wait_for_actions(1)
    maps.set("a", stamp="no")
    engine.wait_for_actions(2)
    maps.set("a", value="1")
    engine.wait_for_actions(1, "unchanged")
    assert (maps.data("a")["stamp"], maps.labels("a")) == ("yes", {})
    assert (len(engine.stop().actions()), len(proxy.writes())) == (3, 2)
