import pytest

from tests.support.recipes import driver, install_volcano, warnings

GROUP = "scheduling.k8s.io/group-name"
RESOURCES = "eventrules.io/min-resources"


@pytest.fixture
def submit(cluster, namespace):
    install_volcano(cluster)
    return lambda name, annotations, labels=None: cluster.create(
        driver(name, namespace, labels, annotations, schedulerName="volcano")
    )


@pytest.fixture
def groups(cluster, namespace):
    return lambda: {
        each["metadata"]["name"]: each
        for each in cluster.list("scheduling.volcano.sh/v1beta1", "PodGroup", namespace)
    }


def owners(group):
    return [owner["uid"] for owner in group["metadata"]["ownerReferences"]]


def test_each_annotated_driver_owns_a_group(cluster, recipe, submit, groups):
    options = {"scheduling.volcano.sh/queue-name": "etl", RESOURCES: '{"cpu": 5, "memory": "2Gi"}'}
    full = submit("long-" * 20 + "driver", {GROUP: "full", **options})
    bare = submit("bare", {GROUP: "bare"})
    broken = submit("broken", {GROUP: "broken", RESOURCES: "cpu=5"})
    others = [submit("none", {}), submit("exec-1", {GROUP: "late"}, {"spark-role": "executor"})]
    recipe("volcano-podgroup").once()

    made = groups()
    assert sorted(made) == ["bare", "full"]
    resources = {"cpu": 5, "memory": "2Gi"}
    assert made["full"]["spec"] == {"minMember": 1, "queue": "etl", "minResources": resources}
    assert made["bare"]["spec"]["minMember"] == 1
    assert owners(made["full"]) == [full["metadata"]["uid"]]
    (message,) = warnings(cluster, broken)
    assert "parse_json" in message
    pods = [full, bare, broken, *others]
    assert [cluster.get(each) for each in pods] == pods


def test_a_resubmitted_driver_gets_its_group_once_the_old_one_is_collected(
    cluster, recipe, submit, groups
):
    engine = recipe("volcano-podgroup", {"resync: 30s": "resync: 1s"}).start()
    first = submit("first", {GROUP: "etl"})
    old = engine.wait_for(groups)["etl"]
    cluster.delete(first)
    second = submit("second", {GROUP: "etl"})
    engine.wait_for_actions(outcome="unchanged")
    assert groups()["etl"] == old
    cluster.delete(old)
    assert owners(engine.wait_for(groups)["etl"]) == [second["metadata"]["uid"]]
