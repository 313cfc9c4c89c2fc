"""The API server drops an Event after a while, so one whose cause still stands is made again."""

import asyncio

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
from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.waiting import eventually

# Each fails until the object's `value` is "default".
SECRET = {"name": "{{ object.metadata.name }}", "namespace": "{{ object.data.value }}"}
TRANSIENT = rule(
    {"create": {"apiVersion": "v1", "kind": "Secret", "metadata": SECRET}},
    allowNamespaces="*",
    retry=QUICK_RETRY,
)
PERMANENT = rule({"patch": {"data": {"{{ object.data.value }}": "x"}}})
REFUSAL = rule(
    {"log": "passed"},
    checks=[{"that": "object.data.value == 'default'", "message": "not the default"}],
    retry=QUICK_RETRY,
)


class Troubles(Observer):
    def __init__(self):
        self.names = []

    def reported(self, report, seconds):
        if report.outcome in ("failed", "refused"):
            self.names.append(report.target.name)


@pytest.mark.parametrize(
    ("rules", "value", "reason"),
    [
        (TRANSIENT, "no-such-namespace", "RuleFailed"),
        (PERMANENT, "not a key", "RuleFailed"),
        (REFUSAL, "other", "CheckFailed"),
    ],
    ids=["transient", "permanent", "refusal"],
)
async def test_an_event_is_renewed_while_its_cause_stands(
    cluster, namespace, maps, proxy, rules, value, reason
):
    def events_on(name):
        events = cluster.list("v1", "Event", namespace)
        return [each for each in events if each["involvedObject"]["name"] == name]

    async def expire(name):
        """Waits for the object's Event, and deletes it as the server would."""
        [event] = await eventually(lambda: events_on(name))
        cluster.delete(event)
        return event["metadata"]["name"], event["type"], event["reason"]

    settings = Settings(event_renewal_seconds=0.3)
    for name in ("broken", "mended"):
        maps.create(name, value=value)
    parsed = parse_rules(rules.replace("$NS", namespace), "r", SYNTAX)
    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        engine = Engine(ApiServer(client), HttpSender(), parsed, settings, troubles := Troubles())
        running = asyncio.create_task(engine.run())
        try:
            await eventually(lambda: events_on("mended"))
            maps.set("mended", value="default")
            await eventually(lambda: maps.labels("mended"))
            renewed = [await expire("broken") for _ in range(2)]
            await expire("mended")
            renewed += [await expire("broken") for _ in range(3)]
        finally:
            engine.stop()
            await running

    assert {each[1:] for each in renewed} == {("Warning", reason)}
    assert len(set(renewed)) == 1
    assert events_on("mended") == []
    assert sorted(troubles.names) == ["broken", "mended"]
    assert {each.method for each in proxy.requests if f"{namespace}/events" in each.path} == {
        "POST"
    }
