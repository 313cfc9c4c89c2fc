"""Writes that the API server would plainly refuse, so that no preview shows them as fine.

Only what a write changes is judged, since a saved or a test's object may be a mere sketch. When
in doubt, it says nothing. No message quotes a value.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from eventrules.kube.creation import TOLERATED_BY_DEFAULT
from eventrules.kube.diff import value_at
from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map, frozen
from eventrules.kube.merge.defaulting import counterparts, default_of, stored_object
from eventrules.kube.objects import Object, Resource, is_pod
from eventrules.kube.validation import immutable
from eventrules.kube.validation.fields import MAYBE_NEWER, changed_field_faults
from eventrules.language.selectors import is_dns_label, is_dns_subdomain
from eventrules.language.trees import Fault
from eventrules.language.values import equal
from eventrules.planning.actions import Action, ApiWrite, PlanError
from eventrules.planning.firing import Planned


def foresee_refusal(planned: Planned, *, at_creation: bool = False) -> str:
    """Raises for a sure refusal. Returns what may be one, or an empty text."""
    faults = _faults_of(planned.action, at_creation)
    sure = [fault for fault in faults if fault.fix != MAYBE_NEWER]
    if not faults:
        return ""
    details = "; ".join(f"{fault.cause} ({fault.fix})" for fault in (sure or faults)[:3])
    if planned.shown is not planned.action and _faults_of(planned.shown, at_creation) != faults:
        details = "the details are withheld, since they may quote Secret data"
    if sure:
        raise PlanError(f"the server would refuse this: {details}")
    return f"the server may refuse this: {details}"


def _faults_of(action: Action, at_creation: bool) -> list[Fault]:
    if not isinstance(action.effect, ApiWrite) or action.after is None:
        return []
    change = action.effect.resource, action.before, action.after
    if at_creation:  # No field is fixed yet.
        return [Fault(*fault) for fault in changed_field_faults(*change)]
    return list(write_faults(*change))


def write_faults(resource: Resource, before: Object | None, after: Object) -> Iterator[Fault]:
    """`before` is None for a new object."""
    found = [Fault(*fault) for fault in changed_field_faults(resource, before, after)]
    yield from found
    if before is None:
        yield from name_faults(resource, as_map(after.get("metadata")).get("name"))
    elif all(fault.fix == MAYBE_NEWER for fault in found):
        yield from _fixed_faults(resource, before, after)


def name_faults(resource: Resource, name: Any) -> Iterator[Fault]:
    """Roles and some other kinds of Kubernetes' own take almost any name."""
    is_strict = resource.group in ("", "apps", "batch") or (
        "." in resource.group and not resource.group.endswith("k8s.io")
    )
    if not isinstance(name, str) or not is_strict or resource.kind == "Event":
        return
    cause = f"metadata.name is no name for {resource}"
    if str(resource) in ("namespaces", "services"):
        if not is_dns_label(name):
            yield Fault(("metadata", "name"), cause, "use up to 63 lower-case letters, digits or -")
    elif not is_dns_subdomain(name):
        yield Fault(("metadata", "name"), cause, "use up to 253 lower-case letters, digits, - or .")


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
    for fault in immutable.faults(resource, patch, gated=gated, suspended=suspended):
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
