"""Which deliveries the leader deletes."""

from datetime import UTC, datetime, timedelta

import pytest

from eventrules.service.deliveries.cleanup import to_delete
from eventrules.service.deliveries.inbox import InboxBounds, InboxEntry

NOW = datetime(2027, 1, 1, tzinfo=UTC)
KNOWN, UNKNOWN = {"known": "REQUEST"}, {"unknown": "REQUEST"}


def entry(name, minutes, waiting=None, size=1, schedule="", uid="uid"):
    time = NOW - timedelta(minutes=minutes)
    return InboxEntry(name, uid, size, time, waiting or {}, time, schedule, "")


def deleted(*entries, scheduled=(), **bounds):
    chosen = to_delete(entries, InboxBounds(**bounds), handled=KNOWN, scheduled=scheduled, now=NOW)
    return [each.name for each in chosen]


def test_a_finished_one_is_kept_for_an_hour():
    assert deleted(entry("new", 59), entry("old", 60)) == ["old"]


@pytest.mark.parametrize(
    ("waiting", "minutes", "is_deleted"),
    [
        (KNOWN, 10_000, False),
        (KNOWN | UNKNOWN, 10_000, False),
        (UNKNOWN, 59, False),
        (UNKNOWN, 60, True),
        ({"known": "SCHEDULE"}, 60, True),  # The name now belongs to another kind of rule.
    ],
)
def test_one_that_waits_goes_only_after_an_hour_with_no_rule(waiting, minutes, is_deleted):
    assert bool(deleted(entry("a", minutes, waiting), count=1)) == is_deleted


@pytest.mark.parametrize("bounds", [{"count": 4}, {"size": 4}])
def test_the_oldest_finished_ones_make_room(bounds):
    finished = [entry(name, minutes) for name, minutes in [("c", 1), ("a", 3), ("d", 0), ("b", 2)]]
    assert deleted(entry("waits", 9, KNOWN), *finished, **bounds) == ["a", "b"]


def test_a_schedule_keeps_its_latest_tick_however_old():
    ticks = [entry("a", 900, schedule="s"), entry("b", 800, schedule="s")]
    assert deleted(*ticks, scheduled={"s"}) == ["a"]
    assert deleted(*ticks) == ["a", "b"]


def test_it_keeps_that_one_beside_a_tick_from_a_clock_that_ran_ahead():
    """Or the tick would be stored again, and fire again, within its deadline."""
    ticks = [entry("latest", 1, schedule="s"), entry("ahead", -900, schedule="s")]
    assert deleted(*ticks, scheduled={"s"}, count=1) == ["ahead"]


def test_one_that_is_being_stored_stays():
    assert deleted(entry("a", 90, uid="")) == []
