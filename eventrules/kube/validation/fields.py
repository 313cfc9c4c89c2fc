"""Fields of a built-in kind that the API server would refuse: unknown, or of a wrong value."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from eventrules.kube.field_types import UNKNOWN, Shape, shape_of
from eventrules.kube.json import as_list, as_map, is_template
from eventrules.kube.merge.defaulting import counterparts
from eventrules.kube.merge.directives import directive_of, is_directive
from eventrules.kube.objects import Resource
from eventrules.language.quantities import parse_quantity
from eventrules.language.selectors import is_label_key, is_label_value
from eventrules.language.trees import Fault, KeyPath, key_text, path_text
from eventrules.language.values import Map, equal

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_PROTOCOLS = ("TCP", "UDP", "SCTP")
_CHOICES: dict[tuple[str, str], tuple[str, ...]] = {
    ("apps.v1.DeploymentStrategy", "type"): ("RollingUpdate", "Recreate"),
    ("batch.v1.CronJobSpec", "concurrencyPolicy"): ("Allow", "Forbid", "Replace"),
    ("core.v1.Container", "imagePullPolicy"): ("Always", "IfNotPresent", "Never"),
    ("core.v1.ContainerPort", "protocol"): _PROTOCOLS,
    ("core.v1.NamespaceStatus", "phase"): ("Active", "Terminating"),
    ("core.v1.PersistentVolumeClaimStatus", "phase"): ("Pending", "Bound", "Lost"),
    ("core.v1.NodeSelectorRequirement", "operator"): (*_SET_OPERATORS, "Gt", "Lt"),
    ("core.v1.PodSpec", "dnsPolicy"): (
        "ClusterFirst",
        "ClusterFirstWithHostNet",
        "Default",
        "None",
    ),
    ("core.v1.PodSpec", "restartPolicy"): ("Always", "OnFailure", "Never"),
    ("core.v1.PodStatus", "phase"): ("Pending", "Running", "Succeeded", "Failed", "Unknown"),
    ("core.v1.ServicePort", "protocol"): _PROTOCOLS,
    ("core.v1.ServiceSpec", "type"): ("ClusterIP", "NodePort", "LoadBalancer", "ExternalName"),
    ("core.v1.Taint", "effect"): _EFFECTS,
    ("core.v1.Toleration", "effect"): _EFFECTS,
    ("core.v1.Toleration", "operator"): ("Equal", "Exists", "Lt", "Gt"),  # The last two: 1.35.
    ("core.v1.TopologySpreadConstraint", "whenUnsatisfiable"): ("DoNotSchedule", "ScheduleAnyway"),
    ("meta.v1.LabelSelectorRequirement", "operator"): _SET_OPERATORS,
}
_LIKE_LABEL_KEYS = {
    ("core.v1.NodeSelectorRequirement", "key"),
    ("core.v1.PodSchedulingGate", "name"),
    ("core.v1.Taint", "key"),
    ("core.v1.Toleration", "key"),
}
_LIKE_LABEL_VALUES = {("core.v1.Taint", "value"), ("core.v1.Toleration", "value")}
# Possessive, so that a long text costs no more than its length.
_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*+[=\r\n]*")
_LABEL_FIX = "use at most 63 letters, digits, -, _ or . ; an annotation takes any text"
_KEY_FIX = "use at most 63 letters, digits, -, _ or . , after any prefix like example.com/"

Remark = tuple[str, str]  # The cause, and the fix.


def text_remark(struct: Shape, field: str, text: str) -> Remark | None:
    if text and (struct.name, field) in _LIKE_LABEL_KEYS and not is_label_key(text):
        return "is not a valid name", _KEY_FIX
    if (struct.name, field) in _LIKE_LABEL_VALUES and not is_label_value(text):
        return "is not a valid value", "use at most 63 letters, digits, -, _ or ."
    return choice_remark(struct, field, text)


def choice_remark(struct: Shape, field: str, text: str) -> Remark | None:
    """For a field that takes one of a few words."""
    choices = _CHOICES.get((struct.name, field))
    if not choices or text in ("", *choices):
        return None
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(text.lower(), by_lower, n=1)
    fix = f"did you mean {by_lower[close[0]]}?" if close else "use one of those"
    return f"is one of {', '.join(choices)}", fix


def format_remark(shape: Shape, text: str) -> Remark | None:
    if shape.type == "quantity" and parse_quantity(text.strip()) is None:
        return "is not a quantity", "write it like 500m, 2G or 2Gi"
    if shape.type == "bytes" and (
        len(re.sub("[\r\n]", "", text)) % 4 or not _BASE64.fullmatch(text)
    ):
        return "is not base64", "encode it with base64_encode, or in a Secret use stringData"
    return None


def entry_remarks(field: str, key: str, value: Any) -> Iterator[Remark]:
    """For one of an object's labels or annotations. None stands for a value that is not known."""
    if field == "annotations" and not is_label_key(key.lower()):
        yield f"{key_text(key)} is not an annotation key", _KEY_FIX
    elif field == "labels" and not is_label_key(key):
        yield f"{key_text(key)} is not a label key", _KEY_FIX
    elif field == "labels" and isinstance(value, str) and not is_label_value(value):
        yield f"a label cannot have the value given to {key_text(key)}", _LABEL_FIX


