"""Helm and kubectl upgrade a workload that rules patch, while its controller writes to it too."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.deploy import tool
from tests.support.engine_rules import rule
from tests.support.offline import run_offline
from tests.support.recipes import RULES, deployment
from tests.support.waiting import wait_for

OPT_IN = {"eventrules.io/off-hours": "true"}


@pytest.fixture(params=["helm", "server-side", "client-side"])
def deploy(request, cluster, namespace, tmp_path):
    """Installs or upgrades the Deployment `web`, and returns it."""

    def deploy(replicas, tag, labels=OPT_IN):
        manifest = deployment("web", namespace, labels)
        manifest["spec"]["replicas"] = replicas
        # Without the key, a client-side apply sends `labels: null`, which removes everyone's.
        if labels is None and request.param != "client-side":
            del manifest["metadata"]["labels"]
        manifest["spec"]["template"]["spec"]["containers"][0]["image"] = f"example.invalid/a:{tag}"
        if request.param == "helm":
            (chart := tmp_path / "chart").joinpath("templates").mkdir(parents=True, exist_ok=True)
            (chart / "Chart.yaml").write_text("{apiVersion: v2, name: web, version: 1.0.0}")
            (chart / "templates/web.yaml").write_text(json.dumps(manifest))
            where = ["--kubeconfig", cluster.kubeconfig, "--namespace", namespace]
            tool("helm", "upgrade", "--install", "web", chart, *where)
        else:
            side = f"--server-side={request.param == 'server-side'}"
            cluster.kubectl("apply", side, "-f-", stdin=json.dumps(manifest))
        return cluster.get(manifest)

    return deploy


def image_of(workload):
    return workload["spec"]["template"]["spec"]["containers"][0]["image"]


def test_a_workload_of_off_hours_is_upgraded_at_every_stage(cluster, namespace, engines, deploy):
    def run(morning_in):
        start = datetime.now(UTC) + timedelta(hours=morning_in)
        window = f"{start:%T}-{start + timedelta(hours=2):%T} UTC"
        text = (RULES / "off-hours.yaml").read_text()
        text = text.replace("Mon-Fri 07:00-19:00 Europe/Berlin", window)
        assert engines.once(text, "-n", namespace).status == 0
        return cluster.get(web)["spec"]["replicas"]

    web = deploy(2, "installed")
    assert (run(morning_in=1), run(morning_in=-1)) == (0, 2)
    assert deploy(3, "by-day")["spec"]["replicas"] == 3

    assert run(morning_in=1) == 0
    at_night = deploy(3, "at-night")
    assert (at_night["spec"]["replicas"], image_of(at_night)) == (3, "example.invalid/a:at-night")
    assert (run(morning_in=-1), run(morning_in=1)) == (3, 0)

    deploy(1, "opted-out", labels=None)
    assert run(morning_in=1) == 3
    assert deploy(1, "last", labels=None)["spec"]["replicas"] == 1


def test_the_deployer_wins_and_a_sync_patches_again(cluster, namespace, engines, deploy):
    mirror = "{{ replace_all(object.spec.template.spec.containers[0].image, 'example', 'mirror') }}"
    spec = {"containers": [{"name": "main", "image": mirror}]}
    watch = {"resource": "deployments.apps"}
    web = deploy(1, "1")
    engines.start(
        rule({"patch": {"spec": {"template": {"spec": spec}}}}, events="SYNC", watch=watch)
    )

    def is_patched(tag):
        now = cluster.get(web)
        managers = [(e["manager"], e["operation"]) for e in now["metadata"]["managedFields"]]
        is_given_up = ("eventrules.patch", "Update") not in managers
        return image_of(now) == f"mirror.invalid/a:{tag}" and is_given_up

    for old, new in ("12", "23"):
        wait_for(lambda old=old: is_patched(old))
        deploy(1, new)
    wait_for(lambda: is_patched("3"))


def test_the_next_deploy_after_an_undo_meets_no_conflict(cluster, engines, tmp_path, deploy):
    spec = {"containers": [{"name": "main", "image": "bad.invalid/a"}]}
    patch = {"patch": {"spec": {"replicas": 0, "template": {"spec": spec}}}}
    web = deploy(2, "1")
    log = engines.once(rule(patch, watch={"resource": "deployments.apps"})).stdout
    command = f"undo --rule r --apply --kubeconfig {cluster.kubeconfig}"
    assert run_offline(tmp_path, command, stdin=log.encode()).status == 0
    assert cluster.get(web)["spec"] == web["spec"]
    upgraded = deploy(3, "2")
    assert (upgraded["spec"]["replicas"], image_of(upgraded)) == (3, "example.invalid/a:2")
