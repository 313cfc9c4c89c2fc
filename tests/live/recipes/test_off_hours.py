import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.proxy import Before
from tests.support.recipes import set_annotations, set_labels, warnings, workload

OPT_IN = {"eventrules.io/off-hours": "true"}
SAVED = "eventrules.io/saved-replicas"
OWN_HOURS = "eventrules.io/working-hours"
HOUR = 3600


def hours_in(seconds):
    start = datetime.now(UTC) + timedelta(seconds=seconds)
    return f"{start:%T}-{start + timedelta(hours=2):%T} UTC"


@pytest.fixture
def off_hours(recipe):
    """The recipe, with two working hours that begin so many seconds from now."""

    def prepare(morning_in):
        return recipe("off-hours", {"Mon-Fri 07:00-19:00 Europe/Berlin": hours_in(morning_in)})

    return prepare


@pytest.fixture
def create(cluster, namespace):
    def create(name, replicas, kind="Deployment", labels=OPT_IN, **spec):
        manifest = workload(kind, name, namespace, labels)
        manifest["spec"] |= {"replicas": replicas, **spec}
        return cluster.create(manifest)

    return create


def scale(cluster, obj, replicas):
    cluster.patch(obj, {"spec": {"replicas": replicas}}, subresource="scale")


def counts(cluster, *workloads):
    """Each as (replicas, the saved count)."""
    return [
        (each["spec"]["replicas"], each["metadata"].get("labels", {}).get(SAVED))
        for each in map(cluster.get, workloads)
    ]


def test_workloads_sleep_and_get_their_replicas_back_in_the_morning(cluster, off_hours, create):
    workloads = [create("web", 3), create("db", 2, "StatefulSet"), create("idle", 0)]
    unwilling = create("unwilling", 4, labels=None)
    night = off_hours(HOUR)
    assert night.once().status == 0
    assert counts(cluster, *workloads) == [(0, "3"), (0, "2"), (0, "0")]
    assert night.once().actions() == []

    off_hours(3).start().wait_for_actions(3)
    assert counts(cluster, *workloads) == [(3, None), (2, None), (0, None)]
    assert cluster.get(unwilling) == unwilling


def test_scaling_by_hand_at_night_is_left_alone_and_loses_no_count(cluster, off_hours, create):
    few, many, undone = (create(name, 5) for name in ("few", "many", "undone"))
    night = off_hours(HOUR)
    night.once()
    for each, replicas in ((few, 1), (many, 8), (undone, 1)):
        scale(cluster, each, replicas)
    assert sorted(night.once().names(trigger="event")) == ["few", "many", "undone"]
    assert counts(cluster, few, many, undone) == [(1, "5"), (8, "5"), (1, "5")]
    (message,) = warnings(cluster, few)
    assert "is up again" in message
    scale(cluster, undone, 0)

    assert off_hours(-HOUR).once().status == 0
    assert counts(cluster, few, many, undone) == [(5, None), (8, None), (5, None)]


def test_opting_out_at_night_restores_at_once(cluster, off_hours, create):
    web = create("web", 3)
    engine = off_hours(HOUR).start()
    engine.wait_for(lambda: counts(cluster, web) == [(0, "3")])
    set_labels(cluster, web, dict.fromkeys(OPT_IN))
    engine.wait_for(lambda: counts(cluster, web) == [(3, None)])
    set_labels(cluster, web, OPT_IN)
    engine.wait_for(lambda: counts(cluster, web) == [(0, "3")])


def test_a_sleeping_workload_s_own_hours_are_reported_if_unreadable_and_wake_it(
    cluster, off_hours, create
):
    web = create("web", 3)
    engine = off_hours(HOUR).start()
    engine.wait_for(lambda: counts(cluster, web) == [(0, "3")])
    set_annotations(cluster, web, {OWN_HOURS: "weekdays"})
    (message,) = engine.wait_for(lambda: warnings(cluster, web))
    assert "'weekdays' is not a day" in message
    set_annotations(cluster, web, {OWN_HOURS: hours_in(2)})
    engine.wait_for(lambda: counts(cluster, web) == [(3, None)])


def test_a_sleeping_workload_moves_between_two_uses(cluster, engines, create):
    def use(opt_in, morning_in):
        params = {"optIn": opt_in, "hours": hours_in(morning_in)}
        return json.dumps({"use": "off-hours", "suffix": opt_in, "params": params})

    web = create("web", 3)
    engine = engines.start("\n---\n".join([use("true", HOUR), use("us", HOUR), use("day", -HOUR)]))

    def state():
        labels = cluster.get(web)["metadata"]["labels"]
        return *counts(cluster, web)[0], labels.get("eventrules.io/saved-by")

    engine.wait_for(lambda: state() == (0, "3", "true"))
    set_labels(cluster, web, dict.fromkeys(OPT_IN, "us"))
    engine.wait_for(lambda: state() == (0, "3", "us"))
    set_labels(cluster, web, dict.fromkeys(OPT_IN, "day"))
    engine.wait_for(lambda: state() == (3, None, None))
    done = [each["rule"] for each in engine.stop().actions("done")]
    moved = ["off-hours-true", "off-hours-opt-out-true", "off-hours-us"]
    wakers = ("off-hours-opt-out-us", "off-hours-morning-day")  # Whichever is first.
    assert sorted(done) in [sorted([*moved, waker]) for waker in wakers]


def test_a_count_that_changes_just_before_the_patch_is_the_one_saved(
    cluster, off_hours, proxy, create
):
    web = create("web", 3)
    proxy.inject(Before(lambda: scale(cluster, web, 7)), "PATCH", "/deployments/web")
    off_hours(HOUR).once()
    assert counts(cluster, web) == [(0, "7")]


@pytest.mark.kubernetes("1.27", "persistentVolumeClaimRetentionPolicy")
def test_a_stateful_set_that_would_lose_its_volumes_stays_up(cluster, off_hours, create):
    db = create(
        "db", 2, "StatefulSet", persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"}
    )
    off_hours(HOUR).once()
    assert cluster.get(db) == db
    (message,) = warnings(cluster, db)
    assert "would delete its volumes" in message
