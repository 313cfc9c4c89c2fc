"""Durations and timestamps, as rules and Kubernetes write them."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from eventrules.language.errors import LanguageError

_UNIT_MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_UNITS_READ = {"w": 7 * _UNIT_MILLISECONDS["d"], **_UNIT_MILLISECONDS}  # Weeks print as days.
_DURATION_PART = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,15})?)(ms|[wdhms])")
_DURATION = re.compile(rf"(?:{_DURATION_PART.pattern}){{1,8}}")
DURATION_PATTERN = r"0|([0-9]+(\.[0-9]+)?(ms|[wdhms]))+"  # For editors.
# Keeps "timestamp plus duration" far inside what datetime can hold.
_LONGEST_DAYS = 36_500
# What a clock may be set to. Ticks and windows around it then fit in a datetime and in a label.
CLOCK_YEARS = range(1980, 9000)
_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:[0-5]\d))?", re.ASCII
)


def parse_duration(text: str) -> float:
    """The seconds in a duration such as `1h30m`."""
    if text == "0":
        return 0.0
    if not _DURATION.fullmatch(text):
        unit_missing = re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", text)
        fix = f"add a unit: {text}s" if unit_missing else "write it like 500ms, 30s, 1h30m or 7d"
        raise LanguageError(f"{text[:60]!r} is not a duration", fix)
    parts = _DURATION_PART.findall(text)
    milliseconds = sum(Decimal(number) * _UNITS_READ[unit] for number, unit in parts)
    if milliseconds > _LONGEST_DAYS * _UNIT_MILLISECONDS["d"]:
        raise LanguageError(f"the duration {text} is too long", f"use at most {_LONGEST_DAYS}d")
    return float(milliseconds / 1000)


def format_duration(seconds: float) -> str:
    """The shortest spelling of a duration, to the millisecond."""
    left = round(abs(seconds) * 1000)
    text = ""
    for unit, size in _UNIT_MILLISECONDS.items():
        count, left = divmod(left, size)
        if count:
            text += f"{count}{unit}"
    if not text:
        return "0s"
    return f"-{text}" if seconds < 0 else text


def parse_timestamp(text: str) -> datetime:
    """An RFC 3339 timestamp, or a date (its first instant in UTC), as a time in UTC."""
    spelled = text.upper()
    if _TIMESTAMP.fullmatch(spelled):
        try:
            moment = datetime.fromisoformat(spelled)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        except (ValueError, OverflowError):
            pass
    raise LanguageError(
        f"{text[:60]!r} is not a timestamp",
        "write it like 2025-01-31T09:00:00Z, with a time zone, or like 2025-01-31",
    )


def parse_clock(text: str) -> datetime:
    """A timestamp that is to stand in for the time."""
    moment = parse_timestamp(text)
    if moment.year not in CLOCK_YEARS:
        fix = f"use one from {CLOCK_YEARS[0]} to {CLOCK_YEARS[-1]}"
        raise LanguageError(f"the clock cannot be set to the year {moment.year}", fix)
    return moment


def format_timestamp(moment: datetime) -> str:
    """RFC 3339 in UTC and whole seconds, as the API server writes it."""
    return moment.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
