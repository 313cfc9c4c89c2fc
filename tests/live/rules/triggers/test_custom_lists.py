"""A patch merges a custom resource's lists alike in a live run, in previews and in `test`."""

import json

import pytest

from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import connect
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.openapi import RECHECK_SECONDS, Schemas
from tests.support.custom_lists import GADGETS, GROUP, SCHEMA, gadget
from tests.support.engine import Process
from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.faults import Respond
from tests.support.offline import run_offline
from tests.support.waiting import eventually

WATCH = {"resource": GADGETS}
DOCUMENT = f"/openapi/v3/apis/{GROUP}/v1"
BEFORE = {
    "containers": [
        {"name": "app", "image": "app:1", "env": [{"name": "OLD", "value": "1"}]},
        {"name": "proxy", "image": "proxy:1"},
    ],
    "ports": [{"port": 80, "protocol": "TCP", "note": "web"}, {"port": 80, "protocol": "UDP"}],
    "tags": ["a"],
    "steps": [{"run": "build"}],
}
PATCH = {
    "containers": [{"name": "app", "env": [{"name": "R", "value": "x"}]}],
    "ports": [{"port": 80, "open": True}],
    "tags": ["b"],
    "steps": [{"run": "test"}, {"$patch": "replace"}],
}
DROPPING = PATCH | {"steps": [{"run": "test"}]}
AFTER = {
    "containers": [
        {
            "name": "app",
            "image": "app:1",
            "env": [{"name": "OLD", "value": "1"}, {"name": "R", "value": "x"}],
        },
        {"name": "proxy", "image": "proxy:1"},
    ],
    "ports": [
        {"port": 80, "protocol": "TCP", "note": "web", "open": True},
        {"port": 80, "protocol": "UDP"},
    ],
    "tags": ["a", "b"],
    "steps": [{"run": "test"}],
}
ADD_TAG = rule({"patch": {"spec": {"tags": ["b"]}}}, watch=WATCH, retry=QUICK_RETRY)


@pytest.fixture
def definition(cluster):
    return cluster.install_crd(GROUP, "Gadget", "gadgets", schema=SCHEMA)


def test_every_mode_merges_alike(cluster, namespace, engines, definition, tmp_path):
    live = cluster.create(gadget("a", namespace, BEFORE))
    path = engines.write(rule({"patch": {"spec": PATCH}}, watch=WATCH), "merge.yaml")
    case = {"name": "merges", "object": live, "lookups": [definition]}
    cases = json.dumps({"cases": [{**case, "expect": [{"patch": {"spec": AFTER}}]}]})
    files = {"saved.json": [definition, live], "merge.test.yaml": cases}

    [saved] = run_offline(tmp_path, "run merge.yaml --from saved.json -o json", files).actions
    tested = run_offline(tmp_path, "test merge.yaml")
    [previewed] = engines.once(path, "--dry-run").actions()
    engine = engines.once(path)

    assert cluster.get(live)["spec"] == AFTER
    assert saved["result"]["spec"] == previewed["result"]["spec"] == AFTER
    assert (tested.status, engine.status) == (0, 0)


def test_a_patch_that_would_drop_a_map_fails_and_sends_nothing(
    cluster, namespace, engines, proxy, definition
):
    cluster.create(gadget("a", namespace, BEFORE))
    [failure] = engines.once(rule({"patch": {"spec": DROPPING}}, watch=WATCH)).actions()
    assert "spec.steps: this would drop 1" in failure["message"]
    assert (failure["outcome"], proxy.writes("/gadgets/")) == ("failed", [])


def test_the_schema_is_read_once_and_needs_no_permission(
    cluster, namespace, engines, proxy, definition
):
    verbs = ["get", "list", "watch", "patch"]
    user = cluster.user([{"apiGroups": [GROUP], "resources": ["gadgets"], "verbs": verbs}])
    made = [cluster.create(gadget(f"g{n}", namespace, {"tags": ["a"]})) for n in range(20)]
    engines.once(ADD_TAG, kubeconfig=proxy.kubeconfig_for(user))
    assert [cluster.get(each)["spec"]["tags"] for each in made] == [["a", "b"]] * 20
    assert [each.status for each in proxy.requests if each.path == DOCUMENT] == [200]


def test_a_patch_without_lists_reads_no_schema(cluster, namespace, engines, proxy, definition):
    cluster.create(gadget("a", namespace, {}))
    assert engines.once(rule({"patch": {"spec": {"a": 1}}}, watch=WATCH)).names() == ["a"]
    assert [each.path for each in proxy.requests if "openapi" in each.path] == []


@pytest.mark.parametrize("answer", [Respond(503), Respond(404, "not found")], ids=["503", "404"])
def test_no_list_is_replaced_while_the_schema_is_late(
    cluster, namespace, engines, proxy, definition, answer
):
    live = cluster.create(gadget("a", namespace, {"tags": ["a"]}))
    proxy.inject(answer, path=DOCUMENT, times=2)
    assert engines.once(ADD_TAG).status == 0
    assert cluster.get(live)["spec"]["tags"] == ["a", "b"]


@pytest.mark.parametrize("answer", [Respond(403), Respond(404, "not found")], ids=["403", "404"])
def test_with_no_schema_to_be_had_only_a_patch_that_would_drop_entries_fails(
    cluster, namespace, engines, proxy, definition, answer
):
    live = cluster.create(gadget("a", namespace, BEFORE))
    proxy.inject(answer, path="/openapi", times=None)
    safe = {"containers": PATCH["containers"], "steps": PATCH["steps"]}
    engine = engines.once(ADD_TAG + rule({"patch": {"spec": safe}}, name="safe", watch=WATCH))
    [failure] = engine.actions("failed")
    assert (failure["rule"], "/openapi/v3" in failure["message"]) == ("r", True)
    assert cluster.get(live)["spec"] == BEFORE | {key: AFTER[key] for key in safe}


async def test_the_schema_is_read_again_only_when_its_definition_changes(
    cluster, proxy, definition
):
    now = 0.0

    async def declared():
        nonlocal now
        now += RECHECK_SECONDS
        return (await schemas.of(resource))["properties"]["spec"]["properties"]

    async with connect(load_credentials(proxy.kubeconfig, None)) as client:
        schemas, resource = Schemas(client, lambda: now), await Discovery(client).resolve(GADGETS)
        assert "tags" in await declared()
        outage = proxy.inject(Respond(503), path="/openapi")
        assert ("tags" in await declared(), outage.hits) == (True, 1)
        assert "tags" in await declared()
        assert sum(each.path == DOCUMENT for each in proxy.requests) == 1

        tags = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/tags"
        cluster.patch(definition, [{"op": "move", "from": tags, "path": f"{tags}2"}], "json")

        async def is_renamed():
            return "tags2" in await declared()

        await eventually(is_renamed)


def test_check_knows_the_declared_keys_from_a_cluster_or_a_file(
    cluster, engines, definition, tmp_path
):
    path = engines.write(rule({"patch": {"spec": DROPPING}}, watch=WATCH), "merge.yaml")
    on_cluster = Process("check", path, "--cluster", "--kubeconfig", cluster.kubeconfig).wait()
    with_file = run_offline(tmp_path, f"check {path} --crd crd.json", {"crd.json": [definition]})
    alone = run_offline(tmp_path, f"check {path}")
    assert on_cluster.stdout == with_file.stdout
    assert "replaces spec.steps" in with_file.stdout and "1 warning\n" in with_file.stdout
    assert "replaces spec.ports" in alone.stdout and "unless the CRD" in alone.stdout
