"""Which Sensors, dependencies and sources belong together, and what any stray key does."""

from copy import deepcopy
from itertools import permutations

import pytest

from eventrules.language.problems import InvalidInput
from tests.support.argo import (
    LOG,
    argo_object,
    dependency,
    done,
    event_source,
    imported,
    k8s,
    manifest,
    old_dialect,
    parameter,
    refusal,
    rules_of,
    sample_pod,
    sensor,
    warnings,
)
from tests.support.cluster import config_map

WEB = event_source("web", filter={"prefix": "web"})
DB = event_source("db", filter={"prefix": "db"})
BOTH = dependency("on-web", "web"), dependency("on-db", "db")


def test_order_lists_repeats_and_other_documents_make_no_difference():
    objects = [event_source(), *old_dialect()]
    expected = imported(*objects)
    assert done(expected, sample_pod())
    mesh = {"apiVersion": "networking.istio.io/v1", "kind": "Gateway", "metadata": {}}
    listed = {"apiVersion": "v1", "kind": "List", "items": [o | {"status": {}} for o in objects]}
    for given in [*permutations(objects), [listed], [mesh, config_map("a", "b"), 1, *objects * 2]]:
        assert imported(*given).text == expected.text


def test_or_gives_each_dependency_a_rule_with_its_own_parameters():
    template = k8s(
        "create",
        manifest("ConfigMap", data={"web": "unset"}),
        parameter("data.web", dependencyName="on-web", dataKey="body.metadata.name"),
        parameter("data.db", dependencyName="on-db", dataKey="body.metadata.name", value="none"),
    )
    result = imported(WEB, DB, sensor({**template, "conditions": "(on-web || on-db)"}, *BOTH))
    assert [rule.name for rule in rules_of(result)] == ["sensor-on-web", "sensor-on-db"]
    for name, data in (("web-1", ["web-1", "none"]), ("db-1", ["unset", "db-1"])):
        [write] = done(result, sample_pod(name))
        assert list(write.body["data"].values()) == data
    assert not done(result, sample_pod("cache-1"))


def test_a_dependency_outside_the_conditions_fires_nothing():
    result = imported(WEB, DB, sensor({**LOG, "conditions": "on-db"}, *BOTH))
    assert done(result, sample_pod("db-1"))
    assert not done(result, sample_pod("web-1"))
    assert "no Sensor in the input uses web" in warnings(result)


@pytest.mark.parametrize(
    ("conditions", "named"),
    [
        ("", "`spec.dependencies`: with no `conditions` all are needed"),
        ("on-web && on-db", "conditions`: waiting for events from several"),
        ("on-web || (on-web && on-db)", "conditions`: waiting for events from several"),
        ("on-web on-db", "only names"),
        ("!on-web", "only names"),
        ("on-cache", "no dependency or group on-cache"),
    ],
)
def test_other_conditions_are_left_out(conditions, named):
    assert named in refusal(WEB, DB, sensor({**LOG, "conditions": conditions}, *BOTH))


def test_what_has_a_translation_is_kept_beside_what_has_none():
    hook = argo_object("EventSource", "db", {"sqs": {"event": {"queue": "a"}}})
    both = sensor({**LOG, "conditions": "on-web || on-db"}, *BOTH)
    both["spec"]["triggers"] += [
        {"template": {"name": "chat", "conditions": "on-web", "slack": {}}}
    ]
    result = imported(WEB, hook, both)
    assert [rule.splitlines()[0] for rule in result.rules] == ["name: sensor-trigger-on-web"]
    assert [error.cause.split("`")[1] for error in result.errors] == [
        "spec.sqs",
        "spec.triggers[1].template.slack",
    ]


