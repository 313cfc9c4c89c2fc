import json
import re
from pathlib import Path

import pytest
import yaml

from tests.support.deliveries import schedule_rule, webhook_rule
from tests.support.engine import Process
from tests.support.reviews import LOG, rule_text

ROOT = Path(__file__).parents[3]
LIVY = ROOT / "rules/livy-tolerations.yaml"
ACCOUNT = "--service-account=ops:engine"
ADMIT = {"events": "ADMIT", "triggers": [{"patch": {"spec": {"schedulerName": "batch"}}}]}


def rbac(*arguments):
    return Process("rbac", *arguments).wait()


def roles(done):
    assert done.status == 0, done.stderr
    return [each for each in yaml.safe_load_all(done.stdout) if "rules" in each]


def test_the_manual_shows_the_livy_role(tmp_path):
    page = (ROOT / "docs/security.md").read_text()
    describe, file = re.search(r"^eventrules (recipes .*) > (.*)", page, re.M).groups()
    (tmp_path / file).write_text(Process(*describe.split()).wait().stdout)
    call = re.search(r"^eventrules rbac (.*)", page, re.M)[1]
    role, binding = yaml.safe_load_all(Process("rbac", *call.split(), cwd=tmp_path).wait().stdout)
    said = re.search(r"they grant (.*?) on\spods, and (.*?) on Events, in `(\w+)`", page, re.S)
    assert {each["resources"][0]: each["verbs"] for each in role["rules"]} == {
        "pods": re.findall(r"`(\w+)`", said[1]),
        "events": re.findall(r"`(\w+)`", said[2]),
    }
    assert role["metadata"] == {"name": "eventrules:ops:eventrules", "namespace": said[3]}
    assert (binding["kind"], binding["metadata"]) == ("RoleBinding", role["metadata"])
    assert binding["roleRef"]["name"] == role["metadata"]["name"]
    assert binding["subjects"] == [
        {"kind": "ServiceAccount", "name": "eventrules", "namespace": "ops"}
    ]


def test_the_lease_is_in_the_accounts_namespace():
    _, role = roles(rbac(LIVY, ACCOUNT, "--leader-elect", "--lease=mine"))
    assert role["metadata"]["namespace"] == "ops"
    assert [(each.get("resourceNames"), each["verbs"]) for each in role["rules"]] == [
        (None, ["create"]),
        (["mine"], ["get", "update"]),
    ]


def test_a_dry_run_gets_no_lease():
    [role] = roles(rbac(LIVY, ACCOUNT, "--leader-elect", "--dry-run"))
    assert [each["verbs"] for each in role["rules"]] == [["list", "watch"]]


def test_admit_rules_alone_get_a_note_and_at_most_the_lease(tmp_path):
    (tmp_path / "r.yaml").write_text(rule_text(**ADMIT))
    done = rbac(tmp_path, ACCOUNT)
    assert (done.status, done.stdout) == (0, "")
    assert "ADMIT rules need no permissions" in done.stderr
    [role] = roles(rbac(tmp_path, ACCOUNT, "--leader-elect"))
    assert {name for each in role["rules"] for name in each["resources"]} == {"leases"}


@pytest.mark.parametrize("rules", [webhook_rule(LOG), schedule_rule("@daily", LOG)])
def test_the_inbox_is_granted_beside_the_lease_whatever_n_says(tmp_path, rules):
    (tmp_path / "r.yaml").write_text(rules)
    done = rbac(tmp_path, ACCOUNT, "-n", "a")
    [role] = roles(done)
    assert role["metadata"]["namespace"] == "ops"
    assert [(*each["resources"], " ".join(each["verbs"])) for each in role["rules"]] == [
        ("events", "create"),
        ("controllerrevisions", "create delete get list patch watch"),
        ("leases", "create"),
        ("leases", "get update"),
    ]
    assert "no object (r) are stored as ControllerRevisions in the namespace ops" in done.stderr


@pytest.mark.parametrize(("is_dry", "options"), [(True, []), (False, ["--dry-run"])])
def test_a_dry_run_gets_no_inbox(tmp_path, is_dry, options):
    (tmp_path / "r.yaml").write_text(webhook_rule(LOG, dryRun=is_dry))
    done = rbac(tmp_path, ACCOUNT, *options)
    assert (roles(done), done.stderr) == ([], "note: these rules need no permissions.\n")


def test_an_admit_rule_counts_as_left_when_n_takes_the_others_namespaces(tmp_path):
    (tmp_path / "r.yaml").write_text(rule_text(**ADMIT))
    assert roles(rbac(tmp_path, LIVY, ACCOUNT, "-n", "b")) == []


def test_a_guess_is_noted_and_a_definition_settles_it(tmp_path):
    rules, crd = tmp_path / "rules.yaml", tmp_path / "crd.json"
    context = {"mice": {"list": {"resource": "Mouse.example.com"}}}
    rules.write_text(rule_text(within="a", context=context, filter={"when": "mice"}))
    spec = {
        "group": "example.com",
        "names": {"kind": "Mouse", "plural": "mice"},
        "scope": "Cluster",
        "versions": [{"name": "v1"}],
    }
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    crd.write_text(json.dumps({**head, "metadata": {"name": "mice.example.com"}, "spec": spec}))

    guessed, told = rbac(rules, ACCOUNT), rbac(rules, ACCOUNT, "--crd", crd)

    assert [role["kind"] for role in roles(guessed)] == ["Role"]
    assert "assumed that mouses.example.com is the plural" in guessed.stderr
    assert roles(told)[0]["kind"] == "ClusterRole"
    assert roles(told)[0]["rules"][0]["resources"] == ["mice"]
    assert told.stderr == ""


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, [], "--service-account NAMESPACE:NAME"),
        ({}, ["--service-account=engine"], "takes NAMESPACE:NAME"),
        ({}, [ACCOUNT, "--lease=x"], "--leader-elect"),
        ({}, [ACCOUNT, "--context=x"], "--context is for --cluster"),
        ({}, [ACCOUNT, "--crd=absent.yaml"], "absent.yaml: error: cannot be read"),
        ({"within": "a"}, [ACCOUNT, "-n", "b"], "none of their namespaces"),
        ({"within": "a", **ADMIT}, [ACCOUNT, "-n", "b"], "none of their namespaces"),
        (
            {"watch": {"excludeNamespaces": "a"}, "within": "a"},
            [ACCOUNT],
            "excludeNamespaces leaves",
        ),
        (
            {"on": ["pods", "nodes"], "watch": {"namespaceSelector": "a"}},
            [ACCOUNT],
            "r.yaml:1: error: nodes are in",
        ),
        ({"on": "workflows"}, [ACCOUNT], "r.yaml:1: error: `workflows` is not built in"),
        ({"on": "podz"}, [ACCOUNT], "did you mean pods?"),
        ({"on": "nodes", "within": "a"}, [ACCOUNT], "nodes are in no namespace"),
    ],
)
def test_no_role_is_printed_that_would_be_wrong(tmp_path, keys, options, message):
    (tmp_path / "r.yaml").write_text(rule_text(**keys))
    done = rbac(tmp_path, *options)
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr
