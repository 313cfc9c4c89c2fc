import json

import pytest

from eventrules.language.rules.variables import FromEnv
from tests.support.argo import (
    LOG,
    OWN,
    STRATEGIC,
    after,
    as_yaml,
    dependency,
    done,
    event_source,
    imported,
    k8s,
    manifest,
    old_dialect,
    parameter,
    refusal,
    rules_of,
    sample_pod,
    sensor,
    warnings,
)
from tests.support.cluster import config_map, node, pod

POD = sample_pod(labels={"app": "web", "to": "other"})
URL = "http://127.0.0.1:1/hook"
MARK = {"labels": {"seen": "yes"}}
JSON_PATCH = "application/json-patch+json"
REMOVE = {"op": "remove", "path": "/metadata/labels/to"}


def on_pods(template, **beside):
    return imported(event_source(), sensor(template, **beside))


def own_namespace_or(value, **src):
    return parameter("metadata.namespace", value=value, **src)


def paths(result, *objects, **occasion):
    return [(write.method, write.path) for write in done(result, *objects, **occasion)]


@pytest.mark.parametrize(
    ("watched", "written", "parameters", "is_short"),
    [
        ("", "", OWN, True),
        ("team", "team", OWN[:1], True),
        ("argo", "", OWN[:1], True),
        ("", "", (OWN[0], own_namespace_or("a", dataKey="body.metadata.namespace")), True),
        ("", "", (OWN[0], own_namespace_or("a", dataTemplate=OWN[1]["src"]["dataTemplate"])), True),
        ("team", "", OWN[:1], False),
        ("", "team", OWN[:1], False),
        ("team", "team", (), False),
    ],
)
def test_only_a_patch_of_the_object_itself_needs_no_lookup(watched, written, parameters, is_short):
    template = k8s("patch", manifest(metadata={"namespace": written, **MARK}), *parameters)
    [rule] = rules_of(imported(event_source(namespace=watched), sensor(template)))
    assert (not rule.context) is is_short


def test_another_object_is_patched_in_the_sensors_namespace_or_created():
    name = parameter("data.last", dataKey="body.metadata.name")
    result = on_pods(k8s("patch", manifest("ConfigMap"), name))
    there, beside = config_map("fixed", "argo", {"kept": "1"}), config_map("fixed", "team")
    assert paths(result, POD, there, beside) == [
        ("PATCH", "/api/v1/namespaces/argo/configmaps/fixed")
    ]
    assert after(result, POD, there)["data"] == {"kept": "1", "last": "web-1"}
    assert paths(result, POD, beside) == [("POST", "/api/v1/namespaces/argo/configmaps")]


def test_an_update_of_a_deleted_object_creates_it_again():
    template = k8s("update", manifest("ConfigMap", data={"a": "1"}), *OWN)
    result = imported(event_source(resource="configmaps", eventTypes=["DELETE"]), sensor(template))
    assert paths(result, config_map("gone", "team"), event="DELETE") == [
        ("POST", "/api/v1/namespaces/team/configmaps")
    ]


@pytest.mark.parametrize(
    ("operation", "keys", "finalizers", "taints"),
    [
        ("patch", {}, {"a.io/new"}, {"new"}),
        ("update", {}, {"a.io/new"}, {"new"}),
        ("patch", {"patchStrategy": STRATEGIC}, {"a.io/old", "a.io/new"}, {"old", "new"}),
    ],
)
def test_lists_merge_as_the_strategy_says(operation, keys, finalizers, taints):
    def version(word):
        body = node("node-1", taints=[{"key": word, "effect": "NoSchedule"}])
        body["metadata"]["finalizers"] = [f"a.io/{word}"]
        return body

    template = k8s(operation, version("new"), OWN[0], **keys)
    written = after(imported(event_source(resource="nodes"), sensor(template)), version("old"))
    assert set(written["metadata"]["finalizers"]) == finalizers
    assert {taint["key"] for taint in written["spec"]["taints"]} == taints


