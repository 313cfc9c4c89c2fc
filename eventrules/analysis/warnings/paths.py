"""Paths into built-in kinds that can only give null, and comparisons that can never hold."""

from collections.abc import Iterator
from typing import NamedTuple

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import expressions_in
from eventrules.analysis.warnings.changes import nested
from eventrules.kube.field_types import UNKNOWN, Shape, shape_of
from eventrules.kube.objects import Resource
from eventrules.kube.validation.constraints import Choice
from eventrules.kube.validation.fields import field_faults
from eventrules.kube.validation.table import VALUES
from eventrules.language.amounts import CONVERT
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import is_placeholder
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Lookup, Rule
from eventrules.language.trees import Fault, KeyPath, key_text, path_text

_SCALARS: dict[str, tuple[tuple[type, ...], str, str]] = {
    "string": ((str,), "text", "write the value in single quotes, like 'true'"),
    "boolean": ((bool,), "true or false", "write the value in backticks, like `true`"),
    "integer": ((int, float), "a number", "write the value in backticks, like `3`"),
}
_SELECTOR_ALIASES = ("spec.host", "status.successful")
_SAME_TYPE = ("reverse", "sort_by", "unique")
_ONE_OF = ("max_by", "min_by")


class _Typed(NamedTuple):
    """A value whose type is known. None stands for any other, about which nothing is said."""

    resource: Resource
    shape: Shape
    path: KeyPath = ()

    @property
    def listed(self) -> "_Typed":
        return self._replace(shape=Shape("list", element=self.shape))


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    objects = {n: _Typed(r, shape_of(r)) for n, r in resources_by_name(rule, resolved).items()}
    names: dict[str, _Typed | None] = dict.fromkeys((WATCHED, "oldObject"), objects[WATCHED])
    for name, entry in rule.context.items():
        if isinstance(entry, Lookup) and name in objects and not entry.log:
            names[name] = objects[name] if entry.name else objects[name].listed
        elif not isinstance(entry, Lookup) and is_placeholder(str(entry.source)):
            names[name] = _PathCheck(names).type_of(entry.expressions[0])
    for path, expression in expressions_in(rule):
        check = _PathCheck(names)
        if path[0] == "triggers" and (items := rule.triggers[int(path[1])].for_each):
            check = _PathCheck({**names, "item": _entry(check.type_of(items))})
        check.type_of(expression)
        yield from (each._replace(path=(*path, *each.path)) for each in check.mistakes)
    for field in rule.filter.fields.requirements if rule.filter.fields else ():
        keys = () if field.path in _SELECTOR_ALIASES else field.path.split(".")
        chain = SyntaxNode("chain", None, tuple(SyntaxNode("field", key) for key in keys))
        check = _PathCheck({})
        check.visit(chain, objects[WATCHED])
        yield from (f._replace(path=("filter", "fields", *f.path)) for f in check.mistakes)


class _PathCheck:
    def __init__(self, names: dict[str, _Typed | None]) -> None:
        self._names = names
        self.mistakes: list[Fault] = []

    def type_of(self, expression: Expression) -> _Typed | None:
        return self.visit(expression.tree, None)

    def visit(self, node: SyntaxNode, current: _Typed | None) -> _Typed | None:
        match node.kind:
            case "chain":
                for step in node.children:
                    current = self.visit(step, current)
                return current
            case "name":
                return self._names.get(node.value)
            case "field":
                return self._field(current, node.value) if current else None
            case "current" | "slice":
                return current
            case "index":
                return _entry(current)
            case "flatten":
                inner = _entry(current)
                return (inner if inner.shape.type == "list" else current) if inner else None
            case "filter" | "project":
                results = [self.visit(child, _entry(current)) for child in node.children]
                return results[-1].listed if results[-1] else None
            case "reference":
                self.visit(node.children[0], None)
                return None
        parts = [self.visit(child, current) for child in node.children]
        if node.kind == "compare":
            self._compare(node, parts)
        if node.kind == "call" and node.value in (*_SAME_TYPE, *_ONE_OF):
            return _entry(parts[0]) if node.value in _ONE_OF else parts[0]
        return None

    def _note(self, field: KeyPath, cause: str, fix: str) -> None:
        """With the field, since an expression may name another one for each resource."""
        self.mistakes.append(Fault(("", *field), cause, fix))  # No key of the rule is empty.

    def _field(self, holder: _Typed, key: str) -> _Typed | None:
        shape, path = holder.shape, (*holder.path, key)
        where = path_text(holder.path) or "a `list` lookup"
        if shape.type == "list":
            fix = f"write [0].{key_text(key)} for the first entry, or [*].{key_text(key)} for all"
            self._note(path, f"{where} is a list, so it has no field {key_text(key)}", fix)
        elif shape.type in _SCALARS:
            fix = 'if the dot is part of a key, quote the key, like labels."app.kubernetes.io/name"'
            self._note(holder.path, f"{where} is {_SCALARS[shape.type][1]}, and has no fields", fix)
        elif shape.child(key) is not UNKNOWN:
            return _Typed(holder.resource, shape.child(key), path)
        elif shape.name:
            tree = nested([str(step) for step in path], None, shape_of(holder.resource))
            for _, cause, fix in field_faults(holder.resource, tree):
                if fix.startswith("did you mean"):  # Any other may be a newer cluster's field.
                    self._note(path, f"{cause}, so this is always null", fix)
        return None

    def _compare(self, node: SyntaxNode, parts: list[_Typed | None]) -> None:
        for typed, other in zip(parts, reversed(node.children), strict=True):
            if typed and typed.shape.type in _SCALARS and other.kind == "literal":
                fits, words, fix = _SCALARS[typed.shape.type]
                if other.value is not None and type(other.value) not in fits:
                    cause = f"{path_text(typed.path)} is {words}, but is compared with another type"
                    if typed.shape.type == "string" and node.value not in ("eq", "ne"):
                        fix = CONVERT
                    self._note(typed.path, cause, fix)
                elif isinstance(other.value, str) and typed.path:
                    struct = _shape_at(typed.resource, typed.path[:-1])
                    for row in VALUES.get(f"{struct.name}.{typed.path[-1]}", ()):
                        if isinstance(row, Choice):
                            for fault in row.faults(other.value, typed.path):
                                self._note(*fault)


def _entry(typed: _Typed | None) -> _Typed | None:
    if typed is None or typed.shape.type != "list":
        return None
    resource, shape, path = typed
    # A list that an expression made has the path of its entries already.
    is_field = bool(path) and _shape_at(resource, path) is shape
    return _Typed(resource, shape.item, (*path, 0) if is_field else path)


def _shape_at(resource: Resource, path: KeyPath) -> Shape:
    shape = shape_of(resource)
    for step in path:
        shape = shape.item if isinstance(step, int) else shape.child(step)
    return shape
