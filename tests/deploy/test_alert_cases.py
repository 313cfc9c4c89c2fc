"""promtool checks the example alerts, and plays alert_cases.yaml through them."""

from pathlib import Path

import yaml

from tests.support.deploy import ROOT
from tests.support.promtool import promtool

ALERTS = ROOT / "deploy/alerts.yaml"
CASES = Path(__file__).with_name("alert_cases.yaml")


def alert_names():
    groups = yaml.safe_load(ALERTS.read_text())["groups"]
    return [rule["alert"] for group in groups for rule in group["rules"]]


def test_the_rules_are_valid():
    assert f"SUCCESS: {len(alert_names())} rules found" in promtool("check", "rules", ALERTS)


def test_the_cases_pass():
    assert "SUCCESS" in promtool("test", "rules", CASES)


def test_every_alert_has_a_firing_case_and_a_quiet_one():
    covered = {
        (check["alertname"], "firing" if check["exp_alerts"] else "quiet")
        for case in yaml.safe_load(CASES.read_text())["tests"]
        for check in case["alert_rule_test"]
    }
    assert covered == {(name, kind) for name in alert_names() for kind in ("firing", "quiet")}
