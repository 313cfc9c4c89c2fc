"""Spells JMESPath, with no more quotes and brackets than it needs."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from eventrules.argo.fields import Unsupported
from eventrules.language.expressions.functions.patterns import compile_pattern
from eventrules.language.expressions.tokens import (
    CONSTANTS,
    IDENTIFIER,
    LITERALS,
    Tokens,
    as_literal,
)
from eventrules.language.values import UnusableValue, equal

_OPERATORS = frozenset({"||", "&&", "|", "==", "!=", "<", "<=", ">", ">="})
_EMPTY = ("''", "`0`", "`false`")
_WHOLE_TEXT = re.compile(r"\^((?:[\w/:= -]|\\[./-])+)\$", re.ASCII)


@dataclass(frozen=True, slots=True)
class Value:
    """An expression, and what is known of its result."""

    code: str
    is_text: bool = False  # A string, unless it is null.
    is_filled: bool = False  # Never null or empty.
    is_number: bool = False  # A number, unless it is null.

    @classmethod
    def of(cls, value: Any) -> "Value":
        return cls(as_literal(value), isinstance(value, str), bool(value))

    def exists(self) -> list[str]:
        is_there = self.is_filled or self.code in _EMPTY
        return [] if is_there else [equality(self.code, "!=", "`null`")]

    def as_text(self) -> "Value":
        """What is missing stays null."""
        if self.is_text:
            return self
        return Value(only_if(self.exists(), call("to_string", self.code)), True)


def key(name: str) -> str:
    is_word = IDENTIFIER.fullmatch(name) and name.lower() not in CONSTANTS
    return name if is_word else json.dumps(name)


def call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"


def equality(left: str, operator: str, right: str) -> str:
    """`==` or `!=`. A rule may not compare two literals, so for those it is the result."""
    sides = [Tokens(left), Tokens(right)]
    if all(len(side.all) == 1 and side[0].kind in LITERALS for side in sides):
        return as_literal(equal(sides[0].value(0), sides[1].value(0)) == (operator == "=="))
    return f"{grouped(left)} {operator} {grouped(right)}"


def only_if(conditions: Iterable[str], code: str) -> str:
    """Null unless they all hold."""
    condition = all_of(conditions)
    return call("if", condition, code) if condition else code


def hash_of(entries: dict[str, Value]) -> Value:
    pairs = ", ".join(f"{key(name)}: {value.code}" for name, value in entries.items())
    return Value(f"{{{pairs}}}", is_filled=True)


def grouped(code: str, looser: frozenset[str] = _OPERATORS) -> str:
    tokens, index = Tokens(code), 0
    while index < len(tokens.all):
        if tokens[index].kind in looser:
            return f"({code})"
        index = tokens.end_of_group(index) + 1
    return code


def all_of(conditions: Iterable[str]) -> str:
    return _joined(" && ", conditions, frozenset({"||"}))


def any_of(conditions: Iterable[str]) -> str:
    return _joined(" || ", conditions, frozenset({"&&"}))


def _joined(operator: str, conditions: Iterable[str], bracketed: frozenset[str]) -> str:
    distinct = list(dict.fromkeys(conditions))
    if len(distinct) == 1:
        return distinct[0]
    return operator.join(grouped(condition, bracketed) for condition in distinct)


def negated(condition: str) -> str:
    return f"!({condition})"


def finds(pattern: str, text: str) -> bool:
    try:
        return compile_pattern(pattern).search(text) is not None
    except UnusableValue as failure:
        raise Unsupported(str(failure), "correct it") from None


def search(pattern: str, text: Value, *, found: bool = True) -> list[str]:
    """Conditions for: the text exists, and the unanchored pattern is (or is not) found in it."""
    finds_nothing = finds(pattern, "")
    if whole := _WHOLE_TEXT.fullmatch(pattern):
        wanted = as_literal(whole[1].replace("\\", ""))
        test = equality(text.code, "==" if found else "!=", wanted)
        return [test] if found else [*text.exists(), test]
    if found and not finds_nothing and not text.is_filled:
        return [call("regex_match", as_literal(pattern), f"{text.code} || ''")]
    match = call("regex_match", as_literal(pattern), text.code)
    return [*text.exists(), match if found else f"!{match}"]
