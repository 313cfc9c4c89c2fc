"""Makes the pods for the rules of several steps, interferes midway, and sees which steps ran.

The endpoint refuses a pod's call for a while, so that each fault meets firings that have begun.
"""

import itertools
import math
import time
from collections import defaultdict
from datetime import datetime

from eventrules.planning.label import MARK_PREFIX
from tests.soak.agenda import Agenda
from tests.soak.direct import NAMESPACE, PODS, insist
from tests.soak.firing_ledger import Firing
from tests.soak.step_rules import OPT_OUT, STEP_RULES, TICK_SECONDS
from tests.support.cleanup import AT_ONCE
from tests.support.cluster import pod
from tests.support.waiting import wait_for

LABEL = "steps"
PODS_PER_SECOND = 3
_REFUSED_SECONDS = (0, 1, 3, 6)
_EVERY_REVISION = 10**6
# Longer than a tick. No call comes for a firing that was dropped or lost.
_AWAITED_SECONDS = TICK_SECONDS + 5


class StepPods:
    def __init__(self, cluster, receiver, edits, random):
        """`edits` has the time of each edit of the rules so far."""
        self._cluster, self._receiver, self._edits, self._random = cluster, receiver, edits, random
        self._agenda = Agenda()
        self._firings = {}  # By the pod's name.
        self._revisions = {}  # The last that matches the pod.
        self._burst = 0

    def run(self, stopped):
        self._agenda.add(self._births())
        self._agenda.run(stopped)
        self._receiver.refused.clear()

    def burst(self, count):
        """Returns once they are all made."""
        self._burst = count
        wait_for(lambda: not self._burst, timeout=300)

    def firings(self, writes):
        """After `run`. `writes` are the engines', from the audit log."""
        listed = insist(self._cluster, "GET", f"{PODS}?labelSelector={LABEL}", None, 200)
        pods = {each["metadata"]["name"]: each["metadata"] for each in listed["items"]}
        for step, name, at in self._receiver.steps():
            if step not in (firing := self._firings[name]).ran:  # A crash may repeat it.
                firing.ran.add(step)
                firing.finished = at
        written = defaultdict(list)
        for write in writes:
            written[write.pod].append(write)
        for name, firing in self._firings.items():
            _note_pod(firing, pods.get(name))
            _note_writes(firing, written[name])
            firing.excluded = min(self._edits[self._revisions[name] :], default=math.inf)
        return list(self._firings.values())

    def _births(self):
        for number, rule in enumerate(itertools.cycle(STEP_RULES)):
            self._agenda.add(self._live(rule, f"{rule.name}-{number}"))
            self._burst = max(self._burst - 1, 0)
            yield 0 if self._burst else 1 / PODS_PER_SECOND

    def _live(self, rule, name):
        self._receiver.refused.add(name)
        firing = self._firings[name] = self._create(rule, name)
        if rule.event == "UPDATE":
            self._patch(name, annotations={"state": "due"})
        elif rule.event == "DELETE":
            insist(self._cluster, "DELETE", f"{PODS}/{name}", AT_ONCE, 200, 404)
        deadline = time.monotonic() + _AWAITED_SECONDS
        while name not in self._receiver.called and time.monotonic() < deadline:
            yield 0.2
        yield self._random.choice(_REFUSED_SECONDS)
        began, choice = time.time(), self._random.choice(["nothing", "edit", "opt out"])
        if choice == "edit":
            self._patch(name, annotations={"note": "This ends no match."})
        elif choice == "opt out" and (metadata := self._patch(name, labels={OPT_OUT: "true"})):
            firing.opted_out, firing.is_opt_out_late = began, "deletionTimestamp" in metadata
        self._receiver.refused.discard(name)

    def _create(self, rule, name):
        revision = self._random.choice([len(self._edits), _EVERY_REVISION])
        self._revisions[name] = revision
        state = "new" if rule.event == "UPDATE" else "due"
        manifest = pod(name, NAMESPACE, {LABEL: ""}, {"state": state, "revision": str(revision)})
        began = time.time()
        insist(self._cluster, "POST", PODS, manifest, 201, 409)
        return Firing(rule, name, began)

    def _patch(self, name, **metadata):
        """Returns the pod's metadata, or None if it is gone."""
        reply = insist(self._cluster, "PATCH", f"{PODS}/{name}", {"metadata": metadata}, 200, 404)
        return reply["metadata"] if reply["kind"] == "Pod" else None


def _note_pod(firing, metadata):
    keys = [*metadata["annotations"], *metadata["labels"]] if metadata else []
    firing.is_marked = any(key.startswith(MARK_PREFIX) for key in keys)
    if metadata is None:
        if firing.rule.event != "DELETE":
            firing.ran.add("delete")
        return
    annotations = metadata["annotations"]
    firing.ran |= annotations.keys() & {"first", "last"}
    if firing.rule.event == "SCHEDULE" and "first" in annotations:
        firing.tick = datetime.fromisoformat(annotations["first"]).timestamp()
        firing.made = datetime.fromisoformat(metadata["creationTimestamp"]).timestamp()


def _note_writes(firing, writes):
    """Of a firing whose `finished` is the time of its call."""
    last_step = firing.rule.steps[-1]
    if last_step == "delete" and any(each.verb == "patch" for each in writes):
        firing.ran.add("first")  # The pod that showed it may be gone.
    if last_step != "call":  # Also the label of a drop, which makes no call.
        later = (each.time for each in writes if each.time > firing.finished)
        firing.finished = min(later, default=firing.finished)
