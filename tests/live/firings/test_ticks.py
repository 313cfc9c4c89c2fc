"""A tick that has begun is finished, and one that was missed is counted."""

import time

from tests.support.cluster import pod
from tests.support.installation import (
    CALL,
    DELETE,
    TODO,
    UNLABEL,
    End,
    marks_of,
    next_second,
    only_at,
    scheduled,
    todo_rule,
)
from tests.support.waiting import wait_for

DEADLINE = 3


def wait_until(unix_time):
    wait_for(lambda: time.time() > unix_time)


def test_the_next_leader_finishes_a_tick_after_its_deadline(installation, cluster, maps, namespace):
    def sweep(tick, count):
        keys = {"watch": {"resource": "pods"}, "limit": {"count": count, "per": "24h"}}
        return scheduled(todo_rule("pod", DELETE, **keys), only_at(tick), f"{DEADLINE}s")

    names = [f"pod-{number:02}" for number in range(40)]
    for name in names:
        cluster.create(pod(name, namespace, TODO, schedulerName="none"))
    leader = installation.install(sweep(next_second() + 3600, count=11)).start()
    installation.reload(leader, sweep(tick := next_second(), count=11))
    leader.wait_for_ends(11)
    wait_until(tick + DEADLINE)
    leader.stop()
    assert len(maps.names("Pod")) == 29

    cluster.create(pod("pod-from-after-the-tick", namespace, TODO, schedulerName="none"))
    installation.write(sweep(tick, count=100))
    ends = installation.start().settle(29)
    assert sorted(leader.ends() + ends) == [End(name, "done") for name in names]
    assert maps.names("Pod") == ["pod-from-after-the-tick"]


def test_a_missed_tick_is_lost_only_for_the_objects_that_match(installation, maps):
    def every_other_second(name, **keys):
        return scheduled(todo_rule(name, CALL, **keys), "@every 2s", "1s")

    for name in ("a-1", "a-2", "idle"):
        maps.create(name, TODO)
    maps.create("a-unlabelled")
    rules = every_other_second("a") + every_other_second("idle", when="object.data.wanted")
    leader = installation.install(rules).start()
    leader.wait_for_ends(2)
    leader.stop()
    wait_until(time.time() // 2 * 2 + 3)

    heir = installation.start()
    heir.wait_for(lambda: {End("a-1", "done"), End("a-2", "done")} <= set(heir.ends()))
    lost = {end for end in heir.ends() if end.how != "done"}
    assert lost == {End(name, "lost", "nothing", "http") for name in ("a-1", "a-2")}
    assert any("was missed" in reason for reason in heir.reasons())
    assert heir.metrics.value("lost_events_total", rule="a") >= 2
    assert heir.metrics.value("lost_events_total", rule="idle") == 0
    installation.wait_for_save()
    assert "tick" in installation.status("a")["lost"]["reason"]
    assert "lost" not in installation.status("idle")


def test_a_tick_that_passes_in_a_pause_is_lost(installation, maps):
    maps.create("a", TODO)
    leader = installation.install(scheduled(todo_rule("a", CALL), "@every 2s", "1s")).start()
    paused = installation.command("pause a")
    assert "a tick whose deadline passes in the pause is lost" in paused.stderr
    before = len(leader.ends())
    wait_until(time.time() // 2 * 2 + 3)
    assert len(leader.ends()) == before
    assert installation.command("resume a").stderr == paused.stderr
    leader.wait_for(lambda: End("a", "lost", "nothing", "http") in leader.ends())
    assert all("tick" in reason for reason in leader.reasons())


def test_without_a_lease_a_marked_firing_ends_once_after_the_deadline(installation, maps, outage):
    def report(tick):
        return scheduled(todo_rule("a", UNLABEL, CALL), only_at(tick), f"{DEADLINE}s")

    maps.create("a", TODO)
    first = installation.install(report(next_second() + 3600), has_lease=False).start()
    installation.reload(first, report(tick := next_second()))
    installation.wait_for_refusals(first, ["a"])
    wait_until(tick + DEADLINE)
    first.stop()
    outage.end()
    assert first.ends() + installation.start().settle(1) == [End("a", "done")]
    assert (installation.called(), marks_of(maps.get("a"))) == (["a"], [])
