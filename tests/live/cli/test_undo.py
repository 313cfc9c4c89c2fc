"""The record of a real engine's patches, and `undo` of it, through the real commands."""

import json
import re
from pathlib import Path
from random import Random

import pytest

from eventrules.kube.merge.directives import PatchError
from eventrules.kube.merge.lists import spelled_out
from eventrules.kube.merge.patch import resolve_patch
from tests.support.action_logs import log_line
from tests.support.cluster import config_map, pod
from tests.support.engine import Process
from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.merge_checks import dry_patch, text
from tests.support.merge_samples import (
    DEPLOYMENT,
    NAMES,
    NODE,
    SERVICE,
    WIDGET,
    Patches,
    manifest,
    samples,
)
from tests.support.offline import run_offline
from tests.support.plans import secret
from tests.support.proxy import Before, LoseReply, Respond
from tests.support.recipes import deployment, workload
from tests.support.versions import needs_scheduling_gates

PAGE = (Path(__file__).parents[3] / "docs" / "undo.md").read_text("utf-8")
AS_JSON = "--log-format", "json"
DEPLOYMENTS = {"resource": "deployments.apps"}
SHRINK = {"patch": {"spec": {"replicas": 0}}}
MARK = {"patch": {"metadata": {"labels": {"marked": "yes"}}}}
CHANGED = "someone has changed it since"


@pytest.fixture
def undo(tmp_path, proxy):
    def undo(log, options="--apply", kubeconfig=None):
        command = f"undo --rule r {options} --kubeconfig {kubeconfig or proxy.kubeconfig}"
        return run_offline(tmp_path, command, stdin=log.encode())

    return undo


@pytest.fixture
def log_of(engines):
    """Runs a rule once, and returns both of its outputs, as `kubectl logs` would."""

    def log_of(*triggers, watch=DEPLOYMENTS, **keys):
        run = engines.once(rule(*triggers, watch=watch, **keys), *AS_JSON)
        assert run.status == 0
        return run.stderr + run.stdout

    return log_of


@pytest.fixture
def web(cluster, namespace):
    return cluster.create(scaled("web", namespace))


def scaled(name, namespace, **pod_spec):
    body = deployment(name, namespace, **pod_spec)
    return body | {"spec": body["spec"] | {"replicas": 3}}


def in_template(**spec):
    return {"patch": {"spec": {"template": {"spec": spec}}}}


def not_undone(finished):
    return re.findall(r"^cannot undo \w+ (?:[\w-]+/)?(.*)", finished.stdout, re.MULTILINE)


def test_a_bad_rule_is_paused_inspected_and_undone_and_others_edits_stay(
    cluster, namespace, engines, tmp_path
):
    names = [f"app-{number:02}" for number in range(50)]
    made = [cluster.create(scaled(name, namespace)) for name in names]
    image = {"containers": [{"name": "main", "image": "bad.invalid/main"}]}
    bad = {"patch": {"spec": {"replicas": 0, "template": {"spec": image}}}}
    rules = rule(bad, events="SYNC", watch=DEPLOYMENTS)
    engine = engines.spawn(rules, "--leader-elect", *AS_JSON, output="text")
    engine.wait_for_log("patch done", 50)

    def command(*words):
        return Process(*words, "--kubeconfig", cluster.kubeconfig).wait()

    assert command("pause", "r").status == 0
    for each in made[:5]:
        cluster.patch(each, {"spec": {"replicas": 7}})
    (log := tmp_path / "engine.log").write_text(engine.stderr)
    shown = Process("history", "--rule", "r", stdin=engine.stderr).wait().stdout
    assert shown.count("-     replicas: 3\n+     replicas: 0\n") == 50

    def versions():
        return [cluster.get(each)["metadata"]["resourceVersion"] for each in made]

    patched, preview = versions(), command("undo", log, "--rule", "r")
    assert versions() == patched
    assert "r fires on SYNC, so it will patch again unless it is paused" in preview.stderr

    done = command("undo", log, "--rule", "r", "--apply")
    *diffs, summary = done.stdout.splitlines()
    assert summary == "50 objects restored, 5 with something that cannot be undone."
    assert diffs == preview.stdout.splitlines()[:-1]
    assert sorted(not_undone(done)) == [f"{name}: spec.replicas: {CHANGED}" for name in names[:5]]
    wanted = [each["spec"] | {"replicas": 7} for each in made[:5]] + [e["spec"] for e in made[5:]]
    assert [cluster.get(each)["spec"] for each in made] == wanted

    restored, again = versions(), command("undo", log, "--rule", "r", "--apply")
    assert (versions(), not_undone(again)) == (restored, not_undone(done))
    assert again.stdout.splitlines()[-1].startswith("0 objects restored, 45 already as before, 5")
    assert (preview.status, done.status, again.status) == (1, 1, 1)


