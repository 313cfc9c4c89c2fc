import json
from base64 import b64encode

import pytest

from tests.support.cluster import config_map
from tests.support.recipes import FIRST_RULES, deployment, secret, set_labels, warnings, workload

OPT_IN = {"eventrules.io/restart": "true"}
KINDS = ("Deployment", "StatefulSet", "DaemonSet")
REF = {"name": "settings"}
MOUNT = {"volumes": [{"name": "settings", "configMap": REF}]}
ENV = {"env": [{"name": "MODE", "valueFrom": {"configMapKeyRef": {**REF, "key": "mode"}}}]}
USES = {
    "volume": MOUNT,
    "projected": {"volumes": [{"name": "all", "projected": {"sources": [{"configMap": REF}]}}]},
    "env": {"containers": [{"name": "a", "image": "a", **ENV}]},
    "init": {"initContainers": [{"name": "a", "image": "a", "envFrom": [{"configMapRef": REF}]}]},
}
RELEASE = ("first", "second", "third")
SECRETS = {"secrets: false": "secrets: true"}


def entries(**texts):
    return {key: b64encode(text.encode()).decode() for key, text in texts.items()}


@pytest.fixture
def key(cluster):
    return cluster.create(
        secret("restart-key", cluster.new_namespace("eventrules"), entries(key="k" * 32))
    )


def mounting(*names):
    return {"volumes": [{"name": name, "configMap": {"name": name}} for name in names]}


def debounce(duration):
    return {"debounce: 10s": f"debounce: {duration}"}


def rollouts(proxy):
    """A workload's name for each change to its template. A generation counts more than those."""
    landed = (each for each in proxy.writes("/apis/apps/") if each.status == 200)
    return sorted(each.path.rpartition("/")[2] for each in landed if "spec" in each.json)


def recorded(cluster, obj):
    annotations = cluster.get(obj)["metadata"].get("annotations", {})
    return json.loads(annotations.get("eventrules.io/config-hashes", "{}"))


def restarted_for(cluster, obj):
    annotations = cluster.get(obj)["spec"]["template"]["metadata"].get("annotations", {})
    causes = annotations.get("eventrules.io/restarted-for", "").split(",")
    return tuple(cause.partition("@")[0] for cause in causes if cause)


def test_only_labelled_users_restart_and_only_for_new_data(cluster, namespace, recipe, proxy):
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, OPT_IN))
    for name, spec in USES.items():
        cluster.create(deployment(name, namespace, OPT_IN, **spec))
    cluster.create(deployment("unlabelled", namespace, **MOUNT))
    idle = cluster.create(deployment("no-user", namespace, OPT_IN))
    cluster.create(deployment("elsewhere", cluster.new_namespace(), OPT_IN, **MOUNT))
    rule = recipe("configmap-restart", debounce("50ms"))

    engine = rule.start()
    engine.wait_for_actions(len(USES), trigger="patch")
    assert "uses no ConfigMap" in engine.wait_for(lambda: warnings(cluster, idle))[0]
    assert rollouts(proxy) == []
    cluster.patch(settings, {"data": {"mode": "b"}})
    engine.wait_for_actions(2 * len(USES), trigger="patch")
    assert rollouts(proxy) == sorted(USES)
    engine.kill()

    set_labels(cluster, settings, {"team": "etl"})
    assert rule.once().actions(trigger="patch") == []
    cluster.patch(settings, {"data": {"mode": "a"}})
    rule.once()
    assert rollouts(proxy) == sorted([*USES, *USES])


def test_a_release_of_three_config_maps_makes_one_rollout(cluster, namespace, recipe, proxy):
    maps = [cluster.create(config_map(name, namespace, {"v": "1"}, OPT_IN)) for name in RELEASE]
    users = [
        cluster.create(workload(kind, kind.lower(), namespace, OPT_IN, **mounting(*RELEASE)))
        for kind in KINDS
    ]
    rule = recipe("configmap-restart", debounce("2s"))
    engine = rule.start()
    engine.wait_for(lambda: all(recorded(cluster, each) for each in users))
    for each in maps:
        cluster.patch(each, {"data": {"v": "2"}})
    engine.wait_for_actions(len(KINDS), rule="configmap-restart")
    assert [restarted_for(cluster, each) for each in users] == [RELEASE] * len(KINDS)
    engine.stop()
    assert rule.once().actions() == []
    assert rollouts(proxy) == ["daemonset", "deployment", "statefulset"]


def test_config_maps_that_are_deleted_and_made_again_make_one_rollout(
    cluster, namespace, recipe, proxy
):
    """However slowly. Each has a user of its own, whose rollout shows that the engine saw it."""
    maps = [cluster.create(config_map(name, namespace, {"v": "1"}, OPT_IN)) for name in RELEASE]
    for name in RELEASE:
        cluster.create(deployment(name, namespace, OPT_IN, **mounting(name)))
    web = cluster.create(deployment("web", namespace, OPT_IN, **mounting(*RELEASE)))
    engine = recipe("configmap-restart", debounce("50ms")).start()
    engine.wait_for_actions(4)
    for each in maps:
        cluster.delete(each)
    for name in RELEASE:
        cluster.create(config_map(name, namespace, {"v": "2"}, OPT_IN))
        engine.wait_for(lambda name=name: name in rollouts(proxy))
    engine.wait_for(lambda: "web" in rollouts(proxy))
    assert restarted_for(cluster, web) == RELEASE
    assert rollouts(proxy) == [*RELEASE, "web"]


