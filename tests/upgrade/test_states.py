"""Each format of the saved state stays readable, and keeps its meaning."""

import asyncio
import json
import re
from pathlib import Path

from eventrules.cluster.leases import Lease, LeaseSpec
from eventrules.service.handover import Handover
from eventrules.service.lease_state import FORMAT, STATE, encode_state, read_state
from eventrules.service.tallies import Tallies
from tests.support.engine_rules import rule
from tests.support.model import Server, World, parse
from tests.support.virtual_time import on_virtual_time

STATES = Path(__file__).parent / "states"
PAGE = Path(__file__).parent / "states" / "README.md"


def read(text):
    return read_state(Lease({"annotations": {STATE: text}}, LeaseSpec(transitions=7)))


def keys_of(value):
    tell, _, sweep, push, digest = rules = value["rules"].values()
    parts = tell["lost"], tell["replay"][0], sweep["firings"][0], push["source"], digest["source"]
    return set().union(value, value["inbox"], *rules, *parts)


def test_the_example_of_the_present_format_is_written_as_it_was_read():
    text = (STATES / f"{FORMAT}.json").read_text()
    assert json.loads(encode_state(read(text))) == json.loads(text)


def test_the_page_describes_each_key():
    example = json.loads((STATES / f"{FORMAT}.json").read_text())
    rows = re.findall(r"^\| (`.*?) \|", PAGE.read_text(), re.M)
    assert {key for row in rows for key in re.findall(r"(\w+)`", row)} == keys_of(example)


@on_virtual_time
async def test_format_1_is_replayed():
    server = Server()
    for name in "abc":
        server.create(name, value="0")
    server.change("c", {"data": {"value": "unfinished"}})
    server.delete("b")  # At version 8, and unfinished.
    server.change("a", {"data": {"value": "own"}})
    server.change("a", {"data": {"value": "missed"}})
    told = {"log": "{{ event }} {{ object.metadata.name }} {{ oldObject.data.value || '-' }}"}
    rules = parse(rule(told, name="tell", events=["UPDATE", "DELETE"]))
    state = read((STATES / "1.json").read_text())
    async with World(server, rules) as world:
        await world.take_over(Handover(state, Tallies()).inherited)
        await asyncio.sleep(1)
    assert sorted(world.logged("tell")) == ["DELETE b -", "UPDATE a own", "UPDATE c 0"]
    assert world.losses == [("tell", 1, "the saved state had no room for them")]
