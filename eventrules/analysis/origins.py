"""Which objects a trigger can act on, worked out from the rule's text alone.

A target is always the watched object or a looked-up one, so it is enough to follow whole objects
through an expression. What a condition merely looks at does not reach the result.
"""

from typing import NamedTuple

from eventrules.analysis.uses import tree_of, used_context
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, Rule, Trigger

WATCHED = "object"


class _Origin(NamedTuple):
    name: str
    boxed: bool = False  # It may be inside a map, so a field of the value may still be it.


_Origins = frozenset[_Origin]
_NONE = _Origins()


def target_origins(rule: Rule) -> list[list[str]]:
    """For each trigger: WATCHED, the names of context lookups, or both."""
    names = dict.fromkeys((WATCHED, "oldObject"), frozenset({_Origin(WATCHED)}))
    used = used_context(rule)
    for name, entry in rule.context.items():
        if isinstance(entry, Lookup):
            names[name] = frozenset({_Origin(name)})
        elif name in used:
            held = _NONE.union(*(_of(each, names) for each in entry.expressions))
            names[name] = held if isinstance(entry.source, str) else _boxed(held)
    return [_of_target(trigger, names) for trigger in rule.triggers]


def _of_target(trigger: Trigger, names: dict[str, _Origins]) -> list[str]:
    if trigger.target is None:
        return [WATCHED]
    item = _of(trigger.for_each, names) if trigger.for_each else _NONE
    return sorted({origin.name for origin in _of(trigger.target, {**names, "item": item})})


def _of(expression: Expression, names: dict[str, _Origins]) -> _Origins:
    return _follow(tree_of(expression), _NONE, names)


def _follow(node: SyntaxNode, current: _Origins, names: dict[str, _Origins]) -> _Origins:
    def union(children: tuple[SyntaxNode, ...], start: _Origins = current) -> _Origins:
        return _NONE.union(*(_follow(child, start, names) for child in children))

    match node.kind:
        case "chain":
            for step in node.children:
                current = _follow(step, current, names)
            return current
        case "name":
            return names.get(node.value, _NONE)
        case "field" | "values":
            return frozenset(origin for origin in current if origin.boxed)
        case "literal" | "compare" | "not":
            return _NONE
        case "and" | "filter" | "project":  # The left of && comes through only when it is empty.
            return union(node.children[-1:])
        case "or" | "list" | "entry" | "reference":
            return union(node.children)
        case "map":
            return _boxed(union(node.children))
        case "call":
            plain = union(tuple(c for c in node.children if c.kind != "reference"))
            mapped = union(node.children[:1], plain) if node.value == "map" else _NONE
            return _boxed(plain | mapped)
    return current


def _boxed(origins: _Origins) -> _Origins:
    return frozenset(_Origin(origin.name, boxed=True) for origin in origins)
