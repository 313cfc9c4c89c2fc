"""The webhook, github and gitlab events. Expected values are those that Argo v1.9 gives."""

import base64
import json
from urllib.parse import urlencode

import pytest

from eventrules.language.rules.rule import Auth, AuthKind
from tests.support.argo import (
    LOG,
    delivered,
    dependency,
    imported,
    k8s,
    manifest,
    old_dialect,
    parameter,
    recording,
    refusal,
    request_source,
    rules_of,
    sensor,
    warnings,
    written,
)
from tests.support.cluster import config_map
from tests.support.offline import run_offline
from tests.support.plans import NOW, failure, stored

SECRET = {"name": "hook", "key": "secret"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
SENT = {"X-GitHub-Event": "push", "x-trace": "7"}
BODY = {"ref": "main", "id": 7, "head": None, "commits": [{"id": "a", "body": "b"}]}


def seen(source, body=BODY, headers=SENT, **src):
    [made] = written(imported(source, recording(**src)), body, headers)
    return made["data"]["seen"]


def matching(path, value, **keys):
    return dependency(
        filters={"data": [{"path": path, "type": "string", "value": [value], **keys}]}
    )


@pytest.mark.parametrize(
    ("kind", "key", "expected"),
    [
        ("webhook", "body.ref", "main"),
        ("webhook", "body.id", "7"),
        ("webhook", "body.head", "null"),
        ("webhook", "body.ref.absent", "fallback"),
        ("webhook", "body.absent", "fallback"),
        ("webhook", "body.commits.0.id", "a"),
        ("webhook", 'body.commits.#(body=="b").id', "a"),
        ("webhook", "body.X-GitHub-Event", "fallback"),
        ("webhook", "header.X-Trace", '["7"]'),
        ("webhook", "header.X-Trace.0", "7"),
        ("webhook", "header.X-Trace.1", "fallback"),
        ("webhook", "header.X-Absent", "fallback"),
        ("webhook", "headers.X-Trace.0", "fallback"),
        ("github", "headers.X-Github-Event.0", "push"),
        ("github", "headers.X-GitHub-Event.0", "fallback"),
        ("github", "body.X-GitHub-Event", "push"),
        ("github", "body.X-GitHub-Delivery", ""),
        ("gitlab", "headers.X-Trace.0", "7"),
        ("gitlab", "body.ref", "main"),
        *((kind, "metadata.team", "web") for kind in ("webhook", "github", "gitlab")),
    ],
)
def test_a_key_gives_what_argo_gives(kind, key, expected):
    source = request_source(kind, metadata={"team": "web"})
    assert seen(source, dataKey=key, value="fallback") == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ('{{ index .Input.headers "X-Github-Event" 0 }}', "push"),
        ('{{ index .Input.headers "X-Github-Event" | first | upper }}', "PUSH"),
        ('{{ index .Input.headers "X-Trace" | join "," }}', "7"),
        ('{{ index .Input.body "X-GitHub-Event" }}-{{ .Input.body.ref }}', "push-main"),
        ('{{ or .Input.body.absent .Input.body.ref "none" }}', "main"),
        ('{{ or .Input.body.head "none" }}', "none"),
        ("on {{ .Input.body.absent }}", "on <no value>"),
    ],
)
def test_a_template_gives_what_argo_gives(template, expected):
    assert seen(request_source("github"), dataTemplate=template) == expected


def test_githubs_whole_body_has_the_two_fields_that_argo_adds():
    added = {"X-GitHub-Event": "push", "X-GitHub-Delivery": ""}
    assert json.loads(seen(request_source("github"), dataKey="body")) == BODY | added


@pytest.mark.parametrize("keys", [{}, {"webhookSecret": SECRET}])
def test_githubs_form_is_read_with_or_without_a_secret(keys):
    form = urlencode({"payload": json.dumps(BODY)}).encode()
    assert seen(request_source("github", **keys), form, FORM, dataKey="body.ref") == "main"


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        (b"a=1&b=2&b=3", FORM, '{"a":["1"],"b":["2","3"]}'),
        (b"", FORM, "{}"),
        (b'{"a": 1}', {"Content-Type": "text/plain"}, '{"a":1}'),
        (b"[1]", {}, "[1]"),
    ],
)
def test_a_form_holds_lists_and_any_other_type_is_json(body, headers, expected):
    assert seen(request_source(), body, headers, dataKey="body") == expected


def test_a_body_that_argo_refuses_fires_nothing():
    result = imported(request_source(), recording())
    assert written(result, b"") == []
    [planned] = delivered(result, b"words", {"Content-Type": "text/plain"})
    assert "parse_json" in failure(planned)