def test_an_apply_patch_is_applied():
    strategy = "application/apply-patch+yaml"
    result = on_pods(k8s("patch", manifest("ConfigMap", data={"a": "1"}), patchStrategy=strategy))
    assert [write.content_type for write in done(result, POD)] == [strategy]
    assert "MAY FIRE MORE WIDELY" in warnings(result)


def test_a_json_patch_may_be_a_manifest_or_a_list_of_operations():
    def labels(source, *parameters):
        template = k8s("patch", None, *OWN, *parameters, patchStrategy=JSON_PATCH)
        template["k8s"]["source"] = source
        result = on_pods(template)
        assert "the rule's go through" in warnings(result)
        metadata = after(result, POD)["metadata"]
        written = metadata["labels"] | metadata.get("annotations", {})
        return {key: value for key, value in written.items() if "/" not in key}

    assert labels({"resource": manifest(metadata=MARK)}) == {
        "app": "web",
        "to": "other",
        "seen": "yes",
    }
    operations = [REMOVE, {"op": "add", "path": "/metadata/annotations", "value": {"by": "{{a}}"}}]
    event = parameter("1.value.by", "append", dataKey="type")
    for source in ({"resource": operations}, {"inline": json.dumps(operations)}):
        assert labels(source, event) == {"app": "web", "by": "{{a}}ADD"}


def test_a_json_patch_of_another_object_is_named_by_the_trigger():
    operations = [{"op": "add", "path": "/data/b", "value": "2"}]
    keys = {"patchStrategy": JSON_PATCH, "version": "v1", "resource": "configmaps"}
    result = on_pods(k8s("patch", operations, OWN[0], **keys))
    assert after(result, POD, config_map("web-1", "argo", {"a": "1"}))["data"] == {
        "a": "1",
        "b": "2",
    }


def test_a_stub_list_leaves_no_empty_maps_in_the_patch():
    spec = {"replicas": 3, "template": {"spec": {"containers": []}}}
    template = k8s("patch", manifest("Deployment", "apps/v1", spec=spec), patchStrategy=STRATEGIC)
    assert rules_of(on_pods(template))[0].triggers[0].body.source == {"spec": {"replicas": 3}}


def test_a_live_object_takes_the_parameters_and_not_the_manifest():
    def edited(*parameters):
        stub = manifest(metadata={"name": "web-1", "namespace": "team", **MARK})
        return after(on_pods(k8s("update", stub, *parameters, liveObject=True)), POD)

    labels = edited(parameter("metadata.labels.app", "append", dataKey="type"))["metadata"][
        "labels"
    ]
    assert (labels["app"], labels.get("seen")) == ("webADD", None)
    containers = edited(parameter("spec.containers.0.image", value="new"))["spec"]["containers"]
    assert containers == [POD["spec"]["containers"][0] | {"image": "new"}]


def test_a_delete_takes_the_named_object_and_no_other():
    assert paths(on_pods(k8s("delete", manifest(), *OWN)), POD) == [
        ("DELETE", "/api/v1/namespaces/team/pods/web-1")
    ]
    in_argo = on_pods(k8s("delete", manifest(), OWN[0]))
    assert paths(in_argo, POD) == []
    assert paths(in_argo, POD, pod("web-1", "argo")) == [
        ("DELETE", "/api/v1/namespaces/argo/pods/web-1")
    ]


def test_deleting_a_job_leaves_its_pods_as_in_argo():
    job = manifest("Job", "batch/v1", {"namespace": "team"})
    [write] = done(on_pods(k8s("delete", job)), POD, job)
    assert write.body["propagationPolicy"] == "Orphan"


@pytest.mark.parametrize(
    ("event", "path", "held"),
    [
        ("ADD", "body.status.phase", True),
        ("ADD", "body.metadata.labels.app", True),
        ("ADD", "body.metadata.name", False),
        ("UPDATE", "body.status.phase", False),
    ],
)
def test_a_delete_that_could_reach_further_than_argos_only_reports(event, path, held):
    filtered = dependency(filters={"data": [{"path": path, "type": "string", "value": ["x"]}]})
    template = k8s("delete", manifest(), *OWN)
    result = imported(event_source(eventTypes=[event]), sensor(template, filtered))
    assert rules_of(result)[0].dry_run is held
    assert ("MAY FIRE MORE WIDELY" in warnings(result)) is held


