"""What the server would plainly refuse is a failure in every preview."""

import pytest

from tests.support import refusal_cases as cases
from tests.support.cluster import pod
from tests.support.offline import run_offline
from tests.support.plans import plan_rule, secret, stored
from tests.support.reviews import manifest, rule, rule_text, warnings

POD = pod("a", "x", annotations={"owner": "Data Team"})
OWNER = {"metadata": {"labels": {"owner": "{{ object.metadata.annotations.owner }}"}}}
CASES = f"cases: [{{name: c, object: {POD}, expect: [{{patch: {{}}}}]}}]"


def previewed(folder, rules, *others):
    files = {"r.yaml": rules, "m.yaml": [POD, *others]}
    return run_offline(folder, "run r.yaml --from m.yaml -o json", files)


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"patch": OWNER}, "a label cannot have the value given to owner"),
        ({"patch": {"spec": {"priorityClassName": "high"}}}, "cannot be changed"),
        ({"patch": {"spec": {"toleration": [{"key": "a"}]}}}, "did you mean tolerations?"),
        ({"jsonPatch": [{"op": "add", "path": "/spec/nodeName", "value": "n"}]}, "be changed"),
        ({"create": manifest(name="{{ object.kind }}")}, "is no name for configmaps"),
        ({"apply": manifest(body={"data": {"a": 1}}, name="c")}, "data.a must be a string"),
    ],
)
def test_it_fails_and_holds_up_the_next_trigger(tmp_path, trigger, cause):
    finished = previewed(tmp_path, rule_text(trigger, {"log": "next"}))
    [action] = finished.actions
    assert (finished.status, action["outcome"]) == (1, "failed")
    assert cause in action["message"]


def test_explain_and_test_say_so_too(tmp_path):
    files = {"r.yaml": rule_text({"patch": OWNER}), "m.yaml": [POD], "r.test.yaml": CASES}
    for command in ("explain r.yaml --object po/a --from m.yaml", "test ."):
        assert "the server would refuse this" in run_offline(tmp_path, command, files).stdout


@pytest.mark.parametrize("field", ["workloadRef", "restartPolicyRules"])
def test_a_field_that_a_newer_cluster_may_have_is_only_doubted(tmp_path, field):
    finished = previewed(tmp_path, rule_text({"patch": {"spec": {field: {"name": "w"}}}}))
    assert (finished.status, finished.actions[0]["outcome"]) == (0, "dry-run")
    assert "unless your cluster is newer" in finished.actions[0]["message"]


def test_a_cause_that_could_quote_secret_data_is_withheld(tmp_path):
    patch = {"metadata": {"labels": {"{{ base64_decode(s.data.p) }}": "v"}}}
    rules = rule_text({"patch": patch}, context={"s": {"get": {"resource": "secret", "name": "s"}}})
    finished = previewed(tmp_path, rules, secret("s", "x", p="hunter 2"))
    assert (finished.status, "withheld" in finished.stdout) == (1, True)
    assert "hunter" not in finished.output


def test_a_long_text_from_an_object_is_judged_without_backtracking(tmp_path):
    long = pod("a", "x", annotations={"size": "1" * 200_000 + "x"})
    quota = {"spec": {"hard": {"memory": "{{ object.metadata.annotations.size }}"}}}
    rules = rule_text({"create": manifest("ResourceQuota", body=quota, name="q")})
    assert "is not a quantity" in previewed(tmp_path, rules, long).stdout


DEPLOYMENT = cases.made("deployments", "a", cases.WORKLOADS["deployments"][0], "x")
HEAD = {key: DEPLOYMENT[key] for key in ("apiVersion", "kind", "metadata")}
OVER_VALUE_FROM = cases.in_main(env=[{"name": "A", "value": "a"}])
NO_IMAGE = cases.in_spec(containers=[{"name": "side", "tty": True}])
MOUNT = cases.in_main(volumeMounts=[{"name": "absent", "mountPath": "/a"}])
CONTAINERS = "/spec/template/spec/containers"


def in_template(patch):
    return cases.nested("spec.template", patch)


def reported(trigger, body=DEPLOYMENT):
    report = plan_rule(rule(trigger, on="deployments"), body).reports[0]
    return report.outcome, report.message


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (OVER_VALUE_FROM, "containers[0].env[0] cannot have both value and valueFrom"),
        (NO_IMAGE, "containers[1].image would be missing"),
        (cases.labelled(app="b"), "selector would not match the template's label app"),
        (cases.in_spec(serviceAccountName="Bad_Name"), "this: this value of spec.template.spec."),
    ],
)
def test_a_patch_that_does_not_fit_a_workload_fails_in_each_command(tmp_path, patch, cause):
    files = {
        "r.yaml": rule_text({"patch": in_template(patch)}, on="deployments"),
        "m.yaml": [DEPLOYMENT],
        "r.test.yaml": f"cases: [{{name: c, object: {DEPLOYMENT}, expect: [{{patch: {{}}}}]}}]",
    }
    commands = (
        "run r.yaml --from m.yaml",
        "explain r.yaml --object deploy/a --from m.yaml",
        "test .",
    )
    for command in commands:
        assert cause in run_offline(tmp_path, command, files).output


