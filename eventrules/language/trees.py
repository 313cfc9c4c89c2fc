"""Places in a tree of plain data, and faults found at them."""

from typing import NamedTuple

from eventrules.language.source_text import show_key

KeyPath = tuple[str | int, ...]


class Fault(NamedTuple):
    path: KeyPath  # Within the value that was checked, such as a trigger's body.
    cause: str
    fix: str


def show_path(path: KeyPath) -> str:
    """Such as `triggers[0].patch`, in backticks."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{show_key(step)}" for step in path)
    return f"`{''.join(steps).removeprefix('.')}`" if path else "the document"
