"""A progress mark is text that anyone who can edit the object may have written."""

import json

import pytest

from eventrules.kube.catalog import builtin_catalog
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.planning.label import label_for
from eventrules.planning.marks import decode_mark, encode_mark, may_change_labels, read_mark
from eventrules.planning.progress import Progress
from tests.support.plans import rule_of

PODS = builtin_catalog().resolve("pods")
KEY = "begun.eventrules.io/sample"
PATCHES = [
    "patch: {metadata: {labels: {state: done}}}",
    "jsonPatch: [{op: add, path: /metadata/labels/state, value: done}]",
]


def pod(labels, account="mine", **metadata):
    metadata = {"name": "a", "namespace": "n", "uid": "u", "labels": labels, **metadata}
    return Located(PODS, {"metadata": metadata, "spec": {"serviceAccountName": account}})


def mark_from(before, after):
    text = encode_mark(
        rule_of("triggers: {log: x}"), Event.ADD, Progress(None, 1), before, after.object
    )
    return text and decode_mark(text, "u")


@pytest.mark.parametrize("patch", PATCHES)
def test_only_what_the_rule_writes_is_put_back(patch):
    rule, live = (
        rule_of(f"triggers: [{{{patch}}}, {{log: x}}]"),
        pod({"state": "done", "keep": "1"}),
    )
    forged = mark_from(pod({"state": "new"}, "admin", namespace="kube-system"), live)
    assert forged.own_write(rule, live).before == pod({"state": "new", "keep": "1"}).object


def test_a_patch_that_could_write_anything_cannot_put_back_another_identity():
    rule, live = (
        rule_of("triggers: {patch: {metadata: '{{ object.spec }}'}}"),
        pod({"state": "done"}),
    )
    forged = mark_from(pod({"state": "new"}, name="b", namespace="kube-system"), live)
    assert forged.own_write(rule, live).before == pod({"state": "new"}).object


@pytest.mark.parametrize(
    "text",
    ["", "{", "[]", "[" * 4000, json.dumps({"uid": label_for("u"), "event": "ADD", "done": [-1]})],
)
def test_a_damaged_mark_is_none(text):
    assert decode_mark(text, "u") is None


def test_the_stored_form_is_read_and_belongs_to_one_object():
    changes = [{"path": ["metadata", "labels", "state"], "before": "new", "after": "done"}]
    mark = {"uid": label_for("u"), "event": "ADD", "done": [1, "64a3b35d", [0]], "changes": changes}
    rule = rule_of(f"triggers: [{{{PATCHES[0]}}}, {{log: x}}]")
    assert Progress.restored(rule, None, decode_mark(json.dumps(mark), "u").done).trigger == 1
    assert decode_mark(json.dumps(mark), "a copy") is None


def test_an_annotation_without_its_label_is_no_mark():
    assert read_mark("sample", pod({}, annotations={KEY: "text"})) is None
    assert read_mark("sample", pod({KEY: "true"}, annotations={KEY: "text"})) == "text"


def test_a_mark_that_would_crowd_the_annotations_is_not_written():
    large = pod({}, annotations={"a": "x" * 9000})
    assert mark_from(large, pod({})) is None


@pytest.mark.parametrize(
    ("patch", "may"),
    [
        *((each, True) for each in PATCHES),
        ("patch: {metadata: '{{ object.spec }}'}", True),
        ("jsonPatch: [{op: move, from: /metadata/labels/a, path: /spec/a}]", True),
        ("patch: {metadata: {annotations: {a: b}}}", False),
        ("jsonPatch: [{op: add, path: /spec/labels, value: a}]", False),
    ],
)
def test_which_patches_may_take_an_object_out_of_a_selector(patch, may):
    assert may_change_labels(rule_of(f"triggers: {{{patch}}}").triggers[0]) is may


@pytest.mark.parametrize(
    ("old", "new", "has_mark"),
    [("hunter2", "b", False), ("hunter2", None, False), (None, "b", True)],
)
def test_a_mark_keeps_no_credential_that_the_patch_takes_away(old, new, has_mark):
    before, after = pod({"state": "new"}), pod({"state": "done"})
    for each, value in ((before, old), (after, new)):
        env = {"env": [{"name": "A", "value": value}]} if value else {}
        each.object["spec"]["containers"] = [{"name": "main", **env}]
    assert (mark_from(before, after) is not None) == has_mark
