"""Which of a custom resource's lists merge, and which are replaced."""

import json

import pytest

from tests.support.custom_lists import GADGETS, GROUP, SCHEMA, gadget
from tests.support.offline import run_offline
from tests.support.plans import failure, plan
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
    report = planned({name: before}, {name: entries}).reports[0]
    return report.after["spec"][name], bool(report.loss)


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
    assert merged(name, before, [{key: "a", "y": 2}, {key: "c"}]) == (expected, False)


def test_volumes_merge_by_name_unless_the_definition_declares_another_key():
    nested = planned({"pod": {"volumes": [A]}}, {"pod": {"volumes": [B]}}).reports[0]
    assert nested.after["spec"]["pod"]["volumes"] == [A, B]
    assert merged("volumes", [{"id": "1", **A}], [{"id": "2", **A}])[0] == [
        {"id": "1", **A},
        {"id": "2", **A},
    ]


@pytest.mark.parametrize(
    ("entries", "after", "warns"),
    [
        ([], [], False),
        ("{{ object.spec.given }}", [C], False),
        ([C, {"$patch": "replace"}], [C], False),
        ([C, {"value": "nameless"}], [C, {"value": "nameless"}], True),
        (["{{ object.spec.given[0] }}"], [A, B, C], False),
        (["{{? object.spec.absent }}"], [A, B], False),
        ([C, B], [A, C, B], False),
        ([C, B, {"$patch": "append"}], [A, B, C], False),
        ([{**A, "$patch": "delete"}, {**B, "x": 1}], [{**B, "x": 1}], False),
    ],
)
def test_how_the_patch_gives_a_list_decides_whether_it_merges(entries, after, warns):
    assert merged("env", [A, B], entries) == (after, warns)


def test_a_list_inside_a_placeholder_is_replaced_with_a_warning():
    before = {"pod": {"env": [A]}, "other": {"env": [B]}}
    report = planned(before, {"pod": "{{ object.spec.other }}"}).reports[0]
    assert report.after["spec"]["pod"] == {"env": [B]}
    assert report.loss.startswith("1 of 1 in spec.pod.env;")


def test_a_usual_key_merges_no_entries_that_the_patch_keeps_apart():
    false, unknown = ({"type": "Ready", "status": each} for each in ("False", "Unknown"))
    assert merged("conditions", [], [false, unknown]) == ([false, unknown], False)
    assert merged("conditions", [false], [unknown, {"$patch": "append"}])[0] == [false, unknown]


def test_entries_that_share_a_name_stay_where_they_are():
    before = [{**A, "x": 1}, B, {**A, "x": 2}]
    assert merged("env", before, [{**B, "y": 1}])[0] == [before[0], {**B, "y": 1}, before[2]]


def test_any_other_list_is_replaced_and_only_lost_maps_are_warned_of():
    assert merged("steps", [A, B], [B]) == ([B], True)
    assert merged("steps", [A], [A, B]) == ([A, B], False)
    assert merged("args", ["a"], ["b"]) == (["b"], False)


def test_a_loss_inside_a_merged_entry_is_named():
    before = {"containers": [A, {**B, "sidecars": [A, B]}]}
    [report] = planned(before, {"containers": [{**B, "sidecars": [B]}]}).reports
    assert report.loss.startswith("1 of 2 in spec.containers[0].sidecars;")


def test_an_entry_without_a_declared_key_is_a_failure():
    message = failure(planned({"ports": [{"port": 80}]}, {"ports": [{"protocol": "UDP"}]}))
    assert "spec.ports[0]: this entry has no port" in message


def test_previews_say_what_is_dropped_and_that_the_definition_may_change_that(tmp_path):
    rules = rule_text({"patch": {"spec": {"ports": [{"port": 81}]}}}, on=GADGETS)
    files = {"r.yaml": rules, "g.json": [gadget("g", "default", {"ports": [{"port": 80}]})]}
    alone = run_offline(tmp_path, "run r.yaml --from g.json", files)
    explained = run_offline(tmp_path, "explain r.yaml --from g.json --object gadget/g")
    defined = run_offline(tmp_path, "run r.yaml --from g.json --from d", {"d": [DEFINITION]})
    assert "1 of 1 in spec.ports" in alone.stderr and "hold no CRD of gadgets" in alone.stderr
    assert "1 of 1 in spec.ports" in explained.stdout
    assert defined.stderr == ""
