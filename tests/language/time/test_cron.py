from bisect import bisect_right
from datetime import datetime
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest

from eventrules.language.time.cron import parse_cron
from tests.support.clock_changes import CHANGES, MINUTE, probes, readings


def ticks(line, count, after="2030-01-01T00:00:30Z", zone="UTC"):
    """That day is a Tuesday."""
    cron, moment, found = parse_cron(line), datetime.fromisoformat(after), []
    for _ in range(count):
        moment = cron.around(moment, ZoneInfo(zone)).next
        found.append(moment)
    return found


@pytest.mark.parametrize(
    ("line", "days"),
    [
        ("0 0 ? * MON-wed", [2, 7, 8, 9]),
        ("0 0 5,20 * ?", [5, 20, 5, 20]),
        ("0 0 */10 * *", [11, 21, 31, 1]),
        ("0 0 25/3 * *", [25, 28, 31, 25]),
        ("0 0 2-9/3 * *", [2, 5, 8, 2]),
        pytest.param("0 0 * * Wed/2", [2, 4, 9, 11], id="the week ends on Saturday"),
        pytest.param("0 0 * * */3", [2, 5, 6, 9], id="the week starts on Sunday"),
        pytest.param("0 0 13 * Fri", [4, 11, 13, 18], id="either day"),
        pytest.param("0 0 */10 * Fri", [4, 11, 18, 21], id="a stepped day is no star"),
        pytest.param("0 0 10 * */6", [5, 6, 10, 12], id="a stepped weekday is no star"),
        pytest.param("0 0 1-31 * Fri", [2, 3, 4, 5], id="a full range is no star"),
        pytest.param("0 0 */1 * Fri", [4, 11, 18, 25], id="a step of one is a star"),
        pytest.param("0 0 ?/01 * Fri", [4, 11, 18, 25], id="however it is spelt"),
        pytest.param("0 0 3,* * Fri", [4, 11, 18, 25], id="a star in a list"),
        pytest.param("0 0 31 Feb Fri", [1, 8, 15, 22], id="the weekday alone exists"),
    ],
)
def test_days_are_chosen_as_a_cronjob_chooses_them(line, days):
    assert [tick.day for tick in ticks(line, 4)] == days


@pytest.mark.parametrize(
    ("line", "plain"),
    [
        ("@yearly", "0 0 1 1 *"),
        ("@annually", "0 0 1 1 *"),
        ("@monthly", "0 0 1 * *"),
        ("@weekly", "0 0 * * Sun"),
        ("@daily", "0 0 * * *"),
        ("@midnight", "0 0 * * *"),
        ("@hourly", "0 * * * *"),
        ("@every 20m", "0,20,40 * * * *"),
        ("10/20 ? ? ? ?", "10,30,50 * * * *"),
        ("0 0 1 jul/2 *", "0 0 1 7,9,11 *"),
        (" 05\t03  * * *\n", "5 3 * * *"),
        ("0,,30, ,3 1, * *", "0,30 3 1 * *"),
    ],
)
def test_two_spellings_tick_alike(line, plain):
    assert ticks(line, 8) == ticks(plain, 8)


def test_a_leap_day_is_found_across_a_century_without_one():
    around = parse_cron("0 0 29 2 *").around(
        datetime.fromisoformat("2100-06-01T00Z"), ZoneInfo("UTC")
    )
    assert [tick.year for tick in around] == [2096, 2104]


@pytest.mark.parametrize(
    ("line", "after", "expected"),
    [
        ("30 2 * * *", "2025-03-29T12Z", ["30 01:00", "31 00:30"]),
        ("30 2 * * *", "2025-10-25T12Z", ["26 00:30", "27 01:30"]),
        ("30 * * * *", "2025-10-26T00Z", ["26 00:30", "26 01:30"]),
    ],
)
def test_a_change_of_the_clocks_neither_skips_nor_repeats_a_fixed_time(line, after, expected):
    assert [f"{tick:%d %H:%M}" for tick in ticks(line, 2, after, "Europe/Berlin")] == expected


def random_field(random, size, likely):
    """Its text, and the values that it stands for."""
    step, some = random.choice([2, 3, 5, 7]), set(random.sample(likely, random.randint(1, 2)))
    return random.choice(
        [
            ("*", set(range(size))),
            (f"*/{step}", set(range(0, size, step))),
            (f"{min(some)}-{max(some)}", set(range(min(some), max(some) + 1))),
            *[(",".join(map(str, sorted(some))), some)] * 2,
        ]
    )


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_ticks_agree_with_watching_the_clock(zone, change):
    random = Random(change)
    for _ in range(25):
        minute, minutes = random_field(random, 60, [0, 1, 15, 29, 30, 45, 59])
        hour, hours = random_field(random, 24, [0, 1, 2, 3, 4, 23])
        line, expected = f"{minute} {hour} * * *", []
        for before, now in pairwise(readings(zone, change, 3)):
            passed = range((now.reached - before.reached) // MINUTE)
            times = (
                [now.shown] if "*" in minute + hour else [now.reached - n * MINUTE for n in passed]
            )
            if any(each.minute in minutes and each.hour in hours for each in times):
                expected.append(now.moment)
        for moment in probes(random, change):
            index = bisect_right(expected, moment)
            found = parse_cron(line).around(moment, ZoneInfo(zone))
            assert list(found) == expected[index - 1 : index + 1], (line, str(moment))
