"""What the idempotency label stores, and what that means for the next firing."""

import pytest

from tests.support.cluster import node, pod
from tests.support.engine_rules import create_copy, logged, rule, wait_for_line

KEY = "done.eventrules.io/r"
TRIGGERS = [
    {"log": "hello"},
    {"patch": {"metadata": {"annotations": {"seen": "yes"}}}},
    {"patch": {"metadata": {"annotations": {"$patch": "replace", "seen": "yes"}}}},
    {"jsonPatch": [{"op": "add", "path": "/metadata/annotations", "value": {"seen": "yes"}}]},
]


def on_pods(*triggers, **keys):
    return rule(*triggers, watch={"resource": "pods"}, **keys)


def waiting_pod(name, namespace, **options):
    return pod(name, namespace, schedulerName="none", **options)


@pytest.mark.parametrize("trigger", TRIGGERS, ids=["log", "patch", "replace", "jsonPatch"])
def test_all_pods_get_the_same_label(cluster, namespace, engines, trigger):
    pods = [cluster.create(waiting_pod(name, namespace)) for name in "ab"]
    assert engines.once(on_pods(trigger)).status == 0

    one, other = (cluster.get(each)["metadata"] for each in pods)
    assert one["labels"] == other["labels"] == {KEY: "true"}
    assert one["annotations"][KEY] != other["annotations"][KEY]
    assert engines.once(on_pods(trigger)).actions() == []


def test_all_nodes_get_the_same_label(cluster, engines):
    nodes = [cluster.create(node(name)) for name in ("pool-a", "pool-b")]
    text = "{name: r, watch: {resource: nodes}, triggers: {log: hello}}"
    assert len(logged(engines.once(text))) == 2

    assert [cluster.get(each)["metadata"]["labels"] for each in nodes] == [{KEY: "true"}] * 2
    assert engines.once(text).actions() == []


def test_a_pod_needs_both_its_label_and_its_own_annotation(cluster, namespace, engines):
    text = on_pods({"log": "{{ object.metadata.name }}"})
    pods = [cluster.create(waiting_pod(name, namespace)) for name in ("done", "bare", "unlabelled")]
    engines.once(text)
    original = cluster.get(pods[0])["metadata"]
    copied = {key: original[key] for key in ("labels", "annotations")}
    cluster.create(waiting_pod("copy", namespace, **copied))
    cluster.patch(pods[1], {"metadata": {"annotations": None}})
    cluster.patch(pods[2], {"metadata": {"labels": None}})

    assert sorted(logged(engines.once(text))) == ["bare", "copy", "unlabelled"]


def test_the_annotation_is_no_change_to_another_rule(cluster, namespace, engines):
    target = cluster.create(waiting_pod("a", namespace))
    changes = on_pods({"log": "{{ object.metadata.labels.step }}"}, name="u", events="UPDATE")
    watcher = engines.start(changes)
    engines.once(on_pods({"log": "hello"}))
    cluster.patch(target, {"metadata": {"labels": {"step": "last"}}})

    wait_for_line(watcher, "last")
    assert len(watcher.stop().actions()) == 1


@pytest.mark.parametrize("part", ["labels", "annotations"])
def test_the_label_is_no_new_value_for_once_per(cluster, namespace, engines, part):
    cluster.create(waiting_pod("a", namespace))
    keys = {"oncePer": f"object.metadata.{part}"}
    text = on_pods({"log": "hello"}, **keys) + on_pods({"log": "hello"}, name="other", **keys)

    assert len(logged(engines.once(text))) == 2
    assert engines.once(text).actions() == []


@pytest.mark.parametrize("restarts", [False, True])
def test_a_value_that_comes_back_is_a_new_firing(maps, engines, endpoint, restarts):
    call = {"http": {"url": endpoint.url}}
    text = rule(create_copy(), call, oncePer="object.data.value", skipFirst=True)
    maps.create("a", value="A")
    engine = engines.start(text)
    engine.wait_for(lambda: KEY in maps.labels("a"))
    for count, value in enumerate("BAB", 1):
        if restarts:
            engine.stop()
            engine = engines.start(text)
        maps.set("a", value=value)
        engine.wait_for(lambda count=count: maps.labels("a")[KEY].endswith(f"-{count}"))

    assert len(maps.names("Secret")) == 3
    assert len({each.headers["Idempotency-Key"] for each in endpoint.requests}) == 3


def test_each_message_of_a_sync_has_its_own_key_also_after_a_restart(maps, engines, endpoint):
    call = {"http": {"url": endpoint.url, "body": {"state": "{{ object.data.state }}"}}}
    maps.create("a")
    for data in ({"state": "down"}, {"state": "up"}, {"unrelated": "1"}):
        maps.set("a", **data)
        engines.once(rule(call, events="SYNC"))

    down, up, up_again = (each.headers["Idempotency-Key"] for each in endpoint.requests)
    assert down != up == up_again
