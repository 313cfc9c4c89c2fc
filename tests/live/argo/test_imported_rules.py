import hmac
import json
from pathlib import Path
from urllib.parse import urlencode

from tests.support.argo import (
    OWN,
    dependency,
    event_source,
    imported,
    k8s,
    manifest,
    parameter,
    request_source,
    sensor,
    source_of,
)
from tests.support.cluster import config_map, node, pod
from tests.support.deliveries import post
from tests.support.engine import Process
from tests.support.waiting import wait_for

LIVY = Path(__file__).parents[2] / "argo" / "livy.yaml"


def import_to(path, *arguments, stdin=None):
    process = Process("import", "argo", *arguments, stdin=stdin).wait()
    assert process.status == 0, process.stderr
    path.write_text(process.stdout)
    return path


def test_pending_livy_pods_get_bound(cluster, engines, tmp_path):
    cluster.new_namespace("livy")
    taint = {"key": "livy-only", "value": "true", "effect": "NoSchedule"}
    cluster.create(node("livy-pool", taints=[taint]))
    own = {"key": "own", "operator": "Exists"}
    other = cluster.create(pod("other", "livy"))
    waiting = cluster.create(pod("livy-session-1", "livy", tolerations=[own]))
    wait_for(lambda: cluster.get(waiting)["status"].get("conditions"))
    assert "nodeName" not in cluster.get(waiting)["spec"]

    engine = engines.start(import_to(tmp_path / "livy.yaml", LIVY))
    later = cluster.create(pod("livy-session-2", "livy"))
    for session in (waiting, later):
        engine.wait_for(lambda s=session: cluster.get(s)["spec"].get("nodeName") == "livy-pool")
        assert cluster.get(session)["metadata"]["labels"]["patched"] == "true"
    assert own in cluster.get(waiting)["spec"]["tolerations"]
    assert "nodeName" not in cluster.get(other)["spec"]


def test_sensors_from_kubectl_create_patch_delete_and_call(
    cluster, engines, namespace, endpoint, tmp_path
):
    for kind in ("EventSource", "Sensor", "Workflow"):
        cluster.install_crd("argoproj.io", kind, f"{kind.lower()}s", version="v1alpha1")
    own_namespace = cluster.new_namespace()
    name = {"dataKey": "body.metadata.name"}
    own_templates = {"args": ["{{inputs.parameters.name}}", "{{=sprig.trim('}}')}}"], "name": "-"}
    workflow = manifest("Workflow", "argoproj.io/v1alpha1", spec=own_templates)
    workflow["metadata"] = {"generateName": "for-"}
    templates = {
        "create": k8s("create", workflow, parameter("spec.name", **name)),
        "upsert": k8s("update", manifest("ConfigMap"), parameter("data.last", **name)),
        "delete": k8s("delete", manifest("Secret"), *OWN),
        "call": {"http": {"url": endpoint.url, "payload": [parameter("name", **name)]}},
    }
    wanted = {"data": [{"path": "body.metadata.name", "type": "string", "value": ["b-1"]}]}
    cluster.create(
        event_source(own_namespace=own_namespace, namespace=namespace, resource="configmaps")
    )
    for word, template in templates.items():
        cluster.create(
            sensor(template, dependency(filters=wanted), name=word, own_namespace=own_namespace)
        )
    for word in ("job-1", "job-2"):
        cluster.create(config_map(word, namespace))
        cluster.create(manifest("Secret", metadata={"name": word, "namespace": namespace}))

    dump = cluster.kubectl(
        "get", "eventsources,sensors", "-A", "-o", "yaml", "--show-managed-fields"
    )
    engine = engines.once(import_to(tmp_path / "rules.yaml", stdin=dump))

    assert engine.status == 0
    [created] = cluster.list("argoproj.io/v1alpha1", "Workflow", own_namespace)
    assert created["spec"] == {**own_templates, "name": "job-1"}
    assert cluster.get(config_map("fixed", own_namespace))["data"] == {"last": "job-1"}
    assert [s["metadata"]["name"] for s in cluster.list("v1", "Secret", namespace)] == ["job-2"]
    assert [call.json for call in endpoint.requests] == [{"name": "job-1"}]


