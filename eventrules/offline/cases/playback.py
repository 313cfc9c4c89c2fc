"""Plays a case through the planner."""

from dataclasses import dataclass

from eventrules.language.rules.rule import Event
from eventrules.language.text import printable
from eventrules.language.time.formats import format_timestamp
from eventrules.offline.cases.actual import ActualAction, actual_actions
from eventrules.offline.cases.case import TRIED_EVENTS, Case, RuleUnderTest
from eventrules.offline.cases.comparison import differences
from eventrules.offline.history import History
from eventrules.offline.preview import Preview


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: Case
    diff: list[str]  # Empty: it passed.
    silences: list[str]  # Why each rule that did nothing did nothing.


def play(case: Case) -> CaseResult:
    actual: list[ActualAction] = []
    silences: list[str] = []
    for under_test in case.rules_under_test:
        history = _lead_up_to(case, under_test)
        previews = list(history.play(TRIED_EVENTS[case.event]).values())
        done = [each for one in previews for each in actual_actions(one, case.watched.ref)]
        actual += done
        if not done:
            reason = _why_not(case, under_test, history, previews)
            silences.append(printable(f"{under_test.matcher.rule.name}: {reason}"))
    diff = differences(case.expected, actual, involves_secrets=case.involves_secrets)
    return CaseResult(case, diff, silences)


def _lead_up_to(case: Case, under_test: RuleUnderTest) -> History:
    matcher, now = under_test
    history = History(matcher, case.watched, case.cluster.facts, now)
    # A SYNC rule is tried whatever came before, as at a resync.
    if case.old_object is not None and Event.SYNC not in matcher.rule.watch.events:
        history.change_to(case.old_object)
        history.play([Event.ADD])
    history.change_to(case.watched.object)
    if case.event is Event.DELETE:
        history.delete()
    return history


def _why_not(
    case: Case, under_test: RuleUnderTest, history: History, previews: list[Preview]
) -> str:
    events = under_test.matcher.rule.watch.events
    if previews and (decision := previews[-1].decision):
        if decision.until:
            return f"{decision.reason} (until {format_timestamp(decision.until)})"
        return decision.reason or "every trigger was skipped"
    if history.state.last_label and Event.ADD in TRIED_EVENTS[case.event]:
        return "already done"
    if case.event is Event.UPDATE and Event.UPDATE in events:
        return "the object does not differ from oldObject"
    return f"it watches {', '.join(sorted(events))}, and the case's event is {case.event}"
