"""In a rule with several events, what becomes of one never hides another."""

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, logged, rule, wait_for_line
from tests.support.faults import Before, Expire, Respond

BOTH = ["ADD", "UPDATE"]
SITE = {"site": {"get": {"resource": "configmaps", "name": "site"}}}


@pytest.mark.parametrize("outcome", ["done", "dry-run"])
def test_an_add_whose_triggers_are_all_skipped_leaves_the_change_to_update(engines, maps, outcome):
    maps.create("a", value="1")
    engine = engines.start(
        rule({**LOG_VALUE, "when": "oldObject"}, events=BOTH, dryRun=outcome == "dry-run")
    )
    maps.set("a", value="2")
    assert engine.wait_for_actions(1, outcome)[0]["message"] == "a UPDATE 2"


def test_an_update_whose_lookup_keeps_failing_is_reported(engines, maps, proxy):
    maps.create("a", value="1")
    lookups = proxy.inject(Respond(500), "GET", "/configmaps/site", times=None)
    keys = {"filter": {"when": ["oldObject", "site"]}, "context": SITE, "retry": QUICK_RETRY}
    engine = engines.start(rule(LOG_VALUE, events=BOTH, **keys))
    maps.set("a", value="2")
    engine.wait_for(lambda: engine.actions("failed") or lookups.hits > 9)
    assert (engine.stop().names("failed"), lookups.hits) == (["a"], 3)


def test_a_refused_update_is_reported_once(engines, maps, proxy):
    maps.create("a", value="1")
    keys = {"filter": {"when": "oldObject"}, "context": SITE, "retry": QUICK_RETRY}
    checks = [{"that": "site", "message": "no site"}]
    engine = engines.start(rule(LOG_VALUE, events=BOTH, checks=checks, **keys))
    maps.set("a", value="2")
    engine.wait_for(lambda: sum(each.path.endswith("/site") for each in proxy.requests) > 3)
    assert engine.stop().names("refused") == ["a"]


def test_an_update_that_is_planned_again_hides_no_add(engines, maps, proxy):
    maps.create("a", value="1")
    note = {"event": {"message": "changed"}, "when": "oldObject"}
    keys = {"filter": {"when": "oldObject || object.data.ready"}, "retry": {"delay": "1s"}}
    engine = engines.start(rule(note, {**LOG_VALUE, "when": "!(oldObject)"}, events=BOTH, **keys))
    refused = proxy.inject(Respond(500), "POST", "/events")
    maps.set("a", value="2")
    engine.wait_for(lambda: refused.hits)
    maps.set("a", ready="yes")
    wait_for_line(engine, "a ADD 2")


def test_a_deletion_that_a_write_met_first_is_found_by_the_next_list(engines, maps, proxy):
    def delete_unseen():
        proxy.pause_watches()
        maps.delete("a")

    proxy.inject(Before(delete_unseen), "PATCH")
    engine = engines.start(rule(STAMP, LOG_VALUE, events=["ADD", "DELETE"]))
    maps.create("a", value="1")
    wait_for_line(engine, "a ADD 1")
    proxy.inject(Expire(), watch=True)
    proxy.cut_watches()
    proxy.resume_watches()
    engine.wait_for_actions(2)
    assert logged(engine.stop()) == ["a ADD 1", "a DELETE 1"]
