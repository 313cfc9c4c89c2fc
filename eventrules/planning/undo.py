"""What is left to put back of the changes that a rule's patches made to one object."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from eventrules.kube import diff
from eventrules.kube.changes import Change, ChangePath, put_back, value_of
from eventrules.kube.json import as_map, frozen
from eventrules.kube.objects import Located, Object
from eventrules.kube.scale import is_replica_count
from eventrules.language.values import equal
from eventrules.planning.actions import JSON_PATCH, ApiWrite
from eventrules.planning.label import without_records
from eventrules.planning.ownership import patch_params
from eventrules.planning.triggers.writes import scale_request

_PATCHED_METADATA = ("labels", "annotations", "finalizers", "ownerReferences")
_REFERENCE = re.compile(r"(From|Ref|[sS]ecret|SecretName|[cC]onfigMap)$")  # Such as `valueFrom`.

FieldKey = tuple[Hashable, ...]


class Obstacle(StrEnum):
    CHANGED = "someone has changed it since"
    WITHHELD = "the log withholds its value"
    NEEDED = "it takes the place of a value that the log withholds"
    PROTECTED = "undo never writes this field"


class Restored(NamedTuple):
    body: Object
    fields: list[FieldKey]  # Those that were put back. Empty if the object stays as it is.
    obstacles: dict[FieldKey, Obstacle]


class _Stop(NamedTuple):
    """Where a field's history ends: at this one of its changes, counted from the oldest."""

    place: int
    obstacle: Obstacle


class Reversal:
    """Sorts the changes by field. One that lies within another belongs to that one's field."""

    def __init__(self, changes: Sequence[Change]) -> None:
        """`changes`: the oldest first."""
        keys = [tuple(map(frozen, change.path)) for change in changes]
        known = set(keys)
        self.paths: dict[FieldKey, ChangePath] = {}
        self._by_field: dict[FieldKey, list[Change]] = defaultdict(list)
        self._order: list[tuple[FieldKey, int]] = []
        self._emptied = [_holder(c.path) for c in changes if c.withheld and c.after is UNSET]
        for key, change in zip(keys, changes, strict=True):
            field = next(key[:length] for length in range(len(key) + 1) if key[:length] in known)
            self.paths[field] = change.path[: len(field)]
            self._order.append((field, len(self._by_field[field])))
            self._by_field[field].append(change)

    def restore(self, live: Object, only: Collection[FieldKey] | None = None) -> Restored:
        """Follows each field back, as far as it holds what the rule wrote."""
        wanted = set(self.paths if only is None else only)
        body, stops = self._follow_back(live, wanted)
        # After an earlier undo, part of an entry may happen to hold what the newest patch wrote.
        undone = {
            field: start
            for field, stop in stops.items()
            if (start := self._redoable_from(live, field, stop.place)) is not None
        }
        if undone:
            body = self._follow_back(live, wanted - undone.keys())[0]
        obstacles = {
            field: stop.obstacle
            for field, stop in stops.items()
            if not _can_redo(
                body, self._by_field[field][: undone.get(field, stop.place + 1)], may_restart=True
            )
        }
        fields = [
            field
            for field, changes in self._by_field.items()
            if field in wanted and field not in undone
            if field not in stops or stops[field].place + 1 < len(changes)
        ]
        # Part of a history may move an entry and do no more, and would again the next time.
        if any(self.differs(field, live, body) for field in fields) or not (
            stops or equal(live, body)
        ):
            return Restored(body, fields, obstacles)
        return Restored(live, [], obstacles)

    def differs(self, field: FieldKey, one: Object, other: Object) -> bool:
        return not equal(value_of(one, self.paths[field]), value_of(other, self.paths[field]))

    def _follow_back(
        self, live: Object, fields: Collection[FieldKey]
    ) -> tuple[Object, dict[FieldKey, _Stop]]:
        """All fields together, since the place of one entry in a list depends on the others."""
        body, protected, stops = live, _protected(live), dict[FieldKey, _Stop]()
        for field, place in reversed(self._order):
            if field not in fields or field in stops:
                continue
            change = self._by_field[field][place]
            older, mismatched = put_back(body, [change])
            if mismatched:
                stops[field] = _Stop(
                    place, Obstacle.WITHHELD if change.withheld else Obstacle.CHANGED
                )
            elif _protected(older) != protected:
                stops[field] = _Stop(place, Obstacle.PROTECTED)
            elif self._replaces_withheld(change):
                stops[field] = _Stop(place, Obstacle.NEEDED)
            else:
                body = older
        return body, stops

    def _replaces_withheld(self, change: Change) -> bool:
        """As `valueFrom` does a variable's `value`. Without it, the object would have neither."""
        path = change.path
        beside = (path[len(each) :] for each in self._emptied if path[: len(each)] == each)
        names = (rest[0] for rest in beside if rest and isinstance(rest[0], str))
        return change.after is not UNSET and any(map(_REFERENCE.search, names))

    def _redoable_from(self, live: Object, field: FieldKey, latest: int) -> int | None:
        """The first change from which all the rest could be made again, if it is not too late."""
        changes = self._by_field[field]
        if latest + 1 == len(changes) or all(each.path == changes[0].path for each in changes):
            return None  # Nothing is put back, or there are no parts to mistake.
        return next((at for at in range(latest + 1) if _can_redo(live, changes[at:])), None)


