"""After etcd is restored from a backup, the work that the backup lacks is done again."""

from contextlib import closing

import pytest

from tests.support.backups import RestorableControlPlane
from tests.support.cluster import Cluster
from tests.support.engine_rules import LOG_VALUE, STAMP, rule
from tests.support.faults import Hold
from tests.support.operations import LISTEN, Listener

LOST = [f"a{number}" for number in range(10)]
WANTED = {"when": "object.data.go"}


@pytest.fixture
def control_plane():
    """Its own, since the scheduler that other tests share would miss the restore."""
    with RestorableControlPlane() as control_plane:
        yield control_plane


@pytest.fixture
def cluster(control_plane):
    with closing(Cluster(control_plane)) as cluster:
        yield cluster


def version_of(obj):
    return int(obj["metadata"]["resourceVersion"])


@pytest.mark.parametrize("is_bumped", [False, True], ids=["plain", "bumped"])
def test_patches_that_a_restore_undid_are_made_again(
    control_plane, engines, maps, proxy, is_bumped
):
    """After a bump, only the objects' own versions are older than those that the engine saw."""

    def wait_until_idle(marker):
        maps.create(marker, go="yes")
        engine.wait_for(lambda: marker in engine.names(rule="r"))
        for name in ("r", "unlabelled"):
            Listener(engine).wait_for("queue_depth", 0, rule=name)

    maps.create("kept", go="yes")
    engines.once(rule(STAMP))
    for name in LOST:
        maps.create(name, go="yes")
    control_plane.back_up()
    unlabelled = rule(LOG_VALUE, name="unlabelled", label=False, filter={"prefix": "a"})
    deletions = rule(LOG_VALUE, name="deletions", events="DELETE")
    engine = engines.start(rule(STAMP, filter=WANTED) + unlabelled + deletions, *LISTEN)
    maps.create("counter")
    for number in range(50):  # More writes than the API server makes when it starts.
        maps.set("counter", value=str(number))
    wait_until_idle("before")
    last_version = version_of(maps.create("newest"))
    assert sorted(engine.names(rule="r")) == [*LOST, "before"]

    control_plane.stop_api_server()
    engine.wait_for_log("cannot list or watch")
    proxy.inject(outage := Hold(), times=None)  # Or the engine's backoff would grow meanwhile.
    control_plane.restore()
    if is_bumped:
        control_plane.bump_revision(past=last_version + 20)  # Bookmarks may be ahead.
    control_plane.start_api_server()
    assert (version_of(maps.create("counter")) > last_version) == is_bumped
    assert [name for name in LOST if "stamp" in maps.data(name)] == []
    outage.release()
    engine.wait_for_log("watching again")
    wait_until_idle("after")
    assert [name for name in LOST if "stamp" in maps.data(name) and maps.labels(name)] == LOST

    maps.patch("a0", {"metadata": {"labels": None}, "data": {"stamp": None}})
    wait_until_idle("last")
    engine.stop()
    assert sorted(engine.names(rule="r")) == sorted([*LOST, *LOST, "before", "after", "last"])
    assert sorted(engine.names(rule="unlabelled")) == [*LOST, "after"]
    gap = "two lists" if is_bumped else "the cluster was restored"
    assert [line for line in engine.stderr.splitlines() if gap in line and "=deletions" in line]
