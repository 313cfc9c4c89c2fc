"""Go's names of time zones, as a rule spells them."""

from eventrules.language.time.zones import WINTER_TIMES, parse_zone, unreversed


def zone_name(name: str) -> str:
    zone = WINTER_TIMES.get(name) or unreversed(name) or name  # The offsets that Argo used.
    parse_zone(zone)
    return zone
