"""A patch gives up its fields on an object that someone applies."""

import re

import pytest

from tests.support.cluster import config_map
from tests.support.engine_rules import QUICK_RETRY, rule
from tests.support.proxy import Before, Hold, LoseReply, Respond
from tests.support.recipes import deployment
from tests.support.waiting import wait_for

SET = {"patch": {"data": {"value": "rule"}}}
SET_BY_OPERATION = {"jsonPatch": [{"op": "replace", "path": "/data/value", "value": "rule"}]}
ON_ANOTHER = {
    "filter": {"prefix": "watched"},
    "context": {"other": {"get": {"resource": "configmaps", "name": "a"}}},
}


@pytest.fixture
def apply(cluster, namespace):
    """Applies as a deployer that does not force, and returns the server's status."""

    def apply(manager="deployer", manifest=None, **data):
        manifest = manifest or config_map("a", namespace, data)
        headers = {"Content-Type": "application/apply-patch+yaml"}
        query = {"fieldManager": manager}
        return cluster.request(
            "PATCH", cluster.path(manifest), manifest, query=query, headers=headers
        )[0]

    return apply


def entries(obj):
    return {each["manager"]: each for each in obj["metadata"]["managedFields"]}


def our_keys(obj):
    ours = [each for name, each in entries(obj).items() if name.startswith("eventrules")]
    return re.findall(r"f:(value|done[^']*)'", str([each["fieldsV1"] for each in ours]))


def after_the_patch(proxy, fault, times=1):
    proxy.inject(Before(lambda: None), "PATCH", "/configmaps/a")
    return proxy.inject(fault, "PATCH", "/configmaps/a", times=times)


@pytest.mark.parametrize("trigger", [SET, SET_BY_OPERATION], ids=["patch", "jsonPatch"])
def test_it_takes_one_more_request_and_no_more_permission(
    maps, proxy, apply, least_privileged, trigger
):
    apply(value="1", kept="1")
    apply("stranger", own="1")
    before = entries(maps.get("a"))
    engine = least_privileged(rule(trigger))

    assert engine.once().names() == ["a"]
    assert len(proxy.writes()) == 2
    after = entries(maps.get("a"))
    assert after["stranger"] == before["stranger"]
    assert our_keys(maps.get("a")) == []
    assert (engine.once().actions(), len(proxy.writes())) == ([], 2)
    assert (apply(value="2", kept="1"), maps.data("a")["value"]) == (200, "2")


def test_an_object_that_nobody_applies_takes_one_request(maps, engines, proxy):
    maps.create("a", value="1")
    engines.once(rule(SET))
    assert len(proxy.writes()) == 1
    assert "f:value" in entries(maps.get("a"))["eventrules"]["fieldsV1"]["f:data"]


@pytest.mark.parametrize(
    "manager", ["argocd-controller", "kustomize-controller", "helm-controller"]
)
def test_an_object_of_a_gitops_tool_keeps_our_entry(maps, engines, proxy, apply, manager):
    apply(manager, value="1", kept="1")
    engines.once(rule(SET))
    assert len(proxy.writes()) == 1
    assert "f:value" in entries(maps.get("a"))["eventrules"]["fieldsV1"]["f:data"]


def test_the_deployers_only_field_can_be_patched_and_put_back(maps, engines, apply):
    apply(value="1")
    engines.once(rule(SET, events="SYNC"))
    engines.once(rule({"patch": {"data": {"value": "1"}}}, name="back", events="SYNC"))
    assert (apply(value="2"), maps.data("a")) == (200, {"value": "2"})


