"""The differences between two versions of an object."""

from collections.abc import Iterator
from typing import Any

from eventrules.language.values import equal

Path = tuple[str, ...]


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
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
    added = [entry for entry in new if new.count(entry) > old.count(entry)]
    removed = [entry for entry in old if old.count(entry) > new.count(entry)]
    if not added and not removed:
        return bool(live == new)
    return all(_count(live, entry) >= _count(new, entry) for entry in added) and all(
        live.count(entry) <= new.count(entry) for entry in removed
    )


def _count(entries: list[Any], wanted: Any) -> int:
    return sum(_includes(entry, wanted) for entry in entries)


def _includes(value: Any, part: Any) -> bool:
    if isinstance(value, dict) and isinstance(part, dict):
        return all(_includes(value.get(key), each) for key, each in part.items())
    if isinstance(value, list) and isinstance(part, list):
        return all(_count(value, each) for each in part)
    return bool(value == part)


def value_at(value: Any, path: Path) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
