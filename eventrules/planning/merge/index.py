"""Finding an entry in a list, without going through a long list for each one."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from typing import Any

_WORTH_INDEXING = 8  # A shorter list is quicker to go through.


class EntryIndex:
    """Narrows a search down to the entries that share a trait. The caller checks each of them."""

    def __init__(self, entries: list[Any], trait: Callable[[Any], Hashable]) -> None:
        self._entries = entries
        self._trait = trait
        self._places: dict[Hashable, list[int]] | None = None

    def places_like(self, entry: Any) -> Sequence[int]:
        """In order. Every entry with the same trait is among them."""
        if len(self._entries) < _WORTH_INDEXING:
            return range(len(self._entries))
        if self._places is None:
            self._places = {}
            for place in range(len(self._entries)):
                self.refresh(place)
        return self._places.get(self._trait(entry), ())

    def refresh(self, place: int) -> None:
        """Call it when the entry at this place is new or has changed."""
        if self._places is not None:
            places = self._places.setdefault(self._trait(self._entries[place]), [])
            at = bisect_left(places, place)
            if places[at : at + 1] != [place]:
                places.insert(at, place)
