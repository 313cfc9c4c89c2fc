"""The engines: two replicas that get killed, and a steady one that lives through it all."""

import json
import re
import time
from collections import defaultdict
from pathlib import Path

from eventrules.service.lease_state import STATE
from tests.soak.counters import APART, TOGETHER
from tests.soak.delivery_rules import delivery_rules
from tests.soak.direct import NAMESPACE
from tests.soak.ledger import TOLERATION
from tests.soak.step_rules import STEP_RULES
from tests.support.engine import Process
from tests.support.operations import LISTEN, Listener, holder_of, lease, log_lines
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
_LISTED = '"listed", "resource": "pods"'
FIRING_METRICS = ("matches_total", "firings_total", "open_firings")


class Fleet:
    """`account` is a `Replicas`. A new replica takes its webhooks on the port of the old one."""

    def __init__(self, engines, account, cluster, url, ports, steady_kubeconfig):
        self._engines, self._account, self._cluster, self._url = engines, account, cluster, url
        self.edits = []  # The Unix time of each.
        self._rules = engines.write(self._rules_text(), "replicas.yaml")
        steady_rules = engines.write(APPENDING.replace("NAME", "steady"), "steady.yaml")
        account.grant(self._rules, str(steady_rules), "--leader-elect", "--lease", LEASE)
        self._ports = {}  # By each replica that there has been.
        self.steady = engines.spawn(steady_rules, *LISTEN, kubeconfig=steady_kubeconfig)
        self.replicas = [self._replica(port) for port in ports]
        self.steady.wait_for_log(" listed ")
        self.leader().wait_for_log(_LISTED)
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
        for step in ('"leading"', _LISTED):
            standby.wait_for(lambda step=step: step in standby.stderr[seen:])
            seconds.append(time.monotonic() - began)
        assert leader.wait().status in (0, -signal), leader.stderr
        self.replicas = [standby, self._replica(self._ports[leader])]
        return seconds

    def edit_rules(self):
        """Returns once both replicas have reloaded them."""
        self.standby()
        reloads = [each.stderr.count("rules reloaded") for each in self.replicas]
        self.edits.append(time.time())
        self._engines.write(self._rules_text(), "edited.yaml").replace(self._rules)
        for replica, count in zip(self.replicas, reloads, strict=True):
            replica.wait_for_log("rules reloaded", count + 1)

    def command(self, verb):
        """`pause` or `resume`. Either fails while there is no leader to obey it."""
        kubeconfig = self._cluster.control_plane.kubeconfig
        options = ("--all", "--lease", LEASE, "-n", "default", "--kubeconfig", kubeconfig)
        wait_for(lambda: Process(verb, *options).wait().status == 0, timeout=180)

    def unbalanced_metrics(self):
        """Of the rules that have an open firing, or whose matches are not all counted as ended."""
        found = []
        for engine in (self.steady, *self.replicas):
            if "standing by" in engine.stderr.partition("lost the Lease")[2]:
                continue  # Another leader has taken over its open firings.
            rules = defaultdict(lambda: dict.fromkeys(FIRING_METRICS, 0))
            for sample in Listener(engine).samples():
                if (name := sample.name.removeprefix("eventrules_")) in FIRING_METRICS:
                    rules[sample.labels["rule"]][name] += int(sample.value)
            found += [f"{rule}: {each}" for rule, each in rules.items() if not is_balanced(**each)]
        return found

    def check(self):
        for each in (self.steady, *self.replicas):
            assert each.status is None, f"an engine ended by itself:\n{each.stderr[-3000:]}"

    def memory(self):
        """Resident MiB: of the steady engine, and of the larger replica."""
        return _resident(self.steady), max(map(_resident, self.replicas))

    def log(self):
        """Of every replica that there has been. Each line names the term of its leader.

        A process forgets what it has not saved when another leads between two of its terms.
        """
        lines = [
            {**line, "process": number}
            for number, replica in enumerate(self._ports)
            for line in log_lines(replica)
        ]
        terms, leader = {}, None
        for line in sorted(lines, key=lambda line: line["time"]):
            if line["message"] == "leading" and line["process"] != leader:
                leader = line["process"]
                terms[leader] = line["time"]
            line["term"] = terms.get(line["process"])
        return lines

    def _rules_text(self):
        rules = [RECIPE.read_text(), APPENDING.replace("NAME", "append")]
        rules += [REPORTING % {**each, "url": self._url} for each in REPORTERS]
        rules += [each.text(self._url, len(self.edits)) for each in STEP_RULES]
        return "---".join(rules + delivery_rules(self._url))

    def _has_saved(self):
        annotations = self._cluster.get(lease(LEASE))["metadata"]["annotations"]
        rules = json.loads(annotations[STATE])["rules"]
        return all(rules.get(each["name"], {}).get("replay") for each in REPORTERS)

    def _replica(self, port):
        options = ("--leader-elect", "--lease", LEASE, "--log-format", "json", "-v", *LISTEN)
        replica = self._account.spawn(self._rules, *options, "--webhooks", f"127.0.0.1:{port}")
        self._ports[replica] = port
        return replica


def is_balanced(matches_total, firings_total, open_firings):
    return matches_total == firings_total and not open_firings


def _leads_as(process, holder):
    changes = re.findall(r'"leading".*"identity": ?"([^"]+)|lost the Lease', process.stderr)
    return bool(holder) and changes[-1:] == [holder]


def _resident(process):
    try:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    except OSError:
        return 0.0  # It has just been killed.
    return int(found[1]) / 1024 if found else 0.0
