"""Replicas that hand a Lease to each other, under the Roles that release 0.1.0 printed.

The Roles name their namespaces: rules may patch ConfigMaps in `updated`, and only list and watch
them in `deleted`. The rules report each event to an endpoint, so tests see what a user would.
"""

import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from tests.support.engine_rules import Maps, rule
from tests.support.operations import LISTEN, Listener, lease
from tests.support.waiting import wait_for
from tests.upgrade.release import CHANGES, FOLDER, Release

RELEASE = Release(FOLDER / "0.1.0")
# Spelt out, since the product's own constants could change unnoticed.
STATE = "eventrules.io/state"
PAUSED = "paused.eventrules.io/"
LEASE = lease("eventrules")
LOSS = "events were lost"
NOTE_OLD_VALUE = {"patch": {"metadata": {"annotations": {"was": "{{ oldObject.data.value }}"}}}}
_MARKER = "marker-"


def reporting(name, events, namespace, *before, watch=None, **keys):
    """A rule that runs the triggers `before`, and then calls the endpoint."""
    old = "{{ oldObject.data.value }}>" if events == "UPDATE" else ""
    body = {
        "rule": name,
        "name": "{{ object.metadata.name }}",
        "value": old + "{{ object.data.value }}",
    }
    call = {"http": {"url": {"fromEnv": "ENDPOINT"}, "body": body}}
    watch = {"namespaces": [namespace], **(watch or {})}
    return rule(*before, call, name=name, events=events, watch=watch, **keys)


def on_update(name="updated", *before, **keys):
    return reporting(name, "UPDATE", "updated", *before, **keys)


def on_delete(name="deleted", *before, **keys):
    return reporting(name, "DELETE", "deleted", *before, **keys)


def on_add(name="added", **keys):
    return reporting(name, "ADD", "updated", **keys)


BOTH = on_update() + on_delete()


def deleting_pods(**keys):
    """Needs the Roles of `finished-pods`."""
    watch = {"resource": "pods", "namespaces": ["deleted"]}
    return rule({"delete": {}}, name="sweep", watch=watch, label=False, **keys)


class Site:
    """The cluster, the engines and the endpoint of one test."""

    def __init__(self, cluster, engines, proxy, endpoint):
        self._cluster, self._engines, self._endpoint = cluster, engines, endpoint
        self.updated = Maps(cluster, cluster.new_namespace("updated"))
        self.deleted = Maps(cluster, cluster.new_namespace("deleted"))
        self.user = cluster.user([])
        self._kubeconfig = proxy.kubeconfig_for(self.user)
        self._markers = count()
        self.grant(CHANGES)

    def grant(self, rule_file):
        """Adds the Roles that the release printed for one of its rule files."""
        account = {key: self.user.service_account["metadata"][key] for key in ("name", "namespace")}
        subjects = [{"kind": "ServiceAccount", **account}]
        manifests = RELEASE.roles(rule_file)
        for each in manifests:
            self._cluster.create({**each, "subjects": subjects} if "subjects" in each else each)
        for each in manifests:
            self.user.wait_until_granted(each.get("rules", []), each["metadata"].get("namespace"))

    # Replicas.

    def run(self, rules, *options):
        settings = {"kubeconfig": self._kubeconfig, "env": {"ENDPOINT": self._endpoint.url}}
        return self._engines.spawn(rules, *options, **settings)

    def spawn(self, rules):
        return self.run(rules, "--leader-elect", *LISTEN)

    def lead(self, rules):
        return wait_until_watching(self.spawn(rules))

    def stand_by(self, rules):
        standby = self.spawn(rules)
        standby.wait_for_log("standing by")
        return standby

    def roll(self, leader, rules):
        """One step of a rolling upgrade. Returns the next leader."""
        standby = self.stand_by(rules)
        stop(leader)
        return wait_until_watching(standby)

    # Objects and events.

    def create(self, *names):
        for name in names:
            self.updated.create(name, value="0")
            self.deleted.create(name, value="0")

    def change(self, *names):
        """An UPDATE in one namespace, and a DELETE in the other."""
        for name in names:
            self.updated.set(name, value="1")
            self.deleted.delete(name)

    def calls(self, rule, status=200):
        answered = (call for call in list(self._endpoint.requests) if call.status == status)
        return [call for call in answered if call.json["rule"] == rule and not _is_marker(call)]

    def names(self, rule, status=200):
        return sorted(call.json["name"] for call in self.calls(rule, status))

    def values(self, rule):
        """Such as `a 0>1` for an UPDATE, and `a 0` for any other event."""
        return sorted("{name} {value}".format(**call.json) for call in self.calls(rule))

    def settle(self, leader, rules=("updated", "deleted")):
        """Returns when these rules have caught up, so that an event that is absent stays so."""
        __tracebackhide__ = True
        marker = f"{_MARKER}{next(self._markers)}"
        self.create(marker)
        self.change(marker)

        def have_reported():
            calls = [call.json for call in list(self._endpoint.requests)]
            return {call["rule"] for call in calls if call["name"] == marker} >= set(rules)

        leader.wait_for(have_reported)
        wait_until_idle(leader, rules)

    def finish(self, leader, rules=("updated", "deleted")):
        self.settle(leader, rules)
        return stop(leader)

    # The Lease.

    def lease(self):
        return self._cluster.get(LEASE)

    def annotations(self):
        return (self.lease() or LEASE)["metadata"].get("annotations", {})

    def annotate(self, annotations):
        self._cluster.patch(LEASE, {"metadata": {"annotations": annotations}})

    def state(self):
        return json.loads(self.annotations().get(STATE, "{}"))

    def saved(self, rule):
        return self.state().get("rules", {}).get(rule, {})

    def wait_for_renewal(self):
        before = self.lease()["spec"]["renewTime"]
        wait_for(lambda: self.lease()["spec"]["renewTime"] != before)


