"""What the API server keeps of a value: it drops empty fields and respells others.

Whatever it would refuse (an unknown field, a wrong type) is kept as it is, and so counts as a
change that gets sent.
"""

from base64 import b64encode
from collections.abc import Hashable
from typing import Any

from eventrules.planning.merge.defaults import default_of, may_have_default
from eventrules.planning.merge.ordering import by_key
from eventrules.planning.merge.quantity import canonical_quantity
from eventrules.planning.merge.shapes import Shape
from eventrules.planning.merge.trees import Map, as_list, as_map, same

_ZEROS = {"string": "", "bytes": "", "integer": 0, "number": 0, "boolean": False}


def stored_object(new: Map, old: Map, shape: Shape) -> Map:
    """`new` as the server would store it over `old`; `old` itself if nothing would differ."""
    if shape.name == "core.v1.Secret":
        before = _without_string_data(old)
        after = _stored_map(_without_string_data(new), before, shape)
        return old if after is before else after
    return _stored_map(new, old, shape)


def stored(new: Any, old: Any, shape: Shape) -> Any:
    """The same for any value. Parts that `new` shares with `old` cost nothing."""
    if new is old:
        return old
    if isinstance(new, dict) and shape.type in ("struct", "map"):
        return _stored_map(new, old, shape)
    if isinstance(new, list) and shape.type == "list":
        return _stored_list(new, old, shape)
    if shape.type == "quantity":
        new, spelling = canonical_quantity(new), canonical_quantity(old)
        return old if same(new, spelling) else new
    return old if same(new, old) else new


def is_stored_as(new: Any, old: Any, shape: Shape) -> bool:
    return stored(new, old, shape) is old


def essence(value: Any, shape: Shape) -> Hashable:
    """What no storing changes. It is equal for two values if one `is_stored_as` the other."""
    if isinstance(value, dict):
        own = (
            key for key in value if not (shape.type == "struct" and may_have_default(shape, key))
        )
        parts = ((key, essence(value[key], shape.child(key))) for key in own)
        return frozenset(part for part in parts if part[1])
    if isinstance(value, list):
        return tuple(essence(entry, shape.item) for entry in value)
    scalar: Hashable = canonical_quantity(value) if shape.type == "quantity" else value
    return scalar


def _stored_map(new: Map, old: Any, shape: Shape) -> Map:
    before, after = as_map(old), {}
    for key, value in new.items():
        if key in before and value is before[key]:
            after[key] = value
            continue
        child = shape.child(key)
        value = stored(value, before.get(key), child)
        if not (shape.type == "struct" and _is_dropped(value, child)):
            after[key] = value
    if shape.type == "struct":
        _restore_implied(after, before, shape)
    unchanged = (
        before is old
        and after.keys() == before.keys()
        and all(value is before[key] for key, value in after.items())
    )
    return before if unchanged else after


def _restore_implied(after: Map, before: Map, shape: Shape) -> None:
    """Put back the fields whose absence means the value that they had."""
    for key in [key for key in before if key not in after]:
        child, value = shape.child(key), before[key]
        if child.type == "struct" and child.zero_is_absent:
            after[key] = _stored_map({}, value, child)
        elif _is_dropped(value, child) or _is_default(value, default_of(shape, key, after)):
            after[key] = value


def _is_default(value: Any, default: Any) -> bool:
    return default is not None and same(value, default)


def _is_dropped(value: Any, shape: Shape) -> bool:
    if value is None:
        return shape.type not in ("any", "unknown")
    if shape.type == "list":
        return isinstance(value, list) and not value
    if shape.type == "map" or (shape.type == "struct" and shape.zero_is_absent):
        return isinstance(value, dict) and not value
    return shape.zero_is_absent and same(value, _ZEROS.get(shape.type))


def _stored_list(new: list[Any], old: Any, shape: Shape) -> list[Any]:
    before = as_list(old)
    untouched = set(map(id, before))
    after = [
        entry if id(entry) in untouched else stored(entry, earlier, shape.item)
        for entry, earlier in zip(new, counterparts(new, before, shape.merge_key), strict=True)
    ]
    unchanged = before is old and len(after) == len(before) and all(map(same, after, before))
    return before if unchanged else after


def counterparts(entries: list[Any], before: list[Any], key: str) -> list[Any]:
    """The old version of each list entry: the one in its place, unless its key has moved."""
    in_place = [*before[: len(entries)], *[None] * (len(entries) - len(before))]
    if not key or not before:
        return in_place
    identify = by_key(key)
    first = {identify(old): old for old in reversed(before)}
    return [
        old if old is not None and identify(old) == wanted else first.get(wanted)
        for old, wanted in zip(in_place, map(identify, entries), strict=True)
    ]


def _without_string_data(secret: Map) -> Map:
    texts, data = secret.get("stringData"), secret.get("data")
    if not isinstance(texts, dict) or not isinstance(data, dict | None):
        return secret
    encoded = {
        key: b64encode(text.encode(errors="replace")).decode()
        for key, text in texts.items()
        if isinstance(text, str)
    }
    refused = {key: value for key, value in texts.items() if key not in encoded}
    folded = {**secret, "data": {**(data or {}), **encoded}, "stringData": refused}
    return {k: value for k, value in folded.items() if value or k not in ("data", "stringData")}
