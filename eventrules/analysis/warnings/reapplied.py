"""Immutable fields that an ADMIT rule sets, so that the object's manifest no longer applies."""

from collections.abc import Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.warnings.changes import leaves
from eventrules.kube.creation import as_created
from eventrules.kube.diff import value_at
from eventrules.kube.objects import Located, Resource
from eventrules.kube.validation.table import Fixed, fixed_fields
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault, FieldPath


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    if not rule.watch.at_creation:
        return
    resource = resources_by_name(rule, resolved)[WATCHED]
    for index, trigger in enumerate(rule.triggers):
        tests = tests_before(rule, index)
        if any(keys_of(each)[:2] == ("metadata", "ownerReferences") for each in tests):
            continue  # A controller made it, and nobody applies it.
        unset = [path for each in tests if (path := _found_unset(each, resource))]
        if unset and trigger.for_each:
            continue  # It is a default for each item.
        written = [path for path, _ in leaves(trigger.body.source)]
        at_risk = [path for path in written if not any(_is_in(path, each) for each in unset)]
        for dotted in fixed_fields(resource, *Fixed):
            field = tuple(dotted.split("."))
            if any(_is_in(path, field) for path in at_risk):
                cause = (
                    f"{dotted} of {resource} is immutable, so a manifest that gives another value"
                    " here fails when it is applied again"
                )
                fix = "set it in the manifest, or only where it is missing, with `when: '!(PATH)'`"
                if dotted == "spec.template":  # A Job's.
                    fix = "write the rule on the pods, with `labels: batch.kubernetes.io/job-name`"
                yield Fault(("triggers", index, "patch", *field), cause, fix)


def tests_before(rule: Rule, index: int) -> list[SyntaxNode]:
    """What holds whenever that trigger acts."""
    conditions = (*rule.filter.when, *rule.triggers[index].when)
    return [each for when in conditions for each in conjuncts(when.tree)]


def conjuncts(node: SyntaxNode) -> list[SyntaxNode]:
    if node.kind != "and":
        return [node]
    return [each for child in node.children for each in conjuncts(child)]


def _found_unset(test: SyntaxNode, resource: Resource) -> FieldPath:
    """The field that the test wants to be missing, or to have its default."""
    if test.kind == "not" and _is_path(test.children[0]):
        return keys_of(test.children[0])
    if (test.kind, test.value) == ("compare", "eq"):
        field, wanted = test.children
        if _is_path(field) and wanted.kind == "literal":
            return (
                keys_of(field) if wanted.value in (None, _default(resource, keys_of(field))) else ()
            )
    return ()


def _default(resource: Resource, path: FieldPath) -> Any:
    empty: Any = None
    for key in reversed(path):
        empty = {key: empty}
    return value_at(as_created(Located(resource, empty | {"metadata": {}})).object, path)


def _is_path(node: SyntaxNode) -> bool:
    return 0 < len(keys_of(node)) == len(node.steps) - 1


def keys_of(node: SyntaxNode) -> FieldPath:
    return tuple(step.value for step in node.steps if step.kind == "field")


def _is_in(path: FieldPath, field: FieldPath) -> bool:
    return path[: len(field)] == field
