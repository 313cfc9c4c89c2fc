import asyncio
import socket

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.errors import ApiError, Cause, ClusterError, Unreachable
from eventrules.kube.objects import Resource
from tests.support.cluster import PATCH_TYPES, config_map
from tests.support.faults import status_object
from tests.support.proxy import CutBody, Hold, LoseReply, Respond, Stall
from tests.support.waiting import eventually

MAPS = Resource("", "v1", "ConfigMap", "configmaps", True)


async def test_a_patch_can_ask_for_metadata_only(client, cluster, namespace):
    created = cluster.create(config_map("a", namespace, {"k": "old"}))
    reply = await client.request(
        "PATCH",
        MAPS.path(namespace, "a"),
        params={"fieldManager": "a&b c"},
        body={"data": {"k": "é"}},
        content_type=PATCH_TYPES["merge"],
        metadata_only=True,
    )
    assert reply.json()["kind"] == "PartialObjectMetadata"
    assert "a&b c" in [each["manager"] for each in reply.json()["metadata"]["managedFields"]]
    assert cluster.get(created)["data"] == {"k": "é"}


async def test_a_body_is_sent_as_it_was_written(client, cluster, namespace):
    """The API server reads an apply as YAML, which has no escapes for surrogate pairs."""
    applied = config_map("a", namespace, {"k": "🚀"})
    await client.request(
        "PATCH",
        MAPS.path(namespace, "a"),
        params={"fieldManager": "test"},
        body=applied,
        content_type="application/apply-patch+yaml",
    )
    assert cluster.get(applied)["data"] == {"k": "🚀"}


async def test_a_path_is_sent_as_it_was_written(client, proxy):
    proxy.inject(Respond(200))
    await client.request("GET", "/version/a/..")
    assert proxy.requests[0].path == "/version/a/.."


async def test_a_refusal_carries_the_servers_reason_and_causes(client, namespace):
    with pytest.raises(ApiError, match="RFC 1123") as caught:
        await client.request("POST", MAPS.path(namespace), body=config_map("A", namespace))
    assert (caught.value.status, caught.value.reason) == (422, "Invalid")
    assert caught.value.causes == (Cause("FieldValueInvalid", "metadata.name"),)


async def test_an_echoed_token_is_hidden(client, proxy, control_plane):
    proxy.inject(Respond(502, f"<p>\n\x1b[2JBearer {control_plane.token}</p>"))
    with pytest.raises(ApiError) as caught:
        await client.request("GET", "/version")
    assert caught.value.message == "<p> \\x1b[2JBearer <hidden></p>"


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
async def test_a_redirect_is_not_followed(client, proxy, status):
    proxy.inject(Respond(status, "", {"Location": "/healthz"}))
    with pytest.raises(ApiError, match="redirect"):
        await client.request("GET", "/version")
    assert len(proxy.requests) == 1


@pytest.mark.parametrize("fault", [LoseReply(), CutBody()])
async def test_a_write_with_a_lost_reply_is_not_repeated(client, proxy, cluster, namespace, fault):
    created = cluster.create(config_map("a", namespace))
    await client.request("GET", "/version")  # aiohttp repeats only on a reused connection.
    proxy.inject(fault)
    with pytest.raises(Unreachable) as caught:
        await client.request("DELETE", MAPS.path(namespace, "a"))
    assert caught.value.may_have_landed
    assert len(proxy.writes()) == 1
    assert cluster.get(created) is None


async def test_a_refused_connection_is_known_not_to_have_landed(control_plane):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        credentials = load_credentials(control_plane.write_kubeconfig({}, server), None)
        async with connect(credentials) as client:
            with pytest.raises(Unreachable, match=f"{server}: connection refused") as caught:
                await client.request("GET", "/version")
    assert not caught.value.may_have_landed


def idle_sockets(client):
    pools = client._connections._pool.session.connector._conns.values()
    return [protocol.transport.get_extra_info("socket") for pool in pools for protocol, _ in pool]


async def test_one_connection_is_kept_and_probed(client, proxy):
    await client.request("GET", "/version")
    [first] = idle_sockets(client)
    assert first.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
    assert first.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) == 30
    address = first.getsockname()
    assert client._connections._pool.session.connector._cleanup_handle.when() > (
        proxy.requests[0].time + 60
    )
    with pytest.raises(ApiError):
        await client.request("GET", "/missing")
    assert [each.getsockname() for each in idle_sockets(client)] == [address]


