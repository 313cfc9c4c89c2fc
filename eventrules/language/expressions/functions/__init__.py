"""The functions that expressions can call. Importing a module here registers its functions."""

from eventrules.language.expressions.functions import (
    clock,
    containers,
    numbers,
    patterns,
    standard,
    strings,
)
from eventrules.language.expressions.functions.registry import FUNCTIONS, Function

__all__ = [
    "FUNCTIONS",
    "Function",
    "clock",
    "containers",
    "numbers",
    "patterns",
    "standard",
    "strings",
]
