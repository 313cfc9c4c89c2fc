"""The example alerts in a real Prometheus. tests/live/deploy checks that their series exist."""

import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
import yaml

from tests.support.deploy import ROOT, install_tools, reserve_address
from tests.support.waiting import wait_for

ALERTS = ROOT / "deploy/alerts.yaml"
LOST = 'lost_events_total{rule="a"}'
HEALTHY = {
    "leader": 1,
    'watch_state{rule="a",state="watching"}': 1,
    'watch_state{rule="a",state="failing"}': 0,
    'actions_total{rule="a",outcome="done"}': 0,
    'actions_total{rule="a",outcome="failed"}': 0,
    'failing_objects{rule="a"}': 0,
    'queue_depth{rule="a"}': 5,
    'slowdowns_total{rule="a"}': 0,
    "reload_failing": 0,
    'rule_paused{rule="a"}': 0,
    'requests_total{code="401"}': 9,
    'requests_total{code="503"}': 0,
    'oldest_waiting_delivery_seconds{rule="a"}': 900,
    "expired_deliveries_total": 0,
    LOST: 0,
    "process_start_time_seconds": 0,
}
TROUBLES = {
    "EventrulesHasNoLeader": {"leader": 0},
    "EventrulesRuleIsNotWatching": {'watch_state{rule="a",state="failing"}': 1},
    "EventrulesActionsFail": {'actions_total{rule="a",outcome="failed"}': 1},
    "EventrulesObjectsAreStuck": {'failing_objects{rule="a"}': 1},
    "EventrulesBacklog": {'queue_depth{rule="a"}': 101},
    "EventrulesRuleIsSlowed": {'slowdowns_total{rule="a"}': 1},
    "EventrulesRulesAreBad": {"reload_failing": 1},
    "EventrulesRuleIsPaused": {
        'rule_paused{rule="a"}': 1,
        'watch_state{rule="a",state="watching"}': 0,
        'watch_state{rule="a",state="paused"}': 1,
        'failing_objects{rule="a"}': 1,
        'queue_depth{rule="a"}': 101,
    },
    "EventrulesEventsWereLost": {LOST: 1},
    "EventrulesRequestsAreNotStored": {'requests_total{code="503"}': 1},
    "EventrulesDeliveriesWait": {'oldest_waiting_delivery_seconds{rule="a"}': 901},
    "EventrulesDeliveriesExpired": {"expired_deliveries_total": 1},
}


@contextmanager
def serving(pages):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            series = pages.get(self.path[1:])
            self.send_response(200 if series else 503)
            self.end_headers()
            for name, value in (series or {}).items():
                self.wfile.write(f"eventrules_{name} {value}\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def prometheus(folder, target, pages, alerts=ALERTS):
    """Gives a function for queries. A page's name is its job, or that and `/REPLICA`."""
    labels = [{"__metrics_path__": f"/{p}", "job": p.split("/")[0], "pod": p} for p in pages]
    targets = [{"targets": [target], "labels": each} for each in labels]
    settings = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(alerts)],
        "scrape_configs": [{"job_name": "all", "static_configs": targets}],
    }
    (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
    reservation, address = reserve_address()

    def query(expression):
        assert server.poll() is None
        try:
            with urllib3.connection_from_url(f"http://{address}", retries=False) as pool:
                reply = pool.request("GET", "/api/v1/query", fields={"query": expression})
        except urllib3.exceptions.HTTPError:
            return []
        return [e["metric"] for e in reply.json()["data"]["result"]] if reply.status == 200 else []

    program = install_tools("prometheus", ["prometheus==2.34.0"]) / "prometheus"
    with subprocess.Popen([program, f"--web.listen-address={address}"], cwd=folder) as server:
        try:
            yield query
        finally:
            server.kill()
            reservation.close()


def test_each_alert_is_raised_by_its_own_trouble_in_one_of_several_installations(tmp_path):
    pages = dict.fromkeys([*TROUBLES, "EventrulesDown", "well/leader"], HEALTHY)
    pages |= dict.fromkeys(["well/standby", "well/leaving"], HEALTHY | {"leader": 0})
    [group] = yaml.safe_load(ALERTS.read_text())["groups"]
    with serving(pages) as target, prometheus(tmp_path, target, pages) as query:

        def raised():
            return {(each["alertname"], each.get("job")) for each in query("ALERTS")}

        wait_for(lambda: len(query("eventrules_leader")) == len(pages))
        wait_for(lambda: not raised())

        pages |= {name: HEALTHY | trouble for name, trouble in TROUBLES.items()}
        del pages["EventrulesDown"], pages["well/leaving"]
        expected = {(name, name) for name in [*TROUBLES, "EventrulesDown"]}
        wait_for(lambda: raised() == expected)

        pages.clear()
        wait_for(lambda: ("EventrulesIsMissing", None) in raised())
    assert {each["alert"] for each in group["rules"]} == {*dict(expected), "EventrulesIsMissing"}


def test_a_loss_is_raised_even_if_no_scrape_saw_the_count_rise(tmp_path):
    (hurried := tmp_path / "alerts.yaml").write_text(ALERTS.read_text().replace("15m", "5s"))
    pages = {"new": None} | dict.fromkeys(["old", "more", "restarted"], HEALTHY | {LOST: 1})
    with serving(pages) as target, prometheus(tmp_path, target, pages, hurried) as query:

        def raised():
            return {each["job"] for each in query('ALERTS{alertname="EventrulesEventsWereLost"}')}

        def wait_for_alerts(*jobs):
            seen = set()  # They are brief, and need not overlap.
            wait_for(lambda: seen.update(raised()) or seen == set(jobs))

        wait_for_alerts("old", "more", "restarted")
        wait_for(lambda: not raised())

        pages["new"] = HEALTHY | {LOST: 1}
        pages["more"] = HEALTHY | {LOST: 2}
        pages["restarted"] = HEALTHY | {LOST: 1, "process_start_time_seconds": time.time()}
        wait_for_alerts("new", "more", "restarted")
