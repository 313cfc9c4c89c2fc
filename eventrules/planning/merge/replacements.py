"""Lists that a patch replaces without saying so."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from eventrules.language.expressions.templates import Entries, WholeList
from eventrules.planning.merge.additive import ALWAYS_ADDED_TO, AdditiveList
from eventrules.planning.merge.custom import is_keyed, with_usual_key
from eventrules.planning.merge.directives import PATCH, directive_of, is_directive
from eventrules.planning.merge.shapes import UNKNOWN, Shape
from eventrules.planning.merge.trees import Map, Path, as_list, as_map

SAY_WHICH = "add the entry `$patch: append` to keep them, or `$patch: replace` if you mean it"


class Replacement(NamedTuple):
    path: Path
    shape: Shape
    old: list[Any]
    new: list[Any]

    def may_need_keys(self) -> bool:
        """Whether it drops an entry that a key in the list's definition would have kept."""
        return isinstance(self.new, Entries) and bool(self._dropped())

    def count_dropped_maps(self) -> int:
        return sum(isinstance(old, dict) for old in self._dropped())

    def _dropped(self) -> list[Any]:
        new = AdditiveList(str(self.path[-1]), self.shape, self.new)
        return [old for old in self.old if not new.gives(old)]


def replacements(live: Any, patch: Map, shape: Shape, path: Path = ()) -> Iterator[Replacement]:
    """`live` may be None, to ask about the patch alone."""
    if PATCH in patch:
        return
    for key, value in patch.items():
        if isinstance(value, dict):
            yield from replacements(as_map(live).get(key), value, shape.child(key), (*path, key))
        elif isinstance(value, list) and not (is_directive(key) or _is_meant_whole(value)):
            keyed = with_usual_key(key, shape.child(key), value)
            yield from _in_list(as_list(as_map(live).get(key)), value, keyed, (*path, key))


def _is_meant_whole(entries: list[Any]) -> bool:
    return not entries or isinstance(entries, WholeList)


def _in_list(
    live: list[Any], entries: list[Any], shape: Shape, path: Path
) -> Iterator[Replacement]:
    name, directives = str(path[-1]), list(map(directive_of, entries))
    if shape is UNKNOWN or "replace" in directives:
        return
    by_key = is_keyed(shape) and isinstance(entries, Entries)
    if not (shape.merges or by_key or name in ALWAYS_ADDED_TO or any(directives)):
        yield Replacement(path, shape, live, entries)
        return
    rules = AdditiveList(name, shape, live)
    for index, entry in enumerate(entries):
        is_nested = any(isinstance(value, dict | list) for value in as_map(entry).values())
        if is_nested and rules.identity(entry):  # One with no identity is added whole.
            place = rules.place_of(entry)
            old = None if place is None else live[place]
            yield from replacements(old, entry, shape.item, (*path, index))
