"""The shipped recipes, and the objects that their tests have in common."""

import hmac
import json
from pathlib import Path

from tests.support.cluster import pod
from tests.support.deliveries import TOKEN, post
from tests.support.waiting import wait_for

ROOT = Path(__file__).parents[2]
RULES = ROOT / "rules"
NAMES = sorted(path.stem for path in RULES.glob("*.yaml") if not path.stem.endswith(".test"))
FIRST_RULES = ROOT / "tests/upgrade/releases/0.1.0/rules"
LONG_AGO = "2020-01-01T00:00:00Z"
GITHUB = {"GITHUB_WEBHOOK_SECRET": "a-secret-for-the-tests"}
ALERTMANAGER = {"ALERTMANAGER_TOKEN": TOKEN}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def install_kueue(cluster):
    _install(cluster, "kueue.x-k8s.io/v1beta2", "ResourceFlavor", namespaced=False)


def install_spark_operator(cluster):
    _install(cluster, "sparkoperator.k8s.io/v1beta2", "SparkApplication")


def install_volcano(cluster):
    _install(cluster, "scheduling.volcano.sh/v1beta1", "PodGroup")


def _install(cluster, api_version, kind, namespaced=True):
    group, version = api_version.split("/")
    cluster.install_crd(group, kind, f"{kind.lower()}s", namespaced, status=True, version=version)


def flavor(name, allowed=True, **spec):
    labels = {"eventrules.io/placement": "allowed"} if allowed else {}
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "ResourceFlavor",
        "metadata": {"name": name, "labels": labels},
        "spec": spec,
    }


def application(name, namespace, labels, **spec):
    required = {
        "type": "Scala",
        "sparkVersion": "3.5.0",
        "mainApplicationFile": "local:///etl.jar",
        "driver": {},
        "executor": {},
    }
    return {
        "apiVersion": "sparkoperator.k8s.io/v1beta2",
        "kind": "SparkApplication",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {**required, **spec},
    }


def submitted(state="RUNNING"):
    return {"applicationState": {"state": state}, "submissionID": "current", "driverInfo": {}}


def driver(name, namespace, labels=None, annotations=None, **spec):
    return pod(name, namespace, {"spark-role": "driver", **(labels or {})}, annotations, **spec)


def deployment(name, namespace, labels=None, **pod_spec):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(name, None, **pod_spec)["spec"]}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": namespace, "labels": labels or {}},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def workload(kind, name, namespace, labels=None, **pod_spec):
    """A Deployment, StatefulSet or DaemonSet."""
    return {**deployment(name, namespace, labels, **pod_spec), "kind": kind}


def job(pod_labels=None, **metadata):
    spec = pod("unused", None, restartPolicy="Never")["spec"]
    template = {"metadata": {"labels": pod_labels or {}}, "spec": spec}
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"template": template},
    }


def cron_job(name, namespace, labels, **spec):
    """Suspended, so that it makes no Job by itself."""
    template = {"spec": job()["spec"]}
    return {
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "spec": {"schedule": "@yearly", "suspend": True, "jobTemplate": template, **spec},
    }


def use_of(name, **params):
    return json.dumps({"use": name, "params": params})


def push(engine, commit, secret=GITHUB["GITHUB_WEBHOOK_SECRET"], **fields):
    """Sends push-job a push to main in acme/web, as GitHub does. Returns the status."""
    event = {"ref": "refs/heads/main", "after": commit, "repository": {"full_name": "acme/web"}}
    body = json.dumps(event | fields).encode()
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    headers = {"Content-Type": "application/json", "X-Hub-Signature-256": f"sha256={signature}"}
    return post(engine, body, "/push-job", headers, token=None).status


def alert(namespace, starts_at, **labels):
    labels |= {"alertname": "Stuck", "action": "restart", "namespace": namespace}
    return {"labels": labels, "startsAt": starts_at.isoformat()}


def notify(engine, *alerts):
    """Sends alert-restart a notification of firing alerts."""
    body = {"alerts": [each | {"status": "firing"} for each in alerts]}
    assert post(engine, body, "/alert-restart").status == 202


def secret(name, namespace, data, annotations=None, labels=None, type="Opaque"):
    metadata = {"name": name, "namespace": namespace, "annotations": annotations, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": type, "data": data}


def gates(*names):
    return [{"name": name} for name in names]


def terminated(reason, at=LONG_AGO, container_id="containerd://1"):
    details = {"reason": reason, "exitCode": 137, "finishedAt": at, "containerID": container_id}
    return {"terminated": details}


def container_status(name, state, last_state=None):
    common = {"image": "main", "imageID": "", "ready": False, "restartCount": 0}
    return {**common, "name": name, "state": state, "lastState": last_state or {}}


def set_status(cluster, obj, status):
    return cluster.patch(obj, {"status": status}, subresource="status")


def set_labels(cluster, obj, labels):
    return cluster.patch(obj, {"metadata": {"labels": labels}})


def set_annotations(cluster, obj, annotations):
    return cluster.patch(obj, {"metadata": {"annotations": annotations}})


def firing_record(cluster, obj, rule):
    metadata, key = cluster.get(obj)["metadata"], f"done.eventrules.io/{rule}"
    label = metadata.get("labels", {}).get(key)
    return metadata["annotations"][key] if label == "true" else label


def namespace_named(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def bound_node(cluster, obj):
    """Waits for the scheduler."""
    return wait_for(lambda: cluster.get(obj)["spec"].get("nodeName"))


def warnings(cluster, obj):
    events = cluster.list("v1", "Event", obj["metadata"]["namespace"])
    return [
        event["message"]
        for event in events
        if event["involvedObject"].get("uid") == obj["metadata"]["uid"]
        and event["type"] == "Warning"
        and event["source"].get("component") == "eventrules"
    ]


def large_pod(name, namespace):
    """50 containers and 5 init containers, with 100 variables each."""
    env = [{"name": f"SETTING_{n}", "value": f"value {n} of $(HOME)"} for n in range(100)]
    images = ("nginx:1.27", "quay.io/team/app@sha256:" + "0" * 64)
    made = [{"name": f"c{n}", "image": images[n % 2], "env": env} for n in range(55)]
    return pod(name, namespace, containers=made[:50], initContainers=made[50:])


def all_containers(obj):
    return obj["spec"]["containers"] + obj["spec"].get("initContainers", [])
