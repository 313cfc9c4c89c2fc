"""Makes the UPDATE and DELETE events: pods that count up in an annotation and are then deleted.

It never waits for an engine, so whole lives fall within a takeover or an outage.
"""

import itertools

from tests.soak.agenda import Agenda
from tests.soak.direct import NAMESPACE, PODS, insist, version_of
from tests.soak.event_ledger import Life
from tests.support.cleanup import AT_ONCE
from tests.support.cluster import pod

COUNTER = "counter-"
APART, TOGETHER = f"{COUNTER}apart-", f"{COUNTER}together-"  # A rule for each event, or one rule.
PODS_PER_SECOND = 2
# Up to more than a replay keeps apart, and fewer than the loop guard lets through.
_STEPS = (0, 1, 1, 2, 3, 12)
_PAUSES = (0, 0, 0.1, 1, 3, 20)


class Counters:
    def __init__(self, cluster, random):
        self._cluster, self._random = cluster, random
        self._newest = 0
        self.lives = {}  # By name.

    def run(self, stopped):
        agenda = Agenda()
        agenda.add(self._births(agenda))
        agenda.run(stopped)

    def _births(self, agenda):
        for number in itertools.count():
            name = f"{self._random.choice([APART, TOGETHER])}{number}"
            pauses = self._random.choices(_PAUSES, k=self._random.choice(_STEPS) + 1)
            agenda.add(self._live(name, pauses))
            yield 1 / PODS_PER_SECOND

    def _live(self, name, pauses):
        life = self.lives[name] = Life(self._create(name))
        for count, pause in enumerate(pauses[:-1], 1):
            yield pause
            # If it is sent twice, the second changes nothing and gives the version of the first.
            patch = {"metadata": {"annotations": {"count": str(count)}}}
            life.steps.append(self._note(self._insist("PATCH", name, patch, 200)))
        yield pauses[-1]
        life.deleted = self._delete(name)

    def _create(self, name):
        manifest = pod(name, NAMESPACE, annotations={"count": "0"})
        reply = insist(self._cluster, "POST", PODS, manifest, 201, 409)
        return self._note(reply if reply["kind"] == "Pod" else self._insist("GET", name, None, 200))

    def _delete(self, name):
        """Some replies name no version, or a restart takes them. Then: the earliest possible."""
        reply = self._insist("DELETE", name, AT_ONCE, 200, 404)
        return self._note(reply) if "resourceVersion" in reply["metadata"] else self._newest + 1

    def _note(self, reply):
        self._newest = version_of(reply)
        return self._newest

    def _insist(self, method, name, body, *fine):
        return insist(self._cluster, method, f"{PODS}/{name}", body, *fine)
