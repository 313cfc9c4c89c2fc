import asyncio
import json
import time
from dataclasses import replace
from itertools import pairwise

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.errors import ApiError, ClusterError, Unreachable
from eventrules.cluster.listwatch.list import Selection, WatchPolicy
from eventrules.kube.objects import Resource
from tests.support.cluster import config_map
from tests.support.proxy import CutBody, Expire, Hold, HoldHeaders, Respond, Silence, Stall
from tests.support.waiting import eventually

MAPS = Resource("", "v1", "ConfigMap", "configmaps", True)
EVENTS = Resource("", "v1", "Event", "events", True)
QUICK = WatchPolicy(page_size=2, first_delay=0.01, max_delay=0.2, shortest_watch=0.05)
# The server counts a watch's lifetime in whole seconds.
BRIEF = {"lifetime": 0.5, "trial_lifetime": 1}


class Recorder:
    def __init__(self):
        self.calls = []
        self.errors = []
        self.latest = {}

    async def catch_up(self, history, version):
        pass

    def reached(self, version):
        self.version = version

    def list_started(self, rewound):
        self.calls.append("rewound" if rewound else "start")

    def seen(self, snapshot, fresh):
        self.calls.append(f"{'fresh' if fresh else 'listed'} {snapshot.name}")
        self.latest[snapshot.name] = snapshot.retain()

    def deleted(self, snapshot):
        self.calls.append(f"deleted {snapshot.name}")

    def list_finished(self):
        self.calls.append("finish")

    def failing(self, error):
        self.calls.append("failing")
        self.errors.append(error)

    def healthy(self):
        self.calls.append("healthy")

    async def gets(self, call, times=1):
        await eventually(lambda: self.calls.count(call) >= times)


@pytest.fixture
def sink():
    return Recorder()


@pytest.fixture
def create(cluster, namespace):
    return lambda *names: [cluster.create(config_map(name, namespace)) for name in names]


@pytest.fixture
async def start(client, namespace, sink):
    tasks = []

    def start(resource=MAPS, client=client, labels="", **timings):
        policy = replace(QUICK, **timings)
        following = ApiServer(client, policy).list_and_watch(
            Selection(resource, namespace, labels), sink
        )
        tasks.append(asyncio.create_task(following))
        return tasks[-1]

    yield start
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def install_crates(cluster):
    cluster.install_crd("large.example.com", "Crate", "crates")
    return Resource("large.example.com", "v1", "Crate", "crates", True)


def watches(proxy):
    return [request for request in proxy.requests if request.is_watch]


def page_sizes(proxy):
    return [int(each.query["limit"]) for each in proxy.requests if not each.is_watch]


def let_pass(proxy, requests=1):
    """Keeps the next fault from this many list pages."""
    hold = Hold()
    hold.release()
    proxy.inject(hold, watch=False, times=requests)


def event(kind, **body):
    return json.dumps({"type": kind, "object": body}, ensure_ascii=False).encode() + b"\n"


async def test_it_lists_in_pages_then_watches(start, sink, create, cluster, proxy):
    a, b, _ = create("a", "b", "c")
    start()
    await sink.gets("finish")
    assert sink.latest["a"].body() == a
    a = cluster.patch(a, {"metadata": {"labels": {"k": "v"}}})
    cluster.delete(b)
    await sink.gets("deleted b")
    assert sink.calls == [
        *("start", "listed a", "listed b", "listed c", "finish", "fresh a", "deleted b")
    ]
    seen, metadata = sink.latest["a"], a["metadata"]
    assert (seen.uid, seen.version) == (metadata["uid"], metadata["resourceVersion"])
    assert (seen.namespace, seen.labels, seen.body()) == (metadata["namespace"], {"k": "v"}, a)
    assert len(proxy.requests) == 3
    assert watches(proxy)[0].query["allowWatchBookmarks"] == "true"


async def test_the_server_filters_both_list_and_watch(start, sink, create, cluster):
    a, _ = create("a", "b")
    start(labels="k in (v)")
    await sink.gets("finish")
    create("c")
    cluster.patch(a, {"metadata": {"labels": {"k": "v"}}})
    await sink.gets("fresh a")
    assert sink.calls == ["start", "finish", "fresh a"]


