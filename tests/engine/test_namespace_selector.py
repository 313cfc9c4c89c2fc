"""`namespaceSelector` when the Namespace changes while nobody leads."""

import asyncio

import pytest

from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.catalog import builtin_catalog
from tests.support.engine_rules import rule
from tests.support.model import NAMESPACE, Server, World, merged, parse
from tests.support.virtual_time import on_virtual_time


class ServerWithNamespace(Server):
    resource = builtin_catalog().resolve("namespaces")

    def __init__(self):
        super().__init__()
        metadata = {"name": NAMESPACE, "uid": "n", "resourceVersion": "1"}
        self.home = {"metadata": {**metadata, "labels": {"team": "etl"}}}

    async def get_object(self, resource, *place, **options):
        return (
            self.home
            if resource == self.resource
            else await super().get_object(resource, *place, **options)
        )

    async def deleted_object(self, *_):
        """The history has nothing of it."""

    async def list_and_watch(self, selection, sink):
        if selection.resource != self.resource:
            await super().list_and_watch(selection, sink)
        self.namespace_sink = sink
        sink.list_started(False)
        if self.home:
            sink.seen(Snapshot.of_body(self.home, self.resource), False)
        sink.list_finished()
        await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("change", "when", "fired", "lost"),
    [
        ("regain", "object.metadata.name == 'a'", ["a"], 0),
        ("hand_over", "object.metadata.name == 'a'", [], 1),
        ("hand_over", "object.metadata.name == 'other'", [], 0),
        ("hand_over", "length(object.absent) > `0`", [], 1),
    ],
)
@on_virtual_time
async def test_a_deletion_whose_namespace_went_too_fires_or_is_reported(change, when, fired, lost):
    server = ServerWithNamespace()
    server.create("a")
    told = {"log": "{{ object.metadata.name }}"}
    text = rule(
        told, events="DELETE", watch={"namespaceSelector": "team=etl"}, filter={"when": when}
    )

    def delete_namespace():
        server.delete("a")
        server.home = None

    async with World(server, parse(text)) as world:
        await asyncio.sleep(1)
        await getattr(world, change)(10, delete_namespace)
        await asyncio.sleep(10)
        assert (world.logged("r"), len(world.losses)) == (fired, lost)
        assert world.failures() == []


@pytest.mark.parametrize(("team", "fired"), [("etl", ["a"]), ("bi", [])])
@on_virtual_time
async def test_an_update_that_arrives_after_its_namespace_has_gone_is_no_loss(team, fired):
    server = ServerWithNamespace()
    server.create("a")
    told = {"log": "{{ object.metadata.name }}"}
    text = rule(told, events="UPDATE", watch={"namespaceSelector": f"team={team}"})
    async with World(server, parse(text)) as world:
        await asyncio.sleep(1)
        server.namespace_sink.deleted(Snapshot.of_body(server.home, server.resource))
        server.home = None
        server.change("a", {"data": {"value": "1"}})
        await asyncio.sleep(10)
        assert (world.logged("r"), world.losses) == (fired, [])


@on_virtual_time
async def test_a_regained_lease_does_not_fire_on_an_object_from_before_the_gap():
    server = ServerWithNamespace()
    server.create("a")
    told = {"log": "{{ object.metadata.name }}"}

    def delete_and_then_choose():
        server.delete("a")
        server.home = merged(server.home, {"metadata": {"resourceVersion": "9"}})
        server.home["metadata"]["labels"] = {"team": "bi"}

    async with World(server, parse(rule(told, watch={"namespaceSelector": "team=bi"}))) as world:
        await asyncio.sleep(1)
        await world.regain(600, delete_and_then_choose)
        await asyncio.sleep(10)
        assert world.logged("r") == []
