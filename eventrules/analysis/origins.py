"""Which objects a trigger can act on, worked out from the rule's text alone.

A target is always the watched object or a looked-up one, so it is enough to follow whole objects
through an expression. What a condition merely looks at does not reach the result.
"""

from collections.abc import Iterator
from typing import NamedTuple

from eventrules.analysis.uses import used_context
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, Rule, Trigger

WATCHED = "object"


class _ObjectOrigin(NamedTuple):
    name: str
    boxed: bool = False  # It may be inside a map, so a field of the value may still be it.
    selected: bool = False  # It came through a condition that can tell it from other objects.


_ObjectOrigins = frozenset[_ObjectOrigin]
_NONE = _ObjectOrigins()
_SELECTING = ("difference", "group_by", "intersection")
_GIVING_NO_OBJECT = ("contains", "keys", "label_match", "length", "to_json", "to_string", "type")


def target_origins(rule: Rule) -> Iterator[tuple[int, Trigger, list[str]]]:
    """Each trigger and its index, with WATCHED, the names of context lookups, or both."""
    names = _of_names(rule)
    for index, trigger in enumerate(rule.triggers):
        yield index, trigger, sorted({each.name for each in _of_target(trigger, names)})


def unselected_origins(rule: Rule, trigger: Trigger) -> list[str]:
    """The origins whose objects reach the target past no condition that could leave some out."""
    names = _of_names(rule)
    origins = _of_target(trigger, names)
    per_item = trigger.target is not None and "item" in trigger.target.names
    if trigger.when or (trigger.for_each and not per_item):
        origins = frozenset(each for each in origins if each.name != WATCHED)
    # A condition with no name in it is the author's word that all are meant.
    if any(not when.names or (per_item and "item" in when.names) for when in trigger.when):
        return []
    conditions = () if per_item else (*rule.filter.when, *trigger.when)
    read = {name for when in conditions for name in when.names}
    tested = {each.name for name in read for each in names.get(name, _NONE)} - {WATCHED}
    return sorted({each.name for each in origins if not each.selected} - tested)


def _of_names(rule: Rule) -> dict[str, _ObjectOrigins]:
    names = dict.fromkeys((WATCHED, "oldObject"), frozenset({_ObjectOrigin(WATCHED)}))
    used = used_context(rule)
    for name, entry in rule.context.items():
        if isinstance(entry, Lookup):
            names[name] = _NONE if entry.log else frozenset({_ObjectOrigin(name)})
        elif name in used:
            held = _NONE.union(*(_of(each, names) for each in entry.expressions))
            names[name] = held if isinstance(entry.source, str) else _boxed(held)
    return names


def _of_target(trigger: Trigger, names: dict[str, _ObjectOrigins]) -> _ObjectOrigins:
    if trigger.target is None:
        return names[WATCHED]
    item = _of(trigger.for_each, names) if trigger.for_each else _NONE
    return _of(trigger.target, {**names, "item": item})


def _of(expression: Expression, names: dict[str, _ObjectOrigins]) -> _ObjectOrigins:
    return _trace(expression.tree, _NONE, names)


def _trace(
    node: SyntaxNode, current: _ObjectOrigins, names: dict[str, _ObjectOrigins]
) -> _ObjectOrigins:
    def union(children: tuple[SyntaxNode, ...], start: _ObjectOrigins = current) -> _ObjectOrigins:
        return _NONE.union(*(_trace(child, start, names) for child in children))

    def guarded(condition: SyntaxNode, origins: _ObjectOrigins) -> _ObjectOrigins:
        """A condition that sees neither the entry nor `item` is the same for a whole list."""
        sees_each = current or any((n.kind, n.value) == ("name", "item") for n in condition.walk())
        return frozenset(
            each._replace(selected=True) if sees_each or each.name == WATCHED else each
            for each in origins
        )

    match node.kind:
        case "chain":
            for step in node.children:
                current = _trace(step, current, names)
            return current
        case "name":
            return names.get(node.value, _NONE)
        case "field" | "values":
            return frozenset(origin for origin in current if origin.boxed)
        case "literal" | "compare" | "not":
            return _NONE
        case "and":  # Its left comes through only when it is empty.
            return guarded(node.children[0], union(node.children[-1:]))
        case "filter":
            return _selected(union(node.children[-1:]))
        case "project" | "or" | "list" | "entry" | "reference":
            return union(node.children)
        case "map":
            return _boxed(union(node.children))
        case "call" if node.value in _GIVING_NO_OBJECT:
            return _NONE
        case "call" if node.value == "if":
            return guarded(node.children[0], union(node.children[1:]))
        case "call":
            plain = union(tuple(c for c in node.children if c.kind != "reference"))
            if node.value == "map":
                return _boxed(union(node.children[:1], plain))
            return _boxed(_selected(plain) if node.value in _SELECTING else plain)
    return current


def _boxed(origins: _ObjectOrigins) -> _ObjectOrigins:
    return frozenset(origin._replace(boxed=True) for origin in origins)


def _selected(origins: _ObjectOrigins) -> _ObjectOrigins:
    return frozenset(origin._replace(selected=True) for origin in origins)
