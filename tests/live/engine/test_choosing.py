"""Lists of resources, and the ways to choose namespaces."""

import secrets

import pytest

from tests.support.engine_rules import LOG_VALUE, STAMP, Maps, logged, rule, wait_for_line
from tests.support.operations import LISTEN
from tests.support.proxy import Silence

MARK = {"patch": {"metadata": {"annotations": {"marked": "yes"}}}}


def made(kind, name, namespace, api_version="v1"):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}


def targets(engine):
    return sorted(
        (line["target"]["kind"], line["target"]["name"]) for line in engine.actions("done")
    )


def label(cluster, namespace, **labels):
    body = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    cluster.patch(body, {"metadata": {"labels": labels}})


def test_a_resource_that_is_not_served_waits_alone(engines, cluster, maps, namespace):
    watch = {"resource": ["cm", "gizmos", "configmaps", "secrets"]}
    engine = engines.start(rule(MARK, watch=watch), watches=2)
    engine.wait_for_log("rule is waiting")
    maps.create("a")
    cluster.create(made("Secret", "b", namespace))
    engine.wait_for_actions(2)
    cluster.install_crd("several.example.com", "Gizmo", "gizmos")
    cluster.create(made("Gizmo", "c", namespace, "several.example.com/v1"))
    engine.wait_for_actions(3)
    assert targets(engine.stop()) == [("ConfigMap", "a"), ("Gizmo", "c"), ("Secret", "b")]


def test_the_resources_share_one_limit(engines, cluster, maps, namespace):
    maps.create("a")
    cluster.create(made("Secret", "b", namespace))
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    engine = engines.once(rule(MARK, watch={"resource": ["cm", "secrets"]}, limit=limit))
    outcomes = sorted(line["outcome"] for line in engine.actions())
    assert (engine.status, outcomes) == (0, ["done", "dropped"])


@pytest.mark.parametrize(
    ("trigger", "keys"),
    [
        (MARK, {"limit": {"count": 1, "per": "300ms"}}),
        (MARK, {"limit": {"count": 1, "per": "300ms", "by": "object.metadata.namespace"}}),
        ({"delete": {}}, {"filter": {"prefix": "old"}}),
    ],
    ids=["limit", "by", "removals"],
)
def test_the_resources_take_turns_at_their_limit(engines, cluster, namespace, trigger, keys):
    for kind in ("ConfigMap", "Secret"):
        for number in range(20):
            cluster.create(made(kind, f"old-{number}", namespace))
    engine = engines.start(rule(trigger, watch={"resource": ["cm", "secrets"]}, **keys), watches=2)
    # By the time of the third, both have objects that wait.
    engine.wait_for_actions(10)
    kinds = [line["target"]["kind"] for line in engine.actions("done")[2:10]]
    assert kinds in (["ConfigMap", "Secret"] * 4, ["Secret", "ConfigMap"] * 4)


def test_adding_a_resource_repeats_nothing_for_the_others(engines, cluster, maps, namespace):
    maps.create("a")
    cluster.create(made("Secret", "b", namespace))
    path = engines.write(rule(LOG_VALUE, events="SYNC"), "rules.yaml")
    engine = engines.start(path, *LISTEN)
    wait_for_line(engine, "a SYNC -")
    both = {"resource": ["secrets", "configmaps"]}
    engines.write(rule(LOG_VALUE, events="SYNC", watch=both), "rules.yaml")
    wait_for_line(engine, "b SYNC -")
    maps.create("last")
    wait_for_line(engine, "last SYNC -")
    assert logged(engine) == ["a SYNC -", "b SYNC -", "last SYNC -"]