def test_a_config_map_that_comes_back_the_same_restarts_nothing(cluster, namespace, recipe, proxy):
    settings = config_map("settings", namespace, {"mode": "a"}, OPT_IN)
    cluster.create(settings)
    cluster.create(deployment("web", namespace, OPT_IN, **MOUNT))
    rule = recipe("configmap-restart")
    rule.once()
    cluster.delete(settings)
    rule.once()
    cluster.create(settings)
    rule.once()
    assert rollouts(proxy) == []
    cluster.patch(settings, {"binaryData": {"blob": "AA=="}})
    rule.once()
    assert rollouts(proxy) == ["web"]


def test_using_other_config_maps_or_opting_one_out_restarts_nothing(
    cluster, namespace, recipe, proxy
):
    maps = [cluster.create(config_map(name, namespace, {"v": name}, OPT_IN)) for name in RELEASE]
    web = cluster.create(deployment("web", namespace, OPT_IN, **mounting("first", "second")))
    rule = recipe("configmap-restart")
    rule.once()
    cluster.patch(web, {"spec": {"template": {"spec": mounting("second", "third")}}})
    cluster.patch(maps[1], {"metadata": {"labels": None}, "data": {"v": "new"}})
    rule.once()
    assert list(recorded(cluster, web)) == ["second", "third"]
    assert rollouts(proxy) == []
    cluster.patch(maps[2], {"data": {"v": "new"}})
    rule.once()
    assert restarted_for(cluster, web) == ("third",)


def test_in_place_of_the_first_release_it_repeats_no_rollout(cluster, namespace, recipe, proxy):
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, OPT_IN))
    web = cluster.create(deployment("web", namespace, OPT_IN, **MOUNT))
    released = recipe("configmap-restart", folder=FIRST_RULES)
    released.once()
    cluster.patch(settings, {"data": {"mode": "b"}})
    released.once()
    assert rollouts(proxy) == ["web"]

    before, rule = cluster.get(web)["spec"], recipe("configmap-restart")
    assert rule.once().status == 0
    assert cluster.get(web)["spec"] == before
    cluster.patch(settings, {"data": {"mode": "c"}})
    rule.once()
    assert rollouts(proxy) == ["web", "web"]


def test_an_optional_config_map_that_goes_or_comes_makes_one_rollout(
    cluster, namespace, recipe, proxy
):
    settings = config_map("settings", namespace, {"mode": "a"}, OPT_IN)
    cluster.create(settings)
    volumes = [{"name": "settings", "configMap": {**REF, "optional": True}}]
    web = cluster.create(deployment("web", namespace, OPT_IN, volumes=volumes))
    rule = recipe("configmap-restart", debounce("50ms"))
    engine = rule.start()
    engine.wait_for_actions()
    cluster.delete(settings)
    engine.wait_for(lambda: recorded(cluster, web) == {"settings": "absent"})
    cluster.create(settings)
    engine.wait_for_actions(2, rule="configmap-restart")
    engine.stop()
    assert rule.once().actions() == []
    assert rollouts(proxy) == ["web", "web"]


def test_only_new_data_in_a_secret_restarts_also_after_downtime(
    cluster, namespace, recipe, proxy, key
):
    cluster.create(config_map("settings", namespace, {"mode": "a"}, OPT_IN))
    db = cluster.create(secret("db", namespace, entries(password="hunter2"), labels=OPT_IN))
    volumes = [*MOUNT["volumes"], {"name": "db", "secret": {"secretName": "db"}}]
    web = cluster.create(deployment("web", namespace, OPT_IN, volumes=volumes))
    recipe("configmap-restart").once()
    assert [each.path for each in proxy.requests if "/secrets" in each.path] == []

    rule = recipe("configmap-restart", SECRETS | debounce("50ms"))
    engine = rule.start()
    engine.wait_for(lambda: len(recorded(cluster, web)) == 2)
    assert rollouts(proxy) == []
    cluster.patch(db, {"data": entries(password="letmein")})
    engine.wait_for_actions(rule="configmap-restart")
    engine.stop()
    assert restarted_for(cluster, web) == ("secret/db",)
    (hashed,) = (value for name, value in recorded(cluster, web).items() if name != "settings")
    for hidden in ("letmein", entries(a="letmein")["a"], hashed):
        assert hidden not in engine.stdout + engine.stderr

    cluster.patch(db, {"metadata": {"labels": {"team": "etl"}, "annotations": {"note": "a"}}})
    assert rule.once().actions() == []
    cluster.patch(db, {"data": entries(password="hunter2")})
    rule.once()
    assert rollouts(proxy) == ["web", "web"]


def test_a_secrets_hash_cannot_be_made_without_the_key_or_for_another_workload(
    cluster, namespace, recipe, proxy, key
):
    """Only the key's value changes, so nothing that can be read elsewhere decides the hash."""

    def hashes():
        rule.once()
        return {value for each in users for value in recorded(cluster, each).values()}

    cluster.create(secret("db", namespace, entries(password="hunter2"), labels=OPT_IN))
    volumes = [{"name": "db", "secret": {"secretName": "db"}}]
    users = [cluster.create(deployment(name, namespace, OPT_IN, volumes=volumes)) for name in "ab"]
    rule = recipe("configmap-restart", SECRETS)
    before = hashes()
    cluster.patch(key, {"data": entries(key="n" * 32)})
    assert len(before | hashes()) == 4
    assert rollouts(proxy) == []
