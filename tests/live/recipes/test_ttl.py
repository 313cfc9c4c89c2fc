from datetime import UTC, datetime

import pytest

from tests.support.cluster import config_map, pod
from tests.support.etcd import restore
from tests.support.proxy import Before
from tests.support.recipes import LONG_AGO, deployment, set_labels, warnings, workload
from tests.support.waiting import wait_for

TTL = "eventrules.io/ttl"
SINCE = "eventrules.io/ttl-since"
# So that the default limit, of one deletion a second, does not set the pace.
QUICK = {"limit: {}": "limit: {count: 100, per: 1s}"}


def each_kind(namespace):
    metadata = {"name": "preview", "namespace": namespace}
    once = {"template": {"spec": pod("job", None, restartPolicy="Never")["spec"]}}
    headless = {"clusterIP": "None"}
    return [
        workload("Deployment", "preview", namespace),
        workload("StatefulSet", "preview", namespace),
        {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": once},
        {"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": headless},
        pod("preview", namespace),
        config_map("preview", namespace),
    ]


def test_each_kind_goes_at_its_own_age_and_the_others_stay(cluster, namespace, recipe):
    def create(name, age, home=namespace):
        return cluster.create(config_map(name, home, labels=age and {TTL: age}))

    kept = [create("forever", "forever"), create("young", "1w"), create("plain", None)]
    kept += [create("system", "1s", "kube-system"), unreadable := create("unreadable", "1")]
    engine = recipe("ttl", QUICK).start()
    expiring = [cluster.create(each) for each in each_kind(namespace)]
    for each in expiring:
        set_labels(cluster, each, {TTL: "2s"})
    engine.wait_for(lambda: not any(map(cluster.get, expiring)))
    assert all(map(cluster.get, kept))
    assert "is not a duration" in engine.wait_for(lambda: warnings(cluster, unreadable))[0]

    set_labels(cluster, kept[1], {TTL: "1s"})
    engine.wait_for(lambda: cluster.get(kept[1]) is None)


def record(cluster, obj):
    return cluster.get(obj)["metadata"]["labels"].get(SINCE)


def label(cluster, obj, change):
    name = f"{obj['kind']}/{obj['metadata']['name']}"
    cluster.kubectl("label", "--overwrite", name, change, "-n", obj["metadata"]["namespace"])


def backdated(text):
    return LONG_AGO.replace(":", ".") + text[len(LONG_AGO) :]


def wait_for_next_second():
    """The API server's times have whole seconds."""
    start = datetime.now(UTC).replace(microsecond=0)
    wait_for(lambda: datetime.now(UTC).replace(microsecond=0) > start)


@pytest.fixture
def expired(cluster, namespace, recipe):
    """It got the value 1w by hand, years ago. The engine is down."""
    obj = cluster.create(config_map("saved", namespace, {"a": "1"}))
    label(cluster, obj, f"{TTL}=1w")
    recipe("ttl").once()
    wait_for_next_second()
    return set_labels(cluster, obj, {SINCE: backdated(record(cluster, obj))})


def test_an_old_object_that_opts_in_gets_all_its_time(cluster, namespace, recipe):
    old = config_map("old", namespace, labels={TTL: "7d"}, annotations={TTL: "7d"})
    old["metadata"] |= {"uid": "u1", "creationTimestamp": LONG_AGO}
    restore(cluster, [old])
    rule = recipe("ttl", QUICK)
    assert [len(rule.once().actions("done", "ttl")) for _ in range(2)] == [0, 0]
    assert record(cluster, old).startswith(str(datetime.now(UTC).year))


def test_the_time_runs_while_the_engine_is_down(cluster, recipe, expired):
    recipe("ttl", QUICK).once()
    assert cluster.get(expired) is None


@pytest.mark.parametrize(
    "changes",
    [[f"{TTL}=1d"], [f"{TTL}=forever", f"{TTL}=1w"], [f"{TTL}-", f"{TTL}=1w"]],
    ids=["another value", "forever and back", "removed and put back"],
)
def test_a_change_while_the_engine_is_down_starts_the_time_again(cluster, recipe, expired, changes):
    for change in changes:
        label(cluster, expired, change)
    recipe("ttl", QUICK).once()
    assert not record(cluster, expired).startswith("2020")


def test_a_copy_of_an_expired_object_gets_all_its_time(cluster, namespace, recipe, expired):
    cluster.delete(expired)
    copy = cluster.create(config_map("saved", namespace, labels=expired["metadata"]["labels"]))
    recipe("ttl", QUICK).once()
    assert not record(cluster, copy).startswith("2020")


@pytest.mark.parametrize("values", [["forever"], ["forever", "1w"]], ids=" ".join)
def test_a_change_just_before_the_deletion_keeps_it(cluster, recipe, proxy, expired, values):
    def change():
        for value in values:
            label(cluster, expired, f"{TTL}={value}")

    proxy.inject(Before(change), "DELETE")
    engine = recipe("ttl", QUICK | {"resync: 10m": "resync: 1s"}).start()
    engine.wait_for_actions(rule="ttl-record")
    assert [each.status for each in proxy.writes() if each.method == "DELETE"] == [409]
    assert not (record(cluster, expired) or "").startswith("2020")


def test_a_release_keeps_the_time_unless_it_drops_the_label(cluster, namespace, recipe):
    web = cluster.create(deployment("web", namespace, {TTL: "5000w"}))
    engine = recipe("ttl", {"< `10`": "< `1000`"}).start()
    first = backdated(engine.wait_for(lambda: record(cluster, web)))
    label(cluster, web, f"{SINCE}={first}")
    wait_for_next_second()

    cluster.patch(web, {"spec": {"replicas": 2}})
    engine.wait_for(lambda: record(cluster, web) != first)
    assert record(cluster, web).startswith("2020")

    set_labels(cluster, web, {TTL: None, "app": "web"})
    engine.wait_for(lambda: record(cluster, web) is None)
    set_labels(cluster, web, {TTL: "5000w"})
    assert not engine.wait_for(lambda: record(cluster, web)).startswith("2020")


def test_the_time_runs_for_a_label_that_another_rule_set(cluster, namespace, recipe):
    """Its entry in managedFields is ours, so writing the record moves that entry's time."""
    body = config_map("preview", namespace, labels={TTL: "1w"})
    path = cluster.collection_path("v1", "ConfigMap", namespace)
    labelled = cluster.expect("POST", path, body, query={"fieldManager": "eventrules"})
    labelled["metadata"]["managedFields"][0]["time"] = LONG_AGO
    cluster.replace(labelled)
    ttl = recipe("ttl")

    assert ttl.once().names(rule="ttl-record") == ["preview"]
    assert ttl.once().actions() == []
