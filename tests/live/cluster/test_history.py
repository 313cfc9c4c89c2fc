"""Past objects and past changes, also from a server that cannot watch or list the past."""

import random

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, NoHistory
from eventrules.cluster.listwatch import history as history_module
from eventrules.cluster.listwatch.history import ServerHistory, is_final
from eventrules.cluster.listwatch.list import DEFAULT_POLICY, Selection
from eventrules.kube.catalog import builtin_catalog
from tests.support.engine_rules import Maps
from tests.support.faults import Expire, ListTheLatest, Stall

MAPS = builtin_catalog().resolve("configmaps")


@pytest.fixture
def maps(cluster, namespace):
    return Maps(cluster, namespace)


@pytest.fixture
def history(client):
    return ServerHistory(client, DEFAULT_POLICY)


@pytest.fixture
def changes(history, namespace):
    async def changes(since, until):
        events = history.changes(Selection(MAPS, namespace), since, until)
        return [(each.type, each.snapshot.body()) async for each in events]

    return changes


def version_of(obj):
    return obj["metadata"]["resourceVersion"]


async def test_one_object_is_read_as_it_was(client, maps, namespace):
    api = ApiServer(client)
    before, created = maps.create("other"), maps.create("a", value="0")
    maps.set("a", value="1")
    maps.delete("a")
    assert (await api.object_at(MAPS, namespace, "a", version_of(created))).body() == created
    assert await api.object_at(MAPS, namespace, "a", version_of(before)) is None


async def test_a_list_of_the_present_gives_only_what_has_not_changed(
    client, history, maps, namespace, proxy
):
    proxy.inject(ListTheLatest(), watch=False, times=None)
    version = [version_of(maps.create(name)) for name in ("changed", "deleted", "same")][-1]
    maps.set("changed", value="1")
    maps.delete("deleted")
    objects = history.objects_at(Selection(MAPS, namespace), version)
    assert (await anext(objects)).name == "same"
    with pytest.raises(NoHistory):
        await anext(objects)

    api = ApiServer(client)
    assert (await api.object_at(MAPS, namespace, "same", version)).version == version
    for name in ("changed", "deleted"):
        with pytest.raises(NoHistory):
            await api.object_at(MAPS, namespace, name, version)


@pytest.mark.parametrize("seed", range(3))
async def test_lists_show_the_same_changes_as_a_watch(changes, maps, cluster, proxy, seed):
    choose, elsewhere = random.Random(seed), Maps(cluster, cluster.new_namespace())
    present = set("ab")
    since = [version_of(maps.create(name)) for name in sorted(present)][-1]
    for step in range(30):
        if (name := choose.choice("abcd")) not in present:
            maps.create(name)
            present.add(name)
        elif choose.random() < 0.4:
            maps.delete(name)
            present.remove(name)
        else:
            maps.set(name, value=str(step))
        if choose.random() < 0.3:
            elsewhere.create(f"step-{step}")
    until = version_of(maps.create("last"))
    maps.delete("last")

    watched = await changes(since, until)
    expiry = proxy.inject(Expire(), watch=True)
    assert await changes(since, until) == watched
    assert (len(watched), expiry.hits) == (31, 1)


async def test_a_list_of_the_present_makes_up_no_changes(changes, maps, proxy):
    since = version_of(maps.create("a"))
    maps.delete("a")
    proxy.inject(Expire(), watch=True)
    proxy.inject(ListTheLatest(), watch=False, times=None)
    with pytest.raises(NoHistory):
        await changes(since, version_of(maps.create("b")))


async def test_a_long_gap_is_not_listed_version_by_version(changes, maps, proxy):
    since = version_of(maps.create("a"))
    proxy.inject(Expire(), watch=True)
    with pytest.raises(ApiError) as raised:
        await changes(since, str(int(since) + 1001))
    assert (is_final(raised.value), len(proxy.requests)) == (True, 1)


async def test_slow_lists_are_given_up_for_good(changes, maps, proxy, monkeypatch):
    monkeypatch.setattr(history_module, "_MOST_LISTING_SECONDS", 0.1)
    since, until = (version_of(maps.create(name)) for name in "ab")
    proxy.inject(Expire(), watch=True)
    proxy.inject(Stall(), watch=False)
    with pytest.raises(NoHistory) as raised:
        await changes(since, until)
    assert is_final(raised.value)
