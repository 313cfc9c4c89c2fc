"""The `calendar` event, as a schedule with no object."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import PayloadPart
from eventrules.argo.fields import Field, Notes
from eventrules.argo.inventory import Origin
from eventrules.argo.sources.source import DeliveredSource, event_context, metadata_entry
from eventrules.argo.zones import zone_name
from eventrules.language.errors import LanguageError
from eventrules.language.time.cron import parse_cron
from eventrules.language.time.formats import format_duration, format_timestamp, parse_duration
from eventrules.language.time.zones import UTC_ZONE, first_reached, parse_zone

_KEYS = ("schedule", "interval", "exclusionDates", "timezone", "metadata", "persistence", "filter")
_LINE = re.compile(r"(?:(?:CRON_)?TZ=(?P<zone>\S+) +)?(?P<cron>.*)", re.DOTALL)
_GO_DURATION = re.compile(r"(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:ms|s|m|h))+")
_EXCLUSION = "EXDATE:"
_LONGEST_CATCH_UP = "366d"
# As Go prints a time, in the zone of Argo's pod.
_EVENT_TIME = "concat(replace_all(trim_suffix(tick, 'Z'), 'T', ' '), ' +0000 UTC')"


def read_calendar(origin: Origin, notes: Notes) -> DeliveredSource:
    event = origin.event.only(*_KEYS)
    zone = event["timezone"].parse(zone_name, UTC_ZONE)
    schedule = _cron(event["schedule"], zone, notes) if event["schedule"] else _every(event, notes)
    schedule |= _deadline(event, notes)
    entries = {"eventTime": PayloadPart(Value(_EVENT_TIME, True, True), entries={})}
    inexact = "eventTime is the scheduled second here; Argo adds a fraction and an m=+… suffix"
    return DeliveredSource(
        origin,
        PayloadPart.of(entries | metadata_entry(event)),
        event_context(origin, "hash(tick)", "tick"),
        log_line="{{ event }} {{ tick }}",
        watch={"schedule": schedule if len(schedule) > 1 else schedule["cron"]},
        when=list(_exclusions(event["exclusionDates"], parse_zone(zone), notes)),
        values={},
        inexact={_EVENT_TIME: inexact},
    )


def _cron(field: Field, zone: str, notes: Notes) -> dict[str, Any]:
    cron, own_zone = field.parse(_cron_and_zone)
    zone = own_zone or zone
    if parse_zone(zone).utcoffset(None) is None and not re.match(r"\*|\S+ \*", cron):
        difference = "when the clocks change, the rule ticks once where Argo skips or repeats"
        notes.add(field, difference)
    return {"cron": cron, **({} if zone == UTC_ZONE else {"timeZone": zone})}


def _cron_and_zone(text: str) -> tuple[str, str]:
    line = _LINE.fullmatch(text)
    assert line
    if line["cron"].lstrip().startswith("@"):
        fix = "write the five fields of a cron line, or use `interval`"
        raise LanguageError("Argo takes no @ here, and does not start", fix)
    return parse_cron(line["cron"]).text, zone_name(line["zone"]) if line["zone"] else ""


def _every(event: Field, notes: Notes) -> dict[str, Any]:
    interval = event["interval"]
    if not interval:
        event.refuse("Argo needs a schedule or an interval", "add one")
    notes.add(interval, "the rule counts the interval from 1970 in UTC, and Argo from its start")
    return {"cron": interval.parse(lambda text: parse_cron(f"@every {_duration(text)}").text)}


def _duration(text: str) -> str:
    if not _GO_DURATION.fullmatch(text):
        raise LanguageError("Argo needs a duration in h, m or s here", "write it like 1h30m")
    return format_duration(parse_duration(text))


def _deadline(event: Field, notes: Notes) -> dict[str, str]:
    persistence = event["persistence"].only("catchup", "configMap")
    catch_up = persistence["catchup"].only("enabled", "maxDuration")
    if not (catch_up["enabled"].flag() and persistence["configMap"]):
        notes.add_wider(
            event,
            "when the rule starts, it fires for a tick of the last 10 minutes that it has not had",
            "switch over later than that after a tick, or set `schedule.deadline`",
        )
        return {}
    longest = catch_up["maxDuration"]
    notes.add_wider(
        catch_up,
        "Argo fires each missed tick, and the rule only the latest. At its first start, that is"
        " one which Argo has fired",
        "to skip that one, test `tick` in `filter.when`",
    )
    return {"deadline": longest.parse(_duration) if longest else _LONGEST_CATCH_UP}


def _exclusions(listed: Field, zone: tzinfo, notes: Notes) -> Iterator[str]:
    for entry in listed:
        if not entry.text().startswith(_EXCLUSION):
            fix = f"to exclude a day, write it like {_EXCLUSION}20270131T000000Z, and import again"
            notes.add(entry, "Argo ignores a date in this form, and so does the rule", fix)
            continue
        for text in entry.text().removeprefix(_EXCLUSION).split(","):
            try:
                start, end = _whole_day(text, zone)
            except (ValueError, OverflowError):
                entry.refuse("Argo cannot read this date", "write it like 20270131T000000Z")
            yield f"tick < '{start}' || tick >= '{end}'"


def _whole_day(text: str, zone: tzinfo) -> list[str]:
    """Argo compares only the date, as it is written, with the tick's date in the zone."""
    day = datetime.strptime(text, "%Y%m%dT%H%M%SZ").replace(hour=0, minute=0, second=0)
    ends = (first_reached(each, zone) for each in (day, day + timedelta(days=1)))
    return [format_timestamp(end.astimezone(UTC)) for end in ends]
