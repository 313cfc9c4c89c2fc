"""Firings that remove something: when they go on, and what stops them."""

import json
import re

import pytest

from tests.support.cluster import config_map, pod
from tests.support.engine_rules import rule
from tests.support.installation import (
    CALL,
    DELETE,
    MARK,
    NO_WAIT,
    TODO,
    UNLABEL,
    End,
    marks_of,
    todo_rule,
)
from tests.support.proxy import HoldReply

KEEP = {"metadata": {"annotations": {"keep": "yes"}}}
WARN_AND_REMOVE = "".join(
    todo_rule(name, UNLABEL, CALL, {name: {}}, watch={"resource": "pods"}, **keys)
    for name in ("delete", "evict")
    for keys in [{"when": "!(object.metadata.annotations.keep)", "limit": NO_WAIT}]
)
DELETE_AND_TELL = todo_rule("a", DELETE, CALL, limit=NO_WAIT)


@pytest.fixture
def create_pods(cluster, namespace):
    def create_pods(*names, labels=TODO):
        return [cluster.create(pod(n, namespace, labels, schedulerName="none")) for n in names]

    return create_pods


@pytest.mark.parametrize("interruption", ["none", "SIGTERM", "SIGKILL"])
def test_only_someone_elses_opt_out_stops_a_removal(
    installation, cluster, maps, create_pods, outage, interruption
):
    kept = create_pods("delete-kept", "evict-kept")
    create_pods("delete-me", "evict-me")
    engine = installation.install(WARN_AND_REMOVE).start()
    installation.wait_for_refusals(engine, maps.names("Pod"))
    if interruption == "SIGTERM":
        engine.stop()
    elif interruption == "SIGKILL":
        installation.wait_for_save()
        installation.crash(engine)
    for each in kept:
        cluster.patch(each, KEEP)
    outage.end()
    if interruption != "none":
        engine = installation.start()

    ends = engine.settle(4)
    assert [(end.name, end.how) for end in ends] == [
        ("delete-kept", "cancelled"),
        ("delete-me", "done"),
        ("evict-kept", "cancelled"),
        ("evict-me", "done"),
    ]
    for end, kind in zip(ends[::2], ("delete", "evict"), strict=True):
        was_told = end.name in installation.called()
        assert end[2:] == (("patch,http", kind) if was_told else ("patch", f"http,{kind}"))
    assert ["keep" in reason for reason in engine.reasons()] == [True]
    assert maps.names("Pod") == ["delete-kept", "evict-kept"]
    assert [marks_of(cluster.get(each)) for each in kept] == [[], []]


def test_a_mark_alone_leads_to_no_removal(installation, cluster, maps, create_pods, outage):
    """The best forgery is the engine's own mark, spelt anew after its firing has ended."""
    pods = create_pods("delete-me", "evict-me")
    first = installation.install(WARN_AND_REMOVE).start()
    installation.wait_for_refusals(first, maps.names("Pod"))
    marked = [cluster.get(each) for each in pods]
    for each in pods:
        cluster.patch(each, KEEP)
    first.settle(2)
    outage.end()

    def forge():
        for each in marked:
            [key] = set(marks_of(each))
            labels = {key: each["metadata"]["labels"][key]}
            text = json.dumps(json.loads(each["metadata"]["annotations"][key]), indent=1)
            annotations = {key: text, "keep": None}
            cluster.patch(each, {"metadata": {"labels": labels, "annotations": annotations}})

    def assert_cancelled(engine, times):
        assert [end.how for end in engine.settle(2 * times)] == ["cancelled"] * 2 * times
        assert any("forge" in reason for reason in engine.reasons())
        assert maps.names("Pod") == ["delete-me", "evict-me"]
        assert [marks_of(cluster.get(each)) for each in pods] == [[], []]

    forge()
    assert_cancelled(first, times=2)
    first.stop()
    forge()
    assert_cancelled(installation.start(), times=1)


def test_a_damaged_or_copied_mark_is_only_removed(installation, cluster, maps, namespace, outage):
    engine = installation.install(todo_rule("a", UNLABEL, CALL, DELETE, limit=NO_WAIT)).start()
    maps.create("a", TODO)
    installation.wait_for_refusals(engine, ["a"])
    metadata = maps.get("a")["metadata"]
    marks = {"a-copy": metadata["annotations"][f"{MARK}a"], "a-cut": '{"uid":', "a-list": "[1]"}
    for name, text in marks.items():
        cluster.create(config_map(name, namespace, None, metadata["labels"], {f"{MARK}a": text}))
    outage.end()
    engine.wait_for(lambda: not any(marks_of(maps.get(name)) for name in marks))
    assert engine.settle(1) == [End("a", "done")]
    assert (maps.names(), installation.called()) == (list(marks), ["a"])


def test_the_next_leader_tells_of_a_deletion(installation, maps, outage):
    maps.create("a", TODO)
    leader = installation.install(DELETE_AND_TELL).start()
    installation.wait_for_refusals(leader, ["a"])
    leader.stop()
    assert (maps.names(), leader.ends()) == ([], [])
    outage.end()
    assert installation.start().settle(1) == [End("a", "done")]
    assert installation.called() == ["a"]


def test_a_crash_right_after_the_deletion_does_not_lose_the_message(installation, maps, proxy):
    proxy.inject(deletion := HoldReply(), "DELETE", "/configmaps/a")
    maps.create("a", TODO)
    leader = installation.install(DELETE_AND_TELL).start()
    leader.wait_for(lambda: deletion.arrived)
    installation.crash(leader)
    assert (maps.names(), installation.called()) == ([], [])
    assert installation.start().settle(1) == [End("a", "done")]
    assert installation.called() == ["a"]


def test_without_a_lease_the_start_warns_and_the_stop_names_the_loss(installation, maps, outage):
    others = [
        todo_rule("added", CALL),
        todo_rule("deleted", CALL, events="DELETE"),
        todo_rule("logs-last", DELETE, {"log": "gone"}),
        todo_rule("trial", CALL, events="UPDATE", dryRun=True),
        todo_rule("updated", CALL, events="UPDATE"),
    ]
    maps.create("a", TODO)
    engine = installation.install(DELETE_AND_TELL + "".join(others), has_lease=False).start()
    installation.wait_for_refusals(engine, ["a"])
    engine.stop()
    [warning] = engine.lines("without a Lease, a restart loses events")
    assert warning["rules"] == "a,deleted,updated"
    assert "--leader-elect" in warning["fix"]
    assert engine.ends() == [End("a", "lost", "delete", "http")]


def test_dry_run_stops_a_firing_amid_its_deletions(installation, maps, create_pods, proxy):
    def clearing(**keys):
        remove = {"forEach": "pods", "target": "item", **DELETE}
        context = {"pods": {"list": {"resource": "pods", "labels": TODO}}}
        return rule(remove, CALL, context=context, limit=NO_WAIT, **keys)

    create_pods(*(f"pod-{number}" for number in range(10)))
    maps.create("owner")
    proxy.inject(third := HoldReply(), "DELETE", "/pods/pod-2")
    engine = installation.install(clearing(), has_lease=False).start()
    engine.wait_for(lambda: third.arrived)
    installation.write(clearing(dryRun=True))
    engine.wait_for(lambda: re.search("dryRun is turned on|rules reloaded", engine.process.stderr))
    third.release()

    engine.process.wait_for_actions(7, "dry-run", trigger="delete")
    engine.wait_for(lambda: engine.reasons() == {"the rule became a dry run"})
    assert End("owner", "cancelled", "delete*3", "delete,http") in engine.ends()
    assert (len(maps.names("Pod")), installation.called()) == (7, [])
