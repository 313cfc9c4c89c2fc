"""Keeps a Warning Event on an object for as long as something is wrong with a rule's work on it."""

import logging
import math
from collections.abc import Hashable
from dataclasses import dataclass

from eventrules.engine.errors import Failure
from eventrules.engine.settings import Clock
from eventrules.engine.writes.api import ApiWriter
from eventrules.kube.objects import Located
from eventrules.log import Complaints
from eventrules.planning.triggers.event import Notice, is_event, record_event

_RENEWALS_PER_SECOND = 5
_EVENT_SECONDS = 5.0


class EventRecorder:
    """Creates the Warning Events of all rules, and spaces out their renewals."""

    def __init__(self, writer: ApiWriter, clock: Clock, renewal_seconds: float) -> None:
        self.renewal_seconds = renewal_seconds
        self._writer = writer
        self.clock = clock
        self._complaints = Complaints()
        self._free_at = 0.0

    async def warn(self, about: Located, rule: str, reason: str, message: str) -> bool:
        """Whether the Event was recorded. An equal one is recorded only once."""
        if is_event(about.resource):
            return True  # An Event about an Event could match the same rule, and fail in its turn.
        notice = Notice("Warning", reason, f"{rule}: {message}")
        write = record_event(about, notice, rule, self.clock.now())
        try:
            await self._writer.send(write, rule, sensitive=False, timeout=_EVENT_SECONDS)
        except Failure as failure:
            self._complaints.add(rule, logging.WARNING, "cannot record an Event", str(failure))
            return False
        self._complaints.clear(rule)
        return True

    def book_renewal(self, events: int) -> float:
        """The next free time for them, so that many failing objects put no load on the server."""
        booked = max(self.clock.monotonic(), self._free_at)
        self._free_at = booked + events / _RENEWALS_PER_SECOND
        return booked


@dataclass(slots=True)
class _StandingProblem:
    about: Located
    reason: str
    message: str
    is_recorded: bool


class Problems:
    """The failures and refusals that stand for one rule and one object, by what they concern."""

    __slots__ = ("_earlier", "_is_booked", "_recorder", "_rule", "_standing", "_tries", "renew_at")

    def __init__(self, recorder: EventRecorder | None, rule: str) -> None:
        self._recorder = recorder  # None in a dry run.
        self._rule = rule
        self._standing: dict[Hashable, _StandingProblem] = {}
        self._earlier: dict[
            Hashable, _StandingProblem
        ] = {}  # Standing until they fail to come again.
        self._tries: dict[Hashable, int] = {}  # Failed in a row, whether reported or not.
        self.renew_at = math.inf
        self._is_booked = False

    def __contains__(self, key: Hashable) -> bool:
        return key in self._standing or key in self._earlier

    def __bool__(self) -> bool:
        return bool(self._standing or self._earlier)

    def message_for(self, key: Hashable) -> str | None:
        problem = self._standing.get(key) or self._earlier.get(key)
        return problem.message if problem else None

    async def add(
        self, key: Hashable, about: Located, reason: str, message: str, *, is_news: bool
    ) -> None:
        problem = self._earlier.pop(key, None) or self._standing.get(key)
        if problem is None or problem.message != message:
            problem = _StandingProblem(about, reason, message, is_recorded=not is_news)
        self._standing[key] = problem
        if self._recorder and self.renew_at == math.inf:
            self.renew_at = self._recorder.clock.monotonic() + self._recorder.renewal_seconds
        if self._recorder and not problem.is_recorded:
            problem.is_recorded = await self._recorder.warn(about, self._rule, reason, message)

    def count_try(self, key: Hashable) -> int:
        self._tries[key] = self._tries.get(key, 0) + 1
        return self._tries[key]

    def remove(self, key: Hashable) -> None:
        self._tries.pop(key, None)
        self._standing.pop(key, None)
        self._earlier.pop(key, None)

    def begin_attempt(self) -> None:
        self._standing, self._earlier = {}, self._earlier | self._standing

    def end_attempt(self) -> None:
        self._earlier.clear()

    async def renew(self) -> None:
        """At `renew_at`. The first call books a time, and the call at that time renews."""
        recorder = self._recorder
        self._is_booked = bool(self._standing) and not self._is_booked
        if recorder is None or not self._standing:
            self.renew_at = math.inf
        elif self._is_booked:
            self.renew_at = recorder.book_renewal(len(self._standing))
        else:
            for each in list(self._standing.values()):
                await recorder.warn(each.about, self._rule, each.reason, each.message)
            self.renew_at = recorder.clock.monotonic() + recorder.renewal_seconds
