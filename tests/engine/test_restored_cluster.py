"""The saved state is from after the backup that the cluster was restored from."""

import asyncio

from eventrules.engine.checkpoints.format import Checkpoint, Mark, RuleProgress
from tests.support.engine_rules import rule
from tests.support.model import NAMESPACE, Server, World, parse
from tests.support.virtual_time import on_virtual_time


@on_virtual_time
async def test_versions_from_before_the_restore_hide_no_later_change():
    server = Server()
    server.create("a", value="0")
    rules = parse(rule({"log": "{{ object.data.value }}"}, name="tell", events="UPDATE"))
    async with World(server, rules) as world:
        await asyncio.sleep(1)
        [checkpoint] = world.engine.handover()["tell"].checkpoints
        own_write = Mark(f"{NAMESPACE}/a", server.objects["a"]["metadata"]["uid"], "1001")
        undone = Checkpoint(checkpoint.watch, {NAMESPACE: "1000"}, (own_write,))
        await world.take_over({"tell": RuleProgress((undone,))})
        await asyncio.sleep(1)
        await world.hand_over(meanwhile=lambda: server.change("a", {"data": {"value": "1"}}))
        await asyncio.sleep(1)
    assert world.logged("tell") == ["1"]
    assert [(name, events) for name, events, _ in world.losses] == [("tell", 1)]
