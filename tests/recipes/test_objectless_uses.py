"""Two uses, and the Roles, of push-job, alert-restart and failed-jobs."""

import json

import pytest
import yaml

from tests.support.offline import run_offline
from tests.support.recipes import use_of
from tests.support.reviews import manifest

RECIPES = ["push-job", "alert-restart", "failed-jobs"]


def check(folder, recipe, first, second):
    other = json.dumps({"use": recipe, "params": second, "suffix": "b"})
    rules = f"{use_of(recipe, **first)}\n---\n{other}"
    return run_offline(folder, "check --strict r.yaml", {"r.yaml": rules})


@pytest.mark.parametrize(
    ("recipe", "first", "second"),
    [
        *((each, {}, {"optIn": "b"}) for each in RECIPES),
        *((each, {"namespaces": "a"}, {"namespaces": "b"}) for each in RECIPES),
        ("push-job", {"repository": "a/a"}, {"repository": "a/b", "branch": "next"}),
        ("push-job", {}, {"path": "/b", "auth": {"standard": {"fromEnv": "B"}}}),
    ],
)
def test_two_uses_that_keep_apart_load(tmp_path, recipe, first, second):
    finished = check(tmp_path, recipe, first, second)
    assert finished.status == 0, finished.output


@pytest.mark.parametrize(
    ("recipe", "name"),
    [
        *(("alert-restart", name) for name in ("cooldown", "maxAge")),
        *(("failed-jobs", name) for name in ("period", "lines", "schedule")),
    ],
)
def test_a_value_that_cannot_be_read_is_an_error_at_load(tmp_path, recipe, name):
    finished = run_offline(tmp_path, "check r.yaml", {"r.yaml": use_of(recipe, **{name: "some"})})
    assert (finished.status, "r.yaml:1: error" in finished.output) == (2, True), finished.output


def test_two_alert_restarts_of_the_same_workloads_are_refused(tmp_path):
    finished = check(tmp_path, "alert-restart", {}, {"cooldown": "1m"})
    assert (finished.status, "would fight" in finished.output) == (2, True), finished.output


@pytest.mark.parametrize(
    ("params", "options"), [({"namespaces": ["a", "b"]}, ""), ({}, "-n a -n b")]
)
@pytest.mark.parametrize("recipe", RECIPES)
def test_named_namespaces_need_roles_only_there(tmp_path, recipe, params, options):
    call = f"rbac r.yaml --service-account ops:engine {options}"
    printed = run_offline(tmp_path, call, {"r.yaml": use_of(recipe, **params)}).stdout
    places = {
        role["metadata"].get("namespace")
        for role in yaml.safe_load_all(printed)
        if any(grant["resources"] != ["namespaces"] for grant in role.get("rules", []))
    }
    assert places == {"a", "b", "ops"}


def test_push_job_previews_a_cron_job_from_a_manifest_which_has_no_uid(tmp_path):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "deployer"}]}
    labels = {"eventrules.io/run-on-push": "true"}
    cron_job = manifest("CronJob", "batch/v1", name="deploy", namespace="ci", labels=labels)
    cron_job["spec"] = {"schedule": "@daily", "jobTemplate": {"spec": {"template": {"spec": pod}}}}
    push = {"ref": "refs/heads/main", "after": "a" * 40, "repository": {"full_name": "a/b"}}
    files = {"r.yaml": use_of("push-job", repository="a/b"), "o": [cron_job], "b": json.dumps(push)}
    finished = run_offline(tmp_path, "run r.yaml --from o --request b", files)
    assert (finished.status, "create Job ci/deploy-" in finished.stdout) == (0, True)
