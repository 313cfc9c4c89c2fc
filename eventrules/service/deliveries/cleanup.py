"""Chooses the deliveries that the leader deletes."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta

from eventrules.planning.label import MOST_CLOCK_SKEW
from eventrules.service.deliveries.inbox import InboxBounds, InboxEntry

# The replicas can store in the rest while there is no leader to make room.
_KEPT_SHARE = 0.75


def latest_ticks(entries: Iterable[InboxEntry], now: datetime) -> dict[str, InboxEntry]:
    """By rule. One from a clock that ran far ahead does not count."""
    ticks = (each for each in entries if each.schedule and each.time <= now + MOST_CLOCK_SKEW)
    return {each.schedule: each for each in sorted(ticks, key=lambda each: each.time)}


def to_delete(
    entries: Collection[InboxEntry],
    bounds: InboxBounds,
    *,
    handled: Mapping[str, str],
    scheduled: Collection[str],
    now: datetime,
) -> list[InboxEntry]:
    """`handled`: the event, by each rule that acts. `scheduled` has the dry runs too."""
    needed = {each.name for rule, each in latest_ticks(entries, now).items() if rule in scheduled}
    expiry = now - timedelta(seconds=bounds.keep_seconds)
    extra_count = len(entries) - bounds.count * _KEPT_SHARE
    extra_size = sum(each.size for each in entries) - bounds.size * _KEPT_SHARE
    chosen = []
    for entry in sorted(entries, key=lambda each: each.kept_since):
        is_expired, is_crowded = entry.kept_since <= expiry, extra_count > 0 or extra_size > 0
        if not (is_expired or is_crowded):
            break
        # Replicas reload at different times, so an unknown rule may yet come.
        is_wanted = entry.waiting and not (
            is_expired and handled.items().isdisjoint(entry.waiting.items())
        )
        if entry.uid and not is_wanted and (entry.waiting or entry.name not in needed):
            chosen.append(entry)
            extra_count, extra_size = extra_count - 1, extra_size - entry.size
    return chosen
