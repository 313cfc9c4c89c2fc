"""Ten updates and ten deletions a second, while the leader changes or is away."""

from tests.support.cluster import pod
from tests.support.handover import (
    LOSS,
    NOTE_OLD_VALUE,
    Load,
    deleting_pods,
    on_add,
    on_delete,
    on_update,
    stop,
    wait_until_watching,
)
from tests.support.proxy import Hold

RULES = on_update("updated", NOTE_OLD_VALUE) + on_delete()


def assert_each_fired_once(load, site):
    __tracebackhide__ = True
    assert (load.lost("updated"), load.lost("deleted")) == ([], [])
    assert (load.repeated("updated"), load.repeated("deleted")) == ([], [])
    assert site.values("updated") == [f"{name} 0>1" for name in load.names]


def test_three_rolling_upgrades_lose_no_event_and_repeat_none(site):
    leaders = [site.lead(RULES)]
    with Load(site) as load:
        for _ in range(3):
            leaders.append(site.roll(leaders[-1], RULES))
        load.go_on(seconds=1)
    site.finish(leaders[-1])

    assert_each_fired_once(load, site)
    assert all(each.names(rule="deleted") for each in leaders)
    assert [each.stderr for each in leaders if LOSS in each.stderr] == []


def test_killing_the_leader_loses_no_event_and_gives_no_new_key_or_limit(site, cluster):
    site.grant("finished-pods")
    for number in range(10):
        cluster.create(pod(f"pod-{number}", "deleted", schedulerName="none"))
    rules = RULES + deleting_pods(limit={"count": 5, "per": "24h"})
    leader = site.lead(rules)
    leader.wait_for_actions(5, rule="sweep")
    with Load(site) as load:
        standby = site.stand_by(rules)
        site.wait_for_renewal()
        site.wait_for_renewal()  # The first may have been under way.
        saved = site.names("deleted")
        site.wait_for_renewal()
        load.go_on(seconds=0.5)  # What the leader does now, it has no time to save.
        leader.kill()
        wait_until_watching(standby)
    site.finish(standby)

    assert (load.lost("updated"), load.lost("deleted")) == ([], [])
    assert set(site.values("updated")) == {f"{name} 0>1" for name in load.names}
    assert saved[0] not in load.repeated("deleted") + load.repeated("updated")
    keys = {(call.json["name"], call.headers["Idempotency-Key"]) for call in site.calls("deleted")}
    assert sorted(name for name, _ in keys) == load.names
    assert len(site.deleted.names("Pod")) == 5
    assert LOSS not in standby.stderr


def test_a_lone_replica_that_is_cut_off_loses_no_event_and_forgets_no_firing(site, proxy):
    site.create("greeted")
    leader = site.lead(RULES + on_add(label=False, filter={"prefix": "greeted"}))
    with Load(site) as load:
        load.go_on(seconds=1)
        proxy.pause_watches()
        proxy.inject(cut := Hold(), times=None)
        load.go_on(seconds=12)
        leader.wait_for_log("lost the Lease")
        proxy.cut_watches()
        proxy.resume_watches()
        cut.release()
        leader.wait_for_log("leading", 2)
        load.go_on(seconds=1)
    site.settle(leader, ["updated", "deleted"])
    stop(leader)

    assert_each_fired_once(load, site)
    assert site.names("added") == ["greeted"]
    assert LOSS not in leader.stderr
