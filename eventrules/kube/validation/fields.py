"""Applies the table, and the types of the built-in kinds, to an object, a manifest or a patch.

Of a custom resource, only the metadata can be checked.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from eventrules.kube.diff import value_at
from eventrules.kube.field_types import UNKNOWN, Shape, shape_of
from eventrules.kube.json import as_list, as_map, is_template
from eventrules.kube.merge.defaulting import counterparts
from eventrules.kube.merge.directives import directive_of, is_directive
from eventrules.kube.objects import Resource
from eventrules.kube.validation.constraints import Severity, Struct
from eventrules.kube.validation.table import RELATIONS, VALUES, ValueRows, name_rows
from eventrules.language.trees import Fault, KeyPath, key_text, path_text
from eventrules.language.values import Map, equal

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
MAYBE_NEWER = "remove it, unless your cluster is newer and has this field"
QUOTE_IT = "put it in quotes"


def field_faults(resource: Resource, tree: Any) -> Iterator[Fault]:
    """Unknown fields, wrong types and wrong values in a rule's text."""
    return Validator(resource).value_faults(tree)


def misspelt_fields(resource: Resource, tree: Any) -> Iterator[Fault]:
    """The unknown fields that no newer cluster is likely to have."""
    faults = Validator(resource, lambda v: not isinstance(v, dict | list)).value_faults(tree)
    return (fault for fault in faults if fault.fix.startswith("did you mean"))


@dataclass(frozen=True, slots=True)
class Validator:
    """Finds the faults in trees for one resource."""

    resource: Resource
    is_untold: Callable[[Any], bool] = is_template  # Whether it could turn out to be anything.
    least: Severity = Severity.USELESS  # Milder rows are left out.

    def value_faults(self, tree: Any, before: Map | None = None) -> Iterator[Fault]:
        """In what differs from `before`."""
        return self._values(tree, before, shape_of(self.resource), (), ())

    def name_faults(self, manifest: Map) -> Iterator[Fault]:
        name = value_at(manifest, path := ("metadata", "name"))
        if isinstance(name, str) and not self.is_untold(name):
            yield from self._apply(name_rows(self.resource), name, path)

    def relation_faults(self, tree: Map, whole_at: int | None) -> Iterator[Fault]:
        """`whole_at` is the depth from which the tree leaves nothing out: 0 for a whole object."""

        def faults(value: Any, shape: Shape, path: KeyPath, is_whole: bool) -> Iterator[Fault]:
            replaces = "replace" in map(directive_of, (value, *as_list(value)))
            is_whole = is_whole or replaces or len(path) == whole_at
            for index, entry in enumerate(as_list(value) if shape.item.name else ()):
                if not directive_of(entry):
                    yield from faults(entry, shape.item, (*path, index), is_whole)
            if not (isinstance(value, dict) and shape.name):
                return
            told = {k: v for k, v in value.items() if not (self.is_untold(k) or self.is_untold(v))}
            is_told, root = len(told) == len(value), tree if whole_at == 0 else None
            doubts = self.least is Severity.DOUBTFUL
            struct = Struct(told, shape, path, is_whole and is_told, root, doubts)
            for row in RELATIONS.get(shape.name, ()):
                yield from row.faults(struct)
            for key, part in told.items():
                yield from faults(part, shape.child(key), (*path, key), is_whole)

        return faults(tree, shape_of(self.resource), (), False)

    def _values(
        self, value: Any, old: Any, shape: Shape, path: KeyPath, rows: ValueRows
    ) -> Iterator[Fault]:
        if value is None or shape.type not in _EXPECTED or equal(value, old):
            return
        is_keyed = rows and shape.type in ("string", "quantity") and not self.is_untold(path[-1])
        if is_keyed and (found := list(self._apply(rows, value, path, of_key=True))):
            yield from found
            return
        if self.is_untold(value):
            return
        expected, types = _EXPECTED[shape.type]
        is_whole = isinstance(value, float) and value.is_integer()
        # A rendered list is of a subclass.
        kind = int if is_whole else list if isinstance(value, list) else type(value)
        if kind not in types:
            cause = f"{path_text(path) or 'this'} must be {expected}"
            given = _FOUND.get(kind, "a number" if int not in types else "a fraction")
            yield Fault(path, f"{cause}, not {given}", _type_fix(value, shape, expected))
        elif isinstance(value, dict):
            yield from self._map_values(value, as_map(old), shape, path, rows)
        elif isinstance(value, list):
            earlier = counterparts(value, as_list(old), shape.merge_key)
            for index, entry in enumerate(value):
                if directive_of(entry) is None or len(entry) > 1:
                    yield from self._values(entry, earlier[index], shape.item, (*path, index), rows)
        else:
            yield from self._apply((*VALUES.get(shape.type, ()), *rows), value, path)

    def _map_values(
        self, tree: Map, old: Map, shape: Shape, path: KeyPath, rows: ValueRows
    ) -> Iterator[Fault]:
        owner = path_text(path[-2:]) if shape.name == "meta.v1.ObjectMeta" else shape.name
        for key, value in tree.items():
            name = str(key).partition("/")[2] if is_directive(str(key)) else str(key)
            if not name or (shape.type == "struct" and is_template(name)):
                continue
            if (child := shape.child(name)) is not UNKNOWN:
                own = VALUES.get(f"{owner}.{key}", ()) if owner else rows
                yield from self._values(value, old.get(key), child, (*path, key), own)
            elif key not in old:
                cause = f"{shape.name.rpartition('.')[2]} has no field {key_text(name)}"
                yield Fault((*path, key), cause, _name_fix(name, shape, path))
        # Where a doubt counts, a placeholder is taken to give some value.
        needed = tree if self.least is Severity.DOUBTFUL else (*tree, *tree.values())
        if not any(map(self.is_untold, needed)) and not directive_of(tree):
            yield from self._apply(VALUES.get(shape.name, ()), tree, path)

    def _apply(
        self, rows: ValueRows, value: Any, path: KeyPath, *, of_key: bool = False
    ) -> Iterator[Fault]:
        for row in rows:
            if row.of_key == of_key and row.severity >= self.least:
                yield from row.faults(value, path)


def _type_fix(value: Any, shape: Shape, expected: str) -> str:
    if shape.type == "string" and not isinstance(value, dict | list):
        return QUOTE_IT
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