def test_with_after_start_one_change_fires_once(cluster, engines, namespace, endpoint):
    watched = {"resource": "configmaps", "eventTypes": ["ADD", "UPDATE"]}
    source = event_source(namespace=namespace, filter={"afterStart": True}, **watched)
    ready = {"data": [{"path": "body.data.state", "type": "string", "value": ["ready"]}]}
    payload = [parameter("name", dataKey="body.metadata.name"), parameter("on", dataKey="type")]
    call = {"http": {"url": endpoint.url, "payload": payload}}
    engine = engines.start(imported(source, sensor(call, dependency(filters=ready))).text)

    late = cluster.create(config_map("late", namespace, {"state": "waiting"}))
    engine.wait_for(
        lambda: any("first seen" in n and "/late" in n for n in engine.stderr.split("\n"))
    )
    cluster.patch(late, {"data": {"state": "ready"}})
    engine.wait_for(lambda: endpoint.requests)
    cluster.create(config_map("last", namespace, {"state": "ready"}))
    engine.wait_for(lambda: endpoint.requests[-1].json["name"] == "last")
    assert [call.json for call in endpoint.requests] == [
        {"name": "late", "on": "UPDATE"},
        {"name": "last", "on": "ADD"},
    ]


def test_a_merge_patch_does_what_the_server_does_with_argos(cluster, engines, namespace):
    def body(name, word):
        made = config_map(name, namespace, {word: "1"})
        owner = {"apiVersion": "v1", "kind": "Pod", "name": word, "uid": word}
        made["metadata"]["ownerReferences"] = [owner]
        return made

    ours, argos = (cluster.create(body(name, "old")) for name in ("ours", "argos"))
    source = event_source(namespace=namespace, resource="configmaps", filter={"prefix": "ours"})
    rules = imported(source, sensor(k8s("patch", body("placeholder", "new"), *OWN))).text
    assert engines.once(rules).status == 0
    patched, expected = cluster.get(ours), cluster.patch(argos, body("argos", "new"))
    assert patched["data"] == expected["data"]
    assert patched["metadata"]["ownerReferences"] == expected["metadata"]["ownerReferences"]


def test_the_server_refuses_the_json_and_apply_patches_that_argo_sends(cluster, namespace):
    """The importer's messages say so."""
    body = config_map("settings", namespace)
    path = cluster.path(cluster.create(body))
    for kind, reason in (("json-patch+json", "unmarshal"), ("apply-patch+yaml", "fieldManager")):
        headers = {"Content-Type": f"application/{kind}"}
        status, reply = cluster.request("PATCH", path, body, headers=headers)
        assert status in (400, 422)
        assert reason in reply["message"]


def test_a_signed_push_a_form_and_a_tick_each_create_in_the_sensors_namespace(
    cluster, replicas, namespace
):
    def creating(name, key, **keys):
        made = manifest("ConfigMap") | {"metadata": {"generateName": f"{name}-"}}
        template = k8s("create", made, parameter(f"data.{name}", dataKey=key))
        return sensor(template, dependency(source=name, **keys), name=name, own_namespace=None)

    def data():
        made = cluster.list("v1", "ConfigMap", namespace)
        return [each["data"] for each in made if "labels" in each["metadata"]]

    secret = {"name": "hook", "key": "secret"}
    pushes = {"data": [{"path": "headers.X-Github-Event", "type": "string", "value": ["push"]}]}
    result = imported(
        request_source("github", "push", None, {"endpoint": "/push"}, webhookSecret=secret),
        creating("push", "body.after", filters=pushes),
        request_source("webhook", "form", None),
        creating("form", "body.text.0"),
        source_of("calendar", {"schedule": "* * * * *", "metadata": {"a": "b"}}, "tick", None),
        creating("tick", "metadata.a"),
        namespace=namespace,
    )
    engine = replicas.lead(result.text, env={"ARGO_HOOK_SECRET": "right"})
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    body = urlencode({"payload": json.dumps({"after": "abc"})}).encode()

    def from_github(event, key):
        signature = "sha256=" + hmac.digest(key, body, "sha256").hex()
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature, **form}
        return post(engine, body, "/push", headers, token=None).status

    assert from_github("push", b"wrong") == 401
    assert from_github("ping", b"right") == 200
    assert from_github("push", b"right") == 202
    assert post(engine, b"text=a+b", headers=form, token=None).status == 202
    expected = {"form": "a b"}, {"push": "abc"}, {"tick": "b"}
    engine.wait_for(lambda: all(each in data() for each in expected))
