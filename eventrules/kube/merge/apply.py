"""A prediction of server-side apply.

`managedFields` says who owns what, as a tree for each manager. Its keys are `f:NAME` for a field,
`k:{KEYS}` and `v:VALUE` for a list entry, and `.` for the node itself. They also tell how a custom
resource's lists and maps merge, where its schema is not at hand.
"""

import json
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_list, as_map, frozen
from eventrules.kube.merge.defaulting import is_stored_as, stored_object
from eventrules.kube.merge.ordering import apply_order
from eventrules.kube.objects import Resource
from eventrules.language.trees import key_text
from eventrules.language.values import Map

_ABSENT: Any = object()
_SET_BY_SERVER = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")


def preview_apply(
    resource: Resource, live: Map | None, manifest: Map, field_manager: str, subresource: str = ""
) -> Map:
    """The object after the apply, were it forced. It is `live` itself if nothing would change."""
    return _apply(resource, live or {}, manifest, field_manager, subresource, [])


def apply_conflicts(
    resource: Resource, live: Map | None, manifest: Map, field_manager: str, subresource: str = ""
) -> list[str]:
    """The fields of other managers that the apply would change, like `.spec.replicas`."""
    conflicts: list[str] = []
    _apply(resource, live or {}, manifest, field_manager, subresource, conflicts)
    return conflicts


def _apply(
    resource: Resource, live: Map, manifest: Map, manager: str, part: str, conflicts: list[str]
) -> Map:
    """`part` is the subresource. A manager owns fields through each one separately."""
    metadata = {
        k: v for k, v in as_map(manifest.get("metadata")).items() if k not in _SET_BY_SERVER
    }
    manifest = {**manifest, "metadata": metadata}
    if "status" in resource.subresources and not part:
        manifest.pop("status", None)
    mine, others = [], []
    for entry in map(as_map, as_list(as_map(live.get("metadata")).get("managedFields"))):
        is_mine = (entry.get("manager"), entry.get("operation")) == (manager, "Apply")
        tree = as_map(entry.get("fieldsV1"))
        if is_mine and (entry.get("subresource") or "") == part:
            mine.append(tree)
        else:
            others.append(tree)
    shape = shape_of(resource)
    merged = _OwnedPlace(shape, mine, others, "", conflicts).merge_map(live, manifest)
    return stored_object(merged, live, shape)


@dataclass(slots=True)
class _OwnedPlace:
    """A place in the object, with the ownership trees that reach it."""

    shape: Shape
    mine: list[Map]
    others: list[Map]
    path: str
    conflicts: list[str]

    def merge(self, live: Any, applied: Any) -> Any:
        """The value here afterwards. `applied` is _ABSENT where the manifest sets nothing."""
        if applied is _ABSENT and not self.mine:
            return live
        if applied is _ABSENT and not self.others:
            return _ABSENT
        value = live if applied is _ABSENT or applied is None else applied
        if isinstance(value, dict) and self._merges_fields(live):
            return self.merge_map(as_map(live), as_map(applied))
        if isinstance(value, list) and (keys := self._list_keys()) is not None:
            return self._merge_list(as_list(live), as_list(applied), keys)
        if applied is _ABSENT:
            return live
        if self.others and not is_stored_as(applied, live, self.shape):
            self.conflicts.append(self.path)
        return _ABSENT if applied is None else applied

    def merge_map(self, live: Map, applied: Map) -> Map:
        merged = {}
        for key in {**live, **applied}:
            place = self._below([f"f:{key}"], self.shape.child(key), f".{key_text(key)}")
            value = place.merge(live.get(key), applied.get(key, _ABSENT))
            if value is not _ABSENT:
                merged[key] = value
        return merged

    def _merge_list(self, live: list[Any], applied: list[Any], keys: tuple[str, ...]) -> list[Any]:
        steps: dict[Hashable, list[str]] = {}
        for step in self._steps():
            steps.setdefault(self._identify(_step_value(step), keys), []).append(step)
        old: dict[Hashable, list[Any]] = {}
        for entry in live:
            old.setdefault(self._identify(entry, keys), []).append(entry)
        new = {self._identify(entry, keys): entry for entry in applied}
        merged = []
        for identity in apply_order(list(old), list(new)):
            entry = new.get(identity, _ABSENT)
            label = self._label(entry, keys) if entry is not _ABSENT else ""
            place = self._below(steps.get(identity, []), self.shape.item, label)
            if entry is not _ABSENT:
                merged.append(place.merge(old.get(identity, [None])[0], entry))
            elif not place.mine:
                merged += old[identity]
            elif any("." in tree or not tree for tree in place.others):
                # Another manager wants the entry too: only our own fields of it go.
                identifying = {k: v for k, v in as_map(old[identity][0]).items() if k in keys}
                shared = identifying and not place.shape.atomic
                merged.append(place.merge(old[identity][0], identifying if shared else _ABSENT))
        return [entry for entry in merged if entry is not _ABSENT]

    def _below(self, steps: list[str], shape: Shape, label: str) -> "_OwnedPlace":
        mine, others = (
            [as_map(tree[step]) for tree in trees for step in steps if step in tree]
            for trees in (self.mine, self.others)
        )
        return _OwnedPlace(shape, mine, others, self.path + label, self.conflicts)

    def _steps(self) -> set[str]:
        return {step for tree in self.mine + self.others for step in tree} - {"."}

    def _merges_fields(self, live: Any) -> bool:
        if self.shape.type in ("struct", "map"):
            return not self.shape.atomic
        is_owned_whole = bool(live) and bool(self.mine or self.others) and not self._steps()
        return not is_owned_whole

    def _list_keys(self) -> tuple[str, ...] | None:
        """The fields that identify an entry: none in a set, and None if the list is atomic."""
        if self.shape.list_keys or self.shape.is_set:
            return self.shape.list_keys
        if self.shape.type == "list":
            return None
        for step in sorted(self._steps()):
            if step.startswith(("k:", "v:")):
                return tuple(as_map(_step_value(step))) if step.startswith("k:") else ()
        return None

    def _key_values(self, entry: Any, keys: tuple[str, ...]) -> list[Any]:
        return [as_map(entry).get(key, self.shape.item.child(key).default) for key in keys]

    def _identify(self, entry: Any, keys: tuple[str, ...]) -> Hashable:
        return frozen(self._key_values(entry, keys) if keys else entry)

    def _label(self, entry: Any, keys: tuple[str, ...]) -> str:
        pairs = sorted(zip(keys, map(json.dumps, self._key_values(entry, keys)), strict=True))
        return f"[{','.join(f'{key_text(key)}={value}' for key, value in pairs)}]"


def _step_value(step: str) -> Any:
    try:
        return json.loads(step[2:])
    except (ValueError, RecursionError):
        return None
