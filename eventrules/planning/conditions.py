"""A rule's filter as a list of conditions, in the order in which they are tried."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.expression import Expression, truthy
from eventrules.language.rules.rule import Event, Filter, OlderThan
from eventrules.language.times import format_duration, format_timestamp, parse_timestamp
from eventrules.planning.changes import value_at
from eventrules.planning.errors import PlanError
from eventrules.planning.scope import Scope
from eventrules.planning.secrets import is_secret, masked

_OWN_NAMES = frozenset({"object", "oldObject", "event"})


@dataclass(frozen=True, slots=True)
class Condition:
    key: str  # As in the rule, such as "filter.prefix".
    text: str
    holds: Callable[[Scope], bool]
    # The values that it looked at, by name, without Secret data.
    saw: Callable[[Scope], dict[str, Any]]


def on_expression(key: str, expression: Expression) -> Condition:
    return Condition(
        key,
        expression.source,
        lambda scope: truthy(scope.evaluate(expression)),
        lambda scope: {operand.source: scope.show(operand) for operand in expression.operands()},
    )


def on_name_and_labels(
    rule_filter: Filter, namespaces: frozenset[str] | None
) -> Iterator[Condition]:
    if namespaces is not None:
        yield Condition(
            "watch.namespaces",
            ", ".join(sorted(namespaces)) or "none",
            lambda scope: scope.subject.watched.home in namespaces,
            lambda scope: {"namespace": scope.subject.watched.home},
        )
    if prefixes := rule_filter.prefixes:
        yield Condition(
            "filter.prefix",
            ", ".join(prefixes),
            lambda scope: scope.subject.watched.ref.name.startswith(prefixes),
            _metadata("name"),
        )
    if labels := rule_filter.labels:
        yield Condition(
            "filter.labels",
            str(labels),
            lambda scope: labels.matches(scope.subject.watched.labels),
            lambda scope: {
                need.key: _shown(scope, ("metadata", "labels", need.key))
                for need in labels.requirements
            },
        )


def on_body(rule_filter: Filter, started: datetime) -> Iterator[Condition]:
    """The conditions that only a change to the object can turn."""
    if not rule_filter.terminating:
        yield Condition(
            "filter.terminating",
            "not being deleted",
            lambda scope: (
                scope.subject.event in (Event.UPDATE, Event.DELETE)
                or not scope.subject.watched.metadata.get("deletionTimestamp")
            ),
            _metadata("deletionTimestamp"),
        )
    if fields := rule_filter.fields:
        yield Condition(
            "filter.fields",
            str(fields),
            lambda scope: fields.matches(scope.subject.watched.object),
            lambda scope: {
                need.path: _shown(scope, tuple(need.path.split(".")))
                for need in fields.requirements
            },
        )
    if after := rule_filter.created_after:
        # Creation times have whole seconds.
        earliest = after if isinstance(after, datetime) else started.replace(microsecond=0)
        yield Condition(
            "filter.createdAfter",
            format_timestamp(earliest),
            lambda scope: _created(scope) >= earliest,
            _metadata("creationTimestamp"),
        )
    for expression in _leading_static(rule_filter):
        yield on_expression("filter.when", expression)


def keys_read_on_body(rule_filter: Filter) -> Iterator[tuple[str, ...]]:
    """The parts of the object that `on_body` can look at."""
    yield from (("metadata", "deletionTimestamp"), ("metadata", "creationTimestamp"))
    for need in rule_filter.fields.requirements if rule_filter.fields else ():
        yield from need.keys_read()
    for expression in _leading_static(rule_filter):
        yield from expression.keys_read("object")


def on_age(older_than: OlderThan) -> Condition:
    def holds(scope: Scope) -> bool:
        due = comes_of_age(older_than, scope)
        return due is not None and due <= scope.now

    since = older_than.since
    return Condition(
        "filter.olderThan",
        format_duration(older_than.age),
        holds,
        (lambda scope: {since.source: scope.show(since)})
        if since
        else _metadata("creationTimestamp"),
    )


def on_context_and_time(rule_filter: Filter) -> Iterator[Condition]:
    for expression in rule_filter.when[len(_leading_static(rule_filter)) :]:
        yield on_expression("filter.when", expression)


def comes_of_age(older_than: OlderThan, scope: Scope) -> datetime | None:
    if older_than.since is None:
        since = _created(scope)
    elif (value := scope.evaluate(older_than.since)) is None:
        return None
    else:
        since = _timestamp(value, older_than.since.source)
    try:
        return since + timedelta(seconds=older_than.age)
    except OverflowError:
        return None


def _leading_static(rule_filter: Filter) -> list[Expression]:
    # Only the leading ones: an earlier clause may be what makes a later one safe to evaluate.
    return list(takewhile(lambda e: e.names <= _OWN_NAMES and not e.uses_clock, rule_filter.when))


def _created(scope: Scope) -> datetime:
    created = scope.subject.watched.metadata.get("creationTimestamp")
    # A manifest that never reached a cluster is as if created now.
    return _timestamp(created, "metadata.creationTimestamp") if created else scope.now


def _timestamp(value: Any, source: str) -> datetime:
    try:
        return parse_timestamp(value if isinstance(value, str) else "")
    except LanguageError:
        raise PlanError(f"{source} is not a timestamp such as 2026-01-31T12:00:00Z") from None


def _metadata(field: str) -> Callable[[Scope], dict[str, Any]]:
    return lambda scope: {f"metadata.{field}": scope.subject.watched.metadata.get(field)}


def _shown(scope: Scope, path: tuple[str, ...]) -> Any:
    watched = scope.subject.watched
    body = masked(watched.object) if is_secret(watched.resource) else watched.object
    return value_at(body, path)
