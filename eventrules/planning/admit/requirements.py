"""What an object must meet for an ADMIT rule's patches to fit it.

After creation, a patch that does not fit an object fails, and the object stays as it is. At
creation the object itself would be refused, or made again by its controller, so the rule passes
over it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import PATCH, directive_of
from eventrules.kube.merge.env_order import used_by
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.constraints import changed_value
from eventrules.kube.validation.resources import Sizing, SpecPatch
from eventrules.kube.validation.table import RELATIONS
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, as_operand
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.tree import SyntaxNode
from eventrules.language.rules.rule import Rule
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import Map
from eventrules.planning.admit import amounts
from eventrules.planning.admit.owners import owner_clashes
from eventrules.planning.admit.patches import AdmitPatch, OwnName, PodSpecPatch, pod_specs
from eventrules.planning.admit.values import formatted_values

PATCH_FITS = "patch-fits"  # What `explain` and a policy call the requirements.
SYSTEM_NAMESPACE = "kube-system"
NAME_IN_TEXT = re.compile(r"\$\.(\w+)")
_UNFIT = "the patch does not fit this object"
_INVALID = "a computed value does not fit its field"
_DISOWNED = "its controller might not recognise it after the patch, so patch the template instead"
_CONTAINER = Shape("struct", "core.v1.Container")
_OTHER_CONTAINERS = {"containers": "initContainers", "initContainers": "containers"}
_ONLY_IN_SIDECARS = ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
_ON_WINDOWS = ("runAsNonRoot", "windowsOptions")  # Of a security context.


class Requirement(NamedTuple):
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


def requirements(patches: list[AdmitPatch], resource: Resource) -> list[Requirement]:
    """What an object must meet for the patches to leave it valid, and its controller's.

    All but `Sizing.totals`, which are beyond what a rule's own conditions can say in a policy.
    Raises LanguageError where no test would do.
    """
    specs, shape = pod_specs(patches, resource), shape_of(resource)
    is_literal = all(each.is_literal for each in patches)
    found: list[Requirement] = []

    def add(patch: AdmitPatch, texts: Iterable[str], why: str = _UNFIT, words: str = "") -> None:
        where = None if patch.is_literal else patch
        found.extend(Requirement(text, why, patch.items, where, words) for text in texts)

    for patch in patches:
        for value in formatted_values(patch, shape):
            add(patch, [value.test], _INVALID, value.words)
    for each in specs:
        add(each.patch, _of_pod_spec(each, specs))
        if not is_literal:
            add(each.patch, _of_computed_pod_spec(each, specs))
    found += map(Requirement, literal_sizing(patches, resource).requirements())
    for field in _OTHER_CONTAINERS if specs and not is_literal else ():
        items = compile_expression(f"{specs[0].path}.{field}", ["object"]).tree.steps
        for text, words in amounts.container_tests(specs, field):
            found.append(Requirement(text, items=items, words=words))
    for patch in patches:
        clashes = list(_clashes(patch.body, shape, "object."))
        clashes += (
            _runtime_class_clashes(as_map(patch.body.get("spec"))) if is_pod(resource) else ()
        )
        add(patch, (f"!({each})" for each in clashes))
    for patch in patches:
        add(patch, (f"!({each})" for each in owner_clashes(patch.body, resource)), _DISOWNED)
    return list(dict.fromkeys(found))


def is_complete(patch: Map, shape: Shape) -> bool:
    """Whether it can be added to an object that lacks it."""
    sure = {k: v for k, v in patch.items() if not (isinstance(v, Computed) and v.is_optional)}
    parts = ((part, shape.child(key)) for key, part in patch.items() if as_map(part))
    return not _is_lacking(sure, shape) and all(is_complete(*each) for each in parts)


def _of_pod_spec(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[str]:
    path, spec = own.path, own.spec
    if spec.get("schedulingGates") and path != "object.spec":  # A pod only goes without the gate.
        yield f"!({path}.nodeName)"
    removed = _of_removed_volumes(spec)
    stays = f" && !({removed})" if removed else ""
    contexts = [spec.get("securityContext")]
    for field, others in _OTHER_CONTAINERS.items():
        if removed:
            unmounted = (name for name, each in _named(spec, field) if _unmounts(each))
            others_only = "".join(f"name != {as_operand(name)} && " for name in unmounted)
            yield f"!({path}.{field}[?{others_only}volumeMounts[?{removed}]])"
        for name, container in _merged(spec, field):
            contexts.append(container.get("securityContext"))
            is_added = any(_adds(each.spec, field, name) for each in _sure_beside(own, specs))
            found = f"{path}.{others if is_added else field}[?name == {as_operand(name)}]"
            if not isinstance(name, OwnName):
                yield f"!({found})" if is_added else found
            needs_sidecar = field == "initContainers" and "restartPolicy" not in container
            if needs_sidecar and any(map(container.get, _ONLY_IN_SIDECARS)):
                yield _in_entry(f"{path}.{field}", name, "{at}restartPolicy == 'Always'")
            for mounted, _ in _named(container, "volumeMounts"):
                yield from _has_volume(mounted, stays, own, specs)
    if any(v is not None and k not in _ON_WINDOWS for c in contexts for k, v in as_map(c).items()):
        yield f"{path}.os.name != 'windows'"


def _has_volume(
    name: str, stays: str, own: PodSpecPatch, specs: list[PodSpecPatch]
) -> Iterator[str]:
    if not any(_adds(each.spec, "volumes", name) for each in _sure_beside(own, specs)):
        in_step = (each for each in specs if _spelled(each.patch) in ((), _spelled(own.patch)))
        guards = [f"$.{e.patch.guard}" for e in in_step if _adds(e.spec, "volumes", name)]
        yield " || ".join([*guards, f"{own.path}.volumes[?name == {as_operand(name)}{stays}]"])


def _sure_beside(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[PodSpecPatch]:
    """Those that act wherever this one does."""
    for each in specs:
        is_in_step = _spelled(each.patch) in ((), _spelled(own.patch))
        if each is own or (is_in_step and not each.patch.when):
            yield each


def _spelled(patch: AdmitPatch) -> tuple[Any, ...]:
    return tuple(step.value for step in patch.items)


def _adds(spec: Map, field: str, name: str) -> bool:
    entries = (entry for each, entry in _named(spec, field) if each == name)
    return any(field == "volumes" or is_complete(entry, _CONTAINER) for entry in entries)


def _of_computed_pod_spec(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[str]:
    for field in _OTHER_CONTAINERS:
        for container, written in own.containers(field):
            name = container["name"]
            if not isinstance(name, OwnName) and is_complete(container, _CONTAINER):
                yield from amounts.new_container_tests(own.path, container, written)
            others = (each for each in specs if each is not own)
            if container.get("volumeMounts") and any(_of_removed_volumes(e.spec) for e in others):
                cause = "another trigger may remove the volume that this mounts"
                raise LanguageError(cause, "do both in one trigger", (*written, "volumeMounts"))
            for variable in map(as_map, as_list(container.get("env"))):
                yield from _can_go_last(variable, f"{own.path}.{field}", name)


def _can_go_last(variable: Map, containers: str, container: str) -> Iterator[str]:
    """One mutation cannot move variables, so one that uses others must be new and unused."""
    value, name = variable.get("value"), as_operand(variable.get("name"))
    if used_by(variable) or isinstance(value, Computed):
        is_placed = f"name == {name} || contains(value || '', concat('$(', {name}, ')'))"
        test = _in_entry(containers, container, f"{{at}}env[?{is_placed}]")
        uses_others = "" if used_by(variable) else f"contains({as_operand(value)} || '', '$(') && "
        yield f"!({uses_others}{test})"


def _in_entry(entries: str, name: str, test: str) -> str:
    """The test's paths begin with `{at}`."""
    if isinstance(name, OwnName):
        return test.replace("{at}", f"{ITEM}.", 1)
    return f"{entries}[?name == {as_operand(name)} && {test.replace('{at}', '', 1)}]"


