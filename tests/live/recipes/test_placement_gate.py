from tests.support.cluster import node, pod
from tests.support.recipes import bound_node, flavor, gates, install_kueue, warnings
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies

GATE = "eventrules.io/placement"
FLAVORS = "eventrules.io/flavors"
SPOT = {FLAVORS: "spot"}


def add_spot_pool(cluster):
    """Without the flavor, a pod fits only the other node."""
    install_kueue(cluster)
    taint = {"key": "spot", "effect": "NoSchedule"}
    tolerations = [{**taint, "operator": "Exists"}]
    cluster.create(node("plain"))
    cluster.create(node("cheap", {"capacity": "spot"}, [taint]))
    cluster.create(flavor("spot", nodeLabels={"capacity": "spot"}, tolerations=tolerations))


def test_a_pod_with_only_the_annotation_is_gated_placed_and_bound(
    cluster, namespace, recipe, admit
):
    add_spot_pool(cluster)
    engine = recipe("kueue-flavors").start()
    early = cluster.create(pod("before-the-policy", namespace, None, SPOT))
    assert bound_node(cluster, early) == "plain"

    admit("placement-gate")
    created = cluster.create(pod("etl", namespace, None, SPOT))
    assert created["spec"]["schedulingGates"] == gates(GATE)
    assert bound_node(cluster, created) == "cheap"

    # The engine has seen the placed pod by the time that it warns about a later one.
    pinned = cluster.create(pod("pinned", namespace, None, SPOT, nodeName="plain"))
    for late in (early, pinned):
        (message,) = engine.wait_for(lambda late=late: warnings(cluster, late))
        assert "too late to place it" in message
    assert warnings(cluster, created) == []


def test_no_gate_goes_on_a_pod_that_names_no_flavor_or_is_kueues(cluster, namespace, admit):
    admit("placement-gate")
    for each in (
        pod("plain", namespace),
        pod("empty", namespace, None, {FLAVORS: ""}),
        pod("blank", namespace, None, {FLAVORS: " ,\n"}),
        pod("managed", namespace, {"kueue.x-k8s.io/managed": "true"}, SPOT),
        pod("podset", namespace, {"kueue.x-k8s.io/podset": "main"}, SPOT),
        pod("queued", namespace, {"kueue.x-k8s.io/queue-name": "batch"}, SPOT),
        pod("gated", namespace, None, SPOT, schedulingGates=gates("kueue.x-k8s.io/admission")),
        pod("template", namespace, None, SPOT, schedulingGates=gates(GATE)),
    ):
        stored = cluster.create(each)
        assert stored["spec"].get("schedulingGates") == each["spec"].get("schedulingGates"), each


def test_without_kueue_pods_are_warned_and_a_gated_one_goes_on_later(
    cluster, namespace, recipe, admit
):
    engine = recipe("kueue-flavors").start()
    ungated = cluster.create(pod("ungated", namespace, None, SPOT))
    admit("placement-gate")
    gated = cluster.create(pod("gated", namespace, None, SPOT))
    for each, cause in ((ungated, "too late to place it"), (gated, "has no ResourceFlavors")):
        (message,) = engine.wait_for(lambda each=each: warnings(cluster, each))
        assert cause in message
    add_spot_pool(cluster)
    assert bound_node(cluster, gated) == "cheap"
