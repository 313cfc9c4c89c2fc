"""A rule's own delete or eviction is no change, though the object stays for a while."""

import pytest

from tests.support.cluster import config_map, pod
from tests.support.engine_rules import logged, rule, wait_for_line
from tests.support.faults import HoldReply, LoseReply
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


def remover(resource, removal, events):
    only = {"when": "object.metadata.annotations.step"}
    only |= {"terminating": True} if events == "SYNC" else {}
    limit = {"count": 100, "per": "1s"}
    text = rule(
        removal, STEP, events=events, watch={"resource": resource}, filter=only, limit=limit
    )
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


def test_a_removal_by_someone_else_is_a_change(cluster, engines, make):
    target = make["pods"]("a")
    marked = {"when": "object.metadata.deletionTimestamp"}
    watch = {"resource": "pods"}
    engine = engines.start(rule({"log": "going"}, events="UPDATE", watch=watch, filter=marked))
    cluster.expect("DELETE", cluster.path(target))
    engine.wait_for_actions()
    assert logged(engine.stop()) == ["going"]
