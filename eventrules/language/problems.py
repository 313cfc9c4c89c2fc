"""What is wrong with a user's file, and where."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from eventrules.errors import UsageError

# In one file. Looking for more would cost time and help nobody.
MAX_PROBLEMS = 100


@dataclass(frozen=True, slots=True)
class Position:
    file: str
    line: int = 0  # From 1; 0 stands for the whole file.
    column: int = 0
    # If this is a parameter's value: the place in a rule that it was filled into.
    used_at: "Position | None" = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class Problem:
    position: Position
    cause: str
    fix: str = ""
    severity: Literal["error", "warning"] = "error"
    excerpt: str = ""  # The offending line. Left empty where it could hold a secret.

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.severity}: {self.cause}"]
        if self.excerpt:
            lines.append(f"  | {self.excerpt}")
        if self.position.used_at:
            lines.append(f"  used at: {self.position.used_at}")
        if self.fix:
            lines.append(f"  fix: {self.fix}")
        return "\n".join(lines)


class InvalidInput(UsageError):
    """Every problem found in one pass over the user's files."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problems)
