"""Creates and deletes the pods for the ADD rules."""

import itertools
import time

from tests.soak.counters import COUNTER
from tests.soak.direct import NAMESPACE, PODS, insist
from tests.soak.step_pods import LABEL
from tests.support.cleanup import AT_ONCE
from tests.support.cluster import pod

PODS_PER_SECOND = 10
MATCHING = ("livy-session-", "append-", "steady-")
FLEETING = "livy-session-fleeting-"
UNMATCHED = "other-"
_SWEEP_SECONDS = 3
# Longer than a takeover, so that the next leader lists handled pods and could repeat them.
_KEPT_SECONDS = 30


class Churn:
    def __init__(self, cluster, ledger, random):
        self._cluster, self._ledger, self._random = cluster, ledger, random
        self._created = {}  # When, for the pods that are still to be handled.
        self._handled = {}
        self.longest_wait = 0.0

    def run(self, stopped):
        next_sweep = next_pod = time.monotonic()
        for number in itertools.count():
            if stopped.wait(next_pod - time.monotonic()):
                return
            next_pod = max(next_pod + 1 / PODS_PER_SECOND, time.monotonic() - _SWEEP_SECONDS)
            [prefix] = self._random.choices([*MATCHING, FLEETING, UNMATCHED], [4, 2, 2, 1, 1])
            self._create(prefix, f"{prefix}{number}")
            if time.monotonic() >= next_sweep:
                self.sweep()
                next_sweep = time.monotonic() + _SWEEP_SECONDS

    def sweep(self):
        """Notes the state of each pod, and deletes those that were handled long enough ago."""
        items = insist(self._cluster, "GET", f"{PODS}?labelSelector=!{LABEL}", None, 200)["items"]
        now = time.monotonic()
        for item in items:
            name = item["metadata"]["name"]
            self._ledger.note(item)
            if name in self._created and self._ledger.copies[name]:
                self.longest_wait = max(self.longest_wait, now - self._created.pop(name))
            if name in self._created or name.startswith(COUNTER):
                continue
            if now - self._handled.setdefault(name, now) > _KEPT_SECONDS:
                self._delete(name)

    def _create(self, prefix, name):
        own = [{"key": "its-own", "operator": "Exists"}]
        insist(self._cluster, "POST", PODS, pod(name, NAMESPACE, tolerations=own), 201, 409)
        if prefix in MATCHING:
            self._ledger.matches.add(name)
            self._created[name] = time.monotonic()
        elif prefix == FLEETING:
            self._ledger.fleeting.add(name)
            self._delete(name)

    def _delete(self, name):
        last = insist(self._cluster, "DELETE", f"{PODS}/{name}", AT_ONCE, 200, 404)
        if last["kind"] == "Pod":
            self._ledger.note(last)
