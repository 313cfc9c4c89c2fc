"""Suggests what was meant by a key or a word that a shape does not know."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

SURE = 0.8
LIKELY = 0.65


def nearest(word: str, choices: Collection[str], cutoff: float = LIKELY) -> str | None:
    by_spelling = {_spelling(choice): choice for choice in choices}
    matches = get_close_matches(_spelling(word[:100]), by_spelling, 1, cutoff)
    return by_spelling[matches[0]] if matches else None


def homes(key: str, shape: Mapping[str, Any]) -> list[str]:
    """Where in the shape this key is allowed, outermost first."""
    paths = sorted(dict.fromkeys(_homes(key, shape, ())), key=len)
    return [f"under `{'.'.join(path)}`" if path else "at the top level" for path in paths]


def _homes(key: str, shape: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    if not isinstance(shape, Mapping):
        return
    for name, part in shape.get("properties", {}).items():
        if name == key:
            yield path
        yield from _homes(key, part, (*path, name))
    for part in (*shape.get("anyOf", ()), shape.get("items")):
        yield from _homes(key, part, path)
    yield from _homes(key, shape.get("additionalProperties"), (*path, "NAME"))


def _spelling(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")
