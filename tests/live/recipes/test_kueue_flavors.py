from itertools import permutations

import pytest

from tests.support.cluster import node, pod
from tests.support.proxy import Before
from tests.support.recipes import (
    FIRST_RULES,
    RULES,
    bound_node,
    flavor,
    gates,
    install_kueue,
    set_labels,
    warnings,
)
from tests.support.versions import needs_scheduling_gates

pytestmark = needs_scheduling_gates

GATE = "eventrules.io/placement"
SPOT = {"key": "spot", "operator": "Exists", "effect": "NoSchedule"}
GPU = {"key": "gpu", "operator": "Equal", "value": "a100", "effect": "NoSchedule"}
DRAIN = {"key": "drain", "operator": "Exists", "effect": "NoExecute"}


@pytest.fixture(autouse=True)
def flavors(cluster):
    install_kueue(cluster)
    brief, patient = ({**DRAIN, "tolerationSeconds": seconds} for seconds in (10, 90))
    for each in (
        flavor("spot", nodeLabels={"capacity": "spot"}, tolerations=[SPOT, brief]),
        flavor("gpu", nodeLabels={"gpu": "a100", "arch": "arm"}, tolerations=[GPU, SPOT, patient]),
        flavor("arm", nodeLabels={"arch": "arm"}),
        flavor("reserved", nodeLabels={"capacity": "reserved"}),
        flavor("racked", nodeLabels={"rack": "a"}, topologyName="racks"),
        flavor("tainted", nodeTaints=[{"key": "spot", "effect": "NoSchedule"}]),
        flavor("private", allowed=False, nodeLabels={"team": "finance"}),
    ):
        cluster.create(each)
    taints = [
        {"key": "spot", "effect": "NoSchedule"},
        {"key": "gpu", "value": "a100", "effect": "NoSchedule"},
    ]
    labels = {"capacity": "spot", "gpu": "a100", "arch": "arm", "disk": "ssd"}
    cluster.create(node("fitting", labels, taints))
    cluster.create(node("plain"))


@pytest.fixture
def submit(cluster, namespace):
    def submit(name, flavors, labels=None, more_gates=(), **spec):
        annotations = None if flavors is None else {"eventrules.io/flavors": flavors}
        spec["schedulingGates"] = gates(GATE, *more_gates)
        return cluster.create(pod(name, namespace, labels, annotations, **spec))

    return submit


def test_every_order_gives_one_patch_and_the_same_pod(cluster, recipe, proxy, submit):
    orders = sorted(set(permutations(["spot", "gpu", "arm", "spot"])))
    pods = [
        submit(f"p{number}", ", ".join(order), nodeSelector={"disk": "ssd"})
        for number, order in enumerate(orders)
    ]
    assert recipe("kueue-flavors").once().status == 0
    assert len(proxy.writes()) == len(pods) == 12
    for each in pods:
        assert bound_node(cluster, each) == "fitting"
    first, *others = (cluster.get(each)["spec"] for each in pods)
    assert others == [first] * 11
    assert first["nodeSelector"] == {
        "arch": "arm",
        "capacity": "spot",
        "disk": "ssd",
        "gpu": "a100",
    }
    added = [GPU, SPOT, {**DRAIN, "tolerationSeconds": 10}]
    assert first["tolerations"] == [*pods[0]["spec"]["tolerations"], *added]


def test_the_pod_keeps_its_other_gates_and_its_own_tolerations(cluster, recipe, submit):
    own = [SPOT, {**DRAIN, "tolerationSeconds": 600}]
    before = submit("p", "spot", more_gates=["example.com/quota"], tolerations=own)
    recipe("kueue-flavors").once()
    assert cluster.get(before)["spec"] == {
        **before["spec"],
        "nodeSelector": {"capacity": "spot"},
        "schedulingGates": gates("example.com/quota"),
    }


def test_refused_and_managed_pods_stay_as_they_are(cluster, recipe, submit):
    cases = [
        (submit("unnamed", None), "names no flavor"),
        (submit("blank", " , "), "names no flavor"),
        (submit("missing", "spot,absent"), "ResourceFlavor absent is missing"),
        (submit("private", "private"), "private is missing, or lacks the label"),
        (submit("topology", "spot,racked"), "racked has a topologyName"),
        (submit("disputed-1", "spot,reserved"), "disagree on the label capacity"),
        (submit("disputed-2", "reserved,spot"), "disagree on the label capacity"),
        (submit("conflict", "gpu", nodeSelector={"arch": "x86"}), "nodeSelector on arch"),
        (submit("taint", "tainted"), "does not tolerate the flavors' taint spot"),
        (submit("managed", "spot", {"kueue.x-k8s.io/managed": "true"}), "Kueue manages it"),
        (submit("podset", "spot", {"kueue.x-k8s.io/podset": "main"}), "Kueue manages it"),
        (submit("kueue-gate", "spot", more_gates=["kueue.x-k8s.io/admission"]), "Kueue manages it"),
    ]
    recipe("kueue-flavors").once()
    for before, cause in cases:
        assert cluster.get(before) == before
        said = warnings(cluster, before)
        assert [cause in message for message in said] == [True], said


def test_it_goes_on_once_the_flavor_appears_or_is_allowed(cluster, recipe, submit):
    no_retry = {"checks:": "retry: {delay: 1h}\nchecks:"}
    engine = recipe("kueue-flavors", no_retry).start()
    waiting = submit("p", "spot,gpu,late")
    engine.wait_for(lambda: warnings(cluster, waiting))
    late = cluster.create(flavor("late", allowed=False, nodeLabels={"disk": "ssd"}))
    set_labels(cluster, late, {GATE: "allowed"})
    assert bound_node(cluster, waiting) == "fitting"
    assert cluster.get(waiting)["spec"]["nodeSelector"]["disk"] == "ssd"


def test_a_selector_added_just_before_the_patch_is_a_conflict(cluster, recipe, proxy, submit):
    raced = submit("p", "spot")
    own = {"nodeSelector": {"capacity": "reserved"}}
    proxy.inject(Before(lambda: cluster.patch(raced, {"spec": own})), "PATCH", "/pods/p")
    recipe("kueue-flavors").once()
    assert [each.status for each in proxy.writes("/pods/")] == [409]
    assert cluster.get(raced)["spec"] == {**raced["spec"], **own}
    (message,) = warnings(cluster, raced)
    assert "nodeSelector on capacity" in message


@pytest.mark.parametrize("placed_by", [RULES, FIRST_RULES], ids=["restart", "upgrade"])
def test_only_a_pod_that_never_had_the_gate_is_warned(
    cluster, namespace, recipe, submit, placed_by
):
    placed = submit("placed", "spot")
    recipe("kueue-flavors", folder=placed_by).once()
    names, managed = {"eventrules.io/flavors": "spot"}, {"kueue.x-k8s.io/managed": "true"}
    pods = [
        cluster.create(pod("late", namespace, None, names, nodeName="plain")),
        cluster.create(pod("managed", namespace, managed, names, nodeName="plain")),
    ]
    rule = recipe("kueue-flavors")
    assert [rule.once().status, rule.once().status] == [0, 0]
    assert [cluster.get(each) for each in pods] == pods
    assert [len(warnings(cluster, each)) for each in (placed, *pods)] == [0, 1, 0]
