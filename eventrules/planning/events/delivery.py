"""REQUEST, and SCHEDULE with no object: an ADD of a delivery, which gets one decision.

A delivery never changes, so whatever comes of that decision is final.
"""

from datetime import datetime

from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.events.add import AddMemory
from eventrules.planning.events.versions import Due, Version


class DeliveryMemory(AddMemory):
    __slots__ = ("_is_over",)

    def __init__(self) -> None:
        super().__init__()
        self._is_over = False

    def is_open(self, rule: Rule) -> bool:
        return not self._is_over and super().is_open(rule)

    @property
    def is_empty(self) -> bool:
        return not self._is_over and super().is_empty

    @property
    def is_unlabelled(self) -> bool:
        """The rule has finished with it, and no firing has left the label that says so."""
        return self._is_over and self.on_object is None

    def keep_match(self, version: Version) -> None:
        """Each version matches as the others do."""

    def dismiss(self, due: Due, rule: Rule, now: datetime, until: datetime | None) -> None:
        self.end(due.version, rule, now)

    def end(self, version: Version, rule: Rule, now: datetime) -> None:
        super().end(version, rule, now)
        self._is_over, self._suspended = True, None


class RequestMemory(DeliveryMemory):
    __slots__ = ()
    event = Event.REQUEST


class TickMemory(DeliveryMemory):
    __slots__ = ()
    event = Event.SCHEDULE
