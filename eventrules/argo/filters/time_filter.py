"""A Sensor dependency's `filters.time`, as a window for `filter.during` or as conditions."""

import re
from datetime import timedelta
from typing import NamedTuple

from eventrules.argo.expressions import jmes
from eventrules.argo.fields import Field
from eventrules.argo.parameters import TriggerBinding
from eventrules.argo.zones import zone_name
from eventrules.language.time.window_syntax import format_times
from eventrules.language.time.zones import UTC_ZONE, is_utc, parse_zone

_TIME = re.compile(r"([01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]")


class _DailyHours(NamedTuple):
    """The stop is excluded. It comes before the start if the hours pass midnight."""

    start: timedelta
    stop: timedelta
    zone: str


def read_window(binding: TriggerBinding) -> str | None:
    if (hours := _read_hours(binding)) is None:
        return None
    field = binding.dependency["filters"]["time"]
    if changes := [event for event in binding.events if event != "ADD"]:
        field.refuse(
            f"`filter.during` does not work with {' or '.join(changes)}",
            "import it without the time filter, then test `time_now_utc()` in `filter.when`",
        )
    binding.notes.add_wider(
        field,
        "Argo drops an ADD that comes outside these hours; the rule waits, and fires when they"
        " next begin if the object still matches",
        "to pass over such objects, test object.metadata.creationTimestamp in `filter.when`",
    )
    return f"{format_times(hours.start, hours.stop)} {hours.zone}"


def read_time_conditions(binding: TriggerBinding) -> list[str]:
    """For an event with no object, which cannot wait for a window."""
    if (hours := _read_hours(binding)) is None:
        return []
    field, time = binding.dependency["filters"]["time"], binding.source.context.child("time")
    if not is_utc(parse_zone(hours.zone)):
        cause = "for an event with no object, only hours in UTC are translated"
        field["timezone"].refuse(cause, "give the hours in UTC")
    clock = f"substring({time.value.code}, `11`, `19`)"
    ends = [f"{clock} >= '{hours.start!s:0>8}'", f"{clock} < '{hours.stop!s:0>8}'"]
    return ends if hours.start < hours.stop else [jmes.any_of(ends)]


def _read_hours(binding: TriggerBinding) -> _DailyHours | None:
    filters = binding.dependency["filters"]
    if not filters["time"]:
        return None
    field = filters["time"].only("start", "stop", "timezone")
    hours = _hours(field, is_old=binding.source.origin.is_old)
    if binding.dependency["filtersLogicalOperator"].text() == "or":
        if filters["context"]:  # That always holds, so the time never counts.
            return None
        if filters["data"] or filters["exprs"]:
            field.refuse("a time filter as one side of an `or` has no translation")
    return hours


def _hours(field: Field, *, is_old: bool) -> _DailyHours:
    # Behind a Gateway either end could be left out, but the hours could not pass midnight.
    start = timedelta() if is_old and not field["start"] else _time(field["start"])
    stop = timedelta(days=1) if is_old and not field["stop"] else _time(field["stop"])
    if start == stop or (is_old and stop < start):
        cause = "the same as" if start == stop else "before"
        field["stop"].refuse(f"Argo refuses a stop that is {cause} the start", "correct it")
    return _DailyHours(start, stop, field["timezone"].parse(zone_name, UTC_ZONE))


def _time(field: Field) -> timedelta:
    if not _TIME.fullmatch(text := field.required()):
        field.refuse("this is not a time from 00:00:00 to 23:59:59", "correct it")
    hours, minutes, seconds = map(int, text.split(":"))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)