async def test_the_watch_overtakes_a_slow_list(start, sink, create, cluster, proxy):
    _, _, c, d, _ = create(*"abcde")
    let_pass(proxy)
    proxy.inject(hold := Hold(), watch=False)
    start()
    await sink.gets("listed b")
    cluster.patch(c, {"data": {"k": "new"}})
    cluster.delete(d)
    create("f")
    await sink.gets("fresh f")
    hold.release()
    await sink.gets("finish")
    assert sink.calls[3:] == ["fresh c", "deleted d", "fresh f", "listed e", "finish"]


async def test_an_expired_continue_starts_the_list_again(start, sink, create, proxy):
    create(*"abc")
    let_pass(proxy)
    proxy.inject(Respond(410), watch=False)
    start()
    await sink.gets("healthy")
    assert sink.calls == [
        *("start", "listed a", "listed b", "failing"),
        *("start", "listed a", "listed b", "listed c", "finish", "healthy"),
    ]


@pytest.mark.parametrize("fault", [Respond(429), CutBody()])
async def test_a_passing_failure_repeats_only_its_page(start, sink, create, proxy, fault):
    create(*"abc")
    let_pass(proxy)
    proxy.inject(fault, watch=False)
    start()
    await sink.gets("healthy")
    assert sink.calls[3:] == ["failing", "listed c", "finish", "healthy"]


async def test_pages_grow_and_start_small_after_a_failure(start, sink, create, proxy):
    create(*"abcdefghij")
    let_pass(proxy, 2)
    proxy.inject(Respond(429), watch=False)
    start(page_size=1)
    await sink.gets("finish")
    assert page_sizes(proxy) == [1, 2, 4, 1, 2, 4]
    assert sorted(sink.latest) == list("abcdefghij")


@pytest.mark.parametrize(
    ("places", "sizes"), [(1, [1] * 24), (8, [1] + [2] * 12), (64, [1, 2, 4, 8, 8, 8])]
)
async def test_pages_grow_less_when_few_requests_may_be_in_flight(
    sink, create, namespace, proxy, places, sizes
):
    create(*(f"map-{number}" for number in range(24)))
    async with connect(load_credentials(proxy.kubeconfig, None), places) as client:
        policy = replace(QUICK, page_size=1)
        await ApiServer(client, policy).list_once(Selection(MAPS, namespace), sink)
    assert page_sizes(proxy) == sizes


async def test_a_grown_page_that_would_be_held_whole_is_read_again_in_small_ones(
    client, sink, cluster, namespace, proxy
):
    crates = install_crates(cluster)
    head = {"apiVersion": crates.api_version, "kind": crates.kind}
    names = "abcdefghijklmnopq"
    for name in names:
        # A first key unlike its neighbours' hides where they begin.
        odd = {"action": 1} if name == "g" else {}
        large = {"spec": {"text": "x" * 900_000}} if "g" <= name <= "n" else {}
        cluster.create({**head, **odd, **large, "metadata": {"name": name, "namespace": namespace}})
    await ApiServer(client, QUICK).list_once(Selection(crates, namespace), sink)
    assert page_sizes(proxy) == [2, 4, 8, *[2] * 6]
    assert sink.calls == ["start", *(f"listed {name}" for name in names), "finish"]


async def test_a_slow_login_is_not_taken_from_a_page_s_time(
    client, sink, create, namespace, proxy, monkeypatch
):
    create("a")
    identity = await client.credentials.identity.get()

    async def slowly(*_):
        await asyncio.sleep(1.1)
        return identity

    async def body_after_headers(exchange):
        reply = await exchange.forward()
        await exchange.begin_like(reply)
        await asyncio.sleep(0.05)
        await exchange.write(await reply.read())

    monkeypatch.setattr(type(client.credentials.identity), "get", slowly)
    proxy.inject(body_after_headers, watch=False)
    await ApiServer(client, replace(QUICK, page_timeout=1)).list_once(
        Selection(MAPS, namespace), sink
    )
    assert sink.calls == ["start", "listed a", "finish"]


