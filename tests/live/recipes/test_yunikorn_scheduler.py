import pytest

from tests.support.cluster import pod
from tests.support.recipes import driver, gates, warnings
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies

GATE = "eventrules.io/queue"
QUEUE = "yunikorn.apache.org/queue"
OPT_IN = {"eventrules.io/scheduler": "yunikorn"}


def scheduling(created):
    return created["spec"]["schedulerName"], created["spec"].get("schedulingGates")


@pytest.mark.parametrize("spec", [{}, {"schedulerName": "yunikorn"}], ids=["plain", "named"])
def test_a_driver_is_gated_and_then_released_into_its_queue(cluster, recipe, admit, spec):
    home = cluster.new_namespace(labels={**OPT_IN, GATE: "root.etl"})
    admit("yunikorn-scheduler")
    engine = recipe("yunikorn-queue").start()
    created = cluster.create(driver("etl-driver", home, **spec))
    assert scheduling(created) == ("yunikorn", gates(GATE))
    engine.wait_for_actions(rule="yunikorn-queue")
    released = cluster.get(created)
    assert scheduling(released) == ("yunikorn", None)
    assert released["metadata"]["labels"][QUEUE] == "root.etl"


def test_no_other_pod_gets_the_gate(cluster, recipe, admit):
    home = cluster.new_namespace(labels={**OPT_IN, GATE: "root.etl"})
    no_queue = cluster.new_namespace(labels=OPT_IN)
    empty_queue = cluster.new_namespace(labels={**OPT_IN, GATE: ""})
    elsewhere = cluster.new_namespace(labels={GATE: "root.etl"})
    admit("yunikorn-scheduler")
    cases = [
        (pod("executor", home, {"spark-role": "executor"}), "yunikorn"),
        (driver("label", home, {QUEUE: "root.a"}), "yunikorn"),
        (driver("old-label", home, {"queue": "root.a"}), "yunikorn"),
        (driver("annotation", home, None, {QUEUE: "root.a"}), "yunikorn"),
        (driver("no-queue", no_queue), "yunikorn"),
        (driver("empty-queue", empty_queue), "yunikorn"),
        (driver("volcano", home, schedulerName="volcano"), "volcano"),
        (driver("elsewhere", elsewhere), "default-scheduler"),
        (pod("web", home), "default-scheduler"),
    ]
    pods = [cluster.create(each) for each, _ in cases]
    assert list(map(scheduling, pods)) == [(scheduler, None) for _, scheduler in cases]
    assert recipe("yunikorn-queue").once().status == 0
    warned = [each["metadata"]["name"] for each in pods if warnings(cluster, each)]
    assert warned == ["no-queue", "empty-queue"]
