"""Turns the manifest that Argo sends as a patch into a `patch` of the same effect."""

from typing import Any

from eventrules.argo.expressions import payload
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.text import Text, spell
from eventrules.argo.fields import Field, Notes
from eventrules.argo.parameters import IDENTITY_PATHS, TriggerParameter, filled_in, is_index, key_of
from eventrules.kube.field_types import CUSTOM, Shape, shape_of
from eventrules.kube.merge.directives import PATCH, directive_of, is_directive
from eventrules.kube.merge.lists import ALWAYS_ADDED_TO
from eventrules.kube.objects import Resource

_IDENTITY = ("name", "generateName", "namespace", "creationTimestamp")
_REPLACE = {PATCH: "replace"}


class PatchWriter:
    def __init__(self, field: Field, resource: Resource, notes: Notes, *, strategic: bool) -> None:
        self._field = field
        self._resource = resource
        self._notes = notes
        self._strategic = strategic

    def write(self, manifest: dict[str, Any]) -> dict[str, Any]:
        metadata = manifest.get("metadata", {})
        for key in ("uid", "resourceVersion"):
            if metadata.get(key):
                self._field["metadata"][key].refuse("a precondition has no translation")
        patch = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind")}
        patch["metadata"] = {key: value for key, value in metadata.items() if key not in _IDENTITY}
        if "status" in self._resource.subresources and patch.pop("status", None):
            self._notes.add(self._field["status"], "the server ignores it, so it is left out")
        patch = self._map(patch, shape_of(self._resource))
        if not (patch := {key: value for key, value in patch.items() if value != {}}):
            self._field.refuse("this patch changes nothing", "add the fields to change")
        return dict(spell(patch))

    def _map(self, patch: dict[str, Any], shape: Shape) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for key, value in patch.items():
            child = shape.child(key)
            if is_directive(key) and not self._strategic:
                self._field.refuse(f"only a strategic patch obeys {key}", "set patchStrategy")
            if isinstance(value, dict):
                if (inner := self._map(value, child)) or not value:
                    result[key] = inner
            elif isinstance(value, list) and not is_directive(key):
                if value or not (self._strategic and child.merges):  # Such as `containers: []`.
                    result[key] = self._list(key, value, child)
            elif isinstance(value, Value) and self._merges_differently(key, child):
                self._field.refuse(f"{key} comes whole from the event, and would merge differently")
            elif isinstance(value, Value) and _is_keyless_list_of_maps(key, child):
                result[key] = [value, _REPLACE]
            else:
                result[key] = value
        return result

    def _merges_differently(self, key: str, shape: Shape) -> bool:
        return not self._strategic and (
            shape.merges or shape.type == "struct" or key in ALWAYS_ADDED_TO
        )

    def _list(self, key: str, entries: list[Any], shape: Shape) -> list[Any]:
        if "replace" in map(directive_of, entries):
            return entries
        # The server lets a pod's tolerations only grow, so replacing them could only fail.
        if key in ALWAYS_ADDED_TO and entries and (self._strategic or self._resource.kind == "Pod"):
            self._notes.add(
                self._field,
                f"the rule adds to the object's {key}, where Argo replaces them",
                "to replace them, add the entry `- $patch: replace`",
            )
            return entries
        if not entries:  # A rule's empty list replaces, unless lists of its kind merge.
            return [_REPLACE] if key in ALWAYS_ADDED_TO or shape.merges else []
        if not self._argo_replaces(shape):
            return [self._map(e, shape.item) if isinstance(e, dict) else e for e in entries]
        if any(map(directive_of, entries)):
            cause = f"Argo replaces {key} whole, and the server does not obey the {PATCH} in it"
            self._field.refuse(cause, "list just the entries to keep, or write this rule by hand")
        return [*entries, _REPLACE]  # That covers the lists inside these entries.

    def _argo_replaces(self, shape: Shape) -> bool:
        if not self._strategic:
            return True
        # The server refuses a strategic patch of a custom resource, so nothing was replaced.
        return not shape.merges and shape_of(self._resource) is not CUSTOM


def _is_keyless_list_of_maps(key: str, shape: Shape) -> bool:
    is_merged = shape.merges or key in ALWAYS_ADDED_TO
    return shape.type == "list" and shape.item.type == "struct" and not is_merged


def edit_in_place(
    parameters: list[TriggerParameter], live: payload.PayloadPart, writer: PatchWriter
) -> Any:
    """The action for `liveObject`, where parameters go into the object and not the manifest."""
    edits, seen = [], set()
    for parameter in parameters:
        dest, value = parameter.dest, parameter.value
        if not dest or dest in seen or dest in IDENTITY_PATHS:
            parameter.field.refuse("with liveObject, this path has no translation")
        seen.add(dest)
        if parameter.operation != "overwrite" and "-1" not in dest:
            current = payload.value_of(live, ".".join(dest)).as_text()
            value = parameter.joined_to(Value(f"{current.code} || ''", is_text=True))
        edits.append(TriggerParameter(parameter.field, dest, value, "overwrite"))
    if any(is_index(step) for edit in edits for step in edit.dest):
        return {"jsonPatch": [_operation(edit.dest, edit.value) for edit in edits]}
    return {"patch": writer.write(filled_in({}, edits))}


def _operation(dest: tuple[str, ...], value: Text | Value) -> Any:
    keys = (key_of(step).replace("~", "~0").replace("/", "~1") for step in dest)
    path = "".join("/-" if key == "-1" else f"/{key}" for key in keys)
    operation = "replace" if dest[-1].isdigit() else "add"  # At an index, `add` would insert.
    return spell({"op": operation, "path": path, "value": value})
