"""What the chart and the base install does the Livy job, as far as that needs no kubelet."""

import json
import re

import pytest
import yaml

from eventrules.sandbox.certificates import Authority
from tests.support.cluster import config_map, node, pod
from tests.support.deliveries import webhook_rule
from tests.support.deploy import (
    BASE,
    CHART,
    ROOT,
    livy_values,
    printed_rbac,
    running_pod,
    tool,
)
from tests.support.endpoint import Endpoint
from tests.support.reviews import LOG
from tests.support.waiting import wait_for

TAINT = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
DEPLOYMENT = "/apis/apps/v1/namespaces/eventrules/deployments/eventrules"
ROLE = "eventrules:eventrules:eventrules"


def helm(cluster, *arguments, values="", status=0):
    where = ["--kubeconfig", cluster.kubeconfig, "--namespace", "eventrules"]
    return tool("helm", *arguments, *where, stdin=values, status=status)


def with_kustomize(cluster):
    cluster.kubectl("apply", "--warnings-as-errors", "-f-", stdin=tool("kustomize", "build", BASE))


def with_helm(cluster):
    cluster.new_namespace("eventrules", {"pod-security.kubernetes.io/enforce": "restricted"})
    helm(cluster, "install", "eventrules", CHART, "-f-", values=livy_values())


def admission_of(cluster, spec):
    body = {"metadata": {"name": "probe"}, "spec": spec}
    path = "/api/v1/namespaces/eventrules/pods"
    return cluster.request("POST", path, body, query={"dryRun": "All"})[0]


def role_places(cluster):
    roles = [
        r
        for kind in ("Role", "ClusterRole")
        for r in cluster.list("rbac.authorization.k8s.io/v1", kind)
    ]
    return {r["metadata"].get("namespace", "*") for r in roles if r["metadata"]["name"] == ROLE}


@pytest.mark.parametrize("install", [with_kustomize, with_helm])
def test_the_installed_deployment_does_the_livy_job(install, cluster, tmp_path):
    cluster.create(node("pool", taints=[TAINT]))
    driver = cluster.create(pod("livy-session-1-driver", cluster.new_namespace("livy")))
    install(cluster)
    deployment = cluster.expect("GET", DEPLOYMENT)
    spec = deployment["spec"]["template"]["spec"]
    assert admission_of(cluster, spec) == 201
    assert admission_of(cluster, {**spec, "securityContext": {}}) == 403

    with running_pod(cluster, deployment, tmp_path) as (engine, token, fetch):
        assert engine.wait_for(lambda: cluster.get(driver)["spec"].get("nodeName")) == "pool"
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            path = spec["containers"][0][probe]["httpGet"]["path"]
            engine.wait_for(lambda path=path: fetch(path) is not None)
        assert_alerts_name_real_series(fetch("/metrics"))
        for scope in ("", "/namespaces/livy", "/namespaces/eventrules"):
            assert cluster.request("GET", f"/api/v1{scope}/secrets", token=token)[0] == 403
        assert cluster.request("GET", "/api/v1/namespaces/livy/secrets/a", token=token)[0] == 403
        assert engine.stop().status == 0

    levels = {json.loads(line)["level"].lower() for line in engine.stderr.splitlines()}
    assert levels == {"info"}
    [lease] = cluster.list("coordination.k8s.io/v1", "Lease", "eventrules")
    assert not lease["spec"].get("holderIdentity")


def assert_alerts_name_real_series(metrics):
    [group] = yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"]
    for alert in group["rules"]:
        for name, labels in re.findall(r"(eventrules_\w+)(?:\{(.*?)\})?", alert["expr"]):
            for label in labels.replace("!=", "=").split(", "):
                assert re.search(rf"^{name}\b.*{label}", metrics, re.M), alert


def test_helm_upgrades_to_other_rules_and_uninstalls(cluster, tmp_path):
    cluster.new_namespace("livy")
    with_helm(cluster)
    assert role_places(cluster) == {"livy", "eventrules"}
    values = printed_rbac(ROOT / "rules/namespace-defaults.yaml", "--helm-values")

    helm(cluster, "upgrade", "eventrules", CHART, "-f-", values=values)

    assert role_places(cluster) == {"*", "default", "eventrules"}
    team = cluster.new_namespace(labels={"eventrules.io/defaults": "true"})
    with running_pod(cluster, cluster.expect("GET", DEPLOYMENT), tmp_path) as (engine, _, _):
        engine.wait_for(lambda: cluster.list("networking.k8s.io/v1", "NetworkPolicy", team))
    helm(cluster, "uninstall", "eventrules")
    wait_for(lambda: role_places(cluster) == set())
    assert cluster.list("apps/v1", "Deployment", "eventrules") == []


@pytest.mark.parametrize(
    ("restriction", "lifted"),
    [
        ("--set=dryRun=true", "--set dryRun=false"),
        ("--set=namespaces={livy}", "--set-json namespaces=[]"),
        ("--set=extraArgs={-n,livy}", "--set-json namespaces=[]"),
    ],
)
def test_an_upgrade_lifts_a_restriction_only_when_told_to(cluster, restriction, lifted):
    def upgrade(*options, status=0):
        call = ["upgrade", "--install", "eventrules", CHART, "-f-", *options]
        return helm(cluster, *call, values=livy_values(), status=status)

    def arguments():
        [container] = cluster.expect("GET", DEPLOYMENT)["spec"]["template"]["spec"]["containers"]
        return container["args"]

    for name in ("livy", "eventrules"):
        cluster.new_namespace(name)
    upgrade(restriction)
    restricted = arguments()

    assert lifted in upgrade(status=1).replace("'", "")
    upgrade(restriction)
    assert arguments() == restricted

    upgrade(*lifted.split())
    assert arguments()[-2:] == ["--leader-elect", "--lease=eventrules"]
    upgrade()


