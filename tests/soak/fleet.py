"""The engines: two replicas that get killed, and a steady one that lives through it all."""

import re
import time
from pathlib import Path

from tests.soak.churn import NAMESPACE
from tests.soak.ledger import TOLERATION
from tests.support.operations import LISTEN, holder_of
from tests.support.waiting import wait_for

RECIPE = Path(__file__).parents[2] / "rules" / "livy-tolerations.yaml"
LEASE = "soak"
# Unlike the recipe's patch, this one leaves a second copy if it is repeated.
APPENDING = f"""
name: NAME
watch: {{resource: pods, namespaces: [{NAMESPACE}]}}
filter: {{prefix: NAME-}}
triggers:
  - jsonPatch:
      - {{op: add, path: /spec/tolerations/-, value: {{key: {TOLERATION}, operator: Exists}}}}
"""


class Fleet:
    def __init__(self, engines, cluster):
        self._engines, self._cluster = engines, cluster
        self._rules = engines.write(
            f"{RECIPE.read_text()}---{APPENDING.replace('NAME', 'append')}", "replicas.yaml"
        )
        self.steady = engines.spawn(APPENDING.replace("NAME", "steady"), *LISTEN)
        self.replicas = [self._replica(), self._replica()]
        self.steady.wait_for_log(" listed ")
        self.leader().wait_for_log(" listed ")

    def leader(self):
        def find():
            self.check()
            holder = holder_of(self._cluster, LEASE)
            return next((each for each in self.replicas if _leads_as(each, holder)), None)

        return wait_for(find)

    def standby(self):
        """Waits until it is one."""
        leader = self.leader()
        [other] = [each for each in self.replicas if each is not leader]
        other.wait_for(lambda: re.search("standing by|leading", other.stderr))
        return other

    def replace_leader(self, signal):
        """Returns the seconds from the signal until the standby leads, and until it has listed."""
        standby, leader = self.standby(), self.leader()
        seen, began = len(standby.stderr), time.monotonic()
        leader.signal(signal)
        seconds = []
        for step in (" leading ", " listed "):
            standby.wait_for(lambda step=step: step in standby.stderr[seen:])
            seconds.append(time.monotonic() - began)
        self.replicas = [standby, self._replica()]
        assert leader.wait().status in (0, -signal), leader.stderr
        return seconds

    def check(self):
        for each in (self.steady, *self.replicas):
            assert each.status is None, f"an engine ended by itself:\n{each.stderr[-3000:]}"

    def memory(self):
        """Resident MiB: of the steady engine, and of the larger replica."""
        return _resident(self.steady), max(map(_resident, self.replicas))

    def _replica(self):
        return self._engines.spawn(self._rules, "--leader-elect", "--lease", LEASE, *LISTEN)


def _leads_as(process, holder):
    changes = re.findall(r"leading .*identity=(\S+)|lost the Lease", process.stderr)
    return bool(holder) and changes[-1:] == [holder]


def _resident(process):
    try:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    except OSError:
        return 0.0  # It has just been killed.
    return int(found[1]) / 1024 if found else 0.0
