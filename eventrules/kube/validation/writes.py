"""Writes that the API server would refuse, judged from the object before and after.

Only what a write newly breaks counts, since a saved or a test's object may be a mere sketch.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from eventrules.kube.creation import TOLERATED_BY_DEFAULT
from eventrules.kube.diff import value_at
from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map, frozen
from eventrules.kube.merge.defaulting import counterparts, default_of, stored_object, with_defaults
from eventrules.kube.objects import Object, Resource, is_pod
from eventrules.kube.validation import immutable
from eventrules.kube.validation.constraints import Severity
from eventrules.kube.validation.fields import MAYBE_NEWER, Validator
from eventrules.language.trees import Fault
from eventrules.language.values import equal

_WITHOUT_RELATIONS = {"metadata", "status"}


def write_faults(
    resource: Resource, before: Object | None, after: Object, part: Object | None = None
) -> list[Fault]:
    """`before` is None for a new object. `part` is all that is sure of `after`, if not all is."""
    found = value_faults(resource, before, after)
    if before is None:
        found += _validator(resource).name_faults(after)
    elif all(fault.fix == MAYBE_NEWER for fault in found):
        found += _fixed_faults(resource, before, after)
    if all(fault.fix == MAYBE_NEWER for fault in found):
        found += _relation_faults(resource, before, after, part)
    return found


def value_faults(resource: Resource, before: Object | None, after: Object) -> list[Fault]:
    return list(_validator(resource).value_faults(after, before))


def _validator(resource: Resource) -> Validator:
    # In an object, braces are only text.
    return Validator(resource, lambda _: False, Severity.REFUSED)


def _relation_faults(
    resource: Resource, before: Object | None, after: Object, part: Object | None
) -> list[Fault]:
    """An object that has such a fault already is a sketch, so it may leave anything out."""

    def without_indexes(fault: Fault) -> Hashable:
        return fault.fix, *(key for key in fault.path if isinstance(key, str))

    faults = _validator(resource).relation_faults
    keys = {*(before or ()), *after} - _WITHOUT_RELATIONS
    if before and all(equal(before.get(key), after.get(key)) for key in keys):
        return []
    if not any(faults(after, 0)):  # As for most writes, which saves a walk through the old object.
        return []
    old = faults(with_defaults(before, shape_of(resource)), 0) if before else ()
    known = set(map(without_indexes, old))
    new = faults(part or after, None if part or known else 0)
    return [fault for fault in new if without_indexes(fault) not in known]


def _fixed_faults(resource: Resource, before: Object, after: Object) -> Iterator[Fault]:
    shape = shape_of(resource)
    patch = _difference(before, stored_object(after, before, shape), shape)
    spec = as_map(before.get("spec"))
    if is_pod(resource) and isinstance(patch.get("spec"), dict):
        patch["spec"] |= _pod_lists(spec, as_map(after.get("spec")), patch["spec"])
        if resized := _resized_containers(spec, as_map(after.get("spec"))):
            cause = f"spec.{resized} of a pod cannot gain or lose an entry"
            yield Fault(("spec", resized), cause, "name a container that the pod has")
    gated, suspended = bool(spec.get("schedulingGates")), bool(spec.get("suspend"))
    for fault in immutable.faults(resource, patch, before, gated=gated, suspended=suspended):
        # Where the object lacks the field, the server's default may be just what is written.
        if is_pod(resource) or value_at(before, tuple(map(str, fault.path))) is not None:
            yield fault


def _difference(before: Object, after: Object, shape: Shape, *, removals: bool = True) -> Object:
    """As a patch. What a list's entry lacks is left out, since defaulting may put it back."""
    patch: Object = {key: None for key in before if removals and key not in after}
    for key, new in after.items():
        old = before[key] if key in before else default_of(shape, key, after)
        child = shape.child(key)
        if equal(old, new):
            continue
        if isinstance(new, dict) and isinstance(old, dict | None):
            if inner := _difference(old or {}, new, child, removals=removals):
                patch[key] = inner
        elif isinstance(new, list) and _are_maps(old) and _are_maps(new) and len(old) == len(new):
            entries = [
                _difference(earlier or {}, entry, child.item, removals=False)
                for entry, earlier in zip(new, counterparts(new, old, child.merge_key), strict=True)
            ]
            if any(entries):
                patch[key] = entries
        else:
            patch[key] = new
    return patch


def _are_maps(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


def _pod_lists(before: Object, after: Object, patch: Object) -> Object:
    """The lists that may change in one direction, as a patch that goes in the other."""
    kept = set(map(_toleration, as_list(after.get("tolerations"))))
    lost = [
        {"$patch": "delete"}
        for entry in as_list(before.get("tolerations"))
        if _toleration(entry) not in kept and as_map(entry).get("key") not in TOLERATED_BY_DEFAULT
    ]
    old_gates = set(map(frozen, as_list(before.get("schedulingGates"))))
    gates = [
        gate for gate in as_list(after.get("schedulingGates")) if frozen(gate) not in old_gates
    ]
    # Entries can be compared only with those of the same names.
    unpaired: Object = {
        key: []
        for key in ("containers", "initContainers")
        if key in patch and _names(before.get(key)) != _names(after.get(key))
    }
    return {"tolerations": lost, "schedulingGates": gates} | unpaired


def _resized_containers(before: Object, after: Object) -> str | None:
    keys = ("containers", "initContainers") if before.get("containers") else ()
    return next((k for k in keys if len(_names(before.get(k))) != len(_names(after.get(k)))), None)


def _names(entries: Any) -> list[str]:
    return sorted(str(as_map(entry).get("name")) for entry in as_list(entries))


def _toleration(entry: Any) -> Hashable:
    return frozen([as_map(entry).get(key) or "" for key in ("key", "operator", "value", "effect")])
