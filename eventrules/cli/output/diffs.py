"""A small diff of two objects, as YAML."""

import json
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from eventrules.cli.output.terminal import DIFF_STYLES, styled
from eventrules.language.text import canonical_json
from eventrules.language.yaml.writer import dump_yaml

_DiffLine = tuple[str, str]  # "+", "-" or " ", and the text.

_INDENT = "  "
# A changed list entry is shown under the first of these that it has.
_NAMING_KEYS = ("name", "key", "type", "port", "containerPort", "mountPath")
# The nth copy of an entry is matched only with old copies this near to the nth.
_REPEATS_TRIED = 16


def render_diff(before: Any, after: Any, *, colour: bool = False) -> str:
    """`before` is None for a new object."""
    lines = _maps(_without_managed_fields(before or {}), _without_managed_fields(after or {}))
    return "\n".join(styled(f"{sign}   {text}", DIFF_STYLES[sign], colour) for sign, text in lines)


def _without_managed_fields(body: dict[str, Any]) -> dict[str, Any]:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return body
    return {**body, "metadata": {k: v for k, v in metadata.items() if k != "managedFields"}}


def _maps(before: dict[str, Any], after: dict[str, Any]) -> Iterator[_DiffLine]:
    for key in {**before, **after}:
        if key not in before:
            yield from _whole("+", {key: after[key]})
        elif key not in after:
            yield from _whole("-", {key: before[key]})
        elif canonical_json(before[key]) != canonical_json(after[key]):
            yield from _entry(key, before[key], after[key])


def _entry(key: str, before: Any, after: Any) -> Iterator[_DiffLine]:
    if isinstance(before, dict) and isinstance(after, dict):
        inner = _maps(before, after)
    elif isinstance(before, list) and isinstance(after, list):
        inner = _lists(before, after)
    else:
        yield from (*_whole("-", {key: before}), *_whole("+", {key: after}))
        return
    yield from ((" ", text.removesuffix(" {}")) for _, text in _whole(" ", {key: {}}))
    yield from _indented(inner)


def _lists(before: list[Any], after: list[Any]) -> Iterator[_DiffLine]:
    old, new = ([canonical_json(entry) for entry in entries] for entries in (before, after))
    old_at = new_at = unchanged = 0
    for old_end, new_end in [*_common_places(old, new), (len(old), len(new))]:
        if (old_at, new_at) != (old_end, new_end):
            yield from _unchanged(unchanged)
            yield from _replaced(before[old_at:old_end], after[new_at:new_end])
            unchanged = 0
        old_at, new_at, unchanged = old_end + 1, new_end + 1, unchanged + 1
    yield from _unchanged(unchanged - 1)  # The ends of the lists are no entry.


def _common_places(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """A longest common subsequence, by Hunt and Szymanski. difflib can take quadratic time."""
    places: dict[bytes, list[int]] = {}
    for place, entry in enumerate(old):
        places.setdefault(entry, []).append(place)
    seen: Counter[bytes] = Counter()
    ends: list[int] = []  # For each length, the earliest place in `old` at which a match ends.
    chains: list[Any] = [None]  # And that match, as its last pair and the chain before it.
    for new_place, entry in enumerate(new):
        near = slice(max(0, seen[entry] - _REPEATS_TRIED), seen[entry] + _REPEATS_TRIED)
        seen[entry] += 1
        for old_place in reversed(places.get(entry, [])[near]):
            length = bisect_left(ends, old_place)
            if ends[length : length + 1] != [old_place]:
                ends[length : length + 1] = [old_place]
                chains[length + 1 : length + 2] = [((old_place, new_place), chains[length])]
    pairs, chain = [], chains[-1]
    while chain:
        pair, chain = chain
        pairs.append(pair)
    return pairs[::-1]


def _unchanged(count: int) -> list[_DiffLine]:
    return [(" ", f"# {count} unchanged")] if count else []


def _replaced(removed: list[Any], added: list[Any]) -> Iterator[_DiffLine]:
    paired = 0
    for old, new in zip(removed, added, strict=False):
        if not (name := _shared_name(old, new)):
            break
        yield from _whole(" ", [name])
        yield from _indented(_maps(old, new))
        paired += 1
    yield from (*_whole("-", removed[paired:]), *_whole("+", added[paired:]))


def _shared_name(before: Any, after: Any) -> dict[str, Any] | None:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    key = next((key for key in _NAMING_KEYS if key in before), None)
    return {key: before[key]} if key and before[key] == after.get(key) else None


def _whole(sign: str, value: dict[str, Any] | list[Any]) -> list[_DiffLine]:
    return [(sign, line) for line in _yaml_lines(json.dumps(value))] if value else []


@lru_cache(maxsize=256)  # One rule's diffs are mostly alike, and YAML is slow to write.
def _yaml_lines(as_json: str) -> list[str]:
    return dump_yaml(json.loads(as_json)).removesuffix("...\n").splitlines()


def _indented(lines: Iterator[_DiffLine]) -> Iterator[_DiffLine]:
    return ((sign, _INDENT + text) for sign, text in lines)
