"""UPDATE: due when the object differs from the version that the rule last finished with."""

from datetime import datetime

from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.events.memory import EventMemory
from eventrules.planning.events.versions import Due, Version, differ


class UpdateMemory(EventMemory):
    __slots__ = ("_old",)
    event = Event.UPDATE

    def __init__(self) -> None:
        super().__init__()
        self._old: Version | None = None

    def due(self, latest: Version, now: datetime) -> list[Due]:
        if self._old is None or not differ(self._old, latest):
            return []
        return [Due(Event.UPDATE, latest, self._old)]

    @property
    def is_empty(self) -> bool:
        return self._old is None

    def may_be_due(self, latest: Version) -> bool:
        """Like `due`, without decoding anything."""
        return self._old is not None and self._old is not latest

    def saw(self, version: Version) -> None:
        self._old = self._old or version

    def overlook(self, version: Version) -> None:
        self._old = version

    def ended(self, version: Version, rule: Rule, now: datetime) -> None:
        super().ended(version, rule, now)
        self._old = version

    def release_bodies(self, latest: Version | None, *, could_match: bool) -> None:
        self._old, self._unfinished = latest, None
