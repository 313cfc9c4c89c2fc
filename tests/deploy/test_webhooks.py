"""What the chart and the kustomize component add for rules with no object."""

import json
import os
import re

import pytest

from eventrules.engine.engine import FINISH_SECONDS
from eventrules.service.election import DEFAULT_TIMINGS
from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.deploy import BASE, chart, objects_in, only, pod_spec, rbac_of, tool
from tests.support.offline import run_offline
from tests.support.reviews import LOG, rule_text

WEBHOOK, SCHEDULE = webhook_rule(LOG), schedule_rule("@daily", LOG)
ON_PODS = rule_text(name="pods", within="a") + "\n---\n"
SECRET = "--set=envFrom[0].secretRef.name=hooks"
DRAIN_SECONDS = 10


@pytest.fixture
def printed(tmp_path):
    def run(rules, options):
        done = run_offline(tmp_path, f"rbac r.yaml {options}", {"r.yaml": rules})
        assert done.status == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def render(printed):
    def run(rules, *options, flags="", **settings):
        return chart(SECRET, *options, values=printed(rules, f"--helm-values {flags}"), **settings)

    return run


def template(objects):
    return only("Deployment", objects)["spec"]["template"]


def of_kind(kind, objects):
    return [each for each in objects if each["kind"] == kind]


@pytest.mark.parametrize(
    ("rules", "flags", "options", "has_port", "has_inbox", "replicas"),
    [
        (ON_PODS, "", [], False, False, 1),
        (WEBHOOK, "", [], True, True, 2),
        (WEBHOOK, "-n a", ["--set=replicas=1"], True, True, 1),
        (WEBHOOK, "--dry-run", [], True, False, 1),
        (WEBHOOK, "", ["--set=dryRun=true"], True, False, 1),
        (webhook_rule(LOG, dryRun=True), "", [], True, False, 2),
        (SCHEDULE, "", [], False, True, 1),
        (SCHEDULE, "--dry-run", [], False, False, 1),
    ],
    ids=["pods", "webhook", "-n", "dry run", "dry release", "dry rule", "schedule", "dry schedule"],
)
def test_only_what_a_rule_needs_is_added(
    render, rules, flags, options, has_port, has_inbox, replicas
):
    objects = render(rules, *options, flags=flags)
    [container] = pod_spec(objects)["containers"]
    assert ("--webhooks=:8081" in container["args"]) == has_port
    assert len(of_kind("Service", objects)) == has_port
    assert only("Deployment", objects)["spec"]["replicas"] == replicas
    assert len(of_kind("PodDisruptionBudget", objects)) == (replicas > 1)
    granting = [each for each in objects if "controllerrevisions" in str(each.get("rules"))]
    assert [each["metadata"]["namespace"] for each in granting] == ["eventrules"] * has_inbox


@pytest.mark.parametrize("rules", [WEBHOOK, SCHEDULE + ON_PODS])
def test_the_roles_are_the_printed_ones(printed, render, rules):
    roles = printed(rules, "--service-account=eventrules:eventrules")
    assert rbac_of(render(rules)) == rbac_of(objects_in(roles))


def test_the_pods_are_replaced_only_for_the_port_or_a_secret(render):
    other_secret = {"github": {"fromEnv": "OTHER"}}
    plain, hooked = render(ON_PODS), render(ON_PODS + WEBHOOK)
    assert template(render(ON_PODS + SCHEDULE)) == template(plain)
    assert template(render(WEBHOOK + webhook_rule(LOG, name="b", path="/b"))) == template(hooked)
    others = [render(webhook_rule(LOG, auth=auth)) for auth in ("none", other_secret)]
    mounted = {
        pod_spec(each)["volumes"][0]["configMap"]["name"] for each in (plain, hooked, *others)
    }
    assert len(mounted) == 4


