"""Firings on a Deployment, whose controller writes to it too, and copies its annotations."""

import json

import pytest

from tests.support.engine_rules import rule
from tests.support.installation import (
    CALL,
    FINISH,
    TODO,
    End,
    Installation,
    is_finished,
    marks_of,
    todo_rule,
)
from tests.support.offline import run_offline
from tests.support.recipes import deployment
from tests.support.waiting import wait_for

DEPLOYMENTS = {"resource": "deployments.apps"}
SET_PRIORITY = {"patch": {"spec": {"template": {"spec": {"priorityClassName": "low"}}}}}
HAS_NO_PRIORITY = "!(object.spec.template.spec.priorityClassName)"
RULE = todo_rule("web", SET_PRIORITY, CALL, FINISH, when=HAS_NO_PRIORITY, watch=DEPLOYMENTS)


@pytest.fixture
def installation(cluster, engines, proxy, endpoint, namespace):
    with Installation(cluster, engines, proxy, endpoint, namespace) as installation:
        yield installation


@pytest.fixture
def apply(cluster):
    def apply(manifest):
        cluster.kubectl("apply", "--server-side", "-f-", stdin=json.dumps(manifest))
        return rolled_out(cluster, manifest)

    return apply


def rolled_out(cluster, workload):
    """The Deployment, once its controller has seen its spec."""

    def seen():
        now = cluster.get(workload)
        return now["status"].get("observedGeneration") == now["metadata"]["generation"] and now

    return wait_for(seen)


@pytest.mark.parametrize("restarts", [False, True], ids=["one-process", "restart"])
def test_a_firing_outlasts_an_apply_and_a_rollback_does_not_bring_it_back(
    installation, cluster, namespace, endpoint, apply, restarts
):
    endpoint.refuse(lambda call: True)
    apply(web := deployment("web", namespace, TODO))
    engine = installation.install(RULE, has_lease=False).start()
    installation.wait_for_refusals(engine, ["web"])
    assert marks_of(rolled_out(cluster, web))
    if restarts:
        engine.process.kill()
    web["spec"]["template"]["spec"]["containers"][0]["image"] = "example.invalid/next"
    apply(web)
    if restarts:
        engine = installation.start()
    endpoint.refuse(None)
    assert engine.settle(1) == [End("web", "done")]
    finished = rolled_out(cluster, web)
    assert is_finished(finished) and not marks_of(finished)
    assert finished["spec"]["template"]["spec"]["priorityClassName"] == "low"

    # That revision's ReplicaSet has the annotations from the middle of the firing.
    cluster.kubectl("rollout", "undo", "deployment/web", "--namespace", namespace)
    rolled_out(cluster, web)
    if restarts:
        engine.stop()
        engine = installation.start()
    cluster.create(deployment("web-later", namespace, TODO))
    engine.wait_for(lambda: End("web-later", "done") in engine.ends())
    assert [end.name for end in engine.settle(1)] == ["web", "web-later"][restarts:]
    assert installation.called() == ["web", "web-later"]


def test_for_each_patches_three_containers_in_one_write(
    least_privileged, cluster, namespace, proxy, tmp_path
):
    def patching(containers):
        return {"patch": {"spec": {"template": {"spec": {"containers": containers}}}}}

    names = ["app", "proxy", "logs"]
    containers = [{"name": name, "image": "example.invalid/a"} for name in names]
    web = deployment("web", namespace, containers=containers)
    set_zone = patching([{"name": "{{ item.name }}", "env": [{"name": "ZONE", "value": "a"}]}])
    each = {"forEach": "object.spec.template.spec.containers", **set_zone}
    text = rule(each, watch=DEPLOYMENTS).replace("$NS", namespace)
    rolled_out(cluster, cluster.create(web))
    assert least_privileged(text).once().status == 0

    rolled_out(cluster, web)
    sets = cluster.list("apps/v1", "ReplicaSet", namespace)
    specs = (each["spec"]["template"]["spec"] for each in sets)
    assert sorted(sum("env" in one for one in spec["containers"]) for spec in specs) == [0, 3]
    assert sum(r.status == 200 and "spec" in r.json for r in proxy.writes()) == 1

    zoned = {"env": [{"name": "ZONE"}]}
    steps = ([zoned] * count + [{"env": None}] * (3 - count) for count in (1, 2, 3))
    cases = {"cases": [{"name": "all", "object": web, "expect": list(map(patching, steps))}]}
    files = {"zone.yaml": text, "zone.test.yaml": json.dumps(cases)}
    tested = run_offline(tmp_path, "test zone.yaml", files)
    assert (tested.status, tested.stdout) == (0, "1 passed, 0 failed\n")
