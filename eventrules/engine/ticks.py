"""Which ticks one scheduled rule owes to the objects of one resource."""

from datetime import UTC, datetime

from eventrules.engine.checkpoints.format import SavedTicks
from eventrules.engine.checkpoints.journal import Cursor
from eventrules.engine.known_objects import KnownObjects
from eventrules.engine.settings import Clock
from eventrules.planning.events.memory import earliest
from eventrules.planning.events.state import ObjectState
from eventrules.planning.label import tick_of
from eventrules.planning.matcher import Matcher


class OwedTicks:
    """Each object knows what it is owed. This speaks for those that a list has yet to show.

    For a rule without a schedule it does nothing.
    """

    def __init__(self, clock: Clock, *, has_lease: bool) -> None:
        self._clock = clock
        self._begun: datetime | None = None  # The last tick that was taken up before its deadline.
        self._owed: datetime | None = None  # To the objects that the coming lists show,
        self._unlisted: set[str] = set()  # in these namespaces.
        self._trusts_labels = not has_lease  # Only they show when the rule last ran.
        self._cursors: dict[str, Cursor] = {}  # By namespace.

    def inherit(self, saved: SavedTicks, matcher: Matcher) -> None:
        self._begun = datetime.fromtimestamp(saved.begun, UTC) if saved.begun else None
        self._owe_to_list(datetime.fromtimestamp(saved.owed, UTC), matcher)

    def saved(self, matcher: Matcher, known: KnownObjects) -> SavedTicks | None:
        if (schedule := matcher.rule.watch.schedule) is None:
            return None
        each = (state.schedule.owed for state in known.states() if state.schedule)
        owed = min(filter(None, (self._owed, schedule.ticks(self._clock.now()).next, *each)))
        return SavedTicks(int(owed.timestamp()), int(self._begun.timestamp()) if self._begun else 0)

    def stop(self, matcher: Matcher) -> None:
        """The rule sees no new objects from here on."""
        if schedule := matcher.rule.watch.schedule:
            self._owe_to_list(self._owed or schedule.ticks(self._clock.now()).next, matcher)

    def forgive(self, known: KnownObjects) -> None:
        """The rule is not meant to run, so it misses nothing."""
        self._begun, self._owed, self._trusts_labels = None, None, False
        self._cursors.clear()
        for state in known.states():
            if state.schedule:
                state.schedule.forgive(None)

    def list_started(self, namespace: str, cursor: Cursor, matcher: Matcher) -> None:
        """It may show objects that came while the watch was failing."""
        old, self._cursors[namespace] = self._cursors.get(namespace), cursor
        if (schedule := matcher.rule.watch.schedule) and old and old.failed_at:
            self._owed = earliest(self._owed, schedule.ticks(old.failed_at).next)
            self._unlisted.add(namespace)

    def list_finished(self, namespace: str) -> None:
        self._unlisted = {each for each in self._unlisted if namespace not in ("", each)}
        if not self._unlisted:
            self._owed = None

    def could_match(self, state: ObjectState, matcher: Matcher, *, listed: bool) -> None:
        schedule = matcher.rule.watch.schedule
        if not (schedule and (memory := state.schedule)):
            return
        # The watch runs beside a list, and may show an object first.
        if (listed or self._owed) and memory.owed is None:
            last = tick_of(state.last_label) if self._trusts_labels else None
            memory.owe(self._owed or (last and schedule.ticks(last).next))
        now = self._clock.now()
        memory.owe(schedule.open_tick(now) or schedule.ticks(now).next)

    def begin_attempt(self, state: ObjectState, matcher: Matcher, now: datetime) -> None:
        if (schedule := matcher.rule.watch.schedule) and state.schedule:
            self._begun = schedule.open_tick(now) or self._begun
            state.schedule.take_up(self._begun)

    def _owe_to_list(self, tick: datetime, matcher: Matcher) -> None:
        self._owed, self._unlisted = tick, {each.namespace for each in matcher.coverages}
