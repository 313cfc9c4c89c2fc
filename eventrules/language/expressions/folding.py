"""Rewrites an expression that reads `params` into one that has literals in their place.

Each largest constant part becomes one literal, and the rest keeps its author's spelling.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import product
from typing import Any, NamedTuple

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.functions import FUNCTIONS
from eventrules.language.expressions.tokens import Tokens, as_literal
from eventrules.language.expressions.tree import ACCESSORS, SyntaxNode, parse
from eventrules.language.trees import FieldPath, path_text
from eventrules.language.values import truthy

PARAMS = "params"

_CHOICES = ("if", "not_null")  # As with || and &&, their operands may be anything.
# Tokens of which the tree has no record, and that can stand at the two ends of a node.
_LEADING = ("(", "[", "{", "!")
_TRAILING = (")", "]", "}", "[", "[]", "number", ":", "*", ".", "|")


class _TokenEdit(NamedTuple):
    first: int
    last: int
    text: str


@dataclass(frozen=True, slots=True)
class ParamValues:
    """What a constant is evaluated in."""

    values: Mapping[str, Any]
    scalars: Collection[str] = ()  # The names whose default is no list or map.
    now = datetime.min  # No constant reads the clock.

    def get(self, name: str, /) -> Any:
        return self.values


class Folding:
    """One expression and the parameters' values. A mistake in it raises LanguageError.

    The rest raises EvaluationError if the values do not suit the expression.
    """

    def __init__(self, source: str, names: Collection[str], params: ParamValues) -> None:
        self._whole = compile_expression(source, names)
        self._tokens = Tokens(source.strip())  # As the tree numbers them.
        self._params = params

    @property
    def params_read(self) -> list[str]:
        paths = self._whole.keys_read(PARAMS)
        return [name for path in paths for name in path[:1] or self._params.values]

    @property
    def reads_only_params(self) -> bool:
        return self._whole.names == {PARAMS} and not self._whole.uses_clock

    @property
    def always_holds(self) -> bool:
        return self._is_constant(self._whole.tree, known=False) and truthy(self.value())

    @property
    def ends_in_text(self) -> bool:
        """Whether its last operand is a parameter that holds text."""
        node = self._whole.tree
        while node.kind in ("and", "or"):
            node = node.children[1]
        return bool(_param_path(node)) and isinstance(self._evaluate(node), str)

    def value(self) -> Any:
        return self._whole.evaluate(self._params)

    def text(self) -> str:
        source = self._tokens.source
        for first, last, text in sorted(self._edits(self._whole.tree), reverse=True):
            source = source[: self._tokens[first].start] + text + source[self._tokens[last].end :]
        return source

    def _edits(self, node: SyntaxNode) -> Iterator[_TokenEdit]:
        steps = node.steps
        while steps:
            edit, length = self._fold_start(steps)
            yield from [edit] if edit else self._edits_inside(steps[0])
            steps = steps[length:]

    def _fold_start(self, steps: tuple[SyntaxNode, ...]) -> tuple[_TokenEdit | None, int]:
        """A literal for as many of the leading steps as it can stand for, and their number."""
        if steps[0].kind not in ("entry", "reference"):
            for length in range(self._constant_steps(steps, known=False), 0, -1):
                part = steps[0] if length == 1 else SyntaxNode("chain", children=steps[:length])
                if _reads_params(part) and (span := self._span(part)):
                    return _TokenEdit(*span, as_literal(self._evaluate(part))), length
        return None, 1

    def _edits_inside(self, step: SyntaxNode) -> Iterator[_TokenEdit]:
        unused = self._branch_not_taken(step) if step.kind == "call" else None
        for position, child in enumerate(step.children):
            if position == unused:  # It need not work with these values.
                yield _TokenEdit(*self._argument_span(step, position), as_literal(None))
                continue
            if step.kind == "compare" or (step.kind == "call" and step.value not in _CHOICES):
                self._check_operand(child, is_searched=(step.value, position) == ("contains", 0))
            yield from self._edits(child)

    def _check_operand(self, node: SyntaxNode, *, is_searched: bool) -> None:
        """Refuses a value that would quietly match other objects than were meant."""
        if not (path := _param_path(node)):
            return
        value, name = self._evaluate(node), path_text((PARAMS, *path))
        if value is None:
            raise EvaluationError(f"{name} is missing from this value")
        if isinstance(value, dict) and "fromEnv" in value:
            raise EvaluationError(f"{name} is used in an expression, where `fromEnv` cannot work")
        if isinstance(value, dict | list) and len(path) == 1 and path[0] in self._params.scalars:
            raise EvaluationError(f"{name} is used as one value, and cannot be a list or a map")
        if is_searched and isinstance(value, str):
            raise EvaluationError(
                f"{name} must be a list, or `contains` would match any part of it"
            )

    def _constant_steps(self, steps: tuple[SyntaxNode, ...], *, known: bool) -> int:
        """How many of the leading steps are constant. `known`: so is the value that they get."""
        varying = (n for n, step in enumerate(steps) if not self._is_fixed(step, known or n > 0))
        return next(varying, len(steps))

    def _is_constant(self, node: SyntaxNode, *, known: bool) -> bool:
        return self._constant_steps(node.steps, known=known) == len(node.steps)

    def _is_fixed(self, step: SyntaxNode, known: bool) -> bool:
        if step.kind == "name":
            return bool(step.value == PARAMS)
        if step.kind == "call" and FUNCTIONS[step.value].uses_clock:
            return False
        is_selection = step.kind in ("list", "map") and step.value != "root"  # Null gives null.
        if (is_selection or step.kind in (*ACCESSORS, "current")) and not known:
            return False
        known = known or step.kind == "reference"
        unused = self._branch_not_taken(step)
        used = (child for position, child in enumerate(step.children) if position != unused)
        return all(self._is_constant(child, known=known) for child in used)

    def _branch_not_taken(self, step: SyntaxNode) -> int | None:
        """The position of the operand that a constant condition rules out."""
        is_choice = step.kind in ("and", "or") or (step.kind == "call" and step.value == "if")
        if not is_choice or not _reads_params(condition := step.children[0]):
            return None
        if not self._is_constant(condition, known=False):
            return None
        holds = truthy(self._evaluate(condition))
        if step.kind == "call":
            return 2 if holds else 1
        return 1 if holds == (step.kind == "or") else None

    def _evaluate(self, node: SyntaxNode) -> Any:
        return Expression(self._whole.source, node).evaluate(self._params)

    def _span(self, node: SyntaxNode) -> tuple[int, int] | None:
        """Its first and last token. None if a literal cannot stand there, as after a dot."""
        tokens, own = self._tokens, [each.token for each in node.walk() if each.token >= 0]
        firsts, lasts = [min(own)], [max(own)]
        while tokens[firsts[-1] - 1].kind in (*_LEADING, ".", "$", "@"):
            firsts.append(firsts[-1] - 1)
        while tokens[lasts[-1] + 1].kind in _TRAILING:
            lasts.append(lasts[-1] + 1)
        spans = sorted(product(firsts, lasts), key=lambda span: span[1] - span[0])
        for first, last in spans:
            may_be_literal = tokens[first - 1].kind != "." and self._is_closed(first, last)
            if may_be_literal and _parses_as(tokens.text(first, last), node):
                return first, last
        return None

    def _is_closed(self, first: int, last: int) -> bool:
        while first <= last:
            first = self._tokens.end_of_group(first) + 1
        return first == last + 1

    def _argument_span(self, call: SyntaxNode, position: int) -> tuple[int, int]:
        edges, index = [call.token + 1], call.token + 2
        while self._tokens[index].kind != ")":
            if self._tokens[index].kind == ",":
                edges.append(index)
            index = self._tokens.end_of_group(index) + 1
        return edges[position] + 1, [*edges, index][position + 1] - 1


def _reads_params(node: SyntaxNode) -> bool:
    return any(each.kind == "name" and each.value == PARAMS for each in node.walk())


def _param_path(node: SyntaxNode) -> FieldPath:
    """The keys of `params.a.b`. Empty for any other kind of expression."""
    first, *rest = node.steps or (node,)
    is_path = (first.kind, first.value) == ("name", PARAMS) and all(s.kind == "field" for s in rest)
    return tuple(step.value for step in rest) if is_path else ()


def _parses_as(text: str, node: SyntaxNode) -> bool:
    """At the root, or else where there is a value at hand, as in a filter."""
    for source, skipped in ((text, 0), (f"x | ({text})", 1)):
        with suppress(LanguageError):
            if _outline(parse(Tokens(source)).steps[skipped:]) == _outline(node.steps):
                return True
    return False


def _outline(steps: tuple[SyntaxNode, ...]) -> list[tuple[str, int]]:
    """Enough to tell apart two readings of the same names and literals."""
    return [(node.kind, len(node.children)) for step in steps for node in step.walk()]
