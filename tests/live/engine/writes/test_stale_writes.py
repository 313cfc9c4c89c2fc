"""Nothing stale is written, and a conflict is no failure."""

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, create_copy, logged, rule
from tests.support.faults import Before, Hold, HoldReply
from tests.support.waiting import wait_for

COPY_VALUE = {"patch": {"data": {"copy": "{{ object.data.value }}"}}}
JSON_COPY = {"jsonPatch": [{"op": "add", "path": "/data/copy", "value": "{{ object.data.value }}"}]}
WANTED = {"when": "object.data.value == 'wanted'"}
ROOMY = {"count": 100, "per": "1s"}


@pytest.mark.parametrize("trigger", [COPY_VALUE, JSON_COPY])
def test_a_conflict_is_planned_again_on_the_fresh_object(engines, maps, proxy, trigger):
    maps.create("a", value="old")
    proxy.inject(Before(lambda: maps.set("a", value="new")), "PATCH")
    assert engines.once(rule(trigger, retry={"attempts": 1})).status == 0
    assert maps.data("a") == {"value": "new", "copy": "new"}
    assert [write.status for write in proxy.writes()] == [409, 200]


@pytest.mark.parametrize("trigger", [STAMP, JSON_COPY, {"delete": {}}])
def test_an_object_that_stops_matching_is_left_alone(engines, maps, proxy, trigger):
    maps.create("a", value="wanted")
    proxy.inject(Before(lambda: maps.set("a", value="spared")), path="/configmaps/a")
    engine = engines.once(rule(trigger, filter=WANTED, limit=ROOMY))
    assert (engine.status, engine.actions()) == (0, [])
    assert (maps.data("a"), maps.labels("a")) == ({"value": "spared"}, {})


@pytest.mark.parametrize("trigger", [STAMP, JSON_COPY, {"delete": {}}, LOG_VALUE])
def test_a_replacement_is_not_taken_for_the_original(engines, maps, proxy, trigger):
    maps.create("a", value="wanted")
    replace = Before(lambda: (maps.delete("a"), maps.create("a", value="other")))
    proxy.inject(replace, path="/configmaps/a")
    engine = engines.once(rule(trigger, filter=WANTED, limit=ROOMY))
    assert (engine.status, len(proxy.writes())) == (0, 1)
    assert (maps.data("a"), maps.labels("a")) == ({"value": "other"}, {})


def test_a_vanished_object_ends_the_work_except_what_goes_out(engines, maps, proxy, endpoint):
    maps.create("a")
    proxy.inject(Before(lambda: maps.delete("a")), "PATCH")
    engine = engines.once(rule(STAMP, create_copy(), {"http": {"url": endpoint.url}}, LOG_VALUE))
    assert [line["trigger"] for line in engine.actions()] == ["http", "log"]
    assert (engine.status, len(proxy.writes()), maps.names()) == (0, 1, [])


def test_an_object_that_is_gone_before_its_turn_is_still_told_of(engines, maps, proxy):
    engine = engines.start(rule(LOG_VALUE, filter=WANTED))
    proxy.pause_watches()
    maps.create("a", value="wanted")
    maps.delete("a")
    proxy.resume_watches()
    engine.wait_for_actions()
    assert logged(engine.stop()) == ["a ADD wanted"]


def test_conflicts_spend_no_attempts_until_there_is_a_long_run(engines, maps, proxy):
    maps.create("a", value="0")
    busy = Before(lambda: maps.set("a", value=str(len(proxy.requests))))
    proxy.inject(busy, "PATCH", times=25)
    assert engines.once(rule(STAMP, retry={**QUICK_RETRY, "attempts": 1})).names() == ["a"]

    maps.create("b", value="0")
    busy = Before(lambda: maps.set("b", value=str(len(proxy.requests))))
    proxy.inject(busy, "PATCH", times=None)
    [failure] = engines.once(rule(STAMP, retry=QUICK_RETRY)).actions("failed")
    assert "changes again" in failure["message"]


@pytest.mark.parametrize("fault", [Hold, HoldReply])
def test_an_update_during_our_patch_gives_one_firing(engines, maps, proxy, fault):
    proxy.inject(hold := fault(), "PATCH")
    engine = engines.start(rule(LOG_VALUE, STAMP))
    maps.create("a")
    wait_for(lambda: hold.arrived)
    maps.set("a", value="new")
    maps.create("later")
    engine.wait_for_actions(trigger="patch")
    hold.release()
    engine.wait_for_actions(2, trigger="patch")
    assert logged(engine.stop()) == ["a ADD -", "later ADD -"]
    assert maps.data("a") == {"value": "new", "stamp": "yes"}


def test_the_label_alone_cannot_conflict(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Before(lambda: maps.set("a", value="new")), "PATCH")
    engines.once(rule(LOG_VALUE))
    assert [write.status for write in proxy.writes()] == [200]
    assert list(maps.labels("a")) == ["done.eventrules.io/r"]


def test_a_changed_target_is_looked_up_again(engines, maps, proxy):
    maps.create("a")
    maps.create("counter", value="1")
    proxy.inject(Before(lambda: maps.set("counter", value="2")), "PATCH", "/counter")
    append = {"target": "counter", "patch": {"data": {"value": "{{ counter.data.value }}+"}}}
    context = {"counter": {"get": {"resource": "configmaps", "name": "counter"}}}
    engines.once(rule(append, filter={"prefix": "a"}, context=context))
    assert maps.data("counter") == {"value": "2+"}
