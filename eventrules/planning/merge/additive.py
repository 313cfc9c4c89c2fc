"""Lists that we add to: tolerations, taints, keyed custom ones, and those with `$patch: append`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from eventrules.planning.merge.defaults import default_of
from eventrules.planning.merge.directives import PATCH
from eventrules.planning.merge.shapes import Shape
from eventrules.planning.merge.stored import is_stored_as
from eventrules.planning.merge.trees import Map, as_map, same

# The fields that make two entries one. The server refuses two taints of one key and effect.
_IDENTITIES = {"tolerations": ("key", "operator", "value", "effect"), "taints": ("key", "effect")}
ALWAYS_ADDED_TO = frozenset(_IDENTITIES)


@dataclass(frozen=True, slots=True)
class AdditiveList:
    """How the entries of the list of this name and shape are matched."""

    name: str
    shape: Shape

    def without(self, live: list[Any], deletions: list[Map], wanted: list[Any]) -> list[Any]:
        """What the deletions leave. An entry that would be added right back keeps its place."""
        return [
            entry
            for entry in live
            if not any(self._matches(entry, d, d.keys() - {PATCH}) for d in deletions)
            or any(is_stored_as(new, entry, self.shape.item) for new in wanted)
        ]

    def add(
        self, entries: list[Any], patch: Any, new: Any, merge: Callable[[Map, Map], Map]
    ) -> int:
        """Append `new`, which `patch` makes from nothing, or update the entry that it means.

        Returns that entry's index.
        """
        place = self.place_of(new, entries)
        if place is None:
            entries.append(new)
            return len(entries) - 1
        if keys := self.identity(new):
            entries[place] = merge(entries[place], {k: patch[k] for k in patch if k not in keys})
        return place

    def place_of(self, new: Any, entries: list[Any]) -> int | None:
        if keys := self.identity(new):
            fits = (self._matches(entry, new, keys) for entry in entries)
        else:
            fits = (is_stored_as(new, entry, self.shape.item) for entry in entries)
        return next((index for index, is_meant in enumerate(fits) if is_meant), None)

    def identity(self, entry: Any) -> tuple[str, ...]:
        keys = self.shape.list_keys or _IDENTITIES.get(self.name) or (self.shape.merge_key,)
        # A custom resource may use these names for entries of some other form.
        return keys if any(key in as_map(entry) for key in keys) else ()

    def _matches(self, entry: Any, pattern: Map, keys: Any) -> bool:
        return isinstance(entry, dict) and all(
            is_stored_as(
                self._field(pattern, key), self._field(entry, key), self.shape.item.child(key)
            )
            for key in keys
        )

    def _field(self, entry: Map, key: str) -> Any:
        value, item = entry.get(key), self.shape.item
        is_zero = item.child(key).zero_is_absent and any(same(value, z) for z in (0, False, ""))
        if value is not None and not is_zero and not (value == "" and self.name in _IDENTITIES):
            return value
        if (self.name, key) == ("tolerations", "operator"):
            return "Equal"
        return default_of(item, key, entry)
