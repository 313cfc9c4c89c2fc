"""The differences between two versions of an object."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any

from eventrules.kube.json import frozen
from eventrules.language.trees import FieldPath
from eventrules.language.values import equal


def changes(before: Any, after: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any, Any]]:
    """Each path that differs, with its old and new value. Lists count as one value."""
    if isinstance(after, dict) and isinstance(before, dict | None) and (after or before):
        before = before or {}
        for key in {**before, **after}:
            yield from changes(before.get(key), after.get(key), (*path, key))
    elif not equal(before, after):
        yield path, before, after


def shows_change(live: Any, before: Any, after: Any) -> bool:
    """Whether the change from `before` to `after` is in `live`, beside defaults and later edits."""
    return all(_shows(value_at(live, path), old, new) for path, old, new in changes(before, after))


def _shows(live: Any, old: Any, new: Any) -> bool:
    if not isinstance(new, list):
        return equal(live, new) or (new == {} and live is None)
    live = live if isinstance(live, list) else []
    old = old if isinstance(old, list) else []
    in_old, in_new, in_live = (Counter(map(frozen, each)) for each in (old, new, live))
    added, removed = in_new - in_old, in_old - in_new
    if not added and not removed:
        return bool(live == new)
    if any(in_live[entry] > in_new[entry] for entry in removed):
        return False
    wanted = {key: entry for entry in new if (key := frozen(entry)) in added}
    among_live, among_new = _EntryIndex(live), _EntryIndex(new)
    return all(among_live.count(part) >= among_new.count(part) for part in wanted.values())


class _EntryIndex:
    """Counts the entries of a list that include a part, by way of the part's rarest scalar."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = entries
        self._by_scalar: dict[Hashable, list[Any]] = {}
        for entry in entries:
            for scalar in set(_scalars(entry)):
                self._by_scalar.setdefault(scalar, []).append(entry)

    def count(self, part: Any) -> int:
        holders = (self._by_scalar.get(scalar, []) for scalar in _scalars(part))
        candidates = min(holders, key=len, default=self._entries)
        return sum(_includes(entry, part) for entry in candidates)


def _scalars(value: Any, key: str = "") -> Iterator[Hashable]:
    """Each with the key that it is under. A null is left out, since a missing key includes it."""
    if isinstance(value, dict):
        for name, entry in value.items():
            yield from _scalars(entry, name)
    elif isinstance(value, list):
        for entry in value:
            yield from _scalars(entry, key)
    elif value is not None:
        yield key, value


def _includes(value: Any, part: Any) -> bool:
    if isinstance(value, dict) and isinstance(part, dict):
        return all(_includes(value.get(key), each) for key, each in part.items())
    if isinstance(value, list) and isinstance(part, list):
        distinct = {frozen(each): each for each in part}
        return all(map(_EntryIndex(value).count, distinct.values()))
    return bool(value == part)


def value_at(value: Any, path: FieldPath) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
