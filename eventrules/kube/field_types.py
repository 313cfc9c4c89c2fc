"""The types of built-in fields and how they merge, read on demand from a generated table.

The table describes a field in words: its type (`[]T` is a list, `{}T` a map), then any of

    merge, merge=KEY   a strategic patch merges this list, as a set or by that key
    replace            a strategic patch replaces this map
    set, keys=A,B      an apply merges this list, as a set or by those keys
    atomic             an apply replaces this map
    zero               its zero value ("", 0, false, {}) is stored just as its absence is
    default=JSON       what the server puts in its absence

A custom resource's shape comes from its OpenAPI schema, of which only the lists' keys are used.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Resource
from eventrules.language.values import Map

_TABLE = Path(__file__).parent / "tables" / "fields.json"
_LIST_TYPE = "x-kubernetes-list-type"
_LIST_KEYS = "x-kubernetes-list-map-keys"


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
    schema: Map | None = field(default=None, repr=False)  # Set all through a custom resource.

    @property
    def fields(self) -> "dict[str, Shape]":
        return _fields(self.name) if self.name else {}

    @property
    def item(self) -> "Shape":
        """The shape of a list's entries or a map's values."""
        if self.schema is not None:
            return _declared(self.schema.get("items") or self.schema.get("additionalProperties"))
        return self.element or (ANY if self.type == "any" else UNKNOWN)

    def child(self, key: str) -> "Shape":
        if self.schema is None:
            return _fields(self.name).get(key, UNKNOWN) if self.name else self.item
        if self.type == "struct" and key == "metadata":
            return _shape("meta.v1.ObjectMeta zero")
        named = as_map(self.schema.get("properties"))
        return _declared(named[key]) if key in named else self.item


ANY = Shape("any")  # Free-form, as far as we know.
UNKNOWN = Shape("unknown")  # In a built-in type but not in the table: misspelt, or newer than it.
CUSTOM = Shape("struct", schema={})  # A kind that the table lacks. Only its metadata is known.
_UNDECLARED = Shape("any", schema={})


def shape_of(resource: Resource) -> Shape:
    name = _table()["kinds"].get(f"{resource.api_version}/{resource.kind}")
    if name:
        return _shape(name)
    return Shape("struct", schema=resource.schema) if resource.schema else CUSTOM


def is_custom(resource: Resource) -> bool:
    return shape_of(resource).schema is not None


def list_declarations(schema: Any) -> Map:
    """The part of a schema that shapes read. The whole can take megabytes."""
    schema = as_map(schema)
    kept = {key: schema[key] for key in (_LIST_TYPE, _LIST_KEYS, "default") if key in schema}
    named = {key: list_declarations(each) for key, each in as_map(schema.get("properties")).items()}
    below = {
        key: list_declarations(schema.get(key))
        for key in ("items", "additionalProperties")
        if key in schema
    }
    below["properties"] = {key: each for key, each in named.items() if each}
    return kept | {key: each for key, each in below.items() if each}


def _declared(schema: Any) -> Shape:
    if not (schema := as_map(schema)):
        return _UNDECLARED
    return Shape(
        "any",
        is_set=schema.get(_LIST_TYPE) == "set",
        list_keys=tuple(map(str, as_list(schema.get(_LIST_KEYS)))),
        default=schema.get("default"),
        schema=schema,
    )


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