async def test_a_page_that_keeps_failing_starts_the_list_again(start, sink, create, proxy):
    create(*"abc")
    let_pass(proxy)
    proxy.inject(Respond(429), watch=False, times=2)
    start(page_attempts=2)
    await sink.gets("finish")
    assert sink.calls[3:6] == ["failing", "failing", "start"]


@pytest.mark.parametrize("ending", ["cut", "silence"])
@pytest.mark.parametrize("custom", [False, True])
async def test_half_a_page_is_handed_over_and_the_rest_is_not_lost(
    start, sink, cluster, namespace, proxy, custom, ending
):
    # A custom resource's lists give the version after the items.
    resource = install_crates(cluster) if custom else MAPS
    head = {"apiVersion": resource.api_version, "kind": resource.kind}
    for name in "abcdef":
        metadata = {"name": name, "namespace": namespace, "annotations": {"k": "x" * 200_000}}
        cluster.create({**head, "metadata": metadata})

    async def all_but_the_end(exchange):
        reply = await exchange.forward()
        await exchange.begin_like(reply)
        await exchange.write((await reply.read())[:-100])
        await eventually(lambda: "listed c" in sink.calls)
        if ending == "silence":
            await asyncio.Future()
        exchange.cut()

    let_pass(proxy)
    proxy.inject(all_but_the_end, watch=False)
    start(resource, page_timeout=2 if ending == "silence" else 60)
    await sink.gets("healthy")
    assert sink.calls.index("listed c") < sink.calls.index("failing") < sink.calls.index("listed f")
    sink.calls.remove("failing")
    assert sink.calls == ["start", *(f"listed {n}" for n in "abcdef"), "finish", "healthy"]
    assert isinstance(sink.errors[0], Unreachable)


async def test_a_page_takes_a_place_and_gives_it_back(start, sink, create, client, proxy):
    create(*"abc")
    let_pass(proxy)
    proxy.inject(Respond(429), watch=False)
    proxy.inject(Silence(), watch=False)
    task = start()
    await eventually(lambda: sum(not each.is_watch for each in proxy.requests) == 3)
    assert (client.throttle.in_flight, client.throttle.limit) == (1, 16)
    task.cancel()
    await asyncio.wait([task])
    assert client.throttle.in_flight == 0


@pytest.mark.parametrize("fault", [Expire(), Respond(410), Respond(500), Respond(200, "<html>\n")])
async def test_a_watch_that_cannot_resume_lists_again(start, sink, create, cluster, proxy, fault):
    a, _ = create("a", "b")
    proxy.pause_watches()
    start(shortest_watch=0.5)
    await eventually(lambda: "finish" in sink.calls and watches(proxy))
    cluster.delete(a)
    proxy.inject(fault, watch=True)
    proxy.cut_watches()
    await sink.gets("finish", 2)
    relisted = sink.calls[sink.calls.index("start", 1) - 1 :]
    assert relisted[:4] == ["failing", "start", "listed b", "finish"]


async def test_a_cut_watch_resumes_from_its_last_event(start, sink, create, proxy):
    start()
    await sink.gets("finish")
    [a] = create("a")
    await sink.gets("fresh a")
    proxy.cut_watches()
    create("b")
    await sink.gets("fresh b")
    assert sink.calls == ["start", "finish", "fresh a", "fresh b"]
    assert int(watches(proxy)[1].query["resourceVersion"]) >= int(a["metadata"]["resourceVersion"])


async def test_a_cut_line_is_sent_again_whole(start, sink, create, proxy):
    proxy.inject(CutBody(), watch=True)
    start()
    await sink.gets("finish")
    create("a")
    await sink.gets("fresh a")
    assert (sink.calls.count("start"), len(watches(proxy))) == (1, 2)


async def test_a_bookmark_moves_the_cursor_and_nothing_else(start, sink, proxy):
    bookmark = event("BOOKMARK", metadata={"resourceVersion": "123456789"})
    proxy.inject(Respond(200, bookmark), watch=True)
    proxy.inject(Stall(), watch=True)
    start()
    await eventually(lambda: len(watches(proxy)) == 2)
    assert watches(proxy)[1].query["resourceVersion"] == "123456789"
    assert sink.calls == ["start", "finish"]


