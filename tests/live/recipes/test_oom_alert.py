import pytest

from tests.support.cluster import pod
from tests.support.recipes import container_status, set_status, terminated

RUNNING = {"running": {}}


def kill(number):
    return terminated("OOMKilled", container_id=f"containerd://{number}")


@pytest.fixture
def create(cluster, namespace):
    def create(name, opt_in="true"):
        containers = [{"name": each, "image": each} for each in ("app", "sidecar")]
        labels = {"eventrules.io/oom-alert": opt_in}
        return cluster.create(pod(name, namespace, labels, containers=containers, nodeName="n1"))

    return create


@pytest.fixture
def report(cluster):
    """Each container is given as (state, lastState)."""

    def report(obj, app=(RUNNING,), sidecar=(RUNNING,)):
        statuses = [container_status("app", *app), container_status("sidecar", *sidecar)]
        set_status(cluster, obj, {"containerStatuses": statuses})

    return report


def containers_posted(endpoint):
    return [each.json["text"].split()[4] for each in endpoint.requests]


def test_each_kill_is_posted_once(namespace, recipe, endpoint, create, report):
    env = {"CHAT_WEBHOOK_URL": endpoint.url}
    web = create("web")
    report(create("unwilling", opt_in="false"), app=[kill(9)])
    report(create("crashed"), app=[terminated("Error")])
    rule = recipe("oom-alert")
    engine = rule.start(env=env)

    report(web, app=[kill(1)])
    engine.wait_for_actions(trigger="patch")
    text = f"Out of memory: container app of pod {namespace}/web"
    assert [each.json for each in endpoint.requests] == [{"text": text}]
    report(web, app=[RUNNING, kill(1)])
    report(web, app=[RUNNING, kill(1)], sidecar=[kill(2)])
    engine.wait_for_actions(2, trigger="patch")
    engine.kill()
    assert rule.once(env=env).actions() == []

    report(web, app=[kill(3), kill(1)], sidecar=[RUNNING, kill(2)])
    rule.once(env=env)
    assert containers_posted(endpoint) == ["app", "sidecar", "app"]
    assert len({each.headers["Idempotency-Key"] for each in endpoint.requests}) == 3


def test_a_kill_during_a_post_is_neither_lost_nor_repeats_it(recipe, endpoint, create, report):
    web = create("web")
    engine = recipe("oom-alert").start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    endpoint.hang()
    report(web, app=[kill(1)])
    engine.wait_for(lambda: endpoint.requests)
    report(web, app=[RUNNING, kill(1)], sidecar=[kill(2)])
    endpoint.release()
    engine.wait_for_actions(2, trigger="patch")
    assert containers_posted(endpoint) == ["app", "sidecar"]


def test_two_kills_at_once_and_a_pod_that_is_deleted_at_once(
    cluster, recipe, proxy, endpoint, create, report
):
    web, brief = create("web"), create("brief")
    engine = recipe("oom-alert").start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    report(web, app=[kill(1)], sidecar=[kill(2)])
    engine.wait_for_actions(trigger="patch")
    proxy.pause_watches()
    report(brief, app=[kill(3)])
    cluster.delete(brief)
    proxy.resume_watches()
    engine.wait_for_actions(3, trigger="http")
    assert engine.stop().names(trigger="http") == ["web", "web", "brief"]
    assert containers_posted(endpoint) == ["app", "sidecar", "app"]


def test_a_pod_that_is_deleted_during_a_post_does_not_repeat_it(
    cluster, recipe, endpoint, create, report
):
    web = create("web")
    engine = recipe("oom-alert").start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    endpoint.hang()
    report(web, app=[kill(1)])
    engine.wait_for(lambda: endpoint.requests)
    report(web, app=[RUNNING, kill(1)], sidecar=[kill(2)])
    cluster.delete(web)
    endpoint.release()
    engine.wait_for(lambda: "sidecar" in containers_posted(endpoint))
    assert containers_posted(endpoint) == ["app", "sidecar"]
