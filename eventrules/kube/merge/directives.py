"""The `$` keys of a patch, and the mistakes in them that show without an object."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

from eventrules.errors import EventrulesError
from eventrules.kube.json import as_map, is_template
from eventrules.language.trees import Fault, KeyPath, path_text
from eventrules.language.values import Map

PATCH = "$patch"
RETAIN_KEYS = "$retainKeys"
SET_ORDER = "$setElementOrder/"
DELETE_FROM = "$deleteFromPrimitiveList/"
_DIRECTIVES = (PATCH, RETAIN_KEYS, SET_ORDER, DELETE_FROM)
_BY_LOWER_CASE = {name.lower().rstrip("/"): name for name in _DIRECTIVES}


class PatchError(EventrulesError):
    """A patch that cannot be applied as written."""

    def __init__(self, path: KeyPath, cause: str, fix: str) -> None:
        super().__init__(f"patch{' at ' if path else ''}{path_text(path)}: {cause}; {fix}")
        self.path = path


def is_directive(key: str) -> bool:
    return key in (PATCH, RETAIN_KEYS) or key.startswith((SET_ORDER, DELETE_FROM))


def directive_of(entry: Any) -> Any:
    return entry.get(PATCH) if isinstance(entry, dict) else None


def patch_faults(patch: Any) -> Iterator[Fault]:
    """The mistakes in a patch as a rule gives it. A placeholder may stand for anything."""
    return _DirectiveCheck(templated=True).faults(patch)


def require_well_formed(patch: Any) -> None:
    for fault in _DirectiveCheck(templated=False).faults(patch):
        raise PatchError(*fault)


class _DirectiveCheck:
    def __init__(self, templated: bool) -> None:
        self._templated = templated

    def faults(self, patch: Any) -> Iterator[Fault]:
        metadata = as_map(patch).get("metadata", {})
        labels = as_map(metadata).get("labels")
        for path, part in ((), patch), (("metadata",), metadata):
            if not isinstance(part, dict) and not self._is_open(part):
                yield Fault(path, "this must be a map", "give the fields to change")
            elif PATCH in as_map(part):
                cause = "$patch here would discard the object's name and identity"
                yield Fault((*path, PATCH), cause, "move it into the field to replace or delete")
        if not isinstance(labels, dict | None) and not self._is_open(labels):
            yield Fault(("metadata", "labels"), "labels must be a map", "write them as name: value")
        if isinstance(patch, dict):
            yield from self._map(patch, ())

    def _is_open(self, value: Any) -> bool:
        return self._templated and is_template(value)

    def _map(self, patch: Map, path: KeyPath) -> Iterator[Fault]:
        for key, value in patch.items():
            if not isinstance(key, str):
                yield Fault(path, "a key is not a string", "quote it")
            elif key.startswith("$") and key.partition("/")[0].lower() in _BY_LOWER_CASE:
                for cause, fix in self._directive(patch, key, path):
                    yield Fault((*path, key), cause, fix)
            elif isinstance(value, dict):
                yield from self._map(value, (*path, key))
            elif isinstance(value, list):
                yield from self._list(value, (*path, key))

    def _list(self, entries: list[Any], path: KeyPath) -> Iterator[Fault]:
        directives = list(map(directive_of, entries))
        if "append" in directives and "replace" in directives:
            yield Fault(path, "the list asks both to append and to replace", "keep one of the two")
        for index, entry in enumerate(entries):
            if isinstance(entry, dict):
                yield from self._map(entry, (*path, index))
            elif isinstance(entry, list):
                yield from self._list(entry, (*path, index))

    def _directive(self, patch: Map, key: str, path: KeyPath) -> Iterator[tuple[str, str]]:
        value = patch[key]
        if not is_directive(key) or key in (SET_ORDER, DELETE_FROM):
            name = _BY_LOWER_CASE[key.partition("/")[0].lower()]
            yield "this directive is misspelt", f"write {name}{'LIST' if '/' in name else ''}"
        elif self._is_open(value):
            return
        elif key == PATCH:
            yield from _patch_directive(patch, in_list=bool(path) and isinstance(path[-1], int))
        elif not isinstance(value, list):
            yield "this directive takes a list", "put its entries in [ ]"
        elif key == RETAIN_KEYS:
            yield from self._retain_keys(patch, value)
        elif key.startswith(DELETE_FROM) and any(isinstance(v, dict | list) for v in value):
            yield (
                "this directive takes plain values",
                "remove a map by an entry with $patch: delete",
            )
        elif not self._may_be_list(patch.get(key.partition("/")[2], [])):
            yield "the patch sets this field to something other than a list", "drop the directive"

    def _may_be_list(self, value: Any) -> bool:
        return isinstance(value, list) or self._is_open(value)

    def _retain_keys(self, patch: Map, names: list[Any]) -> Iterator[tuple[str, str]]:
        if not all(isinstance(name, str) for name in names):
            yield "$retainKeys takes field names", "quote them"
        elif not any(map(self._is_open, names)):
            retained = set(names)
            for key, value in patch.items():
                exempt = value is None or is_directive(str(key)) or self._is_open(key)
                if not exempt and key not in retained:
                    cause = f"the patch sets {path_text((key,))}, which is not retained"
                    yield cause, "add it to $retainKeys"


def _patch_directive(patch: Map, in_list: bool) -> Iterator[tuple[str, str]]:
    value = patch[PATCH]
    allowed = ["append", "delete", "replace"] if in_list else ["delete", "replace"]
    if value == "append" and not in_list:
        yield "only a list can be appended to", "make `- $patch: append` an entry of the list"
    elif value not in allowed:
        close = get_close_matches(str(value).lower(), allowed, n=1)
        yield "unknown $patch directive", f"use {' or '.join(close or allowed)}"
    elif in_list and value == "delete" and len(patch) == 1:
        yield "this does not say which entry to delete", "add the fields to match beside $patch"
    elif in_list and value != "delete" and len(patch) > 1:
        cause = f"$patch: {value} is about the whole list, so the fields beside it would be lost"
        yield cause, f"make `- $patch: {value}` an entry of its own"