def test_the_page_shows_what_the_commands_print(cluster, engines, tmp_path, monkeypatch):
    shop = cluster.new_namespace("shop")
    api, _ = (cluster.create(scaled(name, shop)) for name in ("api", "web"))
    log = engines.once(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1], *AS_JSON).stderr
    cluster.patch(api, {"spec": {"replicas": 5}})
    log = re.sub(r'"time": "[^"]*"', '"time": "2030-01-31T09:00:00.000Z"', log)
    monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
    examples = re.findall(r"```console\n\$ eventrules (.*?)\n(.*?)```", PAGE, re.DOTALL)
    printed = [run_offline(tmp_path, each, {"engine.log": log}).stdout for each, _ in examples]
    assert (len(printed), printed) == (2, [output for _, output in examples])

    [line] = [json.loads(each) for each in log.splitlines() if re.search("patch done.*/web", each)]
    shown = json.loads(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1])
    assert shown | {key: line[key] for key in ("uid", "resourceVersion")} == line


def test_every_line_has_the_time_the_event_and_the_uid(cluster, namespace, engines, web):
    copy = config_map("copy", namespace)
    bad = {"patch": {"spec": {"replicas": -1}}}
    rules = rule({"log": "a"}, {"create": copy}, SHRINK, bad, watch=DEPLOYMENTS)
    run = engines.once(rules, *AS_JSON)
    logged = [each for each in map(json.loads, run.stderr.splitlines()) if "target" in each]
    own, made = (cluster.get(each)["metadata"]["uid"] for each in (web, copy))
    assert [(each["event"], each["uid"]) for each in logged] == [
        ("ADD", uid) for uid in (own, made, own, own)
    ]
    keys = ("time", "event", "uid", "resourceVersion", "changes")
    assert [[a.get(k) for k in keys] for a in run.actions()] == [
        [line.get(k) for k in keys] for line in logged
    ]


@pytest.mark.parametrize("outcome", ["failed", "dropped"])
def test_an_action_on_another_object_that_is_not_done_has_that_objects_uid(
    cluster, namespace, engines, web, outcome
):
    for name in ("from-a", "from-b"):
        cluster.create(config_map(name, namespace))
    patch = {"spec": {"replicas": -1 if outcome == "failed" else 0}}
    patch["metadata"] = {"labels": {"by": "{{ object.metadata.name }}"}}
    rules = rule(
        {"patch": patch, "target": "web"},
        filter={"prefix": "from-"},
        context={"web": {"get": DEPLOYMENTS | {"name": "web"}}},
        limit={"count": 1, "per": "1h", "overflow": "drop"},
    )
    actions = engines.once(rules).actions(outcome)
    assert {(each["target"]["name"], each.get("uid")) for each in actions} == {
        ("web", web["metadata"]["uid"])
    }


def test_a_text_log_has_the_changes_too(engines, web):
    log = engines.once(rule(SHRINK, watch=DEPLOYMENTS), output="text").stderr
    uid = web["metadata"]["uid"]
    assert re.search(f' event=ADD .* uid={uid} .* changes="spec.replicas: 3 -> 0"\n', log)


# The server fills in defaults, respells amounts, and mirrors the account's name in another field.
SIDECAR = {
    "name": "side",
    "image": "example.invalid/side",
    "ports": [{"containerPort": 80}],
    "resources": {"limits": {"cpu": "1e3"}},
    "readinessProbe": {"tcpSocket": {"port": 80}},
}


