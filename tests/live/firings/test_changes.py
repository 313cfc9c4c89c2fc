"""An UPDATE or DELETE that has matched is sent, or counted as lost."""

import pytest

from tests.support.engine_rules import Maps
from tests.support.installation import CALL, TODO, End, todo_rule


def test_a_pause_counts_the_deletions_that_it_drops(installation, maps):
    waiting, during = ([f"a-{part}-{n}" for n in range(10)] for part in ("waiting", "during"))
    for name in ("a-first", *waiting, *during, "a-spared", "a-later"):
        maps.create(name, TODO, **({"spare": "yes"} if name == "a-spared" else {}))

    def reporting(count):
        keys = {"events": "DELETE", "limit": {"count": count, "per": "24h"}}
        return todo_rule("a", CALL, when="!(object.data.spare)", **keys)

    leader = installation.install(reporting(count=1)).start()
    assert not leader.lines("without a Lease, a restart loses events")
    maps.delete("a-first")
    leader.wait_for_ends(1)
    for name in waiting:
        maps.delete(name)
    leader.metrics.wait_for("open_firings", 10, rule="a")

    paused = installation.command("pause a")
    assert (paused.status, paused.stdout) == (0, "a paused\n")
    assert "UPDATE and DELETE events are lost until you resume it" in paused.stderr
    for name in ("a-spared", *during):
        maps.delete(name)
    lost = [End(name, "lost", "nothing", "http") for name in (*waiting, *during)]
    assert leader.settle(21) == sorted([End("a-first", "done"), *lost])
    assert leader.reasons() == {"the rule was paused"}

    installation.reload(leader, reporting(count=100))
    leader.wait_for(lambda: leader.lines("rules reloaded"))
    resumed = installation.command("resume a")
    assert (resumed.status, resumed.stdout) == (0, "a resumed\n")
    assert "It has lost 20 " in resumed.stderr
    assert installation.status("a")["lost"]["events"] == 20
    maps.delete("a-later")
    assert len(leader.settle(22)) == 22
    assert installation.called() == ["a-first", "a-later"]


@pytest.mark.parametrize("has_handover", [False, True], ids=["one-leader", "handover"])
def test_a_failing_event_stays_due_when_its_namespace_loses_the_label(
    installation, cluster, outage, has_handover
):
    namespace = cluster.new_namespace(labels={"reported": "yes"})
    maps, watch = Maps(cluster, namespace), {"namespaceSelector": "reported", "namespaces": "*"}
    names = ["deleted", "updated"]
    for name in (*names, "deleted-later"):
        maps.create(name, TODO)
    rules = todo_rule("deleted", CALL, events="DELETE", watch=watch)
    rules += todo_rule("updated", CALL, events="UPDATE", watch=watch)
    engine = installation.install(rules).start()
    maps.delete("deleted")
    maps.set("updated", value="1")
    engine.process.wait_for_actions(2, "failed")

    cluster.kubectl("label", "namespace", namespace, "reported-")
    tries = len(installation.called(503))
    engine.wait_for(lambda: len(installation.called(503)) >= tries + 4)
    maps.delete("deleted-later")
    if has_handover:
        engine.stop()
        engine = installation.start()
    outage.end()
    assert engine.settle(2) == [End(name, "done") for name in names]
    assert installation.called() == names
