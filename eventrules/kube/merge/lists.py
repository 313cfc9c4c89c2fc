"""Lists with no merge key that a patch adds to, and which entry each entry of the patch means."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

from eventrules.kube.field_types import Shape
from eventrules.kube.json import as_map, frozen
from eventrules.kube.merge.defaulting import default_of, index_key, is_stored_as
from eventrules.kube.merge.directives import PATCH, directive_of
from eventrules.kube.merge.env_order import ENV
from eventrules.language.expressions.templates import Entries
from eventrules.language.values import Map, equal

# The fields that make two entries one. The server refuses two taints of one key and effect.
_IDENTITIES = {"tolerations": ("key", "operator", "value", "effect"), "taints": ("key", "effect")}
ALWAYS_ADDED_TO = frozenset(_IDENTITIES)
# Built-in lists in which two entries of one key each have an effect.
_REPEATABLE = ("addresses", ENV, "hostAliases")
_WORTH_INDEXING = 8  # A shorter list is quicker to go through.
# Many definitions copy these lists from the pod, and declare no keys for them. Nor does
# a ServiceAccount for its `imagePullSecrets`.
_USUAL_KEYS = {
    "conditions": "type",
    "containers": "name",
    "env": "name",
    "imagePullSecrets": "name",
    "initContainers": "name",
    "volumeMounts": "mountPath",
    "volumes": "name",
}


class Occurrence(NamedTuple):
    """Of the `total` entries of a patch that share a key, the one with this `number`, from 0."""

    number: int = 0
    total: int = 1


class AdditiveList:
    """A copy of a live list, whose entries are matched as its name and shape say."""

    def __init__(self, name: str, shape: Shape, live: list[Any], *, by_keys: bool = False) -> None:
        """`by_keys`: the patch merges by the list's keys, and does not merely append."""
        self.name = name
        self.last_counts = name == ENV  # Of two variables of one name, the process sees the last.
        self._by_keys = by_keys
        self.shape = shape
        self.entries = list(live)
        # For each set of fields that is searched by: the places of the entries, by index key.
        self._indexes: dict[tuple[str, ...], dict[Hashable, list[int]]] = {}

    def delete(self, deletions: list[Map], wanted: list[Any]) -> None:
        """An entry that would be added right back keeps its place."""
        gone = {
            place
            for pattern in {frozen(each): each for each in deletions}.values()
            for place in self._places(pattern, self.deletion_keys(pattern))
        }
        added = AdditiveList(self.name, self.shape, wanted)
        self.entries = [
            entry
            for place, entry in enumerate(self.entries)
            if place not in gone or added.gives(entry)
        ]
        self._indexes.clear()

    def deletion_keys(self, pattern: Map) -> tuple[str, ...]:
        """The fields that an entry must share with a `$patch: delete` entry, to be deleted."""
        given = sorted(pattern.keys() - {PATCH})
        return tuple(key for key in given if not self._by_keys or key in self._keys())

    def add(
        self, wanted: list[Any], merge: Callable[[int, Map, tuple[str, ...]], Map]
    ) -> list[int]:
        """Appends each wanted entry, or updates the one that it means. Returns their places.

        `merge` is given the wanted entry's index, the old entry, and the keys that they share.
        """
        entries, places = self.entries, []
        unused: dict[Hashable, Iterator[int]] = {}  # For each key: the old entries that it means.
        for index, (new, repeat) in enumerate(zip(wanted, self.repeats(wanted), strict=True)):
            key = self._key_of(new)
            if repeat.number == 0:
                unused[key] = iter(self.places_for(new, repeat.total))
            if (place := next(unused[key], len(entries))) == len(entries):
                entries.append(new)
            elif keys := self.identity(new):
                entries[place] = merge(index, entries[place], keys)
            for indexed in self._indexes:
                self._file(place, indexed)
            places.append(place)
        return places

    def repeats(self, wanted: list[Any]) -> list[Occurrence]:
        """Where keys cannot repeat, a patch's entries of one key all mean the same entry."""
        if not (self._by_keys and self.name in _REPEATABLE and self.shape.merge_key):
            return [Occurrence()] * len(wanted)
        keys = list(map(self._key_of, wanted))
        totals, seen, repeats = Counter(keys), Counter[Hashable](), []
        for key in keys:
            repeats.append(Occurrence(seen[key], totals[key]))
            seen[key] += 1
        return repeats

    def places_for(self, new: Any, total: int = 1) -> list[int]:
        """The entries that a patch means by `total` entries with this one's key."""
        places = self._places(new, self.identity(new))
        return list(places)[-total:] if self.last_counts else list(islice(places, total))

    def holds_variables(self) -> bool:
        return self.name == ENV and self._keys() == ("name",)

    def has_key_of(self, entry: Any) -> bool:
        keys = self.identity(entry)
        return bool(keys) and next(self._places(entry, keys), None) is not None

    def gives(self, old: Any) -> bool:
        """Whether one of the entries would be stored as this one."""
        places = self._candidates(old, ())
        return any(is_stored_as(self.entries[at], old, self.shape.item) for at in places)

    def identity(self, entry: Any) -> tuple[str, ...]:
        given, keys = as_map(entry), self._keys()
        # A custom resource may use these names for entries of some other form.
        if not any(key in given for key in keys):
            return ()
        if not self.shape.merge_key:
            return keys
        # As with kubectl, the merge key is enough where a further key has no default.
        return tuple(key for key in keys if key in given or self.field({}, key) is not None)

    def required_keys(self) -> list[str]:
        keys = self._keys() if self.shape.schema is not None else self._keys()[:1]
        return [key for key in keys if self.shape.item.child(key).default is None]

    def _keys(self) -> tuple[str, ...]:
        return _own_keys(self.name, self.shape)

    def _key_of(self, entry: Any) -> Hashable:
        return frozen(as_map(entry).get(self.shape.merge_key))

    def _places(self, pattern: Any, keys: tuple[str, ...]) -> Iterator[int]:
        """Where the entries agree with the pattern in these fields. No fields means all."""
        places = self._candidates(pattern, keys)
        return (place for place in places if self._matches(self.entries[place], pattern, keys))

    def _candidates(self, pattern: Any, keys: tuple[str, ...]) -> Sequence[int]:
        """The places worth checking, in order, so that no search goes through a long list."""
        if len(self.entries) < _WORTH_INDEXING:
            return range(len(self.entries))
        if keys not in self._indexes:
            self._indexes[keys] = {}
            for place in range(len(self.entries)):
                self._file(place, keys)
        return self._indexes[keys].get(self._index_key(keys, pattern), ())

    def _file(self, place: int, keys: tuple[str, ...]) -> None:
        places = self._indexes[keys].setdefault(self._index_key(keys, self.entries[place]), [])
        at = bisect_left(places, place)
        if places[at : at + 1] != [place]:
            places.insert(at, place)

    def _index_key(self, keys: tuple[str, ...], entry: Any) -> Hashable:
        item = self.shape.item
        if not keys:
            return index_key(entry, item)
        return tuple(index_key(self.field(as_map(entry), key), item.child(key)) for key in keys)

    def _matches(self, entry: Any, pattern: Any, keys: tuple[str, ...]) -> bool:
        if not keys:
            return is_stored_as(pattern, entry, self.shape.item)
        if not isinstance(entry, dict):
            return False
        ours, theirs = pattern.get(keys[0]), entry.get(keys[0])
        is_text = (
            type(ours) is type(theirs) is str and self.shape.item.child(keys[0]).type == "string"
        )
        if is_text and ours and theirs and ours != theirs:
            return False  # The usual case, with no need to work out defaults.
        return all(
            is_stored_as(
                self.field(pattern, key), self.field(entry, key), self.shape.item.child(key)
            )
            for key in keys
        )

    def field(self, entry: Map, key: str) -> Any:
        """Its value, or the one that its absence stands for."""
        value, item = entry.get(key), self.shape.item
        is_zero = item.child(key).zero_is_absent and any(equal(value, z) for z in (0, False, ""))
        if value is not None and not is_zero and not (value == "" and self.name in _IDENTITIES):
            return value
        if (self.name, key) == ("tolerations", "operator"):
            return "Equal"
        return default_of(item, key, entry)


