"""Durations and timestamps, as rules and Kubernetes write them."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from eventrules.language.errors import LanguageError
from eventrules.language.text import any_case

_UNIT_MILLISECONDS = {"d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_UNITS_READ = {
    name: milliseconds
    for names, milliseconds in {
        "w wk wks week weeks": 7 * _UNIT_MILLISECONDS["d"],  # Weeks print as days.
        "d day days": _UNIT_MILLISECONDS["d"],
        "h hr hrs hour hours": _UNIT_MILLISECONDS["h"],
        "m min mins minute minutes": _UNIT_MILLISECONDS["m"],
        "s sec secs second seconds": _UNIT_MILLISECONDS["s"],
        "ms msec millisecond milliseconds": _UNIT_MILLISECONDS["ms"],
    }.items()
    for name in names.split()
}
_CALENDAR_UNIT = re.compile(r"mo|mos|mon|mths?|months?|y|yrs?|years?")
_NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]{1,15})?|\.[0-9]{1,15})"
_BETWEEN_PARTS = rf"(?:\s*,)?\s*(?:{any_case('and')}\s+)?"
_DURATION_PART = re.compile(rf"({_NUMBER})\s*([A-Za-z]+)")
_DURATION = re.compile(
    rf"{_DURATION_PART.pattern}(?:{_BETWEEN_PARTS}{_DURATION_PART.pattern}){{0,7}}"
)
_KNOWN_PART = rf"{_NUMBER}\s*({'|'.join(map(any_case, _UNITS_READ))})"
DURATION_PATTERN = rf"\s*(0|{_KNOWN_PART}({_BETWEEN_PARTS}{_KNOWN_PART})*)\s*"  # For editors.
_DURATION_EXAMPLES = "write it like 500ms, 30s, 1h30m or 7d"
# What word processors and chat make of a hyphen, as the inside of a character class.
DASHES = "\u2010-\u2015\u2212-"
# Keeps "timestamp plus duration" far inside what datetime can hold.
_LONGEST_DAYS = 36_500
# What a clock may be set to. Ticks and windows around it then fit in a datetime and in a label.
CLOCK_YEARS = range(1980, 9000)
_TIMESTAMP = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:[0-5]\d))?", re.ASCII
)


class BadDuration(LanguageError):
    """`reason` quotes nothing of the text, so it can be shown for a value from an object."""

    def __init__(self, text: str, why: str = "", fix: str = _DURATION_EXAMPLES) -> None:
        self.reason = f"is not a duration: {why}" if why else "is not a duration"
        super().__init__(f"{text[:60]!r} {self.reason}", fix)


def with_plain_dashes(text: str) -> str:
    return re.sub(f"[{DASHES}]", "-", text)


def parse_duration(text: str) -> float:
    """The seconds in a duration such as `1h30m` or `2 days`."""
    text = " ".join(text.split())
    if text == "0":
        return 0.0
    if not _DURATION.fullmatch(text):
        raise _misspelt_duration(text)
    milliseconds, previous = Decimal(), 0
    for number, unit in _DURATION_PART.findall(text):
        # Months do not follow hours, so the M of 1H30M is minutes.
        if unit == "M" and previous != _UNIT_MILLISECONDS["h"]:
            fix = "write m for minutes, or 30d for a month"
            raise BadDuration(text, "a capital M could mean minutes or months", fix)
        if _CALENDAR_UNIT.fullmatch(unit.lower()):
            fix = "count the days, such as 30d or 365d"
            raise BadDuration(text, "months and years differ in length", fix)
        if unit.lower() not in _UNITS_READ:
            raise BadDuration(text)
        previous = _UNITS_READ[unit.lower()]
        milliseconds += Decimal(number) * previous
    if milliseconds > _LONGEST_DAYS * _UNIT_MILLISECONDS["d"]:
        raise BadDuration(text, "it is too long", f"use at most {_LONGEST_DAYS}d")
    return float(milliseconds / 1000)


def advice_on_units(number: object) -> str:
    return f"add a unit: {number}s, {number}m, {number}h or {number}d"


def _misspelt_duration(text: str) -> BadDuration:
    if re.fullmatch(_NUMBER, text):
        return BadDuration(text, "it has no unit", advice_on_units(text))
    if re.fullmatch(rf"{_DURATION.pattern} ?{_NUMBER}", text):
        return BadDuration(text, "its last number has no unit")
    if re.match("[0-9]{1,15},[0-9]", text):
        fix = "write a fraction like 1.5h, and thousands like 1500ms"
        return BadDuration(text, "a comma could mark decimals or thousands", fix)
    return BadDuration(text)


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
