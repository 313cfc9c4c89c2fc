"""Conditions that an ADMIT rule has without saying so.

After creation, a patch that does not fit an object fails, and the object stays as it is. At
creation the object itself would be refused, or made again by its controller, so the rule passes
over it.
"""

from collections.abc import Collection, Iterator
from typing import Any

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import PATCH, directive_of
from eventrules.kube.objects import Resource, is_pod
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map
from eventrules.planning.owner_safeguards import changed_value, owner_clashes
from eventrules.planning.resource_safeguards import Sizing, SpecPatch

PATCH_FITS = "patch-fits"  # What `explain` and a policy call the requirements.
SYSTEM_NAMESPACE = "kube-system"
_UNFIT = "the patch does not fit this object"
_DISOWNED = "its controller might not recognise it after the patch, so patch the template instead"
_OTHER_CONTAINERS = {"containers": "initContainers", "initContainers": "containers"}
# Types that take exactly one of their fields, apart from those named here.
_ONE_OF: dict[str, Collection[str]] = {
    "core.v1.EnvVar": ("name",),
    "core.v1.EnvVarSource": (),
    "core.v1.LifecycleHandler": (),
    "core.v1.Probe": (
        "failureThreshold",
        "initialDelaySeconds",
        "periodSeconds",
        "successThreshold",
        "terminationGracePeriodSeconds",
        "timeoutSeconds",
    ),
    "core.v1.Volume": ("name",),
}
# Fields that are allowed with only one `type`.
_ONLY_WITH_TYPE = {
    "apps.v1.DeploymentStrategy": ("rollingUpdate", "RollingUpdate"),
    "apps.v1.StatefulSetUpdateStrategy": ("rollingUpdate", "RollingUpdate"),
    "core.v1.AppArmorProfile": ("localhostProfile", "Localhost"),
    "core.v1.SeccompProfile": ("localhostProfile", "Localhost"),
}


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
        if field == "volumes" or _can_be_added(entry)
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


def alternatives(shape: Shape) -> list[str]:
    """The fields of which a value may have only one."""
    common = _ONE_OF.get(shape.name, shape.fields)
    return [key for key in shape.fields if key not in common]


def _of_pod_spec(path: str, spec: Map, added: set[tuple[str, str]]) -> Iterator[str]:
    if spec.get("schedulingGates") and path != "object.spec":  # A pod only goes without the gate.
        yield f"!({path}.nodeName)"
    for field, others in _OTHER_CONTAINERS.items():
        if mounts := _of_removed_volumes(spec):
            others_only = "".join(
                f"name != {name} && " for name, each in _named(spec, field) if _unmounts(each)
            )
            yield f"!({path}.{field}[?{others_only}volumeMounts[?{mounts}]])"
        for name, container in _merged(spec, field):
            is_added = (field, name) in added
            found = f"{path}.{others if is_added else field}[?name == {name}]"
            yield f"!({found})" if is_added else found
            for mounted, _ in _named(container, "volumeMounts"):
                if ("volumes", mounted) not in added:
                    yield f"{path}.volumes[?name == {mounted}]"


def _runtime_class_clashes(spec: Map) -> Iterator[str]:
    """The server has put the class's node selector into the pod's, where it looks like its own."""
    own, selector = "object.spec.runtimeClassName", "object.spec.nodeSelector"
    if "runtimeClassName" in spec:
        has_other = changed_value("object.spec", "runtimeClassName", spec["runtimeClassName"])
        yield f"{has_other} && {selector}"
    for key, value in as_map(spec.get("nodeSelector")).items():
        if value is not None and key != PATCH:
            yield f"{own} && {changed_value(selector, key, value)}"


def _can_be_added(container: Map) -> bool:
    probes = (value for key, value in container.items() if key.endswith("Probe") and value)
    return bool(container.get("image")) and not any(map(_only_tunes, probes))


def _only_tunes(probe: Map) -> bool:
    return all(key in _ONE_OF["core.v1.Probe"] for key in probe)


def _of_removed_volumes(spec: Map) -> str:
    """A test for the mounts that would have no volume, or an empty text."""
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
    """Tests for an object in which the merge would leave fields that exclude each other."""
    if not isinstance(patch, dict) or PATCH in patch or not shape.name:
        return
    yield from _rivals(patch, shape, at)
    if "template" in shape.fields and "selector" in shape.fields:
        yield from _selected_labels(patch, at, is_map=shape.child("selector").type == "map")
    for key in filter(shape.fields.__contains__, patch):
        child = shape.child(key)
        yield from _clashes(patch[key], child, f"{at}{key}.")
        for name, entry in _merged(patch, key) if child.merge_key == "name" else ():
            for test in _clashes(entry, child.item, ""):
                yield f"{at}{key}[?name == {name} && {test}]"


def _rivals(patch: Map, shape: Shape, at: str) -> Iterator[str]:
    choices = alternatives(shape)
    named = [key for key in choices if key in patch]
    if any(patch[key] not in (None, "") for key in named):
        others = [key for key in choices if key not in patch]
        if len(others) > len(named) and "name" in shape.fields:  # A volume has thirty sources.
            yield " && ".join(f"{at}{key} == `null`" for key in named)
        else:
            yield from (f"{at}{key} != `null`" for key in others)
    elif shape.name == "core.v1.Probe" and _only_tunes(patch):
        yield f"{at.removesuffix('.')} == `null`"
    key, its_type = _ONLY_WITH_TYPE.get(shape.name, ("", ""))
    if key and patch.get("type", its_type) != its_type and key not in patch:
        yield f"{at}{key} != `null`"


def _selected_labels(spec: Map, at: str, *, is_map: bool) -> Iterator[str]:
    """A workload's selector must still match its template. A ReplicationController's is a map."""
    selector = as_map(spec.get("selector"))
    selected = selector if is_map else as_map(selector.get("matchLabels"))
    labels = as_map(as_map(spec.get("template")).get("metadata")).get("labels", {})
    if labels is None or directive_of(labels):
        yield f"{at}selector"
        return
    for key in (key for key in as_map(labels) if key not in selected):
        if is_map:
            yield changed_value(f"{at}selector", key, labels[key])
        else:
            yield changed_value(f"{at}selector.matchLabels", key, labels[key])
            yield f"{at}selector.matchExpressions[?key == {as_literal(key)}]"


def _merged(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    is_replaced = "replace" in map(directive_of, as_list(parent.get(field)))
    return iter(()) if is_replaced else _named(parent, field)


def _named(parent: Map, field: str) -> Iterator[tuple[str, Map]]:
    """The list's entries, each with its name as a literal."""
    for entry in map(as_map, as_list(parent.get(field))):
        if isinstance(name := entry.get("name"), str) and not directive_of(entry):
            yield as_literal(name), entry
