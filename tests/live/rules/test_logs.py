"""`logs` in a rule's context, read through the real API server."""

import json

import pytest

from tests.support.cluster import config_map, pod
from tests.support.engine import Process
from tests.support.kubelet import ENDLESS, FAILS, HANGS
from tests.support.recipes import warnings

TWO = [{"name": each, "image": each} for each in ("main", "sidecar")]


@pytest.fixture
def create(cluster, namespace, kubelet):
    def create(name, log=None, annotations=None, **spec):
        if log is not None:
            kubelet.set_log(name, log)
        spec = {"nodeName": kubelet.name} | spec
        return cluster.create(pod(name, namespace, annotations=annotations, **spec))

    return create


@pytest.fixture
def sending(namespace, endpoint):
    """A rule that sends each object's name with the log."""

    def rule(logs=None, resource="pods", events="ADD", **keys):
        body = {"name": "{{ object.metadata.name }}", "log": "{{? tail }}"}
        written = {
            "name": "send",
            "watch": {"resource": resource, "namespaces": [namespace], "events": events},
            "context": {"tail": {"logs": logs or {}}},
            "triggers": [{"http": {"url": endpoint.url, "body": body}}],
        }
        return json.dumps(written | keys)

    return rule


def sent(endpoint):
    return {each.json["name"]: each.json.get("log") for each in endpoint.requests}


