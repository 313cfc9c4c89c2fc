"""Hides the values in a change that may be credentials, though no Secret is involved."""

from typing import Any

import msgspec
from msgspec import UNSET

from eventrules.kube.changes import (
    WHOLE_ENTRY,
    Change,
    ChangePath,
)
from eventrules.kube.field_types import ANY, Shape, shape_of
from eventrules.kube.objects import Object, Resource
from eventrules.language.trees import FieldPath
from eventrules.planning.redaction import (
    REDACTED,
    REDACTED_OLD,
    is_given_to_a_process,
    is_secret,
    may_be_credential,
    secret_paths,
)

# Fields of built-in kinds that take any text.
_FREE_TEXT = frozenset(
    {
        "annotations",
        "mountOptions",
        "options",
        "parameters",
        "repository",
        "url",
        "volumeAttributes",
    }
)
_DATA = ("data", "binaryData", "stringData")


def replaces_credential(resource: Resource, change: Change) -> bool:
    """Whether the old value may be one. A ConfigMap's data counts only if it looks like that."""
    old = Change(change.path, change.before)
    shape = ANY if str(resource) == "configmaps" and change.path[0] in _DATA else shape_of(resource)
    return without_credentials(old, shape, []).withheld


def hidden_paths(resource: Resource, *versions: Object | None) -> list[FieldPath]:
    data: list[FieldPath] = [(name,) for name in _DATA]
    if is_secret(resource):
        return data + [path for body in versions if body for path in secret_paths(body)]
    return data if str(resource) == "configmaps" else []


def without_credentials(change: Change, shape: Shape, hidden: list[FieldPath]) -> Change:
    names: FieldPath = ()
    path: ChangePath = ()
    entry = ""
    for step in change.path:
        if isinstance(step, str):
            path, names, shape = (*path, step), (*names, step), shape.child(step)
        else:
            shape, entry = shape.item, _name_of(step)
            path = (*path, _masked(step, names, shape, REDACTED))
    is_hidden = any(names[: len(each)] == each for each in hidden)
    before, after = (
        mark if is_hidden and value is not UNSET else _masked(value, names, shape, mark, entry)
        for value, mark in ((change.before, REDACTED_OLD), (change.after, REDACTED))
    )
    if (path, before, after) == (change.path, change.before, change.after):
        return change
    return msgspec.structs.replace(change, path=path, before=before, after=after, withheld=True)


def _masked(value: Any, names: FieldPath, shape: Shape, mark: str, entry: str = "") -> Any:
    """`names` are the fields that lead to the value, through any lists. `entry` is the name that
    the map around it gives itself, as in `{name: password, value: …}`.
    """
    if value is UNSET or value is None:
        return value
    if isinstance(value, dict):
        if value.keys() == {WHOLE_ENTRY}:
            return {WHOLE_ENTRY: _masked(value[WHOLE_ENTRY], names, shape, mark)}
        entry = _name_of(value)
        return {k: _masked(v, (*names, k), shape.child(k), mark, entry) for k, v in value.items()}
    if isinstance(value, list):
        return [_masked(each, names, shape.item, mark) for each in value]
    if is_given_to_a_process(names):
        return mark
    is_free = shape.type in ("any", "unknown") or not _FREE_TEXT.isdisjoint(names[-2:])
    if not is_free or isinstance(value, bool):
        return value
    keys = (*names[-2:], entry) if names[-1] == "value" else names[-1:]
    text = value if isinstance(value, str) else ""  # Only its key can give a number away.
    return mark if any(may_be_credential(key, text) for key in keys) else value


def _name_of(entry: Object) -> str:
    return str(entry.get("name") or entry.get("key") or "")
