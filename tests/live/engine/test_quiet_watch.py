"""Events have no watch cache, so their watch gets no bookmarks, and expires at a compaction."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.listwatch.list import WatchPolicy
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.backups import RestorableControlPlane
from tests.support.engine_rules import rule
from tests.support.faults import Hold
from tests.support.waiting import eventually

pytestmark = pytest.mark.xdist_group("live/engine/quiet_watch")

POLICY = WatchPolicy(lifetime=6, first_delay=0.01)


@pytest.fixture(scope="module")
def control_plane():
    with RestorableControlPlane() as control_plane:
        yield control_plane


class Recorder(Observer):
    def __init__(self):
        self.told, self.losses, self.lists = [], [], 0

    def reported(self, report, seconds):
        self.told.append(report.message)

    def lost(self, rule, events, reason):
        self.losses.append(reason)

    def list_finished(self):
        self.lists += 1


@pytest.fixture
def recorder():
    return Recorder()


@pytest.fixture
def running(proxy, namespace, recorder):
    @asynccontextmanager
    async def running(inherited=None):
        told = {"log": "{{ event }} {{ object.metadata.name }}"}
        text = rule(told, events=["UPDATE", "DELETE"], watch={"resource": "events"})
        rules, lists = parse_rules(text.replace("$NS", namespace), "r", SYNTAX), recorder.lists
        async with connect(load_credentials(proxy.kubeconfig, None)) as client:
            api = ApiServer(client, POLICY)
            engine = Engine(api, HttpSender(), rules, Settings(), recorder, inherited=inherited)
            run = asyncio.create_task(engine.run())
            try:
                await eventually(lambda: recorder.lists > lists)
                yield engine
            finally:
                engine.stop()
                await run

    return running


@pytest.fixture
def event(cluster, namespace):
    metadata = {"name": "old", "namespace": namespace}
    about = {"kind": "Pod", "name": "a", "namespace": namespace}
    manifest = {"apiVersion": "v1", "kind": "Event", "metadata": metadata, "involvedObject": about}
    return cluster.create(manifest)


async def compact_during_a_watch(control_plane, proxy, maps):
    await eventually(lambda: any(each.is_watch and each.status for each in proxy.requests))
    maps.create("moves-the-version-on")
    control_plane.compact()


async def test_a_compaction_is_no_gap_for_a_quiet_watch(
    running, recorder, event, control_plane, proxy, maps, cluster, caplog
):
    async with running():
        await compact_during_a_watch(control_plane, proxy, maps)
        await eventually(lambda: recorder.lists == 2)
        cluster.delete(event)
        await eventually(lambda: recorder.told)
    assert (recorder.told, recorder.losses) == (["DELETE old"], [])
    assert [each.message for each in caplog.records if each.levelname == "WARNING"] == []


async def test_the_next_leader_replays_a_quiet_watch_that_met_a_compaction(
    running, recorder, event, control_plane, proxy, maps, cluster
):
    async with running() as leader:
        await compact_during_a_watch(control_plane, proxy, maps)
        proxy.inject(next_watch := Hold(), watch=True)
        await eventually(lambda: next_watch.arrived)
    cluster.patch(event, {"count": 2})
    async with running(leader.handover()):
        await eventually(lambda: recorder.told or recorder.losses)
    assert (recorder.told, recorder.losses) == (["UPDATE old"], [])
