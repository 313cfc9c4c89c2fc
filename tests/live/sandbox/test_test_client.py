"""Other tests trust the admin client to isolate them from each other."""

from tests.support.cleanup import AuditedWrites
from tests.support.cluster import Cluster, config_map, node, pod
from tests.support.waiting import wait_for


def test_everything_that_a_test_made_is_removed_so_names_can_be_used_again(control_plane):
    for _ in range(2):
        with Cluster(control_plane) as cluster:
            namespace = cluster.new_namespace("reused")
            widget = {"name": "w", "namespace": namespace, "finalizers": ["example.com/hold"]}
            cluster.install_crd("example.com", "Widget", "widgets")
            cluster.create({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": widget})
            cluster.create(node("worker"))
            bound = cluster.create(pod("bound", namespace))
            cluster.kubectl("create", "configmap", "by-kubectl")
            cluster.kubectl("-n", namespace, "create", "service", "clusterip", "s", "--tcp=80")
            wait_for(lambda: cluster.get(bound)["spec"].get("nodeName"))  # noqa: B023
    with Cluster(control_plane) as cluster:
        assert cluster.kubectl("get", "pods,nodes,crds", "-A", "-o", "name") == ""
        assert cluster.get(config_map("by-kubectl", "default")) is None


def test_cleanup_skips_a_resource_only_if_the_audit_log_shows_no_write_to_it(tmp_path):
    earlier, read, write = (
        f'{{"verb":"{verb}","objectRef":{{"resource":"{plural}"}}}}\n'
        for verb, plural in [("create", "nodes"), ("list", "secrets"), ("patch", "pods")]
    )
    log = tmp_path / "audit.log"
    log.write_text(earlier)
    writes = AuditedWrites(log)
    log.write_text(earlier + read + write)
    assert writes.plurals() == {"pods"}

    log.write_text(earlier + write[:-5])
    assert writes.plurals() is None
    log.rename(tmp_path / "rotated.log")
    log.write_text(earlier + write)
    assert writes.plurals() is None
    assert AuditedWrites(None).plurals() is None


def test_a_user_may_do_only_what_was_granted(cluster, namespace):
    user = cluster.user([{"resources": ["pods"], "verbs": ["list"]}], namespace)

    def statuses():
        paths = [f"namespaces/{namespace}/pods", "pods", "secrets"]
        return [cluster.request("GET", f"/api/v1/{path}", token=user.token)[0] for path in paths]

    assert statuses() == [200, 403, 403]
    user.grant([{"resources": ["pods"], "verbs": ["list"]}])
    assert statuses() == [200, 200, 403]


def test_objects_can_be_changed_selected_and_deleted(cluster, namespace):
    first = cluster.create(config_map("first", namespace))
    second = cluster.create(config_map("second", namespace))
    cluster.patch(first, {"metadata": {"labels": {"a": "b"}}})
    assert cluster.list("v1", "ConfigMap", namespace, {"a": "b"}) == [cluster.get(first)]
    assert cluster.replace({**second, "data": {"k": "v"}})["data"] == {"k": "v"}
    cluster.delete(second)
    assert cluster.get(second) is None
