"""Firings that are under way, failing or over their limit when the leader changes."""

import signal
from collections import Counter

import pytest

from tests.support.cluster import pod
from tests.support.engine_rules import logged, rule, wait_for_line
from tests.support.handover import (
    BOTH,
    LOSS,
    deleting_pods,
    on_delete,
    stop,
    wait_until_idle,
    wait_until_watching,
)
from tests.support.operations import Listener
from tests.support.proxy import Hold

DEFAULT_ATTEMPTS = 5


def create_pods(site, cluster):
    site.grant("finished-pods")
    for number in range(20):
        cluster.create(pod(f"pod-{number}", "deleted", {"owner": "boss"}, schedulerName="none"))


def test_sigterm_in_a_delete_firing_leaves_no_pod_behind(site, cluster):
    def clearing(**keys):
        owned = {"resource": "pods", "labels": {"owner": "{{ object.metadata.name }}"}}
        remove = {"forEach": "pods", "target": "item", "delete": {}}
        return on_delete("deleted", remove, context={"pods": {"list": owned}}, **keys)

    create_pods(site, cluster)
    site.create("boss")
    leader = site.lead(clearing(limit={"count": 2, "per": "24h"}))
    standby = site.stand_by(clearing(limit={"count": 100, "per": "24h"}))
    site.deleted.delete("boss")
    leader.wait_for_actions(2, trigger="delete")
    stop(leader)
    assert len(leader.names(trigger="delete")) == 2

    site.finish(wait_until_watching(standby), ["deleted"])
    assert site.deleted.names("Pod") == []
    assert site.names("deleted") == ["boss"]


@pytest.mark.parametrize("by", [{}, {"by": "object.metadata.labels.owner"}], ids=["whole", "by"])
def test_two_handovers_do_not_renew_a_limit(site, cluster, by):
    create_pods(site, cluster)
    rules = BOTH + deleting_pods(limit={"count": 5, "per": "24h", **by})
    leader = site.lead(rules)
    leader.wait_for_actions(5, rule="sweep")
    for _ in range(2):
        leader = site.roll(leader, rules)
        site.settle(leader)
        assert Listener(leader).value("queue_depth", rule="sweep") == 15
    stop(leader)
    assert len(site.deleted.names("Pod")) == 15


def test_an_outage_of_the_endpoint_loses_no_deletion_unless_the_rule_sets_attempts(site, endpoint):
    names = [f"map-{number:02}" for number in range(20)]
    site.create(*names)
    leader = site.lead(on_delete() + on_delete("hasty", retry={"attempts": 2}))
    endpoint.refuse(lambda call: True)
    site.change(*names)
    # The default attempts last for three seconds, and the next try comes after six.
    leader.wait_for(
        lambda: Counter(site.names("deleted", 503)) >= Counter(names * DEFAULT_ATTEMPTS)
    )
    leader.wait_for_actions(20, "failed", "hasty")
    endpoint.refuse(None)
    site.finish(leader, ["deleted", "hasty"])
    assert site.names("deleted") == names
    assert (site.names("hasty"), site.names("hasty", 503)) == ([], sorted(names * 2))

    site.finish(site.lead(on_delete() + on_delete("hasty")), ["deleted", "hasty"])
    assert (site.names("deleted"), site.names("hasty")) == (names, [])


def test_a_stuck_event_outlasts_two_handovers_and_disturbs_no_other(site, endpoint):
    def tries():
        return min(len(site.calls(rule, 503)) for rule in ("updated", "deleted"))

    others = ["first", "gap", "second", "third"]
    site.create("stuck", *others)
    endpoint.refuse(lambda call: call.json["name"] == "stuck")
    first = site.lead(BOTH)
    site.change("stuck", "first")
    first.wait_for(lambda: tries() and site.names("updated") and site.names("deleted"))
    stop(first)
    site.change("gap")

    before = tries()
    second = site.lead(BOTH)
    site.change("second")
    second.wait_for(lambda: tries() > before)
    third = site.roll(second, BOTH)
    site.change("third")
    endpoint.refuse(None)
    site.finish(third)

    assert site.values("updated") == [f"{name} 0>1" for name in sorted([*others, "stuck"])]
    assert site.names("deleted") == sorted([*others, "stuck"])
    tried = site.calls("deleted", 503) + site.calls("deleted")
    assert len({c.headers["Idempotency-Key"] for c in tried if c.json["name"] == "stuck"}) == 1
    assert LOSS not in second.stderr + third.stderr


def test_a_call_that_a_second_signal_cuts_short_is_made_again(site, endpoint):
    site.create("a")
    leader = site.lead(BOTH)
    endpoint.hang()
    site.change("a")
    leader.wait_for(lambda: len(endpoint.requests) == 2)
    leader.signal(signal.SIGTERM)
    leader.wait_for_log("stopping")
    stop(leader)
    endpoint.release()

    heir = site.lead(BOTH)
    site.finish(heir)
    assert (heir.names(rule="updated")[0], heir.names(rule="deleted")[0]) == ("a", "a")
    assert (site.values("updated"), site.values("deleted")) == (["a 0>1"] * 2, ["a 0"] * 2)


@pytest.mark.parametrize("finalizers", [["example.com/hold"], []], ids=["lingers", "goes"])
def test_a_rules_own_deletion_is_no_update_for_the_next_leader(site, cluster, proxy, finalizers):
    site.grant("finished-pods")
    body = pod("a", "deleted", schedulerName="none")
    body["metadata"]["finalizers"] = finalizers
    cluster.create(body)
    watch = {"resource": "pods", "namespaces": ["deleted"]}
    both = {"events": ["UPDATE", "DELETE"], "watch": watch, "limit": {"count": 9, "per": "1h"}}
    remove = {"delete": {}, "when": "event == 'UPDATE'"}
    rules = rule({"log": "{{ event }}"}, remove, **both)
    leader = site.lead(rules)
    proxy.inject(hold := Hold(), "DELETE", "/pods/")
    cluster.patch(body, {"metadata": {"labels": {"changed": "yes"}}})
    leader.wait_for(lambda: hold.arrived)
    leader.signal(signal.SIGTERM)
    leader.wait_for_log("stopping")
    hold.release()
    assert (logged(leader.wait()), leader.names(trigger="delete")) == (["UPDATE"], ["a"])

    heir = site.lead(rules)
    wait_until_idle(heir, ["r"])
    if finalizers:
        cluster.patch(body, {"metadata": {"finalizers": None}})
    wait_for_line(heir, "DELETE")
    assert logged(stop(heir)) == ["DELETE"]
