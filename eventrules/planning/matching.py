"""Decides whether a rule fires for an object."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto

from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.values import UnusableValue, check_size
from eventrules.planning import conditions
from eventrules.planning.conditions import Condition
from eventrules.planning.errors import PlanError, refusing_deep_nesting
from eventrules.planning.facts import Facts
from eventrules.planning.identity import (
    has_value,
    is_label_of,
    label_for,
    label_for_value,
    label_key,
)
from eventrules.planning.objects import is_namespace
from eventrules.planning.resources import Resource
from eventrules.planning.scope import Scope, Subject
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.log import as_text


class Verdict(Enum):
    NO_MATCH = auto()
    TOO_YOUNG = auto()  # It may match at `until`.
    ALREADY_DONE = auto()
    RECORD = auto()  # Write the label without firing.
    REFUSED = auto()
    FIRE = auto()


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reason: str = ""
    label: str | None = None  # For an ADD, the idempotency label's value.
    until: datetime | None = None


class Matcher:
    """A rule, bound to its resource and narrowed to `only_namespaces` if there are any."""

    def __init__(
        self,
        rule: Rule,
        resource: Resource,
        started: datetime,
        only_namespaces: Collection[str] = (),
    ) -> None:
        self.rule = rule
        self.resource = resource
        self.label_key = label_key(rule.name)
        self.namespaces = _namespaces(rule, resource, only_namespaces)  # None: all.
        self.sends_out = any(KINDS[trigger.kind].outbound for trigger in rule.triggers)
        self.only_sends_out = all(KINDS[trigger.kind].outbound for trigger in rule.triggers)
        self.removes = any(KINDS[trigger.kind].removes for trigger in rule.triggers)
        # With a selector on the watch, ceasing to match looks like a deletion. No harm to these.
        self.server_may_filter = (
            rule.watch.events <= {Event.ADD, Event.SYNC} and rule.label and not self.sends_out
        )
        self.looks_into_body = any(
            (rule.filter.fields, rule.filter.when, rule.filter.created_after)
        )
        self.keys_read = frozenset(conditions.keys_read_on_body(rule.filter))  # By `admits_body`.
        self._started = started
        self._watches_namespaces = is_namespace(resource)
        self._on_head = tuple(conditions.on_name_and_labels(rule.filter, self.namespaces))
        self._on_body = tuple(conditions.on_body(rule.filter, started))
        self._on_age = [conditions.on_age(age)] if (age := rule.filter.older_than) else []
        self._on_context = tuple(conditions.on_context_and_time(rule.filter))
        self._checks = [(conditions.on_expression("checks", c.that), c) for c in rule.checks]

    def admits_namespace(self, namespace: str) -> bool:
        return not namespace or self.namespaces is None or namespace in self.namespaces

    def admits_name(self, namespace: str, name: str) -> bool:
        """False for an object that can never match."""
        home = name if self._watches_namespaces else namespace
        if self.namespaces is not None and home not in self.namespaces:
            return False
        return not self.rule.filter.prefixes or name.startswith(self.rule.filter.prefixes)

    def admits_labels(self, labels: Mapping[str, str]) -> bool:
        return self.rule.filter.labels is None or self.rule.filter.labels.matches(labels)

    def admits_body(self, subject: Subject) -> bool:
        """False if this version cannot match, whatever the time or the context."""
        scope = Scope(self.rule, subject, Facts(), self._started)
        try:
            return _first_failed(self._on_body, scope) is None
        except (EventrulesError, RecursionError):
            return True  # `decide` meets the same error, where it gets reported.

    def recorded(self, uid: str, labels: Mapping[str, str]) -> str | None:
        """The object's own idempotency label."""
        label = labels.get(self.label_key) if self.rule.label else None
        return label if is_label_of(uid, label) else None

    @refusing_deep_nesting
    def decide(
        self,
        scope: Scope,
        done: str | None = None,
    ) -> Decision:
        """`done`: the label of the last ADD, where more is known than the object shows."""
        watched = scope.subject.watched
        is_add = scope.subject.event is Event.ADD
        if failed := _first_failed(self._on_head, scope):
            return _no_match(failed)
        done = (done or self.recorded(watched.uid, watched.labels)) if is_add else None
        if done and self.rule.once_per is None:
            return Decision(Verdict.ALREADY_DONE, "already done", done)
        if unmatched := self._unmatched(scope):
            return unmatched
        label = self._label(scope) if is_add else None
        if label and self.rule.once_per is not None:
            if label == done:
                return Decision(Verdict.ALREADY_DONE, "already done for this oncePer value", label)
            if done is None and self.rule.skip_first:
                return Decision(Verdict.RECORD, "skipFirst records the first value", label)
            if done is not None and not has_value(done):
                return Decision(Verdict.RECORD, "already done before the rule had oncePer", label)
        for condition, check in self._checks:
            if _first_failed([condition], scope):
                message = check.message.render(scope.show) or f"{condition.text} does not hold"
                return Decision(Verdict.REFUSED, as_text(message))
        return Decision(Verdict.FIRE, label=label)

    def _unmatched(self, scope: Scope) -> Decision | None:
        if failed := _first_failed(self._on_body, scope):
            return _no_match(failed)
        # Age goes before the context, so that lookups are made when the timer fires.
        if (age := self.rule.filter.older_than) and _first_failed(self._on_age, scope):
            until = conditions.comes_of_age(age, scope)
            if until is None:
                return Decision(Verdict.NO_MATCH, "filter.olderThan has not begun to count")
            return Decision(Verdict.TOO_YOUNG, "not old enough yet", until=until)
        if failed := _first_failed(self._on_context, scope):
            return _no_match(failed)
        return None

    def _label(self, scope: Scope) -> str:
        uid = scope.subject.watched.uid
        if self.rule.once_per is None:
            return label_for(uid)
        value = scope.evaluate(self.rule.once_per)
        try:
            check_size(value)
        except UnusableValue as error:
            raise PlanError(f"oncePer: {error}; choose a smaller part of the object") from None
        return label_for_value(uid, value)


def _first_failed(tried: Sequence[Condition], scope: Scope) -> Condition | None:
    for condition in tried:
        if not condition.holds(scope):
            return condition
    return None


def _no_match(failed: Condition) -> Decision:
    return Decision(Verdict.NO_MATCH, f"{failed.key} does not hold: {failed.text}")


def _namespaces(rule: Rule, resource: Resource, only: Collection[str]) -> frozenset[str] | None:
    chosen = frozenset(rule.watch.namespaces)
    if not resource.namespaced and not is_namespace(resource):
        if chosen:
            raise PlanError(f"{resource} are in no namespace: remove watch.namespaces")
        return None
    if chosen and only:
        return chosen & frozenset(only)
    return chosen or frozenset(only) or None
