"""Cases that the differential test does not generate: other kinds, templates and defaults."""

import json

import pytest

from tests.support.admission import Policies, printed_policies
from tests.support.offline import run_offline
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies
MARK = {"annotations": {"marked": "yes"}}
LABELS = {"app": "a"}
CONTAINER = {"name": "c", "image": "i"}
GATE = {"schedulingGates": [{"name": "g"}]}
UNMOUNT = {"name": "c", "volumeMounts": [{"mountPath": "/v", "$patch": "delete"}]}
MOUNT = {"name": "c", "volumeMounts": [{"name": "v", "mountPath": "/v"}]}
NO_VOLUME = {"volumes": [{"name": "v", "$patch": "delete"}]}


def made(kind, **parts):
    api_version, _, kind = kind.rpartition("/")
    metadata = {"name": "a", "namespace": "default"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **parts}


def template(**spec):
    return {"metadata": {"labels": LABELS}, "spec": {"containers": [CONTAINER], **spec}}


def deployment(selector=None, **spec):
    selector = selector or {"matchLabels": LABELS}
    return made("apps/v1/Deployment", spec={"selector": selector, "template": template(**spec)})


def pod(container, **spec):
    return made("v1/Pod", spec={"containers": [CONTAINER | container], **spec})


def relabelling(**labels):
    return {"template": {"metadata": {"labels": labels}}}


def resources(requests=None, limits=None):
    """A lone amount is of CPU."""
    given = {"requests": requests, "limits": limits}
    amounts = {k: v if isinstance(v, dict) else {"cpu": v} for k, v in given.items() if v}
    return {"resources": amounts}


def sizing(*amounts, field="containers", name="c"):
    return {field: [{"name": name, **resources(*amounts)}]}


GPU, TWO_GPUS, NO_GPU = ({"example.com/gpu": count} for count in (1, 2, None))
REQUEST, LIMIT = (f"quantity(resources.{kind}.cpu)" for kind in ("requests", "limits"))
NO_LIMITS = {"containers": [{"name": "c", "resources": {"limits": None}}]}
INIT = {"name": "init", "image": "i", **resources(None, 1)}
PAIR = pod({}, containers=[CONTAINER | {"name": name} | resources(1) for name in "cd"])
LIMITED = deployment(containers=[CONTAINER | resources(None, 1)])
CONTROLLER = made("v1/ReplicationController", spec={"template": template()})
JOB = made("batch/v1/Job", spec={"template": template(restartPolicy="Never")})
MOUNTING = pod({"volumeMounts": [{"name": "v", "mountPath": "/v"}]}, volumes=[{"name": "v"}])
BY_EXPRESSION = deployment({"matchExpressions": [{"key": "app", "operator": "Exists"}]})
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
# The object, the rule's condition and its patch of the spec, and whether the rule acts.
CASES = [
    (deployment(), "", relabelling(app="b"), False),
    (deployment(), "", relabelling(app=None), False),
    (deployment(), "", relabelling(app="a", team="b"), True),
    (deployment(), "", relabelling(app="b") | {"selector": {"matchLabels": {"app": "b"}}}, True),
    (BY_EXPRESSION, "", relabelling(app=None), False),
    (deployment(), "", {"strategy": {"type": "Recreate"}}, False),
    (deployment(), "", {"strategy": {"type": "Recreate", "rollingUpdate": None}}, True),
    (deployment(), "", {"template": {"spec": GATE}}, True),
    (deployment(nodeName="n"), "", {"template": {"spec": GATE}}, False),
    (MOUNTING, "", NO_VOLUME, False),
    (pod({}, volumes=[{"name": "v"}]), "", {"containers": [MOUNT]}, True),
    (pod({}, volumes=[{"name": "v"}]), "", NO_VOLUME | {"containers": [MOUNT]}, False),
    (MOUNTING, "", NO_VOLUME | {"containers": [UNMOUNT]}, True),
    (pod({"resources": {"limits": {"cpu": "1"}}}), "containers[?resources.requests.cpu]", {}, True),
    (JOB, "backoffLimit == `6` && object.spec.suspend == `false`", {}, True),
    (JOB, "completions == `1` && object.metadata.labels.app == 'a'", {}, True),
    (made("v1/PersistentVolumeClaim", spec=CLAIM), "volumeMode == 'Filesystem'", {}, True),
    (pod(resources(1, "1000m")), f"containers[?{REQUEST} == {LIMIT}]", {}, True),
    (pod(resources(1)), f"containers[?{REQUEST} != {LIMIT}]", {}, True),
    (pod(resources(1)), f"containers[?{REQUEST} < {LIMIT}]", {}, False),
    (pod(resources("900m", 1)), f"containers[?{REQUEST} < {LIMIT}]", {}, True),
    (CONTROLLER, "", relabelling(app="b"), False),
    (CONTROLLER, "", relabelling(team="b"), True),
    (pod(resources(None, 1)), "", sizing("1001m"), False),
    (pod(resources(None, 1)), "", sizing("1000m"), True),
    (pod(resources(None, 1)), "", sizing(2, 2), True),
    (pod(resources(None, 1)), "", sizing(2, {"cpu": None}), True),
    (pod(resources(None, 1)), "", sizing(None, 0.5), False),
    (pod(resources({"memory": "1Gi"})), "", sizing(None, {"memory": "1G"}), False),
    (pod(resources({"memory": "1G"})), "", sizing(None, {"memory": "1Gi"}), True),
    (pod({}, initContainers=[INIT]), "", sizing(2, field="initContainers", name="init"), False),
    (LIMITED, "", {"template": {"spec": sizing(2)}}, False),
    (LIMITED, "", {"template": {"spec": sizing(None, 0.5)}}, True),
    (pod({}), "", sizing(GPU), False),
    (pod({}), "", sizing(None, GPU), True),
    (pod(resources(None, GPU)), "", sizing(None, TWO_GPUS), False),
    (pod(resources(None, TWO_GPUS)), "", sizing(GPU), False),
    (pod(resources(None, GPU)), "", sizing(TWO_GPUS, TWO_GPUS), True),
    (pod(resources(None, GPU)), "", sizing(None, NO_GPU), False),
    (pod(resources(None, GPU)), "", sizing(NO_GPU, NO_GPU), True),
    (pod(resources(None, GPU)), "", NO_LIMITS, False),
    (pod(resources(None, 1)), "", NO_LIMITS, True),
    (pod({}), "", sizing(None, {"hugepages-2Mi": "2Mi"}), False),
    (pod(resources(1)), "", sizing(None, {"hugepages-2Mi": "2Mi"}), True),
    (pod(resources(1), **resources(None, 2)), "", sizing(1.5), False),
    (pod(resources(1), **resources(None, 2)), "", sizing(0.5), True),
    (pod(resources(1), **resources(None, 2)), "", sizing(None, 3), False),
    (pod(resources(1), **resources(None, 2)), "", sizing(None, 2), True),
    (pod({}, **resources(None, 2)), "", resources(3), False),
    (pod({}, **resources(None, 2)), "", resources(None, 1), False),
    (pod(resources(1, 3)), "", resources(None, 2), False),
    (PAIR, "", resources(None, "1999m"), False),
    (PAIR, "", resources(2, 2), True),
    (PAIR, "", resources(2) | sizing(1.5), False),
    (PAIR, "", resources(2.5) | sizing(1.5), True),
    (PAIR, "", resources(None, 4) | sizing(1.5), False),
]


