"""A preview fails a write exactly when the server refuses it, for the mistakes that it knows."""

import json

import pytest

from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.merge.patch import resolve_patch
from eventrules.kube.validation.constraints import Severity
from eventrules.kube.validation.fields import Validator
from eventrules.kube.validation.table import FIXED, RELATIONS, VALUES, Fixed
from eventrules.kube.validation.writes import write_faults
from eventrules.planning.actions import APPLY_PATCH, MERGE_PATCH
from tests.support import refusal_cases as cases
from tests.support.cluster import node, pod
from tests.support.merge_checks import dry_patch
from tests.support.merge_samples import CONFIG_MAP, DEPLOYMENT, NODE, POD, SECRET, SERVICE, samples
from tests.support.merge_samples import manifest as sample
from tests.support.plans import plan_rule
from tests.support.reviews import rule
from tests.support.versions import needs_scheduling_gates

needs_table_version = pytest.mark.kubernetes("1.34", "the validation that the table describes")
JOB = builtin_catalog().resolve("jobs")
OWN = {"key": "own", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}
METADATA = [
    *({"labels": {"x": value}} for value in (True, 1, "two words", "{{ a }}", "a" * 64, "", "A.b")),
    *({field: {key: "v"}} for field in ("labels", "annotations") for key in ("a b", "A.io/b")),
    {"annotations": {"x": 1}},
    {"lables": {"x": "y"}},
    {"name": "other"},
]
TOLERATIONS = [
    {"key": "k", "operator": "Exist"},
    {"key": "k", "effect": "Noschedule"},
    {"key": "k", "operator": "Exists", "value": "v"},
    {"key": "k", "tolerationSeconds": 1},
    {"value": "v"},
    {"operator": "Exists"},
    {**OWN, "tolerationSeconds": 9},
    {"key": "own", "$patch": "delete"},
    {"key": "node.kubernetes.io/not-ready", "$patch": "delete"},
]
POD_SPECS = [
    *({"tolerations": [each]} for each in TOLERATIONS),
    *({"activeDeadlineSeconds": value} for value in (5, "5")),
    *({"containers": [{"name": name, "image": "new"}]} for name in ("main", "side")),
    {"containers": [{"name": "main", "env": [{"name": "A"}]}]},
    {"containers": [{"name": "main", "resources": {"limits": {"cpu": "1"}}}]},
    {"dnsPolicy": None},
    {"initContainers": [{"name": "init", "image": "new"}]},
    {"nodeSelector": {"zone": "a"}},
    {"priorityClassName": "system-node-critical"},
    {"schedulerName": None},
    {"schedulerName": "none"},
    {"schedulingGates": [{"name": "new"}]},
    {"schedulingGates": None},
    {"toleration": [OWN]},
]


def assert_agrees(cluster, resource, live, patches):
    verdicts, wrong = set(), []
    for patch in patches:
        resolved = resolve_patch(resource, live, patch)
        refused = dry_patch(cluster, live, resolved.body) is None
        faults = list(write_faults(resource, live, resolved.result))
        verdicts.add(refused)
        if bool(faults) != refused:
            wrong.append((json.dumps(patch), faults))
    assert (wrong, verdicts) == ([], {True, False})


@needs_scheduling_gates
def test_patches_to_pods(cluster, namespace):
    patches = [{"metadata": each} for each in METADATA] + [{"spec": each} for each in POD_SPECS]
    for name, gates in (("plain", []), ("gated", [{"name": "gate"}])):
        spec = {"schedulerName": "none", "schedulingGates": gates, "tolerations": [OWN]}
        assert_agrees(cluster, POD, cluster.create(pod(name, namespace, **spec)), patches)


def test_patches_to_other_kinds(cluster, namespace):
    def limit(memory):
        container = {"name": "a", "resources": {"limits": {"memory": memory}}}
        return {"template": {"spec": {"containers": [container]}}}

    specs = [
        *map(limit, ("2GB", "2G", "1e9", ".5Gi", 1024)),
        {"selector": {"matchLabels": {"app": "b"}}},
        {"template": {"metadata": {"labels": {"x": "two words"}}}},
    ]
    deployment = cluster.create(samples(DEPLOYMENT, namespace)[0])
    assert_agrees(cluster, DEPLOYMENT, deployment, [{"spec": spec} for spec in specs])
    taints = [{"spec": {"taints": [{"key": "a", "effect": e}]}} for e in ("NoSchedule", "Never")]
    assert_agrees(cluster, NODE, cluster.create(node("refusals")), taints)
    patches = [{"data": {"a": text}} for text in ("YQ==", "YQ", "plain text", "YWJj\nYQ==\n", "")]
    patches += [{"type": "Opaque"}, {"type": "example.com/other"}]
    assert_agrees(cluster, SECRET, cluster.create(sample(SECRET, "s", namespace)), patches)


def test_the_names_of_new_objects(cluster, namespace):
    for resource, body in ((CONFIG_MAP, {}), (SERVICE, {"spec": {"ports": [{"port": 1}]}})):
        for name in ("a-1", "a.b", "A", "a_b", "a-", "a" * 64, "a" * 254):
            made = sample(resource, name, namespace, **body)
            path = resource.path(namespace)
            status, _ = cluster.request("POST", path, made, query={"dryRun": "All"})
            assert status == (422 if list(write_faults(resource, None, made)) else 201), name


def is_refused(cluster, live, patch):
    path = cluster.path(live) + "/status" * ("status" in patch)
    body = resolve_patch(builtin_catalog().resolve(live["kind"]), live, patch).body
    options = {"query": {"dryRun": "All"}, "headers": {"Content-Type": MERGE_PATCH}}
    status, reply = cluster.request("PATCH", path, body, **options)
    assert status in (200, 422), reply
    return status == 422


