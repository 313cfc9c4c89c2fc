"""The calendar event."""

import pytest
import yaml

from eventrules.language.time.formats import parse_timestamp
from tests.support.argo import imported, recording, refusal, sensor, source_of, warnings, written

DAILY = {"schedule": "0 8 * * *"}
CATCH_UP = {"catchup": {"enabled": True, "maxDuration": "2h"}, "configMap": {"name": "seen"}}


def calendar(**event):
    return source_of("calendar", event)


@pytest.mark.parametrize(
    ("event", "schedule"),
    [
        (DAILY, "0 8 * * *"),
        (DAILY | {"interval": "10s"}, "0 8 * * *"),
        ({"interval": "1.5h", "timezone": "Asia/Tokyo"}, "@every 1h30m"),
        (DAILY | {"timezone": "Asia/Tokyo"}, {"cron": "0 8 * * *", "timeZone": "Asia/Tokyo"}),
        (DAILY | {"timezone": "EST"}, {"cron": "0 8 * * *", "timeZone": "UTC-05:00"}),
        (
            {"schedule": "CRON_TZ=Europe/Berlin 0 8 ? * MON", "timezone": "Asia/Tokyo"},
            {"cron": "0 8 ? * MON", "timeZone": "Europe/Berlin"},
        ),
        (DAILY | {"persistence": CATCH_UP}, {"cron": "0 8 * * *", "deadline": "2h"}),
        # With nowhere to keep its last event, Argo catches up on nothing.
        (DAILY | {"persistence": {"catchup": CATCH_UP["catchup"]}}, "0 8 * * *"),
        (
            DAILY | {"persistence": CATCH_UP | {"catchup": {"enabled": True}}},
            {"cron": "0 8 * * *", "deadline": "366d"},
        ),
    ],
)
def test_the_schedule(event, schedule):
    assert yaml.safe_load(imported(calendar(**event), sensor()).text)["watch"] == {
        "schedule": schedule
    }


def test_event_time_is_as_go_prints_it_in_utc():
    result = imported(calendar(**DAILY, timezone="Asia/Tokyo"), recording(dataKey="eventTime"))
    [made] = written(result, now=parse_timestamp("2027-01-01T23:00:30Z"))
    assert made["data"] == {"seen": "2027-01-01 23:00:00 +0000 UTC"}
    assert "eventTime is the scheduled second" in warnings(result)


@pytest.mark.parametrize(
    ("now", "fires"),
    [
        ("2027-01-01T14:00:00Z", True),
        ("2027-01-01T15:00:00Z", False),
        ("2027-01-02T14:00:00Z", False),
        ("2027-01-02T15:00:00Z", True),
        ("2027-01-05T00:00:00Z", False),
        ("2027-01-07T00:00:00Z", True),
    ],
)
def test_an_exclusion_is_a_whole_day_in_the_zone(now, fires):
    dates = ["EXDATE:20270102T230000Z,20270105T000000Z", "2027-01-07"]
    source = calendar(schedule="0 * * * *", timezone="Asia/Tokyo", exclusionDates=dates)
    assert bool(written(imported(source, recording()), now=parse_timestamp(now))) == fires


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (DAILY, "MAY FIRE MORE WIDELY: when the rule starts"),
        (DAILY | {"persistence": CATCH_UP}, "the rule only the latest"),
        (DAILY | {"timezone": "Europe/Berlin"}, "when the clocks change"),
        (DAILY | {"exclusionDates": ["2027-01-07"]}, "Argo ignores a date in this form"),
        ({"interval": "10s"}, "from 1970"),
    ],
)
def test_a_difference_is_warned_of(event, words):
    assert words in warnings(imported(calendar(**event), sensor()))


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ({"timezone": "UTC"}, "needs a schedule or an interval"),
        ({"schedule": "@daily"}, "Argo takes no @ here"),
        ({"schedule": "0 0 8 * * *"}, "schedule`: a cron line has 5 fields"),
        ({"schedule": "*/90 * * * *"}, "schedule`: the step"),
        ({"interval": "1d"}, "in h, m or s"),
        ({"interval": "500ms"}, "whole seconds"),
        ({"interval": 10}, "needs text"),
        (DAILY | {"timezone": "Mars"}, "timezone`: 'Mars' is not a time zone"),
        (DAILY | {"exclusionDates": ["EXDATE:20270102"]}, "cannot read this date"),
        (DAILY | {"exclusionDates": ["EXDATE:99991231T000000Z"]}, "cannot read this date"),
    ],
)
def test_what_has_no_translation_is_left_out(event, words):
    assert words in refusal(calendar(**event), sensor())