@pytest.mark.parametrize("ending", ["ran out", "cut", "ended early"])
async def test_only_a_watch_that_ran_out_stands_for_a_bookmark(start, sink, create, proxy, ending):
    async def quiet_watch(exchange):
        await exchange.begin(200, {"Content-Type": "application/json"})
        seconds = int(exchange.record.query["timeoutSeconds"])
        await asyncio.sleep(seconds - 2 if ending == "ended early" else seconds)
        if ending == "cut":
            exchange.cut()

    proxy.inject(quiet_watch, watch=True)
    start(EVENTS, lifetime=4.1)
    await sink.gets("finish")
    listed = sink.version
    create("moves-the-version-on")
    await eventually(lambda: len(watches(proxy)) == 2)
    assert (sink.version != listed) == (ending == "ran out")
    assert watches(proxy)[1].query["resourceVersion"] == listed


async def test_a_silent_connection_is_a_routine_resume(start, sink, create, proxy):
    proxy.inject(Silence(), watch=True)
    start(read_timeout=0.2)
    await sink.gets("finish")
    create("a")
    await sink.gets("fresh a")
    assert sink.calls == ["start", "finish", "fresh a"]


async def test_a_watch_that_gets_no_headers_resumes(start, sink, create, proxy):
    proxy.inject(Stall(), watch=True)
    start(header_timeout=0.5, **BRIEF)
    await sink.gets("finish")
    create("a")
    await sink.gets("fresh a")
    assert sink.calls.count("start") == 1


async def test_a_server_that_hangs_only_watches_is_failing_until_it_answers(start, sink, proxy):
    hang = proxy.inject(Stall(), watch=True, times=None)
    start(header_timeout=0.2, **BRIEF)
    await sink.gets("failing", 2)
    assert "did not answer in time" in str(sink.errors[0])
    assert "healthy" not in sink.calls
    hang.remove()
    await sink.gets("healthy")
    assert sink.calls.count("start") == 1


async def test_held_headers_are_awaited_for_the_watchs_whole_lifetime(
    start, sink, create, client, proxy
):
    proxy.inject(HoldHeaders(), watch=True, times=None)
    start(header_timeout=0.01, lifetime=600)
    [watch] = await eventually(lambda: watches(proxy))
    pool = client._connections._pool
    await eventually(lambda: time.monotonic() > watch.time + 0.5)
    create("a")
    await sink.gets("fresh a")
    assert sink.calls == ["start", "finish", "fresh a"]
    assert (watches(proxy), client._connections._pool) == ([watch], pool)


@pytest.mark.parametrize("resource", [MAPS, EVENTS], ids=["cached", "uncached"])
async def test_a_quiet_watch_with_held_headers_stays_healthy_on_one_pool(
    start, sink, client, proxy, resource
):
    proxy.inject(HoldHeaders(), watch=True, times=None)
    start(resource, **BRIEF)
    await sink.gets("finish")
    pool = client._connections._pool
    await eventually(lambda: len(watches(proxy)) >= 3)
    assert (sink.calls, client._connections._pool) == (["start", "finish"], pool)


async def test_the_server_ends_a_watch_before_its_silence_would_cost_the_pool(start, proxy):
    start()
    [watch] = await eventually(lambda: watches(proxy))
    assert int(watch.query["timeoutSeconds"]) + QUICK.header_timeout < QUICK.read_timeout


@pytest.mark.parametrize("watch", [True, False], ids=["watch", "list"])
async def test_it_recovers_behind_held_headers_with_no_event(start, sink, proxy, watch):
    proxy.inject(Respond(429), watch=watch)
    proxy.inject(HoldHeaders(), watch=True, times=None)
    start(EVENTS, lifetime=600, trial_lifetime=1)
    await sink.gets("healthy")
    assert len(sink.errors) == 1


