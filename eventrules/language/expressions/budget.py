"""How much work one evaluation may do. While it runs, every other rule waits.

Work is counted in steps, not timed, so a preview and a live run stop at the same place. A step is
about 0.1 µs. Whatever grows with the data pays here: loops, comparisons and functions.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eventrules.language.values import UnusableValue, check_size

MAX_STEPS = 10_000_000
STEPS_PER_SECOND = 10_000_000
CHARACTERS_COMPARED_PER_STEP = 1000

_ABSENT = object()
_EXHAUSTED = (
    f"it takes more than {MAX_STEPS:,} steps; look up fewer objects, compare names and not whole"
    " objects, and replace a search inside a filter with intersection, difference or group_by"
)


@dataclass(frozen=True, slots=True)
class Cost:
    """Steps for a call, and for each entry and character at the top of its arguments and result."""

    call: float = 20
    entry: float = 2
    character: float = 0.04

    def of_call(self, arguments: list[Any], result: Any) -> float:
        steps = self.call
        if not self.character:
            return steps
        for value in (*arguments, result):
            if type(value) is str:
                steps += len(value) * self.character
            elif type(value) in (list, dict):
                characters = sum([len(entry) for entry in value if isinstance(entry, str)])
                steps += 5 + len(value) * self.entry + characters / CHARACTERS_COMPARED_PER_STEP
        return steps


LINEAR = Cost()
FLAT = Cost(entry=0, character=0)


class Budget:
    _steps_left: float = MAX_STEPS

    def spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise UnusableValue(_EXHAUSTED)

    def spend_on_all_of(self, value: Any) -> None:
        """For going through a value to its full depth, as encoding it does."""
        entries, characters = check_size(value)
        self.spend(40 + entries * 5 + characters * LINEAR.character)

    def equal(self, left: Any, right: Any) -> bool:
        """JSON's equality. Python's cannot be stopped, and shared parts can make it endless."""
        if not isinstance(left, (list, dict)):
            return self._equal_scalars(left, right)
        pending: list[Iterator[tuple[Any, Any]]] = [iter([(left, right)])]
        while pending:
            for first, second in pending[-1]:
                self.spend(6)
                if not isinstance(first, (list, dict)):
                    if not self._equal_scalars(first, second):
                        return False
                elif first is not second:
                    kind = list if isinstance(first, list) else dict
                    if not isinstance(second, kind) or len(first) != len(second):
                        return False
                    self.spend(8)
                    pending.append(_pairs(first, second))
                    break
            else:
                pending.pop()
        return True

    def _equal_scalars(self, left: Any, right: Any) -> bool:
        if type(left) is str and len(left) > CHARACTERS_COMPARED_PER_STEP:
            self.spend(len(left) / CHARACTERS_COMPARED_PER_STEP)
        return left == right and isinstance(left, bool) == isinstance(right, bool)


def _pairs(left: Any, right: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(left, list):
        return zip(left, right, strict=True)
    return ((entry, right.get(key, _ABSENT)) for key, entry in left.items())
