"""The events that may be due for an object, each with the version that it would fire on."""

from collections.abc import Iterator
from typing import NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.tracked import Presence, Tracked, fingerprint_of
from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.objects import Located
from eventrules.planning.scope import Subject


class Occasion(NamedTuple):
    event: Event
    snapshot: Snapshot
    previous: Snapshot | None = None  # For an UPDATE.

    def subject(self) -> Subject:
        watched = Located(self.snapshot.resource, self.snapshot.body())
        return Subject(self.event, watched, self.previous.body() if self.previous else None)

    def outline(self) -> Subject:
        """Enough to report on, should the body be unreadable."""
        snapshot = self.snapshot
        metadata = {"name": snapshot.name, "namespace": snapshot.namespace, "uid": snapshot.uid}
        return Subject(self.event, Located(snapshot.resource, {"metadata": metadata}))


def occasions(rule: Rule, tracked: Tracked) -> Iterator[Occasion]:
    """In order. To ask for the next is to say that the one before came to nothing."""
    events, latest = rule.watch.events, tracked.latest
    # What a selector lost is seen again if it comes back. Until then it cannot match.
    if latest is not None and tracked.presence is not Presence.UNSELECTED:
        if Event.ADD in events and not (tracked.remembered and rule.once_per is None):
            yield Occasion(Event.ADD, latest)
            due, tracked.due = tracked.due, None
            if due is not None and due is not latest:
                yield Occasion(Event.ADD, due)
        if Event.SYNC in events and _needs_sync(tracked, latest):
            tracked.synced = None  # Until this one ends: half a firing leaves no state in sync.
            yield Occasion(Event.SYNC, latest)
        if Event.UPDATE in events and _differ(tracked.baseline, latest):
            yield Occasion(Event.UPDATE, latest, tracked.baseline)
        tracked.baseline = latest
    last_body = tracked.last_body or latest
    if Event.DELETE in events and tracked.presence is Presence.DELETED and last_body:
        yield Occasion(Event.DELETE, last_body)


def _needs_sync(tracked: Tracked, latest: Snapshot) -> bool:
    if tracked.synced is None or tracked.is_resync_due:
        return True
    return tracked.synced != fingerprint_of(latest)


def _differ(old: Snapshot | None, new: Snapshot) -> bool:
    if old is None or old is new or (new.version and old.version == new.version):
        return False  # One version is the same object, in whichever API version it is served.
    return fingerprint_of(old) != fingerprint_of(new)