@pytest.mark.parametrize("ending", ["cut", 504])
async def test_a_proxy_that_tires_of_a_held_watch_is_no_failure(start, sink, create, proxy, ending):
    async def tire(exchange):
        await eventually(lambda: time.monotonic() > exchange.record.time + 0.1)
        if ending == "cut":
            return exchange.cut()
        return await Respond(ending, "upstream timed out")(exchange)

    proxy.inject(tire, watch=True)
    start(header_timeout=600, lifetime=600, trial_lifetime=0.05)
    await sink.gets("finish")
    create("a")
    await sink.gets("fresh a")
    assert sink.calls == ["start", "finish", "fresh a"]


async def test_a_plain_text_429_spaces_the_requests(start, sink, proxy):
    proxy.inject(Respond(429, "Too many requests", {"Retry-After": "0.3"}), watch=True, times=2)
    start()
    await sink.gets("healthy")
    assert all(b.time - a.time >= 0.29 for a, b in pairwise(watches(proxy)))
    assert sink.calls == ["start", "finish", "failing", "failing", "healthy"]


async def test_watches_that_end_at_once_back_off(start, sink, proxy):
    proxy.inject(Respond(200, b""), watch=True, times=None)
    start(shortest_watch=60)
    await sink.gets("failing", 5)
    times = [request.time for request in watches(proxy)]
    assert times[4] - times[3] >= 0.07
    assert "healthy" not in sink.calls


@pytest.mark.parametrize("status", [429, 410], ids=["resumed", "listed again"])
@pytest.mark.parametrize(
    ("reset_backoff_after", "steps"), [(1e-9, [1, 2, 4, 1]), (600, [1, 2, 4, 8])]
)
async def test_waits_start_short_again_only_after_a_spell_of_health(
    start, sink, proxy, monkeypatch, status, reset_backoff_after, steps
):
    waits, sleep = [], asyncio.sleep

    async def record(seconds):
        if seconds >= 1000:
            waits.append(seconds)
            seconds = 0
        await sleep(seconds)

    monkeypatch.setattr(asyncio, "sleep", record)
    proxy.inject(Respond(status), watch=True, times=3)
    start(first_delay=1000, max_delay=100_000, reset_backoff_after=reset_backoff_after)
    await sink.gets("healthy")
    proxy.inject(Respond(status), watch=True)
    proxy.cut_watches()
    await sink.gets("healthy", 2)
    assert all(step <= wait / 1000 <= 2 * step for step, wait in zip(steps, waits, strict=True))


async def test_a_watch_that_cannot_resume_lets_the_list_finish(start, sink, create, proxy):
    create(*"abc")
    let_pass(proxy)
    proxy.inject(hold := Hold(), watch=False)
    proxy.inject(Respond(403), watch=True)
    start()
    await sink.gets("failing")
    hold.release()
    await sink.gets("healthy")
    assert sink.calls[3:7] == ["failing", "listed c", "finish", "start"]


