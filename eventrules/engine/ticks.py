"""Which ticks one scheduled rule owes to the objects of one resource."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from eventrules.engine.checkpoints.format import SavedTicks
from eventrules.engine.checkpoints.journal import Cursor
from eventrules.engine.known_objects import KnownObjects
from eventrules.engine.settings import Clock
from eventrules.errors import EventrulesError
from eventrules.kube.objects import is_older
from eventrules.language.rules.rule import Schedule
from eventrules.language.text import digest
from eventrules.language.time.formats import parse_timestamp
from eventrules.planning.events.memory import earliest
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import Version
from eventrules.planning.matcher import Matcher

# With more objects left, the next leader owes the tick to all that match by then.
_MOST_UNFINISHED = 500
# A watch that lags by more than the server's history has failed.
_LONGEST_LAG = timedelta(minutes=10)
_SECOND = timedelta(seconds=1)


class OwedTicks:
    """Each object knows what it is owed. This speaks for those that a list has yet to show.

    For a rule without a schedule it does nothing.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._begun: datetime | None = None  # The last tick that was taken up before its deadline.
        self._owed: datetime | None = None  # To every object that the coming lists show.
        self._unfinished: dict[str, datetime] = {}  # To a few of those, an earlier tick.
        self._cursors: dict[str, Cursor] = {}  # By namespace.
        self._since = clock.now()  # The rule has been running as it is from this time on.
        self._seen = ""  # The version that it had reached before it was last stopped.

    def inherit(self, saved: SavedTicks) -> None:
        self._owed = datetime.fromtimestamp(saved.owed, UTC)
        if saved.seen:
            self._since, self._seen = self._since - _LONGEST_LAG, saved.seen
        if saved.begun:
            self._begun = datetime.fromtimestamp(saved.begun, UTC)
            self._unfinished = dict.fromkeys(saved.unfinished, self._begun)

    def saved(self, matcher: Matcher, known: KnownObjects) -> SavedTicks | None:
        if (schedule := matcher.rule.watch.schedule) is None:
            return None
        owed = self._owed or schedule.ticks(self._clock.now()).next
        each = ((state.uid, state.schedule.owed) for state in known.states() if state.schedule)
        behind = [(uid, tick) for uid, tick in each if tick and tick < owed]
        ticks = {*self._unfinished.values(), *(tick for _, tick in behind)}
        begun = int(self._begun.timestamp()) if self._begun else 0
        seen = self._reached
        if len(behind) > _MOST_UNFINISHED or not ticks <= {self._begun}:
            return SavedTicks(int(min(ticks).timestamp()), begun, seen=seen)
        unfinished = {*self._unfinished, *(_short(uid) for uid, _ in behind)}
        return SavedTicks(int(owed.timestamp()), begun, tuple(sorted(unfinished)), seen)

    def stop(self, matcher: Matcher) -> None:
        """The rule sees no new objects from here on."""
        if schedule := matcher.rule.watch.schedule:
            self._seen = self._reached
            self._owed = self._owed or schedule.ticks(self._clock.now()).next

    def note_edit(self) -> None:
        """What matches from now on is owed no earlier tick."""
        self._since = self._clock.now()

    def forgive(self, known: KnownObjects) -> None:
        """The rule is not meant to run, so it misses nothing."""
        self._begun, self._owed, self._unfinished = None, None, {}
        self._cursors.clear()
        for state in known.states():
            if state.schedule:
                state.schedule.forgive(None)

    def list_started(self, namespace: str, cursor: Cursor, matcher: Matcher) -> None:
        """It may show objects that came while the watch was failing."""
        old, self._cursors[namespace] = self._cursors.get(namespace), cursor
        if (schedule := matcher.rule.watch.schedule) and old and old.failed_at:
            self._owed = earliest(self._owed, schedule.ticks(old.failed_at).next)

    def lists_finished(self) -> None:
        self._owed, self._unfinished = None, {}

    def could_match(self, state: ObjectState, matcher: Matcher) -> None:
        schedule = matcher.rule.watch.schedule
        if not (schedule and (memory := state.schedule)):
            return
        now = self._clock.now()
        if memory.owed is None and state.latest:  # It is new to the rule.
            memory.owe(self._unfinished.pop(_short(state.uid), self._owed) if self._owed else None)
            memory.owe(self._tick_in_lag(state.latest, schedule, now))
        memory.owe(schedule.open_tick(now) or schedule.ticks(now).next)

    def begin_attempt(self, state: ObjectState, matcher: Matcher, now: datetime) -> None:
        if (schedule := matcher.rule.watch.schedule) and state.schedule:
            self._begun = schedule.open_tick(now) or self._begun
            state.schedule.take_up(self._begun)

    @property
    def _reached(self) -> str:
        """The version of the cluster up to which the rule has seen its objects."""
        versions = () if self._owed else (each.version for each in self._cursors.values())
        return _oldest(versions) or self._seen

    def _tick_in_lag(self, version: Version, schedule: Schedule, now: datetime) -> datetime | None:
        """The first tick that a new object matched in time, if the watch has shown it too late.

        An event has no time. But an object shows when it was made, and when its fields were set.
        """
        has_had_tick = self._since <= schedule.ticks(now).latest
        if not has_had_tick or (self._seen and not is_older(self._seen, version.version)):
            return None
        try:
            metadata = version.body()["metadata"]
            created = parse_timestamp(metadata["creationTimestamp"])
            written = max(
                parse_timestamp(each["time"])
                for each in metadata["managedFields"]
                if "time" in each
            )
        except (EventrulesError, LookupError, ValueError):
            return None
        deadline = timedelta(seconds=schedule.deadline)
        if now - created > deadline + _LONGEST_LAG:
            return None  # It may have come to match by losing a field, which leaves no time.
        # These times have whole seconds, so the write may have been up to a second later.
        start = max(self._since, created - _SECOND / 2, written + _SECOND - deadline)
        return schedule.ticks(start).next


def merged_ticks(parts: list[SavedTicks]) -> SavedTicks | None:
    """Those of a rule's resources, as one."""
    if not parts:
        return None
    begun = max(each.begun for each in parts)
    owed = min(
        each.begun if each.unfinished and each.begun < begun else each.owed for each in parts
    )
    unfinished = tuple(uid for each in parts for uid in each.unfinished)
    return SavedTicks(owed, begun, unfinished, _oldest(each.seen for each in parts))


def _oldest(versions: Iterable[str]) -> str:
    return min(filter(str.isdecimal, versions), key=int, default="")


def _short(uid: str) -> str:
    return digest(uid)[:6]
