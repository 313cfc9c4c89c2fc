"""Labels for which an ADMIT rule skips the objects that a controller made.

A rule that only adds labels gets no warning: most objects lack them, and nothing else is lost.
"""

from collections.abc import Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.warnings.changes import leaves
from eventrules.analysis.warnings.reapplied import keys_of, tests_before
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule
from eventrules.language.selectors import Operator
from eventrules.language.trees import Fault, KeyPath

_USUALLY_OWNED = ("jobs.batch", "pods", "replicasets.apps")
_LABELS = ("metadata", "labels")
_IN_TEMPLATE = (
    "change the label in the workload's template; or if the rule is not meant for those, add"
    " `when: '!(object.metadata.ownerReferences[?controller])'`"
)


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    if not rule.watch.at_creation:
        return
    resource = resources_by_name(rule, resolved).get(WATCHED)
    if str(resource) not in _USUALLY_OWNED:
        return
    written = [
        (index, path, value)
        for index, trigger in enumerate(rule.triggers)
        for path, value in leaves(trigger.body.source)
    ]
    does_more = any(path[:2] != _LABELS for _, path, _ in written)
    skips = f"the rule skips {resource} that a controller made"
    for index, path, value in (each for each in written if each[1][:2] == _LABELS):
        place: KeyPath = ("triggers", index, "patch", *path)
        tests = tests_before(rule, index)
        if any(map(_excludes_owned, tests)):
            continue
        if path == _LABELS:
            yield Fault(place, f"{skips}, since this replaces their labels", _IN_TEMPLATE)
            continue
        key = path[2]
        differs = _filter_says_differs(rule, tests, key, value)
        if differs or (differs is None and value is None):
            cause = f"{skips}, where this would change or remove their label {key}"
            yield Fault(place, cause, _IN_TEMPLATE)
        elif differs is None and does_more:
            cause = f"{skips} with another value for {key}, so they miss the rest of the patch too"
            fix = f"set the label in a rule of its own, or add `labels: '!{key}'` to the filter"
            yield Fault(place, cause, fix)


def _excludes_owned(test: SyntaxNode) -> bool:
    if test.kind != "not":
        return False
    names = [node.value for node in test.walk() if node.kind == "field"]
    return names in (["metadata", "ownerReferences"], ["metadata", "ownerReferences", "controller"])


def _filter_says_differs(rule: Rule, tests: list[SyntaxNode], key: str, value: Any) -> bool | None:
    """Whether it asks for objects whose label the patch would change. None: it does not say."""
    needs = rule.filter.labels.requirements if rule.filter.labels else ()
    found = [
        each.operator is not Operator.ABSENT and each.values != (value,)
        for each in needs
        if each.key == key and each.operator is not Operator.NOT_IN
    ]
    path = (*_LABELS, key)
    for test in tests:
        if not any(keys_of(node) == path for node in test.walk()) or test.value == "ne":
            continue
        if (test.kind, test.value) == ("compare", "eq"):
            literals = [each.value for each in test.children if each.kind == "literal"]
            found.append(any(each not in (None, "", value) for each in literals))
        else:
            found.append(keys_of(test) == path)
    return all(found) if found else None
