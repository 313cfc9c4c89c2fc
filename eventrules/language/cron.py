"""Cron lines, as a CronJob takes them, and the times at which they tick."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from eventrules.language.errors import LanguageError
from eventrules.language.times import parse_duration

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
# Going backwards through a change of the clocks can miss a tick, so that search starts earlier.
_LONGER_THAN_A_CLOCK_CHANGE = timedelta(hours=3)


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
        fix = f"use one of {', '.join(_MACROS)}, or `@every 90m`"
        raise LanguageError(f"{line[:60]!r} is not a schedule", fix)
    fields = _MACROS.get(line, line).upper().replace("?", "*").split()
    if len(fields) != 5:
        raise LanguageError(f"a cron line has 5 fields, and this has {len(fields)}", _EXAMPLE)
    if re.search("[L#]", fields[2] + fields[4]):
        fix = "tick every day, and pick the days with `filter.when` on `tick`"
        raise LanguageError("a CronJob has no L, W or # in its days", fix)
    fields[2], fields[4] = _stepped(fields[2], 1, 31), _stepped(fields[4], 0, 6)
    cron = Cron(line, " ".join(fields))
    try:
        next(CronSim(cron.fields, _EPOCH))
    except CronSimError as error:
        field = str(error).removeprefix("Bad ")
        fix = f"use {_RANGES[field]}, with * , - and /" if field in _RANGES else _EXAMPLE
        raise LanguageError(f"the {field} of {line[:60]!r} is not valid", fix) from None
    except StopIteration:
        raise LanguageError(f"{line[:60]!r} never comes", "choose a day that exists") from None
    return cron


def _whole_seconds(duration: str) -> int:
    seconds = parse_duration(duration)
    if seconds < 1 or not seconds.is_integer():
        raise LanguageError("`@every` takes whole seconds, and at least one", "write `@every 90m`")
    return int(seconds)


def _stepped(field: str, first: int, last: int) -> str:
    """A CronJob takes `*/2` for some days and not for any day, and ends its week on Saturday."""
    terms = [term.partition("/") for term in field.split(",")]
    if any(start == "*" and (not slash or step == "1") for start, slash, step in terms):
        return ",".join(["*", *("".join(term) for term in terms if term[0] != "*")])
    return ",".join(
        f"{first if start == '*' else start}-{last}/{step}"
        if slash and "-" not in start
        else start + slash + step
        for start, slash, step in terms
    )


@lru_cache(maxsize=1024)  # Each of a rule's objects asks.
def _around(fields: str, zone: ZoneInfo, minute: datetime) -> Ticks:
    earlier = (minute - _LONGER_THAN_A_CLOCK_CHANGE).astimezone(zone)
    start = next(CronSim(fields, earlier, reverse=True))
    latest = start.astimezone(UTC)
    for tick in CronSim(fields, start):
        if tick.astimezone(UTC) > minute:
            return Ticks(latest, tick.astimezone(UTC))
        latest = max(latest, tick.astimezone(UTC))
    raise AssertionError("a line that has ticked ticks again")
