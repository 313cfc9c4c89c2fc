"""A Sensor dependency's `filters.time`, as a window for `filter.during`."""

import re
from datetime import timedelta

from eventrules.argo.fields import Field
from eventrules.argo.parameters import TriggerBinding
from eventrules.language.time.window_syntax import format_times
from eventrules.language.time.zones import UTC_ZONE, WINTER_TIMES, parse_zone, unreversed

_TIME = re.compile(r"([01]?[0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]")


def read_window(binding: TriggerBinding) -> str | None:
    filters = binding.dependency["filters"]
    if not filters["time"]:
        return None
    field = filters["time"].only("start", "stop", "timezone")
    window = _window(field, is_old=binding.source.origin.is_old)
    if binding.dependency["filtersLogicalOperator"].text() == "or":
        if filters["context"]:  # That always holds, so the time never counts.
            return None
        if filters["data"] or filters["exprs"]:
            field.refuse("`filter.during` must always hold, so it cannot be one side of an `or`")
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
    return window


def _window(field: Field, *, is_old: bool) -> str:
    # Behind a Gateway either end could be left out, but the hours could not pass midnight.
    start = timedelta() if is_old and not field["start"] else _time(field["start"])
    stop = timedelta(days=1) if is_old and not field["stop"] else _time(field["stop"])
    if start == stop or (is_old and stop < start):
        cause = "the same as" if start == stop else "before"
        field["stop"].refuse(f"Argo refuses a stop that is {cause} the start", "correct it")
    return f"{format_times(start, stop)} {field['timezone'].parse(_zone, UTC_ZONE)}"


def _zone(name: str) -> str:
    zone = WINTER_TIMES.get(name) or unreversed(name) or name  # The offsets that Argo used.
    parse_zone(zone)
    return zone


def _time(field: Field) -> timedelta:
    if not _TIME.fullmatch(text := field.required()):
        field.refuse("this is not a time from 00:00:00 to 23:59:59", "correct it")
    hours, minutes, seconds = map(int, text.split(":"))
    return timedelta(hours=hours, minutes=minutes, seconds=seconds)
