"""One string of a rule, with the values of its parameters put in."""

import re
from collections.abc import Collection
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.folding import PARAMS, Folding, ParamValues
from eventrules.language.expressions.placeholders import (
    Placeholder,
    is_placeholder,
    join_placeholders,
    split_placeholders,
)
from eventrules.language.values import scalar_text

_MENTION = re.compile(rf"(?:(?<![\w.])|[$@]\.){PARAMS}\b")
_PLACEHOLDER = re.compile(rf"\{{\{{[?\s]*{PARAMS}\b")


class TextKind(Enum):
    """How the reader of a rule takes the text at some key."""

    CONDITION = auto()
    EXPRESSION = auto()
    TEMPLATE = auto()
    PLAIN = auto()

    @property
    def is_expression(self) -> bool:
        return self in (TextKind.CONDITION, TextKind.EXPRESSION)


def may_read_params(text: str, kind: TextKind) -> bool:
    return bool(_MENTION.search(text if kind.is_expression else text.partition("{{")[2]))


class ParamText:
    """A mistake in the text raises LanguageError. Later, an unfit value raises EvaluationError."""

    def __init__(
        self, text: str, kind: TextKind, names: Collection[str], params: ParamValues
    ) -> None:
        self._kind = kind
        self._is_bare = kind.is_expression and not is_placeholder(text)
        if self._is_bare and _PLACEHOLDER.search(text):
            cause = "this is an expression already, so it takes no {{ }}"
            raise LanguageError(cause, "write params.NAME, with no braces or quotes around it")
        self._pieces = [Placeholder(text)] if self._is_bare else list(split_placeholders(text))
        self._foldings = {
            piece: Folding(piece.source, names, params)
            for piece in self._pieces
            if isinstance(piece, Placeholder) and _MENTION.search(piece.source)
        }
        is_condition = self._is_bare and kind is TextKind.CONDITION
        if is_condition and any(each.ends_in_text for each in self._foldings.values()):
            cause = "a parameter's text is not read as a condition here: any text but '' holds"
            fix = """compare it with '', or make "{{ params.NAME }}" a condition of its own"""
            raise LanguageError(cause, fix)

    @property
    def params_read(self) -> list[str]:
        return [name for each in self._foldings.values() for name in each.params_read]

    @property
    def is_constant(self) -> bool:
        return all(isinstance(piece, str) or self._is_filled(piece) for piece in self._pieces)

    @property
    def is_value(self) -> bool:
        """Whether it is one placeholder alone that reads only parameters, which keeps its type."""
        return len(self._pieces) == 1 and self._is_filled(self._pieces[0]) and not self._is_bare

    @property
    def always_holds(self) -> bool:
        """Whether it is a condition that the values have made true for every object."""
        if self._kind is not TextKind.CONDITION:
            return False
        if self.is_value:
            return self.value() is True
        return self._is_bare and all(each.always_holds for each in self._foldings.values())

    def value(self) -> Any:
        """None if `{{? }}` leaves it out."""
        [placeholder] = self._foldings
        return self._value_of(placeholder)

    def text(self) -> str | None:
        """None if `{{? }}` leaves it out."""
        if self._is_bare:
            return "".join(each.text() for each in self._foldings.values())
        filled: list[str | Placeholder] = []
        for piece in self._pieces:
            if isinstance(piece, str) or piece not in self._foldings:
                filled.append(piece)
            elif not self._is_filled(piece):
                filled.append(replace(piece, source=self._foldings[piece].text()))
            elif (value := self._value_of(piece)) is None:
                return None
            elif isinstance(value, dict | list):
                raise EvaluationError(f"{piece} is part of a text, so it cannot be a list or a map")
            else:
                filled.append(scalar_text(value))
        is_template = self._kind is TextKind.TEMPLATE
        return join_placeholders(filled) if is_template else "".join(map(str, filled))

    def _is_filled(self, piece: str | Placeholder) -> bool:
        folding = self._foldings.get(piece) if isinstance(piece, Placeholder) else None
        return folding is not None and folding.reads_only_params

    def _value_of(self, placeholder: Placeholder) -> Any:
        value = self._foldings[placeholder].value()
        if value is None and not placeholder.optional:
            raise EvaluationError(f"{placeholder} gives null: this value lacks what it reads")
        return value
