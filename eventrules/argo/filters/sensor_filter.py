"""A Sensor dependency's `filters`, as conditions that must all hold."""

import math
import operator
import re
from typing import NamedTuple

from eventrules.argo.expressions import go_template, govaluate, jmes, payload
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import PayloadPart
from eventrules.argo.fields import Field
from eventrules.argo.sources.source import Source, context_constants
from eventrules.language.values import whole_if_possible

_DEPENDENCY_KEYS = ("name", "eventSourceName", "gatewayName", "eventName")
_FILTER_KEYS = ("data", "dataLogicalOperator", "exprs", "exprLogicalOperator", "context", "name")
_NO_TRANSLATION = {"script": "Lua", "jq": "jq"}
_COMPARATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_TRUE = ("true", "True", "TRUE", "t", "T", "1")
_FALSE = ("false", "False", "FALSE", "f", "F", "0")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


class _Test(NamedTuple):
    holds: list[str]
    sound: list[str]  # Where these fail, Argo has an error, such as a missing path.


def read_conditions(dependency: Field, source: Source) -> list[str]:
    dependency.only(*_DEPENDENCY_KEYS, "filters", "filtersLogicalOperator", "transform")
    filters = dependency["filters"].only(*_FILTER_KEYS, "script", "time")
    for holder in (dependency["transform"].only("jq", "script"), filters):
        for key, language in _NO_TRANSLATION.items():
            if holder[key]:
                holder[key].refuse(f"{language} has no translation")
    expressions = [_expression(entry, source) for entry in filters["exprs"]]
    data = [_data(entry, source) for entry in filters["data"]]
    groups = [
        _group(tests, _is_or(filters[key]))
        for tests, key in ((expressions, "exprLogicalOperator"), (data, "dataLogicalOperator"))
        if tests
    ]
    _require_own_context(filters["context"], source)
    joiner = dependency["filtersLogicalOperator"]
    if not _is_or(joiner) or filters.value is None:
        return [condition for group in groups for condition in group.holds]
    # An error in one group discards the event, even if another group holds.
    sound = [condition for group in groups for condition in group.sound]
    if filters["context"]:
        return sound
    if not groups and filters["time"]:
        return []
    if not groups:
        joiner.refuse("with no filter to hold, Argo never fires this", "remove it")
    return groups[0].holds if len(groups) == 1 else [*sound, _any(groups)]


def _is_or(joiner: Field) -> bool:
    return joiner.choice(("and", "or"), "and") == "or"


def _any(tests: list[_Test]) -> str:
    return jmes.any_of(jmes.all_of(test.holds) for test in tests)


def _group(tests: list[_Test], is_or: bool) -> _Test:
    if is_or:
        every_path = jmes.all_of(condition for test in tests for condition in test.sound)
        return _Test([_any(tests)], [jmes.any_of([_any(tests), every_path])] if every_path else [])
    sound: list[str] = []
    for test in reversed(tests):  # Argo stops at the first that fails, and meets no later error.
        failed = jmes.negated(jmes.all_of(test.holds))
        sound = [*test.sound, jmes.any_of([failed, jmes.all_of(sound)])] if sound else test.sound
    return _Test([condition for test in tests for condition in test.holds], sound)


def _require_own_context(context: Field, source: Source) -> None:
    """What Argo compares here is the same for all of a source's events."""
    constants = context_constants(source.origin)
    context.only(*constants, "id", "time")
    for key in ("type", "source", "subject", "datacontenttype"):
        if context[key].text(constants[key]) != constants[key]:
            cause = f"these events always have {constants[key]} here, so this never holds"
            context[key].refuse(cause, "correct it or remove it")


def _expression(entry: Field, source: Source) -> _Test:
    entry.only("expr", "fields")
    variables = {}
    for field in entry["fields"]:
        with field.only("name", "path")["path"]:
            variables[field["name"].required()] = payload.value_of(
                source.data, field["path"].text()
            )
    if not variables:
        entry["fields"].refuse("Argo skips an expression that has no fields", "add them")
    with entry["expr"]:
        return _Test(*govaluate.translate(entry["expr"].required(), variables))


def _data(entry: Field, source: Source) -> _Test:
    entry.only("path", "type", "value", "comparator", "template")
    with entry["path"]:
        value = payload.value_of(source.data, entry["path"].required())
    guards = []
    if template := entry["template"]:
        guards = value.exists()
        with template:
            output = go_template.translate(
                template.text(), PayloadPart(value.as_text(), entries={})
            )
        value = output.or_else(None).as_value()
    if not entry["value"]:
        entry["value"].refuse("with no values, Argo never fires this", "list them")
    kind = entry["type"].choice(("string", "number", "bool"))
    comparator = entry["comparator"].choice(_COMPARATORS, "=")
    allowed = {"string": ("=", "!="), "number": _COMPARATORS, "bool": ("=",)}[kind]
    if comparator not in allowed or (comparator == "!=" and source.origin.is_old):
        cause = f"this version of Argo does not apply {comparator} to a {kind}"
        entry["comparator"].refuse(cause)
    compare = {"string": _string, "number": _number, "bool": _bool}[kind]
    if source.origin.is_old and kind == "string" and not value.is_text:
        guards.append(f"type({value.code}) == 'string'")  # It searched no other type.
        value = Value(value.code, is_text=True, is_filled=True)
    tests = [_Test(compare(value, comparator, wanted), []) for wanted in entry["value"]]
    holds = tests[0].holds if len(tests) == 1 else [_any(tests)]
    return _Test([*guards, *holds], [*guards, *value.exists()])


def _string(value: Value, comparator: str, wanted: Field) -> list[str]:
    pattern, found = wanted.text(), comparator == "="
    with wanted:
        if value.is_text or not found or jmes.finds(pattern, "null"):
            return jmes.search(pattern, value.as_text(), found=found)
        # What is missing reads "null", which this pattern passes over.
        return jmes.search(pattern, Value(f"to_string({value.code})", True, True))


def _number(value: Value, comparator: str, wanted: Field) -> list[str]:
    if not _NUMBER.fullmatch(wanted.text()) or not math.isfinite(bound := float(wanted.text())):
        wanted.refuse("this is not a number", "correct it")
    holds = _COMPARATORS[comparator]
    comparison = f"{'==' if comparator == '=' else comparator} `{whole_if_possible(bound)}`"
    if value.is_number:
        return [*(value.exists() if comparator == "!=" else []), f"{value.code} {comparison}"]
    # Argo counts true as 1, and as 0 whatever else is no number, such as "7" and a line break.
    text = value.code if value.is_text else f"to_string({value.code})"
    number = rf"to_number(regex_find('^\S+$', {text}))"
    if not holds(0, bound) and comparator != "!=":
        return [f"{number} {comparison}"]
    guards = value.exists() if holds(0, bound) else []
    if holds(0, bound) and not holds(1, bound) and not value.is_text:
        guards.append(jmes.equality(value.code, "!=", "`true`"))
    return [*guards, f"not_null({number}, `0`) {comparison}"]


def _bool(value: Value, _: str, wanted: Field) -> list[str]:
    code = value.code
    truth = f"contains(['true', 't', '1'], to_lower(to_string({code})))"
    if not value.is_text:
        not_zero = jmes.equality(code, "!=", "`0`")
        truth = f"if(type({code}) == 'number', {not_zero}, {truth})"
    return [truth] if wanted.choice(_TRUE + _FALSE) in _TRUE else [*value.exists(), f"!{truth}"]
