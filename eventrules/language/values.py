"""JSON values as expressions see them: their types, truth, equality and size."""

import json
from typing import Any

Map = dict[str, Any]

# Objects choose the inputs, so results are bounded. These are above anything that etcd stores.
MAX_TEXT = 8_000_000
MAX_ENTRIES = 1_000_000
MAX_DEPTH = 100

TYPE_NAMES = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


class UnusableValue(Exception):
    """Why a value cannot be used, without the value. The caller adds which expression it was."""


def type_name(value: Any) -> str:
    return TYPE_NAMES.get(type(value), "unknown")


def truthy(value: Any) -> bool:
    """JMESPath's truth: all but null, false and what is empty. Zero is true."""
    return True if value else type(value) in (int, float)


def equal(left: Any, right: Any) -> bool:
    """JSON's equality: unlike in Python, true is not 1 at any depth."""
    if left is right:  # A merge shares the parts that it leaves alone.
        return True
    if left != right:
        return False
    if isinstance(left, str):
        return True
    if isinstance(left, dict):
        return all(equal(entry, right[key]) for key, entry in left.items())
    if isinstance(left, list):
        return all(map(equal, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: copied(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [copied(entry) for entry in value]
    return value


def whole_if_possible(number: float) -> float:
    """2.0 as 2, which is how the API server writes it and what its integer fields accept."""
    if isinstance(number, float) and number.is_integer() and abs(number) < 2**63:
        return int(number)
    return number


def scalar_text(value: str | float) -> str:
    return value if isinstance(value, str) else json.dumps(whole_if_possible(value))


def check_text_length(length: int) -> None:
    if length > MAX_TEXT:
        raise UnusableValue(f"the result would be longer than {MAX_TEXT:,} characters")


def check_entry_count(count: int) -> None:
    if count > MAX_ENTRIES:
        raise UnusableValue(f"the result would have more than {MAX_ENTRIES:,} entries")


def check_size(value: Any, depth: int = 0) -> tuple[int, int]:
    """Its entries and characters, unless it is too large to write, `depth` levels down.

    Shared parts count each time.
    """
    level, entries, characters = [value], 0, 0
    for _ in range(depth, MAX_DEPTH + 1):
        below: list[Any] = []
        for entry in level:
            if isinstance(entry, str):
                characters += len(entry)
            elif isinstance(entry, dict | list):
                entries += len(entry)
                check_entry_count(entries)
                below += entry
                if isinstance(entry, dict):
                    below += entry.values()
        check_text_length(characters)
        if not below:
            return entries, characters
        level = below
    raise UnusableValue(f"the value is nested more than {MAX_DEPTH} deep")