def test_a_namespace_may_come_from_the_event():
    chosen = parameter("metadata.namespace", dataKey="body.metadata.labels.to")
    result = on_pods(k8s("create", manifest("ConfigMap"), chosen))
    assert paths(result, POD) == [("POST", "/api/v1/namespaces/other/configmaps")]
    assert "allowNamespaces" in warnings(result)


def test_a_sensor_with_no_namespace():
    without_namespace = sensor(k8s("create", manifest("ConfigMap")), own_namespace="")

    def namespace(source, **option):
        return after(imported(source, without_namespace, **option), POD)["metadata"]["namespace"]

    assert namespace(event_source()) == "argo"
    assert namespace(event_source(own_namespace=""), namespace="given") == "given"
    assert namespace(event_source(own_namespace="", namespace="team")) == "team"
    assert "--namespace" in refusal(event_source(own_namespace=""), without_namespace)


@pytest.mark.parametrize("kind", ["k8s", "argoWorkflow"])
def test_an_inline_workflow_is_created_with_argos_labels(kind):
    workflow = manifest("Workflow", "argoproj.io/v1alpha1", spec={"a": "{{workflow.name}}"})
    written = after(on_pods({kind: {"source": {"inline": as_yaml(workflow)}}}), POD)
    assert written["spec"] == workflow["spec"]
    assert written["metadata"]["labels"] == {
        "events.argoproj.io/sensor": "sensor",
        "events.argoproj.io/trigger": "trigger",
    }


def test_http():
    reference = {"name": "hook-auth", "key": "token"}
    http = {
        "url": f"{URL}/",
        "method": "PUT",
        "headers": {"X-Fixed": "{{ a }}"},
        "dynamicHeaders": [parameter("X-Event", dataKey="type")],
        "secureHeaders": [{"name": "X-Token", "valueFrom": {"secretKeyRef": reference}}],
        "basicAuth": {"username": reference, "password": reference},
        "parameters": [parameter("url", "append", dataKey="body.metadata.name")],
        "payload": [parameter("pod.count", dataKey="body.spec.containers.#")],
    }
    result = on_pods({"http": http})
    [call] = done(result, POD)
    assert (call.method, call.url, call.timeout) == ("PUT", f"{URL}/web-1", 60)
    assert json.loads(call.body) == {"pod": {"count": "1"}}
    assert (call.headers["x-fixed"], call.headers["x-event"]) == ("{{ a }}", "ADD")
    assert call.headers["x-token"] == FromEnv("ARGO_HOOK_AUTH_TOKEN")
    assert call.headers["authorization"] == FromEnv("ARGO_HOOK_AUTH_BASIC_AUTH")
    assert "set ARGO_HOOK_AUTH_TOKEN" in warnings(result)


def test_a_payload_key_is_never_taken_for_a_variable():
    payload = [parameter("key.fromEnv", dataKey="body.metadata.name")]
    [call] = done(on_pods({"http": {"url": URL, "payload": payload}}), POD)
    assert json.loads(call.body) == {"key": {"fromEnv": "web-1"}}


@pytest.mark.parametrize(
    ("keys", "body"),
    [
        ({}, b""),
        ({"method": "GET"}, None),
        ({"payload": [parameter("", dataKey="body.metadata.name")]}, b"web-1"),
        (
            {
                "payload": [parameter("", dataKey="body.metadata.labels")],
                "headers": {"Content-Type": "application/json"},
            },
            b'{"app":"web","to":"other"}',
        ),
    ],
)
def test_an_http_body_holds_only_what_argo_would_send(keys, body):
    [call] = done(on_pods({"http": {"url": URL, **keys}}), POD)
    assert call.body == body


