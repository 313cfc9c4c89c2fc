import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from eventrules.planning.deliveries import TIME_LABEL
from tests.support.alertmanager import alertmanager
from tests.support.deliveries import TOKEN, webhook_port
from tests.support.recipes import (
    ALERTMANAGER,
    RULES,
    alert,
    deployment,
    notify,
    set_labels,
    use_of,
    warnings,
    workload,
)

OPT_IN = {"eventrules.io/restart-on-alert": "true"}


def now():
    return datetime.now(UTC)


@pytest.fixture
def restarts(cluster):
    return lambda *workloads: [cluster.get(w)["metadata"]["generation"] - 1 for w in workloads]


def config_in_the_header(url, token_file):
    """With this test's addresses, and seconds in place of minutes."""
    header = (RULES / "alert-restart.yaml").read_text()
    config = yaml.safe_load("\n".join(re.findall(r"(?m)^#     (.*)", header)))
    config["route"] |= {"group_wait": "0s", "group_interval": "1s"}
    config["route"]["routes"][0]["repeat_interval"] = "1s"
    [webhook] = config["receivers"][1]["webhook_configs"]
    webhook["url"] = webhook["url"].replace("http://eventrules-webhooks.eventrules", url)
    webhook["http_config"]["authorization"]["credentials_file"] = str(token_file)
    return config


def test_alertmanager_restarts_a_deployment_once_for_each_alert(
    cluster, namespace, replicas, restarts, tmp_path
):
    web, unrouted = (cluster.create(deployment(name, namespace, OPT_IN)) for name in ("web", "b"))
    unwilling = cluster.create(deployment("unwilling", namespace))
    # Without a cooldown, only the record of the restart keeps a repeat from making another.
    engine = replicas.lead(use_of("alert-restart", cooldown="0s"), env=ALERTMANAGER)
    (token_file := tmp_path / "token").write_text(f"{TOKEN}\n")

    def wait_for_repeats():
        count = len(replicas.deliveries()) + 2
        engine.wait_for(lambda: len(replicas.deliveries()) >= count and not replicas.unfinished())

    url = f"http://127.0.0.1:{webhook_port(engine)}"
    with alertmanager(config_in_the_header(url, token_file)) as send:
        first, other = (alert(namespace, now(), deployment=name) for name in ("web", "b"))
        del other["labels"]["action"]
        send(first, other, alert(namespace, now(), deployment="unwilling"))
        engine.wait_for_actions()
        wait_for_repeats()
        assert restarts(web, unrouted, unwilling) == [1, 0, 0]
        assert cluster.get(web)["spec"]["template"] != web["spec"]["template"]

        send(first | {"endsAt": now().isoformat()})
        send(alert(namespace, now() + timedelta(seconds=1), deployment="web", severity="critical"))
        engine.wait_for_actions(2)
        wait_for_repeats()
    assert restarts(web, unrouted, unwilling) == [2, 0, 0]


def test_notifications_that_come_at_once_or_flap_restart_each_workload_once(
    cluster, namespace, replicas, restarts
):
    other, elsewhere = cluster.new_namespace(), cluster.new_namespace()
    places = {"Deployment": namespace, "StatefulSet": other, "DaemonSet": other}
    served = [cluster.create(workload(kind, "w", at, OPT_IN)) for kind, at in places.items()]
    outside = cluster.create(deployment("w", elsewhere, OPT_IN))
    misspelt = cluster.create(deployment("m", namespace, dict.fromkeys(OPT_IN, "yes")))
    rules = use_of("alert-restart", namespaces=[namespace, other])
    engine = replicas.lead(rules, env=ALERTMANAGER)

    def send(start):
        named = [alert(at, start, **{kind.lower(): "w"}) for kind, at in places.items()]
        notify(engine, *named, alert(elsewhere, start, deployment="w"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(send, [now()] * 4))
    engine.wait_for_actions(3, rule="alert-restart")
    send(now() + timedelta(minutes=1))
    engine.wait_for(lambda: not replicas.unfinished())
    assert restarts(*served, outside) == [1, 1, 1, 0]
    assert engine.actions("failed") == []
    assert "to opt in" in engine.wait_for(lambda: warnings(cluster, misspelt))[0]


def test_what_waits_too_long_for_the_limit_is_restarted_only_if_it_is_sent_again(
    cluster, namespace, engines, replicas, restarts
):
    workloads = [cluster.create(deployment(name, namespace, OPT_IN)) for name in "abc"]
    a, b, c = (alert(namespace, now(), deployment=name) for name in "abc")
    rules = use_of("alert-restart", limit={"count": 1, "per": "1h"})
    engine = replicas.lead(rules, env=ALERTMANAGER)
    notify(engine, a, b)  # This one has begun when it must wait.
    engine.wait_for_actions()
    notify(engine, c)
    for delivery in replicas.deliveries():
        set_labels(cluster, delivery, {TIME_LABEL: str(int(now().timestamp()) - 300)})
    engines.write(use_of("alert-restart"), "rules.yaml")  # The limit has room again.
    engine.wait_for_log("rules reloaded")
    engine.wait_for(lambda: not replicas.unfinished())
    assert restarts(*workloads) == [1, 0, 0]

    notify(engine, a, b)
    engine.wait_for(lambda: not replicas.unfinished())
    assert restarts(*workloads) == [1, 1, 0]
