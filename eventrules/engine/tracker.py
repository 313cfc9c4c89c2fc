"""Takes in a rule's share of the watch: remembers what it must, and queues what may need work."""

import logging
import time

from eventrules.cluster.errors import ClusterError
from eventrules.cluster.outline import OutlineDecoder
from eventrules.cluster.recent import Recent
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.log import log
from eventrules.engine.queue import WorkQueue
from eventrules.engine.tracked import Presence, Tracked, Unfinished
from eventrules.language.rules.rule import Event
from eventrules.planning.matching import Matcher
from eventrules.planning.objects import Located, Ref, is_older
from eventrules.planning.scope import Subject

# By uid, the trackers that remember an object. They must hear of it even if it stops matching.
Holders = dict[str, tuple["Tracker", ...]]


class Sighting:
    """One version of an object, on its way to the rules. They share one decoding of it."""

    __slots__ = ("_decoder", "_outline", "fresh", "listing", "snapshot")

    def __init__(
        self, snapshot: Snapshot, fresh: bool, listing: object, decoder: OutlineDecoder
    ) -> None:
        self.snapshot = snapshot
        self.fresh = fresh
        self.listing = listing
        self._decoder = decoder
        self._outline: Located | None = None

    def outline(self, matcher: Matcher) -> Located:
        """At least as much of the object as this rule's filter reads."""
        if not matcher.keys_read <= self._decoder.paths:  # It was edited, and awaits its new feed.
            return Located(self.snapshot.resource, self.snapshot.body())
        if self._outline is None:
            self._outline = Located(self.snapshot.resource, self.snapshot.outline(self._decoder))
        return self._outline


