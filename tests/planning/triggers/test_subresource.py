import pytest

from tests.support.cluster import config_map, pod
from tests.support.plans import as_saved, effects, failure, load_error, plan, rule_of, stored
from tests.support.reviews import manifest

POD = stored(pod("a", "x"))
HEAD = "apiVersion: v1, kind: Pod, metadata: {name: a"


def status(trigger):
    return f"triggers: [{{{trigger}, subresource: status}}]"


@pytest.mark.parametrize(
    "trigger",
    [
        "patch: {status: {message: m}}",
        "jsonPatch: [{op: add, path: /status, value: {message: m}}]",
        f"apply: {{{HEAD}}}, status: {{message: m}}}}",
    ],
)
def test_a_preview_changes_only_the_status_and_then_the_label(trigger):
    planned = plan(status(trigger), POD)
    write, label = planned.reports
    assert [each.path for each in effects(planned)] == ["/api/v1/namespaces/x/pods/a/status"]
    assert write.after == {**as_saved(POD), "status": {"message": "m"}}
    assert (label.trigger, label.before) == ("label", write.after)


@pytest.mark.parametrize(
    ("trigger", "part"),
    [
        ("patch: {status: {message: m}, spec: {activeDeadlineSeconds: 1}}", "spec"),
        ('patch: "{{ {spec: object.spec} }}"', "spec"),
        ("jsonPatch: [{op: move, from: /spec, path: /status}]", "spec"),
        (f"apply: {{{HEAD}, labels: {{a: b}}}}}}", "metadata.labels"),
    ],
)
def test_what_is_beside_the_status_is_refused(trigger, part):
    assert f"writes only the status, and not {part};" in failure(plan(status(trigger), POD))


def test_only_a_resource_that_is_known_to_lack_the_subresource_is_refused():
    text = status("patch: {status: {a: b}}")
    assert "have no status subresource" in failure(plan(text, stored(config_map("a", "x"))))
    [write] = effects(plan(text, manifest("Report", "example.com/v1", name="a", namespace="x")))
    assert write.subresource == "status"


def test_a_preview_does_not_promise_the_status_of_an_object_that_it_cannot_find():
    text, watched = status(f"apply: {{{HEAD}}}, status: {{message: m}}}}"), config_map("c", "x")
    assert plan(text, watched).reports[0].message == "fails unless the object exists"
    assert plan(text, watched, POD).reports[0].message == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("triggers: [{patch: {spec: {}}, subresource: resize}]", "status"),
        (status("delete: {}"), "it is for `patch`, `jsonPatch`, `apply`"),
        (status(f"apply: {{{HEAD}}}}}, owned: true"), "move `owned`"),
    ],
)
def test_a_misplaced_key_is_an_error(text, message):
    assert message in load_error(text)


def test_a_custom_resource_may_still_have_fields_named_like_the_options():
    fields = "subresource: status, watch: true"
    manifest = f"apiVersion: example.com/v1, kind: Widget, metadata: {{name: w}}, {fields}"
    rule = rule_of(f"triggers: [{{patch: {{{fields}}}}}, {{apply: {{{manifest}}}}}]")
    assert [(each.options, each.body.source["watch"]) for each in rule.triggers] == [({}, True)] * 2
