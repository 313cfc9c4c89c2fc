"""A small diff of two objects: what changes, under the keys that lead to it."""

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from eventrules.cli.terminal import styled
from eventrules.language.text import canonical_json
from eventrules.language.yaml.writer import dump_yaml

Line = tuple[str, str]  # "+", "-" or " ", and the text.

_STYLES = {"+": "green", "-": "red", " ": "dim"}
_INDENT = "  "
# A changed list entry is shown under the first of these that it has.
_NAMING_KEYS = ("name", "key", "type", "port", "containerPort", "mountPath")


def render_diff(before: Any, after: Any, *, colour: bool = False) -> str:
    """`before` is None for a new object."""
    lines = _maps(_without_managed_fields(before or {}), _without_managed_fields(after or {}))
    return "\n".join(styled(f"{sign}   {text}", _STYLES[sign], colour) for sign, text in lines)


def _without_managed_fields(body: dict[str, Any]) -> dict[str, Any]:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return body
    return {**body, "metadata": {k: v for k, v in metadata.items() if k != "managedFields"}}


def _maps(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Line]:
    for key in {**before, **after}:
        if key not in before:
            yield from _whole("+", {key: after[key]})
        elif key not in after:
            yield from _whole("-", {key: before[key]})
        elif canonical_json(before[key]) != canonical_json(after[key]):
            yield from _entry(key, before[key], after[key])


def _entry(key: str, before: Any, after: Any) -> Iterator[Line]:
    if isinstance(before, dict) and isinstance(after, dict):
        inner = _maps(before, after)
    elif isinstance(before, list) and isinstance(after, list):
        inner = _lists(before, after)
    else:
        yield from (*_whole("-", {key: before}), *_whole("+", {key: after}))
        return
    yield from ((" ", text.removesuffix(" {}")) for _, text in _whole(" ", {key: {}}))
    yield from _indented(inner)


def _lists(before: list[Any], after: list[Any]) -> Iterator[Line]:
    old, new = ([canonical_json(entry) for entry in entries] for entries in (before, after))
    matcher = SequenceMatcher(None, old, new, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        removed, added = before[old_start:old_end], after[new_start:new_end]
        if operation == "equal":
            yield " ", f"# {len(removed)} unchanged"
            continue
        while removed and added and (name := _shared_name(removed[0], added[0])):
            yield from _whole(" ", [name])
            yield from _indented(_maps(removed.pop(0), added.pop(0)))
        yield from (*_whole("-", removed), *_whole("+", added))


def _shared_name(before: Any, after: Any) -> dict[str, Any] | None:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    key = next((key for key in _NAMING_KEYS if key in before), None)
    return {key: before[key]} if key and before[key] == after.get(key) else None


def _whole(sign: str, value: dict[str, Any] | list[Any]) -> list[Line]:
    return [(sign, line) for line in _yaml_lines(json.dumps(value))] if value else []


@lru_cache(maxsize=256)  # One rule's diffs are mostly alike, and YAML is slow to write.
def _yaml_lines(as_json: str) -> list[str]:
    return dump_yaml(json.loads(as_json)).removesuffix("...\n").splitlines()


def _indented(lines: Iterator[Line]) -> Iterator[Line]:
    return ((sign, _INDENT + text) for sign, text in lines)
