"""A rule's own delete or eviction is no change, though the object stays for a while."""

import pytest

from tests.support.cluster import config_map, pod
from tests.support.engine_rules import QUICK_RETRY, create_copy, logged, rule, wait_for_line
from tests.support.faults import HoldReply, LoseReply, Respond
from tests.support.waiting import wait_for

STEP = {"log": "{{ object.metadata.name }} {{ object.metadata.annotations.step }}"}


@pytest.fixture
def make(cluster, namespace):
    def running_pod(name):
        made = cluster.create(pod(name, namespace, nodeName="n"))
        return cluster.patch(made, {"status": {"phase": "Running"}}, subresource="status")

    def new_namespace(name):
        return cluster.expect("GET", f"/api/v1/namespaces/{cluster.new_namespace(name)}")

    return {
        "pods": running_pod,
        "configmaps": lambda name: cluster.create(config_map(name, namespace)),
        "namespaces": new_namespace,
    }


def remover(resource, removal, events, *more, terminating=True):
    only = {"when": "object.metadata.annotations.step"}
    only |= {"terminating": terminating} if events == "SYNC" else {}
    keys = {"filter": only, "limit": {"count": 100, "per": "1s"}, "retry": QUICK_RETRY}
    text = rule(removal, STEP, *more, events=events, watch={"resource": resource}, **keys)
    return text.replace('"namespaces": ["$NS"], ', "") if resource == "namespaces" else text


def step(cluster, target, number):
    cluster.patch(target, {"metadata": {"annotations": {"step": str(number)}}})
    return f"{target['metadata']['name']} {number}"


@pytest.mark.parametrize("events", ["UPDATE", "SYNC"])
@pytest.mark.parametrize(
    ("resource", "removal", "fault"),
    [
        ("pods", {"delete": {}}, None),
        ("pods", {"delete": {}}, LoseReply()),
        ("pods", {"evict": {}}, None),
        ("configmaps", {"delete": {"propagationPolicy": "Foreground"}}, None),
        ("namespaces", {"delete": {}}, None),
    ],
)
def test_only_what_others_change_fires_again(
    cluster, engines, proxy, make, events, resource, removal, fault
):
    first, witness = make[resource]("first"), make[resource]("witness")
    engine = engines.start(remover(resource, removal, events))
    if fault:
        proxy.inject(fault, "DELETE")
    expected = []
    for target, number in (first, 1), (witness, 1), (first, 2):
        expected.append(step(cluster, target, number))
        wait_for_line(engine, expected[-1])
    assert logged(engine.stop()) == expected
    assert cluster.get(first)["metadata"]["deletionTimestamp"]


def test_a_change_that_arrives_with_the_removal_fires(cluster, engines, proxy, make):
    target = make["pods"]("a")
    engine = engines.start(remover("pods", {"delete": {}}, "UPDATE"))
    proxy.inject(hold := HoldReply(), "DELETE")
    step(cluster, target, 1)
    wait_for(lambda: hold.arrived)
    step(cluster, target, 2)
    hold.release()
    wait_for_line(engine, "a 2")
    assert logged(engine.stop()) == ["a 1", "a 2"]


def test_a_disruption_by_someone_else_is_not_taken_for_the_rules_delete(
    cluster, engines, proxy, make
):
    target = make["pods"]("a")
    engine = engines.start(remover("pods", {"delete": {}}, "UPDATE"))
    proxy.inject(hold := HoldReply(), "DELETE")
    step(cluster, target, 1)
    wait_for(lambda: hold.arrived)
    preempted = {"type": "DisruptionTarget", "status": "True"}
    cluster.patch(target, {"status": {"conditions": [preempted]}}, subresource="status")
    hold.release()
    engine.wait_for_actions(2, trigger="log")
    assert logged(engine.stop()) == ["a 1", "a 1"]


@pytest.mark.parametrize("terminating", [False, True])
def test_a_later_trigger_outlasts_an_outage(cluster, engines, proxy, make, maps, terminating):
    target = make["pods"]("a")
    rules = remover("pods", {"delete": {}}, "SYNC", create_copy(), terminating=terminating)
    engine = engines.start(rules)
    proxy.inject(Respond(503), "POST", "/secrets", times=QUICK_RETRY["attempts"] + 2)
    step(cluster, target, 1)
    engine.wait_for_actions(trigger="create")
    assert (logged(engine.stop()), len(maps.names("Secret"))) == (["a 1"], 1)


def test_a_removal_by_someone_else_is_a_change(cluster, engines, make):
    target = make["pods"]("a")
    marked = {"when": "object.metadata.deletionTimestamp"}
    watch = {"resource": "pods"}
    engine = engines.start(rule({"log": "going"}, events="UPDATE", watch=watch, filter=marked))
    cluster.expect("DELETE", cluster.path(target))
    engine.wait_for_actions()
    assert logged(engine.stop()) == ["going"]
