"""Windows, time zones, cron lines and durations, as people type them."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from jsonschema import Draft7Validator

from eventrules.language.errors import LanguageError
from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.rules.schema import schema_for_editors
from eventrules.language.schema.formats import FORMATS
from eventrules.language.time.window_syntax import parse_windows
from eventrules.language.time.windows import Hours
from eventrules.language.yaml.reader import parse_documents
from eventrules.planning.triggers import SYNTAX

SCHEMA = Draft7Validator(json.loads(json.dumps(schema_for_editors(SYNTAX))))
WINTER, SUMMER = datetime(2030, 1, 7, tzinfo=UTC), datetime(2030, 7, 1, tzinfo=UTC)  # Mondays.
EN, EM, MINUS = "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}"
NBSP, NARROW = "\N{NO-BREAK SPACE}", "\N{NARROW NO-BREAK SPACE}"


def text_with(lines):
    return f"name: r\ntriggers: {{log: hi}}\nwatch:\n  resource: pods\n{lines}\n"


def read(lines):
    """Whatever loads must also fit the schema."""
    [rule] = parse_rules(text_with(lines), "r.yaml", SYNTAX)
    SCHEMA.validate(parse_documents(text_with(lines).encode(), "r.yaml")[0].value)
    return rule


def refusal(lines):
    with pytest.raises(InvalidInput) as caught:
        parse_rules(text_with(lines), "r.yaml", SYNTAX)
    [problem] = caught.value.problems
    assert problem.position.line == len(text_with(lines).splitlines())
    return problem


def during(value):
    return f"filter:\n  during: {value}"


def in_zone(zone):
    return f"  schedule:\n    cron: 0 12 * * *\n    timeZone: '{zone}'"


def open_times(lines):
    hours, steps = read(lines).filter.hours, [timedelta(minutes=30 * n) for n in range(7 * 48)]
    times = (monday + step for monday in (WINTER, SUMMER) for step in steps)
    return [each for each in times if hours.are_open(each)]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        (f"Mon{EN}Fri 09:00{EN}17:00", "Mon-Fri 09:00-17:00"),
        (f"Mon {EM} Fri 09:00{MINUS}17:00", "Mon-Fri 09:00-17:00"),
        (f"Mon\N{NON-BREAKING HYPHEN}Fri{NBSP}09:00-17:00", "Mon-Fri 09:00-17:00"),
        ("Mon-Fri, 09:00-17:00", "Mon-Fri 09:00-17:00"),
        ("'Mon-Fri: 09:00-17:00'", "Mon-Fri 09:00-17:00"),
        ("Mon-Fri, 09:00-17:00, Europe/Berlin", "Mon-Fri 09:00-17:00 Europe/Berlin"),
        ("Monday to Friday 9am to 5pm", "Mon-Fri 09:00-17:00"),
        ("TUES, Thurs", "Tue,Thu"),
        ("9am-5pm", "09:00-17:00"),
        (f"9:30{NARROW}AM {EN} 5:30{NARROW}PM", "09:30-17:30"),
        ("9 a.m. - 5 p.m. America/New_York", "09:00-17:00 America/New_York"),
        ("9am-17:00", "09:00-17:00"),
        ("12am-12pm", "00:00-12:00"),
        ("12:30pm-12:30am", "12:30-00:30"),
        ("noon-midnight", "12:00-24:00"),
        ("Fri 10pm-6am", "Fri 22:00-06:00"),
        ("Mon 9am-5am", "[Mon 09:00-24:00, Tue 00:00-05:00]"),
        ("Mon-Fri 9-17", "Mon-Fri 09:00-17:00"),
        ("22-6", "22:00-06:00"),
        ("9.30-17.00", "09:30-17:00"),
        ("0930-1700", "09:30-17:00"),
        ("Mon 09:00-17:00 europe/berlin", "Mon 09:00-17:00 Europe/Berlin"),
        ("Mon AMERICA/PORT-AU-PRINCE", "Mon America/Port-au-Prince"),
        ("Mon 09:00-17:00 utc", "Mon 09:00-17:00"),
        ("Mon 09:00-17:00 UTC+02:00", "Mon 07:00-15:00"),
        (f"Mon 09:00-17:00 GMT{MINUS}03:30", "Mon 12:30-20:30"),
        ("Mon-Fri 09:00-17:00,Sat 10:00-12:00", "[Mon-Fri 09:00-17:00, Sat 10:00-12:00]"),
        ("Mon-Fri 09:00-17:00; Sat, Sun", "[Mon-Fri 09:00-17:00, Sat-Sun]"),
        ("09:00-12:00, 13:00-17:00", "[09:00-12:00, 13:00-17:00]"),
        (
            "Mon-Fri 07:00-19:00 Europe/Berlin, Sat,Sun 10:00-12:00 Asia/Tokyo",
            "[Mon-Fri 07:00-19:00 Europe/Berlin, Sat-Sun 10:00-12:00 Asia/Tokyo]",
        ),
    ],
)
def test_two_spellings_of_a_window_are_open_alike(typed, plain):
    assert open_times(during(typed)) == open_times(during(plain)) != []


@pytest.mark.parametrize(
    ("lines", "hours_a_week"),
    [
        (during("22:00-06:00"), 7 * 8),
        (during("22:00-6:00"), 7 * 8),
        (during("Mon 13:00-12:00"), 23),
        (during("Mon 09:00-00:00"), 15),
        (during("Mon 7:00-9:00"), 2),
        (during("Mon 08:00-01:00"), 17),
        (during("Mon 6:00-02:00"), 20),
        (during("Mon 09:00-05:00"), 20),
        (during("Sat-Sun, Mon-Fri 19:00-07:00"), 7 * 12),
        (during("[Sat, Sun]"), 48),
        (during("[Sat-Sun UTC, 22:00-06:00]"), 48 + 5 * 8),
        ("filter: {outside: [Sat-Sun, 22:00-06:00]}", 5 * 16),
    ],
)
def test_nights_and_weekends_keep_their_length(lines, hours_a_week):
    assert len(open_times(lines)) == hours_a_week * 2 * 2


@pytest.mark.parametrize(
    ("value", "cause", "fixes"),
    [
        (
            "[Mon-Fri, 07:00-19:00 Europe/Berlin]",
            "`Mon-Fri` is a window of its own, for all day in UTC",
            ['"Mon-Fri, 07:00-19:00 Europe/Berlin"', "`Mon-Fri UTC`"],
        ),
        ("[Mon-Fri, 09:00-17:00]", "for all day", ['"Mon-Fri, 09:00-17:00"']),
        ("[Sat-Sun, 22:00-06:00]", "for all day", ['"Sat-Sun, 22:00-06:00"', "`Sat-Sun UTC`"]),
        ("[Mon,Wed,Fri 07:00-19:00]", "for all day", ['"Mon, Wed, Fri 07:00-19:00"']),
        ("[Sat, Sun Asia/Tokyo]", "for all day in UTC", ['"Sat, Sun Asia/Tokyo"']),
        ("[07:00-19:00, Mon-Fri]", "for every day", ['"Mon-Fri 07:00-19:00"']),
        ("[Mon-Fri 9-13, 14-17]", "`14-17` has no days", ["`Mon-Fri 14-17`", "`Mon-Sun 14-17`"]),
        ("Mon-Fri 9-13, 14-17", "`14-17` has no days", ["`Mon-Fri 14-17`"]),
        ("Mon 9-17, Tue 9-13 Asia/Tokyo", "`Mon 9-17` is in UTC", ["`Mon 9-17 Asia/Tokyo`"]),
        ("[Mon 9-17 Asia/Tokyo, Sat]", "`Sat` is in UTC", ["`Sat Asia/Tokyo`", "`Sat UTC`"]),
        ("[Mon 9-17, Asia/Tokyo]", "time zone with no days or times", ["remove the comma"]),
        ("Mon-Fri 9:00-5:00", "8h or 20h", ["09:00-17:00", "21:00-05:00", "9:00am-5:00am"]),
        ("09:00-5:00", "8h or 20h", ["09:00-17:00"]),
        ("01:00pm-05:00", "am or pm", ["both"]),
        ("12:30-1:00", "30m or 12h30m", ["12:30-13:00", "12:30pm-1:00am"]),
        ("9-5", "8h or 20h", ["09:00-17:00"]),
        ("Mon 1-5", "am or pm", ["both"]),
        ("9-11pm", "am or pm", ["both"]),
        ("9am-5", "am or pm", ["both"]),
        ("Mon and Wed 9-17", "not a window", []),
        ("WEEKDAYS", "not a day", []),
        ("13pm-14pm", "not a time", []),
        ("Mon 09:00-17:00 EST", "no summer time", ["America/New_York"]),
        ("Mon 09:00-17:00 GMT +2", "its sign", ["UTC+02:00"]),
    ],
)
def test_an_ambiguous_window_is_refused_with_its_readings(value, cause, fixes):
    problem = refusal(during(value))
    assert cause in problem.cause
    assert [each for each in fixes if each not in problem.fix] == []


@pytest.mark.parametrize(
    ("windows", "doubted", "meanings"),
    [
        (["Sat-Sun", "Mon-Fri 19:00-07:00"], 0, ["all day", "only 19:00-07:00"]),
        (["Sat", "Sun Asia/Tokyo"], 0, ["all day in UTC", "in Asia/Tokyo"]),
        (["07:00-19:00", "Mon-Fri"], 0, ["every day", "only on Mon-Fri"]),
        (["Mon-Fri 9-13", "14-17"], 1, ["every day", "only on Mon-Fri"]),
        (["Mon 9-17 Asia/Tokyo", "Sat"], 1, ["in UTC", "to Asia/Tokyo"]),
    ],
)
def test_the_first_fix_for_a_list_keeps_each_window_as_it_is(windows, doubted, meanings):
    fixes = refusal(f"filter: {{outside: {json.dumps(windows)}}}").fix.split("; ")
    pasted = windows.copy()
    pasted[doubted] = re.search(r'write [`"](.*?)[`"]', fixes[0])[1]
    apart = Hours(outside=tuple(each for text in windows for each in parse_windows(text)))
    mended = read(f"filter: {{outside: {json.dumps(pasted)}}}").filter.hours
    week = [WINTER + timedelta(hours=hour) for hour in range(7 * 24)]
    assert list(map(mended.are_open, week)) == list(map(apart.are_open, week))
    assert [meaning in fix for meaning, fix in zip(meanings, fixes, strict=True)] == [True, True]


def test_working_hours_that_yaml_split_are_refused_in_outside_too():
    assert "for all day" in refusal("filter: {outside: [Mon-Fri, 09:00-17:00]}").cause


@pytest.mark.parametrize(
    ("zone", "noon_in_utc"),
    [
        ("europe/berlin", "11:00 10:00"),
        ("CET", "11:00 10:00"),
        ("EST5EDT", "17:00 16:00"),
        ("us/eastern", "17:00 16:00"),
        ("HST", "22:00 22:00"),
        ("gmt", "12:00 12:00"),
        ("UTC+0", "12:00 12:00"),
        ("UTC+02:00", "10:00 10:00"),
        ("UTC+05:30", "06:30 06:30"),
        ("UTC-05:00", "17:00 17:00"),
        ("Etc/GMT+2", "14:00 14:00"),
    ],
)
def test_a_time_zone_is_read_in_winter_and_in_summer(zone, noon_in_utc):
    schedule = read(in_zone(zone)).watch.schedule
    ticks = [schedule.ticks(monday).next for monday in (WINTER, SUMMER)]
    assert [f"{tick:%H:%M}" for tick in ticks] == noon_in_utc.split()


@pytest.mark.parametrize(
    ("zone", "cause", "fix"),
    [
        ("EST", "no summer time", "America/New_York; for the same offset all year, write UTC-05"),
        ("mst", "no summer time", "America/Denver or America/Phoenix"),
        ("PST", "abbreviation", "America/Los_Angeles"),
        ("IST", "abbreviation", "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem"),
        ("GMT+2", "its sign", "write UTC+02:00 to stay ahead of UTC"),
        ("UTC-5", "its sign", "write UTC-05:00 to stay behind UTC"),
        ("UTC+5:30", "its sign", "write UTC+05:30 to stay ahead of UTC"),
        ("America/New York", "not a time zone", "did you mean America/New_York?"),
        ("New York", "not a time zone", "did you mean America/New_York?"),
        ("Europe/Lodnon", "not a time zone", "did you mean Europe/London?"),
    ],
)
def test_a_refused_time_zone_gets_a_true_hint(zone, cause, fix):
    problem = refusal(in_zone(zone))
    assert (cause in problem.cause, fix in problem.fix) == (True, True), str(problem)


@pytest.mark.parametrize(
    "zone",
    ["Asia/Mumbai", "Asia/Orsk", "Asia/Bali", "America/London", "Central", "Etc/GMT+13", "UTC+25"],
)
def test_a_time_zone_that_only_looks_like_another_gets_no_hint(zone):
    assert refusal(in_zone(zone)).fix == "use an IANA name such as Europe/Berlin"


@pytest.mark.parametrize(
    "line",
    [
        "CRON_TZ=Asia/Tokyo 30 6 * * 1",
        "TZ=Asia/Tokyo 30 6 * * 1",
        'cron_tz="Asia/Tokyo" 30 6 * * 1',
        "30 6 * * 1 Asia/Tokyo",
    ],
)
def test_the_fix_for_a_zone_in_a_cron_line_keeps_its_time(line):
    fixed = refusal(f"  schedule: '{line}'").fix.split("`")[1]
    tick = read(f"  {fixed}").watch.schedule.ticks(WINTER).next
    assert tick == datetime(2030, 1, 13, 21, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("line", "field", "fix"),
    [
        ("*/90 * * * *", "minute", '"@every 90m"'),
        ("0/120 * * * *", "minute", '"@every 120m"'),
        ("0 */36 * * *", "hour", '"@every 36h"'),
        ("0 0 */45 * *", "day-of-month", '"@every 45d"'),
        ("*/90 9-17 * * *", "minute", "list the values"),
        ("30 */36 * * *", "hour", "list the values"),
        ("0,30/45 * * * *", "minute", "list the values"),
        ("0 9-17/12 * * *", "hour", "list the values"),
        ("0 0 1 */18 *", "month", "list the values"),
        ("0 0 1 Nov/3 *", "month", "list the values"),
        ("0 0 * * */14", "day-of-week", "list the values"),
        ("0 0 * * Fri/2", "day-of-week", "list the values"),
    ],
)
def test_a_step_that_does_not_fit_its_field_is_refused(line, field, fix):
    problem = refusal(f"  schedule: '{line}'")
    assert f"does not fit the {field}" in problem.cause
    assert fix in problem.fix
    assert ("@every" in problem.fix) == ("@every" in fix)


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("*/60 * * * *", "@hourly"),
        ("0 */24 * * *", "@daily"),
        ("0 0 1 */12 *", "@yearly"),
        (f"0{NBSP}9{EN}17 * * Mon{EN}Fri", "0 9-17 * * 1-5"),
        ("@Daily", "@daily"),
        ("@EVERY 1 hour 30 min", "@every 90m"),
    ],
)
def test_two_spellings_of_a_schedule_tick_alike(typed, plain):
    first, second = (read(f"  schedule: '{each}'").watch.schedule for each in (typed, plain))
    assert first.ticks(WINTER) == second.ticks(WINTER)


@pytest.mark.parametrize(
    ("typed", "seconds"),
    [
        ("7D", 7 * 86_400),
        ("24H", 86_400),
        ("1 day", 86_400),
        ("1h 30m", 5400),
        ("1H30M", 5400),
        ("1 hour, 30 minutes", 5400),
        ("2 Weeks and 1 day", 15 * 86_400),
        ("1.5 hrs", 5400),
        (".5h", 1800),
        ("5 min", 300),
        ("5MIN", 300),
        (f"30{NBSP}sec", 30),
        ("500 MS", 0.5),
        (" 10m ", 600),
    ],
)
def test_a_duration_is_read(typed, seconds):
    assert read(f"debounce: '{typed}'").debounce == seconds


@pytest.mark.parametrize(
    ("typed", "cause", "fix"),
    [
        ("1M", "minutes or months", "m for minutes"),
        ("1 M", "minutes or months", "30d"),
        ("1M 2h", "minutes or months", "30d"),
        ("1 month", "differ in length", "30d"),
        ("3mo", "differ in length", "30d"),
        ("1y", "differ in length", "365d"),
        ("'7'", "no unit", "7s, 7m, 7h or 7d"),
        ("7", "no unit", "7s, 7m, 7h or 7d"),
        ("1h30", "no unit", "1h30m"),
        ("1,5h", "comma", "1.5h"),
        ("1 000s", "not a duration", "30s"),
        ("1:30", "not a duration", "1h30m"),
    ],
)
def test_an_ambiguous_duration_is_refused_with_its_cause(typed, cause, fix):
    problem = refusal(f"debounce: {typed}")
    assert (cause in problem.cause, fix in problem.fix) == (True, True), str(problem)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "window",
            "Mon|sat.|Mon-Fri|9|17|5pm|9:30|0930|9-17|noon|a.m.|to|UTC|UTC+02:00|asia/tokyo",
        ),
        ("duration", "0|1|1.5|.5|1h|30M|H|days|Min|ms|and|mo"),
        ("cron", "*|5|*/2|? * *|1-5 * *|@Daily|@every|1|h|Mon"),
        ("time-zone", "utc|GMT|+|02:00|0|2|Asia/Tokyo|Etc/GMT"),
    ],
)
def test_a_format_accepts_only_what_its_pattern_does_and_never_crashes(name, words):
    random, accepted = Random(name), 0
    joints = ["", "", " ", " ", " ", NBSP, "-", EN, ",", ", ", ";", ":", "\n"]
    for _ in range(5000):
        picked = random.choices(words.split("|"), k=random.randint(1, 4))
        text = "".join(word + random.choice(joints) for word in picked)
        with suppress(LanguageError):
            FORMATS[name].check(text)
            accepted += 1
            assert re.fullmatch(FORMATS[name].pattern, text), text
    assert accepted > 20
