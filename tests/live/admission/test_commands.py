"""What `run`, `status`, `pause`, `explain` and `check --cluster` make of ADMIT rules."""

import json
import signal

import pytest

from eventrules.analysis.admission.policies import DRY_RUN
from eventrules.cli.remote import policies
from tests.support.admission import printed_policies
from tests.support.cluster import config_map, pod, priority_class
from tests.support.offline import run_offline
from tests.support.operations import LISTEN, Listener
from tests.support.saved_leases import WrittenLease, saved_rule, saved_state
from tests.support.versions import needs_admission_policies
from tests.support.waiting import wait_for

pytestmark = needs_admission_policies

PASSING_OVER = "passing over ADMIT rules; `eventrules admission`"
DELETE = "kubectl delete mutatingadmissionpolicybinding eventrules-early"
CURRENT = "The policy eventrules-early is installed and current."
MARK = {"metadata": {"annotations": {"seen": "yes"}}}


def rule(name="early", events="ADMIT", patch=MARK, resource="configmaps", **watch):
    watch = {"resource": resource, "events": events, **(watch or {"namespaces": ["$NS"]})}
    body = {"name": name, "watch": watch, "filter": {"labels": "chosen"}}
    return "---\n" + json.dumps(body | {"triggers": [{"patch": patch}]}) + "\n"


def chosen(name, namespace):
    return config_map(name, namespace, labels={"chosen": "yes"})


@pytest.fixture
def command(tmp_path, proxy):
    def command(text, user=None):
        kubeconfig = proxy.kubeconfig_for(user) if user else proxy.kubeconfig
        return run_offline(tmp_path, f"{text} --kubeconfig {kubeconfig}")

    return command


def test_a_single_run_asks_the_cluster_for_nothing(engines, proxy):
    done = engines.once(rule() + rule("other"))
    assert (done.status, proxy.requests) == (0, [])
    [line] = [each for each in done.stderr.splitlines() if PASSING_OVER in each]
    assert "early,other" in line


def test_with_a_cluster_the_policy_has_the_version_that_it_serves(command, tmp_path):
    (tmp_path / "r.yaml").write_text(rule(namespaces=["a"]))
    assert command("admission r.yaml --cluster").stdout.count("k8s.io/v1beta1\n") == 2


def test_a_rule_can_turn_from_admit_into_add_and_back(engines, cluster, namespace, command):
    lease = f"admit-{namespace}"
    on_lease = f"--lease {lease} -n default"
    path = engines.write(rule())
    engine = engines.spawn(path, "--leader-elect", "--lease", lease, *LISTEN)

    def reload_as(events, state):
        engines.write(rule(events=events), path.name)
        engine.signal(signal.SIGHUP)
        wait_for(lambda: f'"{state}"' in command(f"status -o json {on_lease}").stdout)

    listener = Listener(engine).wait_until_ready()
    listener.wait_for("leader", 1)
    status = command(f"status {path} {on_lease}")
    assert status.status == 0
    assert "early admission - -" in " ".join(status.stdout.split())
    assert "The running rules are the same as your files." in status.stdout
    assert DELETE in command(f"pause early {on_lease}").stderr

    cluster.create(chosen("first", namespace))
    reload_as("ADD", "watching")
    engine.wait_for_actions()
    reload_as("ADMIT", "admission")
    cluster.create(chosen("second", namespace))
    assert listener.is_ready()
    assert engine.stop().status == 0
    assert engine.names() == ["first"]
    assert engine.stderr.count(PASSING_OVER) == 3


def test_pause_and_resume_say_what_to_delete(cluster, namespace, command):
    with WrittenLease(cluster, namespace) as written:
        written.write(saved_state({"early": saved_rule("admission"), "late": saved_rule()}))
        for verb in ("pause", "resume"):
            refused = command(f"{verb} early late -n {namespace}")
            assert (refused.status, written.pauses) == (1, [])
            assert refused.stderr.endswith(f"{DELETE}\n")
        written.keep_renewing(obeying=True)
        paused = command(f"pause --all -n {namespace}")
        assert (paused.status, paused.stdout, written.pauses) == (0, "late paused\n", ["late"])
        assert paused.stderr.endswith(f"{DELETE}\n")


def test_a_pause_from_before_is_shown_as_useless_and_can_be_removed(cluster, namespace, command):
    with WrittenLease(cluster, namespace) as written:
        written.write(saved_state({"early": saved_rule("admission")}), ["early"]).keep_renewing()
        status = command(f"status -n {namespace}")
        assert "a pause does not stop a policy" in status.stdout
        assert "not yet obeyed" not in status.stdout
        assert (command(f"resume early -n {namespace}").status, written.pauses) == (0, [])


def test_a_preview_takes_existing_objects_as_being_created(
    engines, cluster, namespace, proxy, command
):
    inside, left_out = (cluster.new_namespace(labels={"team": namespace}) for _ in range(2))
    for home in (left_out, namespace, inside):
        manifest = pod("", home, {"chosen": "yes"})
        manifest["metadata"]["generateName"] = "job-"
        name = cluster.create(manifest)["metadata"]["name"]
    cluster.create(pod("plain", inside))
    patch = {"spec": {"schedulerName": "other"}}
    path = engines.write(rule(patch=patch, resource="pods", namespaceSelector="team=$NS"))
    done = engines.once(path, "--dry-run", "-n", inside, "-n", namespace, "--concurrency", "1")
    [action] = done.actions()
    assert (done.status, action["target"]["name"], proxy.writes()) == (0, name, [])
    assert action["result"]["spec"]["schedulerName"] == "other"
    assert action["message"].startswith("as if")

    explained = command(f"explain {path} --object pods/{name} -n {inside}")
    assert explained.status == 0, explained.stderr
    assert "schedulerName: other" in explained.stdout


def test_a_preview_goes_on_without_what_it_may_not_list(engines, cluster, namespace, proxy):
    cluster.create(chosen("first", namespace))
    user = cluster.user([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}])
    rules = rule("unlisted", resource="pods") + rule("homeless", namespaceSelector="a") + rule()
    done = engines.once(rules, "--dry-run", kubeconfig=proxy.kubeconfig_for(user))
    assert (done.status, [each["rule"] for each in done.actions()]) == (0, ["early"])
    assert done.stderr.count("preview is incomplete") == 2


def test_a_preview_fails_for_a_resource_that_is_not_served(engines):
    done = engines.once(rule(resource="widgets.absent.example.com"), "--dry-run")
    assert done.status == 1
    assert "rule was not previewed" in done.stderr


def test_check_follows_a_policy_through_its_life(engines, policies, command):
    path = engines.write(rule())

    def check(status, text):
        checked = command(f"check {path} --cluster")
        assert (checked.status, text in checked.stdout) == (status, True), checked.output

    check(1, "eventrules admission RULES --cluster | kubectl apply")
    policy, binding = printed_policies(path)
    policies.install([policy])
    check(1, "has no binding")
    policies.install([binding])
    check(0, f"{CURRENT}\n1 valid rule, 0 errors, 0 warnings")
    engines.write(rule(patch={"data": {"a": "b"}}), path.name)
    check(1, "differs in: mutations")
    engines.write(rule(events="ADD"), path.name)
    check(0, "warning: the rule is no longer ADMIT")


@pytest.mark.parametrize("is_narrowed", [False, True])
def test_check_accepts_what_the_chart_adds(engines, policies, command, namespace, is_narrowed):
    path, options = engines.write(rule()), f"-n {namespace} -n other"
    policy, binding = printed_policies(path, options if is_narrowed else "")
    policy["spec"]["matchConditions"] = [DRY_RUN, *policy["spec"].get("matchConditions", ())]
    need = {"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["other", namespace]}
    binding["spec"]["matchResources"] = {"namespaceSelector": {"matchExpressions": [need]}}
    policies.install([policy, binding])
    checked = command(f"check {path} --cluster --dry-run {options}")
    assert "is installed and current, and matches nothing" in checked.stdout
    assert "differs in: dry run, namespaces" in command(f"check {path} --cluster").stdout


def test_check_wants_the_priority_class(engines, cluster, policies, command, namespace):
    path = engines.write(rule(resource="pods", patch={"spec": {"priorityClassName": "$NS"}}))
    policies.install(printed_policies(path))
    checked = command(f"check {path} --cluster")
    assert (checked.status, CURRENT in checked.stdout) == (1, True)
    assert f"error: there is no PriorityClass {namespace}" in checked.stdout
    cluster.create(priority_class(namespace, 1))
    assert command(f"check {path} --cluster --strict").status == 0

    unseen = command(f"check {path} --cluster", cluster.user([]))
    assert (unseen.status, unseen.stdout.count("warning: you may not read")) == (0, 2)


def test_check_fails_on_a_cluster_without_the_api(engines, command, monkeypatch):
    monkeypatch.setattr(policies, "GROUP", "absent.example.com")
    checked = command(f"check {engines.write(rule() + rule('late', 'ADD'))} --cluster")
    assert checked.status == 1
    assert checked.stdout.count("does not serve MutatingAdmissionPolicies") == 1


def test_check_accepts_a_policy_that_was_printed_without_the_crd(
    engines, cluster, policies, command, namespace
):
    crd = cluster.install_crd(f"{namespace}.example.com", "Widget", "widgets", status=True)
    resource = crd["metadata"]["name"]
    path = engines.write(rule(resource=resource))
    policies.install(printed_policies(path))
    assert CURRENT in command(f"check {path} --cluster").stdout


def test_a_failed_reload_does_not_claim_to_make_a_policy_a_dry_run(engines):
    path = engines.write(rule())
    engine = engines.spawn(path)
    engine.wait_for_log(PASSING_OVER)
    engines.write(rule().replace("{", '{"dryRun": true, "typo": 1, ', 1), path.name)
    engine.wait_for_log("reload failed")
    assert "dryRun is turned on" not in engine.stop().stderr
