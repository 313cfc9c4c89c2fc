"""`olderThan`, `resync` and `schedule` need no event."""

import json
import time
from datetime import UTC, datetime

from tests.support.engine_rules import LOG_VALUE, logged, rule, wait_for_line

SINCE = {"olderThan": {"age": "1h", "since": "object.data.since"}}


def hour_ago(plus=0):
    return datetime.fromtimestamp(time.time() - 3600 + plus, UTC).isoformat()


def test_older_than_fires_when_the_age_is_reached(engines, maps):
    rules = rule({"log": "{{ time_now_utc() }}"}, filter={"olderThan": "2s"})
    engine = engines.start(rules)
    created = maps.create("a")["metadata"]["creationTimestamp"]
    [line] = engine.wait_for_actions()
    age = datetime.fromisoformat(line["message"]) - datetime.fromisoformat(created)
    assert age.total_seconds() >= 2


def test_the_timer_follows_the_object(engines, maps):
    maps.create("not-begun")
    maps.create("brought-forward", since=hour_ago(plus=3000))
    engine = engines.start(rule(LOG_VALUE, filter=SINCE))
    maps.set("brought-forward", since=hour_ago(plus=1))
    engine.wait_for_actions()
    maps.set("not-begun", since=hour_ago(plus=-5))
    engine.wait_for_actions(2)
    assert engine.names() == ["brought-forward", "not-begun"]


def test_once_does_not_wait_for_a_timer(engines, maps):
    maps.create("old", since=hour_ago(plus=-5))
    maps.create("young", since=hour_ago(plus=3000))
    engine = engines.once(rule(LOG_VALUE, filter=SINCE, events="SYNC", watch={"resync": "1h"}))
    assert (engine.status, engine.names()) == (0, ["old"])


def test_resync_sees_a_change_to_what_is_looked_up(engines, maps):
    maps.create("a")
    context = {"source": {"get": {"resource": "configmaps", "name": "source"}}}
    keys = {"filter": {"prefix": "a", "when": "source"}, "context": context}
    rules = rule({"log": "{{ source.data.value }}"}, events="SYNC", watch={"resync": "1s"}, **keys)
    engine = engines.start(rules)
    maps.create("source", value="1")
    wait_for_line(engine, "1")
    maps.set("source", value="2")
    wait_for_line(engine, "2")
    assert set(logged(engine)) == {"1", "2"}


def test_a_schedule_fires_once_for_each_tick_whatever_restarts(engines, maps):
    maps.create("a")
    watch = {"resource": "configmaps", "namespaces": ["$NS"], "schedule": "@every 2s"}
    append = {"patch": {"data": {"ticks": "{{ object.data.ticks || '' }} {{ tick }}"}}}
    rules = json.dumps({"name": "r", "watch": watch, "triggers": [append]})
    for _ in range(2):
        engine = engines.start(rules)
        engine.wait_for_actions(2)
        engine.kill()
        assert engines.once(rules).status == 0
    ticks = maps.data("a")["ticks"].split()
    assert len(ticks) >= 4
    assert ticks == sorted(set(ticks))
    assert maps.labels("a")["done.eventrules.io/r"].endswith(
        f"-t{datetime.fromisoformat(ticks[-1]).timestamp():.0f}"
    )
