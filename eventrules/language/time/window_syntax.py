"""Reads windows such as `Mon-Fri 07:00-19:00 Europe/Berlin`, as people type them."""

import re
from dataclasses import replace
from datetime import timedelta, tzinfo
from typing import NamedTuple

from eventrules.language.errors import LanguageError
from eventrules.language.text import any_case
from eventrules.language.time.formats import DASHES, format_duration, with_plain_dashes
from eventrules.language.time.windows import DAY, Window
from eventrules.language.time.zones import UTC_ZONE, is_zone, parse_zone

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOUR = timedelta(hours=1)
_HALF_DAY = 12 * _HOUR
# Hours that start earlier, or end earlier in the afternoon, do not look like a working day.
_EARLIEST_START_OF_WORK, _EARLIEST_END_OF_WORK = 6 * _HOUR, 15 * _HOUR
LONGEST_TEXT = 4000
EXAMPLE = "write it like `Mon-Fri 07:00-19:00 Europe/Berlin`"
_NAMED_TIMES = {"noon": _HALF_DAY, "midnight": timedelta()}
_MERIDIEM = r"([AaPp])\.?[Mm]\.?"
_TIME = re.compile(
    rf"([0-9]{{1,2}})(?:(?:[:.]|(?<=[0-9]{{2}}))([0-5][0-9])(?::([0-5][0-9]))?)?(?:\s*{_MERIDIEM})?"
)
_DAY_NAME = rf"({'|'.join(any_case(day[:3]) for day in _DAYS)})[A-Za-z]*\.?"
_ANY_TIME = f"({_TIME.pattern}|{'|'.join(map(any_case, _NAMED_TIMES))})"
_TO = rf"(\s*[{DASHES}]\s*|\s+{any_case('to')}\s+)"
_TIMES = f"{_ANY_TIME}{_TO}{_ANY_TIME}"
_ZONE = f"(?!{_DAY_NAME})[A-Za-z][^,;]*"
_WINDOW = rf"({_DAY_NAME}({_TO}{_DAY_NAME})?:?(\s+{_TIMES})?|{_TIMES})"

# For editors: every valid text fits. It judges only as far as the first comma.
WINDOW_PATTERN = rf"[\s,;]*{_WINDOW}(\s+{_ZONE}|\s*)([,;][\s\S]*)?"


class _Time(NamedTuple):
    since_midnight: timedelta
    has_meridiem: bool
    has_minutes: bool
    is_padded: bool = False  # As `05:00` is, which no 12-hour clock shows.


def parse_windows(text: str) -> tuple[Window, ...]:
    """Commas part windows, but after days alone they go on with the same window."""
    if len(" ".join(text.split())) > LONGEST_TEXT:
        raise LanguageError(f"the window has over {LONGEST_TEXT:,} characters", EXAMPLE)
    windows: list[Window] = []
    for group in text.split(";"):
        first = len(windows)
        for piece in filter(str.strip, group.split(",")):
            part = _part(piece)
            if len(windows) > first and _continues(windows[-1], part):
                part = _joined(windows.pop(), part)
            if not (part.days or part.times):
                cause = f"`{piece.strip()}` is a time zone with no days or times"
                raise LanguageError(cause, f"remove the comma before it; {EXAMPLE}")
            windows.append(part)
    if not windows:
        raise LanguageError(f"{text[:60]!r} is not a window", EXAMPLE)
    return tuple(replace(each, text=" ".join(each.text.split())) for each in windows)


def format_times(start: timedelta, end: timedelta) -> str:
    """Two times of day, spelled so that they have one reading."""
    show = _on_12_hour_clock if _may_end_after_noon(start, end) else _on_24_hour_clock
    return f"{show(start)}-{show(end)}"


def mistyped_working_day(window: Window) -> tuple[str, str] | None:
    """The cause and the fix, for times such as `09:00-05:00`."""
    if not window.times:
        return None
    start, last = window.times[0], _time(window.times_text.partition("-")[2])
    end = last.since_midnight
    if last.has_meridiem or not _may_end_after_noon(start, end):
        return None
    if start < _EARLIEST_START_OF_WORK or end + _HALF_DAY < _EARLIEST_END_OF_WORK:
        return None
    short, long = _lengths(start, end)
    return (
        f"`{window.times_text}` lasts {long}, and ends the next morning",
        f"to keep that, write {format_times(start, end)};"
        f" for {short}, write {format_times(start, end + _HALF_DAY)}",
    )


def zone_choice(window: Window, zone: tzinfo) -> str:
    """The fix for a window with no time zone, which may have been meant to have this one."""
    return (
        f"to keep it in UTC, write `{window.text} {UTC_ZONE}`;"
        f" to move it to {zone}, write `{window.text} {zone}`"
    )


def _part(text: str) -> Window:
    """Days, times and a zone, in that order, of which any may be missing."""
    plain = " ".join(with_plain_dashes(text).split())
    plain = re.sub(r" ?- ?| [Tt][Oo] ", "-", plain)
    words = re.sub(rf"(?<=[0-9]) (?={_MERIDIEM}(?![A-Za-z]))", "", plain).split()
    has_days = not _is_time(words[0]) and not (len(words) == 1 and _is_zone(words[0]))
    days = _days(words.pop(0).removesuffix(":")) if has_days else None
    times_text = words.pop(0) if words and _is_time(words[0]) else ""
    times = _times(times_text) if times_text else None
    if any(re.match(f"{_DAY_NAME}|{_ANY_TIME}", word) for word in words):
        raise LanguageError(f"{text.strip()[:60]!r} is not a window", EXAMPLE)
    return Window(text, days, times, parse_zone(" ".join(words)) if words else None, times_text)