async def test_a_5_mib_event_split_inside_a_character(start, sink, proxy):
    text = "€" * (5 * 2**20 // 3)
    big = event("ADDED", metadata={"name": "big", "resourceVersion": "1"}, data={"k": text})
    data = big + event("ADDED", metadata={"name": "next", "resourceVersion": "2"})

    async def in_pieces(exchange):
        await exchange.begin(200, {})
        for at in range(0, len(data), 100_000):
            await exchange.write(data[at : at + 100_000])
        await asyncio.Future()

    proxy.inject(in_pieces, watch=True)
    start()
    await sink.gets("fresh next")
    assert sink.latest["big"].body()["data"]["k"] == text


async def test_a_very_deep_object_does_not_hold_up_its_neighbours(
    start, sink, client, cluster, namespace
):
    cluster.install_crd("deep.example.com", "Well", "wells")
    wells = Resource("deep.example.com", "v1", "Well", "wells", True)

    async def dig(name, depth):
        head = {"apiVersion": wells.api_version, "kind": "Well", "metadata": {"name": name}}
        body = json.dumps(head)[:-1] + ', "spec": ' + "[" * depth + "]" * depth + "}"
        await client.request("POST", wells.path(namespace), body=body.encode())

    await dig("a", 3000)
    start(wells)
    await sink.gets("finish")
    await dig("b", 3000)
    await dig("c", 1)
    await sink.gets("fresh c")
    assert sink.calls == ["start", "listed a", "finish", "fresh b", "fresh c"]
    await client.request("DELETE", wells.path(namespace))


async def test_a_restored_cluster_is_noticed_after_the_outage(start, sink, proxy):
    future = event("BOOKMARK", metadata={"resourceVersion": "123456789"})
    proxy.inject(Respond(200, future), watch=True)

    async def cut(exchange):
        exchange.cut()

    proxy.inject(cut, watch=True)
    start()
    await sink.gets("healthy")
    assert sink.calls == ["start", "finish", "failing", "failing", "rewound", "finish", "healthy"]


async def test_a_restored_cluster_is_noticed_after_a_silence(start, sink, proxy):
    future = event("BOOKMARK", metadata={"resourceVersion": "123456789"})
    proxy.inject(Respond(200, future), watch=True)
    start(read_timeout=0.2)
    await sink.gets("healthy")
    assert sink.calls == ["start", "finish", "failing", "rewound", "finish", "healthy"]


async def test_a_restored_cluster_is_noticed_after_a_watch_that_brought_nothing(start, sink, proxy):
    future = event("BOOKMARK", metadata={"resourceVersion": "123456789"})
    proxy.inject(Respond(200, future), watch=True)
    start(read_timeout=600, **BRIEF)
    await sink.gets("healthy")
    assert sink.calls == ["start", "finish", "failing", "rewound", "finish", "healthy"]


async def test_a_403_is_visible_and_recovers_once_granted(start, sink, create, cluster):
    create("a")
    user = cluster.user([])
    async with connect(load_credentials(user.kubeconfig, None)) as client:
        task = start(client=client)
        await sink.gets("failing")
        assert "eventrules rbac" in str(sink.errors[0])
        user.grant([{"resources": ["configmaps"], "verbs": ["list", "watch"]}])
        await sink.gets("healthy")
        task.cancel()
    assert sink.calls[-4:] == ["start", "listed a", "finish", "healthy"]


async def test_it_outlives_an_api_server_restart(start, sink, create, control_plane):
    async with connect(load_credentials(control_plane.kubeconfig, None)) as client:
        task = start(client=client)
        await sink.gets("finish")
        control_plane.stop_api_server()
        try:
            await sink.gets("failing")
        finally:
            await asyncio.to_thread(control_plane.start_api_server)
        create("a")
        await eventually(lambda: "a" in sink.latest and "healthy" in sink.calls)
        task.cancel()
    assert isinstance(sink.errors[0], Unreachable)
    assert "rewound" not in sink.calls


async def test_a_resource_that_is_no_longer_served_ends_it(start, sink, cluster):
    crd = cluster.install_crd("gone.example.com", "Dodo", "dodos")
    task = start(Resource("gone.example.com", "v1", "Dodo", "dodos", True))
    await sink.gets("finish")
    cluster.delete(crd)
    with pytest.raises(ApiError) as caught:
        await asyncio.wait_for(task, 60)
    assert caught.value.status == 404


@pytest.mark.parametrize("error", [ValueError(), TimeoutError(), ClusterError()])
@pytest.mark.parametrize("fresh", [False, True])
async def test_the_sinks_own_exception_comes_out_as_it_is(start, sink, create, error, fresh):
    def fail(snapshot, fresh):
        raise error

    sink.seen = fail
    task = start()
    if fresh:
        await sink.gets("finish")
    create("a")
    with pytest.raises(type(error)) as caught:
        await asyncio.wait_for(task, 60)
    assert caught.value is error
    assert error not in sink.errors


async def test_list_once_finishes_only_a_complete_list(client, sink, create, namespace, proxy):
    create(*"abc")
    await ApiServer(client, QUICK).list_once(Selection(MAPS, namespace), sink)
    assert sink.calls == ["start", "listed a", "listed b", "listed c", "finish"]
    let_pass(proxy)
    proxy.inject(Respond(410))
    with pytest.raises(ApiError):
        await ApiServer(client, QUICK).list_once(Selection(MAPS, namespace), sink)
    assert sink.calls[5:] == ["start", "listed a", "listed b"]
    assert watches(proxy) == []
