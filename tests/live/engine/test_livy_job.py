"""The founding case, with the real scheduler."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.cluster import node, pod
from tests.support.faults import HoldReply
from tests.support.waiting import wait_for

RECIPE = (Path(__file__).parents[3] / "rules/livy-tolerations.yaml").read_text()
RULES = RECIPE.replace("[livy]", "[$NS]")
TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
OURS = {**TAINT, "operator": "Equal"}
LABEL = "done.eventrules.io/livy-tolerations"


@pytest.fixture(autouse=True)
def pool(cluster):
    cluster.create(node("pool", taints=[TAINT]))


def bound(cluster, body):
    wait_for(lambda: cluster.get(body)["spec"].get("nodeName") == "pool")
    return cluster.get(body)


def landed(proxy):
    return sorted(each.path.rpartition("/")[2] for each in proxy.writes() if each.status == 200)


def unschedulable(cluster, body):
    """Once the scheduler has said so, it writes no more."""
    cluster.create(body)
    wait_for(lambda: cluster.get(body)["status"].get("conditions"))
    return cluster.get(body)


def test_a_pod_keeps_its_toleration_and_others_are_untouched(engines, cluster, namespace, proxy):
    own = {"key": "spot", "operator": "Exists"}
    early = unschedulable(cluster, pod("livy-session-1", namespace, tolerations=[own]))
    others = [pod("notebook", namespace), pod("livy-session-9", cluster.new_namespace())]
    others = [unschedulable(cluster, each) for each in others]
    engine = engines.start(RULES)
    late = cluster.create(pod("livy-session-2", namespace))

    assert bound(cluster, early)["spec"]["tolerations"] == [*early["spec"]["tolerations"], OURS]
    assert LABEL in bound(cluster, late)["metadata"]["labels"]
    assert engine.stop().status == 0
    assert landed(proxy) == ["livy-session-1", "livy-session-2"]
    for other in others:
        now = cluster.get(other)
        assert (now["spec"], now["metadata"].get("labels")) == (other["spec"], None)


def test_a_match_costs_one_request(engines, cluster, namespace, proxy):
    unschedulable(cluster, pod("livy-session-1", namespace))
    engine = engines.once(RULES)
    assert [each.method for each in proxy.requests if "livy-session" in each.path] == ["PATCH"]
    assert len(proxy.writes()) == 1
    target = {"apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": "livy-session-1"}
    line = {"rule": "livy-tolerations", "trigger": "patch", "target": target, "outcome": "done"}
    assert (engine.status, [{k: each[k] for k in line} for each in engine.actions()]) == (0, [line])


def test_a_pod_that_has_the_toleration_gets_only_the_label(engines, cluster, namespace, proxy):
    body = pod("livy-session-1", namespace, tolerations=[TAINT], nodeSelector={"no": "such"})
    before = unschedulable(cluster, body)
    assert engines.once(RULES).names("unchanged") == ["livy-session-1"]
    [write] = proxy.writes()
    assert list(write.json) == ["metadata"]
    assert list(write.json["metadata"]) == ["uid", "labels", "annotations"]
    assert cluster.get(body)["spec"] == before["spec"]


def test_after_a_kill_only_the_new_pod_is_written(engines, cluster, namespace, proxy):
    # They stay Pending, so only the label can tell that they are done.
    pods = [pod(f"livy-session-{n}", namespace, nodeSelector={"no": "such"}) for n in range(4)]
    engine = engines.start(RULES)
    for body in pods[:3]:
        cluster.create(body)
    engine.wait_for_actions(3)
    engine.kill()
    cluster.create(pods[3])
    proxy.requests.clear()

    engine = engines.start(RULES)
    engine.wait_for_actions(1)
    assert len(engine.stop().actions()) == 1
    assert {each.path.rpartition("/")[2] for each in proxy.writes()} == {"livy-session-3"}


def test_a_burst_is_handled_whole_beside_the_scheduler(engines, cluster, namespace, proxy):
    engine = engines.start(RULES)
    names = sorted(f"livy-session-{n}" for n in range(150))
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda name: cluster.create(pod(name, namespace)), names))
    engine.wait_for_actions(len(names))
    wait_for(lambda: all("nodeName" in p["spec"] for p in cluster.list("v1", "Pod", namespace)))
    assert sorted(engine.stop().names(None)) == landed(proxy) == names
    for body in cluster.list("v1", "Pod", namespace):
        assert body["spec"]["tolerations"].count(OURS) == 1


def test_it_outlives_an_api_server_restart(engines, cluster, namespace, control_plane):
    engine = engines.start(RULES, kubeconfig=cluster.kubeconfig)
    control_plane.stop_api_server()
    engine.wait_for_log("cannot list or watch")
    control_plane.start_api_server()
    cluster.create(pod("livy-session-1", namespace))
    engine.wait_for_log("watching again")
    assert [line["target"]["name"] for line in engine.wait_for_actions()] == ["livy-session-1"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_the_write_in_flight_finish(engines, cluster, namespace, proxy, ending):
    unschedulable(cluster, pod("livy-session-1", namespace))
    proxy.inject(hold := HoldReply(), "PATCH")
    engine = engines.start(RULES)
    wait_for(lambda: hold.arrived)
    engine.signal(ending)
    engine.wait_for_log("stopping")
    hold.release()
    assert (engine.wait().status, engine.names()) == (0, ["livy-session-1"])
