"""UPDATE: due when the object differs from the version that the rule last finished with."""

from datetime import datetime

from eventrules.language.rules.rule import Event, Rule
from eventrules.planning.events.memory import EventMemory
from eventrules.planning.events.versions import Due, Version, differ


class UpdateMemory(EventMemory):
    __slots__ = ("_is_pinned", "_old")
    event = Event.UPDATE

    def __init__(self) -> None:
        super().__init__()
        self._old: Version | None = None
        self._is_pinned = False  # `_old` is what the first triggers of an unfinished ADD saw.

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
        if not self._is_pinned:
            self._old = version

    def add_stopped(self, version: Version) -> None:
        self.overlook(version)
        self._is_pinned = True

    def add_resumes(self, version: Version) -> None:
        """A change meanwhile stays due, since the triggers that are done have not seen it."""
        self._is_pinned = self._is_pinned and self._old is not None and differ(self._old, version)

    def ended(self, version: Version, rule: Rule, now: datetime) -> None:
        super().ended(version, rule, now)
        self._old, self._is_pinned = version, False

    def release_bodies(self, latest: Version | None, *, could_match: bool) -> None:
        self._old, self._unfinished, self._is_pinned = latest, None, False
