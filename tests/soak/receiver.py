"""The endpoint that the rules call."""

import time
from collections import defaultdict

from tests.soak.event_ledger import Delivery
from tests.support.endpoint import Endpoint

# So that a leader often has unfinished events when a fault strikes.
_REFUSED_SHARE = 0.1


class Receiver(Endpoint):
    """Events come to `/`, deliveries to `/RULE`, and rules with several steps to `/STEP/POD`."""

    def __init__(self, random):
        super().__init__()
        self._random = random
        self._steps = []
        self.called = set()  # These two hold names of pods.
        self.refused = set()
        self.refuse(self._judge)

    def deliveries(self):
        """The events that it accepted."""
        return [
            Delivery(**call.json, key=call.headers["Idempotency-Key"])
            for call in self._accepted("/")
        ]

    def keys(self, rule):
        """Of the accepted calls of a rule with no object, by the id of the request or tick."""
        keys = defaultdict(set)
        for call in self._accepted(f"/{rule}"):
            keys[call.json["id"]].add(call.headers["Idempotency-Key"])
        return keys

    def steps(self):
        """The step, the pod and the time of each that it accepted."""
        return list(self._steps)

    def _accepted(self, path):
        """Less any that a kill cut short."""
        return [
            call
            for call in list(self.requests)
            if call.path == path
            and call.status == 200
            and len(call.body) == int(call.headers["Content-Length"])
        ]

    def _judge(self, call):
        """Returns true to refuse it."""
        is_refused = self._random.random() < _REFUSED_SHARE
        if call.path.count("/") == 1:
            return is_refused
        _, step, pod = call.path.split("/")
        if step == "call":
            self.called.add(pod)
            is_refused |= pod in self.refused
        if not is_refused:
            self._steps.append((step, pod, time.time()))
        return is_refused
