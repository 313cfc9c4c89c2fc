"""Watched lookups and watched applies."""

import pytest

from tests.support.engine_rules import create_copy, logged, rule, wait_for_line
from tests.support.proxy import Hold, Silence
from tests.support.roles import with_printed_roles
from tests.support.waiting import wait_for

ON_A = {"filter": {"prefix": "a"}, "events": "SYNC"}


def secret(name, namespace, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": fields.pop("labels", {})}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, **fields}


def watched(**lookup):
    return {"found": {"get" if "name" in lookup else "list": lookup, "watch": True}}


def reads(proxy, resource):
    return [
        r for r in proxy.requests if resource in r.path and r.method == "GET" and not r.is_watch
    ]


def test_a_list_is_watched_by_its_literal_parts_and_answers_by_all(
    engines, cluster, maps, namespace, proxy
):
    lookup = {"labels": "kind=key,for={{ object.metadata.name }}", "fields": "immutable=true"}
    told = {"log": "{{ object.metadata.name }} [{{ join(',', found[].metadata.name) }}]"}
    maps.create("a1")
    maps.create("a2")
    rules = rule(told, context=watched(resource="secrets", **lookup), **ON_A)
    engine = engines.start(rules, watches=2)
    engine.wait_for_actions(2)
    for name, immutable in (("mutable", False), ("one", True)):
        labels = {"kind": "key", "for": "a1"}
        cluster.create(secret(name, namespace, labels=labels, immutable=immutable))
    wait_for_line(engine, "a1 [one]")
    cluster.patch(secret("one", namespace), {"metadata": {"labels": {"kind": None}}})
    engine.wait_for_actions(4)
    assert logged(engine.stop())[2:] == ["a1 [one]", "a1 []"]
    assert [each.query["labelSelector"] for each in reads(proxy, "secrets")] == ["kind=key"]


def test_rules_and_lookups_share_a_watch(engines, maps, proxy):
    maps.create("a")
    maps.create("source", value="1")
    keys = {"context": watched(resource="configmaps", name="source"), **ON_A}
    told = {"log": "{{ found.data.value }}"}
    engine = engines.start(rule(told, **keys) + rule(told, name="other", **keys))
    engine.wait_for_actions(2)
    maps.set("source", value="2")
    engine.wait_for_actions(4)
    assert (logged(engine), len(reads(proxy, "configmaps"))) == (["1", "1", "2", "2"], 1)


@pytest.mark.parametrize("options", [(), ("--once",)])
def test_nothing_is_decided_before_the_first_list(
    engines, cluster, maps, namespace, proxy, options
):
    maps.create("a")
    cluster.create(secret("s", namespace))
    proxy.inject(hold := Hold(), path="/secrets", watch=False)
    told = {"log": "{{ found.metadata.name || 'nothing' }}"}
    rules = rule(told, context=watched(resource="secrets", name="s"), **ON_A)
    engine = engines.start(rules, *options)
    hold.release()
    engine.wait_for_actions()
    assert logged(engine) == ["s"]


def test_once_fails_if_a_lookup_may_not_be_listed(engines, cluster, maps, namespace, proxy):
    maps.create("a")
    user = cluster.user([{"resources": ["configmaps"], "verbs": ["get", "list", "watch"]}])
    rules = rule(
        {"log": "{{ found || '-' }}"}, context=watched(resource="secrets", name="s"), **ON_A
    )
    engine = engines.once(rules, kubeconfig=proxy.kubeconfig_for(user))
    assert (engine.status, engine.actions()) == (1, [])
    assert "cannot list or watch" in engine.stderr


def test_a_rule_waits_for_the_definition_of_what_it_follows(engines, cluster, maps, namespace):
    maps.create("a")
    told = {"log": "{{ length(found) }}"}
    engine = engines.start(rule(told, context=watched(resource="sprockets"), **ON_A))
    metadata = {"name": "one", "namespace": namespace}
    sprocket = {"apiVersion": "followed.example.com/v1", "kind": "Sprocket", "metadata": metadata}
    for count in (1, 2):
        engine.wait_for_log("rule is waiting", count)
        definition = cluster.install_crd("followed.example.com", "Sprocket", "sprockets")
        engine.wait_for_log("rule no longer waits", count)
        cluster.create(sprocket)
        engine.wait_for(lambda count=count: logged(engine).count("1") == count)
        cluster.delete(sprocket)
        engine.wait_for(lambda: logged(engine)[-1] == "0")
        cluster.delete(definition)
        wait_for(lambda gone=definition: cluster.get(gone) is None)
    assert not engine.actions("failed")


def test_a_deletion_does_not_rest_on_a_watch_that_lags(engines, cluster, maps, namespace, proxy):
    proxy.inject(Silence(), path="/secrets", watch=True, times=None)
    context = watched(
        resource="secrets", fields="immutable=true,metadata.name={{ object.data.of }}"
    )
    rules = rule({"delete": {}}, context=context, filter={"when": "!found"})
    engine = engines.start(rules, watches=2)
    cluster.create(secret("owner", namespace, immutable=True))
    maps.create("owned", of="owner")
    maps.create("orphan", of="nobody")
    engine.wait_for_actions()
    maps.create("last", of="nobody")
    engine.wait_for_actions(2)
    assert (engine.names(), maps.names()) == (["orphan", "last"], ["owned"])


def keeping(*before, **fields):
    manifest = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kept"}, **fields}
    trigger = {"apply": manifest, "watch": True, "force": True}
    return rule(*before, trigger, watch={"resync": "200ms"} if not before else {}, **ON_A)


def test_a_watched_apply_mends_its_fields_and_sends_nothing_otherwise(
    engines, cluster, maps, namespace, proxy
):
    maps.create("a")
    engine = engines.start(keeping(stringData={"key": "ours"}), watches=2)
    kept = secret("kept", namespace)
    engine.wait_for_actions(1)
    cluster.patch(kept, {"stringData": {"added": "theirs"}})
    engine.wait_for_actions(len(engine.actions("unchanged")) + 3, "unchanged")
    assert len(proxy.writes("/secrets")) == 1
    cluster.patch(kept, {"stringData": {"key": "theirs"}})
    engine.wait_for_actions(2)
    assert cluster.get(kept)["data"] == {"added": "dGhlaXJz", "key": "b3Vycw=="}
    cluster.delete(kept)
    engine.wait_for_actions(3)
    assert (cluster.get(kept)["data"], len(proxy.writes("/secrets"))) == ({"key": "b3Vycw=="}, 3)


def test_a_rule_s_own_apply_does_not_fire_it_again(engines, cluster, maps, namespace):
    maps.create("a")
    # The server drops the empty map, so the object never looks as it was applied.
    engine = engines.start(keeping({"log": "fired"}, data={}, type=""), watches=2)
    engine.wait_for_actions(1, trigger="apply")
    cluster.delete(secret("kept", namespace))
    engine.wait_for_actions(2, trigger="apply")
    assert logged(engine.stop()) == ["fired", "fired"]


def test_a_lookup_is_still_followed_when_its_definition_gains_a_version(
    engines, cluster, maps, namespace
):
    definition = cluster.install_crd("grown.example.com", "Cog", "cogs")
    maps.create("a")
    rules = rule({"log": "{{ length(found) }}"}, context=watched(resource="cogs"), **ON_A)
    # While this one waits, the engine reads discovery every 3 s.
    rules += rule({"log": "never"}, name="other", watch={"resource": "latecomers"})
    engine = engines.start(rules, watches=2)
    engine.wait_for_actions()
    cluster.add_version(definition, "v2")
    cluster.install_crd("grown.example.com", "Latecomer", "latecomers")
    engine.wait_for_log("rule no longer waits")
    for name in "12":
        metadata = {"name": name, "namespace": namespace}
        cluster.create({"apiVersion": "grown.example.com/v1", "kind": "Cog", "metadata": metadata})
        wait_for_line(engine, name)
    assert logged(engine.stop()) == ["0", "1", "2"]


def test_a_create_does_not_make_each_recheck_fire(engines, cluster, maps, namespace, proxy):
    maps.create("a")
    maps.create("source", value="1")
    made = create_copy()  # Its Roles allow no `get` on Secrets.
    context = watched(resource="configmaps", name="source")
    rules = rule(made, {"log": "{{ found.data.value }}"}, context=context, **ON_A)
    rules += rule({"log": "{{ found.data.other || '-' }}"}, name="witness", context=context, **ON_A)
    path = engines.write(rules)
    engine = with_printed_roles(cluster, engines, proxy, path).start()
    engine.wait_for_actions(2, trigger="log")
    maps.set("source", other="makes no difference")
    engine.wait_for(lambda: "makes no difference" in logged(engine, "witness"))
    maps.set("source", value="2")
    engine.wait_for(lambda: "2" in logged(engine))
    assert logged(engine, "r") == ["1", "2"]


def test_once_a_watched_lookup_shows_the_rule_s_own_write(engines, cluster, maps, namespace):
    maps.create("a1")
    maps.create("a2")
    made = {"create": {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "marker"}}}
    keys = {"context": watched(resource="secrets", name="marker"), "events": "SYNC"}
    rules = rule({"log": "told"}, made, filter={"prefix": "a", "when": "!found"}, **keys)
    assert logged(engines.once(rules, "--concurrency", "1")) == ["told"]


