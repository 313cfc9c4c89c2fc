"""Which ticks one scheduled rule owes to the objects of one resource."""

from datetime import UTC, datetime

from eventrules.engine.checkpoints.format import SavedTicks
from eventrules.engine.checkpoints.journal import Cursor
from eventrules.engine.known_objects import KnownObjects
from eventrules.engine.settings import Clock
from eventrules.language.text import digest
from eventrules.planning.events.memory import earliest
from eventrules.planning.events.state import ObjectState
from eventrules.planning.matcher import Matcher

# With more objects left, the next leader owes the tick to all that match by then.
_MOST_UNFINISHED = 500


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

    def inherit(self, saved: SavedTicks) -> None:
        self._owed = datetime.fromtimestamp(saved.owed, UTC)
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
        if len(behind) > _MOST_UNFINISHED or not ticks <= {self._begun}:
            return SavedTicks(int(min(ticks).timestamp()), begun)
        unfinished = {*self._unfinished, *(_short(uid) for uid, _ in behind)}
        return SavedTicks(int(owed.timestamp()), begun, tuple(sorted(unfinished)))

    def stop(self, matcher: Matcher) -> None:
        """The rule sees no new objects from here on."""
        if schedule := matcher.rule.watch.schedule:
            self._owed = self._owed or schedule.ticks(self._clock.now()).next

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
        if self._owed and memory.owed is None:
            memory.owe(self._unfinished.pop(_short(state.uid), self._owed))
        now = self._clock.now()
        memory.owe(schedule.open_tick(now) or schedule.ticks(now).next)

    def begin_attempt(self, state: ObjectState, matcher: Matcher, now: datetime) -> None:
        if (schedule := matcher.rule.watch.schedule) and state.schedule:
            self._begun = schedule.open_tick(now) or self._begun
            state.schedule.take_up(self._begun)


def merged_ticks(parts: list[SavedTicks]) -> SavedTicks | None:
    """Those of a rule's resources, as one."""
    if not parts:
        return None
    begun = max(each.begun for each in parts)
    owed = min(
        each.begun if each.unfinished and each.begun < begun else each.owed for each in parts
    )
    return SavedTicks(owed, begun, tuple(uid for each in parts for uid in each.unfinished))


def _short(uid: str) -> str:
    return digest(uid)[:6]
