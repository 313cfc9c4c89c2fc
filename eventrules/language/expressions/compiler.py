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

from eventrules.language.amounts import CONVERT, check_same_spelling, check_text_order, is_amount
from eventrules.language.expressions.budget import CHARACTERS_COMPARED_PER_STEP, Budget
from eventrules.language.expressions.functions import FUNCTIONS
from eventrules.language.expressions.operands import holds_names, may_spell_one_quantity
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.values import (
    UnusableValue,
    check_entry_count,
    check_size,
    copied,
    truthy,
    type_name,
)


class Bindings(Protocol):
    """Where an expression gets its names and the time."""

    @property
    def now(self) -> datetime: ...

    def get(self, name: str, /) -> Any: ...


class Evaluation(Budget):
    """One run of one expression. A name that leads to another expression starts its own."""

    def __init__(self, bindings: Bindings) -> None:
        self.bindings = bindings


Compiled = Callable[[Any, Evaluation], Any]

_ORDERINGS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}
# Any other kind of node takes one step.
_STEPS = {"chain": 0.5, "compare": 4, "filter": 2, "list": 3, "map": 3, "call": 8}
_STEPS_TO_READ_AN_AMOUNT = 15


def compile_node(node: SyntaxNode) -> Compiled:
    return _COMPILERS[node.kind](node)


def _children(node: SyntaxNode) -> list[Compiled]:
    return [compile_node(child) for child in node.children]


def _steps_per_entry(node: SyntaxNode) -> float:
    """What a loop pays for each entry. Calls and loops inside it pay for their data themselves."""
    return sum(_STEPS.get(part.kind, 1) for part in node.walk())


def _literal(node: SyntaxNode) -> Compiled:
    constant = node.value
    if isinstance(constant, dict | list):
        steps = 10 + 6 * check_size(constant)[0]

        def fresh(value: Any, run: Evaluation) -> Any:
            run.spend(steps)
            return copied(constant)

        return fresh
    return lambda value, run: constant


def _name(node: SyntaxNode) -> Compiled:
    name = node.value
    return lambda value, run: run.bindings.get(name)


def _path(start: Compiled | None, keys: list[str]) -> Compiled:
    def path(value: Any, run: Evaluation) -> Any:
        if start is not None:
            value = start(value, run)
        for key in keys:
            if not isinstance(value, dict):
                return None
            value = value.get(key)
        return value

    return path


def _chain(node: SyntaxNode) -> Compiled:
    # Fields join the step before them, so that a plain path is one call.
    runs: list[tuple[Compiled | None, list[str]]] = []
    for child in node.children:
        if child.kind != "field":
            runs.append((compile_node(child), []))
        elif runs:
            runs[-1][1].append(child.value)
        else:
            runs.append((None, [child.value]))
    steps = [start if start and not keys else _path(start, keys) for start, keys in runs]

    def chain(value: Any, run: Evaluation) -> Any:
        for step in steps:
            value = step(value, run)
        return value

    return steps[0] if len(steps) == 1 else chain


def _index(node: SyntaxNode) -> Compiled:
    index = node.value
    return lambda value, run: (
        value[index] if isinstance(value, list) and -len(value) <= index < len(value) else None
    )


def _slice(node: SyntaxNode) -> Compiled:
    part = slice(*node.value)
    return lambda value, run: value[part] if isinstance(value, list) else None


def _values(value: Any, run: Evaluation) -> Any:
    if not isinstance(value, dict):
        return None
    run.spend(4 * len(value))
    return [value[key] for key in sorted(value)]


def _flatten(value: Any, run: Evaluation) -> Any:
    if not isinstance(value, list):
        return None
    run.spend(2 * len(value))
    flat: list[Any] = []
    for entry in value:
        if isinstance(entry, list):
            flat += entry
            check_entry_count(len(flat))
        else:
            flat.append(entry)
    return flat


def _project(node: SyntaxNode) -> Compiled:
    then = compile_node(node.children[-1])
    keep = compile_node(node.children[0]) if node.kind == "filter" else None
    steps = _steps_per_entry(node)

    def project(value: Any, run: Evaluation) -> Any:
        if not isinstance(value, list):
            return None
        run.spend(10 + steps * len(value))
        if keep is not None:
            value = [entry for entry in value if truthy(keep(entry, run))]
        return [result for entry in value if (result := then(entry, run)) is not None]

    return project


def _list(node: SyntaxNode) -> Compiled:
    entries, at_root = _children(node), node.value == "root"
    return lambda value, run: (
        [entry(value, run) for entry in entries] if at_root or value is not None else None
    )


