"""The API server has forgotten some or all of what happened since the saved version."""

import pytest

from eventrules.sandbox.versions import chosen_version
from tests.support.backups import RestorableControlPlane
from tests.support.engine_rules import Maps
from tests.support.faults import Expire, ListTheLatest, Respond
from tests.support.handover import (
    BOTH,
    LEASE,
    LOSS,
    lost_events,
    on_add,
    on_delete,
    on_update,
    stop,
    warnings_of,
)

pytestmark = pytest.mark.xdist_group("live/service/handover/history")


@pytest.fixture(scope="module")
def control_plane():
    """Its own. With that feature, lists would notice a compaction only after up to 15 s."""
    flags = {"feature-gates": "ListFromCacheSnapshot=false"} if chosen_version() >= (1, 34) else {}
    with RestorableControlPlane(api_server_flags=flags) as control_plane:
        yield control_plane


def restart(control_plane):
    control_plane.stop_api_server()
    control_plane.start_api_server()


def namespace_named(name):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}


def assert_reports(site, heir, lost):
    """In the metric, the log and the state. Stops the heir."""
    __tracebackhide__ = True
    site.settle(heir)
    assert lost_events(heir) == lost
    stop(heir)
    assert len(warnings_of(heir, LOSS)) == len(lost)
    assert all(warnings_of(heir, f"{LOSS} rule={name}") for name in lost)
    saved = site.state()["rules"]
    assert {name: rule["lost"]["events"] for name, rule in saved.items() if "lost" in rule} == lost


def test_a_restart_of_the_api_server_in_the_gap_loses_nothing(site, control_plane):
    site.create("before", "after", "untouched")
    stop(site.lead(BOTH))
    site.create("brief")
    site.change("before", "brief")
    site.updated.set("before", value="0")
    site.updated.delete("brief")
    restart(control_plane)
    site.change("after")

    heir = site.lead(BOTH)
    assert_reports(site, heir, {})
    assert site.values("updated") == ["after 0>1", "before 0>1", "before 1>0", "brief 0>1"]
    assert site.values("deleted") == ["after 0", "before 0", "brief 0"]
    assert warnings_of(heir) == []


def test_a_gap_that_only_two_lists_can_make_up_counts_as_a_loss(site, proxy, control_plane):
    site.create("a")
    leader = site.lead(BOTH)
    outage = proxy.inject(Respond(429), watch=True, path="/configmaps", times=None)
    proxy.cut_watches()
    site.create("brief")
    site.change("a", "brief")
    control_plane.compact()
    expiry = proxy.inject(Expire(), watch=True, path="/configmaps", times=None)
    outage.remove()
    leader.wait_for_log("two lists", 2)
    for name in ("updated", "deleted"):
        leader.wait_for(lambda name=name: site.names(name) == ["a"])
    expiry.remove()
    assert lost_events(leader).keys() == {"updated", "deleted"}


def test_a_server_that_lists_only_the_present_loses_no_update_in_silence(site, proxy):
    proxy.inject(ListTheLatest(), path="/configmaps", watch=False, times=None)
    site.create("a", "untouched")
    second = site.roll(site.lead(BOTH), BOTH)
    assert_reports(site, second, {})
    site.change("a")
    site.updated.create("new", value="0")
    site.updated.set("new", value="1")

    assert_reports(site, site.lead(BOTH), {"updated": 1})
    assert (site.values("updated"), site.names("deleted")) == (["new 0>1"], ["a"])


@pytest.mark.parametrize("is_compacted", [False, True], ids=["history", "compacted"])
def test_a_namespace_that_went_in_the_gap_is_chosen_by_the_labels_it_had(
    site, cluster, control_plane, is_compacted
):
    resources = ["configmaps", "namespaces"]
    site.user.grant([{"resources": resources, "verbs": ["get", "list", "watch"]}])
    cluster.patch(namespace_named("deleted"), {"metadata": {"labels": {"team": "etl"}}})
    rules = on_delete(watch={"namespaces": "*", "namespaceSelector": "team=etl"})
    for team in ("etl", "bi"):
        Maps(cluster, cluster.new_namespace(team, {"team": team})).create(team, value="0")
    stop(site.lead(rules))
    for team in ("etl", "bi"):
        Maps(cluster, team).delete(team)
        cluster.delete(namespace_named(team))
        finalized = {"metadata": {"name": team}, "spec": {"finalizers": []}}
        cluster.expect("PUT", f"/api/v1/namespaces/{team}/finalize", finalized)
        assert cluster.get(namespace_named(team)) is None
    if is_compacted:
        control_plane.compact()

    heir = site.finish(site.lead(rules), ["deleted"])
    assert (site.names("deleted"), warnings_of(heir)) == (["etl"], [])


