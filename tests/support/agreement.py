"""Records what an engine does to generated scenarios as cases, for `eventrules test` to judge.

Each object is created, changed, changed again while the engine is down, changed and deleted. A
stage becomes a case: it gives the objects as the server had them, and expects what the engine did.
"""

import asyncio
import json
from collections import defaultdict, deque
from typing import NamedTuple

from eventrules.language.time.formats import format_timestamp
from tests.support.agreement_rules import WRITTEN_KEYS, Scenario
from tests.support.model import Server, World, merged, parse
from tests.support.offline import run_offline
from tests.support.virtual_time import CLOCK, sleep_until

# The rule's events that a case's event is about.
CONCERNS = {
    "ADD": {"ADD", "SYNC"},
    "UPDATE": {"ADD", "UPDATE", "SYNC"},
    "SYNC": {"SYNC"},
    "DELETE": {"DELETE"},
    "SCHEDULE": {"SCHEDULE"},
}


class Report(NamedTuple):
    rule: str
    trigger: str
    outcome: str
    target: str
    message: str


class Recorded(NamedTuple):
    scenario: Scenario
    case: dict
    earlier: list  # What the engine did in the stage before, unless it has restarted since.


class Activity(NamedTuple):
    """What the engine did in one stage."""

    reports: list
    writes: list  # The method, name and body of each that succeeded.
    calls: list  # The method and body of each call to the endpoint.
    failing: set  # The rules with a failure or a refusal that still stands.


class ModelRun(Server):
    """The engine on the model server. tests/live has the same methods on a real one."""

    def __init__(self):
        super().__init__()
        self.activities = []  # For each stage.
        self._starts = iter(["2026-01-31T13:00:30Z", "2026-01-31T14:00:30Z"])
        self._writes = []

    def get(self, name):
        return self.objects.get(name)

    def now(self):
        return CLOCK.now()

    async def start(self, rules):
        await sleep_until(next(self._starts))
        self._world = await World(self, parse(rules)).__aenter__()

    async def stop(self):
        await self._world.__aexit__()

    async def settle(self):
        await asyncio.sleep(10)
        world, statuses = self._world, self._world.engine.status()
        assert all(each.queued == each.failing for each in statuses)
        reports = [
            Report(each.rule, each.trigger, each.outcome, each.target.name, each.message)
            for each in world.reports
            if each.trigger != "label"
        ]
        calls = [(call.method, json.loads(call.body)) for call in world.delivered]
        failing = {each.rule for each in statuses if each.failing}
        self.activities.append(Activity(reports, self._writes, calls, failing))
        world.reports, world.delivered, self._writes = [], [], []
        return self.activities[-1]

    async def request(self, method, path, *, body=None, **options):
        reply = await super().request(method, path, body=body, **options)
        if method in ("PATCH", "DELETE"):
            self._writes.append((method, path.rpartition("/")[2], json.loads(body)))
        return reply


async def record(run, scenarios):
    rules = "\n---\n".join(json.dumps(each.rule) for each in scenarios)
    recorders = [_Recorder(run, each) for each in scenarios]

    async def finish_stage(event):
        activity = await run.settle()
        for each in recorders:
            each.finish_stage(event, activity)

    for number in (0, 2):
        for each in recorders:
            each.set_version(number)
        await run.start(rules)
        await finish_stage("ADD")
        for each in recorders:
            each.set_version(number + 1)
        await finish_stage("UPDATE")
        if number == 2:
            for each in recorders:
                each.delete()
            await finish_stage("DELETE")
        await run.stop()
    return [recorded for each in recorders for recorded in each.recorded]


def judge(folder, recorded, namespace):
    """Runs `eventrules test` on the rules and cases."""
    files, cases = {}, defaultdict(list)
    for scenario, case, _ in recorded:
        cases[scenario.name].append(case)
        files[f"{scenario.name}.yaml"] = json.dumps(scenario.rule).replace("$NS", namespace)
    files |= {f"{name}.test.yaml": json.dumps({"cases": each}) for name, each in cases.items()}
    finished = run_offline(folder, "test .", files)
    assert finished.output == f"{len(recorded)} passed, 0 failed\n", f"{folder}\n{finished.output}"


