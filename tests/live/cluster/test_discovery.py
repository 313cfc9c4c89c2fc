import asyncio

import pytest

from eventrules.cluster.discovery import Discovery
from eventrules.cluster.errors import ApiError
from eventrules.kube.catalog import UnknownResource
from tests.support.proxy import Respond
from tests.support.versions import needs_aggregated_discovery
from tests.support.waiting import wait_for


@pytest.fixture
def old_server(proxy):
    """Makes the proxy answer as a server without aggregated discovery does."""

    async def ignore_accept(exchange):
        exchange.record.headers = {"Authorization": exchange.record.headers["Authorization"]}
        await exchange.relay(await exchange.forward())

    return lambda: proxy.inject(ignore_accept, times=None)


@needs_aggregated_discovery
async def test_concurrent_callers_share_two_requests(client, proxy):
    now = 0
    discovery = Discovery(client, lambda: now)
    found = await asyncio.gather(*map(discovery.resolve, ["po", "Pod", "deploy", "hpa", "events"]))
    assert [each.path() for each in found] == [
        "/api/v1/pods",
        "/api/v1/pods",
        "/apis/apps/v1/deployments",
        "/apis/autoscaling/v2/horizontalpodautoscalers",
        "/api/v1/events",
    ]
    assert {"status", "eviction"} <= found[0].subresources
    assert await discovery.by_kind("v1", "Pod") == found[0]
    discovery.invalidate()
    await discovery.resolve("pods")
    assert len(proxy.requests) == 2
    now = 1
    await discovery.resolve("pods")
    assert len(proxy.requests) == 4


async def test_legacy_discovery_finds_the_same(client, proxy, cluster, old_server):
    names = {
        f"{plural}.{version.rpartition('/')[0]}".rstrip(".")
        for version, plural in cluster.discover()
    }
    aggregated, legacy = Discovery(client), Discovery(client)
    expected = [await aggregated.resolve(name) for name in names]
    old_server()
    assert [await legacy.resolve(name) for name in names] == expected
    assert "/apis/apps/v1" in [each.path for each in proxy.requests]


async def test_a_broken_group_hides_only_itself(client, proxy, old_server):
    proxy.inject(Respond(503), path="/apis/batch/", times=None)
    old_server()
    discovery = Discovery(client)
    assert (await discovery.resolve("deployments")).group == "apps"
    with pytest.raises(UnknownResource):
        await discovery.resolve("jobs")


async def test_an_unavailable_api_service_is_tolerated(client, cluster):
    spec = {
        "group": "broken.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": "default", "name": "missing"},
    }
    service = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "spec": spec}
    cluster.create({**service, "metadata": {"name": "v1.broken.example.com"}})
    wait_for(lambda: "broken.example.com" in str(cluster.expect("GET", "/apis")))
    assert (await Discovery(client).resolve("deployments")).group == "apps"


@needs_aggregated_discovery
async def test_a_miss_refreshes_at_most_once_a_second(client, proxy, cluster):
    now = 0
    discovery = Discovery(client, lambda: now)
    await discovery.resolve("pods")
    cluster.install_crd("zoo.example.com", "Goose", "geese", namespaced=False)
    with pytest.raises(UnknownResource):
        await discovery.resolve("geese")
    assert len(proxy.requests) == 2
    now = 1
    geese = await discovery.resolve("Goose")
    assert (geese.path(), geese.namespaced) == ("/apis/zoo.example.com/v1/geese", False)


async def test_a_failure_is_neither_cached_nor_taken_for_a_miss(client, proxy):
    discovery = Discovery(client)
    proxy.inject(Respond(503), path="/apis")
    with pytest.raises(ApiError):
        await discovery.resolve("deployments")
    assert (await discovery.resolve("deployments")).group == "apps"