def _runtime_class_clashes(spec: Map) -> Iterator[str]:
    """The server has put the class's node selector into the pod's, where it looks like its own."""
    own, selector = "object.spec.runtimeClassName", "object.spec.nodeSelector"
    if "runtimeClassName" in spec:
        has_other = changed_value("object.spec", "runtimeClassName", spec["runtimeClassName"])
        yield f"{has_other} && {selector}"
    for key, value in as_map(spec.get("nodeSelector")).items():
        if value is not None and key != PATCH:
            yield f"{own} && {changed_value(selector, key, value)}"


def _is_lacking(patch: Map, shape: Shape) -> bool:
    return any(row.is_lacking(patch) for row in RELATIONS.get(shape.name, ()))


def _of_removed_volumes(spec: Map) -> str:
    """A test for the volumes that the patch removes, and for their mounts, or an empty text."""
    entries = as_list(spec.get("volumes"))
    kept = [name for name, _ in _named(spec, "volumes")]
    if spec.get("volumes", ()) is None or "replace" in map(directive_of, entries):
        return " && ".join(f"name != {as_operand(name)}" for name in kept) or "name"
    deleted = (each.get("name") for each in entries if directive_of(each) == "delete")
    return " || ".join(f"name == {as_operand(name)}" for name in deleted if name not in kept)


def _unmounts(container: Map) -> bool:
    mounts = container.get("volumeMounts", ())
    return mounts is None or bool({"delete", "replace"} & set(map(directive_of, as_list(mounts))))


def _clashes(patch: Any, shape: Shape, at: str) -> Iterator[str]:
    """Tests for an object in which the merge would break one of the table's relations."""
    if not isinstance(patch, dict) or PATCH in patch or not shape.name:
        return
    for row in RELATIONS.get(shape.name, ()):
        yield from row.clashes(patch, shape, at)
    # The object, and some structs, are always there. `_of_pod_spec` looks for a container.
    if (
        at not in ("", "object.", f"{ITEM}.")
        and not shape.zero_is_absent
        and _is_lacking(patch, shape)
    ):
        yield f"{at.removesuffix('.')} == `null`"
    for key in filter(shape.fields.__contains__, patch):
        child = shape.child(key)
        yield from _clashes(patch[key], child, f"{at}{key}.")
        for name, entry in _merged(patch, key) if child.merge_key == "name" else ():
            if isinstance(name, OwnName):
                yield from _clashes(entry, child.item, f"{ITEM}.")
                continue
            for test in _clashes(entry, child.item, ""):
                yield f"{at}{key}[?name == {as_operand(name)} && {test}]"


def _merged(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    is_replaced = "replace" in map(directive_of, as_list(parent.get(field)))
    return iter(()) if is_replaced else _named(parent, field)


def _named(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    """The list's entries, each with its name."""
    for entry in map(as_map, as_list(parent.get(field))):
        if isinstance(name := entry.get("name"), str) and not directive_of(entry):
            yield name, entry
