"""What a zone's clocks show, minute by minute, around a daylight-saving change."""

from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

MINUTE = timedelta(minutes=1)
# Both changes of each zone. Havana and Santiago change at midnight, and Lord Howe by half an hour.
CHANGES = [
    ("Europe/Berlin", "2025-03-30T01:00Z"),
    ("Europe/Berlin", "2025-10-26T01:00Z"),
    ("America/Havana", "2025-03-09T05:00Z"),
    ("America/Havana", "2025-11-02T05:00Z"),
    ("America/Santiago", "2025-04-06T03:00Z"),
    ("America/Santiago", "2025-09-07T04:00Z"),
    ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
    ("Australia/Lord_Howe", "2025-10-04T15:30Z"),
]


class Reading(NamedTuple):
    moment: datetime
    shown: datetime
    reached: datetime  # The latest time that the clocks have shown so far.


@cache
def readings(name, change, days):
    """From so many days before the change until as many after it."""
    zone, middle = ZoneInfo(name), datetime.fromisoformat(change)
    assert middle.astimezone(zone).utcoffset() != (middle - MINUTE).astimezone(zone).utcoffset()
    found = []
    for number in range(-days * 1440, days * 1440):
        moment = middle + number * MINUTE
        shown = moment.astimezone(zone).replace(tzinfo=UTC, fold=0)
        found.append(Reading(moment, shown, max(shown, found[-1].reached) if found else shown))
    return found


def probes(random, change):
    """Moments within a day of the change, most of them close to it."""
    seconds = [*range(-3600, 3601, 1800), -1, *random.sample(range(-86_400, 86_400), 5)]
    seconds += random.sample(range(-4 * 3600, 5 * 3600), 15)
    return [datetime.fromisoformat(change) + timedelta(seconds=each) for each in seconds]
