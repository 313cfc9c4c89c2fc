from tests.support.cluster import config_map
from tests.support.recipes import deployment, firing_record, set_labels

OPT_IN = {"eventrules.io/restart": "true"}
REF = {"name": "settings"}
MOUNT = {"volumes": [{"name": "settings", "configMap": REF}]}
ENV = {"env": [{"name": "MODE", "valueFrom": {"configMapKeyRef": {**REF, "key": "mode"}}}]}
USES = {
    "volume": MOUNT,
    "projected": {"volumes": [{"name": "all", "projected": {"sources": [{"configMap": REF}]}}]},
    "env": {"containers": [{"name": "a", "image": "a", **ENV}]},
    "init": {"initContainers": [{"name": "a", "image": "a", "envFrom": [{"configMapRef": REF}]}]},
}


def restarts(cluster):
    return {
        each["metadata"]["name"]: each["metadata"]["generation"] - 1
        for each in cluster.list("apps/v1", "Deployment")
        if each["metadata"]["generation"] > 1
    }


def test_only_labelled_users_restart_and_only_for_new_data(cluster, namespace, recipe):
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, OPT_IN))
    for name, spec in USES.items():
        cluster.create(deployment(name, namespace, OPT_IN, **spec))
    cluster.create(deployment("unlabelled", namespace, **MOUNT))
    cluster.create(deployment("no-user", namespace, OPT_IN))
    cluster.create(deployment("elsewhere", cluster.new_namespace(), OPT_IN, **MOUNT))
    rule = recipe("configmap-restart")

    engine = rule.start()
    first = engine.wait_for(lambda: firing_record(cluster, settings, "configmap-restart"))
    assert restarts(cluster) == {}
    cluster.patch(settings, {"data": {"mode": "b"}})
    engine.wait_for(lambda: firing_record(cluster, settings, "configmap-restart") != first)
    assert restarts(cluster) == dict.fromkeys(USES, 1)
    engine.kill()

    set_labels(cluster, settings, {"team": "etl"})
    assert rule.once().actions() == []
    cluster.patch(settings, {"data": {"mode": "a"}})
    rule.once()
    assert restarts(cluster) == dict.fromkeys(USES, 2)


def test_a_recreated_config_map_is_only_recorded(cluster, namespace, recipe):
    settings = cluster.create(config_map("settings", namespace, {"mode": "a"}, OPT_IN))
    cluster.create(deployment("web", namespace, OPT_IN, **MOUNT))
    rule = recipe("configmap-restart")
    rule.once()
    labels = cluster.get(settings)["metadata"]["labels"]
    cluster.delete(settings)
    cluster.create(config_map("settings", namespace, {"mode": "a"}, labels))
    rule.once()
    assert restarts(cluster) == {}
    cluster.patch(settings, {"binaryData": {"blob": "AA=="}})
    rule.once()
    assert restarts(cluster) == {"web": 1}
