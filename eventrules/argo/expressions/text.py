"""Strings that are partly computed, and their spelling as a rule's templates."""

import re
from dataclasses import dataclass
from typing import Any

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.language.expressions.placeholders import escaped
from eventrules.language.rules import variables


@dataclass(frozen=True, slots=True)
class Text:
    """Plain strings and computed ones, joined. If one of them is null, the whole is missing."""

    parts: tuple[str | Value, ...]

    @classmethod
    def of(cls, *parts: "str | Value | Text") -> "Text":
        joined: list[str | Value] = []
        given = (part for whole in parts for part in getattr(whole, "parts", [whole]))
        for part in filter(None, map(_plain_if_constant, given)):
            if isinstance(part, str) and joined and isinstance(joined[-1], str):
                joined[-1] += part
            else:
                joined.append(part)
        return cls(tuple(joined))

    def as_value(self) -> Value:
        values = [Value.of(p) if isinstance(p, str) else p.as_text() for p in self.parts or [""]]
        if len(values) == 1:
            return values[0]
        code = jmes.call("concat", *(value.code for value in values))
        return Value(code, True, all(value.is_filled for value in values))

    def or_else(self, fallback: Value | None) -> "Text":
        """Argo takes a template that gives nothing for one that failed."""
        value = self.as_value()
        has_words = any(isinstance(part, str) for part in self.parts)
        if value.is_filled or (has_words and fallback is None):
            return self
        other = fallback or Value("`null`")
        return Text.of(Value(f"{value.code} || {other.code}", True, other.is_filled))

    def __str__(self) -> str:
        spelled = ""
        for index, part in enumerate(self.parts):
            if isinstance(part, Value):
                spelled += _placeholder(part.as_text())
                continue
            # A brace or backslash would run into the next placeholder.
            plain = part.rstrip("{\\") if index + 1 < len(self.parts) else part
            spelled += escaped(plain)
            if plain != part:
                spelled += _placeholder(Value.of(part[len(plain) :]))
        return spelled


def _plain_if_constant(part: str | Value) -> str | Value:
    constant = isinstance(part, Value) and re.fullmatch(r"'([^'\\]+)'", part.code)
    return constant[1] if constant else part


def spell(tree: Any) -> Any:
    """A tree for a rule. The `{{` that it already had, such as a Workflow's, stay literal."""
    if isinstance(tree, dict):
        return {_key(key): spell(value) for key, value in tree.items()}
    if isinstance(tree, variables.FromEnv):
        return {variables.KEY: tree.name}
    if isinstance(tree, list):
        return list(map(spell, tree))
    if isinstance(tree, Value):
        return _placeholder(tree)
    if isinstance(tree, Text):
        return str(tree)
    return escaped(tree) if isinstance(tree, str) else tree


def _key(key: str) -> str:
    return variables.as_field(key) if variables.looks_like_key(key) else escaped(key)


def _placeholder(value: Value) -> str:
    return f"{{{{ {value.code} }}}}"