def rule(name, kind, when, spec):
    conditions = [f"object.metadata.name == '{name}'", *([f"object.spec.{when}"] if when else [])]
    watch = {"resource": kind, "events": "ADMIT"}
    triggers = [{"patch": {"metadata": MARK, "spec": spec}}]
    return json.dumps(
        {"name": name, "watch": watch, "filter": {"when": conditions}, "triggers": triggers}
    )


def is_marked(cluster, body):
    path = cluster.collection_path(body["apiVersion"], body["kind"], "default")
    reply = cluster.expect("POST", path, body, query={"dryRun": "All"})
    return "marked" in reply["metadata"].get("annotations", {})


def test_the_server_and_the_preview_pass_over_the_same_objects(cluster, tmp_path):
    rules, objects = [], []
    for number, (body, when, spec, _) in enumerate(CASES):
        rules.append(rule(f"r{number}", body["kind"], when, spec))
        objects.append(body | {"metadata": body["metadata"] | {"name": f"r{number}"}})
    files = {"r.yaml": "\n---\n".join(rules), "objects.yaml": objects}
    shown = run_offline(tmp_path, "run r.yaml --from objects.yaml -o json", files).stdout
    lines = map(json.loads, shown.splitlines())
    previewed = {each["rule"] for each in lines if each["trigger"] == "patch"}
    expected = [acts for *_, acts in CASES]
    with Policies(cluster) as policies:
        policies.install(printed_policies(tmp_path / "r.yaml"))
        assert [is_marked(cluster, each) for each in objects] == expected
    assert [each["metadata"]["name"] in previewed for each in objects] == expected


@pytest.mark.parametrize("name", ["missing", "system-cluster-critical"])
def test_a_template_gets_only_a_class_that_exists(cluster, tmp_path, name):
    patch = {"template": {"spec": {"priorityClassName": name}}}
    (tmp_path / "r.yaml").write_text(rule("a", "Deployment", "", patch))
    with Policies(cluster) as policies:
        policies.install(printed_policies(tmp_path / "r.yaml"))
        assert is_marked(cluster, deployment()) == (name != "missing")
