"""Parts of a patch that would get every match refused, or that come too late.

These are beyond what `check` warns of in other patches.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from eventrules.kube.creation import FROM_PRIORITY_CLASS, LATER_METADATA
from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_map, is_template
from eventrules.kube.objects import Resource, is_pod
from eventrules.language.quantities import parse_quantity
from eventrules.language.selectors import is_dns_label, is_dns_subdomain, is_label_key
from eventrules.language.trees import Fault, KeyPath, path_text
from eventrules.language.values import Map
from eventrules.planning.safeguards import alternatives

_IN_A_POD = {
    **dict.fromkeys(FROM_PRIORITY_CLASS, ("whose class gives another", "set `priorityClassName`")),
    "nodeName": ("that has a scheduling gate", "choose the node with `nodeSelector`"),
    "ephemeralContainers": ("that has any", "remove it"),
    "overhead": ("whose RuntimeClass gives another", "set `runtimeClassName`"),
}
_IN_TEMPLATE = "set it in the workload's template"
_REQUIRED = {
    "core.v1.Container": ("image",),
    "core.v1.Pod": ("spec",),
    "core.v1.PodSpec": ("containers",),
    "meta.v1.ObjectMeta": ("generateName",),
}
_TextFormat = tuple[Callable[[str], object], str]  # A test for valid text, and the fix.
_LABEL: _TextFormat = (
    is_dns_label,
    "use up to 63 lower-case letters, digits or -; there is no wildcard",
)
_SUBDOMAIN: _TextFormat = is_dns_subdomain, "use up to 253 lower-case letters, digits, - or ."
_TEXTS: dict[tuple[str, str], _TextFormat] = {
    ("core.v1.Container", "name"): _LABEL,
    ("core.v1.EnvVar", "name"): (re.compile("[ -<>-~]+").fullmatch, "use ASCII, without ="),
    ("core.v1.PodSpec", "priorityClassName"): _SUBDOMAIN,
    ("core.v1.PodSpec", "runtimeClassName"): _SUBDOMAIN,
    ("core.v1.PodSpec", "serviceAccountName"): _SUBDOMAIN,
    ("core.v1.Toleration", "operator"): (lambda op: op not in ("Lt", "Gt"), "use Equal or Exists"),
    ("core.v1.Volume", "name"): _LABEL,
    ("meta.v1.ObjectMeta", "finalizers"): (is_label_key, "write it like example.com/cleanup"),
}
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def refused_parts(resource: Resource, patch: Map) -> Iterator[Fault]:
    for key in as_map(patch.get("metadata")):
        if key in (*LATER_METADATA, "name", "namespace"):
            yield Fault(("metadata", key), f"ADMIT cannot set metadata.{key}", "leave it out")
    for key in sorted(patch.keys() & {"apiVersion", "kind", "status"}):
        yield Fault((key,), f"ADMIT cannot set {key}", "leave it out")
    for key, value in as_map(patch.get("spec")).items() if is_pod(resource) else ():
        if key in _IN_A_POD and value is not None:
            which, fix = _IN_A_POD[key]
            yield Fault(("spec", key), f"with {key}, the server would refuse a pod {which}", fix)
    yield from _too_late(as_map(patch.get("spec"))) if is_pod(resource) else ()
    yield from _in_value(patch, shape_of(resource), (), None)


def _too_late(spec: Map) -> Iterator[Fault]:
    """ServiceAccount admission runs before policies, and takes back nothing that it added."""
    if spec.get("automountServiceAccountToken", True) is not True:
        cause = "a pod's token is already mounted when a policy runs, and would stay"
        fix = f"{_IN_TEMPLATE}, or on the ServiceAccount"
        yield Fault(("spec", "automountServiceAccountToken"), cause, fix)
    for key in sorted(spec.keys() & {"serviceAccount", "serviceAccountName"}):
        cause = "a pod already has its account's pull secrets and token volume when a policy runs"
        yield Fault(("spec", key), cause, _IN_TEMPLATE)


def _in_value(value: Any, shape: Shape, path: KeyPath, text: _TextFormat | None) -> Iterator[Fault]:
    if isinstance(value, list):
        for index, entry in enumerate(value):
            yield from _in_value(entry, shape.item, (*path, index), text)
    elif isinstance(value, dict):
        yield from _in_map(value, shape, path)
        for key, part in value.items():
            yield from _in_value(
                part, shape.child(key), (*path, key), _TEXTS.get((shape.name, key))
            )
    elif value is not None and not is_template(value) and (fix := _fix(value, shape, text)):
        yield Fault(path, f"the server would refuse this value of {path_text(path)}", fix)


def _in_map(patch: Map, shape: Shape, path: KeyPath) -> Iterator[Fault]:
    for key in _REQUIRED.get(shape.name, ()):
        if key in patch and patch[key] is None:
            yield Fault(
                (*path, key), f"{path_text((*path, key))} cannot be removed", "leave it out"
            )
    if shape.name == "core.v1.PodSpec" and patch.get("runtimeClassName") == "":
        cause = "the server would refuse an empty runtimeClassName"
        yield Fault((*path, "runtimeClassName"), cause, "to remove it, write null")
    given = [key for key in alternatives(shape) if patch.get(key) not in (None, "")]
    if len(given) > 1:
        yield Fault(path, f"{path_text(path)} cannot have both {' and '.join(given)}", "keep one")
    if "template" in shape.fields:
        labels = as_map(as_map(as_map(patch.get("template")).get("metadata")).get("labels"))
        selected = as_map(as_map(patch.get("selector")).get("matchLabels"))
        if any(value is not None and labels.get(key) != value for key, value in selected.items()):
            fix = "give the same labels in template.metadata.labels"
            yield Fault((*path, "selector"), "this selector may not match the template", fix)


def _fix(value: Any, shape: Shape, text: _TextFormat | None) -> str:
    """Empty if the value will do."""
    if text and isinstance(value, str) and value and not text[0](value):
        return text[1]
    # A few fields take 64 bits, but no sensible value of theirs needs them.
    if shape.type in ("integer", "intOrString") and isinstance(value, int) and abs(value) >= 2**31:
        return "use a number below 2^31"
    if shape.type == "time" and not _TIMESTAMP.fullmatch(str(value)):
        return "write it like 2030-01-31T09:00:00Z"
    quantity = parse_quantity(str(value)) if shape.type == "quantity" else None
    if quantity and (value == "" or quantity.sign == "-"):
        return "write it like 500m, 2G or 2Gi"
    return ""
