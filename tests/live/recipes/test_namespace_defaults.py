from tests.support.cluster import pod
from tests.support.recipes import firing_record, namespace_named
from tests.support.waiting import wait_for

KINDS = [("v1", "LimitRange"), ("v1", "ResourceQuota"), ("networking.k8s.io/v1", "NetworkPolicy")]
OPT_IN = {"eventrules.io/defaults": "true"}


def defaults(cluster, namespace):
    return [each for kind in KINDS for each in cluster.list(*kind, namespace)]


def test_a_new_namespace_gets_them_once(cluster, namespace, recipe):
    rule = recipe("namespace-defaults")
    engine = rule.start()
    new = cluster.new_namespace(labels=OPT_IN)
    engine.wait_for(lambda: firing_record(cluster, namespace_named(new), "namespace-defaults"))
    engine.stop()
    limits, quota, policy = defaults(cluster, new)
    assert limits["spec"]["limits"][0]["defaultRequest"] == {"cpu": "100m", "memory": "128Mi"}
    assert quota["spec"]["hard"]["pods"] == "100"
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}

    cluster.delete(policy)
    assert rule.once().actions() == []
    assert defaults(cluster, namespace) == []


def test_a_pod_with_a_large_request_and_no_limit_is_admitted(cluster, recipe):
    home = cluster.new_namespace(labels=OPT_IN)
    recipe("namespace-defaults").once()
    large = {"name": "main", "image": "main", "resources": {"requests": {"memory": "4Gi"}}}
    manifest = pod("web", home, containers=[large])

    def defaulted():
        path = cluster.collection_path("v1", "Pod", home)
        admitted = cluster.expect("POST", path, manifest, query={"dryRun": "All"})
        return admitted["spec"]["containers"][0]["resources"]["requests"].get("cpu")

    assert wait_for(defaulted) == "100m"


def test_a_quota_of_the_same_name_is_kept(cluster, recipe):
    home = cluster.new_namespace(labels=OPT_IN)
    metadata = {"name": "default-quota", "namespace": home}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata}
    own = cluster.create({**quota, "spec": {"hard": {"pods": "3"}}})
    assert recipe("namespace-defaults").once().names(trigger="create") == [
        "default-limits",
        "default-deny",
    ]
    assert cluster.get(own) == own
