"""The engine is short of CPU, so a busy watch has more to read whenever its turn comes."""

import asyncio
import time
from contextlib import asynccontextmanager, contextmanager

import anyio
import pytest

from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer
from eventrules.engine.settings import Settings
from eventrules.engine.writes.http import HttpSender
from eventrules.language.rules.loader import parse_rules
from eventrules.planning.triggers import SYNTAX
from tests.support.engine_rules import rule
from tests.support.faults import Chatter, HoldReply
from tests.support.waiting import eventually

NAMES = ["a", "b", "c", "d", "e"]
TELL = {"log": "{{ object.metadata.name }}"}


class Recorder(Observer):
    def __init__(self):
        self.told, self.losses, self.lists = [], [], 0

    def reported(self, report, seconds):
        if report.rule == "tell":
            self.told.append(report.message)

    def lost(self, rule, events, reason):
        self.losses.append(reason)

    def list_finished(self):
        self.lists += 1


@pytest.fixture
def rules(namespace):
    def parse(count=1, other="other"):
        text = rule(TELL, name="tell", events="DELETE", limit={"count": count, "per": "24h"})
        text += rule(TELL, name=other, events="DELETE")
        return parse_rules(text.replace("$NS", namespace), "rules", SYNTAX)

    return parse


@asynccontextmanager
async def running(proxy, rules, recorder, inherited=None):
    """Gives the engine once it has listed. At the exit it is cancelled, as when a Lease is lost."""

    async def save():
        """The test passes the state on."""

    async with (
        connect(load_credentials(proxy.kubeconfig, None)) as client,
        anyio.create_task_group() as term,
    ):
        engine, lists = (
            Engine(ApiServer(client), HttpSender(), rules, Settings(), recorder, inherited, save),
            recorder.lists,
        )
        term.start_soon(engine.run)
        await eventually(lambda: recorder.lists > lists)
        yield engine, term.cancel_scope
        term.cancel_scope.cancel()


@contextmanager
def short_of_cpu():
    """Each turn of the event loop takes far longer than the wait for the next bookmark.

    A timer runs just before the sockets are read, as all work does on uvloop, which `run` uses.
    """

    def hog():
        nonlocal turn
        time.sleep(0.1)
        turn = loop.call_later(0, hog)

    loop = asyncio.get_running_loop()
    turn = loop.call_later(0, hog)
    try:
        yield
    finally:
        turn.cancel()


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


@pytest.mark.parametrize("change", ["pause", "reload"])
async def test_a_change_to_one_rule_loses_no_event_of_another(maps, proxy, rules, change):
    def unfinished():
        return engine.status()[0].queued

    for name in [*NAMES, "late"]:
        maps.create(name)
    proxy.inject(old_watch := Chatter(), path="/configmaps", watch=True)
    async with running(proxy, rules(), recorder := Recorder()) as (engine, _):
        for name in NAMES:
            maps.delete(name)
        await eventually(lambda: recorder.told and unfinished() == len(NAMES) - 1)
        proxy.inject(new_list := HoldReply(), path="/configmaps", watch=False)
        with short_of_cpu():
            await turns(3)
            if change == "pause":
                engine.set_paused(frozenset(["other"]))
                engine.set_paused(frozenset())  # It lists again.
            else:
                engine.set_rules(rules(other="renamed"))
            await eventually(lambda: new_list.arrived)
            maps.delete("late")
            await eventually(lambda: old_watch.client_left or unfinished() == len(NAMES))
        new_list.release()
        await eventually(lambda: recorder.lists == 2)
        saved = engine.handover()

    async with running(proxy, rules(count=100), recorder, saved) as (heir, _):
        maps.delete(maps.create("last")["metadata"]["name"])
        await eventually(lambda: "last" in recorder.told and not heir.status()[0].queued)
    assert sorted(recorder.told) == [*NAMES, "last", "late"]
    assert recorder.losses == []


async def test_a_cancelled_engine_fires_no_more(maps, proxy, rules):
    async def lead():
        async with running(proxy, rules(), recorder) as (_, term):
            terms.append(term)
            await anyio.sleep_forever()

    maps.create("late")
    proxy.inject(watch := Chatter(), path="/configmaps", watch=True)
    recorder, terms = Recorder(), []
    leader = asyncio.create_task(lead())
    await eventually(
        lambda: terms and any(each.is_watch and each.status for each in proxy.requests)
    )
    with short_of_cpu():
        await turns(10)
        terms[0].cancel()
        maps.delete("late")
        await eventually(lambda: watch.client_left or recorder.told)
    await leader
    assert recorder.told == []
