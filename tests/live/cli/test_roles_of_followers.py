"""The printed roles are enough for rules that choose namespaces, tick, or follow other objects."""

import pytest

from tests.support.cluster import config_map
from tests.support.engine_rules import STAMP, rule
from tests.support.recipes import firing_record, namespace_named, secret, set_labels, set_status
from tests.support.reviews import LOG, manifest, rule_text
from tests.support.waiting import wait_for


def waiting_for(name, trigger=STAMP, **lookup):
    verb = "list" if lookup else "get"
    context = {"s": {verb: {"resource": "secrets", **(lookup or {"name": name})}, "watch": True}}
    return rule(trigger, name=name, context=context, filter={"when": "s"})


@pytest.mark.parametrize("names", [["one"], ["one", "two"]], ids=["named", "shared"])
def test_watched_lookups(cluster, namespace, maps, least_privileged, names):
    maps.create("a")
    rules = "".join(waiting_for(name, LOG) for name in names)
    engine = least_privileged(rules).start(watches=2)
    for name in names:
        cluster.create(secret(name, namespace, {}))
    assert (
        sorted(each["rule"] for each in engine.wait_for_actions(len(names), trigger="log")) == names
    )


@pytest.mark.parametrize("lookup", [{}, {"fields": "metadata.name=one"}], ids=["get", "list"])
def test_a_deletion_reads_its_named_lookup_afresh(
    cluster, namespace, maps, least_privileged, lookup
):
    maps.create("a")
    engine = least_privileged(waiting_for("one", {"delete": {}}, **lookup)).start(watches=2)
    cluster.create(secret("one", namespace, {}))
    engine.wait_for_actions(1, trigger="delete")
    assert maps.names() == []


def test_a_lookup_that_shares_the_named_watch_of_its_rule(maps, least_privileged):
    context = {"go": {"get": {"resource": "configmaps", "name": "go"}, "watch": True}}
    only = {"fields": "metadata.name=a", "when": "go"}
    maps.create("a")
    engine = least_privileged(rule(STAMP, context=context, filter=only)).start()
    maps.create("go")
    engine.wait_for_actions(1)
    assert maps.data("a") == {"stamp": "yes"}


@pytest.mark.parametrize("force", [True, False])
def test_a_watched_apply_mends_a_changed_field_only_by_force(
    cluster, namespace, maps, least_privileged, force
):
    kept = secret("kept", namespace, {})
    body = manifest("Secret", name="kept", labels={"state": "right"})
    maps.create("a")
    keep = {"apply": body, "watch": True, "force": force}
    engine = least_privileged(rule(keep, events="SYNC")).start(watches=2)
    engine.wait_for_actions(1)
    set_labels(cluster, kept, {"state": "wrong"})
    engine.wait_for(lambda: len(engine.actions()) >= 2)
    assert cluster.get(kept)["metadata"]["labels"]["state"] == ("right" if force else "wrong")


def test_a_watched_apply_mends_a_status(cluster, namespace, maps, least_privileged):
    cluster.install_crd("followed.example.com", "Report", "reports", status=True)
    report = manifest("Report", "followed.example.com/v1", name="r", namespace=namespace)
    cluster.create(report)
    maps.create("a")
    options = {"subresource": "status", "watch": True, "force": True}
    keep = {"apply": report | {"status": {"state": "right"}}, **options}
    engine = least_privileged(rule(keep, events="SYNC")).start(watches=2)
    engine.wait_for_actions(1)
    set_status(cluster, report, {"state": "wrong"})
    engine.wait_for_actions(2)
    assert cluster.get(report)["status"] == {"state": "right"}


@pytest.mark.parametrize("narrowed", [False, True])
def test_several_resources_in_chosen_namespaces(cluster, namespace, least_privileged, narrowed):
    made = [*map(cluster.create, [config_map("map", namespace), secret("secret", namespace, {})])]
    watch = {"namespaceSelector": "chosen", "excludeNamespaces": "kube-*"}
    text = rule_text(on=["configmaps", "secrets"], within="test-*", watch=watch)
    engine = least_privileged(text, *(["-n", namespace] if narrowed else [])).start(watches=3)
    set_labels(cluster, namespace_named(namespace), {"chosen": "yes"})
    engine.wait_for(lambda: all(firing_record(cluster, each, "r") for each in made))
    engine.stop()
    assert sorted(engine.names(trigger="log")) == ["map", "secret"]


def test_a_schedule_records_its_tick_unless_it_deletes(cluster, namespace, maps, least_privileged):
    def ticking(name, trigger, on):
        return rule_text(
            trigger, name=name, on=on, within=namespace, watch={"schedule": "@every 1s"}
        )

    kept, doomed = maps.create("a"), cluster.create(secret("s", namespace, {}))
    rules = ticking("logs", LOG, "cm"), ticking("deletes", {"delete": {}}, "secrets")
    least_privileged("\n---\n".join(rules)).start(watches=2)
    assert wait_for(lambda: firing_record(cluster, kept, "logs") and not cluster.get(doomed))


def test_a_dropped_deletion_is_recorded(maps, least_privileged):
    for name in ("a", "b"):
        maps.create(name)
    limit = {"count": 1, "per": "1h", "overflow": "drop"}
    done = least_privileged(rule({"delete": {}}, limit=limit)).once()
    [left] = maps.names()
    assert (done.status, list(maps.labels(left))) == (0, ["done.eventrules.io/r"])
