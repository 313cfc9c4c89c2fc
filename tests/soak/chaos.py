"""The faults, one after another, in a seeded order. Each waits until it has really struck."""

import signal
import time
from collections import Counter, defaultdict
from contextlib import contextmanager

from tests.soak.crashes import Span
from tests.soak.step_rules import PREFIX
from tests.support.proxy import CutBody, Expire, Hold, HoldReply, LoseReply, Respond
from tests.support.waiting import wait_for

# Past the timeouts of the Lease, of a watch's headers and of a write.
LONGEST_FAULT = 35
LARGEST_BURST = 200
_HOLD_SECONDS = 10
_HELD_WRITES = {
    "/pods/append-": ("PATCH", "DELETE"),
    f"/pods/{PREFIX}": ("PATCH", "DELETE"),
    "/configmaps": ("POST",),
}


class Chaos:
    def __init__(self, control_plane, proxy, fleet, step_pods, random, seconds):
        self._control_plane, self._proxy, self._fleet = control_plane, proxy, fleet
        self._step_pods, self._random, self._seconds = step_pods, random, seconds
        self._longest = min(LONGEST_FAULT, seconds / 15)
        self.struck = Counter()
        self.takeovers = defaultdict(list)
        self.pauses = []
        self.faults = {
            "leader killed": self._kill,
            "leader stopped": self._terminate,
            "API server restarted": self._restart_api_server,
            "watches expired": self._expire,
            "429": lambda: self._answer(Respond(429, "slow down", {"Retry-After": "1"})),
            "500": lambda: self._answer(Respond(500)),
            "stalls": self._stall,
            "cut replies": self._cut,
            "rules paused": self._pause,
            "rules edited": fleet.edit_rules,
            "overload": self._overload,
        }

    def run(self, announce):
        """Goes on until the time is up and each kind has had its turn."""
        end = time.monotonic() + self._seconds
        while True:
            for name in self._random.sample(list(self.faults), len(self.faults)):
                if time.monotonic() >= end and len(self.struck) == len(self.faults):
                    return
                announce(name)
                self.faults[name]()
                self.struck[name] += 1
                self._fleet.check()
                time.sleep(self._a_while() / 4)

    def _a_while(self):
        return self._longest * self._random.choice([0.05, 0.1, 0.2, 0.4, 1])

    def _kill(self):
        """At the worst moment: a write has landed, and its reply has not come."""
        self._fleet.standby()
        writes = wait_for(self._hold_writes, timeout=180)
        self.takeovers["SIGKILL"].append(self._fleet.replace_leader(signal.SIGKILL))
        for write in writes:
            write.release()

    def _hold_writes(self):
        """One of each kind, or none.

        After 429s, the first replies that are held can fill the leader's bound on requests in
        flight. Only successes raise that, so they are then let go for a while.
        """
        writes = {path: HoldReply() for path in _HELD_WRITES}
        # Not just the next one, whose sender may give up before it has landed.
        holding = [
            self._proxy.inject(write, method, path, times=None)
            for path, write in writes.items()
            for method in _HELD_WRITES[path]
        ]
        end = time.monotonic() + _HOLD_SECONDS
        are_held = all(each.arrived.wait(end - time.monotonic()) for each in writes.values())
        for injection in holding:
            injection.remove()
        if are_held:
            return list(writes.values())
        for write in writes.values():
            write.release()
        time.sleep(_HOLD_SECONDS / 2)
        return []

    def _terminate(self):
        self.takeovers["SIGTERM"].append(self._fleet.replace_leader(signal.SIGTERM))

    def _pause(self):
        began = time.time()
        self._fleet.command("pause")
        time.sleep(self._a_while())
        self._fleet.command("resume")
        self.pauses.append(Span(began, time.time()))

    def _overload(self):
        """The leader is frozen during a burst of pods, and then gets a tenth of its time."""
        leader = self._fleet.leader()
        with _frozen(leader):
            self._step_pods.burst(min(LARGEST_BURST, self._seconds))
            time.sleep(self._a_while() / 2)
        end = time.monotonic() + self._a_while()
        while time.monotonic() < end:
            time.sleep(0.05)
            with _frozen(leader):
                time.sleep(0.45)

    def _restart_api_server(self):
        self._control_plane.stop_api_server()
        time.sleep(self._a_while() / 2)
        self._control_plane.start_api_server()

    def _expire(self):
        expiry = self._proxy.inject(Expire(), path="/pods", watch=True, times=2)
        self._proxy.inject(Expire(), path="/controllerrevisions", watch=True, times=2)
        self._proxy.cut_watches()
        wait_for(lambda: expiry.hits, timeout=180)

    def _answer(self, fault):
        self._for_a_while(self._inject(fault, self._random.choice([None, None, "PATCH", "POST"])))

    def _stall(self):
        hold = self._random.choice([Hold, HoldReply])()
        self._proxy.pause_watches()
        self._for_a_while(self._inject(hold))
        hold.release()
        self._proxy.resume_watches()

    def _cut(self):
        creations = self._inject(LoseReply(), "POST")
        self._for_a_while(self._inject(LoseReply(), "PATCH"))
        creations.remove()
        self._for_a_while(self._inject(CutBody()))

    def _inject(self, fault, method=None):
        injection = self._proxy.inject(fault, method, times=None)
        if method is None and not isinstance(fault, Hold):
            self._proxy.cut_watches()  # Or the watches would never meet it.
        return injection

    def _for_a_while(self, injection):
        wait_for(lambda: injection.hits, timeout=180)
        time.sleep(self._a_while())
        injection.remove()


@contextmanager
def _frozen(process):
    process.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.signal(signal.SIGCONT)
