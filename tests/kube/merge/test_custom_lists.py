"""Which of a custom resource's lists merge, and which are replaced."""

import json

import pytest

from tests.support.custom_lists import GADGETS, GROUP, SCHEMA, gadget
from tests.support.merge_samples import APPEND, REPLACE
from tests.support.offline import run_offline
from tests.support.plans import failure, plan, secret
from tests.support.reviews import manifest, rule_text

A, B, C = ({"name": name} for name in "abc")
NAMES = {"kind": "Gadget", "plural": "gadgets"}
VERSION = {"name": "v1", "schema": {"openAPIV3Schema": SCHEMA}}
DEFINITION = manifest(
    "CustomResourceDefinition",
    "apiextensions.k8s.io/v1",
    {"spec": {"group": GROUP, "names": NAMES, "versions": [VERSION]}},
    name=GADGETS,
)


def planned(before, patch):
    text = f"triggers: [{json.dumps({'patch': {'spec': patch}})}]"
    return plan(text, gadget("g", "default", {**before, "given": [C]}), DEFINITION)


def merged(name, before, entries):
    """The list afterwards, or None if the patch fails because it would drop entries."""
    report = planned({name: before}, {name: entries}).reports[0]
    return None if "would drop" in report.message else report.after["spec"][name]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        *((name, "name") for name in ("containers", "initContainers", "env", "imagePullSecrets")),
        ("volumeMounts", "mountPath"),
        ("conditions", "type"),
    ],
)
def test_a_list_of_a_usual_name_merges_by_its_usual_key(name, key):
    before = [{key: "a", "x": 1}, {key: "b"}]
    expected = [{key: "a", "x": 1, "y": 2}, {key: "b"}, {key: "c"}]
    assert merged(name, before, [{key: "a", "y": 2}, {key: "c"}]) == expected


def test_volumes_merge_by_name_unless_the_definition_declares_another_key():
    nested = planned({"pod": {"volumes": [A]}}, {"pod": {"volumes": [B]}}).reports[0]
    assert nested.after["spec"]["pod"]["volumes"] == [A, B]
    assert merged("volumes", [{"id": "1", **A}], [{"id": "2", **A}]) == [
        {"id": "1", **A},
        {"id": "2", **A},
    ]


@pytest.mark.parametrize(
    ("entries", "after"),
    [
        ([], []),
        ("{{ object.spec.given }}", None),
        ("{{ object.spec.env[?name == 'x'] }}", None),
        ("{{ object.spec.env[*].{name: name, x: 'y'} }}", [{**A, "x": "y"}, {**B, "x": "y"}]),
        ([REPLACE, "{{ object.spec.given }}"], [C]),
        ([REPLACE, "{{ object.spec.env[?name == 'x'] }}"], []),
        ([APPEND, "{{ object.spec.given }}"], [A, B, C]),
        ([C, REPLACE], [C]),
        ([C, {"value": "nameless"}], None),
        (["{{ object.spec.given[0] }}"], [A, B, C]),
        (["{{? object.spec.absent }}"], [A, B]),
        ([C, B], [A, B, C]),
        ([C, B, APPEND], [A, B, C]),
        ([{**A, "$patch": "delete"}, {**B, "x": 1}], [{**B, "x": 1}]),
    ],
)
def test_how_the_patch_gives_a_list_decides_whether_it_merges(entries, after):
    assert merged("env", [A, B], entries) == after


@pytest.mark.parametrize("given", [[B], []])
def test_a_list_inside_a_placeholder_drops_nothing(given):
    before = {"pod": {"env": [A]}, "other": {"env": given}}
    message = failure(planned(before, {"pod": "{{ object.spec.other }}"}))
    assert "spec.pod.env: this would drop 1 of the 1 entries" in message and "jsonPatch" in message


def test_a_drop_gives_its_fix_and_no_key_that_comes_from_a_secret():
    text = """
    context: {s: {get: {resource: secrets, name: s}}}
    triggers: [{patch: {spec: {"{{ base64_decode(s.data.key) }}": [{name: b}]}}}]
    """
    objects = gadget("g", "default", {"hush": [A]}), secret("s", "default", key="hush")
    message = failure(plan(text, *objects, DEFINITION))
    assert "$patch: replace" in message and "hush" not in message


def test_a_usual_key_merges_no_entries_that_the_patch_keeps_apart():
    false, unknown = ({"type": "Ready", "status": each} for each in ("False", "Unknown"))
    assert merged("conditions", [], [false, unknown]) == [false, unknown]
    assert merged("conditions", [false], [unknown, APPEND]) == [false, unknown]


def test_of_the_variables_that_share_a_name_the_last_is_set_and_none_moves():
    before = [{**A, "x": 1}, B, {**A, "x": 2}]
    assert merged("env", before, [{**B, "y": 1}]) == [before[0], {**B, "y": 1}, before[2]]
    assert merged("env", before, [{**A, "x": 3}]) == [before[0], B, {**A, "x": 3}]


def test_any_other_list_is_replaced_unless_that_drops_a_map():
    assert merged("steps", [A, B], [B]) is None
    assert merged("steps", [A, B], ["{{? object.spec.absent }}"]) is None
    assert merged("steps", [A], [A, B]) == [A, B]
    assert merged("args", ["a"], ["b"]) == ["b"]


def test_a_placeholder_that_gives_plain_values_stays_one_entry():
    assert merged("pairs", [[1, 2]], [APPEND, "{{ `[3, 4]` }}"]) == [[1, 2], [3, 4]]


def test_a_drop_inside_a_merged_entry_is_named():
    before = {"containers": [A, {**B, "sidecars": [A, B]}]}
    message = failure(planned(before, {"containers": [{**B, "sidecars": [B]}]}))
    assert "spec.containers[0].sidecars: this would drop 1 of the 2 entries" in message


def test_an_entry_without_a_declared_key_is_a_failure():
    message = failure(planned({"ports": [{"port": 80}]}, {"ports": [{"protocol": "UDP"}]}))
    assert "spec.ports[0]: this entry has no port" in message


def test_previews_say_what_is_dropped_and_that_the_definition_may_change_that(tmp_path):
    rules = rule_text({"patch": {"spec": {"ports": [{"port": 81}]}}}, on=GADGETS)
    files = {"r.yaml": rules, "g.json": [gadget("g", "default", {"ports": [{"port": 80}]})]}
    alone = run_offline(tmp_path, "run r.yaml --from g.json", files)
    explained = run_offline(tmp_path, "explain r.yaml --from g.json --object gadget/g")
    defined = run_offline(tmp_path, "run r.yaml --from g.json --from d", {"d": [DEFINITION]})
    assert "spec.ports: this would drop 1" in alone.stdout and alone.status == 1
    assert "hold no CRD of gadgets" in alone.stderr
    assert "spec.ports: this would drop 1" in explained.stdout
    assert (defined.status, defined.stderr) == (0, "")