@pytest.mark.parametrize("kind", ["Deployment", "DaemonSet"])
def test_what_the_server_adds_to_a_patch_is_undone_with_it(cluster, namespace, log_of, undo, kind):
    made = cluster.create(workload(kind, "web", namespace))
    patch = in_template(containers=[SIDECAR], serviceAccountName="other")
    log = log_of(patch, watch={"resource": f"{kind.lower()}s.apps"})
    assert (undo(log).status, undo(log).status) == (0, 0)
    now = cluster.get(made)
    assert (now["spec"], list(now["metadata"]["labels"])) == (
        made["spec"],
        ["done.eventrules.io/r"],
    )


def test_a_patch_whose_reply_was_lost_is_recorded_without_what_others_did_since(
    cluster, proxy, web, log_of, undo
):
    proxy.inject(LoseReply(), "PATCH", "/web")
    edit = Before(lambda: cluster.patch(web, {"spec": {"replicas": 9}}))
    proxy.inject(edit, "GET", "/deployments/web")
    log = log_of(in_template(containers=[SIDECAR | {"resources": {}}]), retry=QUICK_RETRY)
    assert undo(log).status == 0
    assert cluster.get(web)["spec"] == web["spec"] | {"replicas": 9}


def test_an_edit_just_before_the_write_is_kept(cluster, proxy, web, log_of, undo):
    log = log_of({"patch": {"spec": {"replicas": 0, "paused": True}}})
    proxy.inject(Before(lambda: cluster.patch(web, {"spec": {"replicas": 9}})), "PATCH", "/web")
    assert not_undone(undo(log)) == [f"web: spec.replicas: {CHANGED}"]
    assert cluster.get(web)["spec"] == web["spec"] | {"replicas": 9}


@pytest.mark.parametrize("fault", [LoseReply(), Respond(503)], ids=["lost reply", "503"])
def test_a_passing_failure_is_retried(cluster, proxy, web, log_of, undo, fault):
    log = log_of(SHRINK)
    proxy.inject(fault, "PATCH", "/web")
    assert (undo(log).status, cluster.get(web)["spec"]) == (0, web["spec"])


def test_patches_are_undone_in_the_order_of_their_versions_whatever_the_clocks_said(
    cluster, web, log_of, undo
):
    first, second = (log_of({"patch": {"spec": {"replicas": n}}}, events="SYNC") for n in (1, 2))
    early = re.sub(r'"time": "\d{4}', '"time": "2001', second)
    assert (undo(early + first).status, cluster.get(web)["spec"]) == (0, web["spec"])


def test_another_object_of_the_same_name_is_left_alone(cluster, namespace, web, log_of, undo):
    gone = cluster.create(scaled("gone", namespace))
    log = log_of(SHRINK)
    cluster.delete(gone)
    cluster.delete(web)
    heir = cluster.patch(cluster.create(scaled("web", namespace)), SHRINK["patch"])
    assert sorted(not_undone(undo(log))) == [
        "gone: it no longer exists",
        "web: another object has taken its name",
    ]
    assert cluster.get(heir) == heir


@pytest.mark.parametrize("options", ["", "--apply"])
def test_what_the_server_refuses_is_named_and_the_rest_is_restored(
    cluster, namespace, log_of, undo, options
):
    made = cluster.create(pod("a", namespace, schedulerName="none"))
    patch = {"spec": {"tolerations": [{"key": "a", "operator": "Exists"}]}} | MARK["patch"]
    finished = undo(log_of({"patch": patch}, watch={"resource": "pods"}), options)
    [line] = not_undone(finished)
    assert re.match(r"a: spec.tolerations\[key=a,operator=Exists]: .*(422|would refuse)", line)
    assert (finished.status, "-       marked:" in finished.stdout) == (1, True)
    assert ("marked" in cluster.get(made)["metadata"]["labels"]) == (not options)


