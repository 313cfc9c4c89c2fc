"""Lists that a patch replaces where its author would add, or adds to where they would remove."""

from collections.abc import Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import target_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import lone_expression
from eventrules.kube.field_types import Shape, is_custom, shape_of
from eventrules.kube.merge.directives import DELETE_FROM, PATCH, directive_of
from eventrules.kube.merge.lists import ALWAYS_ADDED_TO, spelled_out, with_usual_key
from eventrules.kube.merge.strategies import (
    SAY_WHICH,
    SAY_WHICH_COMPUTED,
    replacements,
    strategy_of,
)
from eventrules.kube.objects import Resource
from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.templates import Entries
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule, Trigger
from eventrules.language.trees import Fault, KeyPath, path_text


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resources = resources_by_name(rule, resolved)
    for index, trigger, origins in target_origins(rule):
        if trigger.kind != "patch" or not isinstance(trigger.body.source, dict):
            continue
        for resource in dict.fromkeys(resources[name] for name in origins):
            reviews = (_replaced, _replaced_by_placeholder, _not_removed)
            found = (fault for review in reviews for fault in review(rule, trigger, resource))
            yield from (f._replace(path=("triggers", index, "patch", *f.path)) for f in found)


def _replaced(rule: Rule, trigger: Trigger, resource: Resource) -> Iterator[Fault]:
    # An ADMIT rule is judged when it is loaded, with no CRD, so it must always say which.
    is_unknown = is_custom(resource) and resource.schema is None and not rule.watch.at_creation
    for each in replacements(None, spelled_out(trigger.body.source), shape_of(resource)):
        is_typed = each.shape.item.type in ("struct", "map")
        if is_typed or any(isinstance(entry, dict) for entry in each.new):
            doubt = ", unless the CRD declares keys for it (--crd or --cluster would tell)"
            yield Fault(each.path, _replaces(each.path) + doubt * is_unknown, SAY_WHICH)


def _replaced_by_placeholder(rule: Rule, trigger: Trigger, resource: Resource) -> Iterator[Fault]:
    target = trigger.target_source
    for path, shape, _ in _fields(trigger.body.source, shape_of(resource), ()):
        name, expression = str(path[-1]), lone_expression(trigger.body.part(*path), rule)
        may_be_list = shape.type in ("list", "any", "unknown")  # Unlike a label named env.
        if expression is None or not may_be_list or _is_merged(name, shape):
            continue
        is_own = any(_after_list(n, target, name) is not None for n in expression.tree.walk())
        may_drop = not is_own or _cuts(expression, target, name)
        holds_maps = shape.type == "list" and shape.item.type in ("struct", "map")
        if may_drop and (holds_maps or with_usual_key(name, shape, []).list_keys):
            yield Fault(path, _replaces(path), SAY_WHICH_COMPUTED)


def _replaces(path: KeyPath) -> str:
    return f"this replaces {path_text(path)}, so it fails where that would drop entries"


def _not_removed(rule: Rule, trigger: Trigger, resource: Resource) -> Iterator[Fault]:
    target = trigger.target_source
    for path, shape, value in _fields(trigger.body.source, shape_of(resource), ()):
        name, expression = str(path[-1]), lone_expression(trigger.body.part(*path), rule)
        if not _is_merged(name, shape):
            continue
        if value == []:
            cause = f"{path_text(path)} is merged, so an empty list removes nothing"
            yield Fault(path, cause, "to remove every entry, write null")
        elif expression and _cuts(expression, target, name):
            cause = f"{path_text(path)} is merged, so a shorter list removes nothing"
            fix = f"name what is to go in `{DELETE_FROM}{name}: [NAME]`"
            if shape.merge_key or name in ALWAYS_ADDED_TO:
                fix = f"give the fields of what is to go in an entry with `{PATCH}: delete`"
            yield Fault(path, cause, fix)


def _is_merged(name: str, shape: Shape) -> bool:
    """Whether no list, however it is given, takes the old one's place."""
    is_list = shape.type == "list" or shape.schema is not None
    return is_list and (shape.merges or name in ALWAYS_ADDED_TO)


def _fields(tree: Any, shape: Shape, path: KeyPath) -> Iterator[tuple[KeyPath, Shape, Any]]:
    """The fields of a patch that meet those of the object."""
    if isinstance(tree, dict) and not (directive_of(tree) or shape.replaces):
        for key, value in tree.items():
            yield (*path, key), shape.child(key), value
            yield from _fields(value, shape.child(key), (*path, key))
    elif isinstance(tree, list):
        name = str(path[-1])
        if strategy_of(name, with_usual_key(name, shape, tree), Entries(tree)).is_by_keys:
            for index, entry in enumerate(tree):
                yield from _fields(entry, shape.item, (*path, index))


def _cuts(expression: Expression, target: str, name: str) -> bool:
    """Whether it takes the target's own list of this name, and leaves entries out."""
    for node in expression.tree.walk():
        if node.kind == "call" and node.value == "difference":
            if any(_after_list(each, target, name) is not None for each in node.children[0].walk()):
                return True
        elif any(
            step.kind in ("filter", "slice") for step in _after_list(node, target, name) or ()
        ):
            return True
    return False


def _after_list(node: SyntaxNode, target: str, name: str) -> tuple[SyntaxNode, ...] | None:
    """For a path from the target to its list of this name, the steps that follow."""
    steps = [(step.kind, step.value) for step in node.steps]
    if steps[:1] != [("name", target)] or ("field", name) not in steps:
        return None
    return node.steps[steps.index(("field", name)) + 1 :]
