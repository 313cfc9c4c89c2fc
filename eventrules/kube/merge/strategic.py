"""Merges a patch into an object, with the directives of a strategic merge patch.

The server's own strategic merge is not used. It knows one key for each list, fails on an entry
that lacks it, regroups entries that repeat it, and puts new entries first.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eventrules.kube.field_types import UNKNOWN, Shape
from eventrules.kube.json import as_list, as_map, frozen
from eventrules.kube.merge.directives import (
    DELETE_FROM,
    PATCH,
    RETAIN_KEYS,
    SET_ORDER,
    PatchError,
    directive_of,
)
from eventrules.kube.merge.env_order import expansion_order
from eventrules.kube.merge.lists import AdditiveList, with_usual_key
from eventrules.kube.merge.ordering import apply_order, by_key, patch_order
from eventrules.kube.merge.strategies import Replacement, Strategy, puts_new_first, strategy_of
from eventrules.language.expressions.templates import WholeList
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map, equal


def merge_map(live: Map, patch: Map, shape: Shape, path: KeyPath = ()) -> Map:
    if patch.get(PATCH) == "delete":
        return {}
    if PATCH in patch or shape.replaces:
        return as_map(whole_value(patch, shape))
    result = _retained(live, patch)
    for key in _field_names(patch):
        value, old = patch.get(key, []), result.get(key)
        if isinstance(value, list):
            entries = _spliced(value)
            keyed = with_usual_key(key, shape.child(key), entries)
            value = _ListPatch(patch, key, entries, keyed, (*path, key)).merge(old)
        elif isinstance(value, dict):
            value = _merge_field(old, value, shape.child(key), (*path, key))
        if value is not None:
            result[key] = value
        elif key in patch:
            result.pop(key, None)
    return result


def _retained(live: Map, patch: Map) -> Map:
    if RETAIN_KEYS not in patch:
        return dict(live)
    retained = set(patch[RETAIN_KEYS])
    return {key: value for key, value in live.items() if key in retained}


def _field_names(patch: Map) -> Iterable[str]:
    names = (k.partition("/")[2] if k.startswith((SET_ORDER, DELETE_FROM)) else k for k in patch)
    return dict.fromkeys(name for name in names if name != RETAIN_KEYS)


def _merge_field(live: Any, patch: Map, shape: Shape, path: KeyPath) -> Map | None:
    is_there = isinstance(live, dict) or (shape.type == "struct" and shape.zero_is_absent)
    if patch.get(PATCH) == "delete" and not is_there:
        return None
    return merge_map(as_map(live), patch, shape, path)


def _spliced(entries: list[Any]) -> list[Any]:
    """Beside a directive, a placeholder that gives a list of maps stands for those maps."""
    if not any(map(directive_of, entries)):
        return entries

    def is_maps(entry: Any) -> bool:
        return isinstance(entry, WholeList) and all(isinstance(each, dict) for each in entry)

    return type(entries)(one for entry in entries for one in (entry if is_maps(entry) else [entry]))


def whole_value(patch: Any, shape: Shape) -> Any:
    """The value that a part of a patch stands for when it takes the place of whatever was there."""
    if isinstance(patch, list):
        return [whole_value(e, shape.item) for e in _spliced(patch) if directive_of(e) is None]
    if not isinstance(patch, dict):
        return patch
    return {
        key: whole_value(patch[key], shape.child(key))
        for key in _field_names(patch)
        if key != PATCH and patch.get(key) is not None and directive_of(patch[key]) != "delete"
    }


@dataclass(slots=True)
class _ListPatch:
    """What one map of a patch says about one list: its entries, and the directives beside it."""

    parent: Map
    name: str
    entries: list[Any]
    shape: Shape
    path: KeyPath

    def merge(self, live: Any) -> list[Any] | None:
        old = as_list(live)
        strategy = strategy_of(self.name, self.shape, self.entries)
        order = self.parent.get(SET_ORDER + self.name)
        if puts_new_first(self.name, self.shape, self.entries, order):
            strategy, order = Strategy.MERGE_NEW_FIRST, None
        is_replaced = self.name in self.parent and strategy.replaces
        merged = in_place = old
        if is_replaced:
            merged = self._replaced(old, strategy)
        elif self.name in self.parent:
            in_place, places = self._merged(old, strategy)
            merged = [in_place[at] for at in places]
        if order is not None:
            # As with kubectl, new entries that fill the room left by deletions count as old.
            merged = self._ordered(merged, order, in_place[: len(old)])
        if unwanted := set(map(frozen, self.parent.get(DELETE_FROM + self.name, ()))):
            merged = [entry for entry in merged if frozen(entry) not in unwanted]
        # Removing from a list that is not there makes none, but a misspelt one must get refused.
        if not (merged or is_replaced or isinstance(live, list) or self.shape is UNKNOWN):
            return None
        return old if old and equal(merged, old) else merged

    def _replaced(self, live: list[Any], strategy: Strategy) -> list[Any]:
        new: list[Any] = whole_value(self.entries, self.shape)
        if strategy is Strategy.REPLACE_IF_LOSSLESS:
            Replacement(self.path, self.shape, live, self.entries).refuse_to_drop(new)
        return new

    def _merged(self, live: list[Any], strategy: Strategy) -> tuple[list[Any], list[int]]:
        """The entries with the new ones last, and the order that they are to take."""
        merged = AdditiveList(self.name, self.shape, live, by_keys=strategy.is_by_keys)
        if strategy.is_by_keys and (live or self.shape.schema is not None):
            for key in merged.required_keys():
                self._require_key(key, self.entries, self.path)
        indexes = [at for at, entry in enumerate(self.entries) if directive_of(entry) is None]
        wanted = whole_value(self.entries, self.shape)
        if deletions := [entry for entry in self.entries if directive_of(entry) == "delete"]:
            merged.delete(deletions, wanted)
        kept = list(merged.entries)

        def merge_entry(number: int, old: Map, keys: tuple[str, ...]) -> Map:
            at = indexes[number]
            rest = {key: value for key, value in self.entries[at].items() if key not in keys}
            return merge_map(old, rest, self.shape.item, (*self.path, at))

        places = merged.add(wanted, merge_entry)
        order = list(range(len(merged.entries)))
        if strategy is Strategy.MERGE_NEW_FIRST:
            order = patch_order(order, places, order[: len(kept)], frozen)
        elif strategy is Strategy.MERGE_AS_APPLY:
            order = apply_order(range(len(kept)), list(dict.fromkeys(places)))
        elif merged.holds_variables():
            order = expansion_order(kept, merged.entries, wanted, places)
        return merged.entries, order

    def _require_key(self, key: str, entries: list[Any], path: KeyPath) -> None:
        # The server stores `{name: ""}` as `{}`, so a list that is copied from an object has those.
        may_be_blank = self.shape.item.child(key).zero_is_absent
        for index, entry in enumerate(entries):
            if as_map(entry).get(key) is None and not (may_be_blank and entry == {}):
                fix = f"make it a map with {key}, by which this list is merged"
                raise PatchError((*path, index), f"this entry has no {key}", fix)

    def _ordered(self, merged: list[Any], order: list[Any], live: list[Any]) -> list[Any]:
        path = (*self.path[:-1], SET_ORDER + self.name)
        key = self.shape.merge_key
        if key:
            self._require_key(key, order, path)
        elif order and all(len(as_map(e)) == 1 and e.keys() == order[0].keys() for e in order):
            (key,) = order[0]  # With no schema, the order itself says what the key is.
        identify = by_key(key)
        remaining = map(identify, order)
        entries = (entry for entry in self.entries if directive_of(entry) is None)
        if order and not all(identify(entry) in remaining for entry in entries):
            raise PatchError(
                path, "the patch's entries are not in this order", "list them all here"
            )
        return patch_order(merged, order, live, identify)
