from tests.support.cluster import config_map, pod
from tests.support.proxy import Before
from tests.support.recipes import set_annotations, warnings, workload

TTL = "eventrules.io/ttl"
# So that the default limit, of one deletion a second, does not set the pace.
QUICK = {"triggers:": "limit: {count: 100, per: 1s}\ntriggers:"}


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
        return cluster.create(config_map(name, home, annotations=age and {TTL: age}))

    kept = [create("forever", "forever"), create("young", "1w"), create("plain", None)]
    kept += [create("system", "1s", "kube-system"), unreadable := create("unreadable", "1")]
    engine = recipe("ttl", QUICK).start()
    expiring = [cluster.create(each) for each in each_kind(namespace)]
    for each in expiring:
        set_annotations(cluster, each, {TTL: "2s"})
    engine.wait_for(lambda: not any(map(cluster.get, expiring)))
    assert [cluster.get(each) for each in kept] == kept
    assert "is not a duration" in engine.wait_for(lambda: warnings(cluster, unreadable))[0]

    set_annotations(cluster, kept[1], {TTL: "1s"})
    engine.wait_for(lambda: cluster.get(kept[1]) is None)


def test_forever_just_before_the_deletion_keeps_it(cluster, namespace, recipe, proxy):
    saved = cluster.create(config_map("saved", namespace, annotations={TTL: "0s"}))
    proxy.inject(Before(lambda: set_annotations(cluster, saved, {TTL: "forever"})), "DELETE")
    assert recipe("ttl", QUICK).once().status == 0
    assert [each.status for each in proxy.writes()] == [409]
    assert cluster.get(saved)
