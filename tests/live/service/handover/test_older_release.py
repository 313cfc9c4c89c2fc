"""Release 0.1.0 leads before, or between, today's leaders. It saves no state and reads none."""

from datetime import UTC, datetime

from tests.support.handover import (
    BOTH,
    LEASE,
    LOSS,
    lost_events,
    on_add,
    stop,
    wait_until_watching,
    warnings_of,
)

ADDED = on_add()
RULES = BOTH + ADDED
ALL = ["updated", "deleted", "added"]


class OldLeader:
    """Does to the Lease what that release does: it counts its term, and keeps the annotations."""

    def __init__(self, site, cluster):
        self._site, self._cluster = site, cluster

    def take_the_lease(self):
        found = self._site.lease()
        term = found["spec"].get("leaseTransitions", 0) + 1 if found else 0
        if not found:
            self._cluster.create(LEASE)
        self._write(holderIdentity="old", leaseDurationSeconds=900, leaseTransitions=term)

    def handle(self, name):
        """Its UPDATE and DELETE leave no trace. Its ADD leaves the same label as today's."""
        self._site.create(name)
        self._site.change(name)
        assert self._site.run(ADDED, "--once").wait().status == 0

    def release(self):
        self._write(holderIdentity=None, leaseDurationSeconds=1)

    def _write(self, **spec):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        self._cluster.patch(LEASE, {"spec": {"acquireTime": now, "renewTime": now, **spec}})


def test_an_upgrade_a_downgrade_and_an_upgrade_repeat_no_add_and_replay_nothing(site, cluster):
    old = OldLeader(site, cluster)
    old.take_the_lease()
    first = site.stand_by(RULES)
    old.handle("old-1")
    old.release()
    wait_until_watching(first)
    site.create("new-1")
    first.wait_for(lambda: "new-1" in first.names(rule="added", trigger="http"))
    site.settle(first, ALL)
    site.change("new-1")
    site.finish(first, ALL)
    assert warnings_of(first) == []

    old.take_the_lease()
    second = site.stand_by(RULES)
    old.handle("old-2")
    old.release()
    site.settle(wait_until_watching(second), ALL)
    assert lost_events(second) == {"updated": 1, "deleted": 1}
    stop(second)

    assert site.names("added") == ["new-1", "old-1", "old-2"]
    assert site.names("updated") == site.names("deleted") == ["new-1"]
    assert warnings_of(second, "void") and site.state()["void"]


def test_a_process_that_leads_again_after_the_release_replays_nothing_from_memory(site, cluster):
    old = OldLeader(site, cluster)
    leader = site.lead(BOTH)
    site.create("a")
    site.settle(leader)
    old.take_the_lease()
    leader.wait_for_log("lost the Lease")
    site.change("a")
    old.release()

    leader.wait_for_log("leading", 2)
    site.finish(wait_until_watching(leader))
    assert site.names("updated") + site.names("deleted") == []
    assert len(warnings_of(leader, LOSS)) == 2
