"""`logs` in a rule's context, in the commands that need no cluster."""

import json

import pytest
import yaml

from tests.support import reviews
from tests.support.cluster import pod
from tests.support.offline import run_offline

SEND = {"http": {"url": "https://example.com", "body": {"log": "{{? tail }}"}}}


def rule(logs, watch=None, **keys):
    watch = watch or {"resource": "pods", "namespaces": ["shop"]}
    written = {"name": "a", "watch": watch, "context": {"tail": {"logs": logs}}, "triggers": [SEND]}
    return json.dumps(written | keys)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (rule({}, {"resource": "jobs"}), "`logs` needs a `name`"),
        (rule({}, {"resource": ["pods", "jobs"]}), "`logs` needs a `name`"),
        (rule({}, {"schedule": "@daily"}), "`logs` needs a `name`"),
        (rule({"name": "web"}, {"schedule": "@daily"}), "no object to take a namespace from"),
        (rule({"name": "a", "namespace": "{{ tick }}"}, {"schedule": "@daily"}), "allowNamespaces"),
        (rule({}, context={"tail": {"logs": {}, "watch": True}}), "a log cannot be watched"),
        (rule({"lines": 0}), "lines"),
        (rule({"tailLines": 5}), "`lines`"),
        (rule({"container": "A/b"}), "no container can have this name"),
        (rule({"name": "shop/web"}), "no object can have this name"),
        (rule({"container": "{{ item }}"}), "the log `tail` depends on `item`"),
        (
            rule(
                {},
                {"resource": "pods", "events": "ADMIT"},
                triggers=[{"patch": {"metadata": {"annotations": {"a": "{{ tail }}"}}}}],
            ),
            "ADMIT",
        ),
    ],
)
def test_a_mistake_is_an_error_at_load(tmp_path, text, error):
    checked = run_offline(tmp_path, "check a.yaml", {"a.yaml": text})
    assert checked.status == 2
    assert error in checked.stdout


@pytest.mark.parametrize(
    ("logs", "keys", "grants"),
    [
        ({}, {}, {"shop": None}),
        ({"name": "web", "namespace": "ops"}, {}, {"ops": ["web"]}),
        ({"namespace": "{{ object.metadata.labels.at }}"}, {}, {"shop": None}),
        (
            {"namespace": "{{ object.metadata.labels.at }}"},
            {"allowNamespaces": ["ops"]},
            {"shop": None, "ops": None},
        ),
        ({}, {"triggers": [{"log": "unused"}]}, {}),
    ],
)
def test_rbac_grants_only_the_logs_that_can_be_read(tmp_path, logs, keys, grants):
    files = {"a.yaml": rule(logs, **keys)}
    printed = run_offline(tmp_path, "rbac a.yaml --service-account ops:engine", files).stdout
    found = {
        role["metadata"].get("namespace"): (each["verbs"], each.get("resourceNames"))
        for role in yaml.safe_load_all(printed)
        for each in role.get("rules", ())
        if "pods/log" in each["resources"]
    }
    assert found == {namespace: (["get"], names) for namespace, names in grants.items()}


@pytest.mark.parametrize(
    ("logs", "events", "warns"),
    [({}, "DELETE", True), ({}, ["ADD", "DELETE"], False), ({"name": "db"}, "DELETE", False)],
)
def test_check_warns_of_the_log_of_a_deleted_pod(logs, events, warns):
    found = reviews.warnings(reviews.rule(SEND, events=events, context={"tail": {"logs": logs}}))
    assert any("always null" in each for each in found) == warns


def played(folder, text, **case):
    case = {"name": "it", "object": pod("web", "shop", {"at": "ops"})} | case
    files = {"a.yaml": text, "a.test.yaml": json.dumps({"cases": [case]})}
    return run_offline(folder, "test a.yaml", files)


@pytest.mark.parametrize(
    ("logs", "error"),
    [
        ({"namespace": "{{ object.metadata.labels.at }}"}, "nor in allowNamespaces"),
        ({"container": "{{ 'a&follow=true' }}"}, "the container's name"),
        ({"previous": "{{ 'yes' }}"}, "`previous` must be true or false"),
        ({"lines": "{{ `0` }}"}, "`lines` must be a whole number"),
    ],
)
def test_a_placeholder_that_gives_a_bad_value_fails(tmp_path, logs, error):
    done = played(tmp_path, rule(logs), expect=[{"failed": error}])
    assert done.status == 0, done.output


def test_a_case_gives_the_first_log_that_fits(tmp_path):
    others = ({"name": "db"}, {"namespace": "ops"}, {"container": "sidecar"}, {"previous": True})
    logs = [each | {"text": "other"} for each in others]
    logs += [{"name": "web", "container": "main", "text": "a\nb\nc\n"}, {"text": "later"}]
    expect = [{"http": {"body": {"log": "b\nc\n"}}}]
    done = played(tmp_path, rule({"lines": 2}), logs=logs, expect=expect)
    assert done.status == 0, done.output


def test_a_failing_case_shows_no_log(tmp_path):
    expect = [{"http": {"body": {"log": "Hunter3"}}}]
    done = played(tmp_path, rule({}), logs=[{"text": "Hunter2"}], expect=expect)
    assert done.status == 1
    assert "Hunter" not in done.output


def test_a_preview_of_manifests_says_that_it_has_no_log(tmp_path):
    files = {"a.yaml": rule({}), "pods.json": [pod("web", "shop")]}
    assert "is null here" in run_offline(tmp_path, "run a.yaml --from pods.json", files).output
    explained = run_offline(tmp_path, "explain a.yaml --from pods.json --object pods/web -n shop")
    assert "With saved manifests, it is null" in explained.output
