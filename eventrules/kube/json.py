"""JSON values: comparing them, and naming places in them."""

import json
from collections.abc import Hashable
from typing import Any

Map = dict[str, Any]
Path = tuple[str | int, ...]
Fault = tuple[Path, str, str]  # Where, the cause, the fix.


def as_map(value: Any) -> Map:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def same(a: Any, b: Any) -> bool:
    """Equality as in JSON: Python's would take `true` for `1`."""
    if a is b:
        return True
    if isinstance(a, dict):
        return (
            isinstance(b, dict)
            and a.keys() == b.keys()
            and all(same(value, b[key]) for key, value in a.items())
        )
    if isinstance(a, list):
        return isinstance(b, list) and len(a) == len(b) and all(map(same, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def frozen(value: Any) -> Hashable:
    """A set member that stands for a value; two are equal when the values are the `same`."""
    if isinstance(value, dict):
        return frozenset((key, frozen(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(frozen, value))
    return (bool, value) if isinstance(value, bool) else value


def is_template(value: Any) -> bool:
    return isinstance(value, str) and "{{" in value


def path_text(path: Path) -> str:
    """Like `spec.containers[0].image`. Keys that are not plain words are quoted."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{key_text(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def key_text(key: str) -> str:
    return key if str(key).removeprefix("$").isidentifier() else json.dumps(key)
