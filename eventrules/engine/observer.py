"""What the engine tells the outside about its work."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from eventrules.language.rules.rule import Event
from eventrules.log import log
from eventrules.planning.actions import Report
from eventrules.planning.matcher import Decision, Matcher
from eventrules.planning.scope import Scope


class End(StrEnum):
    """How a firing has ended."""

    DONE = "done"  # Every step ran, or had nothing to do.
    DROPPED = "dropped"  # By `limit.overflow: drop`, before its first step.
    CANCELLED = "cancelled"  # By someone else's change, or by an edit of the rule.
    LOST = "lost"  # It ran out of retries, history, room or time, or a pause dropped it.


class Observer:
    """Override what you need. Calls come from the event loop, and must not block."""

    def matched(self, rule: str, event: Event) -> None:
        """A firing begins, or is taken over from another process."""

    def ended(self, rule: str, event: Event, end: End) -> None:
        """Once for each call of `matched`, unless the firing is left to the next process."""

    def dismissed(self, matcher: Matcher, scope: Scope, decision: Decision) -> None:
        """The rule has looked at an object, and does not fire for it now."""

    def reported(self, report: Report, seconds: float) -> None:
        """`seconds` have passed since the engine saw the change that led to this."""

    def slowed(self, rule: str) -> None:
        """The rule seems to be in a loop, and has been slowed down."""

    def lost(self, rule: str, events: int, reason: str) -> None:
        """Events will never fire, or never finish. A gap of unknown size counts as one."""

    def listed(self, objects: int) -> None:
        """That many more objects have been listed."""

    def list_finished(self) -> None:
        """A list is complete."""


class Observers(Observer):
    """Passes each call on to several observers."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self._observers = tuple(observers)

    def matched(self, rule: str, event: Event) -> None:
        for observer in self._observers:
            observer.matched(rule, event)

    def ended(self, rule: str, event: Event, end: End) -> None:
        for observer in self._observers:
            observer.ended(rule, event, end)

    def dismissed(self, matcher: Matcher, scope: Scope, decision: Decision) -> None:
        for observer in self._observers:
            observer.dismissed(matcher, scope, decision)

    def reported(self, report: Report, seconds: float) -> None:
        for observer in self._observers:
            observer.reported(report, seconds)

    def slowed(self, rule: str) -> None:
        for observer in self._observers:
            observer.slowed(rule)

    def lost(self, rule: str, events: int, reason: str) -> None:
        for observer in self._observers:
            observer.lost(rule, events, reason)

    def listed(self, objects: int) -> None:
        for observer in self._observers:
            observer.listed(objects)

    def list_finished(self) -> None:
        for observer in self._observers:
            observer.list_finished()


def report_loss(
    observer: Observer, rule: str, events: int | None, reason: str, /, **about: object
) -> None:
    """`events` is None for a gap of unknown size."""
    log(
        logging.WARNING,
        "events were lost",
        rule=rule,
        events=events or "unknown",
        reason=reason,
        **about,
    )
    observer.lost(rule, events or 1, reason)


class State(StrEnum):
    STARTING = "starting"  # Its first list is under way.
    WATCHING = "watching"
    WAITING = "waiting"  # Its resource is not served, or could not be looked up.
    FAILING = "failing"  # Its list or watch fails.
    PAUSED = "paused"  # It starts no action, and none of its requests is in flight.


@dataclass(frozen=True, slots=True)
class RuleStatus:
    rule: str
    state: State
    error: str
    queued: int  # Objects with work that is running, ready, or waiting for a retry or a limit.
    failing: int  # Objects whose failure or refusal has been reported and still stands.
    open_firings: int = 0  # Begun, and not ended.
