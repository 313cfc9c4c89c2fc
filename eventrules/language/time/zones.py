"""Time zones, by their IANA names or their offsets, and the changes of their clocks."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from eventrules.language.errors import LanguageError
from eventrules.language.time.formats import DASHES, with_plain_dashes

UTC_ZONE = "UTC"
ZONE_PATTERN = rf"[A-Za-z][A-Za-z0-9_+/:{DASHES}]*"  # For editors.
# They name the zone of whichever machine reads the rule, or none.
_NOT_PLACES = {"localtime", "Factory"}
# IANA has these, but they stay on winter time all year, unlike the people who write them.
WINTER_TIMES = {"EST": "UTC-05:00", "MST": "UTC-07:00"}
# CET, EET and WET are missing because IANA has them, and they follow summer time.
_ABBREVIATIONS = {
    "ET EST EDT": "America/New_York",
    "CT CDT": "America/Chicago",
    "CST": "America/Chicago or Asia/Shanghai",
    "MT MST MDT": "America/Denver or America/Phoenix",
    "PT PDT": "America/Los_Angeles",
    "PST": "America/Los_Angeles or Asia/Manila",
    "BST": "Europe/London or Asia/Dhaka",
    "CEST": "Europe/Berlin",
    "EEST": "Europe/Athens",
    "IST": "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
    "JST": "Asia/Tokyo",
    "KST": "Asia/Seoul",
    "SGT": "Asia/Singapore",
    "AEST AEDT": "Australia/Sydney or Australia/Brisbane",
}
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-]) ?(0?[0-9]|1[0-4])(?::?([0-5][0-9]))?", re.IGNORECASE)
# As ISO 8601, Java and Windows write it. In POSIX's TZ, UTC+2 is behind UTC.
_FULL_OFFSET = re.compile(r"(UTC|GMT)([+-][0-9]{2}:[0-9]{2}|[+-]0)", re.IGNORECASE)
_REGIONS = {"africa", "america", "asia", "atlantic", "australia", "europe", "indian", "pacific"}
# Shorter names are one letter away from other places, as Omsk is from Orsk.
_SHORTEST_CITY_TO_CORRECT = 6


def parse_zone(text: str) -> tzinfo:
    """An IANA name in any letter case, or a fixed offset such as `UTC+02:00`."""
    name = with_plain_dashes(text)
    if offset := _OFFSET.fullmatch(name):
        return _fixed_zone(offset)
    if _is_place(name):
        return ZoneInfo(_names()[name.lower()])
    for abbreviations, places in _ABBREVIATIONS.items():
        if name.upper() in abbreviations.split():
            cause = f"{name!r} is an abbreviation, which does not identify a time zone"
            fix = f"name the place, such as {places}"
            if fixed := WINTER_TIMES.get(name.upper()):
                cause = f"{name!r} has no summer time, so it is an hour off where clocks change"
                fix += f"; for the same offset all year, write {fixed}"
            raise LanguageError(cause, fix)
    meant = _meant(name[:60].strip().lower().replace(" ", "_"))
    fix = f"did you mean {meant}?" if meant else "use an IANA name such as Europe/Berlin"
    raise LanguageError(f"{text[:60]!r} is not a time zone", fix)


def is_zone(text: str) -> bool:
    """Whether `parse_zone` reads it. This spares the search for what else was meant."""
    name = with_plain_dashes(text)
    return _is_place(name) or bool(_OFFSET.fullmatch(name) and _FULL_OFFSET.fullmatch(name))


def is_utc(zone: tzinfo | None) -> bool:
    """No zone means UTC."""
    return zone is None or zone.utcoffset(None) == timedelta()


def unreversed(name: str) -> str | None:
    """The usual spelling of a zone such as Etc/GMT+2, whose sign IANA reverses."""
    found = re.fullmatch(r"Etc/GMT([+-])([1-9][0-9]?)", name)
    return f"UTC{'-' if found[1] == '+' else '+'}{found[2]:0>2}:00" if found else None


def _is_place(name: str) -> bool:
    return name.upper() not in WINTER_TIMES and name.lower() in _names()


def _fixed_zone(offset: re.Match[str]) -> tzinfo:
    sign, hours, minutes = offset.groups("0")
    size = timedelta(hours=int(hours), minutes=int(minutes))
    zone = timezone(size if sign == "+" else -size)
    if not _FULL_OFFSET.fullmatch(offset[0]):
        side = "on" if not size else "ahead of" if sign == "+" else "behind"
        raise LanguageError(
            f"{offset[0]!r} is not a time zone, and tools differ on what its sign means",
            f"name a place, such as Europe/Berlin, or write {zone} to stay {side} UTC all year",
        )
    return zone


def _meant(name: str) -> str | None:
    """Only a city without its region, or one slip of the fingers: Mumbai is not Dubai."""
    if name in _names():
        return _names()[name]
    found = []
    for known, spelling in _names().items():
        region, city = known.partition("/")[0], known.rpartition("/")[2]
        may_correct = len(city) >= _SHORTEST_CITY_TO_CORRECT
        if region in _REGIONS and (name == city or (may_correct and _is_one_slip(name, known))):
            found.append(spelling)
    return found[0] if len(found) == 1 else None


def _is_one_slip(typed: str, meant: str) -> bool:
    """One letter is wrong, missing or extra, or two have changed places."""
    pairs = enumerate(zip(typed, meant, strict=False))
    same = next((index for index, (a, b) in pairs if a != b), min(len(typed), len(meant)))
    typed, meant = typed[same:], meant[same:]
    return meant in (typed[1:], meant[:1] + typed, meant[:1] + typed[1:], typed[1::-1] + typed[2:])


def moments_showing(time: datetime, zone: tzinfo) -> set[datetime]:
    """None if the clocks skip this time, and two if they go back over it."""
    moments = {time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return {each for each in moments if each.astimezone(zone).replace(tzinfo=None) == time}


@lru_cache(maxsize=4096)
def first_reached(time: datetime, zone: tzinfo) -> datetime:
    """When the clocks first show this time, or jump past it."""
    while not (moments := moments_showing(time, zone)):
        time = time.replace(second=0) + timedelta(minutes=1)
    return min(moments)


def change_near(moment: datetime, zone: tzinfo) -> timedelta:
    """By how much the clocks are changed within a day of it."""
    day = timedelta(days=1)
    # Within one zone, Python subtracts what the clocks show.
    return abs((moment + day).astimezone(zone) - (moment - day).astimezone(zone) - 2 * day)


@cache
def _names() -> dict[str, str]:
    """By their spelling in lower case."""
    return {name.lower(): name for name in available_timezones() - _NOT_PLACES}
