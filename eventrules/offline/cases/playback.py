"""Plays a case through the planner."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from eventrules.kube.objects import Located
from eventrules.language.problems import InvalidInput, Problem
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.text import printable
from eventrules.language.time.formats import format_timestamp
from eventrules.offline.cases.actual import ActualAction, actual_actions
from eventrules.offline.cases.case import TRIED_EVENTS, Case
from eventrules.offline.cases.comparison import differences
from eventrules.offline.deliveries import no_tick_reason
from eventrules.offline.history import History
from eventrules.offline.preview import Preview
from eventrules.offline.saved import SavedObjects
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts


@dataclass(frozen=True, slots=True)
class CaseResult:
    case: Case
    diff: list[str]  # Empty: it passed.
    silences: list[str]  # Why each rule that did nothing did nothing.


def play(case: Case) -> CaseResult:
    actual: list[ActualAction] = []
    silences: list[str] = []
    for matcher, watched, now in case.rules_under_test:
        rule = matcher.rule
        if watched is None:
            silences.append(f"{rule.name}: {no_tick_reason(rule, now)}")
            continue
        history = _lead_up_to(case, matcher, watched, now)
        previews = list(_play_events(case, history))
        done = [each for one in previews for each in actual_actions(one, watched.ref)]
        actual += done
        if not done:
            silences.append(printable(f"{rule.name}: {_why_not(case, rule, history, previews)}"))
    diff = differences(case.expected, actual, involves_secrets=case.involves_secrets)
    return CaseResult(case, diff, silences)


def _lead_up_to(case: Case, matcher: Matcher, watched: Located, now: datetime) -> History:
    history = History(matcher, watched, now)
    # A SYNC rule is tried whatever came before, as at a resync.
    if case.old_object is not None and Event.SYNC not in matcher.rule.watch.events:
        history.change_to(case.old_object)
        _play(case, history, Event.ADD, case.cluster.facts)
    history.change_to(watched.object)
    if case.event is Event.DELETE:
        history.delete()
    return history


def _play_events(case: Case, history: History) -> Iterator[Preview]:
    """An UPDATE may follow an ADD that went on from a failure. It meets what that has written."""
    facts = case.cluster.facts
    for event in TRIED_EVENTS[case.event]:
        if (preview := _play(case, history, event, facts)) is None:
            continue
        yield preview
        if preview.is_blocked:
            return
        if (firing := preview.firing) and history.state.may_have_changed:
            history.change_to(firing.watched.object)
            if firing.removed_watched:
                history.delete()
            facts = _facts_after(case, preview)


def _play(case: Case, history: History, event: Event, facts: Facts) -> Preview | None:
    preview = history.play(event, facts, case.replies)
    if preview and preview.unknown_replies:
        name = preview.unknown_replies[0]
        cause = f"a trigger reads the reply `{name}`, which the case does not give"
        fix = f"add `replies: {{{name}: {{body: ...}}}}`, here or under `defaults`"
        raise InvalidInput([Problem(case.position, cause, fix)])
    return preview


def _facts_after(case: Case, preview: Preview) -> Facts:
    written = [planned.action.after for _, planned in preview.steps if planned.action.after]
    before = case.cluster
    cluster = SavedObjects([*case.objects, *written], case.rules, before.namespace, before.logs)
    for step, planned in preview.steps:
        if step.kind.removes and planned.action.effect:
            cluster.remove(planned.target)
    return cluster.facts


def _why_not(case: Case, rule: Rule, history: History, previews: list[Preview]) -> str:
    events = rule.watch.events
    if previews and (decision := previews[-1].decision):
        if decision.until:
            return f"{decision.reason} (until {format_timestamp(decision.until)})"
        return decision.reason or "every trigger was skipped"
    if history.state.last_label and Event.ADD in TRIED_EVENTS[case.event]:
        return "already done"
    if case.event is Event.UPDATE and Event.UPDATE in events:
        return "the object does not differ from oldObject"
    return f"it watches {', '.join(sorted(events))}, and the case's event is {case.event}"