@pytest.mark.parametrize("options", ["", "--apply"])
@pytest.mark.parametrize("owner_is", ["there", "gone", "replaced", "terminating"])
def test_an_owner_comes_back_only_if_it_would_not_take_the_object_with_it(
    cluster, namespace, web, log_of, undo, owner_is, options
):
    body = config_map("owner", namespace)
    body["metadata"]["finalizers"] = ["example.com/hold"] * (owner_is == "terminating")
    owner = cluster.create(body)
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner"}
    owners = [reference | {"uid": owner["metadata"]["uid"]}]
    cluster.patch(web, {"metadata": {"ownerReferences": owners}})
    log = log_of({"patch": {"metadata": {"ownerReferences": None}} | SHRINK["patch"]})
    if owner_is != "there":
        cluster.delete(owner)
    if owner_is == "replaced":
        cluster.create(body)
    finished, now = undo(log, options), cluster.get(web)
    is_gone = owner_is != "there"
    assert ["ConfigMap owner is gone" in each for each in not_undone(finished)] == [True] * is_gone
    assert ("ownerReferences" in now["metadata"]) == bool(options and not is_gone)
    assert now["spec"]["replicas"] == (3 if options else 0)


def test_a_value_that_the_server_puts_back_is_named(cluster, web, undo):
    change = {"path": ["spec", "revisionHistoryLimit"], "after": 10}
    target = f"Deployment {web['metadata']['namespace']}/web"
    finished = undo(log_line(rule="r", target=target, uid=web["metadata"]["uid"], changes=[change]))
    assert not_undone(finished) == [
        "web: spec.revisionHistoryLimit: the server has kept the rule's value"
    ]
    assert "0 objects restored" in finished.stdout


def test_withheld_fields_and_other_triggers_are_named(cluster, namespace, web, log_of, undo):
    cluster.create(secret("login", namespace, password="swordfish"))
    context = {"login": {"get": {"resource": "secrets", "name": "login"}}}
    account = in_template(serviceAccountName="{{ base64_decode(login.data.password) }}")
    env = in_template(containers=[{"name": "main", "env": [{"name": "A", "value": "hunter2"}]}])
    log = log_of(account, env, SHRINK, {"create": config_map("made", namespace)}, context=context)
    finished = undo(log)
    assert not re.search("swordfish|hunter2", log + finished.output)
    assert not_undone(finished) == [
        "made: its `create` stands, since only patches can be undone",
        "web: spec.template.spec.serviceAccountName: the log withholds its value",
        'web: spec.template.spec."[redacted]": the log withholds its value',
        "web: spec.template.spec.containers[name=main].env[name=A]: the log withholds its value",
    ]
    assert (finished.status, cluster.get(web)["spec"]["replicas"]) == (1, 3)


def test_a_preview_only_reads_and_a_write_is_the_callers(
    cluster, namespace, proxy, web, log_of, undo
):
    log = log_of(SHRINK)
    grant = {"apiGroups": ["apps"], "resources": ["deployments"]}
    user = cluster.user([grant | {"verbs": ["get"]}], namespace)
    kubeconfig = proxy.kubeconfig_for(user)
    assert undo(log, "", kubeconfig).status == 0
    assert "403 Forbidden" in not_undone(undo(log, kubeconfig=kubeconfig))[0]
    user.grant([grant | {"verbs": ["patch"]}], namespace)
    assert undo(log, kubeconfig=kubeconfig).status == 0
    assert cluster.get(web)["spec"] == web["spec"]


def test_a_dry_run_is_not_undone(cluster, web, log_of, undo):
    log = log_of(SHRINK, dryRun=True)
    cluster.patch(web, SHRINK["patch"])
    assert undo(log + log_of(MARK)).status == 0
    assert cluster.get(web)["spec"]["replicas"] == 0


def test_lines_that_name_nothing_in_the_cluster_are_named(namespace, proxy, undo):
    lines = [
        log_line(rule="r", target=f"Deployment {namespace}/.."),
        log_line(rule="r", apiVersion="../../api/v1"),
        log_line(rule="r", target="Deployment web"),
        log_line(rule="r", target="Deployment shop/old", uid=None, changes=None),
    ]
    finished = undo("".join(lines))
    assert (finished.status, len(not_undone(finished)), proxy.writes()) == (1, 4, [])


