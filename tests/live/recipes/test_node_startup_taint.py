from tests.support.cluster import node, pod
from tests.support.recipes import bound_node, set_status, warnings

STARTING = {"key": "eventrules.io/starting", "effect": "NoSchedule"}
OTHER = {"key": "spot", "effect": "PreferNoSchedule"}
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def agent(node_name, namespace="kube-system", owner="node-agent", opt_in="true"):
    manifest = pod(node_name, namespace, {"eventrules.io/untaint": opt_in}, nodeName=node_name)
    reference = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": owner, "uid": "1"}
    manifest["metadata"]["ownerReferences"] = [reference]
    return manifest


def test_only_the_ready_agent_opens_its_node(cluster, namespace, recipe):
    names = ["n1", "tenant", "other-owner", "unlabelled"]
    nodes = [cluster.create(node(name, taints=[OTHER, STARTING])) for name in names]
    for stranger in (
        agent("tenant", namespace),
        agent("unlabelled", opt_in="false"),
        agent("vanished-node"),
    ):
        set_status(cluster, cluster.create(stranger), READY)
    real = cluster.create(agent("n1"))
    waiting = cluster.create(pod("web", namespace))
    rule = recipe("node-startup-taint")
    first = rule.once()
    assert (first.status, first.actions()) == (0, [])

    engine = rule.start()
    other = set_status(cluster, cluster.create(agent("other-owner", owner="logs")), READY)
    assert "DaemonSet node-agent" in engine.wait_for(lambda: warnings(cluster, other))[0]
    set_status(cluster, real, READY)
    assert bound_node(cluster, waiting) == "n1"
    assert cluster.get(nodes[0])["spec"]["taints"] == [OTHER]
    assert [cluster.get(each) for each in nodes[1:]] == nodes[1:]


def test_a_node_that_registers_again_under_a_ready_agent_is_opened(cluster, recipe):
    first = cluster.create(node("n1", taints=[STARTING]))
    set_status(cluster, cluster.create(agent("n1")), READY)
    engine = recipe("node-startup-taint", {"resync: 5m": "resync: 200ms"}).start()
    engine.wait_for_actions()
    cluster.delete(first)
    again = cluster.create(node("n1", taints=[OTHER, STARTING]))
    engine.wait_for(lambda: cluster.get(again)["spec"]["taints"] == [OTHER])