@pytest.mark.parametrize(
    "keys", [{"headers": {"X-Api-Key": "hunter2"}}, {"url": "http://me:hunter2@127.0.0.1:1/"}]
)
def test_a_credential_that_is_spelt_out_is_pointed_out_and_not_repeated(keys):
    said = warnings(on_pods({"http": {"url": URL, **keys}}))
    assert "fromEnv" in said
    assert "hunter2" not in said


def test_retries_that_argo_would_not_make_are_pointed_out():
    assert "Argo makes one attempt" in warnings(on_pods(k8s("create", manifest("ConfigMap"))))


def test_error_on_failed_round_matters_only_behind_a_gateway():
    new, (gateway, old) = sensor(), old_dialect()
    for each in (new, old):
        each["spec"]["errorOnFailedRound"] = True
    assert done(imported(event_source(), new), POD)
    assert "errorOnFailedRound`" in refusal(event_source(), gateway, old)


def test_log_shows_the_event_and_the_object():
    [line] = done(on_pods(LOG), POD)
    event, body = line.text.split(" ", 1)
    assert (event, json.loads(body)) == ("ADD", POD)


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [
        ({"steps": 3}, (3, 1, 1)),
        ({"steps": 4, "duration": "2s", "factor": "2.0", "jitter": 1}, (4, 2, 8)),
        ({"duration": 500_000_000, "factor": 3}, (5, 0.5, 13.5)),
    ],
)
def test_retries(strategy, expected):
    retry = rules_of(on_pods(LOG, retryStrategy=strategy))[0].retry
    assert (retry.attempts, retry.delay, retry.max_delay) == expected


def test_rate_limits():
    [rule] = rules_of(on_pods(LOG, rateLimit={"requestsPerUnit": 7, "unit": "Minute"}))
    assert (rule.limit.count, rule.limit.per) == (7, 60)
    [rule] = rules_of(on_pods({"log": {"intervalSeconds": 5}}))
    assert (rule.limit.count, rule.limit.per) == (1, 5)


@pytest.mark.parametrize(
    ("template", "beside", "named"),
    [
        ({"slack": {"channel": "a"}}, {}, "template.slack`"),
        ({**LOG, "http": {"url": URL}}, {}, "exactly one"),
        (LOG, {"dlqTrigger": {"template": LOG}}, "dlqTrigger`"),
        ({"k8s": {"source": {"git": {"url": "a"}}}}, {}, "source.git`"),
        ({"argoWorkflow": {"operation": "retry"}}, {}, "operation`"),
        (k8s("patch", [REMOVE], patchStrategy=JSON_PATCH), {}, "names the object"),
        (k8s("patch", [REMOVE], *OWN), {}, "needs a map"),
        (k8s("patch", [{"op": "drop"}], *OWN, patchStrategy=JSON_PATCH), {}, "would not load"),
        (k8s("patch", manifest(spec={"tolerance": 1})), {}, "resource.spec.tolerance`"),
        (k8s("patch", manifest()), {}, "changes nothing"),
        (k8s("delete", manifest(), resource="nodes", version="v1"), {}, "k8s.resource`"),
        (k8s("delete", manifest(), parameter("spec.a", dataKey="body.a")), {}, "dest`"),
        (k8s("create", manifest()), {"parameters": [parameter("k8s.operation")]}, "dest`"),
        ({"http": {"url": URL, "tls": {"insecureSkipVerify": True}}}, {}, "http.tls`"),
        ({"http": {"url": URL, "parameters": [parameter("url", dataKey="body.a")]}}, {}, "host"),
    ],
)
def test_a_trigger_with_no_translation_is_left_out(template, beside, named):
    assert named in refusal(event_source(), sensor(template, **beside))


@pytest.mark.parametrize(
    ("operation", "kind", "words"),
    [("create", "Workflow", "does not accept"), ("submit", "WorkflowTemplate", "only a Workflow")],
)
def test_what_the_argo_command_refuses_is_left_out(operation, kind, words):
    source = {"resource": manifest(kind, "argoproj.io/v1alpha1")}
    action = {"argoWorkflow": {"operation": operation, "source": source}}
    assert words in refusal(event_source(), sensor(action))
