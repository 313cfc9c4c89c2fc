"""SYNC and its resyncs, through failures and refusals."""

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, logged, rule, wait_for_line
from tests.support.faults import Before

SITE = {"site": {"get": {"resource": "configmaps", "name": "site"}}}
ONLY_A = {"prefix": "a"}
NOT_BAD = [{"that": "object.data.value != 'bad'", "message": "it is bad"}]


def test_a_resync_still_comes_after_an_event_that_changes_nothing(engines, maps):
    maps.create("a")
    keys = {"filter": {**ONLY_A, "when": "length(site.data)"}, "context": SITE}
    engine = engines.start(rule(LOG_VALUE, events="SYNC", watch={"resync": "2s"}, **keys))
    engine.wait_for_actions(1, "failed")
    maps.label("a", {"done.eventrules.io/other": "x"})
    maps.create("site", value="1")
    wait_for_line(engine, "a SYNC -")


def test_going_back_to_a_synced_state_undoes_half_a_firing(engines, maps, endpoint):
    maps.create("a", value="1")
    endpoint.reply_with(200, 400)
    engine = engines.start(rule(LOG_VALUE, {"http": {"url": endpoint.url}}, events="SYNC"))
    engine.wait_for_actions(2)
    maps.set("a", value="2")
    engine.wait_for_actions(1, "failed")
    maps.set("a", value="1")
    engine.wait_for_actions(5)
    assert logged(engine) == ["a SYNC 1", "a SYNC 2", "a SYNC 1"]


@pytest.mark.parametrize("event", ["SYNC", "UPDATE"])
def test_a_later_change_runs_the_triggers_that_an_overtaken_firing_ran(engines, maps, proxy, event):
    maps.create("a")
    copy = {"patch": {"data": {"copy": "{{ object.data.value }}"}}}
    proxy.inject(Before(lambda: maps.set("a", value="bad")), "PATCH")
    keys = {"filter": {"when": "object.data.value"}, "checks": NOT_BAD}
    engine = engines.start(rule(LOG_VALUE, copy, events=event, **keys))
    maps.set("a", value="1")
    engine.wait_for_actions(1, "refused")
    maps.set("a", value="2")
    engine.wait_for_actions(trigger="patch")
    assert logged(engine) == [f"a {event} 1", f"a {event} 2"]


@pytest.mark.parametrize("keys", [{"events": "SYNC"}, {"oncePer": "object.data.value"}])
def test_a_version_that_came_between_two_tries_gets_its_own(engines, maps, endpoint, keys):
    maps.create("a", value="1")
    endpoint.reply_with(500, 400)
    call = {"http": {"url": endpoint.url, "body": ["{{ object.data.value }}"]}}
    engine = engines.start(
        rule(call, retry={**QUICK_RETRY, "delay": "1s", "maxDelay": "1s"}, **keys)
    )
    engine.wait_for(lambda: endpoint.requests)
    maps.set("a", value="2")
    engine.wait_for_actions(trigger="http")
    assert endpoint.requests[-1].json == ["2"]
