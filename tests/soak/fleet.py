"""The engines: two replicas that get killed, and a steady one that lives through it all."""

import json
import re
import time
from pathlib import Path

from eventrules.service.lease_state import STATE
from tests.soak.counters import APART, TOGETHER
from tests.soak.direct import NAMESPACE
from tests.soak.ledger import TOLERATION
from tests.support.operations import LISTEN, holder_of, lease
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
REPORTING = """
name: %(name)s
watch: {resource: pods, namespaces: [$NS], events: [%(events)s]}
filter:
  prefix: %(prefix)s
  when: object.metadata.annotations.count != oldObject.metadata.annotations.count
triggers:
  - http:
      url: %(url)s
      body:
        event: "{{ event }}"
        pod: "{{ object.metadata.name }}"
        version: "{{ object.metadata.resourceVersion }}"
        count: "{{ to_number(object.metadata.annotations.count) }}"
        old_count: "{{? to_number(oldObject.metadata.annotations.count) }}"
"""
REPORTERS = [
    {"name": "updates", "events": "UPDATE", "prefix": APART},
    {"name": "deletions", "events": "DELETE", "prefix": APART},
    {"name": "changes", "events": "UPDATE, DELETE", "prefix": TOGETHER},
]


class Fleet:
    def __init__(self, engines, cluster, url, steady_kubeconfig):
        self._engines, self._cluster = engines, cluster
        rules = [RECIPE.read_text(), APPENDING.replace("NAME", "append")]
        rules += [REPORTING % {**each, "url": url} for each in REPORTERS]
        self._rules = engines.write("---".join(rules), "replicas.yaml")
        self._all_replicas = []
        self.steady = engines.spawn(
            APPENDING.replace("NAME", "steady"), *LISTEN, kubeconfig=steady_kubeconfig
        )
        self.replicas = [self._replica(), self._replica()]
        self.steady.wait_for_log(" listed ")
        self.leader().wait_for_log(" listed ")
        wait_for(self._has_saved)  # Until then the rules are new, and a new rule replays nothing.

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

    def logged(self, text):
        """The lines with this text, of every replica that there has been."""
        logs = (each.stderr.splitlines() for each in self._all_replicas)
        return sorted(line for lines in logs for line in lines if text in line)

    def _has_saved(self):
        annotations = self._cluster.get(lease(LEASE))["metadata"]["annotations"]
        rules = json.loads(annotations[STATE])["rules"]
        return all(rules.get(each["name"], {}).get("replay") for each in REPORTERS)

    def _replica(self):
        replica = self._engines.spawn(self._rules, "--leader-elect", "--lease", LEASE, *LISTEN)
        self._all_replicas.append(replica)
        return replica


def _leads_as(process, holder):
    changes = re.findall(r"leading .*identity=(\S+)|lost the Lease", process.stderr)
    return bool(holder) and changes[-1:] == [holder]


def _resident(process):
    try:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    except OSError:
        return 0.0  # It has just been killed.
    return int(found[1]) / 1024 if found else 0.0
