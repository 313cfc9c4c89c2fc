"""SYNC: due when the object differs from the version last dealt with, and at each resync."""

from datetime import datetime, timedelta

from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.actions import Action
from eventrules.planning.events.memory import EventMemory
from eventrules.planning.events.versions import Due, Version, fingerprint_of
from eventrules.planning.firing import Firing, Progress, StepKey


class SyncMemory(EventMemory):
    __slots__ = ("_synced", "_unrecorded")
    event = Event.SYNC

    def __init__(self) -> None:
        super().__init__()
        self._synced: str | None = None  # The fingerprint of the version last dealt with.
        self._unrecorded: dict[StepKey, Action] | None = None

    def due(self, latest: Version, now: datetime) -> list[Due]:
        if self.wake_at is not None and self.wake_at <= now:
            return [Due(Event.SYNC, latest, is_resync=True)]
        if self._synced is None or self._synced != fingerprint_of(latest):
            return [Due(Event.SYNC, latest)]
        return []

    @property
    def is_empty(self) -> bool:
        return self._synced is None and self._unfinished is None and not self._unrecorded

    def progress(self, rule: Rule, due: Due, label: str | None) -> Progress:
        progress = super().progress(rule, due, label)
        progress.repeats = self._unrecorded or {}
        return progress

    def met_deletion(self, firing: Firing) -> None:
        """No patch could record its messages, so the object's next version would repeat them."""
        self._unrecorded = firing.progress.messages

    def matched(self, due: Due) -> None:
        self._synced = None  # Half a firing leaves no version in sync.

    def dismissed(self, due: Due, rule: Rule, now: datetime, until: datetime | None) -> None:
        self.ended(due.version, rule, now)
        self.wake_at, self._unrecorded = until or self.wake_at, None

    def failed(self, due: Due, rule: Rule, now: datetime) -> None:
        self._synced, self.wake_at = None, _next_resync(rule, now)

    def ended(self, version: Version, rule: Rule, now: datetime) -> None:
        super().ended(version, rule, now)
        self._synced, self.wake_at = fingerprint_of(version), _next_resync(rule, now)

    def overlook(self, version: Version) -> None:
        self._synced = self._synced and fingerprint_of(version)

    def start_afresh(self) -> None:
        self._synced = self.wake_at = None

    def release_bodies(self, latest: Version | None, *, could_match: bool) -> None:
        if latest is None or not could_match:
            self._synced = self.wake_at = self._unfinished = None
        if not could_match:
            self._unrecorded = None


def _next_resync(rule: Rule, now: datetime) -> datetime | None:
    return now + timedelta(seconds=rule.watch.resync) if rule.watch.resync else None
