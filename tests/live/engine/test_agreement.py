"""For the same change, `eventrules test` does what a live run does."""

import asyncio
import json
from datetime import UTC, datetime

from tests.support import virtual_time
from tests.support.agreement import Activity, ModelRun, Report, judge, record
from tests.support.agreement_rules import generate
from tests.support.cluster import config_map
from tests.support.engine import Process
from tests.support.engine_rules import LOG_VALUE, logged, rule
from tests.support.operations import LISTEN, Listener

# Each object's data before and after its change.
CHANGES = {
    "starts-matching": ({"pick": "no", "value": "1"}, {"pick": "yes", "value": "1"}),
    "keeps-its-value": ({"pick": "yes", "value": "1"}, {"pick": "yes", "value": "1"}),
    "gets-a-new-value": ({"pick": "yes", "value": "1"}, {"pick": "yes", "value": "2"}),
    "stops-matching": ({"pick": "yes", "value": "1"}, {"pick": "no", "value": "2"}),
}
SAY = {"log": "{{ object.metadata.name }} {{ object.data.stage }} {{ event }}"}
BOTH = {"events": ["ADD", "UPDATE"]}
PER_VALUE = {"oncePer": "object.data.value"}
# A rule's trigger and keys, and the event that each change fires, in the order of CHANGES.
RULES = {
    "add": (SAY, {"events": "ADD"}, ["ADD", None, None, None]),
    "update": (SAY, {"events": "UPDATE"}, ["UPDATE", "UPDATE", "UPDATE", None]),
    "sync": (SAY, {"events": "SYNC"}, ["SYNC", "SYNC", "SYNC", None]),
    "both": (SAY, BOTH, ["ADD", "UPDATE", "UPDATE", None]),
    "no-label": (SAY, {**BOTH, "label": False}, ["ADD", "UPDATE", "UPDATE", None]),
    "once-per": (SAY, BOTH | PER_VALUE, ["ADD", "UPDATE", "ADD", None]),
    "skip-first": (SAY, BOTH | PER_VALUE | {"skipFirst": True}, ["UPDATE", "UPDATE", "ADD", None]),
    "add-is-skipped": ({**SAY, "when": "oldObject"}, BOTH, ["UPDATE", "UPDATE", "UPDATE", None]),
    "add-was-skipped": (
        {**SAY, "when": "object.data.value == '2'"},
        BOTH,
        [None, None, "ADD", None],
    ),
}
PICKED = {"when": "object.data.pick == 'yes'"}
RULE_FILE = "".join(
    rule(trigger, name=name, filter=PICKED, **keys) for name, (trigger, keys, _) in RULES.items()
)
WITNESS = rule(LOG_VALUE, name="witness", label=False, filter={"prefix": "marker"})


def expected(name):
    """The rule's log lines for each change."""
    events = zip(CHANGES, RULES[name][2], strict=True)
    return {change: [f"{change} after {event}"] if event else [] for change, event in events}


def test_a_live_run_fires_the_events_in_the_table(engines, maps):
    def wait_until_idle(marker):
        maps.create(marker)  # A watch is ordered, so the changes before this one are queued.
        engine.wait_for(lambda: marker in engine.names(rule="witness"))
        for name in RULES:
            listener.wait_for("queue_depth", 0, rule=name)

    for change, (before, _) in CHANGES.items():
        maps.create(change, stage="before", **before)
    engine = engines.start(RULE_FILE + WITNESS, *LISTEN)
    listener = Listener(engine)
    wait_until_idle("marker-1")
    for change, (_, after) in CHANGES.items():
        maps.set(change, stage="after", **after)
    wait_until_idle("marker-2")
    engine.stop()

    def fired(name):
        lines = logged(engine, name)
        return {c: [line for line in lines if line.startswith(f"{c} after")] for c in CHANGES}

    assert {name: fired(name) for name in RULES} == {name: expected(name) for name in RULES}


def test_a_rule_test_fires_the_events_in_the_table(engines, namespace):
    cases = [
        {
            "name": f"{name}: {change}",
            "rule": name,
            "event": "UPDATE",
            "object": config_map(change, namespace, {"stage": "after", **after}),
            "oldObject": {"data": {"stage": "before", **before}},
            "expect": [{"log": line} for line in expected(name)[change]] or "nothing",
        }
        for name in RULES
        for change, (before, after) in CHANGES.items()
    ]
    engines.write(json.dumps({"cases": cases}), "table.test.yaml")
    command = Process("test", engines.write(RULE_FILE, "table.yaml")).wait()
    assert command.status == 0, command.stdout + command.stderr
    assert f"{len(cases)} passed, 0 failed" in command.stdout + command.stderr


class LiveRun:
    """The real command on the real server, with the methods of `ModelRun`."""

    def __init__(self, maps, engines, proxy, endpoint, on_model):
        self.create, self.change, self.delete = maps.create, maps.patch, maps.delete
        self.get = maps.get
        self._engines, self._proxy, self._endpoint = engines, proxy, endpoint
        # A failing object stays queued, so it takes the model's result to know when a stage ends.
        self._on_model = enumerate(on_model)

    def now(self):
        return datetime.now(UTC)

    async def start(self, rules):
        self._engine = self._engines.start(WITNESS + rules, *LISTEN)
        self._listener = Listener(self._engine).wait_until_ready()
        self._reported = 0

    async def stop(self):
        self._engine.stop()

    async def settle(self):
        engine, (stage, on_model) = self._engine, next(self._on_model)
        self.create(marker := f"marker-{stage}")
        engine.wait_for(lambda: marker in engine.names(rule="witness"))
        engine.wait_for(lambda: len(self._new_reports()) >= len(on_model.reports))
        engine.wait_for(lambda: set(self._gauge("failing_objects")) == on_model.failing)
        engine.wait_for(lambda: self._gauge("queue_depth") == self._gauge("failing_objects"))
        reports, requests, calls = (
            self._new_reports(),
            self._proxy.requests,
            self._endpoint.requests,
        )
        self._reported += len(reports)
        self._proxy.requests, self._endpoint.requests = [], []
        writes = [
            (each.method, each.path.rpartition("/")[2], each.json)
            for each in requests
            if each.method in ("PATCH", "DELETE") and each.status == 200
        ]
        calls = [(each.method, each.json) for each in calls]
        return Activity(reports, writes, calls, set(self._gauge("failing_objects")))

    def _new_reports(self):
        return [
            Report(a["rule"], a["trigger"], a["outcome"], a["target"]["name"], a.get("message"))
            for a in self._engine.actions()
            if a["rule"] != "witness" and a["trigger"] != "label"
        ][self._reported :]

    def _gauge(self, name):
        samples = (each for each in self._listener.samples() if each.name == f"eventrules_{name}")
        return {each.labels["rule"]: each.value for each in samples if each.value}


def test_generated_cases_expect_what_a_live_run_does(
    maps, namespace, engines, proxy, endpoint, tmp_path
):
    scenarios = [generate(seed, endpoint.url) for seed in range(160, 200)]
    scenarios = [each for each in scenarios if each.events != ["SCHEDULE"]]  # Ticks take hours.
    on_model = virtual_time.run(record(model := ModelRun(), scenarios))
    live = LiveRun(maps, engines, proxy, endpoint, model.activities)
    recorded = asyncio.run(record(live, scenarios))
    assert [each.case["expect"] for each in recorded] == [each.case["expect"] for each in on_model]
    judge(tmp_path / "cases", recorded, namespace)
