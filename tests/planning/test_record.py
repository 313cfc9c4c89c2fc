"""What is recorded of a patch, and what is withheld."""

import json
from base64 import b64encode

import msgspec
import pytest

from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import Outcome
from eventrules.planning.events.versions import GivenVersion
from eventrules.planning.record import report_of
from tests.support.cluster import config_map, pod
from tests.support.merge_samples import WIDGET, manifest
from tests.support.plans import plan, secret, stored
from tests.support.recipes import deployment

WORD = "swordfish"  # Reads as a plain word, so only its place or its source can give it away.
TOKEN = "ghp_16C7e42F292c6912E7710c838347Ae178B4a"
LOGIN = secret("login", "team", password=WORD)
FROM_SECRET = "{{ base64_decode(login.data.password) }}"


def planned(body, *triggers):
    context = {"login": {"get": {"resource": "secrets", "name": "login"}}}
    text = f"triggers: {json.dumps(triggers)}\n"
    text += f"context: {json.dumps(context)}\n" * ("login." in text)
    return plan(text, body, *([] if body["kind"] == "Secret" else [LOGIN]))


def recorded(body, *triggers):
    """The changes of the last trigger, as JSON has them."""
    report = [each for each in planned(body, *triggers).reports if each.trigger != "label"][-1]
    assert report.outcome == "dry-run", report.message
    return json.loads(msgspec.json.encode(report.changes))


def workload(**container):
    return deployment("web", "team", containers=[{"name": "main", "image": "a", **container}])


def in_template(**spec):
    return {"patch": {"spec": {"template": {"spec": spec}}}}


def in_main(**fields):
    return in_template(containers=[{"name": "main", **fields}])


def with_metadata(**parts):
    return {"patch": {"metadata": parts}}


def widget(**spec):
    return manifest(WIDGET, "a", "team", spec=spec)


def remove(path):
    return {"jsonPatch": [{"op": "remove", "path": path}]}


ENV = [{"name": "A", "value": WORD}]
HEADERS = {"httpGet": {"port": 1, "httpHeaders": [{"name": "Authorization", "value": WORD}]}}
SIDECAR = {"name": "side", "image": "b", "env": ENV, "args": [WORD], "command": [WORD]}
WITHHELD = {
    "a ConfigMap's data": (config_map("a", "team", {"a": WORD}), {"patch": {"data": {"a": "b"}}}),
    "all of a ConfigMap's data": (config_map("a", "team", {"a": WORD}), remove("/data")),
    "binary data": (config_map("a", "team"), {"patch": {"binaryData": {"a": WORD + "abc"}}}),
    "a Secret's data": (LOGIN, {"patch": {"stringData": {"password": "new"}}}),
    "all of a Secret's data": (LOGIN, remove("/data")),
    "a Secret's first data": (secret("a", "team"), {"patch": {"stringData": {"a": WORD}}}),
    "a copy on a Secret": (
        secret("login", "team", {"copy": WORD}, password=WORD),
        remove("/metadata/annotations"),
    ),
    "an old env value": (workload(env=ENV), in_main(env=[{"name": "A", "value": "b"}])),
    "a new variable": (workload(), in_main(env=ENV)),
    "a list with repeated keys": (
        workload(env=ENV * 2),
        remove("/spec/template/spec/containers/0/env"),
    ),
    "args": (workload(args=[WORD]), in_main(args=["b"])),
    "a new container": (workload(), in_template(containers=[SIDECAR])),
    "a removed container": (
        deployment("web", "team", initContainers=[SIDECAR]),
        remove("/spec/template/spec/initContainers"),
    ),
    "a probe's header": (workload(), in_main(livenessProbe=HEADERS)),
    "a hook's command": (workload(), in_main(lifecycle={"preStop": {"exec": {"command": [WORD]}}})),
    "a volume's attributes": (
        workload(),
        in_template(
            volumes=[{"name": "a", "csi": {"driver": "a", "volumeAttributes": {"a": TOKEN}}}]
        ),
    ),
    "an annotation": (pod("a", "team", annotations={"a": TOKEN}), remove("/metadata/annotations")),
    "an annotation that the rule writes": (workload(), with_metadata(annotations={"a": TOKEN})),
    "an annotation by its key": (workload(), with_metadata(annotations={"db/password": WORD})),
    "a template's annotation": (
        workload(),
        {"patch": {"spec": {"template": {"metadata": {"annotations": {"a": TOKEN}}}}}},
    ),
    "custom text": (widget(a=[{"b": TOKEN}]), remove("/spec/a")),
    "custom text by its key": (widget(db={"apiKey": WORD}), remove("/spec")),
    "custom text by its entry's name": (
        widget(settings=[{"name": "password", "value": WORD}]),
        remove("/spec"),
    ),
    "custom text under its key": (widget(token={"value": WORD}), remove("/spec/token/value")),
    "custom env": (widget(driver={"env": ENV}), remove("/spec")),
    "custom env as a map": (widget(envVars={"A": WORD}), remove("/spec")),
    "a chart's extra env": (widget(values={"extraEnv": ENV}), remove("/spec")),
    "a chart's extra args": (widget(values={"extraArgs": [WORD]}), remove("/spec")),
    "a custom list's key": (widget(volumes=[{"name": TOKEN}]), remove("/spec/volumes/0")),
    "a value from a Secret": (workload(), with_metadata(labels={"a": FROM_SECRET})),
    "a key from a Secret": (workload(), with_metadata(labels={FROM_SECRET: "a"})),
    "an entry's key from a Secret": (workload(), in_template(tolerations=[{"key": FROM_SECRET}])),
    "a set's entry from a Secret": (workload(), with_metadata(finalizers=[f"a/{FROM_SECRET}"])),
    "part of an entry from a Secret": (
        workload(),
        in_template(containers=[{"name": "side", "image": FROM_SECRET}]),
    ),
    "what only the real data can give": (
        workload(),
        with_metadata(
            labels="{{ parse_json(replace_all('{\"X\": \"a\"}', 'X', if(length("
            "login.data.password) < `20`, base64_decode(login.data.password), '\"'))) }}"
        ),
    ),
    "what an earlier trigger copied": (
        workload(),
        with_metadata(labels={"a": FROM_SECRET, FROM_SECRET: "b"}),
        remove("/metadata/labels"),
    ),
}


