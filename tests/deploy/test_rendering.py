import re

import pytest
import yaml

from eventrules import __version__
from eventrules.analysis import loading
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.deploy import (
    BASE,
    LIVY,
    ROOT,
    chart,
    livy_values,
    objects_in,
    only,
    pod_spec,
    printed_rbac,
    rbac_of,
    tool,
)
from tests.support.offline import run_offline
from tests.support.reviews import rule_text

ACCOUNT = "--service-account=eventrules:eventrules"


def livy_chart(*options, values="", **settings):
    """The `values` replace the printed ones, key by key."""
    merged = yaml.safe_load(livy_values()) | (yaml.safe_load(values) or {})
    return chart(*options, values=yaml.safe_dump(merged), **settings)


def base():
    return objects_in(tool("kustomize", "build", BASE))


@pytest.mark.parametrize("render", [base, livy_chart])
def test_the_log_is_json_by_default_so_that_undo_can_read_it(render):
    assert "--log-format=json" in pod_spec(render())["containers"][0]["args"]


def rules_in(objects):
    files = only("ConfigMap", objects)["data"].items()
    return {rule.name: rule for name, text in files for rule in parse_rules(text, name, SYNTAX)}


@pytest.mark.parametrize("render", [base, livy_chart])
def test_the_livy_recipe_comes_with_its_printed_roles(render):
    objects = render()
    plain = run_offline(LIVY.parent, f"render {LIVY.name}").stdout
    assert only("ConfigMap", objects)["data"] == {LIVY.name: plain}
    assert rbac_of(objects) == rbac_of(objects_in(printed_rbac(LIVY, ACCOUNT, "--leader-elect")))
    assert pod_spec(objects)["containers"][0]["image"] == f"eventrules:{__version__}"


def test_the_chart_and_the_base_run_the_same_pod():
    from_chart = pod_spec(livy_chart())
    from_chart["containers"][0]["args"].remove("--lease=eventrules")
    del from_chart["containers"][0]["imagePullPolicy"]
    assert from_chart == pod_spec(base())


def test_the_lease_joins_the_role_of_rules_in_the_engines_own_namespace():
    printed = printed_rbac(LIVY, "--service-account=livy:eventrules", "--leader-elect")
    assert rbac_of(livy_chart(namespace="livy")) == rbac_of(objects_in(printed))


def test_a_dry_run_only_reads_and_shares_no_rules_with_a_pod_that_writes():
    objects = chart(values=printed_rbac(LIVY, "--helm-values", "--dry-run"))
    assert rbac_of(objects) == rbac_of(objects_in(printed_rbac(LIVY, ACCOUNT, "--dry-run")))
    assert pod_spec(objects)["containers"][0]["args"][-1] == "--dry-run"
    assert pod_spec(objects)["volumes"] != pod_spec(livy_chart())["volumes"]


def test_rules_meant_for_other_namespaces_never_reach_the_pod_that_is_replaced():
    narrowings = ["", "namespaces: [livy]", "namespaces: [livy, b]", "extraArgs: [-n, livy]"]
    mounted = set()
    for objects in (livy_chart(values=each) for each in narrowings):
        name = pod_spec(objects)["volumes"][0]["configMap"]["name"]
        assert name == only("ConfigMap", objects)["metadata"]["name"]
        mounted.add(name)
    assert len(mounted) == len(narrowings)


def test_a_map_left_blank_is_an_empty_one():
    blank = "{podLabels: , extraVolumes: , serviceMonitor: {enabled: true, labels: }}"
    assert livy_chart(values=blank) == livy_chart(values="serviceMonitor: {enabled: true}")


def test_a_registrys_port_is_no_tag():
    image = {"repository": "registry.example.com:5000/eventrules", "digest": f"sha256:{'a' * 64}"}
    [container] = pod_spec(livy_chart(values=yaml.safe_dump({"image": image})))["containers"]
    assert container["image"] == "@".join(image.values())


@pytest.mark.parametrize("narrowed", [[], ["-n", "livy"]])
def test_printed_values_carry_every_recipe_and_its_roles(narrowed):
    recipes = [ROOT / "rules", *narrowed]
    options = ("--set=admission.apiVersion=v1", "--set=envFrom[0].secretRef.name=hooks")
    objects = chart(*options, values=printed_rbac(*recipes, "--helm-values"))
    assert rules_in(objects) == {rule.name: rule for rule in loading.load([ROOT / "rules"])}
    assert rbac_of(objects) == rbac_of(
        objects_in(printed_rbac(*recipes, ACCOUNT, "--leader-elect"))
    )
    assert ("--namespace=livy" in pod_spec(objects)["containers"][0]["args"]) == bool(narrowed)


