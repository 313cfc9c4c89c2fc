"""A rule goes on without a field wherever Argo does. The expected texts are Go's and sprig's."""

import json

import pytest

from tests.support.argo import (
    OWN,
    done,
    event_source,
    imported,
    k8s,
    manifest,
    old_dialect,
    parameter,
    sample_pod,
    sensor,
    warnings,
)

POD = sample_pod(labels={"app": "web"}, priority=0)
POD["status"] = {"conditions": [{"type": "Ready", "lastProbeTime": None}]}
NAME, MISSING = ".Input.body.metadata.name", ".Input.body.spec.nodeName"
FALLBACK = "the fallback"


def call(**src):
    return {"http": {"url": "http://127.0.0.1:1/", "payload": [parameter("text", **src)]}}


def message(**src):
    [request] = done(imported(event_source(), sensor(call(**src))), POD)
    return json.loads(request.body)["text"]


def test_a_message_of_two_fields_goes_out_when_one_is_absent():
    template = "{{ .Input.body.metadata.name }} is on {{ .Input.body.spec.nodeName }}"
    assert message(dataTemplate=template) == "web-1 is on <no value>"
    assert message(dataTemplate=template, value=FALLBACK) == "web-1 is on <no value>"
    assert message(dataTemplate=template.replace(" is on ", "")) == "web-1<no value>"


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        (".Input.body.spec.activeDeadlineSeconds", "<no value>"),
        (".Input.body.metadata.annotations.team", "<no value>"),
        (".Input.oldBody.metadata.name", "<no value>"),
        (".Input.metadata.team", "<no value>"),
        ('index .Input.body.metadata.labels "team"', "<no value>"),
        ("(index .Input.body.spec.containers 0).workingDir", "<no value>"),
        (f'(split "-" {NAME})._2', "<no value>"),
        ('(fromJson "{}").a.b', "<no value>"),
        (f"{MISSING} | default {MISSING}", "<no value>"),
        (f"coalesce {MISSING} .Input.body.spec.priority", "<no value>"),
        (f"{MISSING} | quote", ""),
        (f"{MISSING} | squote", ""),
        (".Input.body.spec.priority | squote", "'0'"),
        (f"{MISSING} | toString | upper", "<NIL>"),
        (f'printf "%s %v" {MISSING} {MISSING}', "%!s(<nil>) <nil>"),
        (f"{MISSING} | toJson", "null"),
        (f'{MISSING} | join ","', ""),
    ],
)
def test_what_is_absent_is_written_as_go_writes_it(pipeline, expected):
    assert message(dataTemplate=f"[{{{{ {pipeline} }}}}]", value=FALLBACK) == f"[{expected}]"


@pytest.mark.parametrize(
    "template",
    [
        f"{{{{ {MISSING} }}}}",
        f"{{{{ {MISSING} | quote }}}}",
        f"on {{{{ {MISSING} | lower }}}}",
        f"on {{{{ {MISSING} | lower | quote }}}}",
        f"on {{{{ {NAME} | trimPrefix {MISSING} }}}}",
        "on {{ len .Input.body.spec.volumes }}",
        'on {{ index .Input.body.metadata.annotations "team" }}',
        "on {{ (index .Input.body.spec.containers 1).name }}",
        f'on {{{{ (split "-" {MISSING})._0 }}}}',
    ],
)
def test_a_template_that_fails_in_argo_takes_the_fallback(template):
    assert message(dataTemplate=template, value=FALLBACK) == FALLBACK


def test_a_timestamp_that_is_null_exists():
    condition = "body.status.conditions.0"
    assert message(dataKey=f"{condition}.lastProbeTime") == "null"
    assert message(dataKey=f"{condition}.lastTransitionTime", value=FALLBACK) == FALLBACK


@pytest.mark.parametrize(
    ("template", "is_noted"),
    [
        (call(dataKey="body.spec.nodeName"), True),
        (call(dataTemplate=f"{{{{ {MISSING} }}}}"), True),
        (call(dataTemplate=f"on {{{{ {MISSING} }}}}"), False),
        (call(dataKey="body.spec.nodeName", value=""), False),
        (k8s("delete", manifest(), *OWN), False),
    ],
)
def test_the_import_warns_where_an_old_sensor_would_send_the_whole_event(template, is_noted):
    assert ("whole event" in warnings(imported(event_source(), *old_dialect(template)))) is is_noted