def toleration_remarks(toleration: Map) -> Iterator[Remark]:
    """For a whole one."""
    operator = toleration.get("operator")
    if operator == "Exists" and toleration.get("value"):
        yield "has a value, which the operator Exists does not take", "use Equal, or drop the value"
    if operator in (None, "", "Equal") and not toleration.get("key"):
        yield "has no key", "add one, or use the operator Exists to tolerate everything"
    if toleration.get("tolerationSeconds") is not None and not toleration.get("effect"):
        yield "has tolerationSeconds without an effect", "add `effect: NoExecute`"
    elif toleration.get("tolerationSeconds") is not None and toleration["effect"] in _EFFECTS[:2]:
        yield "has tolerationSeconds, which only NoExecute takes", "remove it"


_EXPECTED: dict[str, tuple[str, tuple[type, ...]]] = {
    "boolean": ("true or false", (bool,)),
    "bytes": ("a base64 string", (str,)),
    "integer": ("a whole number", (int,)),
    "intOrString": ("a whole number or a string", (int, str)),
    "list": ("a list", (list,)),
    "map": ("a map", (dict,)),
    "number": ("a number", (int, float)),
    "quantity": ("a quantity such as 500m or 2Gi", (int, float, str)),
    "string": ("a string", (str,)),
    "struct": ("a map", (dict,)),
    "time": ("a timestamp", (str,)),
}
_FOUND = {bool: "a boolean", dict: "a map", list: "a list", str: "a string"}
_SEARCH_DEPTH = 4  # Enough to find spec.jobTemplate.spec.template.spec.tolerations from spec.
# Other metadata, such as a CronJob's jobTemplate's, is not validated until it is used.
_VALIDATED_METADATA = (("metadata",), ("spec", "template", "metadata"))
MAYBE_NEWER = "remove it, unless your cluster is newer and has this field"


def field_faults(resource: Resource, tree: Any) -> Iterator[Fault]:
    """Faults in a patch or manifest. Of a custom resource, only the metadata can be checked."""
    return _FieldCheck(is_template).faults(tree, None, shape_of(resource), ())


def changed_field_faults(resource: Resource, before: Map | None, after: Map) -> Iterator[Fault]:
    """Faults in what a write adds to an object. Here, braces are only text."""
    return _FieldCheck(lambda _: False).faults(after, before, shape_of(resource), ())


def misspelt_fields(resource: Resource, tree: Any) -> Iterator[Fault]:
    """The unknown fields that no newer cluster is likely to have."""
    faults = _FieldCheck(lambda value: not isinstance(value, dict | list), judges_values=False)
    found = faults.faults(tree, None, shape_of(resource), ())
    return (fault for fault in found if fault[2] != MAYBE_NEWER)


