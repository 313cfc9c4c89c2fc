"""Weekly windows of time, such as `Mon-Fri 07:00-19:00 Europe/Berlin`."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from eventrules.language.errors import LanguageError
from eventrules.language.text import any_case
from eventrules.language.zones import UTC_ZONE, ZONE_PATTERN, first_reached, parse_zone

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = timedelta(days=1)
_EXAMPLE = "write it like `Mon-Fri 07:00-19:00 Europe/Berlin`"
_TIME = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?")
# Windows in several zones may meet only while one of the zones has summer time.
_DAYS_SEARCHED = 370
_DAY_NAME = f"({'|'.join(any_case(name) for day in _DAYS for name in (day[:3], day))})"
_DAY_LIST = rf"{_DAY_NAME}(\s*[,-]\s*{_DAY_NAME})*"
_TIMES = rf"{_TIME.pattern}\s*-\s*{_TIME.pattern}"

# For editors: every valid window fits.
WINDOW_PATTERN = rf"\s*({_DAY_LIST}(\s+{_TIMES})?|{_TIMES})(\s+(?!{_DAY_NAME}\b){ZONE_PATTERN})?\s*"


@dataclass(frozen=True, slots=True)
class Window:
    text: str
    days: frozenset[int]  # On which it starts. Monday is 0.
    start: timedelta  # On the zone's clocks, from that day's midnight.
    end: timedelta
    zone: ZoneInfo

    def contains(self, moment: datetime) -> bool:
        today = moment.astimezone(self.zone).date()
        spans = (self.span(today - _DAY), self.span(today))
        return any(span and span[0] <= moment < span[1] for span in spans)

    def span(self, day: date) -> tuple[datetime, datetime] | None:
        if day.weekday() not in self.days:
            return None
        midnight = datetime.combine(day, time())
        start, end = midnight + self.start, midnight + self.end
        return first_reached(start, self.zone), first_reached(end, self.zone)


@dataclass(frozen=True, slots=True)
class Hours:
    """Open in any window of `during`, or always if there is none, and in none of `outside`."""

    during: tuple[Window, ...] = ()
    outside: tuple[Window, ...] = ()

    def are_open(self, moment: datetime) -> bool:
        is_inside = not self.during or any(each.contains(moment) for each in self.during)
        return is_inside and not any(each.contains(moment) for each in self.outside)

    def next_opening(self, moment: datetime) -> datetime | None:
        """The next time after this that they go from closed to open."""
        return _next_opening(self, moment.astimezone(UTC).replace(microsecond=0))


def parse_window(text: str) -> Window:
    words = re.sub(r" ?([,-]) ?", r"\1", " ".join(text.split())).split()
    days = _days(words.pop(0)) if words and not words[0][0].isdigit() else None
    times = _times(words.pop(0)) if words and words[0][0].isdigit() else None
    if len(words) > 1 or not (days or times) or (words and re.fullmatch(_DAY_LIST, words[0])):
        raise LanguageError(f"{text[:60]!r} is not a window", _EXAMPLE)
    zone = parse_zone(words[0] if words else UTC_ZONE)
    return Window(text, days or frozenset(range(7)), *(times or (timedelta(), _DAY)), zone)


def _days(text: str) -> frozenset[int]:
    days: set[int] = set()
    for term in text.split(","):
        start, dash, end = term.partition("-")
        first, last = _day(start), _day(end if dash else start)
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(days)


def _day(word: str) -> int:
    for number, name in enumerate(_DAYS):
        if word.lower() in (name, name[:3]):
            return number
    raise LanguageError(f"{word[:60]!r} is not a day from Mon to Sun", _EXAMPLE)


def _times(text: str) -> tuple[timedelta, timedelta]:
    first, dash, last = text.partition("-")
    if not dash:
        raise LanguageError(f"the window that starts at {first[:60]!r} has no end", _EXAMPLE)
    start, end = _time(first), _time(last)
    if start == _DAY:
        raise LanguageError("a window cannot start at 24:00", "write 00:00, and the next day")
    if start == end:
        raise LanguageError("the window ends when it starts", "for a whole day, write 00:00-24:00")
    return start, end if start < end else end + _DAY


def _time(text: str) -> timedelta:
    if found := _TIME.fullmatch(text):
        hours, minutes, seconds = map(int, found.groups("0"))
        if (since_midnight := timedelta(hours=hours, minutes=minutes, seconds=seconds)) <= _DAY:
            return since_midnight
    raise LanguageError(f"{text[:60]!r} is not a time from 00:00 to 24:00", _EXAMPLE)


@lru_cache(maxsize=1024)  # Each of a rule's objects asks.
def _next_opening(hours: Hours, moment: datetime) -> datetime | None:
    windows, was_open = (*hours.during, *hours.outside), hours.are_open(moment)
    for _ in range(_DAYS_SEARCHED):
        days = [moment.date() + number * _DAY for number in range(-2, 3)]
        edges = {edge for each in windows for day in days for edge in each.span(day) or ()}
        for edge in sorted(edge for edge in edges if moment < edge <= moment + _DAY):
            if (is_open := hours.are_open(edge)) and not was_open:
                return edge
            was_open = is_open
        moment += _DAY
    return None