@pytest.mark.parametrize("is_narrowed", [False, True])
def test_patterns_choose_and_exclusions_win(engines, cluster, proxy, is_narrowed):
    stem = f"p{secrets.token_hex(3)}"
    names = [f"{stem}-{end}" for end in ("a", "b", "system")] + [f"other-{stem}"]
    for name in names:
        Maps(cluster, cluster.new_namespace(name)).create(name)
    watch = {"namespaces": f"{stem}-*", "excludeNamespaces": "*-system"}
    options = [part for name in names[1:] for part in ("-n", name)] if is_narrowed else []
    engine = engines.once(rule(STAMP, watch=watch), *options)
    assert sorted(engine.names()) == (names[1:2] if is_narrowed else names[:2])
    lists = {each.path for each in proxy.requests if each.path.endswith("/configmaps")}
    assert lists == {f"/api/v1{f'/namespaces/{names[1]}' * is_narrowed}/configmaps"}


@pytest.mark.parametrize("event", ["ADD", "SYNC"])
def test_a_namespace_that_comes_to_match_fires_for_what_is_in_it(
    engines, cluster, maps, namespace, proxy, event
):
    maps.create("a")
    selected = {"namespaceSelector": "team=etl"}
    rules = rule(LOG_VALUE, events=event, watch=selected)
    rules += rule(LOG_VALUE, name="gone", events="DELETE", watch=selected)
    engine = engines.start(rules, watches=2)
    label(cluster, namespace, team="etl")
    wait_for_line(engine, f"a {event} -")
    label(cluster, namespace, note="makes-no-difference")
    maps.create("b")
    wait_for_line(engine, f"b {event} -")
    maps.delete("b")
    wait_for_line(engine, "b DELETE -")
    # Before the stop, since a task that meets a stop asks the server instead of the cache.
    assert [each for each in proxy.requests if each.path.endswith(namespace)] == []
    label(cluster, namespace, team="bi")
    assert logged(engine.stop()) == [f"a {event} -", f"b {event} -", "b DELETE -"]


def test_a_change_in_a_namespace_that_the_watch_has_yet_to_show_is_not_lost(
    engines, cluster, proxy
):
    team = secrets.token_hex(4)
    proxy.inject(Silence(), path="/api/v1/namespaces", watch=True, times=None)
    watch = {"namespaces": "*", "namespaceSelector": f"team={team}"}
    engine = engines.start(rule(LOG_VALUE, events="DELETE", watch=watch), watches=2)
    maps = Maps(cluster, cluster.new_namespace(labels={"team": team}))
    maps.create("a")
    maps.delete("a")
    wait_for_line(engine, "a DELETE -")


def test_a_resource_that_is_named_in_two_versions_outlives_the_first(engines, cluster, namespace):
    definition = cluster.install_crd("twice.example.com", "Nut", "nuts")
    definition = cluster.add_version(definition, "v2")
    both = {"resource": ["nuts.v1.twice.example.com", "nuts.v2.twice.example.com"]}
    engine = engines.start(rule({"log": "seen"}, watch=both))
    old, new = definition["spec"]["versions"]
    cluster.patch(definition, {"spec": {"versions": [{**old, "served": False}, new]}})
    engine.wait_for_log("rule is waiting")
    metadata = {"name": "one", "namespace": namespace}
    cluster.create({"apiVersion": "twice.example.com/v2", "kind": "Nut", "metadata": metadata})
    wait_for_line(engine, "seen")


def test_a_rule_that_is_left_no_namespace_watches_nothing(engines, maps, namespace, proxy):
    context = {"s": {"get": {"resource": "secrets", "name": "{{ event }}"}, "watch": True}}
    watch = {"resource": "configmaps", "namespaces": "elsewhere"}
    idle = rule({"log": "{{ s.type }}"}, name="idle", watch=watch, context=context)
    maps.create("a")
    engine = engines.once(rule(MARK) + idle, "-n", namespace)
    assert targets(engine) == [("ConfigMap", "a")]
    assert [each.path for each in proxy.requests if "secrets" in each.path] == []


def test_a_previewed_conflict_names_the_applied_object(engines, cluster, maps, namespace):
    maps.create("a")
    secret = made("Secret", "theirs", namespace)
    cluster.create(secret | {"data": {"key": "YQ=="}})
    text = rule({"apply": secret | {"data": {"key": "Yg=="}}})
    [failure] = engines.once(text, "--dry-run", "-n", namespace).actions("failed")
    assert (failure["target"]["name"], "manager" in failure["message"]) == ("theirs", True)
