from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eventrules.language.errors import LanguageError
from eventrules.language.time.formats import (
    BadDuration,
    format_duration,
    format_timestamp,
    parse_duration,
    parse_timestamp,
)


@pytest.mark.parametrize(
    ("text", "seconds"), [("500ms", 0.5), ("30s", 30), ("1h30m", 5400), ("7d", 604_800), ("0s", 0)]
)
def test_durations_read_and_print(text, seconds):
    assert parse_duration(text) == seconds
    assert format_duration(seconds) == text


def test_weeks_are_read_and_print_as_days():
    assert format_duration(parse_duration("2w1d")) == "15d"


@given(st.integers(0, 10**12))
def test_a_printed_duration_reads_back(milliseconds):
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@pytest.mark.parametrize(
    "text", ["", "-1s", "1y", "1h-30m", "1s\0", "1M", "99999d", "9" * 99 + "s"]
)
def test_a_bad_duration_is_refused(text):
    with pytest.raises(LanguageError, match="duration"):
        parse_duration(text)


def test_a_bare_number_is_told_to_add_a_unit():
    with pytest.raises(LanguageError, match="add a unit: 30s"):
        parse_duration("30")


@pytest.mark.parametrize(
    "text", ["2025-01-31", "2025-01-31t00:00:00z", "2025-01-30T19:00:00.000000001-05:00"]
)
def test_timestamps_are_read_as_utc(text):
    assert parse_timestamp(text) == datetime(2025, 1, 31, tzinfo=UTC)
    assert format_timestamp(parse_timestamp(text)) == "2025-01-31T00:00:00Z"


@pytest.mark.parametrize(
    "text", ["", "2025-01-31T09:00:00", "2025-02-30", "20250131", "0001-01-01T00:00:00+05:00"]
)
def test_a_bad_timestamp_is_refused(text):
    with pytest.raises(LanguageError, match="not a timestamp"):
        parse_timestamp(text)


@pytest.mark.parametrize("text", ["4711", "4711M", "4711 months", "4711,5h", "4711h9", "4711x"])
def test_the_reason_for_a_bad_duration_quotes_none_of_it(text):
    with pytest.raises(BadDuration) as caught:
        parse_duration(text)
    assert "4711" not in caught.value.reason
