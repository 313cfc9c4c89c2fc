from tests.support.cluster import node, pod
from tests.support.recipes import set_labels, warnings

ZONE = "topology.kubernetes.io/zone"
OPT_IN = {"eventrules.io/copy-zone": "true"}


def test_a_pod_gets_the_zone_once_it_is_bound_and_the_node_has_one(cluster, namespace, recipe):
    def zone(obj):
        return cluster.get(obj)["metadata"].get("labels", {}).get(ZONE)

    engine = recipe("pod-zone").start()
    unlabelled = cluster.create(pod("unlabelled", namespace, nodeName="n1"))
    scheduled = cluster.create(pod("scheduled", namespace, OPT_IN, nodeSelector={ZONE: "a"}))
    cluster.create(node("n1", {ZONE: "a"}))
    assert engine.wait_for(lambda: zone(scheduled)) == "a"

    bare = cluster.create(node("n2"))
    early = cluster.create(pod("early", namespace, OPT_IN, nodeName="n2"))
    (message,) = engine.wait_for(lambda: warnings(cluster, early))
    assert f"n2 has no label {ZONE}" in message
    set_labels(cluster, bare, {ZONE: "b"})
    assert engine.wait_for(lambda: zone(early)) == "b"
    assert zone(unlabelled) is None
