"""SCHEDULE: like an ADD that is due again at each tick."""

from datetime import datetime

from eventrules.language.rules.rule import Event, Rule, Schedule
from eventrules.planning.events.add import AddMemory
from eventrules.planning.events.memory import earliest
from eventrules.planning.events.versions import Due, Version


class ScheduleMemory(AddMemory):
    __slots__ = ("_begun", "_next", "_schedule")
    event = Event.SCHEDULE

    def __init__(self) -> None:
        super().__init__()
        self._schedule: Schedule  # Set by `set_schedule`.
        self._begun: datetime | None = None  # This tick matched in time, so it has no deadline.
        self._next: datetime | None = None  # The first tick that the last attempt did not see.

    def set_schedule(self, schedule: Schedule) -> None:
        self._schedule = schedule

    def is_open(self, rule: Rule) -> bool:
        return True

    def due(self, latest: Version, now: datetime) -> list[Due]:
        tick = self._schedule.ticks(now).latest
        open_tick = tick if tick == self._begun else self._schedule.open_tick(now)
        return [due._replace(tick=open_tick) for due in super().due(latest, now)]

    def begin_attempt(self, now: datetime) -> None:
        super().begin_attempt(now)
        self._next = self._schedule.ticks(now).next

    def start_firing(self, due: Due) -> None:
        self._begun = due.tick

    def dismiss(self, due: Due, rule: Rule, now: datetime, until: datetime | None) -> None:
        super().dismiss(due, rule, now, until)
        self._begun, self.wake_at = None, earliest(self.wake_at, self._next)

    def fail(self, due: Due, rule: Rule, now: datetime) -> None:
        super().fail(due, rule, now)
        self.wake_at = earliest(self.wake_at, self._next)

    def end(self, version: Version, rule: Rule, now: datetime) -> None:
        super().end(version, rule, now)
        self.wake_at = earliest(self.wake_at, self._next)
