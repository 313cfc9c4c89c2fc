"""Which changes a new leader replays, and to which rules."""

import signal

import pytest

from tests.support.engine_rules import LOG_VALUE, logged, rule
from tests.support.handover import (
    BOTH,
    LOSS,
    PAUSED,
    STATE,
    on_add,
    on_delete,
    on_update,
    reporting,
    stop,
)
from tests.support.operations import LEASES
from tests.support.proxy import Hold, HoldReply

# Not idempotent, so each firing leaves a trace.
COUNT = {"patch": {"data": {"firings": "{{ object.data.firings || '' }}x"}}}


def test_objects_that_came_and_went_in_the_gap_are_not_missed(site):
    site.create("reused", "untouched")
    stop(site.lead(BOTH))
    site.create("brief")
    site.change("brief")
    site.deleted.set("reused", value="last")
    site.deleted.delete("reused")
    site.deleted.create("reused", value="twin")
    site.deleted.delete("reused")
    site.deleted.create("reused", value="stays")
    site.updated.create("only-new", value="0")

    heir = site.finish(site.lead(BOTH))
    assert site.values("updated") == ["brief 0>1"]
    assert site.values("deleted") == ["brief 0", "reused last", "reused twin"]
    assert "WARN" not in heir.stderr


def test_add_sync_and_lookups_never_see_an_old_version(site):
    looked_up = {"log": "{{ object.metadata.name }} sees {{ other.data.value }}"}
    context = {"other": {"get": {"resource": "configmaps", "name": "other"}}}
    rules = (
        on_update("updated", looked_up, context=context)
        + on_add(label=False)
        + reporting("synced", "SYNC", "updated")
        + reporting("mixed", ["ADD", "DELETE"], "updated", LOG_VALUE, filter={"prefix": "brief"})
    )
    site.create("changed", "other", "gone")
    stop(site.lead(rules))
    site.updated.set("changed", value="1")
    site.updated.set("other", value="1")
    site.updated.set("other", value="2")
    site.updated.delete("gone")
    site.updated.create("brief", value="0")
    site.updated.delete("brief")
    before = {name: len(site.calls(name)) for name in ("added", "synced")}

    heir = site.finish(site.lead(rules), ["updated", "added", "synced"])
    for name, earlier in before.items():
        seen = sorted(
            (call.json["name"], call.json["value"]) for call in site.calls(name)[earlier:]
        )
        assert seen == [("changed", "1"), ("other", "2")], name
    assert logged(heir, "mixed") == ["brief DELETE 0"]
    assert "changed sees 2" in logged(heir, "updated")


@pytest.mark.parametrize("fault", [Hold, HoldReply], ids=["request", "reply"])
def test_a_rules_own_write_is_no_update_for_the_next_leader(site, proxy, fault):
    """At SIGTERM one write is finished and one is in flight. The watch lags behind them."""
    rules = on_update("updated", COUNT)
    names = ["finished", "in-flight"]
    site.create(*names)
    leader = site.lead(rules)
    holds = {name: fault() for name in names}
    for name, hold in holds.items():
        proxy.inject(hold, "PATCH", f"/configmaps/{name}")
    site.change(*names)
    leader.wait_for(lambda: all(hold.arrived for hold in holds.values()))
    proxy.pause_watches()
    holds["finished"].release()
    leader.wait_for_actions(trigger="http")
    leader.signal(signal.SIGTERM)
    leader.wait_for_log("stopping")
    holds["in-flight"].release()
    assert leader.wait().status == 0
    proxy.resume_watches()
    site.updated.set("finished", value="2")

    site.finish(site.lead(rules), ["updated"])
    assert site.values("updated") == ["finished 0>1", "finished 1>2", "in-flight 0>1"]
    assert [site.updated.data(name)["firings"] for name in names] == ["xx", "x"]


def test_a_rule_that_was_not_acting_on_the_same_watch_replays_nothing(site):
    before = [
        on_delete("same"),
        on_delete("edited", filter={"prefix": ["other", "marker"]}),
        on_delete("old-name"),
        on_delete("other-events", watch={"events": ["UPDATE", "DELETE"]}),
        on_delete("other-namespaces"),
        on_delete("was-dry", dryRun=True),
        on_delete("was-paused"),
    ]
    after = {
        "same": on_delete("same"),
        "edited": on_delete("edited", {"log": "edited"}, retry={"delay": "1s"}),
        "new": on_delete("new"),
        "new-name": on_delete("new-name"),
        "other-events": on_delete("other-events"),
        "other-namespaces": on_delete(
            "other-namespaces", watch={"namespaces": ["deleted", "updated"]}
        ),
        "was-dry": on_delete("was-dry"),
        "was-paused": on_delete("was-paused"),
    }
    site.create("in-the-pause", "in-the-gap")
    leader = site.lead("".join(before))
    site.annotate({f"{PAUSED}was-paused": "yes"})
    leader.wait_for(lambda: site.saved("was-paused").get("state") == "paused")
    site.change("in-the-pause")
    site.finish(leader, ["same"])
    site.change("in-the-gap")
    site.annotate({f"{PAUSED}was-paused": None})

    heir = site.finish(site.lead("".join(after.values())), after)
    assert [name for name in after if "in-the-gap" in site.names(name)] == ["same", "edited"]
    assert site.names("was-paused") == []
    assert "in-the-pause" not in heir.names()
    [loss] = [line for line in heir.stderr.splitlines() if LOSS in line]
    assert "rule=was-paused" in loss and "in-the-gap" in loss


def test_an_engine_with_only_add_rules_makes_no_request_for_the_saved_state(site, proxy):
    def requests_of(start):
        first = len(proxy.requests)
        engine = start(rule({"log": "seen"}, watch={"namespaces": ["updated"]}, label=False))
        engine.wait_for_actions()
        engine.wait_for(lambda: any(each.is_watch for each in proxy.requests[first:]))
        stop(engine)
        made = [each for each in proxy.requests[first:] if LEASES not in each.path]
        return {(each.method, each.path, *sorted(each.query)) for each in made}, len(lists(made))

    def lists(requests):
        return [each for each in requests if "/configmaps" in each.path and not each.is_watch]

    site.create("a")
    without_a_lease = requests_of(site.run)
    assert requests_of(site.spawn) == without_a_lease
    site.change("a")
    assert STATE in site.annotations()
    assert requests_of(site.spawn) == without_a_lease
    assert "replay" not in site.saved("r")


def test_each_of_a_rule_s_resources_is_replayed(site, cluster):
    site.user.grant([{"resources": ["secrets"], "verbs": ["get", "list", "watch"]}], "deleted")
    rules = on_delete(watch={"resource": ["configmaps", "secrets"]})
    metadata = {"name": "secret", "namespace": "deleted"}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    cluster.create({**secret, "data": {"value": "MA=="}})
    site.create("map")
    stop(site.lead(rules))
    assert len(site.saved("deleted")["replay"]) == 2
    site.change("map")
    cluster.delete(secret)
    heir = site.lead(rules)
    heir.wait_for(lambda: len(site.names("deleted")) == 2)
    assert site.names("deleted") == ["map", "secret"]
    assert LOSS not in site.finish(heir, ["deleted"]).stderr