def test_an_update_that_the_rule_rules_out_is_no_loss(site, cluster, control_plane):
    site.user.grant([{"resources": ["namespaces"], "verbs": ["get", "list", "watch"]}])
    was_0 = "oldObject.data.value == '0'"
    rules = (
        BOTH
        + on_update("by-value", filter={"when": [was_0, "object.data.value == '2'"]})
        + on_update("by-old-value", filter={"when": was_0})
        + on_update("chosen", watch={"namespaceSelector": "!team"})
        + on_update("not-chosen", watch={"namespaceSelector": "team"})
    )
    site.create("a")
    stop(site.lead(rules))
    site.change("a")
    control_plane.compact()

    assert_reports(site, site.lead(rules), {"updated": 1, "by-old-value": 1, "chosen": 1})


def test_a_gap_older_than_the_history_is_not_lost_in_silence(site, control_plane):
    rules = BOTH + on_add(filter={"prefix": "new"})
    site.create("a")
    stop(site.lead(rules))
    site.change("a")
    site.create("new")
    control_plane.compact()
    restart(control_plane)

    assert_reports(site, site.lead(rules), {"updated": 1, "deleted": 1})
    assert site.names("updated") + site.names("deleted") == []
    assert site.names("added") == ["new"]


def test_a_compaction_in_the_gap_loses_only_the_updates_whose_old_object_it_took(
    site, control_plane
):
    site.create("a", "b")
    stop(site.lead(BOTH))
    site.change("a", "b")
    control_plane.compact()

    assert_reports(site, site.lead(BOTH), {"updated": 2})
    assert (site.names("updated"), site.names("deleted")) == ([], ["a", "b"])


def test_a_quiet_resource_whose_version_was_compacted_reports_no_loss(site, control_plane):
    site.create("a")
    leader = site.lead(BOTH)
    control_plane.compact()
    second = site.roll(leader, BOTH)
    stop(second)
    control_plane.compact()
    site.change("a")

    third = site.lead(BOTH)
    assert_reports(site, third, {})
    assert (site.values("updated"), site.names("deleted")) == (["a 0>1"], ["a"])
    assert warnings_of(second) + warnings_of(third) == []


def test_a_stuck_event_older_than_the_history_is_the_only_one_lost(site, control_plane, endpoint):
    site.create("stuck", "before", "gap")
    endpoint.refuse(lambda call: call.json["name"] == "stuck")
    leader = site.lead(BOTH)
    site.change("stuck")
    leader.wait_for(lambda: site.calls("updated", 503) and site.calls("deleted", 503))
    control_plane.compact()
    site.change("before")
    leader.wait_for(lambda: site.calls("updated") and site.calls("deleted"))
    stop(leader)
    site.change("gap")
    endpoint.refuse(None)

    assert_reports(site, site.lead(BOTH), {"updated": 1, "deleted": 1})
    assert site.names("updated") == site.names("deleted") == ["before", "gap"]


def test_a_state_from_before_a_restore_is_reported_and_blocks_no_rule(site, cluster, control_plane):
    site.create("a", "counter")
    control_plane.back_up()
    for number in range(200):  # More writes than the API server makes when it starts.
        site.updated.set("counter", value=str(number))
    leader = site.lead(BOTH)
    site.change("a")
    site.finish(leader)
    left = site.lease()

    control_plane.restore()
    control_plane.start_api_server()
    metadata = {**LEASE["metadata"], "annotations": left["metadata"]["annotations"]}
    cluster.create({**left, "metadata": metadata})
    heir = site.lead(BOTH)
    site.change("a")
    assert_reports(site, heir, {"updated": 1, "deleted": 1})
    assert (site.values("updated"), site.names("deleted")) == (["a 0>1"] * 2, ["a"] * 2)
