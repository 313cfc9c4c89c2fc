"""Places in a tree of plain data, and faults found at them."""

import json
from collections.abc import Callable
from typing import NamedTuple

from eventrules.language.source_text import show_key

KeyPath = tuple[str | int, ...]
FieldPath = tuple[str, ...]  # Through maps only.


class Fault(NamedTuple):
    path: KeyPath  # Within the value that was checked, such as a trigger's body.
    cause: str
    fix: str


def key_text(key: str) -> str:
    """Quoted, unless it is a plain word."""
    return key if str(key).removeprefix("$").isidentifier() else json.dumps(key)


def path_text(path: KeyPath, spell_key: Callable[[str], str] = key_text) -> str:
    """Such as `spec.containers[0].image`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{spell_key(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def show_path(path: KeyPath) -> str:
    """A place in a user's file, in backticks. A key that may hold a value is cut off."""
    return f"`{path_text(path, show_key)}`" if path else "the document"
