from tests.support.cluster import node
from tests.support.recipes import bound_node, driver, gates, namespace_named, set_labels, warnings
from tests.support.versions import needs_scheduling_gates

GATE = "eventrules.io/queue"
QUEUE = "yunikorn.apache.org/queue"


def yunikorn_driver(name, namespace, *gate_names, **metadata):
    spec = {"schedulerName": "yunikorn", "schedulingGates": gates(*gate_names)}
    return driver(name, namespace, **metadata, **spec)


@needs_scheduling_gates
def test_one_patch_sets_the_namespaces_queue_and_removes_that_gate(cluster, recipe, proxy):
    home = cluster.new_namespace(labels={GATE: "root.etl"})
    plain = cluster.create(yunikorn_driver("plain", home, GATE, "example.com/quota"))
    pushy = cluster.create(yunikorn_driver("pushy", home, GATE, labels={QUEUE: "root.vip"}))
    other = cluster.create(driver("other-scheduler", home, schedulingGates=gates(GATE)))
    recipe("yunikorn-queue").once()
    assert len(proxy.writes("/pods/")) == 2
    plain, pushy = cluster.get(plain), cluster.get(pushy)
    assert plain["metadata"]["labels"][QUEUE] == pushy["metadata"]["labels"][QUEUE] == "root.etl"
    assert plain["spec"]["schedulingGates"] == gates("example.com/quota")
    assert "schedulingGates" not in pushy["spec"]
    assert cluster.get(other) == other
    (message,) = warnings(cluster, other)
    assert "schedulerName: yunikorn" in message


@needs_scheduling_gates
def test_a_driver_waits_for_its_namespaces_label_and_is_then_bound(cluster, namespace, recipe):
    """No YuniKorn runs here, so the default scheduler takes its place."""
    cluster.create(node("n1"))
    edits = {"== 'yunikorn'": "== 'default-scheduler'"}
    engine = recipe("yunikorn-queue", edits).start()
    waiting = cluster.create(driver("etl-driver", namespace, schedulingGates=gates(GATE)))
    (message,) = engine.wait_for(lambda: warnings(cluster, waiting))
    assert f"{namespace} has no label {GATE}" in message
    assert cluster.get(waiting) == waiting
    set_labels(cluster, namespace_named(namespace), {GATE: "root.etl"})
    assert bound_node(cluster, waiting) == "n1"
    assert cluster.get(waiting)["metadata"]["labels"][QUEUE] == "root.etl"


@needs_scheduling_gates
def test_an_ungated_driver_without_a_queue_is_only_warned_once(cluster, recipe):
    home = cluster.new_namespace(labels={GATE: "root.etl"})
    pods = [
        cluster.create(yunikorn_driver("none", home)),
        cluster.create(yunikorn_driver("label", home, labels={QUEUE: "root.a"})),
        cluster.create(yunikorn_driver("old-label", home, labels={"queue": "root.a"})),
        cluster.create(yunikorn_driver("annotation", home, annotations={QUEUE: "root.a"})),
    ]
    rule = recipe("yunikorn-queue")
    assert [rule.once().status, rule.once().status] == [0, 0]
    assert [cluster.get(each) for each in pods] == pods
    assert [len(warnings(cluster, each)) for each in pods] == [1, 0, 0, 0]
