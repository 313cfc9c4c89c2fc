import secrets
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cluster import pod
from tests.support.recipes import LONG_AGO, RULES

OPT_IN = {"eventrules.io/warnings-to-chat": "true"}


def seconds_ago(seconds):
    return f"{datetime.now(UTC) - timedelta(seconds=seconds):%FT%TZ}"


@pytest.fixture
def warn(cluster):
    def warn(namespace, kind, name, **fields):
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": secrets.token_hex(4), "namespace": namespace},
            "involvedObject": {"kind": kind, "name": name, "namespace": namespace},
            "type": "Warning",
            "reason": "BackOff",
            "message": "restarting",
            "lastTimestamp": seconds_ago(10),
        }
        return cluster.create(event | fields)

    return warn


def create_pod(cluster, namespace, name, kind, owner):
    manifest = pod(name, namespace, nodeName="n1")
    reference = {"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": owner}
    manifest["metadata"]["ownerReferences"] = [{**reference, "controller": True}]
    cluster.create(manifest)


def posted(endpoint):
    return sorted(each.json["text"] for each in endpoint.requests)


def test_each_workload_gets_one_message(cluster, namespace, recipe, proxy, endpoint, warn):
    shop, blog = (cluster.new_namespace(name, OPT_IN) for name in ("shop", "blog"))
    owners = {
        "web-5d8f7c9b64-aaaaa": ("ReplicaSet", "web-5d8f7c9b64"),
        "web-5d8f7c9b64-bbbbb": ("ReplicaSet", "web-5d8f7c9b64"),
        "web-7c6b5f4d9-ccccc": ("ReplicaSet", "web-7c6b5f4d9"),
        "db-0": ("StatefulSet", "db"),
        "db-1": ("StatefulSet", "db"),
    }
    warn(namespace, "Deployment", "unwilling")
    warn(shop, "Deployment", "normal", type="Normal")
    warn(shop, "Deployment", "old", lastTimestamp=LONG_AGO)
    engine = recipe("warnings-to-chat").start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    for name, owner in owners.items():
        create_pod(cluster, shop, name, *owner)
        warn(shop, "Pod", name)
    for home in (shop, blog):
        warn(home, "Deployment", "web")

    engine.wait_for_actions(3)
    engine.wait_for_actions(4, "dropped")
    workloads = ("blog/web", "shop/db", "shop/web")
    assert posted(endpoint) == [f"{each}: BackOff: restarting" for each in workloads]
    assert proxy.writes() == []


def test_another_kind_reason_or_name_is_not_dropped(cluster, recipe, endpoint, warn):
    shop = cluster.new_namespace("shop", OPT_IN)
    create_pod(cluster, shop, "web-5d8f7c9b64-aaaaa", "ReplicaSet", "web-5d8f7c9b64")
    warn(shop, "HorizontalPodAutoscaler", "web")
    for reason in ("BackOff", "Unhealthy"):
        warn(shop, "Pod", "web-5d8f7c9b64-aaaaa", reason=reason)
    for name in ("load-20300101", "load-20300102"):
        warn(shop, "Job", name)
    recipe("warnings-to-chat").once(env={"CHAT_WEBHOOK_URL": endpoint.url})
    assert len(endpoint.requests) == 5


def test_a_warning_that_recurs_is_posted_again_after_the_wait(cluster, recipe, endpoint, warn):
    shop = cluster.new_namespace("shop", OPT_IN)
    rule = recipe("warnings-to-chat", {"per: 10m": "per: 1ms"})
    engine = rule.start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    event = warn(shop, "Deployment", "web")
    engine.wait_for_actions()
    cluster.patch(event, {"count": 2, "lastTimestamp": seconds_ago(0)})
    engine.wait_for_actions(2)
    assert len({each.headers["Idempotency-Key"] for each in endpoint.requests}) == 2


def test_a_new_leader_does_not_post_again(cluster, engines, endpoint, warn):
    shop = cluster.new_namespace("shop", OPT_IN)
    warn(shop, "Deployment", "web")
    for outcome in ("done", "dropped", "dropped"):
        env = {"CHAT_WEBHOOK_URL": endpoint.url}
        engine = engines.spawn(RULES / "warnings-to-chat.yaml", "--leader-elect", env=env)
        engine.wait_for_actions(1, outcome)
        assert engine.stop().status == 0
    assert len(endpoint.requests) == 1


def test_a_post_that_fails_is_retried_and_not_dropped(cluster, recipe, endpoint, warn):
    warn(cluster.new_namespace("shop", OPT_IN), "Deployment", "web")
    endpoint.reply_with(503)
    assert recipe("warnings-to-chat").once(env={"CHAT_WEBHOOK_URL": endpoint.url}).status == 0
    assert [each.status for each in endpoint.requests] == [503, 200]


def test_markup_stays_text_and_a_long_message_fits(cluster, recipe, endpoint, warn):
    text = "<!channel> @everyone <https://example.com|sign in> " + "\N{FIRE}" * 10_000
    warn(cluster.new_namespace("shop", OPT_IN), "Deployment", text, reason=text, message=text)
    recipe("warnings-to-chat").once(env={"CHAT_WEBHOOK_URL": endpoint.url})
    [message] = posted(endpoint)
    assert "sign in" in message
    assert [each for each in ("<", ">", "@", "://") if each in message] == []
    assert len(message.encode("utf-16-le")) <= 2 * 2000  # Discord's limit is the lowest.
