"""Time zones, by their IANA names, and the changes of their clocks."""

from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from eventrules.language.errors import LanguageError

UTC_ZONE = "UTC"
ZONE_PATTERN = "[A-Z][A-Za-z0-9_+/-]*"  # For editors.
# They name the zone of whichever machine reads the rule, or none.
_NOT_PLACES = {"localtime", "Factory"}


def parse_zone(name: str) -> ZoneInfo:
    if name in _names():
        return ZoneInfo(name)
    # An abbreviation that looks alike, as EST does for CEST, may be hours away.
    places = [each for each in _names() if not each.isupper() or each == name.upper()]
    spellings = {part.lower(): each for each in places for part in (each, each.split("/")[-1])}
    near = get_close_matches(name[:60].lower(), spellings, 1, 0.8)
    fix = f"did you mean {spellings[near[0]]}?" if near else "use a name such as Europe/Berlin"
    raise LanguageError(f"{name[:60]!r} is not a time zone", fix)


def moments_showing(time: datetime, zone: ZoneInfo) -> set[datetime]:
    """None if the clocks skip this time, and two if they go back over it."""
    moments = {time.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)}
    return {each for each in moments if each.astimezone(zone).replace(tzinfo=None) == time}


@lru_cache(maxsize=4096)
def first_reached(time: datetime, zone: ZoneInfo) -> datetime:
    """When the clocks first show this time, or jump past it."""
    while not (moments := moments_showing(time, zone)):
        time = time.replace(second=0) + timedelta(minutes=1)
    return min(moments)


def change_near(moment: datetime, zone: ZoneInfo) -> timedelta:
    """By how much the clocks are changed within a day of it."""
    day = timedelta(days=1)
    # Within one zone, Python subtracts what the clocks show.
    return abs((moment + day).astimezone(zone) - (moment - day).astimezone(zone) - 2 * day)


@cache
def _names() -> dict[str, None]:
    return dict.fromkeys(sorted(available_timezones() - _NOT_PLACES))