def test_what_create_and_apply_wrote_stays_ours(maps, engines, apply):
    maps.create("watched")
    made = config_map("a", None, {"made": "1"}, {"copy": "true"})
    triggers = [{"create": made}, {"apply": config_map("a", None, {"applied": "1"})}]
    engines.once(rule(*triggers, filter={"prefix": "watched"}))
    apply(value="1", kept="1")
    before = entries(maps.get("a"))

    whole_maps = {"metadata": {"labels": "{{ {team: 'a'} }}"}, "data": "{{ {value: 'rule'} }}"}
    engines.once(rule({"patch": whole_maps}, name="s", events="SYNC", filter={"prefix": "a"}))
    after = entries(maps.get("a"))
    assert maps.data("a")["value"] == "rule"
    assert [after[each] for each in ("eventrules", "eventrules-r")] == [
        before[each] for each in ("eventrules", "eventrules-r")
    ]
    assert apply(value="2", kept="1") == 200


@pytest.mark.parametrize("target", ["watched", "another"])
def test_the_next_engine_makes_up_for_a_crash_between_the_requests(
    maps, engines, proxy, apply, target
):
    apply(value="1")
    maps.create("watched")
    on_watched = {"filter": {"prefix": "a", "when": "object.data.value == '1'"}}
    text = (
        rule(SET, **on_watched)
        if target == "watched"
        else rule(SET | {"target": "other"}, **ON_ANOTHER)
    )
    after_the_patch(proxy, second := Hold())
    engine = engines.start(text)
    wait_for(lambda: second.arrived)
    engine.kill()
    engines.once(text, "--dry-run")
    assert apply(value="2") == 409

    assert engines.once(text).actions("done") == []
    assert apply(value="2") == 200


@pytest.mark.parametrize("target", ["watched", "another"])
def test_a_patch_whose_reply_is_lost_gives_up_its_fields(maps, engines, proxy, apply, target):
    apply(value="1", kept="1")
    maps.create("watched")
    on_watched = rule(SET, filter={"prefix": "a"})
    proxy.inject(LoseReply(), "PATCH", "/configmaps/a")
    engines.once(
        on_watched if target == "watched" else rule(SET | {"target": "other"}, **ON_ANOTHER)
    )
    assert (maps.data("a")["value"], apply(value="2", kept="1")) == ("rule", 200)


def test_a_change_between_the_requests_keeps_its_owner(maps, engines, proxy, apply):
    apply(value="1", kept="1")
    after_the_patch(proxy, Before(lambda: apply("stranger", own="1")))
    engines.once(rule(SET))
    assert (our_keys(maps.get("a")), "stranger" in entries(maps.get("a"))) == ([], True)


def test_a_failing_second_request_is_reported_and_retried_alone(maps, engines, proxy, apply):
    apply(value="1", kept="1")
    outage = after_the_patch(proxy, Respond(503), times=None)
    grow = {"patch": {"data": {"value": "{{ object.data.value }}+"}}}
    engine = engines.start(rule(grow, retry=QUICK_RETRY))
    engine.wait_for_actions(outcome="failed", trigger="ownership")
    wait_for(lambda: maps.warnings() == [("a", "RuleFailed")])

    outage.remove()
    wait_for(lambda: our_keys(maps.get("a")) == [])
    assert maps.data("a")["value"] == "1+"


def test_once_gives_up_on_a_failing_second_request(engines, proxy, apply):
    apply(value="1", kept="1")
    after_the_patch(proxy, Respond(503), times=None)
    engine = engines.once(rule(SET, retry=QUICK_RETRY))
    assert (engine.status, len(engine.actions("failed", trigger="ownership"))) == (1, 1)


def test_a_later_trigger_that_keeps_failing_does_not_hold_the_fields(engines, apply):
    apply(value="1", kept="1")
    missing = {"create": config_map("b", "no-such-namespace")}
    engine = engines.start(rule(SET, missing, retry=QUICK_RETRY))
    engine.wait_for_actions(outcome="failed", trigger="create")
    assert apply(value="2", kept="1") == 200


def test_several_patches_share_one_request_and_may_end_the_match(maps, engines, proxy, apply):
    apply(value="1", kept="1")
    second = {"patch": {"data": {"kept": "rule"}}}
    engines.once(rule(SET, second, filter={"when": "object.data.value == '1'"}))
    assert (maps.data("a"), len(proxy.writes())) == ({"value": "rule", "kept": "rule"}, 3)
    assert apply(value="2", kept="2") == 200


