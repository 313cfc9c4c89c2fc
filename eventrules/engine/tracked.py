"""What one rule remembers of one object."""

import time
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.retry import Trouble
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.deletion import Removal
from eventrules.planning.firing import Progress, StepKey
from eventrules.planning.identity import fingerprint
from eventrules.planning.objects import is_older

# The keys of troubles that belong to no trigger.
DECIDING: StepKey = (-1, "deciding")
LABELLING: StepKey = (-1, "labelling")


class Presence(Enum):
    PRESENT = auto()
    UNSELECTED = auto()  # A watch with a selector lost it: deleted, or no longer selected.
    DELETED = auto()


class Unfinished(NamedTuple):
    """A firing that was set aside after some of its steps."""

    rule: Rule
    event: Event
    progress: Progress
    fingerprint: str  # Of the version that those steps dealt with.


@dataclass(slots=True, eq=False)
class Work:
    """Exists from the first turn on a change until nothing more is to be done about it."""

    run: Any = None
    troubles: dict[StepKey, Trouble] = field(default_factory=dict)
    matched: bool = False  # The observer has been told.
    refusals: int = 0
    refusal_recorded: bool = False
    outdated: bool = False  # The rule has been edited since the last turn.
    # The fingerprint of the version that failed for good, or that keeps failing.
    failed_on: str | None = None
    must_reread: bool = False
    vanished: bool = False  # A request found it gone, perhaps before the watch did.

    @property
    def is_failing(self) -> bool:
        return self.refusals > 0 or any(trouble.reported for trouble in self.troubles.values())


@dataclass(slots=True, eq=False)
class Tracked:
    uid: str
    namespace: str
    listing: object = None  # The list during or after which it was last seen.
    presence: Presence = Presence.PRESENT
    version: str = ""  # The newest that is known.
    seen_at: float = 0.0
    work: Work | None = None
    unfinished: Unfinished | None = None
    removal: Removal | None = None  # By this rule, until it has shown on the object.

    # Bodies, kept only while they are needed.
    latest: Snapshot | None = None
    due: Snapshot | None = None  # The last version that could match, if `latest` cannot.
    baseline: Snapshot | None = None  # UPDATE: the version that the rule last finished with.
    last_body: Snapshot | None = None  # DELETE: as the deletion left it.

    # ADD.
    remembered: str | None = None  # The label of the last firing, whether written or not.
    labelled_version: str | None = None  # A version that is known to carry a label.
    stale_label: str | None = None  # Still on the object, since a later one was not written.

    # SYNC.
    synced: str | None = None  # The fingerprint of the version that the rule last finished with.
    resync_at: float | None = None
    applied: dict[str, str] | None = None  # By path, the version that the last `apply` gave.

    said: set[str] | None = None  # Errors, refusals and previews that need no repeating.

    @property
    def is_resync_due(self) -> bool:
        return self.resync_at is not None and self.resync_at <= time.monotonic()

    def restart_resync_clock(self, rule: Rule) -> None:
        self.resync_at = time.monotonic() + rule.watch.resync if rule.watch.resync else None

    def has_moved_on(self) -> bool:
        """Whether the object has changed or gone since the version that failed."""
        if self.presence is not Presence.PRESENT or self.latest is None or self.work is None:
            return True
        return (
            fingerprint_of(self.latest) != self.work.failed_on
            and not self._shows_only_own_removal()
        )

    def offer(self, snapshot: Snapshot) -> None:
        """Takes a version from a reply, unless the watch has brought a newer one."""
        if not is_older(snapshot.version, self.version):
            self.version, self.latest = snapshot.version, snapshot

    def overlook_own_removal(self) -> None:
        """The marks that the rule's own delete or eviction leaves are no change."""
        if not (self.removal and self.latest and self._shows_only_own_removal()):
            self.removal = None
            return
        self.baseline = self.latest
        self.synced = self.synced and fingerprint_of(self.latest)
        if self.removal.shows_in_full(self.latest.body()):
            self.removal = None

    def _shows_only_own_removal(self) -> bool:
        try:
            return bool(self.removal and self.latest and self.removal.explains(self.latest.body()))
        except (EventrulesError, RecursionError):
            return False  # It cannot be read, which its turn reports.

    def set_run_aside(self) -> None:
        """Ends the firing under way, keeping what it has done for the next to take over."""
        if self.work is None or self.work.run is None:
            return
        firing, base, self.work.run = self.work.run.firing, self.work.run.base, None
        if firing.progress.done:
            event = firing.subject.event
            self.unfinished = Unfinished(firing.rule, event, firing.progress, fingerprint_of(base))

    def progress_for(
        self, rule: Rule, event: Event, label: str | None, snapshot: Snapshot
    ) -> Progress:
        """Takes over from the firing that was set aside, if this one is for the same thing."""
        earlier = self.unfinished
        if earlier is None or earlier.event is not event or earlier.progress.label != label:
            return Progress(label)
        if event is not Event.ADD and earlier.fingerprint != fingerprint_of(snapshot):
            return Progress(label)  # Every trigger must hear of the change.
        return earlier.progress.carried_over(earlier.rule, rule)

    def drop_unfinished(self, event: Event) -> None:
        if self.unfinished and self.unfinished.event is event:
            self.unfinished = None

    def drop_due_up_to(self, snapshot: Snapshot) -> None:
        """An earlier version must not fire after this one."""
        if self.due and (self.due is snapshot or is_older(self.due.version, snapshot.version)):
            self.due = None

    def keep_only_last_body(self) -> None:
        """For an object that is gone: nothing more fires on it but its deletion."""
        self.last_body = self.last_body or self.latest
        self.latest = self.due = self.baseline = None

    def keep_only_firings(self) -> None:
        self.set_run_aside()
        if self.unfinished and self.unfinished.event is not Event.ADD:
            self.unfinished = None
        self.work = self.latest = self.due = self.baseline = self.last_body = self.removal = None
        self.synced = self.resync_at = self.said = None

    def is_news(self, text: str) -> bool:
        if self.said is None or len(self.said) > 100:
            self.said = set()
        known = text in self.said
        self.said.add(text)
        return not known


def fingerprint_of(snapshot: Snapshot) -> str:
    try:
        return fingerprint(snapshot.body())
    except (EventrulesError, RecursionError):
        return snapshot.version  # It cannot be read, which its turn reports.