class Load:
    """Ten updates and ten deletions a second, each of an object of its own, until the exit."""

    PER_SECOND = 10
    _AHEAD = 20  # So a long gap has both objects from before it, and objects that are new in it.
    _AT_MOST = 3000

    def __init__(self, site):
        self.names = []
        self._site = site
        self._stopped = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self):
        self._site.create(*map(self._name, range(self._AHEAD)))
        self._running = self._thread.submit(self._run)
        return self

    def __exit__(self, *exception):
        self._stopped.set()
        self._thread.shutdown()
        self._running.result()

    def go_on(self, seconds):
        """Waits for that many seconds' worth of changes."""
        wanted = len(self.names) + seconds * self.PER_SECOND
        wait_for(lambda: len(self.names) >= wanted or self._running.done())

    def lost(self, rule):
        return sorted(set(self.names) - set(self._site.names(rule)))

    def repeated(self, rule):
        return [name for name, times in Counter(self._site.names(rule)).items() if times > 1]

    def _run(self):
        start = time.monotonic()
        for number in range(self._AT_MOST):
            if self._stopped.wait(start + number / self.PER_SECOND - time.monotonic()):
                return
            self._site.change(self._name(number))
            self.names.append(self._name(number))
            self._site.create(self._name(number + self._AHEAD))

    @staticmethod
    def _name(number):
        return f"load-{number:04}"


def stop(replica):
    assert replica.stop().status == 0, replica.stderr
    return replica


def wait_until_watching(replica):
    """Until it leads, and the first list of each rule is in."""
    __tracebackhide__ = True
    listener = Listener(replica)

    def is_watching():
        samples = [s for s in listener.samples() if s.name == "eventrules_watch_state" and s.value]
        return samples and {each.labels["state"] for each in samples} <= {"watching", "paused"}

    replica.wait_for_log("leading")
    replica.wait_for(is_watching)
    return replica


def wait_until_idle(replica, rules):
    __tracebackhide__ = True
    for name in rules:
        Listener(replica).wait_for("queue_depth", 0, rule=name)


def lost_events(replica):
    """The metric, for the rules for which it is not 0."""
    samples = Listener(replica).samples()
    lost = (each for each in samples if each.name == "eventrules_lost_events_total" and each.value)
    return {each.labels["rule"]: each.value for each in lost}


def warnings_of(replica, text=""):
    return [line for line in replica.stderr.splitlines() if "WARN" in line and text in line]


def _is_marker(call):
    return call.json["name"].startswith(_MARKER)
