"""What `status`, `pause` and the metrics show of rules with no object."""

import json
import time
from datetime import datetime

import pytest

from tests.support.deliveries import post, schedule_rule, webhook_rule
from tests.support.engine import Process
from tests.support.operations import LEASES, Listener
from tests.support.proxy import Respond
from tests.support.waiting import wait_for

SAY = {"log": "hello"}


class Operator:
    def __init__(self, cluster, namespace):
        self._options = ("-n", namespace, "--kubeconfig", cluster.kubeconfig)

    def run(self, *arguments):
        return Process(*arguments, *self._options).wait()

    def wait_for_status(self, holds):
        """`holds` gets the JSON, with the rules by name."""

        def status():
            found = json.loads(self.run("status", "-o", "json").stdout)
            found["rules"] = {each["name"]: each for each in found["rules"]}
            return found["rules"] and holds(found) and found

        return wait_for(status)


@pytest.fixture
def operator(cluster, replicas):
    return Operator(cluster, replicas.namespace)


def test_each_replica_counts_its_own_answers_and_all_see_what_waits(replicas, operator, engines):
    daily = schedule_rule({"cron": "0 8 * * *", "timeZone": "Asia/Tokyo"}, SAY, name="daily")
    path = replicas.grant(webhook_rule(SAY) + daily)
    leader, standby = replicas.lead(path), replicas.stand_by(path)
    assert operator.run("pause", "--all").stderr.splitlines() == [
        "daily: a tick whose deadline passes in the pause is lost. The engine's log says which.",
        "r: its requests wait until you resume it. If they fill half the inbox, /hook answers 503.",
    ]
    assert [post(leader).status, post(leader, path="/private").status] == [202, 404]
    assert [post(standby).status, post(standby, token="wrong").status] == [202, 401]

    found = operator.wait_for_status(
        lambda found: (
            found["inbox"]["waiting"] == 2 and found["rules"]["r"]["source"]["oldestSeconds"]
        )
    )
    assert found["leaderAnswers"] == {"202": 1, "404": 1}
    assert found["rules"]["r"]["source"].items() >= {("path", "/hook"), ("waiting", 2)}
    tick = found["rules"]["daily"]["source"]
    assert (tick["schedule"], tick["nextTick"][10:]) == ("0 8 * * * (Asia/Tokyo)", "T23:00:00Z")
    assert -60 < datetime.fromisoformat(tick["nextTick"]).timestamp() - time.time() <= 86400
    for replica, answers in ((leader, {"202": 1, "404": 1}), (standby, {"202": 1, "401": 1})):
        metrics = Listener(replica)
        metrics.wait_for("waiting_deliveries", 2, rule="r")
        counted = [each for each in metrics.samples() if each.name == "eventrules_requests_total"]
        assert {each.labels["code"]: each.value for each in counted if each.value} == answers
        assert metrics.value("oldest_waiting_delivery_seconds", rule="r") >= 1
        assert metrics.value("inbox_deliveries", state="waiting") == 2
        assert (
            metrics.value("inbox_bytes", state="waiting") == found["inbox"]["waitingBytes"] > 2048
        )
        assert metrics.value("inbox_max_bytes") == found["inbox"]["maxBytes"] == 32 * 2**20
        assert b"private" not in metrics.get("/metrics").data

    engines.write(daily, path.name)
    operator.wait_for_status(lambda found: found["inbox"].get("unclaimed") == {"r": 2})
    engines.write(webhook_rule(SAY), path.name)
    operator.run("resume", "--all")
    Listener(standby).wait_for("inbox_deliveries", 0, state="waiting")
    assert Listener(standby).value("inbox_deliveries", state="finished") >= 2


def test_requests_cause_no_write_of_the_lease(replicas, proxy, endpoint):
    made = {"generateName": "made-", "namespace": "$NS"}
    make = {"create": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": made}}
    engine = replicas.lead(webhook_rule(make, {"http": {"url": endpoint.url}}))
    before, began = len(proxy.writes(LEASES)), time.monotonic()
    for count in range(1, 31):
        assert post(engine).status == 202
        engine.wait_for_actions(count, trigger="http")
    assert len(proxy.writes(LEASES)) - before <= (time.monotonic() - began) / 2 + 1


def test_a_rule_says_what_keeps_its_deliveries_away(replicas, operator, proxy):
    unset = webhook_rule(SAY, name="unset", path="/b", auth={"github": {"fromEnv": "NO_SUCH"}})
    engine = replicas.lead(webhook_rule(SAY) + unset + schedule_rule("@every 2s", SAY, name="t"))

    def wait_for_states(**states):
        found = operator.wait_for_status(
            lambda found: {name: each["state"] for name, each in found["rules"].items()} == states
        )
        assert all(
            Listener(engine).value("watch_state", rule=r, state=s) for r, s in states.items()
        )
        return {name: each["lastError"] for name, each in found["rules"].items()}

    refusing = proxy.inject(Respond(400), "POST", "/controllerrevisions", times=None)
    errors = wait_for_states(r="watching", unset="waiting", t="failing")
    assert errors["unset"] == "it accepts no request: the environment variable NO_SUCH is not set"
    assert errors["t"] == "cannot store its tick; the leader's log says why"
    refusing.remove()
    wait_for_states(r="watching", unset="waiting", t="watching")

    proxy.inject(Respond(500), "GET", "/controllerrevisions", times=None)
    proxy.cut_watches()
    errors = wait_for_states(r="failing", unset="waiting", t="failing")
    assert errors["r"].startswith("cannot read the inbox: the API server answered 500")


def test_a_rule_waits_for_the_flag_that_it_needs(replicas, operator):
    path = replicas.grant(webhook_rule(SAY) + schedule_rule("@daily", SAY, name="t"))
    alone = replicas.spawn(path, "--listen", "127.0.0.1:0")
    for rule, flag in (("r", "--webhooks HOST:PORT and --leader-elect"), ("t", "--leader-elect")):
        Listener(alone).wait_for("watch_state", 1, rule=rule, state="waiting")
        alone.wait_for_log(f"run with {flag}")

    replicas.spawn(path, "--leader-elect")
    found = operator.wait_for_status(lambda found: found["rules"]["r"]["state"] == "waiting")
    assert found["rules"]["r"]["lastError"].endswith("run with --webhooks HOST:PORT")
