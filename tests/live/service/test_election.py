"""The election alone, on the real server. Short timings are given only where a wait must end."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace

import anyio
import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.auth.identity import Identity
from eventrules.cluster.client import connect
from eventrules.service.election import DEFAULT_TIMINGS, Election, Timings
from eventrules.service.lease_state import FORMAT, SavedState
from tests.support.operations import LEASES, holder_of, lease
from tests.support.proxy import Before, Hold, LoseReply, Respond, Stall
from tests.support.waiting import eventually

PATIENT = Timings(
    duration=900, renew_within=600, renew_every=0.05, try_every=0.05, request=600, release=600
)
NAME = "under-test"


class Candidate:
    def __init__(self, client, timings):
        self.client = client
        self.election = Election(client, NAME, timings)
        self.identity = self.election.identity
        self.rules, self.found, self.paused = {}, [], frozenset()
        self.working = False
        self.cancellations = 0
        self.ignores_cancellation = False
        self.finished = asyncio.Event()
        self.task = asyncio.create_task(self.election.run(self._work, self))

    async def stop(self):
        self.election.stop()
        self.finished.set()
        await self.task

    def on_other_leader(self, found):
        self.found.append(found)

    def set_paused(self, paused):
        self.paused = paused

    def save(self, leader, term):
        return SavedState(FORMAT, term, leader, "0", self.rules)

    async def _work(self):
        self.working = True
        try:
            with anyio.CancelScope(shield=self.ignores_cancellation):
                await self.finished.wait()
        except asyncio.CancelledError:
            self.cancellations += 1
            raise
        finally:
            self.working = False


@pytest.fixture
async def candidate(cluster, proxy):
    async with AsyncExitStack() as stack:

        async def start(identity=None, **timings):
            credentials = load_credentials(proxy.kubeconfig, None)
            credentials = replace(credentials, identity=identity or credentials.identity)
            client = await stack.enter_async_context(connect(credentials, 1))
            started = Candidate(client, replace(PATIENT, **timings))
            stack.push_async_callback(started.stop)
            return started

        yield start


async def requests(proxy, method, count=3):
    """Waits for that many more."""

    def so_far():
        return sum(each.method == method and bool(each.status) for each in proxy.requests)

    wanted = so_far() + count
    await eventually(lambda: so_far() >= wanted)


def test_the_default_timings_keep_their_promises_in_the_worst_case():
    timings = DEFAULT_TIMINGS
    assert timings.duration - timings.renew_within >= 5  # The old leader stops well before.
    assert timings.renew_every + timings.request + timings.try_every < timings.renew_within
    first_list = 3
    assert timings.try_every + timings.duration + first_list < 20
    assert timings.try_every + first_list < 5


async def test_one_of_several_leads_and_each_release_hands_over_to_one(candidate, cluster, proxy):
    left = [await candidate() for _ in range(3)]
    for transitions in range(3):
        await eventually(lambda: any(each.working for each in left))
        await requests(proxy, "PUT")
        await requests(proxy, "GET", 20 * (len(left) - 1))
        [leader] = [each for each in left if each.working]
        spec = cluster.get(lease(NAME))["spec"]
        assert spec["holderIdentity"] == leader.identity
        assert spec.get("leaseTransitions", 0) == transitions
        assert spec["renewTime"] > spec["acquireTime"]
        await leader.stop()
        left.remove(leader)
    assert not holder_of(cluster, NAME)
    assert {each.method for each in proxy.requests} == {"GET", "POST", "PUT"}


async def test_the_lease_is_renewed_and_kept_until_the_work_has_ended(candidate, cluster, proxy):
    leader = await candidate()
    await eventually(lambda: leader.working)
    leader.election.stop()
    await requests(proxy, "PUT")
    assert holder_of(cluster, NAME) == leader.identity
    await leader.stop()
    assert not holder_of(cluster, NAME)


@pytest.mark.parametrize("fault", [Stall(), Respond(503), Respond(403), Respond(200, "<html>")])
async def test_a_leader_that_cannot_renew_stops_and_leads_again_later(candidate, proxy, fault):
    leader = await candidate(renew_within=1, request=2)
    await eventually(lambda: leader.working)
    trouble = proxy.inject(fault, path=LEASES, times=None)
    await eventually(lambda: trouble.hits and not leader.working)
    assert leader.cancellations
    await eventually(lambda: leader.election.errors)
    trouble.remove()
    await eventually(lambda: leader.working)


async def test_a_hung_renewal_cannot_put_off_the_end_of_the_term(candidate, proxy):
    leader = await candidate(renew_within=1, release=0.1)  # A request may take ten minutes.
    await eventually(lambda: leader.working)
    trouble = proxy.inject(Stall(), path=LEASES, times=None)
    await eventually(lambda: trouble.hits and not leader.working)


async def test_a_hung_exec_plugin_counts_against_the_request(candidate):
    class NeverAnswers:
        async def get(self, rejected=None) -> Identity:
            await asyncio.Future()

        async def close(self):
            pass

    standby = await candidate(NeverAnswers(), request=0.05)
    await eventually(lambda: standby.election.errors >= 2)


async def test_renewals_pass_a_full_request_queue(candidate, proxy):
    leader = await candidate()
    await leader.client.throttle.acquire()
    await requests(proxy, "PUT")


async def test_lost_replies_and_passing_errors_cost_no_term(candidate, cluster, proxy):
    proxy.inject(LoseReply(), "POST", LEASES)
    for fault in (LoseReply(), Respond(500), Respond(429, "busy"), LoseReply()):
        proxy.inject(fault, "PUT", LEASES)
    leader = await candidate()
    await eventually(lambda: leader.working)
    last = proxy.inject(LoseReply(), "PUT", LEASES)
    await eventually(lambda: last.hits)
    cluster.patch(lease(NAME), {"metadata": {"labels": {"team": "ours"}}})
    await requests(proxy, "PUT", 5)
    assert (leader.election.terms, leader.election.errors, leader.working) == (1, 6, True)
    assert cluster.get(lease(NAME))["metadata"]["labels"] == {"team": "ours"}


async def test_a_leader_that_finds_another_holder_stops_at_once(candidate, cluster):
    leader = await candidate()
    await eventually(lambda: leader.working)
    cluster.patch(lease(NAME), {"spec": {"holderIdentity": "other"}})
    await eventually(lambda: leader.cancellations)
    await leader.stop()
    assert holder_of(cluster, NAME) == "other"


async def test_deleting_the_lease_makes_no_second_leader(candidate, cluster, proxy):
    leader = await candidate()
    await eventually(lambda: leader.working)
    standby = await candidate()
    await eventually(lambda: standby.election.has_stood_by)
    renewal = Hold()
    proxy.inject(renewal, "PUT", LEASES)
    await eventually(lambda: renewal.arrived)
    cluster.delete(lease(NAME))
    await requests(proxy, "GET")
    renewal.release()
    await eventually(lambda: holder_of(cluster, NAME) == leader.identity)
    assert (leader.election.terms, standby.election.terms) == (1, 0)


async def test_a_gateways_404_does_not_end_the_term(candidate, cluster, proxy):
    leader = await candidate()
    await eventually(lambda: leader.working)
    lost_route = proxy.inject(Respond(404, "no route"), path=LEASES, times=4)
    await eventually(lambda: lost_route.hits == 4)
    await requests(proxy, "PUT")
    assert (leader.election.terms, leader.election.errors, leader.working) == (1, 4, True)
    assert sum(each.method == "POST" for each in proxy.requests) == 1


async def test_the_holders_clock_does_not_matter(candidate, cluster, proxy):
    slow_clock = {"renewTime": "2001-01-01T00:00:00.000000Z", "leaseDurationSeconds": 900}
    cluster.create(lease(NAME, holderIdentity="other", **slow_clock))
    standby = await candidate()
    await requests(proxy, "GET")
    assert not standby.election.terms
    fast_clock = {"renewTime": "2999-01-01T00:00:00.000000Z", "leaseDurationSeconds": 1}
    cluster.patch(lease(NAME), {"spec": fast_clock})
    await eventually(lambda: standby.working)


async def test_the_loser_of_a_race_for_a_free_lease_stands_by(candidate, cluster, proxy):
    cluster.create(lease(NAME))
    rival = {"spec": {"holderIdentity": "other", "leaseDurationSeconds": 900}}
    proxy.inject(Before(lambda: cluster.patch(lease(NAME), rival)), "PUT", LEASES)
    standby = await candidate()
    await requests(proxy, "GET")
    assert (standby.election.terms, standby.election.errors) == (0, 0)
    await standby.stop()
    assert holder_of(cluster, NAME) == "other"


async def test_a_lease_won_without_knowing_is_released_too(candidate, cluster, proxy):
    proxy.inject(LoseReply(), "POST", LEASES)
    winner = await candidate(try_every=600)
    await eventually(lambda: winner.election.errors)
    assert holder_of(cluster, NAME) == winner.identity
    await winner.stop()
    assert not holder_of(cluster, NAME)


async def test_work_that_outlives_its_term_counts_as_stuck(candidate, proxy):
    leader = await candidate(renew_within=1, stuck_after=0.1)
    leader.ignores_cancellation = True
    await eventually(lambda: leader.working)
    proxy.inject(Respond(503), path=LEASES, times=None)
    await eventually(lambda: leader.election.is_stuck)
    await leader.stop()
    assert not leader.election.is_stuck