async def test_a_timeout_drops_idle_connections_but_spares_busy_ones(client, proxy):
    await asyncio.gather(*(client.request("GET", "/version") for _ in range(4)))
    old = client._connections._pool.session
    proxy.inject(hold := Hold(), path="/healthz")
    busy = asyncio.create_task(client.request("GET", "/healthz"))
    await eventually(lambda: hold.arrived)
    proxy.inject(Stall(), path="/livez")
    with pytest.raises(Unreachable, match="in time"):
        await client.request("GET", "/livez", timeout=0.1)
    await client.request("GET", "/version")
    hold.release()
    assert (await busy).body == b"ok"
    await client.request("GET", "/version")
    assert old.closed


async def test_concurrency_is_bounded_but_not_for_watches_or_urgent_requests(proxy):
    proxy.inject(hold := Hold(), path="/healthz", times=None)
    async with connect(load_credentials(proxy.kubeconfig, None), concurrency=2) as client:
        held = asyncio.gather(*(client.request("GET", "/healthz") for _ in range(6)))
        await eventually(lambda: len(proxy.requests) >= 2)
        async with client.stream(MAPS.path(), {"watch": "true"}, 60):
            await client.request("GET", "/version", urgent=True)
        assert len(proxy.requests) == 4
        hold.release()
        assert [reply.status for reply in await held] == [200] * 6


async def test_it_gives_way_to_overload_but_not_to_a_disruption_budget(client, proxy):
    budget = status_object(429) | {"details": {"causes": [{"reason": "DisruptionBudget"}]}}
    for body, limit in [(budget, 32), ("Too many requests", 16)]:
        proxy.inject(Respond(429, body, {"Retry-After": "3"}))
        with pytest.raises(ApiError) as caught:
            await client.request("GET", "/version")
        assert (caught.value.retry_after, client.throttle.limit) == (3, limit)
    for _ in range(16):
        await client.request("GET", "/version")
    assert client.throttle.limit == 17


async def test_get_finds_the_object_or_nothing(client, cluster, namespace):
    created = cluster.create(config_map("a", namespace))
    assert await ApiServer(client).get_object(MAPS, namespace, "a") == created
    for name in ("b", "", "..", "a/status", "a?b", "a#b"):
        assert await ApiServer(client).get_object(MAPS, namespace, name) is None


async def test_a_list_is_whole_sorted_and_outlives_expiry(client, proxy, cluster, namespace):
    names = [f"map-{number:03}" for number in range(501)]
    path = MAPS.path(namespace)
    await asyncio.gather(
        *(client.request("POST", path, body=config_map(name, namespace)) for name in names)
    )
    proxy.inject(hold := Hold())
    hold.release()
    expiry = proxy.inject(Respond(410))
    found = await ApiServer(client).list_objects(MAPS, namespace)
    assert found == cluster.list("v1", "ConfigMap", namespace)
    assert ([each["metadata"]["name"] for each in found], expiry.hits) == (names, 1)
    assert (
        await ApiServer(client).list_objects(MAPS, namespace, fields="metadata.name=map-000")
        == found[:1]
    )
    assert await ApiServer(client).list_objects(MAPS, namespace, labels="absent") == []


async def test_a_list_can_wait_before_decoding_and_holds_no_place_meanwhile(proxy, namespace):
    sizes = []

    async def before_decoding(size):
        sizes.append(size)
        await asyncio.wait_for(client.request("GET", "/version"), 20)

    async with connect(load_credentials(proxy.kubeconfig, None), concurrency=1) as client:
        for number in range(501):
            body = config_map(f"map-{number}", namespace, {"k": "x" * 1000})
            await client.request("POST", MAPS.path(namespace), body=body)
        found = await ApiServer(client).list_objects(
            MAPS, namespace, before_decoding=before_decoding
        )
    assert len(found) == 501
    assert 500_000 < sizes[0] < sizes[-1] < sizes[0] + 5000


@pytest.mark.parametrize("body", ["<html>Sign in</html>", {}, status_object(500)])
async def test_a_200_that_is_no_list_is_not_taken_for_an_empty_one(client, proxy, body):
    proxy.inject(Respond(200, body))
    with pytest.raises(ClusterError, match="not the JSON"):
        await ApiServer(client).list_objects(MAPS, "")
