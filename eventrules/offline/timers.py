"""When a rule that waits for an age, a window or a tick would next fire."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Rule
from eventrules.language.time.formats import CLOCK_YEARS, format_timestamp
from eventrules.planning.matcher import Decision, Matcher, Verdict
from eventrules.planning.queries import Missing
from eventrules.planning.scope import Scope, Subject

AGE = "filter.olderThan"
TICK = "watch.schedule"
# Ticks may never fall within the windows, so the search for one that does must end.
_MOST_TIMERS = 1000
_WAITING = {AGE: "too young for olderThan", TICK: "waiting for the next tick"}


class Wait(NamedTuple):
    key: str  # Of the condition that time can turn.
    until: datetime | None  # None: it never does.
    scope: Scope

    @property
    def reason(self) -> str:
        if self.until is None:
            return "its windows never open"
        until = format_timestamp(self.until)
        if self.key == AGE:
            return f"not old enough until {until}"
        if self.key == TICK:
            return f"the next tick is at {until}"
        return f"{self.key} does not hold until {until}"


def wait_of(matcher: Matcher, scope: Scope, decision: Decision | None) -> Wait | None:
    """None: time alone would not change the decision."""
    verdict, schedule = decision and decision.verdict, matcher.rule.watch.schedule
    if schedule and verdict is Verdict.ALREADY_DONE:
        return Wait(TICK, schedule.ticks(scope.now).next, scope)
    if decision is None or verdict is not Verdict.TOO_EARLY:
        return None
    key = next(each.key for each in matcher.conditions if not each.holds(scope))
    return Wait(key, decision.until and _rounded_up(decision.until), scope)


class Waiting:
    """The objects of one rule that only the time holds back, by the condition that does."""

    def __init__(self) -> None:
        self._uids: dict[str, set[str]] = defaultdict(set)
        self._shortest: dict[str, tuple[Matcher, Wait]] = {}

    def note(self, matcher: Matcher, scope: Scope, decision: Decision | None) -> None:
        if (wait := wait_of(matcher, scope, decision)) is None:
            return
        self._uids[wait.key].add(scope.subject.watched.uid)
        _, shortest = self._shortest.setdefault(wait.key, (matcher, wait))
        if wait.until and shortest.until and wait.until < shortest.until:
            self._shortest[wait.key] = matcher, wait

    def lines(self, *, previewing: bool = True) -> Iterator[str]:
        """Only a preview can be tried at another time, so only that gets advice."""
        for key, (matcher, wait) in self._shortest.items():
            until = f", the first until {format_timestamp(wait.until)}" if wait.until else ""
            line = f"{_WAITING.get(key, f'held back by {key}')}: {len(self._uids[key])}{until}"
            yield f"{line}; {advice(matcher, wait)}" if previewing else line


def advice(matcher: Matcher, first: Wait) -> str:
    """What to try, if nothing but the time changes. One timer may lead to another."""
    rule, watched, wait = matcher.rule, first.scope.subject.watched, first
    counts_from_creation = rule.filter.older_than and rule.filter.older_than.since is None
    for _ in range(_MOST_TIMERS):
        if (
            wait.key == AGE
            and counts_from_creation
            and not watched.metadata.get("creationTimestamp")
        ):
            return "it has no creationTimestamp, so it is new at any --now: give it one"
        if wait.until is None or wait.until.year not in CLOCK_YEARS:
            break
        now, decision = wait.until, None
        scope = Scope(rule, Subject.as_it_is(rule, watched, now), first.scope.facts, now)
        with suppress(EventrulesError, Missing):  # Trying that time shows the rest.
            decision = matcher.decide(scope)
        if decision and decision.verdict is Verdict.NO_MATCH:
            return f"at {format_timestamp(now)}, {decision.reason}"
        if (later := wait_of(matcher, scope, decision)) is None:
            return _try(now)
        wait = later
    return "no time was found at which it would fire"


def closed_until(rule: Rule, now: datetime) -> str | None:
    """Why the time keeps the rule from firing for any object, if it does."""
    schedule, hours, moment = rule.watch.any_schedule, rule.filter.hours, now
    for _ in range(_MOST_TIMERS):
        if schedule and schedule.open_tick(moment) is None:
            moment = schedule.ticks(moment).next
        if hours is None or hours.are_open(moment):
            what = "tick" if schedule else "window"
            return None if moment == now else f"it waits for its next {what}; {_try(moment)}"
        if (opening := hours.next_opening(moment)) is None or opening.year not in CLOCK_YEARS:
            break
        moment = opening
    return "no time was found at which it would fire"


def _try(now: datetime) -> str:
    return f"try --now {format_timestamp(now)}"


def _rounded_up(moment: datetime) -> datetime:
    """Times are shown in whole seconds, and the one shown must not be too early."""
    with suppress(OverflowError):
        return moment + timedelta(microseconds=-moment.microsecond % 1_000_000)
    return moment
