"""Which ticks one scheduled rule owes to the objects of one resource."""

from collections.abc import Iterable
from datetime import UTC, datetime

from eventrules.engine.checkpoints.format import SavedTicks
from eventrules.planning.events.state import ObjectState
from eventrules.planning.label import tick_of
from eventrules.planning.matcher import Matcher


class OwedTicks:
    """Each object knows what it is owed. This speaks for those that a list has yet to show."""

    def __init__(self, *, has_lease: bool) -> None:
        self._begun: datetime | None = None  # The last tick that was taken up before its deadline.
        self._owed: datetime | None = None  # To the objects that the coming lists show,
        self._unlisted: set[str] = set()  # in these namespaces.
        self._trusts_labels = not has_lease  # Only they show when the rule last ran.

    def inherit(self, saved: SavedTicks, matcher: Matcher) -> None:
        self._begun = datetime.fromtimestamp(saved.begun, UTC) if saved.begun else None
        self._owe_to_list(datetime.fromtimestamp(saved.owed, UTC), matcher)

    def saved(
        self, matcher: Matcher, states: Iterable[ObjectState], now: datetime
    ) -> SavedTicks | None:
        if (schedule := matcher.rule.watch.schedule) is None:
            return None
        each = (state.schedule.owed for state in states if state.schedule)
        owed = min(filter(None, (self._owed, schedule.ticks(now).next, *each)))
        return SavedTicks(int(owed.timestamp()), int(self._begun.timestamp()) if self._begun else 0)

    def stop(self, matcher: Matcher, now: datetime) -> None:
        """The rule sees no new objects from here on."""
        if schedule := matcher.rule.watch.schedule:
            self._owe_to_list(self._owed or schedule.ticks(now).next, matcher)

    def list_finished(self, namespace: str) -> None:
        self._unlisted = {each for each in self._unlisted if namespace not in ("", each)}
        if not self._unlisted:
            self._owed = None

    def could_match(
        self, state: ObjectState, matcher: Matcher, now: datetime, *, listed: bool
    ) -> None:
        schedule, memory = matcher.rule.watch.schedule, state.schedule
        if not (schedule and memory):
            return
        # The watch runs beside a list, and may show an object first.
        if (listed or self._owed) and memory.owed is None:
            last = tick_of(state.last_label) if self._trusts_labels else None
            memory.owe(self._owed or (last and schedule.ticks(last).next))
        memory.owe(schedule.open_tick(now) or schedule.ticks(now).next)

    def begin_attempt(self, state: ObjectState, matcher: Matcher, now: datetime) -> None:
        if (schedule := matcher.rule.watch.schedule) and state.schedule:
            self._begun = schedule.open_tick(now) or self._begun
            state.schedule.take_up(self._begun)

    def _owe_to_list(self, tick: datetime, matcher: Matcher) -> None:
        self._owed, self._unlisted = tick, {each.namespace for each in matcher.coverages}
