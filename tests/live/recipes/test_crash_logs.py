import pytest

from tests.support.cluster import pod
from tests.support.recipes import LONG_AGO, container_status, set_status, terminated

RUNNING = {"running": {}}


def crash(number):
    return terminated("Error", container_id=f"containerd://{number}")


@pytest.fixture
def create(cluster, namespace, kubelet):
    def create(name, opt_in="true"):
        containers = [{"name": each, "image": each} for each in ("app", "sidecar")]
        labels = {"eventrules.io/crash-logs": opt_in}
        spec = {"containers": containers, "nodeName": kubelet.name}
        return cluster.create(pod(name, namespace, labels, **spec))

    return create


@pytest.fixture
def report(cluster):
    """Each container is given as (state, lastState)."""

    def report(obj, app=(RUNNING,), sidecar=(RUNNING,)):
        statuses = [container_status("app", *app), container_status("sidecar", *sidecar)]
        set_status(cluster, obj, {"containerStatuses": statuses})

    return report


def logs_posted(endpoint):
    return [each.json["text"].split("```")[1].strip() for each in endpoint.requests]


def test_each_crash_is_posted_once_with_its_own_log(
    namespace, recipe, kubelet, endpoint, create, report
):
    env = {"CHAT_WEBHOOK_URL": endpoint.url}
    web = create("web")
    report(create("unwilling", opt_in="false"), app=[crash(9)])
    rule = recipe("crash-logs")
    engine = rule.start(env=env)

    kubelet.set_log("web", b"out of disk\n", "app", previous=True)
    kubelet.set_log("web", b"starting\n", "app")
    kubelet.set_log("web", b"@here \xff\n", "sidecar")
    report(web, app=[RUNNING, crash(1)], sidecar=[crash(2)])
    engine.wait_for_actions(trigger="patch")
    head = f"Crash: container app of pod {namespace}/web exited with code 137 at {LONG_AGO}."
    assert endpoint.requests[0].json == {"text": f"{head}\n```\nout of disk\n```"}
    report(web, app=[RUNNING, crash(1)], sidecar=[RUNNING, crash(2)])
    assert "out of disk" not in engine.stop().stdout + engine.stderr
    assert rule.once(env=env).actions() == []

    report(web, app=[crash(3), crash(1)], sidecar=[RUNNING, crash(2)])
    rule.once(env=env)
    stand_ins = "\N{FULLWIDTH COMMERCIAL AT}here \N{REPLACEMENT CHARACTER}"
    assert logs_posted(endpoint) == ["out of disk", stand_ins, "starting"]
    assert {name for name, _ in kubelet.requests} == {"web"}


def test_a_crash_during_a_post_is_neither_lost_nor_repeats_it(
    recipe, kubelet, endpoint, create, report
):
    web = create("web")
    for container in ("app", "sidecar"):
        kubelet.set_log("web", container.encode(), container)
    engine = recipe("crash-logs").start(env={"CHAT_WEBHOOK_URL": endpoint.url})
    endpoint.hang()
    report(web, app=[crash(1)])
    engine.wait_for(lambda: endpoint.requests)
    report(web, app=[RUNNING, crash(1)], sidecar=[crash(2)])
    endpoint.release()
    engine.wait_for_actions(2, trigger="patch")
    assert logs_posted(endpoint) == ["app", "sidecar"]


def test_a_huge_log_fits_a_message(recipe, kubelet, endpoint, create, report):
    kubelet.set_log("web", (b"://\x1b[0m" * 50_000 + b"\n") * 19 + b"the end\n", "app")
    report(create("web"), app=[crash(1)])
    recipe("crash-logs").once(env={"CHAT_WEBHOOK_URL": endpoint.url})
    assert logs_posted(endpoint)[0].endswith("\nthe end")
    assert len(endpoint.requests[0].json["text"]) < 2000
