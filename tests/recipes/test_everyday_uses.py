"""Two uses of off-hours, ttl, finished-pods, namespace-defaults and namespace-labels."""

import json

import pytest

from tests.support.cluster import pod
from tests.support.offline import run_offline
from tests.support.recipes import LONG_AGO, deployment, namespace_named

NOON = "2030-01-07T12:00:00Z"
OPEN, CLOSED = "10:00-14:00", "20:00-22:00"
WITH_OPT_IN = ["off-hours", "finished-pods", "namespace-defaults", "namespace-labels"]


def uses(recipe, first, second):
    documents = [{"params": first}, {"params": second, "suffix": "b"}]
    return "\n---\n".join(json.dumps({"use": recipe, **each}) for each in documents)


def acting(folder, rules, *objects):
    """The rules that act, by the name of their target."""
    command = f"run r.yaml --from m.json -o json --now {NOON}"
    finished = run_offline(folder, command, {"r.yaml": rules, "m.json": list(objects)})
    assert finished.status == 0, finished.output
    found = {}
    for action in finished.actions:
        found.setdefault(action["target"]["name"], []).append(action["rule"])
    return found


def namespace(name, labels):
    return namespace_named(name) | {"metadata": {"name": name, "labels": labels}}


@pytest.mark.parametrize("recipe", [*WITH_OPT_IN, "ttl"])
def test_two_uses_that_would_fight_are_refused(tmp_path, recipe):
    rules = uses(recipe, {"namespaces": "team-*"}, {"namespaces": "team-a"})
    finished = run_offline(tmp_path, "check r.yaml", {"r.yaml": rules})
    assert (finished.status, "would fight" in finished.output) == (2, True), finished.output


@pytest.mark.parametrize(
    ("recipe", "first", "second"),
    [
        *((each, {}, {"optIn": "b"}) for each in WITH_OPT_IN),
        *((each, {"namespaces": "a"}, {"namespaces": "b"}) for each in [*WITH_OPT_IN, "ttl"]),
        ("ttl", {}, {"resources": "secrets"}),
        ("namespace-labels", {}, {"label": "stage"}),
    ],
)
def test_two_uses_that_keep_apart_load(tmp_path, recipe, first, second):
    rules = uses(recipe, first, second)
    finished = run_offline(tmp_path, "check --strict r.yaml", {"r.yaml": rules})
    assert finished.status == 0, finished.output


@pytest.mark.parametrize("hours", [OPEN, CLOSED])
def test_each_off_hours_wakes_only_what_it_put_to_sleep_or_now_serves(tmp_path, hours):
    def asleep(name, opt_in, saved_by):
        labels = {"off-hours": opt_in, "saved-by": saved_by, "saved-replicas": "3"}
        body = deployment(name, "x", {f"eventrules.io/{k}": v for k, v in labels.items() if v})
        body["spec"]["replicas"] = 0
        return body

    rules = uses("off-hours", {"hours": CLOSED}, {"hours": hours, "optIn": "b"})
    found = acting(
        tmp_path,
        rules,
        asleep("first", "true", "true"),
        asleep("released", "true", None),
        asleep("second", "b", "b"),
        asleep("moved", "b", "true"),
        asleep("released-and-moved", "b", None),
        asleep("moved-back", "true", "b"),
        asleep("opted-out", None, "b"),
    )
    morning = ["off-hours-morning-b"] if hours == OPEN else []
    assert found.pop("second", []) == morning
    assert found == {
        "moved": ["off-hours-opt-out", *morning],
        "released-and-moved": ["off-hours-opt-out", *morning],
        "moved-back": ["off-hours-opt-out-b"],
        "opted-out": ["off-hours-opt-out-b"],
    }


def test_each_ttl_keeps_the_records_of_its_own_namespaces(tmp_path):
    rules = uses("ttl", {"namespaces": "a"}, {"namespaces": "b"})
    started = deployment("started", "a", {"eventrules.io/ttl": "1d"})
    stale = [deployment(home, home, {"eventrules.io/ttl-since": "old"}) for home in "bc"]
    found = acting(tmp_path, rules, started, *stale)
    assert found == {"started": ["ttl-record"], "b": ["ttl-record-b"]}


def test_each_finished_pods_deletes_its_own(tmp_path):
    def finished(opt_in):
        body = pod(opt_in, "x", {"eventrules.io/cleanup": opt_in})
        return body | {"status": {"phase": "Failed", "startTime": LONG_AGO}}

    rules = uses("finished-pods", {"age": "9999d"}, {"optIn": "b"})
    assert acting(tmp_path, rules, finished("true"), finished("b")) == {"b": ["finished-pods-b"]}


def test_each_namespace_defaults_serves_its_own(tmp_path):
    rules = uses("namespace-defaults", {}, {"optIn": "b", "deny": []})
    found = acting(tmp_path, rules, namespace("x", {"eventrules.io/defaults": "b"}))
    assert found == {name: ["namespace-defaults-b"] for name in ("default-limits", "default-quota")}


def test_each_namespace_labels_removes_only_its_own(tmp_path):
    def marked(name, mark):
        return pod(name, "x", {"team": "old", "eventrules.io/inherits-team": mark})

    rules = uses("namespace-labels", {}, {"optIn": "b"})
    home = namespace("x", {"eventrules.io/label-pods": "b", "team": "new"})
    found = acting(tmp_path, rules, home, marked("moved", "true"), marked("own", "b"))
    assert found == {
        "moved": ["namespace-labels-removal", "namespace-labels-b"],
        "own": ["namespace-labels-b"],
    }