def test_a_custom_resource_and_its_status_are_undone_by_their_lists_keys(
    cluster, namespace, log_of, undo
):
    free = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    item = free | {"required": ["id"], "properties": {"id": {"type": "integer"}}}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]}
    part = free | {"properties": {"pools": {"type": "array", "items": item, **keyed}}}
    schema = {"type": "object", "properties": {"spec": part, "status": part}}
    cluster.install_crd(WIDGET.group, WIDGET.kind, WIDGET.plural, status=True, schema=schema)
    one, two = {"id": 1, "size": 1}, {"id": 2, "size": 1}
    made = cluster.create(manifest(WIDGET, "a", namespace, spec={"pools": [one], "off": None}))
    operations = [
        {"op": "replace", "path": "/spec/pools/0/size", "value": 5},
        {"op": "remove", "path": "/spec/off"},
    ]
    status = {"patch": {"status": {"pools": [one]}}, "subresource": "status"}
    log = log_of({"jsonPatch": operations}, status, watch={"resource": str(WIDGET)})
    for part in ("spec", "status"):
        insertion = [{"op": "add", "path": f"/{part}/pools/0", "value": two}]
        cluster.patch(made, insertion, "json", "status" if part == "status" else None)
    assert undo(log).status == 0
    now = cluster.get(made)
    assert (now["spec"], now["status"]) == ({"pools": [two, one], "off": None}, {"pools": [two]})


def test_an_undo_that_could_not_give_up_its_fields_makes_that_up(
    cluster, namespace, proxy, log_of, undo
):
    body = scaled("web", namespace)

    def managers():
        entries = cluster.get(body)["metadata"]["managedFields"]
        return [each["manager"] for each in entries if each["operation"] == "Update"]

    cluster.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(body))
    log = log_of(SHRINK)
    proxy.inject(Before(lambda: None), "PATCH", "/web")
    proxy.inject(Respond(403), "PATCH", "/web")
    assert not_undone(undo(log))[0].startswith("web: its fields were not given up: ")
    assert managers() == ["eventrules.patch"]
    assert (undo(log).status, managers()) == (0, [])


@pytest.mark.parametrize(
    "resource", [pytest.param(DEPLOYMENT, marks=needs_scheduling_gates), SERVICE, NODE], ids=str
)
def test_undo_after_any_patch_of_recorded_fields_gives_back_the_object(
    cluster, namespace, engines, undo, resource
):
    random = Random(f"undo {resource.kind}")
    patches, made, triggers = Patches(random, resource, extended=True), {}, []
    uids = {name: cluster.create(manifest(NODE, name, ""))["metadata"]["uid"] for name in NAMES}

    def with_real_owners(tree):
        owned = json.dumps(tree).replace('"kind": "ConfigMap"', '"kind": "Node"')
        return json.loads(re.sub(r'(?<="uid": ")\w+', lambda name: uids[name[0]], owned))

    while len(made) < 25:
        body = with_real_owners(random.choice(samples(resource, namespace)))
        name = body["metadata"]["name"] = f"undone-{len(made)}"
        made[name] = live = cluster.create(body)
        for _ in range(100):
            patch = with_real_owners(patches.next())
            try:
                resolved = resolve_patch(resource, live, spelled_out(patch))
            except PatchError:
                continue
            if resolved.changed and dry_patch(cluster, live, resolved.body):
                triggers.append({"patch": patch, "when": f"object.metadata.name == '{name}'"})
                break
    watch = {"resource": str(resource), "events": "SYNC"}
    rules = {"name": "r", "watch": watch, "filter": {"prefix": "undone-"}, "triggers": triggers}
    run = engines.once(json.dumps(rules))
    recorded = [
        each["target"]["name"]
        for each in run.actions("done")
        if not any(change.get("withheld") for change in each["changes"])
    ]
    assert len(recorded) >= 15
    assert [each for each in not_undone(undo(run.stdout)) if "withholds" not in each] == []
    for name in recorded:
        assert text(cluster.get(made[name])) == text(made[name])


def test_the_removal_of_the_last_finalizer_is_recorded(cluster, namespace, log_of):
    held = config_map("a", namespace)
    held["metadata"]["finalizers"] = ["example.com/hold"]
    cluster.delete(cluster.create(held))
    free = {"patch": {"metadata": {"finalizers": None}}}
    log = log_of(free, watch={}, events="SYNC", filter={"terminating": True})
    [change] = json.loads(log.splitlines()[-1])["changes"]
    assert (change["before"], "after" in change) == ("example.com/hold", False)
