from datetime import datetime, timedelta
from itertools import pairwise
from random import Random

import pytest

from eventrules.language.time.window_syntax import format_times, parse_windows
from eventrules.language.time.windows import Hours
from tests.support.clock_changes import CHANGES, MINUTE, probes, readings

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def at(text):
    """The 7th is a Monday."""
    return datetime.fromisoformat(f"2030-01-{text}Z")


@pytest.mark.parametrize(
    ("text", "inside", "outside"),
    [
        ("Mon-Fri 07:00-19:00 Europe/Berlin", "07T06:00 11T17:59:59", "07T05:59 07T18:00 12T12:00"),
        ("Fri 22:00-06:00", "11T22:00 12T05:59", "11T05:00 12T06:00 12T22:00"),
        ("Sat-Mon", "12T00:00 13T12:00 14T23:59", "11T23:59 15T00:00"),
        ("monday , WED 9:00 - 24:00", "07T09:00 09T23:59", "08T00:00 08T09:00"),
        ("09:00:30-09:00:40 Etc/GMT-1", "07T08:00:30", "07T08:00:29 07T08:00:40"),
        ("Sun Asia/Tokyo", "12T15:00", "13T15:00"),
        pytest.param(f"Sun{' ' * 200}Asia/Tokyo", "12T15:00", "13T15:00", id="a long text"),
    ],
)
def test_a_window_holds_its_start_and_not_its_end(text, inside, outside):
    times = f"{inside} {outside}".split()
    assert [
        each for each in times if Hours(parse_windows(text)).are_open(at(each))
    ] == inside.split()


def test_windows_that_meet_only_in_summer_are_found():
    hours = Hours(parse_windows("09:00-10:00 Europe/London"), parse_windows("09:00-10:00"))
    assert hours.next_opening(at("07T00:00")) == datetime.fromisoformat("2030-03-31T08:00Z")


def random_window(random, zone, clock):
    """The window, and the moments at which the clocks say that it is open."""
    days = random.sample(range(7), random.randint(3, 7))
    start, end = random.sample([0, 30, 60, 105, 120, 135, 150, 180, 420, 1380, 1410], 2)
    times = format_times(timedelta(minutes=start), timedelta(minutes=end))
    [window] = parse_windows(f"{','.join(DAYS[day] for day in days)} {times} {zone}")
    shifted = ((each.moment, each.reached - start * MINUTE) for each in clock)
    return window, {
        moment
        for moment, since in shifted
        if since.weekday() in days and since.hour * 60 + since.minute < (end - start) % 1440
    }


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_hours_agree_with_watching_the_clock(zone, change):
    random, clock = Random(change), readings(zone, change, 2)
    moments = [each.moment for each in clock]
    for _ in range(25):
        counts = random.choice([(1, 0), (1, 0), (0, 1), (2, 0), (2, 1), (0, 2)])
        during, outside = (
            dict(random_window(random, zone, clock) for _ in range(n)) for n in counts
        )
        hours = Hours(tuple(during), tuple(outside))
        is_open = set().union(*during.values() or [moments]).difference(*outside.values())
        openings = [
            now for last, now in pairwise(moments) if now in is_open and last not in is_open
        ]
        for moment in probes(random, change):
            assert hours.are_open(moment) == (moment.replace(second=0) in is_open), (hours, moment)
            if later := [each for each in openings if each > moment]:
                assert hours.next_opening(moment) == later[0], (hours, moment)


def test_a_night_that_begins_on_sunday_is_open_in_the_next_week():
    hours = Hours(parse_windows("Sun 22:00-06:00"))
    assert hours.are_open(at("07T05:59"))
    assert hours.next_opening(at("07T00:00")) == at("13T22:00")