def test_a_log_is_its_end_as_text_or_null(least_privileged, create, sending, endpoint):
    create("long", b"".join(b"%d\n" % number for number in range(100)))
    create("huge", "€".encode() * 1_000_000 + b"the end\n")
    create("binary", b"caf\xe9\n")
    create("all-binary", b"\xff" * 100_000)
    create("empty", b"")
    create("not-started")
    create("removed", b"unable to retrieve container logs for containerd://1")
    create("no-node", nodeName="gone")
    create("unscheduled", nodeName="", schedulerName="none")

    done = least_privileged(sending()).once()
    assert done.status == 0
    assert "cannot read a log" not in done.stderr
    assert sent(endpoint) == {
        "long": "".join(f"{number}\n" for number in range(80, 100)),
        "huge": "€" * ((65536 - 8) // 3) + "the end\n",
        "binary": "caf\N{REPLACEMENT CHARACTER}\n",
        "all-binary": "\N{REPLACEMENT CHARACTER}" * (65536 // 3),
        **dict.fromkeys(["empty", "not-started", "removed", "no-node", "unscheduled"]),
    }


def test_a_log_that_does_not_come_holds_up_nothing(engines, kubelet, create, sending, endpoint):
    for name, log in (("hangs", HANGS), ("endless", ENDLESS), ("fails", FAILS)):
        create(name, log)
    engine = engines.start(sending())
    engine.wait_for(lambda: len(kubelet.requests) == 3)
    create("healthy", b"fine")
    engine.wait_for_actions(4, trigger="http")
    assert sent(endpoint) == {"healthy": "fine", "hangs": None, "endless": None, "fails": None}
    assert set(list(sent(endpoint))[:2]) == {"healthy", "fails"}
    assert engine.stop().stderr.count("cannot read a log, so it is null") == 3


def test_logs_that_hang_keep_no_worker_and_no_place(engines, kubelet, create, sending, endpoint):
    for number in range(3):
        create(f"hangs-{number}", HANGS)
    create("healthy", b"fine")  # It is listed last.
    engine = engines.start(sending(), "--concurrency", "1")
    engine.wait_for(lambda: "healthy" in sent(endpoint))
    assert next(iter(sent(endpoint).items())) == ("healthy", "fine")


def test_an_unread_log_removes_nothing(cluster, engines, create, sending):
    unread, silent = create("unread", FAILS), create("silent", b"")
    triggers = [{"delete": {"gracePeriodSeconds": 0}}]
    done = engines.once(sending(filter={"when": "!tail"}, triggers=triggers))
    assert done.names("failed") == ["unread"]
    assert "a log that could not be read" in done.stdout
    assert (bool(cluster.get(unread)), bool(cluster.get(silent))) == (True, False)


def test_the_watched_pod_has_kubectls_default_container(
    engines, kubelet, create, sending, endpoint
):
    for name, default in (("first", "absent"), ("chosen", "sidecar")):
        create(name, None, {"kubectl.kubernetes.io/default-container": default}, containers=TWO)
        for container in ("main", "sidecar"):
            kubelet.set_log(name, f"old\n{container}".encode(), container, previous=True)
    engines.once(sending({"previous": True, "lines": 1}))
    assert sent(endpoint) == {"first": "main", "chosen": "sidecar"}


def test_another_pod_with_several_containers_needs_one_named(
    cluster, namespace, engines, least_privileged, create, sending, endpoint
):
    create("web", b"hello", containers=TWO)
    cluster.create(config_map("ask", namespace))
    [failed] = engines.once(sending({"name": "web"}, "configmaps")).actions("failed")
    assert "a container name must be specified" in failed["message"]
    least_privileged(sending({"name": "web", "container": "main"}, "configmaps")).once()
    assert sent(endpoint) == {"ask": "hello"}


def test_a_log_is_read_only_when_it_is_needed(engines, kubelet, create, sending):
    for name in ("wanted", "other"):
        create(name, b"hello")
    for _ in range(2):
        engines.once(sending(filter={"prefix": "wanted"}))
    assert kubelet.requests == [("wanted", "main")]


def test_a_deleted_pod_does_not_get_the_log_of_its_successor(
    cluster, engines, proxy, create, sending, endpoint
):
    first = create("web", terminationGracePeriodSeconds=0)
    engine = engines.start(sending(events="DELETE"))
    proxy.pause_watches()
    cluster.delete(first)
    create("web", b"of the successor")
    proxy.resume_watches()
    engine.wait_for_actions(trigger="http")
    assert sent(endpoint) == {"web": None}


def test_a_reload_takes_a_change_to_the_log_alone(engines, create, sending, endpoint):
    create("first", b"a\nb")
    path = engines.write(sending())
    engine = engines.start(path)
    engine.wait_for_actions(trigger="http")
    path.write_text(sending({"lines": 1}))
    engine.wait_for_log("reloaded")
    create("second", b"a\nb")
    engine.wait_for_actions(2, trigger="http")
    assert sent(endpoint) == {"first": "a\nb", "second": "b"}


def test_no_output_shows_a_log(cluster, namespace, engines, proxy, create, sending, endpoint):
    web = create("web", b"password Hunter2!\n")
    word = "{{ split(trim(tail), ' ')[1] }}"
    triggers = [
        {"log": f"saw {word}"},
        {"event": {"message": f"saw {word}"}},
        {"http": {"url": endpoint.url, "body": {"word": word}}},
        {"patch": {"metadata": {"annotations": {"word": word}}}},
        {"patch": {"metadata": {"labels": {"invalid": word}}}},
    ]
    path = engines.write(sending(filter={"when": "contains(tail, 'pass')"}, triggers=triggers))
    target = ("--object", "pods/web", "-n", namespace, "--kubeconfig", proxy.kubeconfig)
    processes = [
        Process("explain", path, *target).wait(),
        engines.once(path, "--dry-run", output="text"),
        engines.once(path, "--server-dry-run", "-v"),
        engines.once(path, "-v", "--log-format", "json"),
    ]
    for each in processes:
        assert "saw [redacted]" in each.stdout + each.stderr
        assert "Hunter2" not in each.stdout + each.stderr
    assert warnings(cluster, web)
    assert "Hunter2" not in json.dumps(cluster.list("v1", "Event", namespace))
    assert endpoint.requests[0].json == {"word": "Hunter2!"}
    assert cluster.get(web)["metadata"]["annotations"]["word"] == "Hunter2!"


def test_a_missing_permission_is_no_missing_log(cluster, engines, proxy, create, sending, endpoint):
    create("web", b"hello")
    verbs = ["get", "list", "watch", "patch", "create"]
    user = cluster.user([{"apiGroups": [""], "resources": ["pods", "events"], "verbs": verbs}])
    path, kubeconfig = engines.write(sending(retry={"attempts": 1})), proxy.kubeconfig_for(user)
    checked = Process("check", path, "--cluster", "--kubeconfig", kubeconfig).wait()
    assert "you may not get pods/log in the namespace" in checked.stdout
    [failed] = engines.once(path, kubeconfig=kubeconfig).actions("failed")
    assert "pods/log" in failed["message"]
    assert endpoint.requests == []
