"""Why a rule does or does not fire for one object, request or tick. It holds no Secret data."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located
from eventrules.language.expressions.expression import Expression
from eventrules.language.rules.rule import AuthKind, Event, Lookup, Rule, Schedule, logs_among
from eventrules.language.text import canonical_json
from eventrules.language.time.formats import format_duration, format_timestamp
from eventrules.language.values import UnusableValue, check_size
from eventrules.offline.deliveries import no_tick_reason, previewed_tick, rules_for
from eventrules.offline.history import History
from eventrules.offline.preview import Preview, preview
from eventrules.offline.saved import by_resource, lacks_namespace
from eventrules.offline.timers import Wait, advice, wait_of
from eventrules.planning.actions import Outcome, Report
from eventrules.planning.conditions import Condition
from eventrules.planning.deliveries import DELIVERIES
from eventrules.planning.label import IN_ANNOTATION
from eventrules.planning.matcher import Matcher, Verdict
from eventrules.planning.queries import Facts, FindKind, GetObject
from eventrules.planning.scope import Scope, Subject


class Finding(NamedTuple):
    """One condition, tried."""

    key: str
    text: str
    held: bool | None  # None: it could not be evaluated, as `error` says.
    saw: dict[str, Any]
    error: str = ""


@dataclass(frozen=True, slots=True)
class Explanation:
    rule: str
    event: Event | None  # None: the rule does not apply to it at all.
    verdict: str
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)


def explain_delivery(
    rule: Rule, request: Located | None, facts: Facts, now: datetime
) -> Explanation:
    """For the request, or else for the tick that is due. Raises `Missing`."""
    if not (rules_for(request, [rule]) if request else isinstance(rule.watch.source, Schedule)):
        return _not_applying(rule)
    if (delivery := request or previewed_tick(rule, now)) is None:
        verdict = f"does not fire: {no_tick_reason(rule, now)}"
        assert rule.watch.any_schedule
        advised = f"Try --now {format_timestamp(rule.watch.any_schedule.ticks(now).next)}"
        return Explanation(rule.name, Event.SCHEDULE, verdict, notes=[advised])
    matcher = Matcher(rule, DELIVERIES, now)
    scope = Scope(rule, Subject(rule.watch.level_event, delivery), facts, now)
    return _explain(matcher, scope, preview(matcher, scope))


def _not_applying(rule: Rule) -> Explanation:
    if webhook := rule.watch.webhook:
        why = f"it takes requests to {webhook.path}"
    elif rule.watch.is_delivered:
        why = "it is a schedule with no object; for that, leave out --object and --request"
    else:
        why = f"it watches {', '.join(rule.watch.resources)}"
    return Explanation(rule.name, None, f"does not apply: {why}")


def explain_rule(rule: Rule, about: GetObject, facts: Facts, now: datetime) -> list[Explanation]:
    """One for each event that the rule watches. Raises `Missing` for what `facts` lacks."""
    if rule.watch.is_delivered:
        return [_not_applying(rule)]
    try:
        # A resource that is unknown does not keep the rule from the others.
        watched_by, errors = by_resource(rule, facts)
        kind = about.resource.group, about.resource.kind
        resource = next((one for one in watched_by if (one.group, one.kind) == kind), None)
        if resource is None and errors:
            raise errors[0]  # That may be the one that was meant.
        if resource is None:
            names = ", ".join(map(str, watched_by))
            return [Explanation(rule.name, None, f"does not apply: it watches {names}")]
        rule = watched_by[resource]
        matcher = Matcher(rule, resource, now)
        # In the version that the rule watches, where there is a server to convert it.
        body = facts.ask(GetObject(resource, about.namespace, about.name))
        if body is None:
            return [Explanation(rule.name, None, "cannot be explained: the object is gone")]
        watched = Located(facts.ask(FindKind(body["apiVersion"], body["kind"])), body)
    except EventrulesError as error:
        return [Explanation(rule.name, None, f"cannot run: {error}")]
    history = History(matcher, watched, now)
    history.change_to(body)
    due = {event: history.play(event, facts) for event in rule.watch.events}
    explanations = []
    for event in (each for each in Event if each in rule.watch.events):
        subject = Subject.as_it_is(rule, watched, now)
        if event.is_change:
            subject = Subject(event, watched, body if event is Event.UPDATE else None)
        scope = Scope(rule, subject, facts, now)
        explanation = _explain(matcher, scope, due.get(event) or preview(matcher, scope))
        if event is Event.UPDATE and (add := due.get(Event.ADD)) and (add.steps or add.is_blocked):
            explanation.notes.append("It does not fire until the ADD is done.")
        explanations.append(explanation)
    return explanations


def _explain(matcher: Matcher, scope: Scope, result: Preview) -> Explanation:
    findings = [_try(condition, scope) for condition in _conditions(matcher, scope)]
    verdict = result.decision.verdict if result.decision else None
    wait = wait_of(matcher, scope, result.decision)
    event = scope.subject.event
    notes = list(_notes(matcher, scope, verdict))
    if wait and not event.is_change:
        text = advice(matcher, wait)  # With no full stop, which would be copied with the time.
        notes.append(text[0].upper() + text[1:])
    reports = result.reports if verdict in (Verdict.FIRE, Verdict.RECORD) else []
    summary = _verdict(result, event, wait)
    return Explanation(scope.rule.name, event, summary, findings, notes, reports)


def _conditions(matcher: Matcher, scope: Scope) -> Iterator[Condition]:
    """All of them, though a run stops at the first that fails."""
    for condition in matcher.conditions:
        if condition.key != "filter.terminating" or not condition.holds(scope):
            yield condition  # No one wrote that one, so it is only worth showing when it fails.


def _try(condition: Condition, scope: Scope) -> Finding:
    saw: dict[str, Any] = {}
    with suppress(EventrulesError):  # It may read a part that the condition never reaches.
        saw = condition.saw(scope)
    try:
        return Finding(condition.key, condition.text, condition.holds(scope), saw)
    except EventrulesError as error:
        return Finding(condition.key, condition.text, None, saw, str(error))


def _verdict(result: Preview, event: Event, wait: Wait | None) -> str:
    decision = result.decision
    if decision is None:
        return f"fails: {result.reports[0].message}"
    if decision.verdict is Verdict.REFUSED:
        return f"is refused: {decision.reason}"
    if wait:
        done = f"{decision.reason}; " if decision.verdict is Verdict.ALREADY_DONE else ""
        return f"does not fire: {done}{wait.reason}"
    if decision.verdict is not Verdict.FIRE:
        return f"does not fire: {decision.reason}"
    fires = "would fire" if event.is_change else "fires"
    if any(report.outcome is Outcome.FAILED for report in result.reports):
        return f"{fires}, and fails"
    return fires if result.steps else f"{fires}, but {result.why_nothing}"


def _notes(matcher: Matcher, scope: Scope, verdict: Verdict | None) -> Iterator[str]:
    rule, event, watched = scope.rule, scope.subject.event, scope.subject.watched
    fires = verdict is Verdict.FIRE
    if event is Event.UPDATE:
        yield "There is no earlier version here, so oldObject is taken to equal object."
    if event is Event.ADMIT:
        yield "The API server does this, once `eventrules admission` has been applied."
        yield "It acts only on a new object, so this one is taken as it was at its creation."
    if rule.filter.created_after == "start":
        yield "The process is taken to start now."
    if rule.dry_run:
        effect = "its policy matches nothing" if event is Event.ADMIT else "it only reports"
        yield f"It has dryRun: true, so {effect}."
    with suppress(EventrulesError):  # The finding shows it.
        if lacks_namespace(matcher, watched, scope.facts):
            namespace = watched.effective_namespace
            yield f"The Namespace {namespace} is missing, so no selector matches it."
    for name in logs_among(rule.context):
        yield f"context.{name} is a log, so its text is hidden. With saved manifests, it is null."
    yield from _delays(scope)
    if (webhook := rule.watch.webhook) and webhook.auth.kind is not AuthKind.NONE:
        yield "The request is taken to have a good credential."
    if (fires or rule.watch.is_delivered) and (schedule := rule.watch.any_schedule):
        tick, next_tick = map(format_timestamp, schedule.ticks(scope.now))
        yield f"The tick is {tick}, and the next is at {next_tick}."
    is_settled = rule.once_per is None and (fires or verdict is Verdict.ALREADY_DONE)
    if event is Event.SYNC or (event is Event.ADD and not is_settled):
        yield from _followed(rule)
    if event is not Event.ADD:
        return
    yield from _value("oncePer", rule.once_per, scope)
    if not rule.label:
        yield "It has label: false, so only a running process knows whether it is already done."
    elif matcher.recorded(watched):
        yield f"The label {matcher.label_key} records that it was handled."
    elif matcher.label_key in watched.labels:
        lacks = watched.labels[matcher.label_key] == IN_ANNOTATION and (
            matcher.label_key not in watched.annotations
        )
        why = "lacks its annotation" if lacks else "came from another object"
        yield f"The label {matcher.label_key} {why}, and does not count."
    if fires and rule.label:
        yield "A running engine remembers what it has fired. Renaming the rule fires it again."
        yield "Removing the label does not, until the engine restarts."
    elif fires:
        yield "Renaming the rule fires it again."


def _delays(scope: Scope) -> Iterator[str]:
    rule = scope.rule
    if rule.debounce and scope.subject.event is not Event.DELETE:
        quiet = format_duration(rule.debounce)
        yield f"A run first waits until what it would do has stayed the same for {quiet}."
    if limit := rule.limit:
        each = f" for each {limit.by.source}" if limit.by else ""
        rest = "drops the rest" if limit.drops else "has the rest wait"
        yield f"A run keeps to {limit.count} per {format_duration(limit.per)}{each}, and {rest}."
        yield from _value("limit.by", limit.by, scope)


def _value(key: str, expression: Expression | None, scope: Scope) -> Iterator[str]:
    if expression is not None:
        with suppress(EventrulesError, UnusableValue):
            check_size(scope.evaluate(expression))
            yield f"{key} is {canonical_json(scope.show(expression)).decode()}."


def _followed(rule: Rule) -> Iterator[str]:
    entries = rule.context.items()
    if names := [f"context.{n}" for n, each in entries if isinstance(each, Lookup) and each.watch]:
        yield f"A run looks again when {' or '.join(names)} changes."
    if any(trigger.options.get("watch") for trigger in rule.triggers):
        yield "A run looks again when someone changes or deletes what it applied."
