"""Cron lines, as a CronJob takes them, and the times at which they tick.

When the clocks change, a line with a fixed minute and hour ticks once, as in Debian's cron.
A CronJob would skip that tick, or have it twice.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from eventrules.language.errors import LanguageError
from eventrules.language.times import DURATION_PATTERN, parse_duration
from eventrules.language.zones import change_near, first_reached, moments_showing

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
_RANGES = {
    "minute": "0 to 59",
    "hour": "0 to 23",
    "day-of-month": "1 to 31, and one that the month has",
    "month": "1 to 12 or Jan to Dec",
    "day-of-week": "0 to 6 or Sun to Sat",
}
_LONGEST_LINE = 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIELD = "[0-9A-Za-z*?,/-]+"

# For editors: every valid line fits.
CRON_PATTERN = (
    rf"\s*({'|'.join(_MACROS)}|@every\s+({DURATION_PATTERN})|({_FIELD}\s+){{4}}{_FIELD})\s*"
)


class Ticks(NamedTuple):
    latest: datetime  # At or before some moment.
    next: datetime


@dataclass(frozen=True, slots=True)
class Cron:
    text: str
    fields: str = ""  # As cronsim reads them.
    every: int = 0  # Or else the seconds of `@every`.

    def around(self, moment: datetime, zone: ZoneInfo) -> Ticks:
        """In UTC."""
        if self.every:
            period = timedelta(seconds=self.every)
            latest = _EPOCH + (moment - _EPOCH) // period * period
            return Ticks(latest, latest + period)
        return _around(self.fields, zone, moment.astimezone(UTC).replace(second=0, microsecond=0))


def parse_cron(text: str) -> Cron:
    line = " ".join(text.split())
    if len(line) > _LONGEST_LINE:
        raise LanguageError(f"the cron line has over {_LONGEST_LINE:,} characters", _EXAMPLE)
    if re.match(r"(CRON_)?TZ=", line):
        fix = 'write `schedule: {cron: "0 3 * * *", timeZone: Europe/Berlin}`'
        raise LanguageError("a cron line cannot name its time zone", fix)
    if line.startswith("@every "):
        return Cron(line, every=_whole_seconds(line.removeprefix("@every ")))
    if line.startswith("@") and line not in _MACROS:
        fix = f"use one of {', '.join(_MACROS)}, or @every 90m"
        raise LanguageError(f"{line[:60]!r} is not a schedule", fix)
    fields = _MACROS.get(line, line).upper().replace("?", "*").split()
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
    fields[2], fields[4] = _stepped(fields[2], 1, 31), _stepped(fields[4], 0, 6)
    cron = Cron(line, " ".join(fields))
    try:
        next(CronSim(cron.fields, _EPOCH))
    except CronSimError as error:
        raise _invalid(str(error).removeprefix("Bad "), line) from None
    except StopIteration:
        raise LanguageError(f"{line[:60]!r} never comes", "choose a day that exists") from None
    return cron


def _whole_seconds(duration: str) -> int:
    seconds = parse_duration(duration)
    if seconds < 1 or not seconds.is_integer():
        raise LanguageError("`@every` takes whole seconds, and at least one", 'write "@every 90m"')
    return int(seconds)


def _advice_for(line: str) -> str:
    if f"@{line}" in _MACROS:
        return f'write "@{line}"'
    return f'write "@every {line}"' if re.fullmatch(DURATION_PATTERN, line) else _EXAMPLE


def _invalid(field: str, line: str) -> LanguageError:
    fix = f"use {_RANGES[field]}, with * , - and /; a range goes from low to high"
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
def _around(fields: str, zone: ZoneInfo, minute: datetime) -> Ticks:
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