@pytest.mark.parametrize("case", WITHHELD.values(), ids=WITHHELD)
def test_a_recorded_change_holds_no_credential(case):
    changes = recorded(*case)
    assert changes and all(each.get("withheld") for each in changes)
    for text in (WORD, TOKEN, b64encode(WORD.encode()).decode()):
        assert text not in json.dumps(changes)


def test_a_withheld_value_keeps_its_path():
    assert recorded(*WITHHELD["a Secret's data"]) == [
        {
            "path": ["data", "password"],
            "before": "[redacted, old value]",
            "after": "[redacted]",
            "withheld": True,
        }
    ]


def test_the_rest_of_a_container_is_shown():
    [change] = recorded(*WITHHELD["a new container"])
    hidden = {"env": [{"name": "A", "value": "[redacted]"}], "args": ["[redacted]"]}
    assert change["after"] == SIDECAR | hidden | {"command": ["[redacted]"]}


FIELD_REF = {"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": "password"}}}
TOLERATION = {"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
SHOWN = {
    "an image": (workload(args=[WORD]), in_main(image="example.com/a:1@sha256:" + "0" * 64)),
    "a reference to a Secret": (workload(), in_main(env=[FIELD_REF])),
    "a label of any name": (workload(), with_metadata(labels={"args": "a", "env": "b"})),
    "a Secret's label": (LOGIN, with_metadata(labels={"a": "b"})),
    "a ConfigMap's label": (config_map("a", "team"), with_metadata(labels={"a": "b"})),
    "plain annotations": (workload(), with_metadata(annotations={"a": "2030-01-31T09:00:00Z"})),
    "custom words": (
        widget(),
        {"patch": {"spec": {"tolerations": [TOLERATION], "a": "OnFailure"}}},
    ),
    "custom metadata": (widget(), with_metadata(labels={"a": "0123456789abcdef0123"})),
}


@pytest.mark.parametrize("case", SHOWN.values(), ids=SHOWN)
def test_other_values_are_recorded(case):
    changes = recorded(*case)
    assert changes and "redacted" not in json.dumps(changes)


def test_secret_data_withholds_only_what_depends_on_it():
    changes = recorded(workload(), with_metadata(labels={"a": FROM_SECRET, "b": "1"}))
    assert [each["after"] for each in changes] == ["[redacted]", "1"]


def as_stored(body, trigger, edit):
    """The changes that are recorded if the server stores the plan with this edit."""
    [(_, step)] = planned(stored(body), trigger).steps
    reply = GivenVersion(Located(step.target.resource, edit(step.action.after)))
    report = report_of("sample", Event.ADD, "patch", step, Outcome.DONE, reply)
    return json.loads(msgspec.json.encode(report.changes))


def test_what_the_server_derives_from_secret_data_is_withheld():
    def mirror(after):
        return after | {"spec": after["spec"] | {"mirror": WORD}}

    changes = as_stored(workload(), in_template(serviceAccountName=FROM_SECRET), mirror)
    assert (len(changes), WORD in json.dumps(changes)) == (2, False)


def test_the_label_and_what_the_server_counts_or_derives_are_left_out():
    def count(after):
        return after | {"metadata": after["metadata"] | {"generation": 2}, "status": {"a": 1}}

    changes = as_stored(workload(), {"patch": {"spec": {"replicas": 0}}}, count)
    assert changes == [{"path": ["spec", "replicas"], "before": 1, "after": 0}]


def test_a_reply_that_is_too_deep_to_read_is_withheld():
    deep = {}
    for _ in range(5000):
        deep = {"a": deep}
    changes = as_stored(widget(), {"patch": {"spec": {"a": 1}}}, lambda after: after | {"b": deep})
    assert changes == [{"path": ["[redacted]"], "withheld": True}]
