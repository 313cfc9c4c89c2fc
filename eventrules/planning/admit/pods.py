"""Tests that a pod, or a template, must pass for a patch of its spec to fit it."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from eventrules.kube.diff import value_at
from eventrules.kube.field_types import Shape
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.merge.env_order import used_by
from eventrules.kube.validation.table import RELATIONS
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, as_operand, may_be_equal
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import Map
from eventrules.planning.admit import amounts
from eventrules.planning.admit.patches import OwnName, PodSpecPatch

CONTAINER = Shape("struct", "core.v1.Container")
_OTHER_CONTAINERS = {"containers": "initContainers", "initContainers": "containers"}
_ONLY_IN_SIDECARS = ("lifecycle", "livenessProbe", "readinessProbe", "startupProbe")
_GRACE = "terminationGracePeriodSeconds"
_ON_WINDOWS = ("runAsNonRoot", "windowsOptions")  # Of a security context.


def spec_tests(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[str]:
    path, spec = own.path, own.spec
    if spec.get("schedulingGates") and path != "object.spec":  # A pod only goes without the gate.
        yield f"!({path}.nodeName)"
    removed = _of_removed_volumes(spec)
    contexts = [spec.get("securityContext")]
    for field, others in _OTHER_CONTAINERS.items():
        if removed:
            yield from _unmounted(removed, spec, f"{path}.{field}", field)
        for name, container in merged_entries(spec, field):
            contexts.append(container.get("securityContext"))
            is_added = any(_adds(each.spec, field, name) for each in _sure_beside(own, specs))
            found = f"{path}.{others if is_added else field}[?name == {as_operand(name)}]"
            if not isinstance(name, OwnName):
                yield f"!({found})" if is_added else found
            if field == "initContainers":
                yield from _probes_in_sidecars(container, f"{path}.{field}")
            yield from _ports_are_free(container, path, field)
            for mounted, _ in _named(container, "volumeMounts"):
                yield from _has_volume(mounted, removed, own, specs)
    if any(v is not None and k not in _ON_WINDOWS for c in contexts for k, v in as_map(c).items()):
        yield f"{path}.os.name != 'windows'"
    yield from _sleeps_fit(own)


def computed_spec_tests(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[str]:
    """Those that only a rule which depends on the object needs. Raises LanguageError."""
    removes_volumes = any(_of_removed_volumes(each.spec) for each in specs if each is not own)
    for field in _OTHER_CONTAINERS:
        for container, written in own.containers(field):
            if not isinstance(container["name"], OwnName) and is_complete(container, CONTAINER):
                yield from amounts.new_container_tests(own.path, container, written)
            if removes_volumes and any(_named(container, "volumeMounts")):
                cause = "another trigger may remove the volume that this mounts"
                raise LanguageError(cause, "do both in one trigger", (*written, "volumeMounts"))
            ports = map(as_map, as_list(container.get("ports")))
            if isinstance(container["name"], Computed) and any(p.get("hostPort") for p in ports):
                cause = "two containers could get the same hostPort"
                raise LanguageError(cause, "name one container", (*written, "ports"))


def order_tests(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[tuple[str, str]]:
    """For a rule that depends on the object, each with its words."""
    every = [variable for each in specs for _, _, variable in _variables(each)]
    for containers, name, variable in _variables(own):
        words = f"{variable['name']} can come after the variables that it uses, with none moved"
        yield from ((test, words) for test in _can_go_last(variable, containers, name, every))


def is_complete(patch: Map, shape: Shape) -> bool:
    """Whether it can be added to an object that lacks it."""
    sure = {k: v for k, v in patch.items() if not (isinstance(v, Computed) and v.is_optional)}
    parts = ((part, shape.child(key)) for key, part in patch.items() if as_map(part))
    return not is_lacking(sure, shape) and all(is_complete(*each) for each in parts)


def is_lacking(patch: Map, shape: Shape) -> bool:
    return any(row.is_lacking(patch) for row in RELATIONS.get(shape.name, ()))


def merged_entries(parent: Map, field: str, key: str = "name") -> Iterator[tuple[str, Map]]:
    """Those that meet the object's, each with its key."""
    is_replaced = "replace" in map(directive_of, as_list(parent.get(field)))
    return iter(()) if is_replaced else _named(parent, field, key)


def _named(parent: Map, field: str, key: str = "name") -> Iterator[tuple[str, Map]]:
    for entry in map(as_map, as_list(parent.get(field))):
        if isinstance(name := entry.get(key), str) and not directive_of(entry):
            yield name, entry


def _in_container(containers: str, name: str, test: str) -> str:
    """The test is a path from the container, or compares one."""
    if isinstance(name, OwnName):
        return f"{ITEM}.{test}"
    return f"{containers}[?name == {as_operand(name)} && {test}]"


def _probes_in_sidecars(container: Map, containers: str) -> Iterator[str]:
    name = container["name"]
    if "restartPolicy" not in container and any(map(container.get, _ONLY_IN_SIDECARS)):
        yield _in_container(containers, name, "restartPolicy == 'Always'")
    elif container.get("restartPolicy", "Always") != "Always":
        kept = (key for key in _ONLY_IN_SIDECARS if key not in container)
        yield from (f"!({_in_container(containers, name, key)})" for key in kept)


