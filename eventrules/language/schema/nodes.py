"""Reads a conformed tree into values, noting each fault and going on to find the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from eventrules.language.errors import LanguageError
from eventrules.language.problems import MAX_PROBLEMS
from eventrules.language.schema.validation import INVALID
from eventrules.language.trees import Fault, KeyPath

T = TypeVar("T")

_ABSENT: Any = object()


@dataclass(frozen=True, slots=True)
class Node:
    """A place in the tree. One that is absent or invalid reads as the default."""

    value: Any
    path: KeyPath
    faults: list[Fault]  # Shared by the whole tree.

    @property
    def given(self) -> bool:
        return self.value is not _ABSENT

    @property
    def usable(self) -> bool:
        return self.given and self.value is not INVALID and len(self.faults) <= MAX_PROBLEMS

    def __getitem__(self, key: str) -> "Node":
        if isinstance(self.value, dict):
            value = self.value.get(key, _ABSENT)
        else:
            value = INVALID if self.value is INVALID else _ABSENT
        return Node(value, (*self.path, key), self.faults)

    def entries(self) -> Iterator["Node"]:
        values = self.value if isinstance(self.value, list) else []
        return (Node(value, (*self.path, n), self.faults) for n, value in enumerate(values))

    def keys(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    def get(self, default: T) -> T:
        return self.value if self.usable else default

    def texts(self) -> tuple[str, ...]:
        """The list's usable entries, each once."""
        return tuple(dict.fromkeys(entry.value for entry in self.entries() if entry.usable))

    def parse(self, parser: Callable[[Any], T]) -> T | None:
        if not self.usable or not is_whole(self.value):
            return None
        try:
            return parser(self.value)
        except LanguageError as error:
            self.fail(error.cause, error.fix, error.path)
            return None

    def fail(self, cause: str, fix: str, within: KeyPath = ()) -> None:
        self.faults.append(Fault(self.path + within, cause, fix))


def is_whole(value: Any) -> bool:
    """Whether the value is there, with no invalid part."""
    if isinstance(value, dict | list):
        return all(map(is_whole, value.values() if isinstance(value, dict) else value))
    return value is not INVALID and value is not _ABSENT
