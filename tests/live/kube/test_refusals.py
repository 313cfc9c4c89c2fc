"""A preview fails a write exactly when the server refuses it, for the mistakes that it knows."""

import json

from eventrules.kube.merge.patch import resolve_patch
from eventrules.planning.refusals import write_faults
from tests.support.cluster import node, pod
from tests.support.merge_checks import dry_patch
from tests.support.merge_samples import CONFIG_MAP, DEPLOYMENT, NODE, POD, SECRET, SERVICE, samples
from tests.support.merge_samples import manifest as sample
from tests.support.versions import needs_scheduling_gates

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
