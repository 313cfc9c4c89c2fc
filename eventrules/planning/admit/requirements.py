"""What an object must meet for an ADMIT rule's patches to fit it.

After creation, a patch that does not fit an object fails, and the object stays as it is. At
creation the object itself would be refused, or made again by its controller, so the rule passes
over it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_map
from eventrules.kube.merge.directives import PATCH
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.constraints import changed_value
from eventrules.kube.validation.resources import CONTAINER_LISTS, Sizing, SpecPatch
from eventrules.kube.validation.table import RELATIONS
from eventrules.language.expressions.computed import as_operand
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import Map
from eventrules.planning.admit import amounts, pods
from eventrules.planning.admit.owners import owner_clashes
from eventrules.planning.admit.patches import AdmitPatch, OwnName, pod_specs
from eventrules.planning.admit.values import formatted_values

PATCH_FITS = "patch-fits"  # What `explain` and a policy call the requirements.
SYSTEM_NAMESPACE = "kube-system"
NAME_IN_TEXT = re.compile(r"\$\.(\w+)")
_UNFIT = "the patch does not fit this object"
_INVALID = "a computed value does not fit its field"
_DISOWNED = "its controller might not recognise it after the patch, so patch the template instead"


class PatchRequirement(NamedTuple):
    """A test of the object, or of each `item` at a path. It may use the patches' names."""

    text: str
    why: str = _UNFIT  # The reason for skipping an object that fails it.
    items: tuple[SyntaxNode, ...] = ()
    patch: AdmitPatch | None = None  # It counts only where this acts.
    words: str = ""  # What to show in place of a test that is hard to read.

    @property
    def expression(self) -> Expression:
        return compile_expression(self.text, ["object", ITEM, *NAME_IN_TEXT.findall(self.text)])


def spares_system_namespace(rule: Rule) -> bool:
    return rule.watch.at_creation and SYSTEM_NAMESPACE not in rule.watch.namespaces


def literal_sizing(patches: list[AdmitPatch], resource: Resource) -> Sizing:
    """Of no patch at all, unless each is literal."""
    specs = pod_specs(patches, resource) if all(each.is_literal for each in patches) else ()
    return Sizing([SpecPatch(each.path, each.spec, each.written) for each in specs])


def requirements(patches: list[AdmitPatch], resource: Resource) -> list[PatchRequirement]:
    """What an object must meet for the patches to leave it valid, and its controller's.

    All but `Sizing.totals`, which are beyond what a rule's own conditions can say in a policy.
    Raises LanguageError where no test would do.
    """
    specs, shape = pod_specs(patches, resource), shape_of(resource)
    is_literal = all(each.is_literal for each in patches)
    found: list[PatchRequirement] = []

    def add(patch: AdmitPatch, texts: Iterable[str], why: str = _UNFIT, words: str = "") -> None:
        where = None if patch.is_literal else patch
        found.extend(PatchRequirement(text, why, patch.items, where, words) for text in texts)

    for patch in patches:
        for value in formatted_values(patch, shape):
            add(patch, [value.test], _INVALID, value.words)
    for each in specs:
        add(each.patch, pods.spec_tests(each, specs))
        if not is_literal:
            add(each.patch, pods.computed_spec_tests(each, specs))
            for text, words in pods.order_tests(each, specs):
                add(each.patch, [text], words=words)
    found += map(PatchRequirement, literal_sizing(patches, resource).requirements())
    for field in CONTAINER_LISTS if specs and not is_literal else ():
        items = compile_expression(f"{specs[0].path}.{field}", ["object"]).tree.steps
        for text, words in amounts.container_tests(specs, field):
            found.append(PatchRequirement(text, items=items, words=words))
    for patch in patches:
        clashes = list(_clashes(patch.body, shape, "object."))
        if is_pod(resource):
            clashes += _runtime_class_clashes(as_map(patch.body.get("spec")))
        add(patch, (f"!({each})" for each in clashes))
    for patch in patches:
        add(patch, (f"!({each})" for each in owner_clashes(patch.body, resource)), _DISOWNED)
    return list(dict.fromkeys(found))


def _runtime_class_clashes(spec: Map) -> Iterator[str]:
    """The server has put the class's node selector into the pod's, where it looks like its own."""
    own, selector = "object.spec.runtimeClassName", "object.spec.nodeSelector"
    if "runtimeClassName" in spec:
        has_other = changed_value("object.spec", "runtimeClassName", spec["runtimeClassName"])
        yield f"{has_other} && {selector}"
    for key, value in as_map(spec.get("nodeSelector")).items():
        if value is not None and key != PATCH:
            yield f"{own} && {changed_value(selector, key, value)}"


def _clashes(patch: Any, shape: Shape, at: str) -> Iterator[str]:
    """Tests for an object in which the merge would break one of the table's relations."""
    if not isinstance(patch, dict) or PATCH in patch or not shape.name:
        return
    for row in RELATIONS.get(shape.name, ()):
        yield from row.clashes(patch, shape, at)
    # The object, and some structs, are always there. `spec_tests` looks for a container.
    is_there = at in ("", "object.", f"{ITEM}.") or shape.zero_is_absent
    if not is_there and pods.is_lacking(patch, shape):
        yield f"{at.removesuffix('.')} == `null`"
    for key in filter(shape.fields.__contains__, patch):
        child = shape.child(key)
        yield from _clashes(patch[key], child, f"{at}{key}.")
        for name, entry in pods.merged_entries(patch, key, child.merge_key):
            if isinstance(name, OwnName):
                yield from _clashes(entry, child.item, f"{ITEM}.")
                continue
            for test in _clashes(entry, child.item, ""):
                yield f"{at}{key}[?{child.merge_key} == {as_operand(name)} && {test}]"
