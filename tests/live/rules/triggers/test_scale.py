"""`subresource: scale`, under the Roles that `rbac` prints."""

import pytest

from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.offline import run_offline
from tests.support.proxy import Before, LoseReply
from tests.support.recipes import deployment, firing_record
from tests.support.reviews import manifest
from tests.support.waiting import wait_for

GROUP = "scale.example.com"


def to(replicas):
    return {"subresource": "scale", "patch": {"spec": {"replicas": replicas}}}


@pytest.fixture(params=["deployments.apps", f"pools.{GROUP}"])
def workload(request, cluster, namespace):
    """One that has a count of 1, how to watch it, and its field for that count."""
    watch = {"resource": request.param}
    if GROUP not in request.param:
        return cluster.create(deployment("a", namespace)), watch, "replicas"
    cluster.install_crd(GROUP, "Pool", "pools", scale=".spec.size")
    pool = manifest("Pool", f"{GROUP}/v1", {"spec": {"size": 1}}, name="a", namespace=namespace)
    return cluster.create(pool), watch, "size"


def test_a_workload_is_scaled_and_put_back_through_the_subresource_alone(
    cluster, proxy, least_privileged, workload, tmp_path
):
    made, watch, field = workload
    path = cluster.path(made)
    engine = least_privileged(rule(to(0), events="SYNC", watch=watch))
    preview = engine.once("--dry-run", output="text").stdout
    changed = [line.split() for line in preview.splitlines() if line.strip()[:2] in ("- ", "+ ")]
    assert changed == [["-", f"{field}:", "1"], ["+", f"{field}:", "0"]]

    done = engine.once("--log-format", "json")
    assert cluster.get(made)["spec"] == made["spec"] | {field: 0}
    assert engine.once().actions("done") == []

    command = f"undo --rule r --apply --kubeconfig {engine.once.keywords['kubeconfig']}"
    assert run_offline(tmp_path, command, stdin=(done.stderr + done.stdout).encode()).status == 0
    assert cluster.get(made)["spec"] == made["spec"]
    assert [each.path for each in proxy.writes(path)] == [f"{path}/scale"] * 2


def test_a_scale_that_ends_the_match_is_followed_by_the_rest_and_the_label(
    cluster, least_privileged, workload
):
    made, watch, field = workload
    note = {"patch": {"metadata": {"annotations": {"was": f"n{{{{ object.spec.{field} }}}}"}}}}
    chosen = {"when": f"object.spec.{field} == `1`"}
    assert least_privileged(rule(to(3), note, watch=watch, filter=chosen)).once().status == 0
    after = cluster.get(made)
    assert (after["spec"][field], after["metadata"]["annotations"]["was"]) == (3, "n1")
    assert firing_record(cluster, made, "r")


def test_its_own_scale_is_no_update(cluster, least_privileged, workload):
    made, watch, field = workload
    more = to(f"{{{{ add(object.spec.{field}, `1`) }}}}")
    engine = least_privileged(rule(more, events="UPDATE", watch=watch)).start()
    for count in (2, 3):
        cluster.patch(made, {"metadata": {"labels": {"n": str(count)}}})
        engine.wait_for_actions(count - 1)
    engine.stop()
    assert cluster.get(made)["spec"][field] == 3


@pytest.mark.parametrize("fault", ["conflict", "lost reply"])
def test_a_count_is_neither_stale_nor_raised_twice(cluster, proxy, engines, workload, fault):
    made, watch, field = workload
    edit = Before(lambda: cluster.patch(made, {"spec": {field: 5}}))
    proxy.inject(edit if fault == "conflict" else LoseReply(), "PATCH", "/scale")
    more = to(f"{{{{ add(object.spec.{field}, `1`) }}}}")
    assert engines.once(rule(more, watch=watch, retry=QUICK_RETRY)).status == 0
    assert cluster.get(made)["spec"][field] == (6 if fault == "conflict" else 2)


def test_a_first_count_is_set_and_undo_says_that_it_stays(
    cluster, namespace, proxy, least_privileged, tmp_path
):
    cluster.install_crd(GROUP, "Pool", "pools", scale=".spec.nodes.count")
    made = cluster.create(manifest("Pool", f"{GROUP}/v1", name="a", namespace=namespace))
    engine = least_privileged(rule(to(0), events="SYNC", watch={"resource": f"pools.{GROUP}"}))
    done = engine.once("--log-format", "json")
    command = f"undo --rule r --apply --kubeconfig {proxy.kubeconfig}"
    undone = run_offline(tmp_path, command, stdin=(done.stderr + done.stdout).encode())
    assert (undone.status, "it had no count before" in undone.stdout) == (1, True)
    assert cluster.get(made)["spec"] == {"nodes": {"count": 0}}


def test_a_definition_that_loses_the_subresource_is_a_failure(cluster, namespace, engines):
    definition = cluster.install_crd(GROUP, "Pool", "pools", scale=".spec.size")
    body = {"spec": {"size": 1}}
    made = cluster.create(manifest("Pool", f"{GROUP}/v1", body, name="a", namespace=namespace))
    keys = {"filter": {"labels": "go"}, "retry": QUICK_RETRY}
    engine = engines.start(rule(to(2), watch={"resource": f"pools.{GROUP}"}, **keys))
    cluster.patch(definition, [{"op": "remove", "path": "/spec/versions/0/subresources"}], "json")
    wait_for(lambda: cluster.request("GET", f"{cluster.path(made)}/scale")[0] == 404)
    cluster.patch(made, {"metadata": {"labels": {"go": "yes"}}})
    assert (
        "no longer have a scale subresource" in engine.wait_for_actions(1, "failed")[0]["message"]
    )


def test_a_later_apply_of_another_count_conflicts(cluster, namespace, engines):
    body = deployment("a", namespace)
    body["spec"]["replicas"] = 3
    headers = {"Content-Type": "application/apply-patch+yaml"}
    options = {"headers": headers, "query": {"fieldManager": "deployer"}}
    cluster.expect("PATCH", cluster.path(body), body, **options)
    assert engines.once(rule(to(2), watch={"resource": "deployments.apps"})).status == 0
    status, reply = cluster.request("PATCH", cluster.path(body), body, **options)
    assert (status, '"eventrules" with subresource "scale"' in reply["message"]) == (409, True)