def entry_keys(name: str, shape: Shape) -> tuple[str, ...]:
    """The fields that tell a list's entries apart, if only by convention."""
    return _own_keys(name, shape) or ((_USUAL_KEYS[name],) if name in _USUAL_KEYS else ())


def _own_keys(name: str, shape: Shape) -> tuple[str, ...]:
    merge_keys = (shape.merge_key,) if shape.merge_key else ()
    return shape.list_keys or _IDENTITIES.get(name) or merge_keys


def spelled_out(tree: Any) -> Any:
    """A patch as it is written, with its lists as `Entries`."""
    if isinstance(tree, dict):
        return {key: spelled_out(value) for key, value in tree.items()}
    return Entries(map(spelled_out, tree)) if isinstance(tree, list) and tree else tree


def with_usual_key(name: str, shape: Shape, entries: list[Any]) -> Shape:
    """The list's shape, keyed by convention if it declares no keys and the entries fit that."""
    key = _USUAL_KEYS.get(name)
    if key is None or shape.merges or is_keyed(shape):
        return shape
    names = [frozen(as_map(entry).get(key)) for entry in entries if directive_of(entry) is None]
    if None in names or len(set(names)) < len(names) or "append" in map(directive_of, entries):
        return shape
    return replace(shape, list_keys=(key,))


def is_keyed(shape: Shape) -> bool:
    """Whether its entries can be told apart. A built-in set without a merge key is replaced."""
    return bool(shape.list_keys) or (shape.schema is not None and shape.is_set)
