import pytest

from tests.support.argo import (
    done,
    event_source,
    imported,
    old_dialect,
    refusal,
    sample_pod,
    sensor,
)


def watching(events=("ADD",), **filter):
    return imported(event_source(eventTypes=list(events), filter=filter), sensor())


def test_namespace_prefix_and_creation_time_must_all_match():
    given = {"prefix": "web-", "createdBy": "2026-01-01T02:00:00+02:00"}
    result = imported(event_source(namespace="team", filter=given), sensor())
    assert done(result, sample_pod())
    assert not done(result, sample_pod(namespace="other"))
    assert not done(result, sample_pod("my-web-1"))
    assert not done(result, sample_pod(created="2026-01-01T00:00:01Z"))


@pytest.mark.parametrize(
    ("operation", "value", "selected"),
    [
        ("", "1", {"1"}),
        ("==", "", {""}),
        ("=", "5", {"5"}),
        ("!=", "1", {None, "", "5"}),
        ("in", "1,5", {"1", "5"}),
        ("notin", "1,5", {None, ""}),
        ("exists", "", {"", "1", "5"}),
        ("!", "", {None}),
        ("gt", "1", {"5"}),
        ("lt", "5", {"1"}),
    ],
)
def test_label_operations_select_and_an_update_needs_both_versions_selected(
    operation, value, selected
):
    labels = [{"key": "a.io/n", "operation": operation, "value": value}]
    result = watching(("ADD", "UPDATE"), labels=labels)
    pods = {n: sample_pod(labels={"a.io/n": n}) for n in ("", "1", "5")} | {None: sample_pod()}
    assert {n for n, pod in pods.items() if done(result, pod)} == selected
    new = pods[next(iter(selected))]
    assert {n for n, old in pods.items() if done(result, new, event="UPDATE", old=old)} == selected


def test_labels_may_be_a_map():
    result = watching(labels={"app": "web"})
    assert done(result, sample_pod(labels={"app": "web"}))
    assert not done(result, sample_pod(labels={"app": "webs"}))


@pytest.mark.parametrize(
    ("key", "operation", "pattern", "fires"),
    [
        ("metadata.name", "==", "b-", True),
        ("metadata.name", "==", "^b-", False),
        ("metadata.name", "!=", "b-", False),
        ("metadata.name", "!=", "^web$", True),
        ("spec.containers.0.name", "=", "ai", True),
        ("spec.nodeName", "!=", "x", False),  # A missing path fails either way.
        ("spec.nodeName", "==", ".*", False),
        ("spec.priority", "==", "7", False),  # What is no string is searched as "".
        ("spec.priority", "!=", "7", True),
        ("spec.priority", "==", "^$", True),
    ],
)
def test_fields_are_unanchored_patterns(key, operation, pattern, fires):
    result = watching(fields=[{"key": key, "operation": operation, "value": pattern}])
    assert bool(done(result, sample_pod(priority=7))) is fires


def test_fields_behind_a_gateway_are_exact():
    given = {"fields": [{"key": "spec.nodeName", "value": "node"}]}
    result = imported(event_source(eventTypes=["ADD", "UPDATE"], filter=given), *old_dialect())
    there, elsewhere = sample_pod(nodeName="node"), sample_pod(nodeName="node-1")
    assert done(result, there)
    assert not done(result, elsewhere)
    assert done(result, there, event="UPDATE", old=there)
    assert not done(result, there, event="UPDATE", old=elsewhere)


def test_after_start_hides_old_objects_but_not_their_changes():
    result = watching(("ADD", "UPDATE", "DELETE"), afterStart=True)
    old = sample_pod()
    assert not done(result, old)
    assert len(done(result, sample_pod(created="2026-02-01T00:00:00Z"))) == 1
    assert len(done(result, old, event="UPDATE", old=old)) == 1
    assert len(done(result, old, event="DELETE")) == 1


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"eventTypes": []}, "eventTypes`: Argo sends nothing"),
        ({"eventTypes": ["add"]}, "eventTypes[0]`"),
        ({"resource": "Pod"}, "write pods"),
        ({"resource": "deployments"}, "group`"),
        ({"resource": "nodes", "namespace": "team"}, "in no namespace"),
        ({"filter": {"labels": [{"key": "a", "value": "b,c=d"}]}}, "labels[0]`"),
        ({"filter": {"labels": [{"key": "a", "value": True}]}}, "put it in quotes"),
        ({"filter": {"labels": [{"key": "a", "operation": ">", "value": "1"}]}}, "operation`"),
        ({"filter": {"fields": [{"key": "kind", "operation": "==", "value": "("}]}}, "RE2"),
        ({"filter": {"createdBy": "soon"}}, "not a timestamp"),
    ],
)
def test_a_source_that_argo_would_not_run_gives_no_rule(keys, named):
    assert named in refusal(event_source(**keys), sensor())