@pytest.mark.parametrize(
    ("wanted", "fires"),
    [
        (matching("header.X-Github-Event", "push"), True),
        (matching("header.X-Github-Event", "^push$"), False),  # Argo searches ["push"].
        (matching("header.X-Github-Event.0", "^push$"), True),
        (matching("header.X-Github-Event.0", "ping"), False),
        (matching("header.X-Absent", "ping", comparator="!="), False),
        (matching("body.commits.#.id", '"a"'), True),
        (dependency(filters={"context": {"type": "webhook", "subject": "event"}}), True),
        (dependency(filters={"time": {"start": "9:00:00", "stop": "12:00:00"}}), False),
        (dependency(filters={"time": {"start": "12:00:00", "stop": "13:00:00"}}), True),
        (dependency(filters={"time": {"start": "22:00:00", "stop": "12:00:01"}}), True),
        (dependency(filters={"time": {"start": "22:00:00", "stop": "06:00:00"}}), False),
    ],
)
def test_a_filter_holds_where_argos_does(wanted, fires):
    assert NOW.hour == 12
    assert bool(written(imported(request_source(), recording(wanted)), BODY, SENT)) == fires


def test_the_whole_event_lacks_the_headers_and_the_import_says_so():
    template = k8s("create", manifest("ConfigMap"), parameter("data.seen"))
    result = imported(request_source(), sensor(template))
    event = json.loads(written(result, BODY, SENT)[0]["data"]["seen"])
    assert json.loads(base64.b64decode(event["data"])) == {"body": BODY, "header": {}}
    assert (event["context"]["type"], event["context"]["time"]) == (
        "webhook",
        "2026-01-31T12:00:00Z",
    )
    assert "has no headers" in warnings(result)
    assert "has no headers" not in warnings(imported(request_source(), recording(dataKey="body")))


@pytest.mark.parametrize(
    ("source", "kind", "header"),
    [
        (request_source(authSecret=SECRET), AuthKind.TOKEN, ""),
        (request_source("github", webhookSecret=SECRET), AuthKind.GITHUB, ""),
        (request_source("github", server={"authSecret": SECRET}), AuthKind.TOKEN, ""),
        (request_source("gitlab", secretToken=SECRET), AuthKind.TOKEN, "x-gitlab-token"),
    ],
)
def test_a_secret_becomes_a_variable(source, kind, header):
    result = imported(source, sensor())
    assert rules_of(result)[0].watch.webhook.auth == Auth(kind, "ARGO_HOOK_SECRET", header)
    assert "set ARGO_HOOK_SECRET to the key secret of the Secret hook in argo" in warnings(result)
    assert "no credential" not in warnings(result)


@pytest.mark.parametrize("kind", ["webhook", "github", "gitlab"])
def test_an_open_endpoint_is_written_out_and_warned_of(kind):
    result = imported(request_source(kind), sensor())
    assert "auth: none" in result.text
    assert "there is no credential" in warnings(result)


def test_events_only_choose_the_hook_which_is_not_registered():
    result = imported(request_source("github", events=["release"]), recording())
    assert written(result, BODY, SENT)
    assert "no hook is registered with GitHub" in warnings(result)
    assert "since the rule takes any: release" in warnings(result)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (request_source(method=None), "MAY FIRE MORE WIDELY: unless this is POST"),
        (request_source(maxPayloadSize=10), "MAY FIRE MORE WIDELY: the rule takes bodies"),
        (request_source(maxPayloadSize=2**21), "Size`: the rule takes bodies of up to 1 MiB"),
        (request_source(serverCertSecret=SECRET), "plain HTTP"),
        (request_source("github", deleteHookOnFinish=True), "Argo deletes the hook"),
        (request_source("gitlab", secretToken=SECRET), "only if it registers the hook"),
    ],
)
def test_a_difference_is_warned_of(source, words):
    assert words in warnings(imported(source, sensor()))


def test_github_takes_a_post_whatever_its_method_says():
    assert written(imported(request_source("github", server={"method": "GET"}), recording()))


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([request_source(method="GET"), sensor()], "method`: a rule takes only POST"),
        ([request_source(endpoint="/{id}"), sensor()], "endpoint`: this is no plain path"),
        ([request_source(filter={"expression": "true"}), sensor()], "expr has no translation"),
        ([request_source(authsecret=SECRET), sensor()], "authsecret`: this key is unknown"),
        ([request_source(), recording(dataKey="header")], "only the headers and query keys"),
        ([request_source(), recording(dataKey="header.Authorization")], "holds a credential"),
        ([request_source(), recording(dataKey="header.Host")], "does not pass this header on"),
        ([request_source(), recording(matching("header.x-trace", "7"))], "write X-Trace"),
        ([request_source(), recording(matching("headers.A", "7"))], "the event has body, header"),
        ([request_source(), recording(dataTemplate="{{ .Input.body }}")], "Go's own notation"),
        ([request_source(), recording(dataTemplate="{{ .Input.header.A }}")], "Go's own notation"),
        ([request_source(), *old_dialect()], "behind a Gateway, only resource events"),
        ([request_source(own_namespace=None), recording(own_namespace=None)], "with --namespace"),
        (
            [
                request_source("github", server={"authSecret": SECRET}, webhookSecret=SECRET),
                sensor(),
            ],
            "a rule checks one credential",
        ),
    ],
)
def test_what_has_no_translation_is_left_out(objects, words):
    assert words in refusal(*objects)


