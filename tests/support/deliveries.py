"""Engines with a Lease and a port for webhooks, under the Roles that `rbac` prints."""

import json
import re
import shlex

import urllib3
import yaml

from tests.support.offline import run_offline
from tests.support.operations import LISTEN

WEBHOOKS = ("--webhooks", "127.0.0.1:0")
TOKEN = "a-token-for-the-tests"
BY_TOKEN = {"token": {"fromEnv": "HOOK_TOKEN"}}


def webhook_rule(*triggers, name="r", path="/hook", auth=BY_TOKEN, **keys):
    watch = {"webhook": {"path": path, "auth": auth}}
    return json.dumps({"name": name, "watch": watch, "triggers": triggers, **keys}) + "\n---\n"


def schedule_rule(schedule, *triggers, name="r", **keys):
    watch = {"schedule": schedule}
    return json.dumps({"name": name, "watch": watch, "triggers": triggers, **keys}) + "\n---\n"


def webhook_port(process):
    pattern = re.compile(r"taking requests.*?127\.0\.0\.1:(\d+)")
    return int(process.wait_for(lambda: pattern.search(process.stderr))[1])


def post(process, body=None, path="/hook", headers=None, token=TOKEN, method="POST"):
    """A body other than bytes is sent as JSON."""
    sent = {"Authorization": f"Bearer {token}"} if token else {}
    if not isinstance(body, bytes):
        body, sent["Content-Type"] = json.dumps(body or {}).encode(), "application/json"
    port = webhook_port(process)
    with urllib3.HTTPConnectionPool("127.0.0.1", port, retries=False, timeout=60) as pool:
        return pool.request(method, path, body=body, headers=sent | (headers or {}))


class Replicas:
    """They share one account, whose namespace holds their Lease and their inbox."""

    def __init__(self, cluster, engines, proxy):
        self._cluster, self._engines = cluster, engines
        self.user = cluster.user([])
        self.namespace = self.user.service_account["metadata"]["namespace"]
        self.kubeconfig = proxy.kubeconfig_for(self.user)
        config = json.loads(self.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = self.namespace
        self.kubeconfig.write_text(json.dumps(config))

    def grant(self, rules, *options):
        """Writes the rules, if they are text, and applies their Roles. Returns their path."""
        path = self._engines.write(rules, "rules.yaml") if isinstance(rules, str) else rules
        call = shlex.join(["rbac", str(path), "--service-account", self.user.name, *options])
        printed = run_offline(path.parent, call)
        assert printed.status == 0, printed.stderr
        manifests = list(yaml.safe_load_all(printed.stdout))
        for each in manifests:
            if self._cluster.request("GET", self._cluster.path(each))[0] == 200:
                self._cluster.replace(each)
            else:
                self._cluster.create(each)
        for each in manifests:
            self.user.wait_until_granted(each.get("rules", []), each["metadata"].get("namespace"))
        return path

    def spawn(self, path, *options, env=None):
        env = {"HOOK_TOKEN": TOKEN, **(env or {})}
        options = options or ("--leader-elect", *WEBHOOKS, *LISTEN)
        return self._engines.spawn(path, *options, kubeconfig=self.kubeconfig, env=env)

    def lead(self, rules, *options, env=None):
        leader = self.spawn(self.grant(rules), *options, env=env)
        leader.wait_for_log("listed resource=controllerrevisions.apps")
        return leader

    def stand_by(self, path, *options, env=None):
        standby = self.spawn(path, *options, env=env)
        standby.wait_for_log("standing by")
        return standby

    def deliveries(self):
        return self._cluster.list("apps/v1", "ControllerRevision", self.namespace)

    def unfinished(self):
        """The rules that deliveries still wait for."""
        return sorted(
            key.removeprefix("for.eventrules.io/")
            for labels in (each["metadata"]["labels"] for each in self.deliveries())
            for key in labels
            if key.startswith("for.") and key.replace("for.", "done.", 1) not in labels
        )
