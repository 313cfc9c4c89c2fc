"""Rules that run under the Roles that `rbac` prints, and how their firings end, as a user sees."""

import json
import signal
import time
from collections import Counter
from typing import NamedTuple

from tests.support.engine_rules import rule
from tests.support.handover import LOSS, STATE
from tests.support.offline import run_offline
from tests.support.operations import LISTEN, Listener, lease
from tests.support.roles import with_printed_roles
from tests.support.waiting import wait_for

# Spelt out, since the product's own constants could change unnoticed.
MARK = "begun.eventrules.io/"
ENDS = {f"firing {end}": end for end in ("done", "dropped", "cancelled", "lost")} | {LOSS: "lost"}

TODO = {"todo": "yes"}
UNLABEL = {"patch": {"metadata": {"labels": {"todo": None}}}}
CALL = {"http": {"url": {"fromEnv": "ENDPOINT"}}}
FINISH = {"patch": {"metadata": {"annotations": {"finished": "yes"}}}}
DELETE = {"delete": {}}
NO_WAIT = {"count": 1000, "per": "1h"}  # The default limit has no removal to give after a start.


def todo_rule(name, *triggers, when=None, **keys):
    """Matches the objects that have the label `todo`, and whose names start with the rule's."""
    match = {"prefix": name, "labels": TODO} | ({"when": when} if when else {})
    retry = {"delay": "20ms", "maxDelay": "500ms"}
    return rule(*triggers, name=name, filter=match, retry=retry, **keys)


def scheduled(text, cron, deadline="10m"):
    """The same rule, with a schedule in place of its events."""
    found = json.loads(text.removesuffix("---\n"))
    del found["watch"]["events"]
    found["watch"]["schedule"] = {"cron": cron, "deadline": deadline}
    return json.dumps(found) + "\n---\n"


def only_at(tick):
    """A cron line whose ticks before and after this Unix time are decades away."""
    return f"@every {tick}s"


def next_second():
    return int(time.time()) + 1


def marks_of(obj):
    metadata = obj["metadata"]
    keys = [*metadata.get("labels", {}), *metadata.get("annotations", {})]
    return [key for key in keys if key.startswith(MARK)]


def is_finished(obj):
    return obj["metadata"].get("annotations", {}).get("finished") == "yes"


class End(NamedTuple):
    """The log line that ends a firing."""

    name: str  # Of the object.
    how: str
    ran: str | None = None
    left: str | None = None


class Replica:
    """One process, as its log and its metrics show it."""

    def __init__(self, process):
        self.process = process
        self.metrics = Listener(process)
        self.wait_for = process.wait_for

    def lines(self, message=None):
        lines = map(json.loads, self.process.stderr.splitlines())
        return [line for line in lines if message in (None, line["message"])]

    def ends(self, rule=None):
        lines = (line for line in self._end_lines() if rule in (None, line["rule"]))
        return sorted(
            End(_name_in(line), ENDS[line["message"]], line.get("ran"), line.get("left"))
            for line in lines
        )

    def reasons(self, rule=None):
        lines = (line for line in self._end_lines() if rule in (None, line["rule"]))
        return {line["reason"] for line in lines if line.get("reason")}

    def wait_until_watching(self):
        def is_watching():
            samples = self._samples("watch_state", self.metrics.samples())
            return {each.labels["state"] for each in samples} in ({"watching"}, {"paused"})

        self.wait_for(is_watching)
        return self

    def wait_for_ends(self, count):
        __tracebackhide__ = True
        self.wait_for(lambda: len(self.ends()) >= count)

    def settle(self, ends):
        """Returns the ends, once that many are logged and no work is left."""
        __tracebackhide__ = True
        self.wait_for_ends(ends)
        self.wait_for(lambda: not self._samples("queue_depth", self.metrics.samples()))
        assert self.open_firings() == 0
        return self.ends()

    def open_firings(self):
        """Also checks that each other firing is counted as it was logged."""
        samples = self.metrics.samples()

        def by(name, *labels):
            found = self._samples(name, samples)
            return Counter({tuple(map(each.labels.get, labels)): each.value for each in found})

        ended = by("firings_total", "rule", "end")
        self.wait_for_ends(ended.total())
        assert ended == Counter((line["rule"], ENDS[line["message"]]) for line in self._end_lines())
        lost = {(rule,): count for (rule, end), count in ended.items() if end == "lost"}
        assert by("lost_events_total", "rule") == lost
        unended = by("open_firings", "rule").total()
        assert by("matches_total", "rule").total() == ended.total() + unended
        return unended

    def stop(self):
        assert self.process.stop().status == 0, self.process.stderr

    def _end_lines(self):
        return [line for line in self.lines() if line["message"] in ENDS]

    @staticmethod
    def _samples(name, samples):
        return [each for each in samples if each.name == f"eventrules_{name}" and each.value]


class Installation:
    """One rule file, its Roles and its Lease. On exit, the Roles must have been enough."""

    def __init__(self, cluster, engines, proxy, endpoint, namespace):
        self._cluster, self._engines, self._proxy = cluster, engines, proxy
        self._endpoint = endpoint
        self._lease = lease(namespace)
        self._lease_option = ("--lease", namespace)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        assert [(r.method, r.path) for r in self._proxy.requests if r.status == 403] == []

    def install(self, rules, *, has_lease=True):
        options = ("--leader-elect", *self._lease_option) if has_lease else ()
        self._path = self.write(rules)
        self._roles = with_printed_roles(
            self._cluster, self._engines, self._proxy, self._path, *options
        )
        return self

    def write(self, rules):
        return self._engines.write(rules, "rules.yaml")

    def reload(self, replica, rules):
        self.write(rules)
        replica.process.signal(signal.SIGHUP)

    def start(self):
        options, env = (*LISTEN, "--log-format", "json", "-v"), {"ENDPOINT": self._endpoint.url}
        return Replica(self._roles.start(*options, env=env, watches=0)).wait_until_watching()

    def crash(self, replica):
        """SIGKILL. The Lease then runs out after 1 s, not 15."""
        replica.process.kill()
        if self._cluster.get(self._lease):
            self._cluster.patch(self._lease, {"spec": {"leaseDurationSeconds": 1}})

    def command(self, words):
        where = " ".join([*self._lease_option, "--kubeconfig", str(self._cluster.kubeconfig)])
        return run_offline(self._path.parent, f"{words} {where}")

    def status(self, rule):
        rules = json.loads(self.command("status -o json").stdout)["rules"]
        return next(each for each in rules if each["name"] == rule)

    def wait_for_save(self):
        """Until the Lease has a state from after this call."""
        requests, path = self._proxy.requests, self._cluster.path(self._lease)
        seen = len(requests)

        def saves():
            puts = (r for r in requests[seen:] if (r.method, r.path) == ("PUT", path))
            return [r for r in puts if r.status == 200 and STATE.encode() in r.body]

        wait_for(saves)

    def called(self, status=200):
        """The names of the objects whose calls got this answer."""
        calls = (call for call in list(self._endpoint.requests) if call.status == status)
        return sorted(call.json["target"]["name"] for call in calls)

    def wait_for_refusals(self, replica, names):
        __tracebackhide__ = True
        replica.wait_for(lambda: set(self.called(503)) >= set(names))


def _name_in(line):
    """A gap has no object."""
    return line.get("object", "").rpartition("/")[2]