def restoring_write(live: Located, restored: Object, subresource: str) -> ApiWrite:
    """A JSON patch, since a merge patch cannot put back a null.

    The metadata goes along whatever has changed: its uid and version tie the write to `live`.
    """
    old = live.object
    operations = [{"op": "remove", "path": _pointer(key)} for key in old if key not in restored]
    operations += [
        {"op": "add", "path": _pointer(key), "value": value}
        for key, value in restored.items()
        if key == "metadata" or key not in old or not equal(old[key], value)
    ]
    params = patch_params(live, subresource)
    return ApiWrite.tied(
        "PATCH", live, operations, content_type=JSON_PATCH, subresource=subresource, params=params
    )


def rescaling_write(live: Located, restored: Object) -> ApiWrite | None:
    """None unless a count is all that differs. The record has said which field holds it."""
    match list(diff.changes(live.object, restored)):
        case [(path, _, replicas)] if is_replica_count(replicas):
            resource = dataclasses.replace(live.resource, replicas_path=path)
            return scale_request(Located(resource, live.object), replicas)
    return None


def _holder(path: ChangePath) -> ChangePath:
    """The map that has this field, or that has this entry's list."""
    return path[: max((at for at, step in enumerate(path) if isinstance(step, str)), default=0)]


def _pointer(key: str) -> str:
    return "/" + key.replace("~", "~0").replace("/", "~1")


def _protected(body: Object) -> object:
    """What no record of a patch holds, so that only a forged one would change it."""
    metadata = as_map(body.get("metadata"))
    plain = without_records({"metadata": metadata})["metadata"]
    records = {
        (part, key): value
        for part in ("labels", "annotations")
        for key, value in as_map(metadata.get(part)).items()
        if key not in as_map(plain.get(part))
    }
    identity = {key: value for key, value in metadata.items() if key not in _PATCHED_METADATA}
    return body.get("apiVersion"), body.get("kind"), identity, records


def _can_redo(body: Object, changes: list[Change], *, may_restart: bool = False) -> bool:
    """`may_restart`: a deployer may have put the field back between two of the changes."""
    current = body
    for change in changes:
        if change.reordered and current is not body:
            continue  # The record does not say where in its list an entry was added.
        redone = _redone(current, change) or (_redone(body, change) if may_restart else None)
        if redone is None:
            return False
        current = redone
    return True


def _redone(body: Object, change: Change) -> Object | None:
    """None unless the field holds the value that the change found."""
    forward = replace(
        change, before=change.after, after=change.before, index=None, parents=len(change.path) - 1
    )
    redone, mismatched = put_back(body, [forward])
    return None if mismatched else redone
