"""Weekly windows of time, and when a set of them is open."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from eventrules.language.time.zones import first_reached

DAY = timedelta(days=1)
_WEEK = 7 * DAY
# Windows in several zones may meet only while one of the zones has summer time.
_WEEKS_SEARCHED = 54
# The days, counted from a Monday in UTC, on which a window that touches that week can start.
_DAYS_AROUND_WEEK = range(-3, 9)


@dataclass(frozen=True, slots=True)
class Window:
    """A part that the text leaves out is None, and means every day, all day, or UTC."""

    text: str
    days: frozenset[int] | None = None  # On which it starts. Monday is 0.
    times: tuple[timedelta, timedelta] | None = None  # On the clocks, from that day's midnight.
    zone: tzinfo | None = None
    times_text: str = ""

    def span(self, day: date) -> tuple[datetime, datetime] | None:
        if self.days and day.weekday() not in self.days:
            return None
        midnight, zone = datetime.combine(day, time()), self.zone or UTC
        start, end = self.times or (timedelta(), DAY)
        return first_reached(midnight + start, zone), first_reached(midnight + end, zone)


class _Week(NamedTuple):
    """Times from Monday 00:00 UTC, in order. The first may be before it."""

    openings: list[timedelta]
    closings: list[timedelta]


@dataclass(frozen=True, slots=True)
class Hours:
    """Open in any window of `during`, or always if there is none, and in none of `outside`."""

    during: tuple[Window, ...] = ()
    outside: tuple[Window, ...] = ()
    _zones: frozenset[tzinfo] = field(init=False, compare=False, repr=False)
    # Weeks with the same offsets are alike. One in which clocks change is kept by its Monday.
    _weeks: dict[object, _Week] = field(init=False, compare=False, repr=False, default_factory=dict)

    def __post_init__(self) -> None:
        zones = frozenset(each.zone for each in (*self.during, *self.outside) if each.zone)
        object.__setattr__(self, "_zones", zones)

    def are_open(self, moment: datetime) -> bool:
        monday = _monday_of(moment)
        week, since = self._week(monday), moment - monday
        return bisect_right(week.openings, since) > bisect_right(week.closings, since)

    def next_opening(self, moment: datetime) -> datetime | None:
        """The next time after this that they go from closed to open."""
        monday = _monday_of(moment)
        for _ in range(_WEEKS_SEARCHED):
            for opening in self._week(monday).openings:
                if opening >= timedelta() and monday + opening > moment:
                    return monday + opening
            monday += _WEEK
        return None

    def _week(self, monday: datetime) -> _Week:
        key = _steady_offsets(self._zones, monday) or monday
        if key not in self._weeks:
            self._weeks[key] = self._work_out(monday)
        return self._weeks[key]

    def _work_out(self, monday: datetime) -> _Week:
        # By how much the numbers of open windows in `during` and in `outside` change at each time.
        changes: dict[timedelta, list[int]] = defaultdict(lambda: [0, 0])
        days = [monday.date() + number * DAY for number in _DAYS_AROUND_WEEK]
        for side, windows in enumerate((self.during or (Window(""),), self.outside)):
            for start, end in filter(None, (each.span(day) for each in windows for day in days)):
                changes[start - monday][side] += 1
                changes[end - monday][side] -= 1
        week, during, outside = _Week([], []), 0, 0
        for since in sorted(each for each in changes if each < _WEEK):
            during, outside = during + changes[since][0], outside + changes[since][1]
            is_open = during > 0 and outside == 0
            if is_open != (len(week.openings) > len(week.closings)):
                (week.openings if is_open else week.closings).append(since)
        return week


def _monday_of(moment: datetime) -> datetime:
    today = moment.astimezone(UTC).date()
    return datetime.combine(today - today.weekday() * DAY, time(), UTC)


@lru_cache(maxsize=1024)  # Each of a rule's objects asks.
def _steady_offsets(zones: frozenset[tzinfo], monday: datetime) -> frozenset[object] | None:
    """Each zone with its offset. None if any changes its clocks in or near this week."""
    zones |= {UTC}
    days = (monday + number * DAY for number in _DAYS_AROUND_WEEK)
    offsets = frozenset((zone, day.astimezone(zone).utcoffset()) for day in days for zone in zones)
    return offsets if len(offsets) == len(zones) else None