class Tracker:
    def __init__(self, matcher: Matcher, queue: WorkQueue, holders: Holders) -> None:
        self.objects: dict[str, Tracked] = {}
        self._queue = queue
        self._holders = holders
        # The firings of objects that a selector lost. Most were deleted, but some may come back.
        self._departed: Recent[str, tuple[str | None, str | None, Unfinished | None]] = Recent()
        self.use(matcher)

    def use(self, matcher: Matcher) -> None:
        self.matcher = matcher
        rule = matcher.rule
        self._events = rule.watch.events
        self._level_event = next(iter(self._events & {Event.ADD, Event.SYNC}), None)
        self._fires_once = Event.ADD in self._events and rule.once_per is None

    def seen(self, sighting: Sighting) -> None:
        snapshot = sighting.snapshot
        tracked = self.objects.get(snapshot.uid)
        if tracked is None:
            if not self._is_of_interest(snapshot):
                return
            tracked = Tracked(snapshot.uid, snapshot.namespace)
            if firings := self._departed.pop(snapshot.uid):
                tracked.remembered, tracked.stale_label, tracked.unfinished = firings
        tracked.listing = sighting.listing
        tracked.presence = Presence.PRESENT
        if is_older(snapshot.version, tracked.version):
            return
        if snapshot.version and snapshot.version == tracked.version and tracked.latest is not None:
            return
        tracked.version = snapshot.version
        busy = self.is_busy(tracked)
        if Event.ADD in self._events:
            self._note_label(tracked, snapshot, busy)
        if self._takes_work(tracked, sighting, busy):
            tracked.latest, tracked.seen_at = snapshot.retain(), time.monotonic()
            self._hold(tracked)
            self._queue.add(tracked.uid, fresh=sighting.fresh)
            return
        tracked.latest = tracked.baseline = snapshot
        tracked.synced = tracked.said = tracked.removal = None
        self.release(tracked)

    def deleted(self, snapshot: Snapshot, *, selected: bool) -> None:
        """`selected`: the watch has a selector, so the object may merely have left it."""
        tracked = self.objects.get(snapshot.uid)
        if Event.DELETE in self._events and self._admits(snapshot):
            tracked = tracked or Tracked(snapshot.uid, snapshot.namespace)
            tracked.last_body = snapshot.retain()
            self._hold(tracked)
        elif tracked and Event.DELETE in self._events:
            tracked.last_body = snapshot.retain()  # Or an earlier body would stand in for it.
        if tracked:
            self._lose(tracked, selected)

    def sweep(self, namespace: str, listing: object, *, selected: bool) -> None:
        """After a complete list: what it did not show is gone."""
        for tracked in list(self.objects.values()):
            missed = tracked.listing is not listing and namespace in ("", tracked.namespace)
            if missed and tracked.presence is Presence.PRESENT:
                self._lose(tracked, selected)

    def forget_versions(self, namespace: str) -> None:
        for tracked in self.objects.values():
            if namespace in ("", tracked.namespace):
                tracked.version, tracked.labelled_version = "", None

    def is_busy(self, tracked: Tracked) -> bool:
        return tracked.work is not None or tracked.uid in self._queue

    def release(self, tracked: Tracked) -> None:
        """With no work left, lets go of every body that no later event will need."""
        latest = tracked.latest
        present = tracked.presence is Presence.PRESENT
        keeps_last_body = Event.DELETE in self._events and latest and self._admits(latest)
        tracked.latest = latest.retain() if latest and keeps_last_body else None
        baseline = tracked.baseline if Event.UPDATE in self._events else None
        tracked.baseline = baseline.retain() if baseline else None
        # A request found the object gone before the watch did, which may now miss the deletion.
        awaits_deletion = latest is None and Event.DELETE in self._events
        tracked.due, tracked.last_body = None, tracked.last_body if awaits_deletion else None
        memories = (tracked.remembered, tracked.unfinished, tracked.synced, tracked.said)
        if present and (tracked.latest or tracked.baseline or tracked.last_body or any(memories)):
            self._hold(tracked)
            return
        if tracked.presence is Presence.UNSELECTED and (tracked.remembered or tracked.unfinished):
            firings = (tracked.remembered, tracked.stale_label, tracked.unfinished)
            self._departed.put(tracked.uid, firings)
        self.forget(tracked)

    def forget(self, tracked: Tracked) -> None:
        if self.objects.pop(tracked.uid, None):
            others = tuple(other for other in self._holders.pop(tracked.uid) if other is not self)
            if others:
                self._holders[tracked.uid] = others

    def _hold(self, tracked: Tracked) -> None:
        if tracked.uid not in self.objects:
            self.objects[tracked.uid] = tracked
            self._holders[tracked.uid] = (*self._holders.get(tracked.uid, ()), self)

    def _lose(self, tracked: Tracked, selected: bool) -> None:
        tracked.presence = Presence.UNSELECTED if selected else Presence.DELETED
        if self.is_busy(tracked) or Event.DELETE in self._events:
            tracked.seen_at = time.monotonic()
            self._queue.add(tracked.uid)
        else:
            self.release(tracked)

    def _admits(self, snapshot: Snapshot) -> bool:
        matcher = self.matcher
        return matcher.admits_name(snapshot.namespace, snapshot.name) and matcher.admits_labels(
            snapshot.labels
        )

    def _is_of_interest(self, snapshot: Snapshot) -> bool:
        if Event.UPDATE in self._events:  # Its labels may change, and `oldObject` is needed then.
            return self.matcher.admits_name(snapshot.namespace, snapshot.name)
        return self._admits(snapshot)

    def _takes_work(self, tracked: Tracked, sighting: Sighting, busy: bool) -> bool:
        snapshot = sighting.snapshot
        admitted = self._admits(snapshot)
        may_fire = admitted and self._may_fire_as_it_stands(tracked, sighting)
        if may_fire and self.matcher.sends_out and self._level_event is Event.ADD:
            tracked.due = snapshot.retain()
        changed = admitted and Event.UPDATE in self._events and tracked.baseline is not None
        if Event.UPDATE in self._events and tracked.baseline is None:
            tracked.baseline = snapshot.retain()
        return busy or may_fire or changed

    def _may_fire_as_it_stands(self, tracked: Tracked, sighting: Sighting) -> bool:
        if self._level_event is None or (self._fires_once and tracked.remembered):
            return False
        if not self.matcher.looks_into_body:
            return True
        try:
            outline = sighting.outline(self.matcher)
            return self.matcher.admits_body(Subject(self._level_event, outline))
        except ClusterError:
            return True  # Its turn meets the same error, and reports it.

    def _note_label(self, tracked: Tracked, snapshot: Snapshot, busy: bool) -> None:
        if tracked.labelled_version and is_older(snapshot.version, tracked.labelled_version):
            return
        if label := self.matcher.recorded(snapshot.uid, snapshot.labels):
            tracked.labelled_version = snapshot.version
            if label != tracked.stale_label:
                tracked.stale_label = None
                if not busy:
                    tracked.remembered = label
        elif tracked.labelled_version and self.matcher.rule.label:
            tracked.labelled_version = None
            resource = snapshot.resource
            log(
                logging.WARNING,
                "the idempotency label was removed; the rule will fire again after a restart",
                rule=self.matcher.rule.name,
                object=Ref(resource.api_version, resource.kind, snapshot.namespace, snapshot.name),
            )