class _Recorder:
    """Takes one scenario through the stages."""

    def __init__(self, run, scenario):
        self.recorded = []
        self._run, self._scenario, self._name = run, scenario, scenario.name
        self._old = self._object = None
        self._lookups, self._earlier, self._number = [], [], 0

    def set_version(self, number):
        run, version = self._run, self._scenario.versions[number]
        # A case has one `lookups` for both versions, so what the rule has deleted comes back.
        for name, labels, data in self._scenario.neighbours:
            if not run.get(name):
                run.create(name, labels, **data)
        self._lookups = [self._read(name) for name, _, _ in self._scenario.neighbours]
        self._old, self._number = self._read(self._name), number
        if self._old:
            run.change(self._name, version)
        elif number % 2 == 0:
            run.create(self._name, version["metadata"]["labels"], **version["data"])
        # Not read back, since a running engine may be quicker.
        self._object = merged(self._old, version) if self._old else self._read(self._name)

    def delete(self):
        names = [name for name, _, _ in self._scenario.neighbours]
        self._lookups = list(filter(None, map(self._read, names)))
        self._object, self._number = self._read(self._name), 4
        if self._object:
            self._run.delete(self._name)

    def finish_stage(self, event, activity):
        events, is_start = self._scenario.events, event == "ADD"
        earlier = [] if is_start else self._earlier
        done = self._earlier = self._expectations(activity)
        if self._name in activity.failing and not failures(done):
            done += failures(earlier)  # The engine says so only once.
        if events == ["SCHEDULE"] and event != "DELETE":
            event = "SCHEDULE"
        elif events == ["SYNC"] and self._number == 2:
            event = "SYNC"
        # Without an `oldObject`, a case cannot say that a firing has stopped midway.
        if not self._object or (event != "UPDATE" and failures(earlier)):
            return
        if done or not CONCERNS[event].isdisjoint(events):
            self.recorded.append(Recorded(self._scenario, self._case(event, done), earlier))

    def _case(self, event, done):
        new, old = self._object, self._old
        if self._number == 1 and event == "UPDATE" and not self._scenario.shows_labels:
            new, old = self._as_written(new), self._as_written(old)
        case = {
            "name": f"stage {self._number + 1}",
            "event": event,
            "now": format_timestamp(self._run.now()),
            "object": new,
            "lookups": self._lookups,
            "expect": done or "nothing",
        }
        return case | {"oldObject": _difference(new, old)} if event == "UPDATE" else case

    def _expectations(self, activity):
        objects = filter(None, [self._object, *self._lookups])
        data = {each["metadata"]["name"]: each["data"] for each in objects}
        writes = deque(
            (method, name, body)
            for method, name, body in activity.writes
            if name in data and (method == "DELETE" or "data" in body)
        )
        calls = deque(each for each in activity.calls if each[1]["rule"] == self._name)
        entries = []
        for rule, trigger, outcome, target, message in activity.reports:
            if rule != self._name:
                continue
            if trigger == "patch" and outcome != "failed" and (message or "").endswith(" items"):
                # The engine makes one write, in which a test sees an action for each item.
                written = writes.popleft()[2]["data"] if outcome == "done" else {}
                for item in data[target]["items"].split(","):
                    entry = {"unchanged": trigger}
                    if item in written:
                        data[target] = data[target] | {item: written.pop(item)}
                        entry = {"patch": {"data": dict.fromkeys(WRITTEN_KEYS) | data[target]}}
                    entries.append(entry | {"target": target})
                assert not written
                continue
            if outcome != "done":
                entry = {str(outcome): trigger if outcome == "unchanged" else message}
            elif trigger == "log":
                entry = {"log": message}
            elif trigger == "http":
                entry = {"http": dict(zip(("method", "body"), calls.popleft(), strict=True))}
            else:
                method, name, body = writes.popleft()
                assert (method, name) == (trigger.upper(), target)
                if trigger == "delete":
                    entry = {"delete": {"propagationPolicy": body["propagationPolicy"]}}
                else:
                    data[name] = merged(data[name], body["data"])
                    entry = {"patch": {"data": dict.fromkeys(WRITTEN_KEYS) | data[name]}}
            entries.append(entry | {"target": target})
            if "delete" in entry and target == self._name and "DELETE" in self._scenario.events:
                return entries  # It was the last trigger. What follows is another event: DELETE.
        assert not (writes or calls), "the engine did something that it has not reported"
        return entries

    def _read(self, name):
        if (body := self._run.get(name)) is None:
            return None
        kept = ("name", "namespace", "uid", "creationTimestamp")
        metadata = {key: body["metadata"][key] for key in kept}
        metadata["labels"] = body["metadata"].get("labels", {})
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": body["data"]}

    def _as_written(self, body):
        """As people write an object in a case."""
        labels = {f"done.eventrules.io/{self._name}": None}
        return merged(body, {"metadata": {"uid": None, "labels": labels}})


def failures(entries):
    return [each for each in entries if "failed" in each or "refused" in each]


def _difference(base, other):
    """The merge patch that turns `base` into `other`."""
    if not (isinstance(base, dict) and isinstance(other, dict)):
        return other
    keys = (key for key in base | other if base.get(key) != other.get(key))
    return {key: _difference(base.get(key), other.get(key)) for key in keys}