def _map(node: SyntaxNode) -> Compiled:
    entries = [(entry.value, compile_node(entry.children[0])) for entry in node.children]
    at_root = node.value == "root"
    return lambda value, run: (
        {key: entry(value, run) for key, entry in entries} if at_root or value is not None else None
    )


def _and(node: SyntaxNode) -> Compiled:
    left, right = _children(node)
    return lambda value, run: right(value, run) if truthy(it := left(value, run)) else it


def _or(node: SyntaxNode) -> Compiled:
    left, right = _children(node)
    return lambda value, run: it if truthy(it := left(value, run)) else right(value, run)


def _not(node: SyntaxNode) -> Compiled:
    (operand,) = _children(node)
    return lambda value, run: not truthy(operand(value, run))


def _compare(node: SyntaxNode) -> Compiled:
    left, right = _children(node)
    if node.value in _ORDERINGS:
        order = partial(_order, _ORDERINGS[node.value], any(map(holds_names, node.children)))
        return lambda value, run: order(left(value, run), right(value, run), run)
    wanted = node.value == "eq"
    equal = _equal_quantities if may_spell_one_quantity(node) else Budget.equal
    return lambda value, run: equal(run, left(value, run), right(value, run)) is wanted


def _equal_quantities(budget: Budget, left: Any, right: Any) -> bool:
    if budget.equal(left, right):
        return True
    budget.spend(2 * FUNCTIONS["quantity"].cost.call)
    check_same_spelling(left, right)
    return False


def _order(
    ordering: Callable[[Any, Any], bool], are_names: bool, left: Any, right: Any, budget: Budget
) -> bool | None:
    if left is None or right is None:
        return None
    first, second = type_name(left), type_name(right)
    if first != second or first not in ("number", "string"):
        hint = (
            f"; if the string is an amount, {CONVERT}"
            if {first, second} == {"number", "string"}
            else ""
        )
        raise UnusableValue(
            f"only two numbers or two strings can be ordered, not {first} and {second}{hint}"
        )
    if first == "string":
        budget.spend(len(left) / CHARACTERS_COMPARED_PER_STEP)
        if not are_names:
            _check_order([left, right], budget)
    return ordering(left, right)


def _check_order(entries: list[Any], budget: Budget) -> None:
    budget.spend(_STEPS_TO_READ_AN_AMOUNT)
    first = next(filter(None, entries), None)
    if isinstance(first, str) and is_amount(first):
        budget.spend(_STEPS_TO_READ_AN_AMOUNT * len(entries))
        if all(isinstance(entry, str) for entry in entries):
            check_text_order(entries)


def _body(node: SyntaxNode) -> Callable[[list[Any], Budget], Any]:
    function = FUNCTIONS[node.value]
    if not function.orders or holds_names(node.children[-1]):
        return function.call

    def checked(arguments: list[Any], budget: Budget) -> Any:
        _check_order(arguments[-1], budget)
        return function.call(arguments, budget)

    return checked


def _call(node: SyntaxNode) -> Compiled:
    function, arguments = FUNCTIONS[node.value], _children(node)
    if function.lazy:
        return lambda value, run: function.body(*(partial(a, value, run) for a in arguments))
    if any(parameter.is_expression for parameter in function.parameters):
        return _call_for_each(node, arguments)
    parameters = [function.parameter(position) for position in range(len(arguments))]
    body = _body(node)

    def call(value: Any, run: Evaluation) -> Any:
        values = [argument(value, run) for argument in arguments]
        if not all(map(function.accepts, parameters, values)):
            return None
        return body([run.bindings.now, *values] if function.uses_clock else values, run)

    return call


def _call_for_each(node: SyntaxNode, arguments: list[Compiled]) -> Compiled:
    """A call with a list and an &expression, which is applied out here, where the bindings are."""
    function, body, steps = FUNCTIONS[node.value], _body(node), _steps_per_entry(node)
    list_at = 1 if function.parameters[0].is_expression else 0
    source, each = arguments[list_at], arguments[1 - list_at]

    def call(value: Any, run: Evaluation) -> Any:
        entries = source(value, run)
        if not function.accepts(function.parameters[list_at], entries):
            return None
        run.spend(steps * len(entries))
        results = [each(entry, run) for entry in entries]
        return body([results, entries] if list_at else [entries, results], run)

    return call


def _probe(node: SyntaxNode) -> Compiled:
    """No source parses to this. It gives its children's results to the function that it holds."""
    children = _children(node)
    return lambda value, run: node.value(*(child(value, run) for child in children))


_COMPILERS: dict[str, Callable[[SyntaxNode], Compiled]] = {
    "literal": _literal,
    "name": _name,
    "field": lambda node: _path(None, [node.value]),
    "current": lambda node: lambda value, run: value,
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
    "probe": _probe,
}
