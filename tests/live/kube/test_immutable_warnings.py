"""`check` warns about a patch exactly when the server refuses it."""

from eventrules.kube.validation.table import FIXED, Fixed
from tests.support.cluster import PATCH_TYPES, pod
from tests.support.reviews import manifest, rule, warnings
from tests.support.versions import needs_scheduling_gates

RBAC = "rbac.authorization.k8s.io"
OWN = {"key": "own", "operator": "Exists"}
TERM = {"matchExpressions": [{"key": "zone", "operator": "Exists"}]}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
POD_SPECS = [
    {"activeDeadlineSeconds": 60},
    {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [TERM]}}}},
    {"affinity": {"podAffinity": {REQUIRED: [{"topologyKey": "zone"}]}}},
    {"containers": [{"name": "main", "image": "example.invalid/new"}]},
    {"containers": [{"name": "main", "env": [{"name": "A"}]}]},
    {"containers": [{"name": "main", "resources": {"limits": {"cpu": "1"}}}]},
    {"ephemeralContainers": [{"name": "debug", "image": "example.invalid/debug"}]},
    {"nodeName": "elsewhere"},
    {"nodeSelector": {"zone": "a"}},
    {"priorityClassName": "system-node-critical"},
    {"schedulerName": "other"},
    {"schedulingGates": [{"name": "example.com/new"}]},
    {"terminationGracePeriodSeconds": 5},
    {"tolerations": [OWN, {"key": "new", "operator": "Exists"}]},
]
BOTH = {"a": "a", "b": "b"}
TEMPLATE = {"metadata": {"labels": BOTH}, "spec": pod("p", "n")["spec"]}
WORKLOAD = {"spec": {"selector": {"matchLabels": {"a": "a"}}, "template": TEMPLATE}}
JOB_TEMPLATE = {**TEMPLATE, "spec": {**TEMPLATE["spec"], "restartPolicy": "Never"}}
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
BINDING = {"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "view"}}
SAMPLES = {
    f"clusterrolebindings.{RBAC}": ("ClusterRoleBinding", BINDING),
    "daemonsets.apps": ("DaemonSet", WORKLOAD),
    "deployments.apps": ("Deployment", WORKLOAD),
    "jobs.batch": ("Job", {"spec": {"template": JOB_TEMPLATE}}),
    "persistentvolumeclaims": ("PersistentVolumeClaim", {"spec": CLAIM}),
    "priorityclasses.scheduling.k8s.io": ("PriorityClass", {"value": 1}),
    "replicasets.apps": ("ReplicaSet", WORKLOAD),
    f"rolebindings.{RBAC}": ("RoleBinding", BINDING),
    "secrets": ("Secret", {}),
    "statefulsets.apps": ("StatefulSet", WORKLOAD),
    "storageclasses.storage.k8s.io": ("StorageClass", {"provisioner": "example.com/a"}),
}
NEW_VALUES = {
    "accessModes": ["ReadWriteMany"],
    "completionMode": "Indexed",
    "parameters": {"a": "b"},
    "provisioner": "example.com/b",
    "reclaimPolicy": "Retain",
    "roleRef": {"name": "edit"},
    "selector": {"matchLabels": BOTH},
    "serviceName": "other",
    "type": "example.com/other",
    "value": 2,
    "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": CLAIM}],
    "volumeMode": "Block",
}


def answer(cluster, obj, patch):
    options = {"headers": {"Content-Type": PATCH_TYPES["strategic"]}, "query": {"dryRun": "All"}}
    return cluster.request("PATCH", cluster.path(obj), patch, **options)[0]


def refusals(checked):
    """The server accepts a replaced list, of which `check` also warns."""
    return [each for each in warnings(checked) if "this replaces" not in each]


@needs_scheduling_gates
def test_pods_with_and_without_a_gate(cluster, namespace):
    for name, gates in (("plain", []), ("gated", [{"name": "example.com/gate"}])):
        spec = {"schedulerName": "none", "schedulingGates": gates, "tolerations": [OWN]}
        target = cluster.create(pod(name, namespace, **spec))
        chosen = {"when": "object.spec.schedulingGates" if gates else "object"}
        for changes in POD_SPECS:
            warned = refusals(rule({"patch": {"spec": changes}}, filter=chosen))
            assert answer(cluster, target, {"spec": changes}) == (422 if warned else 200), changes


def test_the_fixed_fields_of_other_kinds(cluster, namespace):
    always = {name: rows[Fixed.ALWAYS] for name, rows in FIXED.items() if Fixed.ALWAYS in rows}
    for resource, paths in always.items():
        kind, body = SAMPLES[resource]
        version = f"{resource.partition('.')[2]}/v1".lstrip("/")
        target = cluster.create(manifest(kind, version, body, name="fixed", namespace=namespace))
        for path in paths.split():
            parent, _, key = path.rpartition(".")
            patch = {parent: {key: NEW_VALUES[key]}} if parent else {key: NEW_VALUES[key]}
            assert answer(cluster, target, patch) == 422, (resource, path)
            [warning] = refusals(rule({"patch": patch}, on=resource))
            assert "cannot be changed" in warning