@pytest.mark.parametrize("env", [[], [{"name": "OTHER", "value": "a"}], [{"name": "HOOK_TOKEN"}]])
def test_a_secret_that_nothing_can_set_is_refused(printed, env):
    values, given = printed(WEBHOOK, "--helm-values"), f"--set-json=env={json.dumps(env)}"
    complaint = chart(given, values=values, status=1)
    assert "neither env nor envFrom sets HOOK_TOKEN" in complaint
    lifted = re.search(r"--set-json '(.*?)'", complaint)[1]
    from_secret = "--set=env[0].name=HOOK_TOKEN,env[0].valueFrom.secretKeyRef.name=hooks"
    for options in ([given, f"--set-json={lifted}"], [from_secret]):
        assert of_kind("Service", chart(*options, values=values))


def test_a_secret_that_no_pod_waits_for_does_not_count(render):
    optional = "--set=envFrom[0].secretRef.optional=true"
    assert "nor envFrom sets HOOK_TOKEN" in render(WEBHOOK, optional, status=1)


def test_each_service_has_one_port_and_only_its_own_releases_pods(render):
    names = ["a" * 52 + last for last in "bc"]  # As long as Helm allows.
    mine, other = (render(WEBHOOK, "--set=serviceMonitor.enabled=true", release=n) for n in names)
    services = of_kind("Service", mine)
    assert sorted([p["targetPort"] for p in each["spec"]["ports"]] for each in services) == [
        ["http"],
        ["webhooks"],
    ]
    budget = only("PodDisruptionBudget", mine)["spec"]["selector"]["matchLabels"]
    for selector in (budget, *(each["spec"]["selector"] for each in services)):
        assert selector.items() <= template(mine)["metadata"]["labels"].items()
        assert not selector.items() <= template(other)["metadata"]["labels"].items()
    taken = {each["metadata"]["name"] for each in of_kind("Service", mine + other)}
    assert (len(taken), max(map(len, taken))) == (4, 63)


@pytest.mark.parametrize(
    ("version", "policies"), [("1.20.0", []), ("1.25.3", [None]), ("1.27.1-eks-1", ["AlwaysAllow"])]
)
def test_the_disruption_budget_fits_the_cluster(render, version, policies):
    budgets = of_kind("PodDisruptionBudget", render(WEBHOOK, f"--kube-version={version}"))
    assert [each["spec"].get("unhealthyPodEvictionPolicy") for each in budgets] == policies


def test_the_grace_period_covers_the_whole_shutdown(render):
    spec = pod_spec(render(WEBHOOK))
    *_, script = spec["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    sleep = int(re.search(r"sleep\((\d+)\)", script)[1])
    shutdown = sleep + DRAIN_SECONDS + FINISH_SECONDS + DEFAULT_TIMINGS.release
    assert spec["terminationGracePeriodSeconds"] > shutdown


def test_the_component_adds_what_the_chart_adds(render, tmp_path):
    base = os.path.relpath(BASE, tmp_path)
    overlay = {"resources": [base], "components": [f"{base}/webhooks"]}
    (tmp_path / "kustomization.yaml").write_text(json.dumps(overlay))
    built = objects_in(tool("kustomize", "build", tmp_path))
    charted = render(WEBHOOK, "--kube-version=1.25.3")

    [container] = pod_spec(charted)["containers"]
    container["args"].remove("--lease=eventrules")
    del container["imagePullPolicy"], container["envFrom"]
    pod_spec(charted)["volumes"][0]["configMap"]["name"] = "eventrules"
    assert pod_spec(built) == pod_spec(charted)
    labels = template(built)["metadata"]["labels"]
    assert only("Deployment", built)["spec"]["replicas"] == 2
    selectors = {"Service": labels, "PodDisruptionBudget": {"matchLabels": labels}}
    for kind, selector in selectors.items():
        ours, theirs = only(kind, built), only(kind, charted)
        assert ours["metadata"]["name"] == theirs["metadata"]["name"]
        assert ours["spec"] == theirs["spec"] | {"selector": selector}
