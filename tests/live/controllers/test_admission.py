"""ADMIT rules among Kubernetes' own controllers and admission plugins."""

import json

import pytest

from tests.support.admission import printed_policies
from tests.support.cluster import pod
from tests.support.recipes import RULES, deployment, job, workload
from tests.support.versions import needs_admission_policies
from tests.support.waiting import wait_for

RELEASED = RULES.parent / "tests/upgrade/releases/0.2.0/rules"
MARK = {"metadata": {"annotations": {"marked": "yes"}}}
TOLERATION = {"tolerations": [{"key": "a", "operator": "Exists"}]}
INDEX = "batch.kubernetes.io/job-completion-index"
TRACKING = "batch.kubernetes.io/job-tracking"
ANY_NODE = {"nodeSelectorTerms": [{"$patch": "replace"}, {"matchExpressions": [
    {"key": "a", "operator": "DoesNotExist"}
]}]}  # fmt: skip
VERSIONS = {"Pod": "v1", "Job": "batch/v1", "EndpointSlice": "discovery.k8s.io/v1"}


def labels(values):
    return {"metadata": {"labels": values}}


def owner(kind, namespace):
    head = {"metadata": {"name": "web", "namespace": namespace}}
    if kind == "Job":
        made = job(**head["metadata"])
        made["spec"] |= {"completionMode": "Indexed", "completions": 1}
        return made
    if kind == "Service":
        spec = {"selector": {"app": "web"}, "ports": [{"port": 80}]}
        return head | {"apiVersion": "v1", "kind": kind, "spec": spec}
    if kind == "CronJob":
        spec = {"schedule": "0 0 1 7 *", "jobTemplate": {"spec": job()["spec"]}}
        return head | {"apiVersion": "batch/v1", "kind": kind, "spec": spec}
    made = workload(kind, "web", namespace)
    if kind == "StatefulSet":
        claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
        made["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim}]
    return made


# A controller's object, what it makes, a patch of that, and whether the rule acts.
MADE = [
    ("Deployment", "Pod", labels({"app": "other"}), False),
    ("Deployment", "Pod", labels({"app": None}), False),
    ("Deployment", "Pod", labels({"$patch": "replace", "team": "a"}), False),
    ("Deployment", "Pod", labels({"pod-template-hash": "a"}), False),
    ("Deployment", "Pod", labels({"app": "web", "team": "a", "absent": None}), True),
    ("Deployment", "Pod", {"metadata": {"ownerReferences": None}}, False),
    ("Deployment", "ReplicaSet", labels({"app": "other"}), False),
    ("Deployment", "ReplicaSet", {"spec": {"template": {"spec": TOLERATION}}}, False),
    ("Deployment", "ReplicaSet", labels({"team": "a"}), True),
    ("StatefulSet", "Pod", labels({"controller-revision-hash": "a"}), False),
    ("StatefulSet", "Pod", {"spec": {"volumes": [{"name": "data", "$patch": "delete"}]}}, False),
    ("StatefulSet", "Pod", {"spec": {"volumes": [{"name": "more", "emptyDir": {}}]}}, True),
    ("StatefulSet", "ControllerRevision", {"data": {"spec": {"minReadySeconds": 1}}}, False),
    ("DaemonSet", "Pod", labels({"controller-revision-hash": None}), False),
    ("DaemonSet", "Pod", {"spec": {"affinity": None}}, False),
    ("DaemonSet", "Pod", {"spec": {"affinity": {"nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": ANY_NODE
    }}}}, False),
    ("DaemonSet", "Pod", {"spec": TOLERATION}, True),
    ("Job", "Pod", labels({"batch.kubernetes.io/controller-uid": None}), False),
    ("Job", "Pod", {"metadata": {"annotations": {INDEX: None}}}, False),
    ("Job", "Pod", {"metadata": {"$deleteFromPrimitiveList/finalizers": [TRACKING]}}, False),
    ("Job", "Pod", {"metadata": {"finalizers": None}}, False),
    ("Job", "Pod", {"metadata": {"finalizers": ["example.com/a"]}}, True),
    ("CronJob", "Job", {"metadata": {"ownerReferences": None}}, False),
    ("CronJob", "Job", {"spec": {"template": {"spec": TOLERATION}}}, True),
    ("Service", "EndpointSlice", labels({"kubernetes.io/service-name": "a"}), False),
    ("Service", "EndpointSlice", {"addressType": "IPv6"}, False),
]  # fmt: skip


