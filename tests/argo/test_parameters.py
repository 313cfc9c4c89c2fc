import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.argo import (
    after,
    event_source,
    imported,
    k8s,
    manifest,
    parameter,
    previews,
    refusal,
    sample_pod,
    sensor,
)
from tests.support.plans import failure

POD = sample_pod(labels={"a.io/app": "Web-App", "empty": ""}, priority=0, hostNetwork=True)
NAME, MISSING = ".Input.body.metadata.name", ".Input.body.spec.nodeName"
APP = '(index .Input.body.metadata.labels "a.io/app")'


def manifests(spec, *parameters, **beside):
    thing = manifest("Thing", "example.com/v1", spec=spec)
    return event_source(), sensor(k8s("create", thing, *parameters), **beside)


def created(spec, *parameters, **beside):
    return after(imported(*manifests(spec, *parameters, **beside)), POD)["spec"]


def value_of(**src):
    return created({}, parameter("spec.x", **src))["x"]


@pytest.mark.parametrize(
    ("src", "expected"),
    [
        ({"dataKey": "body.spec.priority"}, "0"),
        ({"dataKey": "body.spec.hostNetwork"}, "true"),
        ({"dataKey": "body.metadata.labels"}, '{"a.io/app":"Web-App","empty":""}'),
        ({"dataKey": "body.spec.priority", "useRawData": True}, 0),
        ({"dataKey": "body.metadata.labels", "useRawData": True}, POD["metadata"]["labels"]),
        ({"dataKey": "body.spec.priority", "value": "other"}, "0"),
        ({"dataKey": "body.metadata.labels.empty", "value": "other"}, ""),
        ({"dataKey": "body.spec.nodeName", "value": "other"}, "other"),
        ({"dataKey": "body.spec.overhead", "value": ""}, ""),
        ({"dataTemplate": "{{ .Input.body.metadata.labels.empty }}", "value": "other"}, "other"),
        ({"dataTemplate": f"{{{{ {MISSING} }}}}", "dataKey": "type", "value": "other"}, "ADD"),
        ({"dataTemplate": "{{ .Input.body.spec.priority }}", "useRawData": True}, "0"),
        ({"dataKey": "metadata.team", "value": "other"}, "other"),
        ({"dataTemplate": "{{ .Input.metadata.team }}", "value": "other"}, "other"),
        ({"value": "{{ fixed }}"}, "{{ fixed }}"),
        ({"contextKey": "subject"}, "event"),
        ({"contextTemplate": "{{ .Input.source | upper }}"}, "SOURCE"),
    ],
)
def test_values_are_strings_and_fall_back(src, expected):
    assert value_of(**src) == expected


@pytest.mark.parametrize(
    "src",
    [
        {"dataKey": "body.spec.nodeName"},
        {"dataKey": "body.spec.overhead"},
        {"dataTemplate": "{{ .Input.body.metadata.labels.empty }}"},
        {"dataTemplate": f"on-{{{{ {MISSING} | lower }}}}"},
    ],
)
def test_a_missing_value_with_no_fallback_fails_the_trigger(src):
    [planned] = previews(imported(*manifests({}, parameter("spec.x", **src))), POD)
    assert "null" in failure(planned)


