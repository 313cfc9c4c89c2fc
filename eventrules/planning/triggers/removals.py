"""What `delete` and `evict` have in common, and the selectors that a removal rests on.

A selector that has lost a part selects more, so the removal then fails.
"""

from collections.abc import Callable, Iterator
from typing import Any

from eventrules.kube.objects import Object
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import (
    Placeholder,
    is_placeholder,
    split_placeholders,
)
from eventrules.language.expressions.selector_uses import (
    SelectorUse,
    as_selector,
    list_behind,
    selectors_in,
)
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.rule import Lookup, Rule, Trigger, logs_among
from eventrules.language.schema.dialect import JsonSchema
from eventrules.planning.actions import Action, ApiWrite, PlanError
from eventrules.planning.scope import Scope
from eventrules.planning.triggers.interface import Call
from eventrules.planning.triggers.writes import preconditions

GRACE_PERIOD: JsonSchema = {
    "type": "integer",
    "minimum": 0,
    "description": "Seconds that the object gets to end. Default: its own.",
}

_SELECTING_KEYS = ("namespace", "labels", "fields")


def plan_removal(call: Call, write: Callable[[Object], ApiWrite]) -> Action:
    """`write` makes the request from the DeleteOptions."""
    _require_whole_selectors(call.trigger, call.scope)
    _require_logs(call.trigger, call.scope)
    target = call.target
    options = call.trigger.body.render(call.evaluate) or {}
    grace = options.get("gracePeriodSeconds", 0)
    if type(grace) is not int or grace < 0:  # The server takes a negative one for one second.
        raise PlanError("gracePeriodSeconds must be a whole number, zero or more")
    if target.metadata.get("deletionTimestamp") and not _shortens_grace(options, target.metadata):
        return Action(target.ref, None, note="it is being deleted already")
    return Action(target.ref, write({**options, "preconditions": preconditions(target)}))


def _shortens_grace(options: Object, metadata: Object) -> bool:
    wanted, current = options.get("gracePeriodSeconds"), metadata.get("deletionGracePeriodSeconds")
    return isinstance(wanted, int) and isinstance(current, int) and wanted < current


def _require_whole_selectors(trigger: Trigger, scope: Scope) -> None:
    if loss := next(_losses(trigger, scope), None):
        raise PlanError(
            f"{loss[0]} lost a part at {loss[1]}, so it may select too much and nothing is removed;"
            " skip such cases with a `when`"
        )


def _require_logs(trigger: Trigger, scope: Scope) -> None:
    """A log that could not be read must not pass for one that lacks some text."""
    rule = scope.rule
    if scope.facts.has_unread_log and logs_among(rule.entries_used_by(_deciding(rule, trigger))):
        raise PlanError("it depends on a log that could not be read, so nothing is removed")


def selectors_behind(rule: Rule, trigger: Trigger) -> Iterator[tuple[str, str, Template]]:
    """By lookup and key: those with a placeholder that choose the target, or decide on it."""
    for name, entry in rule.entries_used_by(_deciding(rule, trigger)).items():
        if isinstance(entry, Lookup):
            for key in _SELECTING_KEYS:
                if (template := getattr(entry, key)) and not template.is_literal:
                    yield name, key, template


def selector_values_behind(rule: Rule, trigger: Trigger) -> Iterator[tuple[str, Template]]:
    """By name, the parts of context values from which a whole label selector is made."""
    reading = [each for use in _selector_uses(rule, trigger) for each in use.inputs()]
    if trigger.for_each and any("item" in each.names for each in reading):
        reading.append(list_behind(trigger.for_each))
    for _, key, template in selectors_behind(rule, trigger):
        if key == "labels" and isinstance(template.source, str) and is_placeholder(template.source):
            reading += template.expressions
    for name, entry in reversed(list(rule.context.items())):
        if isinstance(entry, Lookup):
            continue
        for keys in sorted({keys for each in reading for keys in each.keys_read(name)}):
            parts = (entry.part(*keys[:length]) for length in range(len(keys), 0, -1))
            part = next(filter(None, parts), entry)
            reading += part.expressions
            yield name, part


def optional_expressions(template: Template) -> list[Expression]:
    """Those in `{{? }}`."""
    sources = {each.source for each in _placeholders(template.source) if each.optional}
    return [each for each in template.expressions if each.source in sources]


def _deciding(rule: Rule, trigger: Trigger) -> list[Expression]:
    """The expressions that choose the target or decide on it."""
    found = [*rule.filter.expressions, *(check.that for check in rule.checks), *trigger.when]
    found += filter(None, (trigger.for_each, trigger.target, rule.once_per))
    return found


def _selector_uses(rule: Rule, trigger: Trigger) -> list[SelectorUse]:
    found = _deciding(rule, trigger)
    found += [each for entry in rule.entries_used_by(found).values() for each in entry.expressions]
    return [use for each in found for use in selectors_in(each)]


def _placeholders(source: Any) -> Iterator[Placeholder]:
    if isinstance(source, str):
        yield from (each for each in split_placeholders(source) if isinstance(each, Placeholder))
    elif isinstance(source, dict | list):
        for part in [*source, *source.values()] if isinstance(source, dict) else source:
            yield from _placeholders(part)


def _losses(trigger: Trigger, scope: Scope) -> Iterator[tuple[str, str]]:
    """Each selector that lost a part, with the place where it did."""
    for name, key, template in selectors_behind(scope.rule, trigger):
        yield from ((f"context.{name}: `{key}`", at) for at in _lost(template, scope))
    for name, template in selector_values_behind(scope.rule, trigger):
        yield from ((f"context.{name}: the selector", at) for at in _lost(template, scope))
    for use in _selector_uses(scope.rule, trigger):
        place = f"the selector in {' '.join(use.source.split())}"
        yield from ((place, at) for at in use.losses(scope))


def _lost(template: Template, scope: Scope) -> Iterator[str]:
    """What left something out: a null `{{? }}`, `compact`, or `pick` of a missing key."""
    for expression in optional_expressions(template):
        if scope.evaluate(expression) is None:
            yield f"{{{{? {expression} }}}}"
    for expression in template.expressions:
        yield from as_selector(expression).losses(scope)
