"""Cron lines, as a CronJob takes them, and the times at which they tick.

When the clocks change, a line with a fixed minute and hour ticks once, as in Debian's cron.
A CronJob would skip that tick, or have it twice.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from eventrules.language.errors import LanguageError
from eventrules.language.text import any_case
from eventrules.language.time.formats import (
    DASHES,
    DURATION_PATTERN,
    parse_duration,
    with_plain_dashes,
)
from eventrules.language.time.zones import change_near, first_reached, moments_showing

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_EXAMPLE = 'write minute, hour, day, month and weekday, like "0 3 * * Mon-Fri"'


class _CronField(NamedTuple):
    name: str
    values: range
    allowed: str
    unit: str = ""  # Of a duration.
    words: str = ""  # For its values, in order.

    def number(self, text: str) -> int:
        return int(text) if text.isdigit() else self.values[self.words.split().index(text)]


_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_FIELDS = (
    _CronField("minute", range(60), "0 to 59", "m"),
    _CronField("hour", range(24), "0 to 23", "h"),
    _CronField("day-of-month", range(1, 32), "1 to 31, and one that the month has", "d"),
    _CronField("month", range(1, 13), "1 to 12 or Jan to Dec", words=_MONTHS),
    _CronField(
        "day-of-week", range(7), "0 to 6 or Sun to Sat", words="SUN MON TUE WED THU FRI SAT"
    ),
)
_LONGEST_LINE = 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIELD = f"[0-9A-Za-z*?,/{DASHES}]+"
_WITH_ZONE = (
    re.compile(r"""(?:CRON_)?TZ ?= ?["']?(?P<zone>[^ "']*)["']? (?P<line>.+)""", re.IGNORECASE),
    re.compile(r"(?P<line>(\S+ ){4}\S+) (?P<zone>UTC|[A-Za-z]{4,}/[A-Za-z]\S+)"),
)

# For editors: every valid line fits.
CRON_PATTERN = (
    rf"\s*(@({'|'.join(any_case(macro[1:]) for macro in _MACROS)})"
    rf"|@{any_case('every')}\s({DURATION_PATTERN})|({_FIELD}\s+){{4}}{_FIELD})\s*"
)


class Ticks(NamedTuple):
    latest: datetime  # At or before some moment.
    next: datetime


@dataclass(frozen=True, slots=True)
class Cron:
    text: str
    fields: str = ""  # As cronsim reads them.
    every: int = 0  # Or else the seconds of `@every`.

    def around(self, moment: datetime, zone: tzinfo) -> Ticks:
        """In UTC."""
        if self.every:
            period = timedelta(seconds=self.every)
            latest = _EPOCH + (moment - _EPOCH) // period * period
            return Ticks(latest, latest + period)
        return _around(self.fields, zone, moment.astimezone(UTC).replace(second=0, microsecond=0))

    def uneven_steps(self) -> Iterator[tuple[str, int, range]]:
        """The name, step and values of each field whose `*/N` starts over well before N."""
        for field, text in zip(_FIELDS, self.text.split(), strict=False):
            if found := re.fullmatch(r"[*?]/([0-9]+)", text):
                step = int(found[1])
                last_gap = len(field.values) % step
                if step > 2 and 0 < 2 * last_gap <= step:
                    yield field.name, step, field.values[::step]


def parse_cron(text: str) -> Cron:
    line = " ".join(with_plain_dashes(text).split())
    if len(line) > _LONGEST_LINE:
        raise LanguageError(f"the cron line has over {_LONGEST_LINE:,} characters", _EXAMPLE)
    for pattern in _WITH_ZONE:
        if found := pattern.fullmatch(line):
            fix = f'write `schedule: {{cron: "{found["line"]}", timeZone: {found["zone"]}}}`'
            raise LanguageError("a cron line cannot name its time zone", fix)
    macro, _, duration = line.partition(" ")
    if macro.lower() == "@every" and duration:
        return Cron(line, every=_whole_seconds(duration))
    if line.startswith("@") and line.lower() not in _MACROS:
        fix = f"use one of {', '.join(_MACROS)}, or @every 90m"
        raise LanguageError(f"{line[:60]!r} is not a schedule", fix)
    fields = _MACROS.get(line.lower(), line).upper().replace("?", "*").split()
    fields = [",".join(filter(None, field.split(","))) or field for field in fields]
    if len(fields) != 5:
        raise LanguageError(
            f"a cron line has 5 fields, and this has {len(fields)}", _advice_for(line)
        )
    if re.search("[LW]", fields[2]) or re.search("[L#]", fields[4]):
        fix = "tick every day, and pick the days with `filter.when` on `tick`"
        raise LanguageError("a CronJob has no L, W or # in its days", fix)
    if re.search(r"(?<!/)\b0*7\b", fields[4]):  # cronsim takes it for Sunday.
        raise _invalid("day-of-week", line)
    minute, hour, day, month, weekday = fields
    cron = Cron(line, f"{minute} {hour} {_stepped(day, 1, 31)} {month} {_stepped(weekday, 0, 6)}")
    try:
        next(CronSim(cron.fields, _EPOCH))
    except CronSimError as error:
        raise _invalid(str(error).removeprefix("Bad "), line) from None
    except StopIteration:
        raise LanguageError(f"{line[:60]!r} never comes", "choose a day that exists") from None
    _check_steps(fields)
    return cron


def _check_steps(fields: list[str]) -> None:
    """Cron starts each field afresh, so `*/90` in the minutes would tick every hour."""
    for index, (field, text) in enumerate(zip(_FIELDS, fields, strict=True)):
        for term in text.split(","):
            span, _, step = term.partition("/")
            if not step or int(step) in (1, len(field.values)):  # `*/60` is hourly, as it says.
                continue
            start, _, end = span.partition("-")
            first = field.values[0] if start == "*" else field.number(start)
            if first + int(step) <= (field.number(end) if end else field.values[-1]):
                continue
            fix = "use a smaller step, or list the values"
            at_start = ["0"] * index + [term] + ["*"] * (4 - index)
            if field.unit and fields == at_start and first == field.values[0] and not end:
                fix = f'for that period, write "@every {int(step)}{field.unit}"'
            cause = f"the step of `{term[:60]}` does not fit the {field.name}"
            raise LanguageError(f"{cause}, so it means just `{first}`", fix)


def _whole_seconds(duration: str) -> int:
    seconds = parse_duration(duration)
    if seconds < 1 or not seconds.is_integer():
        raise LanguageError("`@every` takes whole seconds, and at least one", 'write "@every 90m"')
    return int(seconds)


def _advice_for(line: str) -> str:
    if f"@{line.lower()}" in _MACROS:
        return f'write "@{line}"'
    return f'write "@every {line}"' if re.fullmatch(DURATION_PATTERN, line) else _EXAMPLE


def _invalid(field: str, line: str) -> LanguageError:
    allowed = next(each.allowed for each in _FIELDS if each.name == field)
    fix = f"use {allowed}, with * , - and /; a range goes from low to high"
    return LanguageError(f"the {field} of {line[:60]!r} is not valid", fix)


def _stepped(field: str, first: int, last: int) -> str:
    """A CronJob takes `*/2` for some days and not for any day, and ends its week on Saturday."""
    terms = [term.partition("/") for term in field.split(",")]
    if any(start == "*" and (not slash or step.lstrip("0") == "1") for start, slash, step in terms):
        return f"*,{field}"  # cronsim looks for the star only at the start.
    return ",".join(
        f"{first if start == '*' else start}-{last}/{step}"
        if slash and "-" not in start
        else start + slash + step
        for start, slash, step in terms
    )


@lru_cache(maxsize=1024)  # Each of a rule's objects asks.
def _around(fields: str, zone: tzinfo, minute: datetime) -> Ticks:
    """cronsim gets times without a zone, as it loses ticks where clocks change by half an hour."""
    is_fixed = not any(field.startswith("*") for field in fields.split()[:2])

    def ticks_at(time: datetime) -> set[datetime]:
        return {first_reached(time, zone)} if is_fixed else moments_showing(time, zone)

    # Near a change, the order on the clock is not the order in time.
    shown, margin = minute.astimezone(zone).replace(tzinfo=None), change_near(minute, zone)
    start = next(filter(ticks_at, CronSim(fields, shown - margin, reverse=True)))
    ticks = ticks_at(start)
    for time in filter(ticks_at, CronSim(fields, start)):
        ticks |= ticks_at(time)
        if time > shown + margin:
            break
    latest = max(tick for tick in ticks if tick <= minute)
    return Ticks(latest, min(tick for tick in ticks if tick > minute))
