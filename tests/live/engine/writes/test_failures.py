"""Retries repeat nothing, lose nothing, and end in something visible."""

from itertools import pairwise

import pytest

from tests.support.engine_rules import LOG_VALUE, QUICK_RETRY, STAMP, create_copy, logged, rule
from tests.support.faults import Before, CutBody, HoldReply, LoseReply, Respond
from tests.support.waiting import wait_for

APPEND = {"jsonPatch": [{"op": "add", "path": "/data/value", "value": "{{ object.data.value }}+"}]}
READ = ["get", "list", "watch"]


def patches(proxy, name=""):
    return [each.status for each in proxy.writes(f"/configmaps/{name}")]


def test_passing_failures_are_retried_and_a_permanent_one_is_not(engines, maps, proxy):
    maps.create("a", key="good")
    maps.create("b", key="not a key")
    proxy.inject(Respond(500), "PATCH", "/configmaps/a", times=2)
    engine = engines.once(rule({"patch": {"data": {"{{ object.data.key }}": "x"}}}))
    assert (patches(proxy, "a"), patches(proxy, "b")) == ([500, 500, 200], [422])
    assert (engine.status, engine.names(), engine.names("failed")) == (1, ["a"], ["b"])
    assert maps.warnings() == [("b", "RuleFailed")]
    assert "patch failed" in engine.stderr and "1 action done, 1 failed." in engine.stderr


def test_a_permanent_failure_gets_one_attempt_per_version(engines, maps, proxy):
    engine = engines.start(rule({"patch": {"data": {"{{ object.data.key }}": "x"}}}))
    maps.create("a", key="not a key")
    engine.wait_for_actions(1, "failed")
    maps.set("a", key="nor is this")
    engine.wait_for_actions(2, "failed")
    maps.set("a", key="good")
    engine.wait_for_actions()
    assert patches(proxy) == [422, 422, 200]


def test_a_misspelt_field_is_a_failure(engines, maps):
    maps.create("a")
    [failure] = engines.once(rule({"patch": {"dta": {"a": "b"}}})).actions("failed")
    assert "dta" in failure["message"]
    assert maps.labels("a") == {}


