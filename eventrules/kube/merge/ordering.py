"""Where the API server puts the entries of a merged list."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from eventrules.kube.json import as_map, frozen

K = TypeVar("K", bound=Hashable)
Identify = Callable[[Any], Hashable]


def by_key(key: str) -> Identify:
    """Tells entries apart by one field, or by their whole value if there is no key."""
    return (lambda entry: frozen(as_map(entry).get(key))) if key else frozen


def _first_places(entries: Iterable[Any], identify: Identify) -> dict[Hashable, int]:
    places: dict[Hashable, int] = {}
    for index, entry in enumerate(entries):
        places.setdefault(identify(entry), index)
    return places


def patch_order(
    merged: list[Any], wanted: list[Any], live: list[Any], identify: Identify
) -> list[Any]:
    """Entries in `wanted` take its order. Another precedes one only if it did so in `live`.

    So a new entry goes first.
    """
    asked, was = _first_places(wanted, identify), _first_places(live, identify)
    named = sorted((e for e in merged if identify(e) in asked), key=lambda e: asked[identify(e)])
    others = deque(entry for entry in merged if identify(entry) not in asked)
    ordered = []
    for entry in named:
        place = was.get(identify(entry), -1)
        while others and was.get(identify(others[0]), len(live)) < place:
            ordered.append(others.popleft())
        ordered.append(entry)
    return [*ordered, *others]


def apply_order(live: Sequence[K], applied: Sequence[K]) -> list[K]:
    """Applied entries take the manifest's order. The others keep their places where they can."""
    in_live, in_manifest = set(live), set(applied)
    shared = deque(key for key in applied if key in in_live)
    waiting = deque(live)
    ordered = []
    for key in applied:
        while waiting and not (shared and waiting[0] == shared[0]):
            passed = waiting.popleft()
            if passed not in in_manifest:
                ordered.append(passed)
        if key in in_live:
            shared.popleft()
            if waiting:
                waiting.popleft()
        ordered.append(key)
    return ordered + [key for key in waiting if key not in in_manifest]