def test_printed_values_carry_the_roles_for_a_pattern_that_n_narrows(tmp_path):
    write = {"patch": {"status": {"conditions": []}}, "subresource": "status"}
    keys = {"on": ["pods", "services"], "within": "team-*", "watch": {"namespaceSelector": "a"}}
    (tmp_path / "r.yaml").write_text(rule_text(write, **keys))
    call = [tmp_path, "-n", "team-a"]
    roles = rbac_of(chart(values=printed_rbac(*call, "--helm-values")))
    assert roles == rbac_of(objects_in(printed_rbac(*call, ACCOUNT, "--leader-elect")))
    assert [each["resources"] for each in roles["ClusterRole", None]["rules"]] == [["namespaces"]]
    assert ["services/status"] in [each["resources"] for each in roles["Role", "team-a"]["rules"]]


def test_printed_values_carry_the_roles_to_scale_and_approve(tmp_path):
    scale = {"patch": {"spec": {"replicas": 0}}, "subresource": "scale"}
    approve = {"patch": {"status": {"conditions": []}}, "subresource": "approval"}
    signer = {"fields": "spec.signerName=example.com/a"}
    (tmp_path / "a.yaml").write_text(rule_text(scale, on="pools.example.com", name="a"))
    (tmp_path / "b.yaml").write_text(rule_text(approve, on="csr", name="b", filter=signer))
    objects = chart(values=printed_rbac(tmp_path, "--helm-values"))
    assert rules_in(objects) == {rule.name: rule for rule in loading.load([tmp_path])}
    roles = rbac_of(objects)
    assert roles == rbac_of(objects_in(printed_rbac(tmp_path, ACCOUNT, "--leader-elect")))
    named = [each.get("resourceNames") for each in roles["ClusterRole", None]["rules"]]
    assert list(filter(None, named)) == [["pools.example.com"], ["example.com/a"]]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("{rules: {}, rbac: {}}", "there are no rules"),
        ("{rules: , rbac: {create: false}}", "there are no rules"),
        ("rbac: {}", "the rules have no permissions"),
        ("dryrun: true", "dryrun"),
        ("rules: {a.test: text}", "a.test"),
        ("{rules: {kustomization: text}, rbac: {create: false}}", "choose another name"),
        ("namespaces: [livy, '']", "/namespaces/1"),
        ("extraArgs: [--dry-run]", "use the value dryRun"),
        ("extraArgs: [--lease=other]", "--lease is the chart's to set"),
        ("extraArgs: [--listen, ':9090']", "--listen is the chart's to set"),
        ("extraArgs: ['--webhooks=:9090']", "use the value webhooks.enabled"),
        ("extraArgs: [--once]", "--once would end the pod"),
        ("image: {repository: 'registry.example.com/eventrules:1.0'}", "use image.tag"),
        ("extraVolumes: [{name: rules, emptyDir: {}}]", "the name rules is the chart's"),
        ("extraVolumeMounts: {name: a}", "/extraVolumeMounts"),
        ("image: {digest: abc}", "/image/digest"),
        ("image: {repository: null}", "'repository'"),
        ("image: null", "'image'"),
        ("logFormat: null", "'logFormat'"),
        ("dryRun: null", "/dryRun"),
    ],
)
def test_values_that_would_silently_do_something_else_are_refused(values, complaint):
    assert complaint in livy_chart(values=values, status=1)


def test_the_manuals_values_reach_the_pod_and_the_service_monitor():
    values = re.search(
        r"```yaml\n# values.yaml\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.S
    )[1]
    objects, given = (
        livy_chart(values=values + "serviceMonitor: {enabled: true}"),
        yaml.safe_load(values),
    )
    deployment, service = only("Deployment", objects), only("Service", objects)
    [container] = pod_spec(objects)["containers"]
    assert (deployment["spec"]["replicas"], container["envFrom"]) == (2, given["envFrom"])
    assert container["image"] == f"{given['image']['repository']}:{__version__}"
    monitor = only("ServiceMonitor", objects)["spec"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert service["spec"]["selector"] == deployment["spec"]["selector"]["matchLabels"]
