"""Decodes only the parts of an object that a filter reads. Skipping JSON is far cheaper."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypedDict

import msgspec

Path = tuple[str, ...]

_DEEPEST = 4  # Below this, little is left to skip.


class OutlineDecoder:
    """`decode` gives what is at or below `paths`. It fails where one leads through no map."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = frozenset(paths)
        shape = _shape([path[:_DEEPEST] for path in self.paths])
        self.decode: Callable[[Any], dict[str, Any]] = msgspec.json.Decoder(shape).decode


def _shape(paths: Collection[Path]) -> Any:
    if () in paths:
        return Any
    below = defaultdict(list)
    for key, *rest in paths:
        below[key].append(tuple(rest))
    if not all(key.isprintable() and not {'"', "\\"} & set(key) for key in below):
        return Any  # The decoder takes no key that JSON would escape.
    fields = {key: _shape(rests) for key, rests in below.items()}
    return TypedDict("Outline", fields, total=False)  # type: ignore[operator]