@pytest.mark.parametrize(
    ("pipeline", "expected"),
    [
        (f"{APP} | lower", "web-app"),
        (f"upper {APP} | quote", '"WEB-APP"'),
        (f'{NAME} | trimPrefix "web" | trimSuffix "1"', "-"),
        ('" a b " | trim', "a b"),
        ('" a b " | nospace', "ab"),
        (f'{NAME} | trimAll "w1"', "eb-"),
        (f'{NAME} | replace "-" "}}}}"', "web}}1"),
        (f"{NAME} | trunc 3", "web"),
        (f"{NAME} | trunc -2", "-1"),
        (f"{NAME} | substr 1 3", "eb"),
        (f'{MISSING} | default "none"', "none"),
        (".Input.body.spec.priority | default 5", "5"),
        (f"{NAME} | b64enc", "d2ViLTE="),
        ('"d2ViLTE=" | b64dec', "web-1"),
        ('"abc" | sha256sum | trunc 8', "ba7816bf"),
        (f"regexFind `\\d+` {NAME}", "1"),
        (f'regexReplaceAll "(.*)-(.*)" {NAME} "${{2}}$1"', "1web"),
        (f'regexReplaceAllLiteral "-" {NAME} "$1"', "web$11"),
        (f'splitList "-" {NAME} | first', "web"),
        (f'splitList "-" {NAME} | last', "1"),
        (f'splitList "-" {NAME} | join "."', "web.1"),
        (f'printf "%s/%v%%" .Input.type {NAME} | lower', "add/web-1%"),
        (f'(split "-" {NAME})._1', "1"),
        (f"{NAME} | squote", "'web-1'"),
        ('get .Input.body.metadata.labels "a.io/app"', "Web-App"),
        ('get .Input.body.metadata.labels "none"', ""),
        (f"coalesce {MISSING} .Input.body.spec.priority {NAME}", "web-1"),
        ("len .Input.body.spec.containers", "1"),
        ('(fromJson `{"a":"b"}`).a', "b"),
        (f'regexFind "x" {NAME}', ""),
        ("(index .Input.body.spec.containers 0).name", "main"),
        (".Input.body.metadata.labels | toJson", '{"a.io/app":"Web-App","empty":""}'),
        (".Input.body.spec.hostNetwork | toString", "true"),
    ],
)
def test_template_functions(pipeline, expected):
    assert value_of(dataTemplate=f"<{{{{ {pipeline} }}}}>") == f"<{expected}>"


def test_templates_trim_space_and_may_build_json():
    assert value_of(dataTemplate=f"a \n{{{{- {NAME} -}}}}\n b") == "aweb-1b"
    assert value_of(dataTemplate=f"{{ {{{{- {NAME} | quote }}}}:1}}") == '{"web-1":1}'


def test_with_no_key_the_value_is_the_whole_event():
    event = json.loads(value_of())
    assert event["context"]["source"] == "source"
    assert json.loads(base64.b64decode(event["data"]))["body"] == POD


def test_destinations():
    dests = ("spec.list.0.a", "spec.list.-1", r"spec.a\.b.c", "spec.new.0", "spec.map.:0")
    spec = created({"list": [{"b": 1}]}, *(parameter(dest, dataKey="type") for dest in dests))
    assert spec == {
        "list": [{"b": 1, "a": "ADD"}, "ADD"],
        "a.b": {"c": "ADD"},
        "new": ["ADD"],
        "map": {"0": "ADD"},
    }


def test_parameters_beside_the_template_come_first():
    outer = [parameter("k8s.source.resource.spec.x", value="outer-")]
    inner = parameter("spec.x", "append", dataKey="type")
    assert created({}, inner, parameters=outer) == {"x": "outer-ADD"}


@settings(max_examples=50)
@given(st.text("{}\\'`\"? a", max_size=6))
def test_literal_text_stays_literal_whatever_is_joined_to_it(text):
    spec = created(
        {"kept": {f"k{text}": text}, "joined": text},
        parameter("spec.joined", "append", dataKey="type"),
        parameter("spec.joined", "prepend", dataKey="body.spec.priority"),
        parameter("spec.joined", "append", dataKey="body.spec.nodeName", value=text),
    )
    assert spec == {"kept": {f"k{text}": text}, "joined": f"0{text}ADD{text}"}


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (parameter("spec.x", dataTemplate="{{ if .Input.type }}a{{ end }}"), "`if`"),
        (parameter("spec.x", dataTemplate="{{ randAlpha 5 }}"), "`randAlpha`"),
        (parameter("spec.x", dataTemplate="{{ $a := 1 }}"), "dataTemplate`"),
        (parameter("spec.x", dataTemplate="{{ lower }}"), "these arguments"),
        (parameter("spec.x", dataTemplate="{{ .Input.type"), "never closed"),
        (parameter("spec.x", dataTemplate="{{ .Input.body.spec }}"), "toJson"),
        (parameter("spec.x", dataTemplate="a-{{ .Input.name }}"), "never has this path"),
        (parameter("spec.x", dataTemplate=f"{{{{ {MISSING}{' | quote' * 12} }}}}"), "too long"),
        (parameter("spec.list.#.a", dataKey="type"), "dest`"),
        (parameter("spec.list.5", dataKey="type"), "no such entry"),
        (parameter("kind", dataKey="body.kind"), "kinds are literal"),
    ],
)
def test_a_parameter_with_no_translation_leaves_the_rule_out(given, named):
    assert named in refusal(*manifests({"list": []}, given))
