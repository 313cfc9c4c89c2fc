"""A write that the server would accept and ignore is a failure, and no object is passed over."""

import pytest

from tests.support.cluster import node
from tests.support.engine_rules import logged, rule
from tests.support.faults import Respond
from tests.support.recipes import namespace_named
from tests.support.reviews import manifest

GROUP = "ignored.example.com"
METRICS = "/apis/metrics.k8s.io/v1beta1"


@pytest.mark.parametrize("mode", [[], ["--dry-run"]], ids=["live", "preview"])
@pytest.mark.parametrize("trigger", ["apply", "create"])
def test_a_manifest_with_a_status_that_is_a_subresource_is_refused(
    cluster, namespace, engines, maps, trigger, mode
):
    cluster.install_crd(GROUP, "Report", "reports", status=True)
    maps.create("a")
    report = manifest("Report", f"{GROUP}/v1", {"status": {"ready": False}}, name="r")
    engine = engines.once(rule({trigger: report}), *mode)
    [failure] = engine.actions()
    assert (engine.status, failure["outcome"], maps.labels("a")) == (1, "failed", {})
    assert f"status is a subresource of reports.{GROUP}" in failure["message"]
    assert cluster.list(f"{GROUP}/v1", "Report", namespace) == []


def test_a_status_that_is_blank_or_that_the_server_keeps_is_written(cluster, engines, maps):
    maps.create("a")
    ports = {"spec": {"ports": [{"port": 80}]}, "status": {"loadBalancer": {}}}
    made = node("with-a-status", taints=[{"key": "closed", "effect": "NoSchedule"}])
    triggers = {"apply": manifest("Service", body=ports, name="s")}, {"create": made}
    assert engines.once(rule(*triggers)).names() == ["s", "with-a-status"]
    assert cluster.get(made)["status"]["capacity"]["cpu"] == "1k"


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"patch": {"spec": {"finalizers": []}}}, "spec.finalizers of a namespace"),
        ({"jsonPatch": [{"op": "remove", "path": "/spec/finalizers"}]}, "spec.finalizers of a"),
        ({"patch": {"metadata": {"deletionTimestamp": None}}}, "only the server sets"),
    ],
)
def test_a_patch_that_the_server_would_undo_is_refused(cluster, namespace, engines, trigger, cause):
    cluster.delete(namespace_named(namespace))
    keys = {"watch": {"resource": "namespaces"}, "filter": {"terminating": True}}
    [failure] = engines.once(rule(trigger, **keys)).actions()
    assert (failure["outcome"], cause in failure.get("message", "")) == ("failed", True)


def test_objects_with_no_uid_are_each_handled(engines, proxy, namespace):
    names = [f"pod-{number}" for number in range(5)]
    items = [{"metadata": {"name": name, "namespace": namespace}} for name in names]
    served = {"name": "pods", "kind": "PodMetrics", "namespaced": True, "verbs": ["get", "list"]}
    groups = [{"name": "metrics.k8s.io", "versions": [{"version": "v1beta1"}]}]
    proxy.inject(Respond(200, {"metadata": {}, "items": items}), path=f"{METRICS}/namespaces")
    proxy.inject(Respond(200, {"resources": [served]}), path=METRICS)
    proxy.inject(Respond(200, {"groups": groups}), path="/apis")
    tell = {"log": "{{ object.metadata.name }}"}
    engine = engines.once(rule(tell, watch={"resource": "pods.metrics.k8s.io"}, label=False))
    assert (engine.status, sorted(logged(engine))) == (0, names)