def test_it_is_no_change_to_any_rule(maps, engines, apply):
    apply(value="1", kept="1")
    changes = rule({"log": "{{ object.data.kept }}"}, name="u", events="UPDATE")
    watcher = engines.start(changes)
    engines.once(rule(SET))
    watcher.wait_for_actions(1)
    apply(value="rule", kept="last")
    watcher.wait_for_actions(2)
    assert [each["message"] for each in watcher.stop().actions()] == ["1", "last"]


def test_fields_that_a_release_before_this_one_patched_are_given_up(
    cluster, namespace, engines, apply
):
    web = deployment("web", namespace, {"opt": "in"})
    web["spec"]["replicas"] = 2
    apply(manifest=web)
    containers = [{"name": "main", "image": "mirror.invalid/main"}]
    patch = {"spec": {"replicas": 0, "template": {"spec": {"containers": containers}}}}
    options = {"headers": {"Content-Type": "application/strategic-merge-patch+json"}}
    cluster.expect(
        "PATCH", cluster.path(web), patch, query={"fieldManager": "eventrules"}, **options
    )
    generation = cluster.get(web)["metadata"]["generation"]
    assert apply(manifest=web) == 409

    keys = {
        "watch": {"resource": "deployments.apps"},
        "filter": {"when": "object.spec.replicas > `0`"},
    }
    assert engines.once(rule({"patch": patch}, **keys)).actions() == []
    assert cluster.get(web)["metadata"]["generation"] == generation
    assert apply(manifest=web) == 200


@pytest.mark.parametrize("target", [{}, {"target": "object"}], ids=["default", "named"])
@pytest.mark.parametrize("last", [{"patch": {"data": {"kept": "rule"}}}, {"delete": {}}])
def test_the_request_ends_no_firing_that_waits_midway(maps, engines, proxy, apply, last, target):
    apply(value="1", kept="1")
    proxy.inject(Respond(503), "POST", "/events")
    triggers = [SET, {"event": {"message": "set"}}, last | target]
    engines.once(rule(*triggers, filter={"when": "object.data.value == '1'"}, retry=QUICK_RETRY))
    assert maps.names() == [] if "delete" in last else maps.data("a")["kept"] == "rule"


def test_another_object_is_given_up_at_once_and_patched_again(maps, engines, proxy, apply):
    apply(value="1", kept="1")
    maps.create("watched")
    keys = ON_ANOTHER | {"filter": {"prefix": "watched", "when": "other.data.value == '1'"}}
    second = {"patch": {"data": {"kept": "rule"}}}
    engines.once(rule(SET | {"target": "other"}, second | {"target": "other"}, **keys))
    assert maps.data("a") == {"value": "rule", "kept": "rule"}
    releases = ["managedFields" in each.json["metadata"] for each in proxy.writes("/configmaps/a")]
    assert releases == [False, True, False, True]


@pytest.mark.parametrize("part", ["labels", "annotations"])
def test_a_deployer_that_drops_all_of_its_labels_leaves_ours(namespace, maps, engines, apply, part):
    apply(manifest=config_map("a", namespace, {"value": "1"}, **{part: {"theirs": "1"}}))
    engines.once(rule({"patch": {"metadata": {part: {"saved": "3"}}}}, label=False))
    assert apply(value="1") == 200
    assert maps.get("a")["metadata"][part]["saved"] == "3"
    again = config_map("a", namespace, {"value": "1"}, **{part: {"saved": "theirs"}})
    assert apply(manifest=again) == 200


def test_a_deployer_can_remove_a_patched_field_once_it_has_applied_it_again(maps, engines, apply):
    apply(value="1", kept="1")
    engines.once(rule(SET))
    apply(value="1", kept="1")
    assert (apply(kept="1"), maps.data("a")) == (200, {"kept": "1"})