def test_a_resync_that_deletes_sends_its_message_once(engines, cluster, maps, namespace):
    maps.create("a")
    kept = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kept"}}
    rules = rule(
        {"log": "{{ old.metadata.name }}", "when": "old"},
        {"apply": kept, "watch": True},
        {"delete": {}, "forEach": "old", "target": "item"},
        context={"old": {"get": {"resource": "secrets", "name": "old"}}},
        watch={"resync": "1s"},
        limit={"count": 100, "per": "1s"},
        **ON_A,
    )
    engine = engines.start(rules, watches=2)
    engine.wait_for_actions(trigger="apply")
    cluster.create(secret("old", namespace))
    engine.wait_for_actions(trigger="delete")
    assert logged(engine) == ["old"]


def test_a_rule_that_takes_up_anothers_write_also_takes_up_the_lookup_that_caused_it(
    engines, maps, proxy
):
    maps.create("a")
    maps.create("source", value="old")
    found = watched(resource="configmaps", name="source")
    held = {"held": {"get": {"resource": "secrets", "name": "s"}}}
    quick = {"patch": {"data": {"quick": "{{ found.data.value }}"}}}
    slow = {"patch": {"data": {"slow": "{{ found.data.value }}{{ held.type || '' }}"}}}
    proxy.inject(hold := Hold(), path="/secrets")
    engine = engines.start(
        rule(quick, name="quick", context=found, **ON_A)
        + rule(slow, name="slow", context=found | held, **ON_A)
    )
    engine.wait_for(lambda: hold.arrived and engine.actions(rule="quick"))
    maps.set("source", value="new")
    engine.wait_for_actions(2, rule="quick")
    hold.release()
    engine.wait_for_actions(rule="slow")
    sent = [each.json["data"] for each in proxy.writes("/configmaps/a")]
    assert [data["slow"] for data in sent if "slow" in data] == ["new"]
