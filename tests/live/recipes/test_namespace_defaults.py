from tests.support.cluster import pod
from tests.support.recipes import FIRST_RULES, namespace_named, set_labels
from tests.support.waiting import wait_for

KINDS = [("v1", "LimitRange"), ("v1", "ResourceQuota"), ("networking.k8s.io/v1", "NetworkPolicy")]
OPT_IN = {"eventrules.io/defaults": "true"}


def defaults(cluster, namespace):
    return [each for kind in KINDS for each in cluster.list(*kind, namespace)]


def test_a_new_namespace_gets_them_and_gets_back_what_is_deleted(cluster, namespace, recipe):
    rule = recipe("namespace-defaults")
    engine = rule.start()
    new = cluster.new_namespace(labels=OPT_IN)
    engine.wait_for_actions(3)
    limits, quota, policy = defaults(cluster, new)
    assert limits["spec"]["limits"][0]["defaultRequest"] == {"cpu": "100m", "memory": "128Mi"}
    assert quota["spec"]["hard"]["pods"] == "100"
    assert policy["spec"] == {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}

    for count, deleted in enumerate([policy, policy, quota, limits], start=4):
        cluster.delete(deleted)
        engine.wait_for_actions(count)
        assert cluster.get(deleted)["spec"] == deleted["spec"]
    engine.stop()
    assert rule.once().actions() == []

    set_labels(cluster, namespace_named(new), dict.fromkeys(OPT_IN))
    cluster.delete(policy)
    assert rule.once().actions() == []
    assert defaults(cluster, namespace) == []


def test_in_place_of_the_first_release_it_keeps_edits_and_writes_nothing(cluster, recipe, proxy):
    home = cluster.new_namespace(labels=OPT_IN)
    recipe("namespace-defaults", folder=FIRST_RULES).once()
    _, quota, policy = defaults(cluster, home)
    cluster.patch(quota, {"spec": {"hard": {"pods": "500"}}})
    cluster.patch(policy, {"spec": {"policyTypes": ["Ingress"]}})
    written = proxy.writes()
    assert recipe("namespace-defaults").once().status == 0
    assert proxy.writes() == written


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