def preview_fails(live, trigger):
    [report, *_] = plan_rule(rule(trigger, on=live["kind"]), live).reports
    assert report.outcome != "failed" or "would refuse" in report.message, report.message
    return report.outcome == "failed"


def verdicts(cluster, resource, written, live, patch):
    """For each trigger that can make this change: the server's verdict, and the preview's."""
    key = next(iter(patch))
    result = resolve_patch(resource, live, patch).result
    refused = is_refused(cluster, live, patch)
    yield "patch", refused, preview_fails(live, {"patch": patch})
    replacement = [{"op": "replace", "path": f"/{key}", "value": result[key]}]
    yield "jsonPatch", refused, preview_fails(live, {"jsonPatch": replacement})

    new = resolve_patch(resource, written, patch).result
    new = new | {"metadata": new["metadata"] | {"name": "new"}}
    path = resource.path(live["metadata"]["namespace"])
    status, _ = cluster.request("POST", path, new, query={"dryRun": "All"})
    yield "create", status != 201, preview_fails(live, {"create": new})

    if "null" not in json.dumps(patch) and "$patch" not in json.dumps(patch):
        part = {key: written[key] for key in ("apiVersion", "kind", "metadata")} | patch
        refused = (
            dry_patch(cluster, live, part, APPLY_PATCH, fieldManager="r", force="true") is None
        )
        yield "apply", refused, preview_fails(live, {"apply": part, "force": True})


@needs_table_version
@pytest.mark.parametrize("name", cases.WORKLOADS)
def test_each_trigger_on_each_kind_of_template(cluster, namespace, name):
    body, way = cases.WORKLOADS[name]
    resource, written = builtin_catalog().resolve(name), cases.made(name, "a", body, namespace)
    live = cluster.create(written)
    found = [
        (*verdict, patch)
        for patch in cases.TEMPLATE_PATCHES
        for verdict in verdicts(cluster, resource, written, live, cases.nested(way, patch))
    ]
    assert "\n".join(str(each) for each in found if each[1] != each[2]) == ""
    assert len({each[:2] for each in found}) == 8


@needs_table_version
def test_each_row_of_the_table_is_what_finds_some_refusal(cluster, namespace, monkeypatch):
    samples = [
        (name, body, [cases.nested(way, each) for each in cases.TEMPLATE_PATCHES[:count]])
        for name, (body, way) in cases.WORKLOADS.items()
        for count in [None if name == "deployments" else 1]
    ]
    refusals = []
    for number, (name, body, patches) in enumerate([*samples, *cases.OTHERS]):
        resource = builtin_catalog().resolve(name)
        live = cluster.create(cases.made(name, f"refusals-{number}", body, namespace))
        for patch in patches:
            change = resource, live, resolve_patch(resource, live, patch).result
            assert bool(write_faults(*change)) == is_refused(cluster, live, patch), (name, patch)
            refusals += [change] * bool(write_faults(*change))
    new = [
        (POD, sample(POD, "a", namespace)),
        (JOB, cases.made("jobs", "a", cases.WORKLOADS["jobs"][0], namespace)),
    ]
    new[1] = JOB, resolve_patch(*new[1], {"spec": {"template": cases.labelled(app="b")}}).result
    for resource, body in new:
        assert cluster.request("POST", resource.path(namespace), body)[0] == 422
        refusals.append((resource, None, body))

    def is_needed(table, key, without):
        with monkeypatch.context() as changed:
            changed.setitem(table, key, without)
            return not all(write_faults(*change) for change in reversed(refusals))

    unused = [
        (key, index)
        for table in (VALUES, RELATIONS)
        for key, rows in table.items()
        for index, row in enumerate(rows)
        if getattr(row, "severity", Severity.REFUSED) is Severity.REFUSED
        and not is_needed(table, key, rows[:index] + rows[index + 1 :])
    ]
    unused += [
        (key, field)
        for key, rows in FIXED.items()
        for field in rows.get(Fixed.ONCE_SET, "").split()
        if not is_needed(
            FIXED, key, rows | {Fixed.ONCE_SET: rows[Fixed.ONCE_SET].replace(field, "")}
        )
    ]
    assert unused == []


@needs_table_version
def test_each_row_in_doubt_stops_only_admit(cluster, namespace):
    """Some of these the server refuses here, and some only in the pods that follow."""
    doubted = {
        "integer": (cases.in_main(ports=[{"containerPort": 2**31}]), True),
        "intOrString": (cases.in_main(readinessProbe={"tcpSocket": {"port": 2**31}}), True),
        "quantity": (cases.in_spec(volumes=[{"name": "v", "emptyDir": {"sizeLimit": -1}}]), True),
        "template.metadata.finalizers": ({"metadata": {"finalizers": ["two words"]}}, False),
        "core.v1.Toleration.operator": (
            cases.in_spec(tolerations=[{"key": "a", "operator": "Lt", "value": "1"}]),
            True,
        ),
    }
    assert doubted.keys() == {
        key for key in VALUES for row in VALUES[key] if row.severity is Severity.DOUBTFUL
    }
    body, way = cases.WORKLOADS["deployments"]
    live = cluster.create(cases.made("deployments", "a", body, namespace))
    for part, refused in doubted.values():
        patch = cases.nested(way, part)
        assert is_refused(cluster, live, patch) == refused, part
        assert not preview_fails(live, {"patch": patch})
        assert list(Validator(DEPLOYMENT, least=Severity.DOUBTFUL).value_faults(patch)), part
