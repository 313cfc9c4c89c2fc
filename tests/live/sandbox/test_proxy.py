"""Other tests trust the proxy to inject exactly the fault that they name."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from urllib3.exceptions import ProtocolError, ReadTimeoutError

from tests.support import faults
from tests.support.cluster import config_map
from tests.support.waiting import wait_for


@pytest.fixture
def send(proxy, control_plane, namespace):
    def send(method, query="", name=None, timeout=60):
        return pool.request(
            method,
            f"/api/v1/namespaces/{namespace}/configmaps{query}",
            json=name and config_map(name, namespace),
            headers={"Authorization": f"Bearer {control_plane.token}"},
            preload_content=False,
            timeout=urllib3.Timeout(connect=60, read=timeout),
        )

    ca_file = str(control_plane.ca_file)
    with urllib3.connection_from_url(proxy.server, ca_certs=ca_file, retries=False) as pool:
        yield send


def test_kubectl_works_through_it_and_is_recorded(proxy, cluster, namespace):
    cluster.kubectl("--kubeconfig", proxy.kubeconfig, "-n", namespace, "create", "configmap", "a")
    [write] = proxy.writes("configmaps")
    assert (write.method, write.status, write.is_watch) == ("POST", 201, False)
    assert cluster.get(config_map("a", namespace))


def test_a_fault_hits_only_fitting_requests_as_often_as_asked(proxy, send):
    injection = proxy.inject(faults.Respond(429, "slow", {"Retry-After": "1"}), "POST", times=2)
    assert send("GET").json()["items"] == []
    replies = [send("POST", name="a") for _ in range(3)]
    assert [reply.status for reply in replies] == [429, 429, 201]
    assert (replies[0].data, replies[0].headers["Retry-After"]) == (b"slow", "1")
    assert injection.hits == 2
    for reply in replies:
        reply.drain_conn()


@pytest.mark.parametrize("fault", [faults.LoseReply(), faults.CutBody()])
def test_a_write_lands_though_its_reply_is_cut(proxy, send, cluster, namespace, fault):
    proxy.inject(fault)
    with pytest.raises(ProtocolError):
        send("POST", name="a").read()
    assert cluster.get(config_map("a", namespace))


@pytest.mark.parametrize("fault", [faults.Stall(), faults.Silence()])
def test_a_quiet_connection_stays_open(proxy, send, fault):
    proxy.inject(fault)
    with pytest.raises(ReadTimeoutError):
        send("GET", timeout=0.2).read()


@pytest.mark.parametrize(("kind", "lands_first"), [(faults.Hold, False), (faults.HoldReply, True)])
def test_a_held_exchange_goes_on_when_released(proxy, send, cluster, namespace, kind, lands_first):
    hold = proxy.inject(kind()).fault
    with ThreadPoolExecutor() as threads:
        reply = threads.submit(lambda: send("POST", name="a").json())
        wait_for(lambda: hold.arrived)
        seen = (bool(cluster.get(config_map("a", namespace))), reply.done())
        hold.release()
    assert seen == (lands_first, False)
    assert reply.result()["metadata"]["name"] == "a"


def test_an_action_runs_before_the_request(proxy, send, cluster, namespace):
    proxy.inject(faults.Before(lambda: cluster.create(config_map("a", namespace))))
    assert send("POST", name="a").json()["reason"] == "AlreadyExists"


def test_an_expired_watch_is_an_error_event(proxy, send):
    proxy.inject(faults.Expire(), watch=True)
    reply = send("GET", "?watch=true")
    assert (reply.status, reply.json()["object"]["code"]) == (200, 410)


def test_rechunking_keeps_the_body(proxy, send):
    proxy.inject(faults.Rechunk(7))
    chunks = list(send("GET").read_chunked())
    assert max(map(len, chunks)) == 7
    assert json.loads(b"".join(chunks))["kind"] == "ConfigMapList"


def test_watches_can_be_paused_resumed_and_cut(proxy, send, cluster, namespace):
    chunks = send("GET", "?watch=true").read_chunked()
    proxy.pause_watches()
    cluster.create(config_map("a", namespace))
    with ThreadPoolExecutor() as threads:
        event = threads.submit(next, chunks)
        time.sleep(0.2)  # Nothing can signal that an event does not come.
        came_early = event.done()
        proxy.resume_watches()
    assert not came_early
    assert json.loads(event.result())["object"]["metadata"]["name"] == "a"
    proxy.cut_watches()
    with pytest.raises(ProtocolError):
        list(chunks)
