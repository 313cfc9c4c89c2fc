"""Triggers that are lost if the engine stops after an earlier one has ended the match."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED, target_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import expressions_in
from eventrules.analysis.warnings.changes import changes_of, leaves
from eventrules.kube.json import is_template
from eventrules.kube.objects import Resource
from eventrules.language.expressions.templates import Template
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule, Trigger
from eventrules.language.trees import Fault, FieldPath, path_text
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach

_LABELS = ("metadata", "labels")


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    if all(event.is_change for event in rule.watch.events):
        return
    watched, read = resources_by_name(rule, resolved)[WATCHED], set(_read_by_filter(rule))
    for index, trigger, origins in target_origins(rule):
        if origins != [WATCHED] or not _has_later_triggers(rule, index):
            continue
        if KINDS[trigger.kind].removes:
            ending = "removes the watched object"
        elif changed := _ending_change(rule, trigger, watched, read):
            ending = f"changes {path_text(changed)}, which can end the match"
        else:
            continue
        cause = f"this {ending}: the triggers after it are lost if the engine stops in between"
        yield Fault(("triggers", index), cause, "make it the last trigger")


def _has_later_triggers(rule: Rule, index: int) -> bool:
    """A log line is no loss, and two triggers that each have a `when` may be alternatives."""
    is_branch = rule.triggers[index].when
    return any(
        KINDS[later.kind].reach is not Reach.LOG and not (is_branch and later.when)
        for later in rule.triggers[index + 1 :]
    )


def _ending_change(
    rule: Rule, trigger: Trigger, watched: Resource, read: set[FieldPath]
) -> FieldPath:
    for change in changes_of(trigger, watched):
        for path, value in leaves(change.tree):
            is_read = any(all(a == b for a, b in zip(path, each, strict=False)) for each in read)
            if is_read or _unselects(rule, path, value):
                return path
    return ()


def _unselects(rule: Rule, path: FieldPath, value: Any) -> bool:
    if rule.filter.labels is None or path[:2] != _LABELS or len(path) != 3:
        return False
    needs = (each for each in rule.filter.labels.requirements if each.key == path[2])
    return any(is_template(value) or not need.matches({need.key: value}) for need in needs)


def _read_by_filter(rule: Rule) -> Iterator[FieldPath]:
    chosen = rule.filter
    for field in chosen.fields.requirements if chosen.fields else ():
        yield tuple(field.path.split("."))
    own = [each for path, each in expressions_in(rule) if path[0] == "filter"]
    entries = rule.entries_used_by(own, through_lookups=False).values()
    in_values = (each for one in entries if isinstance(one, Template) for each in one.expressions)
    for expression in (*own, *in_values):
        yield from _object_paths(expression.tree)


def _object_paths(node: SyntaxNode) -> Iterator[FieldPath]:
    if node.kind == "call" and node.value == "lookup" and node.children[1].kind == "literal":
        yield from (
            (*path, str(node.children[1].value)) for path in _object_paths(node.children[0])
        )
        return
    for at, step in enumerate(node.steps):
        if (step.kind, step.value) == ("name", WATCHED):
            fields = takewhile(lambda each: each.kind == "field", node.steps[at + 1 :])
            yield tuple(field.value for field in fields)
        elif step.kind == "call" and step is not node:
            yield from _object_paths(step)
        else:
            yield from (path for child in step.children for path in _object_paths(child))