def test_a_terminating_namespace_is_permanent(engines, maps, proxy, cluster, namespace):
    maps.create("a")
    cluster.delete({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    probe = f"/api/v1/namespaces/{namespace}/secrets", {"metadata": {"name": "probe"}}
    wait_for(lambda: cluster.request("POST", *probe, query={"dryRun": "All"})[0] == 403)
    assert len(engines.once(rule(create_copy())).actions("failed")) == 1
    assert [each.status for each in proxy.writes("/secrets")] == [403]


def test_once_gives_up_after_the_attempts(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Respond(503), "PATCH", times=None)
    engine = engines.once(rule(STAMP, retry=QUICK_RETRY))
    assert (engine.status, patches(proxy), engine.names("failed")) == (1, [503] * 3, ["a"])


def test_a_403_is_reported_once_and_recovers_alone(engines, maps, proxy, cluster, namespace):
    user = cluster.user([{"resources": ["configmaps"], "verbs": READ}], namespace)
    maps.create("a")
    engine = engines.start(rule(STAMP, retry=QUICK_RETRY), kubeconfig=proxy.kubeconfig_for(user))
    engine.wait_for(lambda: len(patches(proxy)) > 6)
    user.grant([{"resources": ["configmaps"], "verbs": ["patch"]}], namespace)
    engine.wait_for_actions()
    assert [line["outcome"] for line in engine.actions()] == ["failed", "done"]
    assert engine.stderr.count("cannot record an Event") == 1


def test_retry_after_is_honoured(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Respond(429, "slow down", {"Retry-After": "1"}), "PATCH", times=2)
    assert engines.once(rule(STAMP, retry=QUICK_RETRY)).names() == ["a"]
    assert [b.time - a.time >= 0.99 for a, b in pairwise(proxy.writes())] == [True, True]


def on_the_create(proxy, fault):
    """A dry run goes first, to see whether the Secret exists."""
    proxy.inject(Before(lambda: None), "POST", "/secrets")
    proxy.inject(fault, "POST", "/secrets")


def test_a_retry_resumes_at_the_trigger_that_failed(engines, maps, proxy, endpoint):
    maps.create("a", value="x")
    endpoint.reply_with(200, 503, 503)
    first, second = ({"http": {"url": f"{endpoint.url}/{n}"}} for n in (1, 2))
    on_the_create(proxy, Respond(500))
    assert engines.once(rule(first, APPEND, second, create_copy(), retry=QUICK_RETRY)).status == 0
    assert [call.path for call in endpoint.requests] == ["/1", "/2", "/2", "/2"]
    assert len({call.headers["Idempotency-Key"] for call in endpoint.requests}) == 2
    assert (maps.data("a"), len(maps.names("Secret"))) == ({"value": "x+"}, 1)


def test_a_failed_item_is_retried_alone(engines, maps, proxy):
    for name in ("boss", "x", "y", "z"):
        maps.create(name, {"role": "boss" if name == "boss" else "worker"})
    proxy.inject(Respond(500), "PATCH", "/configmaps/x", times=2)
    context = {"workers": {"list": {"resource": "configmaps", "labels": "role=worker"}}}
    each = {"forEach": "workers", "target": "item", **STAMP}
    engine = engines.once(rule(each, filter={"prefix": "boss"}, context=context))
    assert engine.names() == ["y", "z", "x"]
    assert [patches(proxy, name) for name in "xyz"] == [[500, 500, 200], [200], [200]]


@pytest.mark.parametrize("fault", [LoseReply, CutBody])
def test_a_create_with_a_lost_reply_makes_one_object(engines, maps, proxy, fault):
    maps.create("a")
    on_the_create(proxy, fault())
    engine = engines.once(rule(create_copy()))
    assert engine.names() == maps.names("Secret") and len(engine.actions()) == 1


@pytest.mark.parametrize("triggers", [[APPEND], [APPEND, LOG_VALUE]])
@pytest.mark.parametrize("events", ["ADD", "UPDATE"])
def test_a_patch_with_a_lost_reply_is_not_made_twice(engines, maps, proxy, events, triggers):
    maps.create("a", value="x")
    proxy.inject(LoseReply(), "PATCH")
    engine = engines.start(rule(*triggers, events=events, filter={"when": "object.data.go"}))
    maps.set("a", go="yes")
    engine.wait_for_actions(len(triggers))
    maps.create("later", value="x")
    maps.set("later", go="yes")
    engine.wait_for_actions(2 * len(triggers))
    assert (maps.data("a")["value"], len(engine.stop().actions())) == ("x+", 2 * len(triggers))


def test_a_crash_in_mid_firing_is_finished_after_the_restart(engines, maps, proxy, endpoint):
    maps.create("a")
    rules = rule(STAMP, {"http": {"url": endpoint.url}}, create_copy(), LOG_VALUE)
    on_the_create(proxy, hold := HoldReply())
    engine = engines.start(rules)
    wait_for(lambda: hold.arrived)
    engine.kill()
    assert maps.labels("a") == {}

    outcomes = [line["outcome"] for line in engines.once(rules).actions()]
    assert outcomes == ["unchanged", "done", "unchanged", "done"]
    first, second = (call.headers["Idempotency-Key"] for call in endpoint.requests)
    assert (first, len(maps.names("Secret"))) == (second, 1)
    assert engines.once(rules).actions() == []


def test_a_label_that_cannot_be_written_repeats_no_trigger(engines, maps, proxy):
    maps.create("a")
    refusal = proxy.inject(Respond(403), "PATCH", times=None)
    engine = engines.start(rule(LOG_VALUE, retry=QUICK_RETRY))
    engine.wait_for_actions(1, "failed", trigger="label")
    maps.set("a", value="new")
    refusal.remove()
    wait_for(lambda: maps.labels("a"))
    assert logged(engine.stop()) == ["a ADD -"]


def test_a_failed_update_does_not_block_the_next(engines, maps, endpoint):
    maps.create("a", value="0")
    post = {"http": {"url": endpoint.url, "body": "{{ object.data.value }}"}}
    engine = engines.start(rule(post, events="UPDATE", retry=QUICK_RETRY))
    endpoint.reply_with(500, 500, 500)
    maps.set("a", value="1")
    engine.wait_for_actions(1, "failed")
    maps.set("a", value="2")
    engine.wait_for_actions()
    assert [call.json for call in endpoint.requests] == ["1", "1", "1", "2"]


def test_a_failing_lookup_is_retried(engines, maps, proxy):
    maps.create("a")
    proxy.inject(Respond(500), "GET", "/secrets", times=4)
    context = {"all": {"list": {"resource": "secrets"}}}
    engine = engines.start(rule({"log": "{{ length(all) }}"}, context=context, retry=QUICK_RETRY))
    engine.wait_for_actions()
    assert [line["outcome"] for line in engine.actions()] == ["failed", "done"]
