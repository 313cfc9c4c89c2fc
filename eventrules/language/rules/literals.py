"""The values that a template spells out, such as the default after `||`, for checks at load."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, groupby, islice
from typing import Any

from eventrules.language.errors import EvaluationError
from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, entries_used
from eventrules.language.values import truthy

# Context values can double each other's. What is not looked at still fails on an object.
_MOST_VALUES = 100


def literals_of(template: Template, context: Mapping[str, Lookup | Template]) -> list[Any]:
    """What it can give whatever the object holds, also by way of context values. Never null.

    Of a list with entries that are not literal, it gives each run of those that are.
    """
    used = entries_used(context, template.expressions, through_lookups=False)
    named: dict[str, list[Any]] = {}
    for name, entry in reversed(used.items()):
        if isinstance(entry, Template):
            named[name] = _of_template(entry, named)
    return _of_template(template, named)


def _of_template(template: Template, named: Mapping[str, list[Any]]) -> list[Any]:
    source = template.source
    if isinstance(source, list) and source:
        parts = filter(None, map(template.part, range(len(source))))
        return _lists([_of_template(part, named) for part in parts])
    slots = {each: _of_node(each.tree, named) for each in template.expressions}
    if isinstance(source, str) and is_placeholder(source):
        return slots[template.expressions[0]]
    if not all(slots.values()):
        return []
    values = []
    for row in _rows(list(slots.values())):
        with suppress(EvaluationError):
            values.append(template.render(dict(zip(slots, row, strict=True)).get))
    return [each for each in values if each is not None]


def _of_node(node: SyntaxNode, named: Mapping[str, list[Any]]) -> list[Any]:
    def among(nodes: Sequence[SyntaxNode], keeps: Callable[[Any], bool] | None = None) -> list[Any]:
        found = (value for each in nodes for value in _of_node(each, named))
        return list(islice(filter(keeps, found) if keeps else found, _MOST_VALUES))

    match node.kind, node.value:
        case "literal", value if value is not None:
            return [value]
        case "name", name:
            return named.get(name, [])
        case "or", _:
            return (among(node.children[:1], truthy) + among(node.children[1:]))[:_MOST_VALUES]
        case ("and", _) | ("call", "if"):
            return among(node.children[1:])
        case "call", "not_null":
            return among(node.children)
        case "list", _:
            return _lists([_of_node(each, named) for each in node.children])
    return []


def _lists(entries: list[list[Any]]) -> list[Any]:
    runs = (list(run) for is_literal, run in groupby(entries, bool) if is_literal)
    return list(islice((list(row) for run in runs for row in _rows(run)), _MOST_VALUES))


def _rows(columns: list[list[Any]]) -> Iterator[tuple[Any, ...]]:
    """Enough combinations to have each value in one."""
    if not columns:
        return iter([()])
    return islice(zip(*map(cycle, columns), strict=False), max(map(len, columns)))