@pytest.fixture
def install(policies, tmp_path):
    def with_rules(*rules):
        """Each is a namespace, a resource and a patch. It also marks what it acts on."""
        documents = [
            {
                "name": f"r{number}",
                "watch": {"resource": resource, "events": "ADMIT", "namespaces": home},
                "triggers": [{"patch": patch}, {"patch": MARK}],
            }
            for number, (home, resource, patch) in enumerate(rules)
        ]
        (tmp_path / "r.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
        policies.install(printed_policies(tmp_path / "r.yaml"))

    return with_rules


@pytest.fixture
def one_node(cluster):
    made = cluster.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "only"}})
    yield
    cluster.delete(made)


def is_marked(made):
    return "marked" in made["metadata"].get("annotations", {})


def tried(cluster, body):
    path = cluster.collection_path("v1", "Pod", body["metadata"]["namespace"])
    return cluster.expect("POST", path, body, query={"dryRun": "All"})


def test_a_pod_gets_its_accounts_token(cluster, namespace):
    spec = cluster.create(pod("a", namespace))["spec"]
    assert spec.get("serviceAccountName") == "default"
    assert spec["volumes"][0]["name"].startswith("kube-api-access-")


@needs_admission_policies
def test_a_controller_keeps_the_one_object_that_it_made(cluster, install, one_node):
    def listed(kind, home):
        return cluster.list(VERSIONS.get(kind, "apps/v1"), kind, home)

    homes = [cluster.new_namespace() for _ in MADE]
    install(*((home, kind, patch) for home, (_, kind, patch, _) in zip(homes, MADE, strict=True)))
    found = []
    for home, (parent, kind, patch, _) in zip(homes, MADE, strict=True):
        made = cluster.create(owner(parent, home))
        if parent == "CronJob":  # So that a run is due now.
            overdue = {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
            cluster.patch(made, overdue, subresource="status")
        first = wait_for(lambda kind=kind, home=home: listed(kind, home))[0]
        found.append((parent, kind, patch, is_marked(first)))
        if found[-1] not in MADE:
            cluster.delete(made)  # It would flood the server.
    assert found == MADE
    counts = [len(listed(each[1], home)) for home, each in zip(homes, MADE, strict=True)]
    assert counts == [1] * len(MADE)


@needs_admission_policies
@pytest.mark.parametrize("folder", [RULES, RELEASED], ids=["current", "0.2.0"])
def test_the_recipes_act_on_a_deployments_pods(cluster, policies, folder):
    chosen = {"eventrules.io/team": "analytics", "eventrules.io/scheduler": "yunikorn"}
    home = cluster.new_namespace(labels=chosen)
    for name in ("placement-gate", "team-pool", "yunikorn-scheduler"):
        policies.install(printed_policies(folder / f"{name}.yaml"))
    made = deployment("web", home)
    metadata = made["spec"]["template"]["metadata"]
    metadata["labels"]["spark-role"] = "executor"
    metadata["annotations"] = {"eventrules.io/flavors": "a"}
    cluster.create(made)
    [spec] = (each["spec"] for each in wait_for(lambda: cluster.list("v1", "Pod", home)))
    assert (spec["nodeSelector"], spec["schedulerName"]) == ({"pool": "analytics"}, "yunikorn")
    assert spec["schedulingGates"] == [{"name": "eventrules.io/placement"}]


@needs_admission_policies
def test_a_template_or_an_account_can_keep_the_token_out(cluster, namespace, install):
    off, other = {"automountServiceAccountToken": False}, f"{namespace}-other"
    install(
        (namespace, "deployments.apps", {"spec": {"template": {"spec": off}}}),
        (other, "serviceaccounts", off),
    )
    cluster.create(deployment("web", namespace))
    [made] = wait_for(lambda: cluster.list("v1", "Pod", namespace))
    bare = tried(cluster, pod("a", cluster.new_namespace(other)))
    assert (made["spec"].get("volumes"), bare["spec"].get("volumes")) == (None, None)


@needs_admission_policies
def test_a_runtime_class_gets_no_pod_refused(cluster, install):
    def outcome(home, **spec):
        made = tried(cluster, pod("a", home, **spec))["spec"]
        return made.get("runtimeClassName"), made.get("overhead", {}).get("cpu")

    head = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": "a"}
    for name, cpu, selector in ("anywhere", "1", {}), ("pooled", "2", {"pool": "a"}):
        parts = {"overhead": {"podFixed": {"cpu": cpu}}, "scheduling": {"nodeSelector": selector}}
        cluster.create(head | parts | {"metadata": {"name": name}})
    specs = [{"runtimeClassName": each} for each in ("pooled", "missing", None)]
    specs += [{"nodeSelector": {"pool": "b"}}, specs[0] | {"nodeSelector": {"pool": "b"}}]
    homes = pooled, missing, removed, moved, both = [cluster.new_namespace() for _ in specs]
    install(*((home, "pods", {"spec": spec}) for home, spec in zip(homes, specs, strict=True)))

    wait_for(lambda: outcome(pooled) == ("pooled", "2"))
    assert outcome(pooled, runtimeClassName="anywhere") == ("pooled", "2")
    assert outcome(pooled, nodeSelector={"pool": "b"}) == (None, None)
    assert outcome(missing) == outcome(both) == (None, None)
    assert outcome(removed, runtimeClassName="anywhere") == (None, None)
    assert outcome(removed, runtimeClassName="pooled") == ("pooled", "2")  # Its selector stays.
    assert outcome(moved, runtimeClassName="pooled") == ("pooled", "2")


@needs_admission_policies
def test_a_limit_ranges_default_counts_as_the_pods_own(cluster, namespace, install):
    spec = {"limits": [{"type": "Container", "default": {"cpu": "1"}}]}
    head = {"apiVersion": "v1", "kind": "LimitRange"}
    cluster.create(head | {"metadata": {"name": "l", "namespace": namespace}, "spec": spec})
    wait_for(lambda: tried(cluster, pod("a", namespace))["spec"]["containers"][0]["resources"])
    container = {"name": "main", "resources": {"requests": {"cpu": 2}}}
    install((namespace, "pods", {"spec": {"containers": [container]}}))
    roomy = {"name": "main", "image": "i", "resources": {"limits": {"cpu": 3}}}
    pods = pod("a", namespace), pod("a", namespace, containers=[roomy])
    assert [is_marked(tried(cluster, each)) for each in pods] == [False, True]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
def test_the_server_takes_a_copy_of_a_controllers_pod(cluster, namespace, engines, kind):
    cluster.create(owner(kind, namespace))
    (made, *_) = wait_for(lambda: cluster.list("v1", "Pod", namespace))
    assert any(each["name"].startswith("kube-api-access-") for each in made["spec"]["volumes"])
    rule = f"""
        name: tolerate
        watch: {{resource: pods, events: ADMIT, namespaces: [$NS]}}
        triggers: [{{patch: {json.dumps({"spec": TOLERATION})}}}]
    """

    run = engines.once(rule, "--server-dry-run")

    assert (run.status, run.actions()[0]["server"]) == (0, "accepted")