@pytest.mark.parametrize("sketch", [{}, in_template(cases.in_main(env=[{"name": "B"}]))])
def test_a_sketch_may_have_what_it_leaves_out(sketch):
    for patch in (NO_IMAGE, MOUNT):
        assert reported({"patch": in_template(patch)}, HEAD | sketch) == ("dry-run", "")


def test_a_sketch_is_still_judged_by_what_it_shows():
    sketch = HEAD | in_template(cases.in_main(env=cases.MAIN["env"]))
    assert reported({"patch": in_template(OVER_VALUE_FROM)}, sketch)[0] == "failed"


def test_a_write_is_not_blamed_for_what_was_broken():
    both = {"name": "A", "value": "a", "valueFrom": cases.FROM_FIELD}
    broken = HEAD | in_template(cases.in_main(image="i", env=[both]))
    first = [{"op": "add", "path": f"{CONTAINERS}/0/env/0", "value": {"name": "B"}}]
    assert reported({"jsonPatch": first}, broken) == ("dry-run", "")


@pytest.mark.parametrize(
    ("trigger", "body"),
    [
        ({"apply": HEAD | {"metadata": {"name": "unseen"}} | in_template(NO_IMAGE)}, DEPLOYMENT),
        ({"apply": HEAD | in_template(OVER_VALUE_FROM)}, stored(DEPLOYMENT)),
        ({"apply": HEAD | in_template(OVER_VALUE_FROM)}, DEPLOYMENT),
        ({"create": manifest("Pod", body=MOUNT, name="p")}, DEPLOYMENT),
    ],
    ids=[
        "part of an unseen object",
        "hidden managedFields",
        "a plain manifest",
        "a pod that admission may complete",
    ],
)
def test_what_depends_on_more_than_a_preview_knows_is_only_doubted(trigger, body):
    outcome, message = reported(trigger, body)
    assert (outcome, message.startswith("the server may refuse this")) == ("dry-run", True)
    assert warnings(rule(trigger, on="deployments")) == []


def test_a_json_patch_may_set_a_list():
    trigger = {"jsonPatch": [{"op": "add", "path": f"{CONTAINERS}/0/args", "value": ["a"]}]}
    assert reported(trigger) == ("dry-run", "")


def test_a_name_that_comes_from_secret_data_is_withheld(tmp_path):
    mount = {"name": "{{ base64_decode(s.data.p) }}", "mountPath": "/a"}
    context = {"s": {"get": {"resource": "secret", "name": "s"}}}
    patch = in_template(cases.in_main(volumeMounts=[mount]))
    rules = rule_text({"patch": patch}, on="deployments", context=context)
    finished = previewed(tmp_path, rules, DEPLOYMENT, secret("s", "x", p="hunter"))
    assert (finished.status, "withheld" in finished.stdout) == (1, True)
    assert "hunter" not in finished.output


def adding(path, value):
    return {"op": "add", "path": CONTAINERS + path, "value": value}


def creating(**container):
    return {"create": HEAD | in_template(cases.in_main(**container))}


def patching(**container):
    return {"patch": in_template(cases.in_main(**container))}


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"patch": in_template(cases.in_spec(serviceAccountName="Bad_Name"))}, "would refuse"),
        (patching(env=[{"name": "A", "value": "a", "valueFrom": cases.FROM_FIELD}]), "both"),
        (patching(env=[{"name": "A", "value": "{{? event }}", "valueFrom": {}}]), ""),
        (patching(image=None), "cannot be removed"),
        (patching(resources={"requests": {"cpu": 2}, "limits": {"cpu": 1}}), "above its limit"),
        *(({"patch": in_template(each)}, "") for each in (OVER_VALUE_FROM, NO_IMAGE, MOUNT)),
        ({"jsonPatch": [adding("/-", {"name": "a"})]}, "image would be missing"),
        ({"jsonPatch": [adding("/-", {"name": "a"}), adding("/1/image", "i")]}, ""),
        ({"jsonPatch": [adding("/0/tty", True)]}, ""),
        (creating(), "image would be missing"),
        (creating(image="{{ event }}"), ""),
        (creating(image="i", volumeMounts=[{"name": "v", "mountPath": "/"}]), "is no volume"),
        (creating(image="i", volumeMounts=[{"name": "{{ event }}", "mountPath": "/"}]), ""),
        (creating(image="i", resources={"requests": {cases.GPU: 1}}), "must equal its limit"),
        (creating(image="i", resources={"requests": {cases.GPU: 1}, "limits": "{{ object }}"}), ""),
    ],
)
def test_check_warns_where_the_text_alone_shows_it(trigger, cause):
    found = warnings(rule(trigger, on="deployments"))
    assert [cause in each for each in found] == [True] * bool(cause), found
