"""The entries of a `forEach`, each under a key that survives edits to the objects in it."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

from eventrules.language.text import digest
from eventrules.language.values import MAX_ENTRIES
from eventrules.planning.errors import PlanError
from eventrules.planning.objects import Located

Locate = Callable[[Any], Located | None]


class Item(NamedTuple):
    key: str  # Goes into generated names, so its form must never change.
    value: Any
    shown: Any  # The value without Secret data.
    located: Located | None  # Set if the value is the watched object or a looked-up one.
    objects: Mapping[str, Located]  # By uid: that object, or else those inside the value.

    def without_body(self) -> "Item":
        """For an item that is an object: only what names it."""
        if self.located is None:
            return self
        ref, uid = self.located.ref, self.located.uid
        metadata = {"name": ref.name, "namespace": ref.namespace, "uid": uid}
        located = Located(self.located.resource, {"metadata": metadata})
        return Item(self.key, None, None, located, {uid: located})


def keyed_items(values: list[Any], shown: list[Any], locate: Locate) -> dict[str, Item]:
    """An object counts once, however often it is listed. Any other value counts each time."""
    items: dict[str, Item] = {}
    repeats: Counter[str] = Counter()
    entries = count()
    for value, shown_value in zip(values, shown, strict=True):
        objects: dict[str, Located] = {}
        outline, located = _outline(value, locate, objects, entries), locate(value)
        stem = located.uid if located else digest(outline)
        keys = (_key(stem, number, located) for number in range(1, repeats[stem] + 1))
        if located and any(items[key].value == value for key in keys):
            continue
        repeats[stem] += 1
        key = _key(stem, repeats[stem], located)
        items[key] = Item(key, value, shown_value, located, objects)
    return items


def _key(stem: str, number: int, located: Located | None) -> str:
    return stem if located and number == 1 else f"{stem}/{number}"


def _outline(
    value: Any, locate: Locate, objects: dict[str, Located], entries: Iterator[int]
) -> Any:
    """The value with a uid in place of each object, which is added to `objects`."""
    if next(entries) > MAX_ENTRIES:  # Items can share a long list, and each would walk it.
        raise PlanError(
            f"the items of forEach hold more than {MAX_ENTRIES:,} entries; make them smaller"
        )
    if located := locate(value):
        objects[located.uid] = located
        return located.uid
    if isinstance(value, dict):
        return {key: _outline(entry, locate, objects, entries) for key, entry in value.items()}
    if isinstance(value, list):
        return [_outline(entry, locate, objects, entries) for entry in value]
    return value
