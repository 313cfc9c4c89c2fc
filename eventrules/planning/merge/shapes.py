"""The types of built-in fields and how they merge, read on demand from a generated table.

The table describes a field in words: its type (`[]T` is a list, `{}T` a map), then any of

    merge, merge=KEY   a strategic patch merges this list, as a set or by that key
    replace            a strategic patch replaces this map
    set, keys=A,B      an apply merges this list, as a set or by those keys
    atomic             an apply replaces this map
    zero               its zero value ("", 0, false, {}) is stored just as its absence is
    default=JSON       what the server puts in its absence
"""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from eventrules.planning.resources import Resource

_TABLE = Path(__file__).parent.parent / "tables" / "fields.json"


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    type: str  # struct, list, map, any, unknown, or the name of a scalar type.
    name: str = ""  # Of a struct.
    element: "Shape | None" = None
    merges: bool = False
    merge_key: str = ""
    replaces: bool = False
    is_set: bool = False
    list_keys: tuple[str, ...] = ()
    atomic: bool = False
    zero_is_absent: bool = False
    default: Any = field(default=None, repr=False)

    @property
    def fields(self) -> "dict[str, Shape]":
        return _fields(self.name) if self.name else {}

    @property
    def item(self) -> "Shape":
        """The shape of a list's entries or a map's values."""
        return self.element or (ANY if self.type == "any" else UNKNOWN)

    def child(self, key: str) -> "Shape":
        if self is CUSTOM:
            return _shape("meta.v1.ObjectMeta zero") if key == "metadata" else ANY
        return _fields(self.name).get(key, UNKNOWN) if self.name else self.item


ANY = Shape("any")  # Free-form, as far as we know.
UNKNOWN = Shape("unknown")  # In a built-in type but not in the table: misspelt, or newer than it.
CUSTOM = Shape("struct")  # A kind that the table lacks. Only its metadata is known.


def shape_of(resource: Resource) -> Shape:
    name = _table()["kinds"].get(f"{resource.api_version}/{resource.kind}")
    return _shape(name) if name else CUSTOM


@cache
def _table() -> dict[str, dict[str, Any]]:
    table: dict[str, dict[str, Any]] = json.loads(_TABLE.read_bytes())
    return table


@cache
def _fields(struct: str) -> dict[str, Shape]:
    return {key: _shape(words) for key, words in _table()["types"][struct].items()}


@cache
def _shape(description: str) -> Shape:
    type_name, *words = description.split()
    options = {word.partition("=")[0]: word.partition("=")[2] for word in words}
    container = {"[]": "list", "{}": "map"}.get(type_name[:2])
    is_struct = not container and "." in type_name
    return Shape(
        type=container or ("struct" if is_struct else type_name),
        name=type_name if is_struct else "",
        element=_shape(type_name[2:]) if container else None,
        merges="merge" in options,
        merge_key=options.get("merge", ""),
        replaces="replace" in options,
        is_set="set" in options,
        list_keys=tuple(options["keys"].split(",")) if "keys" in options else (),
        atomic="atomic" in options or (is_struct and type_name in _table()["atomic"]),
        zero_is_absent="zero" in options,
        default=json.loads(options.get("default", "null")),
    )