def _ports_are_free(container: Map, path: str, field: str) -> Iterator[str]:
    """With `hostNetwork`, each container's port is the node's too."""
    name, ports = container["name"], map(as_map, as_list(container.get("ports")))
    others = f"{path}.{field}[?name != {as_operand(name)}"
    for port in (each for each in ports if not directive_of(each) and field == "containers"):
        number = as_operand(port.get("containerPort"))
        is_used = "" if isinstance(name, OwnName) else f" && ports[?containerPort == {number}]"
        yield f"!({path}.hostNetwork && {others}{is_used}])"
        if on_host := port.get("hostPort"):
            yield f"!({others} && ports[?hostPort == {as_operand(on_host)}]])"


def _sleeps_fit(own: PodSpecPatch) -> Iterator[str]:
    """No hook may sleep for longer than the grace period."""
    given = own.spec.get(_GRACE, "")
    grace = f"$.{own.path}.{_GRACE}" if given == "" else as_operand(30 if given is None else given)
    for field, hook in product(_OTHER_CONTAINERS, ("postStart", "preStop")):
        if given != "":
            yield f"!({own.path}.{field}[?lifecycle.{hook}.sleep.seconds > {grace}])"
        for container, _ in own.containers(field):
            if seconds := value_at(container, ("lifecycle", hook, "sleep", "seconds")):
                yield f"!(if(`true`, {grace}) < {as_operand(seconds)})"  # Both may be literals.


def _of_removed_volumes(spec: Map) -> str:
    """A test for the volumes that the patch removes, and for their mounts, or an empty text."""
    entries = as_list(spec.get("volumes"))
    kept = [name for name, _ in _named(spec, "volumes")]
    if spec.get("volumes", ()) is None or "replace" in map(directive_of, entries):
        return " && ".join(f"name != {as_operand(name)}" for name in kept) or "name"
    deleted = _deleted(entries, "name")
    return " || ".join(f"name == {as_operand(name)}" for name in deleted if name not in kept)


def _deleted(entries: list[Any], key: str) -> list[Any]:
    return [each.get(key) for each in entries if directive_of(each) == "delete"]


def _unmounted(removed: str, spec: Map, containers: str, field: str) -> Iterator[str]:
    """No mount of a removed volume is left."""
    others = ""
    for name, container in _named(spec, field):
        mounts = container.get("volumeMounts", ())
        paths = _deleted(as_list(mounts), "mountPath")
        is_cleared = mounts is None or "replace" in map(directive_of, as_list(mounts))
        if paths or is_cleared:
            others += f"name != {as_operand(name)} && "
        if paths and not is_cleared:
            stays = "".join(f"mountPath != {as_operand(each)} && " for each in paths)
            yield f"!({_in_container(containers, name, f'volumeMounts[?{stays}({removed})]')})"
    yield f"!({containers}[?{others}volumeMounts[?{removed}]])"


def _has_volume(
    name: str, removed: str, own: PodSpecPatch, specs: list[PodSpecPatch]
) -> Iterator[str]:
    if not any(_adds(each.spec, "volumes", name) for each in _sure_beside(own, specs)):
        adding = (each for each in _in_step(own, specs) if _adds(each.spec, "volumes", name))
        stays = f" && !({removed})" if removed else ""
        is_there = f"{own.path}.volumes[?name == {as_operand(name)}{stays}]"
        yield " || ".join([*(f"$.{each.patch.guard}" for each in adding), is_there])


def _in_step(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[PodSpecPatch]:
    """Those that go through the same list, or through none."""
    return (each for each in specs if each.patch.list_path in ((), own.patch.list_path))


def _sure_beside(own: PodSpecPatch, specs: list[PodSpecPatch]) -> Iterator[PodSpecPatch]:
    """Those that act wherever this one does."""
    return (each for each in _in_step(own, specs) if each is own or not each.patch.when)


def _adds(spec: Map, field: str, name: str) -> bool:
    entries = (entry for each, entry in _named(spec, field) if each == name)
    return any(field == "volumes" or is_complete(entry, CONTAINER) for entry in entries)


def _variables(own: PodSpecPatch) -> Iterator[tuple[str, str, Map]]:
    """Each with its container's list and name."""
    for field in _OTHER_CONTAINERS:
        for container, _ in own.containers(field):
            for _, variable in _named(container, "env"):
                yield f"{own.path}.{field}", container["name"], variable


def _can_go_last(variable: Map, containers: str, name: str, every: list[Map]) -> Iterator[str]:
    """One mutation cannot move variables, so one that needs others must be new and unused."""
    value, own = variable.get("value"), as_operand(variable["name"])
    has_place = f"env[?name == {own} || contains(value || '', concat('$(', {own}, ')'))]"
    is_stuck = _in_container(containers, name, has_place)
    if used := used_by(variable):
        is_set = any(may_be_equal(each["name"], other) for each in every for other in used)
        if not (is_set or isinstance(value, Computed)):
            has_used = f"env[?contains({as_operand(used)}, name)]"
            is_stuck = f"{_in_container(containers, name, has_used)} && {is_stuck}"
        yield f"!({is_stuck})"
    elif isinstance(value, Computed):  # It may also use one that the rule sets later.
        uses_others = f"contains({as_operand(value)} || '', '$(')"
        yield f"!({uses_others} && {is_stuck})" if variable is every[-1] else f"!{uses_others}"