@dataclass(frozen=True, slots=True)
class _FieldCheck:
    is_untold: Callable[[Any], bool]  # Whether a key or value could turn out to be anything.
    judges_values: bool = True

    def faults(self, value: Any, old: Any, shape: Shape, path: KeyPath) -> Iterator[Fault]:
        if value is None or self.is_untold(value) or shape.type not in _EXPECTED:
            return
        if equal(value, old):
            return
        expected, types = _EXPECTED[shape.type]
        is_whole = isinstance(value, float) and value.is_integer()
        if (int if is_whole else type(value)) not in types:
            cause = f"{path_text(path) or 'this'} must be {expected}"
            found = _FOUND.get(type(value), "a number" if int not in types else "a fraction")
            if self.judges_values:
                yield Fault(path, f"{cause}, not {found}", _type_fix(value, shape, expected))
        elif isinstance(value, dict):
            yield from self._map_faults(value, as_map(old), shape, path)
        elif isinstance(value, list):
            yield from self._list_faults(value, as_list(old), shape, path)
        elif isinstance(value, str) and (remark := format_remark(shape, value)):
            yield _about(path, remark)

    def _list_faults(
        self, entries: list[Any], old: list[Any], shape: Shape, path: KeyPath
    ) -> Iterator[Fault]:
        earlier = counterparts(entries, old, shape.merge_key)
        for index, entry in enumerate(entries):
            if directive_of(entry) is None or len(entry) > 1:
                yield from self.faults(entry, earlier[index], shape.item, (*path, index))

    def _map_faults(self, tree: Map, old: Map, shape: Shape, path: KeyPath) -> Iterator[Fault]:
        for key, value in tree.items():
            name = str(key).partition("/")[2] if is_directive(str(key)) else str(key)
            if not name or (shape.type == "struct" and is_template(name)):
                continue
            if shape.child(name) is not UNKNOWN:
                yield from self.faults(value, old.get(key), shape.child(name), (*path, key))
            elif key not in old:
                cause = f"{shape.name.rpartition('.')[2]} has no field {key_text(name)}"
                yield Fault((*path, key), cause, _name_fix(name, shape, path))
        if self.judges_values:
            yield from self._value_faults(tree, old, shape, path)

    def _value_faults(self, tree: Map, old: Map, shape: Shape, path: KeyPath) -> Iterator[Fault]:
        for key, value in tree.items():
            if value is None or self.is_untold(key) or is_directive(key) or value == old.get(key):
                continue
            told = None if self.is_untold(value) else value
            is_selector = path[-2:] == ("spec", "nodeSelector") and shape.type == "map"
            if is_selector or path[:-1] in _VALIDATED_METADATA:
                remarks = entry_remarks("labels" if is_selector else str(path[-1]), key, told)
                yield from (Fault((*path, key), *remark) for remark in remarks)
            elif isinstance(told, str) and (remark := text_remark(shape, key, told)):
                yield _about((*path, key), remark)
        is_whole = not any(map(self.is_untold, (*tree, *tree.values()))) and not directive_of(tree)
        if shape.name == "core.v1.Toleration" and is_whole:
            yield from (_about(path, remark) for remark in toleration_remarks(tree))


def _about(path: KeyPath, remark: Remark) -> Fault:
    return Fault(path, f"{path_text(path)} {remark[0]}", remark[1])


def _type_fix(value: Any, shape: Shape, expected: str) -> str:
    if shape.type == "string" and not isinstance(value, dict | list):
        return "put it in quotes"
    if shape.type in ("boolean", "integer", "number") and isinstance(value, str):
        return f"write {expected} without quotes"
    return "put it in [ ]" if shape.type == "list" else f"write {expected}"


def _name_fix(name: str, shape: Shape, path: KeyPath) -> str:
    names = {field.lower(): field for field in shape.fields}
    if close := get_close_matches(name.lower(), names, n=1, cutoff=0.75):
        # New fields are often an old one and a word more, as restartPolicyRules was.
        extends = re.fullmatch(rf"{re.escape(names[close[0]])}[A-Z][a-z]+", name)
        return MAYBE_NEWER if extends else f"did you mean {names[close[0]]}?"
    level: list[tuple[KeyPath, Shape]] = [(path, shape)]
    for _ in range(_SEARCH_DEPTH):
        level = [
            ((*place, key), child)
            for place, struct in level
            for key, child in struct.fields.items()
            if child.name and key != "status"
        ]
        for place, struct in level:
            if name in struct.fields:
                return f"did you mean {path_text((*place, name))}?"
    return MAYBE_NEWER