def test_a_sensor_hears_the_source_of_its_own_namespace():
    objects = []
    for own_namespace in ("a", "b"):
        template = k8s("create", manifest("ConfigMap"))
        objects += [
            event_source(own_namespace=own_namespace, namespace=f"for-{own_namespace}"),
            sensor(template, own_namespace=own_namespace),
        ]
    [write] = done(imported(*objects), sample_pod(namespace="for-b"))
    assert write.namespace == "b"
    assert "no EventSource source in the namespace b" in refusal(objects[0], objects[3])


def test_long_and_odd_names_become_distinct_rule_names():
    names = ("a.b", "a-b", "x" * 70 + "1", "x" * 70 + "2")
    result = imported(event_source(), *(sensor(name=name) for name in names))
    assert len({rule.name for rule in rules_of(result)}) == len(names)


def test_missing_conflicting_and_unconnected_sources():
    assert "the input has no EventSource source" in refusal(sensor())
    assert "the input has no Sensor" in refusal(event_source())
    assert "a different EventSource" in refusal(
        event_source(), event_source(namespace="a"), sensor()
    )
    assert "a different Sensor" in refusal(event_source(), sensor(), sensor(atLeastOnce=True))
    apart = sensor()
    apart["spec"]["eventBusName"] = "other"
    assert "another bus" in refusal(event_source(), apart)


@pytest.mark.parametrize("kind", ["sensor", "Sensors"])
def test_a_misspelt_kind_is_not_passed_over(kind):
    with pytest.raises(InvalidInput, match="write Sensor"):
        imported(event_source(), sensor(), sensor(name="other") | {"kind": kind})


def _full_input():
    selector = {"key": "kind", "operation": "==", "value": "Pod"}
    filters = {
        "data": [{"path": "type", "type": "string", "value": ["ADD"], "comparator": "="}],
        "exprs": [{"expr": "a == 'ADD'", "fields": [{"name": "a", "path": "type"}]}],
        "context": {"type": "resource"},
    }
    value = parameter("data.a", "append", dataKey="type", dataTemplate="a", value="b")
    template = k8s("patch", manifest("ConfigMap", metadata={"namespace": "a"}, data={}), value)
    beside = {"retryStrategy": {"steps": 2, "factor": 2}, "rateLimit": {"requestsPerUnit": 1}}
    http = {"http": {"url": "http://127.0.0.1:1/", "timeout": 1, "payload": [value]}}
    return [
        event_source(filter={"labels": [selector], "fields": [selector], "prefix": "web"}),
        sensor(template, dependency(filters=filters), name="new", policy={}, **beside),
        *old_dialect(http),
    ]


def _places(tree, path=()):
    yield path, tree
    if isinstance(tree, dict | list):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield from _places(tree[key], (*path, key))


def _changed(tree, path, value):
    copy = holder = deepcopy(tree)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = value
    return copy


def test_an_unknown_key_is_named_and_costs_a_rule_unless_it_is_inside_an_action():
    objects = _full_input()
    assert len(rules_of(imported(*objects))) == 2
    for path, value in _places(objects):
        # Those are Kubernetes' own metadata, a map of events, and the manifest to write.
        is_free = path[1:] == ("metadata",) or path[-1:] == ("resource",) or "source" in path[:-1]
        if isinstance(value, dict) and not is_free:
            result = imported(*_changed(objects, (*path, "unless"), "x"))
            if {"k8s", "http"} & set(path):
                assert result.rules == imported(*objects).rules, path
                assert "unless`: Argo ignores this key" in warnings(result), path
            else:
                assert len(result.rules) < 2, path
                assert all("unless`" in error.cause for error in result.errors), path


@pytest.mark.parametrize("wrong", [1.5, [{"x": None}], None])
def test_a_value_of_the_wrong_type_is_never_a_crash_or_an_invalid_rule(wrong):
    objects = _full_input()
    for path, _ in _places(objects):
        if len(path) > 2 and path[1] == "spec":
            result = imported(*_changed(objects, path, wrong))
            assert result.errors or len(rules_of(result)) == 2, path
