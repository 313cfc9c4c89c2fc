"""Turning an expression's tree into nested closures.

The library's interpreter needs every name up front, evaluates every argument, and quotes values
in its errors. These closures fetch a name only on reaching it, and catch nothing that the scope
raises. A property test holds them to the library's results.
"""

import operator
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any, Protocol

from eventrules.language.expressions.functions import FUNCTIONS, Function
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.values import (
    UnusableValue,
    check_entry_count,
    copied,
    equal,
    truthy,
    type_name,
)


class Bindings(Protocol):
    """Where an expression gets its names and the time."""

    @property
    def now(self) -> datetime: ...

    def get(self, name: str, /) -> Any: ...


Step = Callable[[Any, Bindings], Any]

_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def compile_node(node: SyntaxNode) -> Step:
    return _COMPILERS[node.kind](node)


def _children(node: SyntaxNode) -> list[Step]:
    return [compile_node(child) for child in node.children]


def _literal(node: SyntaxNode) -> Step:
    constant = node.value
    if isinstance(constant, dict | list):
        return lambda value, scope: copied(constant)
    return lambda value, scope: constant


def _name(node: SyntaxNode) -> Step:
    name = node.value
    return lambda value, scope: scope.get(name)


def _path(start: Step | None, keys: list[str]) -> Step:
    def path(value: Any, scope: Bindings) -> Any:
        if start is not None:
            value = start(value, scope)
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    return path


def _chain(node: SyntaxNode) -> Step:
    # Fields join the step before them, so that a plain path is one call.
    runs: list[tuple[Step | None, list[str]]] = []
    for child in node.children:
        if child.kind != "field":
            runs.append((compile_node(child), []))
        elif runs:
            runs[-1][1].append(child.value)
        else:
            runs.append((None, [child.value]))
    steps = [start if start and not keys else _path(start, keys) for start, keys in runs]

    def chain(value: Any, scope: Bindings) -> Any:
        for step in steps:
            value = step(value, scope)
        return value

    return steps[0] if len(steps) == 1 else chain


def _index(node: SyntaxNode) -> Step:
    index = node.value
    return lambda value, scope: (
        value[index] if isinstance(value, list) and -len(value) <= index < len(value) else None
    )


def _slice(node: SyntaxNode) -> Step:
    part = slice(*node.value)
    return lambda value, scope: value[part] if isinstance(value, list) else None


def _values(value: Any, scope: Bindings) -> Any:
    return [value[key] for key in sorted(value)] if isinstance(value, dict) else None


def _flatten(value: Any, scope: Bindings) -> Any:
    if not isinstance(value, list):
        return None
    flat: list[Any] = []
    for entry in value:
        if isinstance(entry, list):
            flat += entry
            check_entry_count(len(flat))
        else:
            flat.append(entry)
    return flat


def _project(node: SyntaxNode) -> Step:
    then = compile_node(node.children[-1])
    keep = compile_node(node.children[0]) if node.kind == "filter" else None

    def project(value: Any, scope: Bindings) -> Any:
        if not isinstance(value, list):
            return None
        if keep is not None:
            value = [entry for entry in value if truthy(keep(entry, scope))]
        return [result for entry in value if (result := then(entry, scope)) is not None]

    return project


def _list(node: SyntaxNode) -> Step:
    entries, at_root = _children(node), node.value == "root"
    return lambda value, scope: (
        [entry(value, scope) for entry in entries] if at_root or value is not None else None
    )


def _map(node: SyntaxNode) -> Step:
    entries = [(entry.value, compile_node(entry.children[0])) for entry in node.children]
    at_root = node.value == "root"
    return lambda value, scope: (
        {key: entry(value, scope) for key, entry in entries}
        if at_root or value is not None
        else None
    )


def _and(node: SyntaxNode) -> Step:
    left, right = _children(node)
    return lambda value, scope: right(value, scope) if truthy(it := left(value, scope)) else it


def _or(node: SyntaxNode) -> Step:
    left, right = _children(node)
    return lambda value, scope: it if truthy(it := left(value, scope)) else right(value, scope)


def _not(node: SyntaxNode) -> Step:
    (operand,) = _children(node)
    return lambda value, scope: not truthy(operand(value, scope))


def _compare(node: SyntaxNode) -> Step:
    left, right = _children(node)
    if node.value in _ORDERINGS:
        ordering = _ORDERINGS[node.value]
        return lambda value, scope: _order(ordering, left(value, scope), right(value, scope))
    wanted = node.value == "eq"

    def compare(value: Any, scope: Bindings) -> bool:
        first, second = left(value, scope), right(value, scope)
        try:
            return equal(first, second) is wanted
        except RecursionError:
            raise UnusableValue("the values are nested too deeply to compare") from None

    return compare


def _order(ordering: Callable[[Any, Any], bool], left: Any, right: Any) -> bool | None:
    if left is None or right is None:
        return None
    first, second = type_name(left), type_name(right)
    if first != second or first not in ("number", "string"):
        raise UnusableValue(
            f"only two numbers or two strings can be ordered, not {first} and {second}"
        )
    return ordering(left, right)


def _call(node: SyntaxNode) -> Step:
    function, arguments = FUNCTIONS[node.value], _children(node)
    if function.lazy:
        return lambda value, scope: function.body(*(partial(a, value, scope) for a in arguments))
    if any(parameter.is_expression for parameter in function.parameters):
        return _call_for_each(function, arguments)
    parameters = [function.parameter(position) for position in range(len(arguments))]

    def call(value: Any, scope: Bindings) -> Any:
        values = [argument(value, scope) for argument in arguments]
        if not all(map(function.accepts, parameters, values)):
            return None
        return function.call([scope.now, *values] if function.uses_clock else values)

    return call


def _call_for_each(function: Function, arguments: list[Step]) -> Step:
    """A call with a list and an &expression, which is applied out here, where the scope is."""
    list_at = 1 if function.parameters[0].is_expression else 0
    source, each = arguments[list_at], arguments[1 - list_at]

    def call(value: Any, scope: Bindings) -> Any:
        entries = source(value, scope)
        if not function.accepts(function.parameters[list_at], entries):
            return None
        results = [each(entry, scope) for entry in entries]
        return function.call([results, entries] if list_at else [entries, results])

    return call


_COMPILERS: dict[str, Callable[[SyntaxNode], Step]] = {
    "literal": _literal,
    "name": _name,
    "field": lambda node: _path(None, [node.value]),
    "current": lambda node: lambda value, scope: value,
    "reference": lambda node: compile_node(node.children[0]),
    "chain": _chain,
    "index": _index,
    "slice": _slice,
    "values": lambda node: _values,
    "flatten": lambda node: _flatten,
    "project": _project,
    "filter": _project,
    "list": _list,
    "map": _map,
    "and": _and,
    "or": _or,
    "not": _not,
    "compare": _compare,
    "call": _call,
}