def test_an_install_that_lacked_a_namespace_can_be_repeated_once_it_exists(cluster):
    install = ["upgrade", "--install", "eventrules", CHART, "-f-"]
    cluster.new_namespace("eventrules")
    assert 'namespaces "livy" not found' in helm(cluster, *install, values=livy_values(), status=1)
    cluster.new_namespace("livy")
    helm(cluster, *install, values=livy_values())
    assert role_places(cluster) == {"livy", "eventrules"}
    helm(cluster, "uninstall", "eventrules")


def test_an_upgrade_that_lacks_a_namespace_changes_no_rule(cluster, tmp_path):
    cluster.new_namespace("livy")
    with_helm(cluster)
    before = cluster.list("v1", "ConfigMap", "eventrules")
    (tmp_path / "r.yaml").write_text("use: livy-tolerations\nparams: {namespaces: [livy, etl]}")
    upgrade = ["upgrade", "eventrules", CHART, "-f-"]
    values = printed_rbac(tmp_path / "r.yaml", "--helm-values")

    assert "namespace etl, which does not exist" in helm(cluster, *upgrade, values=values, status=1)

    assert cluster.list("v1", "ConfigMap", "eventrules") == before
    cluster.new_namespace("etl")
    helm(cluster, *upgrade, values=values)
    assert role_places(cluster) == {"livy", "etl", "eventrules"}
    helm(cluster, "uninstall", "eventrules")


def test_a_webhook_needs_its_secret_and_goes_with_a_rollback(cluster, tmp_path):
    def installed():
        kinds = [("v1", "Service"), ("policy/v1", "PodDisruptionBudget"), ("v1", "ConfigMap")]
        found = [each for kind in kinds for each in cluster.list(*kind, "eventrules")]
        spec = cluster.expect("GET", DEPLOYMENT)["spec"]
        return [each["metadata"]["name"] for each in found], spec

    cluster.new_namespace("livy")
    with_helm(cluster)
    before = installed()
    metadata = {"name": "hooks", "namespace": "eventrules"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    cluster.create(secret | {"stringData": {"HOOK_TOKEN": "a", "TOKEN": ""}})
    (tmp_path / "r.yaml").write_text(webhook_rule(LOG))
    values = printed_rbac(tmp_path / "r.yaml", "--helm-values")
    values += "envFrom: [{secretRef: {name: hooks}, prefix: HOOK_}]"
    upgrade = ["upgrade", "eventrules", CHART, "-f-"]

    assert "nor envFrom sets HOOK_TOKEN" in helm(cluster, *upgrade, values=values, status=1)
    assert installed() == before

    cluster.patch(secret, {"stringData": {"TOKEN": "a"}})
    assert "http://eventrules-webhooks.eventrules.svc" in helm(cluster, *upgrade, values=values)
    hooked = installed()
    assert admission_of(cluster, hooked[1]["template"]["spec"]) == 201
    assert "delete controllerrevisions" in helm(cluster, *upgrade, values=livy_values())
    assert installed() == before
    assert "delete controllerrevisions" not in helm(cluster, *upgrade, values=livy_values())
    for revision, expected in (("2", hooked), ("1", before)):
        helm(cluster, "rollback", "eventrules", revision)
        assert installed() == expected
    helm(cluster, "uninstall", "eventrules")


def test_the_manuals_values_make_http_trust_a_private_ca(cluster, namespace, tmp_path, monkeypatch):
    page = (ROOT / "docs/install.md").read_text()
    command = re.search(r"^kubectl (create configmap .*)", page, re.M)[1]
    values = re.search(r"```yaml\n# ca-values.yaml\n(.*?)```", page, re.S)[1]
    authority = Authority(tmp_path, "private")
    monkeypatch.chdir(tmp_path)
    authority.certificate.rename("ca.crt")
    cluster.new_namespace("eventrules", {"pod-security.kubernetes.io/enforce": "restricted"})
    cluster.kubectl(*command.split())
    cluster.create(config_map("a", namespace))

    with Endpoint(certificate=authority.issue_for_server()) as endpoint:
        watch = {"resource": "configmaps", "namespaces": [namespace]}
        rule = {"name": "hook", "watch": watch, "triggers": [{"http": {"url": endpoint.url}}]}
        (tmp_path / "hook.yaml").write_text(yaml.safe_dump(rule))
        values += printed_rbac("hook.yaml", "--helm-values")
        helm(cluster, "install", "eventrules", CHART, "-f-", values=values)
        deployment = cluster.expect("GET", DEPLOYMENT)
        assert admission_of(cluster, deployment["spec"]["template"]["spec"]) == 201
        with running_pod(cluster, deployment, tmp_path) as (engine, _, _):
            engine.wait_for(lambda: endpoint.requests or "not trusted" in engine.stderr)
    assert len(endpoint.requests) == 1
    helm(cluster, "uninstall", "eventrules")
