"""What an object must meet for an ADMIT rule's patches to fit it.

After creation, a patch that does not fit an object fails, and the object stays as it is. At
creation the object itself would be refused, or made again by its controller, so the rule passes
over it.
"""

from collections.abc import Iterator
from typing import Any

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import PATCH, directive_of
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.constraints import changed_value
from eventrules.kube.validation.resources import Sizing, SpecPatch
from eventrules.kube.validation.table import RELATIONS
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map
from eventrules.planning.admit.owners import owner_clashes

PATCH_FITS = "patch-fits"  # What `explain` and a policy call the requirements.
SYSTEM_NAMESPACE = "kube-system"
_UNFIT = "the patch does not fit this object"
_DISOWNED = "its controller might not recognise it after the patch, so patch the template instead"
_CONTAINER = Shape("struct", "core.v1.Container")
_OTHER_CONTAINERS = {"containers": "initContainers", "initContainers": "containers"}


def spares_system_namespace(rule: Rule) -> bool:
    return rule.watch.at_creation and SYSTEM_NAMESPACE not in rule.watch.namespaces


def requirements(rule: Rule, resource: Resource) -> list[tuple[Expression, str]]:
    """What an object must meet for the patches to leave it valid, and its controller's.

    Each comes with the reason for skipping an object that does not.
    """
    if not rule.watch.at_creation:
        return []
    texts = *plain_requirements(rule, resource), *Sizing(pod_specs(rule, resource)).totals()
    of_owner = set(_owner_requirements(rule, resource))
    return [
        (compile_expression(text, ["object"]), _DISOWNED if text in of_owner else _UNFIT)
        for text in map(str, texts)
    ]


def plain_requirements(rule: Rule, resource: Resource) -> list[str]:
    """All but the totals, which are beyond what a rule's own conditions can say in a policy."""
    specs = pod_specs(rule, resource)
    added = {
        (field, name)
        for each in specs
        for field in ("volumes", *_OTHER_CONTAINERS)
        for name, entry in _named(each.spec, field)
        if field == "volumes" or _is_complete(entry, _CONTAINER)
    }
    texts = [text for each in specs for text in _of_pod_spec(each.path, each.spec, added)]
    texts += Sizing(specs).requirements()
    for trigger in rule.triggers:
        patch = as_map(trigger.body.source)
        clashes = list(_clashes(patch, shape_of(resource), "object."))
        clashes += _runtime_class_clashes(as_map(patch.get("spec"))) if is_pod(resource) else ()
        texts += (f"!({each})" for each in clashes)
    return list(dict.fromkeys([*texts, *_owner_requirements(rule, resource)]))


def _owner_requirements(rule: Rule, resource: Resource) -> Iterator[str]:
    for trigger in rule.triggers:
        yield from (f"!({each})" for each in owner_clashes(as_map(trigger.body.source), resource))


def pod_specs(rule: Rule, resource: Resource) -> list[SpecPatch]:
    def found(patch: Any, shape: Shape, path: str, written: KeyPath) -> Iterator[SpecPatch]:
        if shape.name == "core.v1.PodSpec":
            yield SpecPatch(path, as_map(patch), written)
        for key in filter(shape.fields.__contains__, as_map(patch)):
            yield from found(patch[key], shape.child(key), f"{path}.{key}", (*written, key))

    return [
        each
        for at, trigger in enumerate(rule.triggers)
        for each in found(
            trigger.body.source, shape_of(resource), "object", ("triggers", at, "patch")
        )
    ]


def _of_pod_spec(path: str, spec: Map, added: set[tuple[str, str]]) -> Iterator[str]:
    if spec.get("schedulingGates") and path != "object.spec":  # A pod only goes without the gate.
        yield f"!({path}.nodeName)"
    removed = _of_removed_volumes(spec)
    stays = f" && !({removed})" if removed else ""
    for field, others in _OTHER_CONTAINERS.items():
        if removed:
            others_only = "".join(
                f"name != {name} && " for name, each in _named(spec, field) if _unmounts(each)
            )
            yield f"!({path}.{field}[?{others_only}volumeMounts[?{removed}]])"
        for name, container in _merged(spec, field):
            is_added = (field, name) in added
            found = f"{path}.{others if is_added else field}[?name == {name}]"
            yield f"!({found})" if is_added else found
            for mounted, _ in _named(container, "volumeMounts"):
                if ("volumes", mounted) not in added:
                    yield f"{path}.volumes[?name == {mounted}{stays}]"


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


def _is_complete(patch: Map, shape: Shape) -> bool:
    """Whether it can be added to an object that lacks it."""
    parts = ((part, shape.child(key)) for key, part in patch.items() if as_map(part))
    return not _is_lacking(patch, shape) and all(_is_complete(*each) for each in parts)


def _of_removed_volumes(spec: Map) -> str:
    """A test for the volumes that the patch removes, and for their mounts, or an empty text."""
    entries = as_list(spec.get("volumes"))
    kept = [name for name, _ in _named(spec, "volumes")]
    if spec.get("volumes", ()) is None or "replace" in map(directive_of, entries):
        return " && ".join(f"name != {name}" for name in kept) or "name"
    deleted = (as_literal(each.get("name")) for each in entries if directive_of(each) == "delete")
    return " || ".join(f"name == {name}" for name in deleted if name not in kept)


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
    if at not in ("", "object.") and not shape.zero_is_absent and _is_lacking(patch, shape):
        yield f"{at.removesuffix('.')} == `null`"
    for key in filter(shape.fields.__contains__, patch):
        child = shape.child(key)
        yield from _clashes(patch[key], child, f"{at}{key}.")
        for name, entry in _merged(patch, key) if child.merge_key == "name" else ():
            for test in _clashes(entry, child.item, ""):
                yield f"{at}{key}[?name == {name} && {test}]"


def _merged(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    is_replaced = "replace" in map(directive_of, as_list(parent.get(field)))
    return iter(()) if is_replaced else _named(parent, field)


def _named(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    """The list's entries, each with its name as a literal."""
    for entry in map(as_map, as_list(parent.get(field))):
        if isinstance(name := entry.get("name"), str) and not directive_of(entry):
            yield as_literal(name), entry
