"""What becomes of a request that got its 202."""

from functools import partial

import pytest

from tests.support.deliveries import post, webhook_rule
from tests.support.engine_rules import QUICK_RETRY, logged, wait_for_line
from tests.support.operations import Listener
from tests.support.proxy import Respond

SAY = {"log": "{{ event }} {{ request.body.word }}"}
MAKE = {
    "create": {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"generateName": "made-", "namespace": "$NS"},
        "data": {"word": "{{ request.body.word }}"},
    }
}
FOUND = {
    "found": {
        "get": {"resource": "configmaps", "namespace": "$NS", "name": "{{ request.body.word }}"}
    }
}
HELLO = {"word": "hello"}
UNTIL_IT_WORKS = {"delay": "10ms", "maxDelay": "100ms"}


def settle(replicas, engine):
    engine.wait_for(lambda: not replicas.unfinished())


def test_a_request_patches_what_it_names(replicas, maps):
    maps.create("hello")
    stamp = {"target": "found", "patch": {"data": {"by": '{{ request.headers."x-user" }}'}}}
    engine = replicas.lead(webhook_rule(stamp, SAY, context=FOUND))
    assert post(engine, HELLO, headers={"X-User": "{{ ci }}"}).status == 202
    wait_for_line(engine, "REQUEST hello")
    assert maps.data("hello") == {"by": "{{ ci }}"}
    settle(replicas, engine)


def test_a_standby_stores_it_and_the_next_leader_handles_it_once(replicas, maps):
    path = replicas.grant(webhook_rule(MAKE))
    leader = replicas.lead(path)
    standby = replicas.stand_by(path)
    assert post(standby, {"word": "first"}).status == 202
    leader.wait_for_actions()
    leader.stop()
    assert post(standby, {"word": "second"}).status == 202
    standby.wait_for_actions()
    settle(replicas, standby)
    assert sorted(maps.data(name)["word"] for name in maps.names()) == ["first", "second"]
    assert len(standby.actions()) == 1


def test_a_request_that_comes_again_makes_nothing_twice(replicas, cluster, maps):
    engine = replicas.lead(webhook_rule(MAKE, SAY))
    again = {"Idempotency-Key": "one"}
    assert [post(engine, HELLO, headers=again).status for _ in range(2)] == [202, 202]
    settle(replicas, engine)
    assert logged(engine) == ["REQUEST hello"]

    cluster.delete(*replicas.deliveries())  # As after an hour.
    engine.wait_for(lambda: b"already" not in post(engine, HELLO, headers=again).data)
    engine.wait_for_actions(2, trigger="log")
    assert len(maps.names()) == 1
    post(engine, HELLO)
    engine.wait_for_actions(3, trigger="log")
    assert len(maps.names()) == 2


@pytest.mark.parametrize(
    ("keys", "trigger", "outcomes", "lost"),
    [
        ({"filter": {"when": "found"}}, SAY, [], 0),
        ({}, {"when": "found", **SAY}, [], 0),
        ({"checks": {"that": "found", "message": "no such map"}}, SAY, ["refused"], 0),
        ({"filter": {"when": "length(found) > `0`"}}, SAY, ["failed"], 1),
        ({}, {"log": "{{ found.data.word }}"}, ["failed"], 1),
    ],
    ids=["no match", "skipped", "refused", "failed filter", "failed trigger"],
)
def test_whatever_comes_of_it_is_final(replicas, maps, keys, trigger, outcomes, lost):
    rules = webhook_rule(trigger, context=FOUND, retry=QUICK_RETRY, **keys)
    engine = replicas.lead(rules)
    assert post(engine, HELLO).status == 202
    settle(replicas, engine)
    assert [each["outcome"] for each in engine.actions()] == outcomes
    assert Listener(engine).value("lost_events_total", rule="r") == lost

    maps.create("hello", word="late")
    maps.create("next", word="next")
    engine.stop()
    restarted = replicas.lead(rules)
    post(restarted, {"word": "next"})
    settle(replicas, restarted)
    assert [line.split()[-1] for line in logged(restarted)] == ["next"]


def test_a_failing_delivery_holds_up_no_other_and_no_other_rule(replicas, endpoint):
    endpoint.refuse(lambda call: call.json == HELLO)
    call = {"http": {"url": endpoint.url, "body": "{{ request.body }}"}}
    engine = replicas.lead(
        webhook_rule(call, retry={"maxDelay": "200ms"}) + webhook_rule(SAY, name="other")
    )
    post(engine, HELLO)
    engine.wait_for_actions(outcome="failed")
    post(engine, {"word": "next"})
    engine.wait_for(lambda: replicas.unfinished() == ["r"] and len(replicas.deliveries()) == 2)
    endpoint.refuse(None)
    settle(replicas, engine)
    calls = [each for each in endpoint.requests if each.json == HELLO]
    assert len({each.headers["Idempotency-Key"] for each in calls}) == 1
    assert [each.status for each in calls].count(200) == 1
    assert sorted(logged(engine)) == ["REQUEST hello", "REQUEST next"]


