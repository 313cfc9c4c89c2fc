"""Fields that the API server lets no patch change."""

from collections.abc import Iterator
from typing import Any

from eventrules.kube.creation import FROM_PRIORITY_CLASS
from eventrules.kube.diff import value_at
from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_list, as_map, is_template
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.objects import Resource, is_pod
from eventrules.kube.validation.table import Fixed, fixed_fields
from eventrules.language.trees import Fault, KeyPath, path_text
from eventrules.language.values import Map

_ADMIT = "set it at creation, in a rule with `events: ADMIT`"
_AT_CREATION = f"{_ADMIT}, or in the template that the pod is made from"
_GATED = f"{_ADMIT}; or have the filter ask for a gate in `object.spec.schedulingGates`"


def faults(
    resource: Resource, tree: Map, before: Map | None = None, *, gated: bool, suspended: bool
) -> Iterator[Fault]:
    """`tree` is a strategic patch. The flags say whether a pod has a gate, or a Job is held."""
    fixed = ["metadata.name", "metadata.namespace", *fixed_fields(resource, Fixed.ALWAYS)]
    for dotted in fixed_fields(resource, Fixed.ONCE_SET):
        if all(value_at(each, tuple(dotted.split("."))) for each in (before, tree)):
            fixed.append(dotted)
    for dotted in fixed:
        *parents, key = path = tuple(dotted.split("."))
        holder = as_map(tree.get(parents[0])) if parents else tree
        # A placeholder there may only repeat what the object has.
        if key in holder and not (parents == ["metadata"] and is_template(holder[key])):
            cause = f"{dotted} of {resource} cannot be changed"
            yield Fault(path, cause, "leave it out" + f", or {_ADMIT}" * (parents != ["metadata"]))
    spec = as_map(tree.get("spec"))
    if is_pod(resource):
        known = shape_of(resource).child("spec").fields
        for key in filter(known.__contains__, spec):
            yield from _pod_faults(key, spec[key], gated)
    if str(resource) == "jobs.batch" and "template" in spec and not suspended:
        cause = "spec.template of a Job can be changed only while the Job is suspended"
        fix = f"{_ADMIT} on the pods; or have the filter ask for `object.spec.suspend`"
        yield Fault(("spec", "template"), cause, fix)


def _pod_faults(key: str, value: Any, gated: bool) -> Iterator[Fault]:
    path = ("spec", key)
    entries = [(at, each) for at, each in enumerate(as_list(value)) if isinstance(each, dict)]
    if key in ("containers", "initContainers"):
        for index, container in entries:
            for field in container:
                if field not in ("name", "image") and field[:1] != "$" and not is_template(field):
                    yield _fixed((*path, index, field))
    elif key == "tolerations":
        for index, entry in entries:
            if directive_of(entry) == "delete":
                cause = "a pod's tolerations can be added to, but not removed"
                yield Fault((*path, index), cause, _AT_CREATION)
    elif key == "schedulingGates":
        if entries and not any(directive_of(entry) for _, entry in entries):
            cause = "a pod's scheduling gates can be removed, but not added"
            fix = (
                "add one with `events: ADMIT`; to remove one, put `$patch: delete` beside its name"
            )
            yield Fault(path, cause, fix)
    elif key == "affinity":
        for field in as_map(value):
            if field in ("podAffinity", "podAntiAffinity"):
                yield _fixed((*path, field))
            elif field == "nodeAffinity" and not gated:
                yield _needs_gate((*path, field))
    elif key == "nodeSelector":
        if not gated:
            yield _needs_gate(path)
    elif key in FROM_PRIORITY_CLASS:
        yield _fixed(path)._replace(fix="set `priorityClassName`, in a rule with `events: ADMIT`")
    elif key in ("automountServiceAccountToken", "serviceAccount", "serviceAccountName"):
        yield _fixed(path)._replace(fix="set it in the template that the pod is made from")
    elif key != "activeDeadlineSeconds":
        yield _fixed(path)


def _fixed(path: KeyPath) -> Fault:
    return Fault(path, f"{path_text(path)} of a pod cannot be changed by a patch", _AT_CREATION)


def _needs_gate(path: KeyPath) -> Fault:
    cause = f"{path_text(path)} of a pod can be changed only while it has a scheduling gate"
    return Fault(path, cause, _GATED)
