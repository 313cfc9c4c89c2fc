"""Plays a case through the planner."""

from collections.abc import Iterator
from dataclasses import dataclass

from eventrules.language.rules.rule import Event
from eventrules.language.text import printable
from eventrules.offline.cases.case import OCCASIONS, Case
from eventrules.offline.cases.comparison import differences
from eventrules.offline.cases.happenings import Happening, happenings
from eventrules.offline.preview import Preview, preview
from eventrules.planning.actions import Outcome
from eventrules.planning.identity import fingerprint
from eventrules.planning.matching import Matcher, Verdict
from eventrules.planning.objects import Located
from eventrules.planning.scope import Scope, Subject
from eventrules.planning.triggers.writes import with_labels


@dataclass(frozen=True, slots=True)
class Result:
    case: Case
    diff: list[str]  # Empty: it passed.
    silences: list[str]  # Why each rule that did nothing did nothing.


def play(case: Case) -> Result:
    actual: list[Happening] = []
    silences: list[str] = []
    for matcher in case.matchers:
        previews = list(_previews(case, matcher))
        done = [each for one in previews for each in happenings(one, case.watched.ref)]
        actual += done
        if not done:
            silences.append(printable(f"{matcher.rule.name}: {_why_not(case, matcher, previews)}"))
    diff = differences(case.expected, actual, involves_secrets=case.involves_secrets)
    return Result(case, diff, silences)


def _previews(case: Case, matcher: Matcher) -> Iterator[Preview]:
    rule, old = matcher.rule, case.old_object
    for event in OCCASIONS[case.event]:
        if event not in rule.watch.events:
            continue
        if event is Event.UPDATE and old and fingerprint(old) == fingerprint(case.watched.object):
            continue
        watched = case.watched
        if event is Event.ADD and (label := _earlier_label(case, matcher)):
            labelled = with_labels(watched.object, {matcher.label_key: label})
            watched = Located(watched.resource, labelled)
        subject = Subject(event, watched, old if event is Event.UPDATE else None)
        yield preview(matcher, _scope(case, matcher, subject))


def _earlier_label(case: Case, matcher: Matcher) -> str | None:
    """The record that the rule kept when it handled the old object."""
    if case.old_object is None:
        return None
    subject = Subject(Event.ADD, Located(case.watched.resource, case.old_object))
    earlier = preview(matcher, _scope(case, matcher, subject))
    decision = earlier.decision
    if decision is None or any(report.outcome is Outcome.FAILED for report in earlier.reports):
        return None
    return decision.label if earlier.steps or decision.verdict is not Verdict.FIRE else None


def _scope(case: Case, matcher: Matcher, subject: Subject) -> Scope:
    return Scope(matcher.rule, subject, case.cluster.facts, case.now)


def _why_not(case: Case, matcher: Matcher, previews: list[Preview]) -> str:
    reasons = [
        one.decision.reason or "every trigger was skipped" for one in previews if one.decision
    ]
    if reasons:
        return reasons[-1]
    if case.event is Event.UPDATE and Event.UPDATE in matcher.rule.watch.events:
        return "the object does not differ from oldObject"
    events = ", ".join(sorted(matcher.rule.watch.events))
    return f"it watches {events}, and the case's event is {case.event}"