def _continues(window: Window, part: Window) -> bool:
    return not window.zone and not (window.times and (part.days or part.times))


def _joined(window: Window, part: Window) -> Window:
    days = (window.days or frozenset()) | (part.days or frozenset())
    timed = window if window.times else part
    return replace(timed, text=f"{window.text},{part.text}", days=days or None, zone=part.zone)


def _is_time(word: str) -> bool:
    return re.match(_ANY_TIME, word) is not None


def _is_zone(word: str) -> bool:
    """Or meant to be one, so that its error is about zones."""
    if is_zone(word):
        return True
    return not re.match(_DAY_NAME, word) and bool(re.search(r"/|^[A-Z]{2,4}\b", word))


def _days(text: str) -> frozenset[int]:
    start, dash, end = text.partition("-")
    first, last = _day(start), _day(end if dash else start)
    return frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))


def _day(word: str) -> int:
    stem = word.lower().removesuffix(".").removesuffix("s")  # Mondays, Weds.
    for number, name in enumerate(_DAYS):
        if len(stem) >= 3 and name.startswith(stem):
            return number
    raise LanguageError(f"{word[:60]!r} is not a day from Mon to Sun", EXAMPLE)


def _times(text: str) -> tuple[timedelta, timedelta]:
    first, dash, last = text.partition("-")
    if not dash:
        raise LanguageError(f"the window that starts at {first[:60]!r} has no end", EXAMPLE)
    times = _time(first), _time(last)
    start, end = (each.since_midnight for each in times)
    if start == DAY:
        raise LanguageError("a window cannot start at 24:00", "write 00:00, and the next day")
    _refuse_ambiguous(text, *times)
    if start == end:
        raise LanguageError("the window ends when it starts", "for a whole day, write 00:00-24:00")
    return start, end if start < end else end + DAY


def _time(text: str) -> _Time:
    if text.lower() in _NAMED_TIMES:
        return _Time(_NAMED_TIMES[text.lower()], has_meridiem=True, has_minutes=False)
    if found := _TIME.fullmatch(text):
        hours, minutes, seconds = map(int, found.groups("0")[:3])
        shown = timedelta(hours=hours, minutes=minutes, seconds=seconds)
        if not found[4] and shown <= DAY:
            is_padded = bool(found[2]) and text.startswith("0")
            return _Time(shown, has_meridiem=False, has_minutes=bool(found[2]), is_padded=is_padded)
        if found[4] and _fits_both_clocks(shown):
            shown = shown % _HALF_DAY + (_HALF_DAY if found[4] in "Pp" else timedelta())
            return _Time(shown, has_meridiem=True, has_minutes=bool(found[2]))
    raise LanguageError(f"{text[:60]!r} is not a time from 00:00 to 24:00", EXAMPLE)


def _refuse_ambiguous(text: str, *times: _Time) -> None:
    start, end = (each.since_midnight for each in times)
    unsure = [
        each for each in times if not each.has_meridiem and _fits_both_clocks(each.since_midnight)
    ]
    if len(unsure) == 2 and _may_end_after_noon(start, end) and not times[1].is_padded:
        short, long = _lengths(start, end)
        by_day = format_times(start, (end + _HALF_DAY) % DAY)
        by_night = format_times((start + _HALF_DAY) % DAY, end)
        raise LanguageError(
            f"`{text}` could last {short} or {long}",
            f"for {long}, write {format_times(start, end)};"
            f" for {short}, write {by_day} or {by_night}",
        )
    are_bare = len(unsure) == 2 and not any(each.has_minutes for each in times)
    if are_bare or (unsure and any(each.has_meridiem for each in times)):
        fix = "give both times am or pm, or write both on the 24-hour clock, like 09:00-17:00"
        raise LanguageError(f"`{text}` leaves open whether a time is am or pm", fix)


def _lengths(start: timedelta, end: timedelta) -> tuple[str, str]:
    """If it ends after noon, and if it ends the next morning."""
    short = end + _HALF_DAY - start
    long = short + _HALF_DAY
    return format_duration(short.total_seconds()), format_duration(long.total_seconds())


def _fits_both_clocks(time: timedelta) -> bool:
    return 1 <= time // _HOUR <= 12


def _may_end_after_noon(start: timedelta, end: timedelta) -> bool:
    """As `9:00-5:00` does, which on the 24-hour clock would end the next morning."""
    return end < start and _fits_both_clocks(start) and _fits_both_clocks(end)


def _on_24_hour_clock(time: timedelta) -> str:
    return f"{time // _HOUR:02}:{_minutes(time)}"


def _on_12_hour_clock(time: timedelta) -> str:
    return f"{time // _HOUR % 12 or 12}:{_minutes(time)}{'am' if time < _HALF_DAY else 'pm'}"


def _minutes(time: timedelta) -> str:
    minutes, seconds = divmod((time % _HOUR).seconds, 60)
    return f"{minutes:02}:{seconds:02}" if seconds else f"{minutes:02}"