def test_one_that_runs_out_of_attempts_is_lost_once(replicas, endpoint):
    endpoint.refuse(lambda call: True)
    engine = replicas.lead(webhook_rule({"http": {"url": endpoint.url}}, retry=QUICK_RETRY))
    post(engine)
    settle(replicas, engine)
    assert (len(endpoint.requests), engine.stderr.count("events were lost")) == (3, 1)


@pytest.mark.parametrize(("when", "status"), [("`true`", 500), ("found", 500), ("`true`", 422)])
def test_a_label_that_cannot_be_written_is_never_given_up(replicas, proxy, when, status):
    rules = webhook_rule(SAY, context=FOUND, filter={"when": when}, retry=QUICK_RETRY)
    engine = replicas.lead(rules)
    proxy.inject(Respond(status), "PATCH", "/controllerrevisions/", times=7)
    post(engine, HELLO)
    settle(replicas, engine)
    assert (len(logged(engine)), "events were lost" in engine.stderr) == (when != "found", False)
    failures = engine.actions("failed")
    assert {(each["event"], str(status) in each["message"]) for each in failures} == {
        ("REQUEST", True)
    }


def test_a_paused_rule_catches_up(replicas, cluster):
    engine = replicas.lead(webhook_rule(SAY))
    (lease,) = cluster.list("coordination.k8s.io/v1", "Lease", replicas.namespace)
    cluster.patch(lease, {"metadata": {"annotations": {"paused.eventrules.io/r": ""}}})
    engine.wait_for_log("rule paused")
    assert post(engine, HELLO).status == 202
    assert replicas.unfinished() == ["r"]
    cluster.patch(lease, {"metadata": {"annotations": {"paused.eventrules.io/r": None}}})
    wait_for_line(engine, "REQUEST hello")


def test_one_that_is_deleted_and_reported_as_lost_is_not_handled_after_all(
    replicas, cluster, endpoint
):
    endpoint.refuse(lambda call: True)
    engine = replicas.lead(webhook_rule({"http": {"url": endpoint.url}}, SAY, retry=UNTIL_IT_WORKS))
    post(engine, HELLO)
    engine.wait_for_actions(outcome="failed")
    cluster.delete(*replicas.deliveries())
    engine.wait_for_log("events were lost")
    endpoint.refuse(None)
    engine.wait_for(lambda: logged(engine) or "firing cancelled" in engine.stderr)
    assert logged(engine) == []


@pytest.fixture
def left_midway(replicas, maps, endpoint):
    """A leader stops after a patch that ends the match. Gives the rule, for a `retry`."""
    stamp = {"target": "found", "patch": {"data": {"by": "r"}}}
    keys = {"context": FOUND, "filter": {"when": "!(found.data.by)"}}
    rule = partial(webhook_rule, stamp, {"http": {"url": endpoint.url}}, **keys)
    maps.create("hello")
    endpoint.refuse(lambda call: True)
    leader = replicas.lead(rule(retry=UNTIL_IT_WORKS))
    post(leader, HELLO)
    leader.wait_for_actions(outcome="failed")
    leader.stop()
    endpoint.refuse(None)
    return rule


def test_the_next_leader_goes_on_after_a_patch_that_ended_the_match(replicas, left_midway):
    engine = replicas.lead(left_midway(retry=QUICK_RETRY))
    settle(replicas, engine)
    assert [(each["trigger"], each["outcome"]) for each in engine.actions()] == [("http", "done")]


def test_one_whose_takeover_keeps_failing_is_lost_once(replicas, left_midway, proxy):
    proxy.inject(Respond(500), "GET", "/configmaps", times=1000)
    engine = replicas.lead(left_midway(retry=QUICK_RETRY))
    settle(replicas, engine)
    assert (engine.actions("done"), engine.stderr.count("events were lost")) == ([], 1)


def test_a_finished_delivery_that_is_restored_from_a_backup_stays_finished(replicas, cluster):
    engine = replicas.lead(webhook_rule(SAY))
    post(engine, HELLO)
    settle(replicas, engine)
    [saved] = replicas.deliveries()
    cluster.delete(saved)
    kept = {key: saved["metadata"][key] for key in ("name", "namespace", "labels")}
    cluster.create(saved | {"metadata": kept})
    post(engine, {"word": "next"})
    wait_for_line(engine, "REQUEST next")
    engine.wait_for(lambda: Listener(engine).value("waiting_deliveries", rule="r") == 0)
    assert sorted(logged(engine)) == ["REQUEST hello", "REQUEST next"]
