"""What the server would plainly refuse is a failure in every preview."""

import pytest

from tests.support.cluster import pod
from tests.support.offline import run_offline
from tests.support.plans import secret
from tests.support.reviews import manifest, rule_text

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