def test_two_events_on_one_path_do_not_hear_each_other(tmp_path):
    objects = (
        request_source(name="a", authSecret=SECRET),
        request_source("github", "b"),
        recording(dependency(source="a"), name="on-a", value="a"),
        recording(dependency(source="b"), name="on-b", value="b"),
    )
    result = imported(*objects, objects[0])
    assert [each["data"] for each in written(result, path="/a/event/hook")] == [{"seen": "a"}]
    assert "this one's path is /b/event/hook" in warnings(result)
    assert run_offline(tmp_path, "check --strict r.yaml", {"r.yaml": result.text}).status == 0


def test_one_event_keeps_its_path_however_often_it_is_given_or_used():
    result = imported(request_source(), request_source(), recording(), recording(name="other"))
    assert len(written(result, path="/hook")) == 2


def test_two_events_on_one_port_and_path_are_left_out():
    source = request_source()
    events = source["spec"]["webhook"]
    events["twin"] = dict(events["event"])
    assert "Argo serves only one" in refusal(source, sensor())
    events["twin"]["port"] = "13000"
    assert written(imported(source, recording()), path="/source/event/hook")


def test_two_namespaces_share_no_path_and_no_variable():
    sources = [request_source(own_namespace=name, authSecret=SECRET) for name in "ab"]
    result = imported(*sources, *(sensor(own_namespace=name) for name in "ab"))
    assert {(r.watch.webhook.path, r.watch.webhook.auth.variable) for r in rules_of(result)} == {
        ("/a/source/event/hook", "ARGO_A_HOOK_SECRET"),
        ("/b/source/event/hook", "ARGO_B_HOOK_SECRET"),
    }


def test_an_object_goes_to_the_sensors_namespace_whatever_the_action_says():
    workflow = manifest("Workflow", "argoproj.io/v1alpha1")
    action = {"argoWorkflow": {"namespace": "other", "source": {"resource": workflow}}}
    result = imported(request_source(), sensor(action))
    assert written(result)[0]["metadata"]["namespace"] == "argo"
    assert "argoWorkflow.namespace`: Argo ignores this key" in warnings(result)


def test_a_namespace_from_the_request_is_allowed_and_flagged():
    chosen = parameter("metadata.namespace", dataKey="body.ref")
    result = imported(request_source(), sensor(k8s("create", manifest("ConfigMap"), chosen)))
    assert written(result, BODY)[0]["metadata"]["namespace"] == "main"
    assert "MAY FIRE MORE WIDELY: the sender chooses the namespace" in warnings(result)
    deleting = imported(request_source(), sensor(k8s("delete", manifest("ConfigMap"), chosen)))
    assert rules_of(deleting)[0].dry_run


def test_a_namespace_object_that_the_request_names_is_allowed_with_a_warning():
    named = parameter("metadata.name", dataKey="body.ref")
    result = imported(request_source(), sensor(k8s("create", manifest("Namespace"), named)))
    assert written(result, BODY)[0]["metadata"]["name"] == "main"
    assert "MAY FIRE MORE WIDELY: the sender chooses the namespace" in warnings(result)


def test_a_namespace_from_the_sources_metadata_is_literal():
    chosen = parameter("metadata.namespace", dataKey="metadata.team")
    template = k8s("create", manifest("ConfigMap"), chosen)
    result = imported(request_source(metadata={"team": "web"}), sensor(template))
    assert written(result)[0]["metadata"]["namespace"] == "web"
    assert "allowNamespaces" not in result.text


def test_a_patch_finds_the_object_that_the_request_names_or_creates_it():
    named = parameter("metadata.name", dataKey="body.ref")
    template = k8s("patch", manifest("ConfigMap", data={"new": "1"}), named)
    result = imported(request_source(), sensor(template))
    there = stored(config_map("main", "argo", {"old": "1"}))
    assert [m["data"] for m in written(result, BODY, others=[there])] == [{"old": "1", "new": "1"}]
    assert [m["data"] for m in written(result, BODY)] == [{"new": "1"}]


def test_a_log_rule_passes_check_and_a_test_case(tmp_path):
    rules = imported(request_source(), sensor(LOG)).text
    case = {"name": "logs", "request": {"body": {"a": 1}}, "expect": [{"log": '{"a":1}'}]}
    files = {"r.yaml": rules, "r.test.yaml": json.dumps({"cases": [case]})}
    assert run_offline(tmp_path, "check --strict r.yaml", files).status == 0
    assert run_offline(tmp_path, "test r.yaml").stdout == "1 passed, 0 failed\n"


@pytest.mark.parametrize("kind", ["webhook", "github", "gitlab"])
@pytest.mark.parametrize("wrong", [1.5, [{"x": None}], "x"])
def test_a_value_of_the_wrong_type_is_never_a_crash(kind, wrong):
    keys = ("webhook", "endpoint", "events", "metadata", "filter", "maxPayloadSize")
    for key in (*keys, "authSecret", "webhookSecret", "secretToken"):
        unused = request_source(kind, "unused", **{key: wrong})
        assert len(rules_of(imported(unused, request_source(), sensor()))) == 1
        result = imported(request_source(kind, **{key: wrong}), sensor())
        assert [error for error in result.errors if key in error.cause], key
