"""Time zones, by their IANA names."""

from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from eventrules.language.errors import LanguageError

UTC_ZONE = "UTC"
# They name the zone of whichever machine reads the rule, or none.
_NOT_PLACES = {"localtime", "Factory"}


def parse_zone(name: str) -> ZoneInfo:
    if name in _names():
        return ZoneInfo(name)
    spellings = {part.lower(): each for each in _names() for part in (each, each.split("/")[-1])}
    near = get_close_matches(name[:60].lower(), spellings, 1, 0.8)
    fix = f"did you mean {spellings[near[0]]}?" if near else "use a name such as Europe/Berlin"
    raise LanguageError(f"{name[:60]!r} is not a time zone", fix)


@cache
def _names() -> dict[str, None]:
    return dict.fromkeys(sorted(available_timezones() - _NOT_PLACES))
