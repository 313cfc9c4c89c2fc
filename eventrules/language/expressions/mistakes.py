"""Expressions that JMESPath accepts, but that cannot mean what their author meant."""

from collections.abc import Collection
from difflib import get_close_matches

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.budget import Budget
from eventrules.language.expressions.functions import FUNCTIONS, Function
from eventrules.language.expressions.functions.patterns import check_replacement, compile_pattern
from eventrules.language.expressions.spelling import is_string_map
from eventrules.language.expressions.tokens import CONSTANTS, IDENTIFIER, Tokens, as_string
from eventrules.language.expressions.tree import ACCESSORS, SyntaxNode
from eventrules.language.values import UnusableValue, scalar_text

_TOP_FIELDS = ("metadata", "spec", "status", "kind", "apiVersion", "data")
_SEARCHES = ("starts_with", "ends_with", "contains")
_OTHER_SPELLINGS = {
    "len": "length",
    "size": "length",
    "lower": "to_lower",
    "upper": "to_upper",
    "now": "time_now_utc",
    "matches": "regex_match",
    "default": "not_null",
}


def check_mistakes(tree: SyntaxNode, tokens: Tokens, names: Collection[str]) -> None:
    checker = _Checker(tokens, names)
    checks = {
        "name": checker.name,
        "field": checker.field,
        "chain": checker.chain,
        "compare": checker.comparison,
        "or": checker.alternatives,
        "filter": checker.filter,
        "slice": checker.slice,
        "call": checker.call,
    }
    for node in tree.walk():
        if check := checks.get(node.kind):
            check(node)
        if node.kind != "call":
            for child in node.children:
                _refuse_reference(child)
    _refuse_reference(tree)


def _refuse_reference(node: SyntaxNode) -> None:
    if node.kind == "reference":
        raise LanguageError("& belongs only in a call such as sort_by(list, &key)", "remove the &")


def _is_scalar(node: SyntaxNode) -> bool:
    return node.kind == "literal" and isinstance(node.value, str | int | float)


def _is_given(node: SyntaxNode) -> bool:
    """Whether it does not come from the entry at hand, so that what it meets should."""
    return not any(part.kind in ("field", "current") for part in node.steps[:1]) and any(
        part.kind == "name" or node.kind == "literal" for part in node.walk()
    )


class _Checker:
    def __init__(self, tokens: Tokens, names: Collection[str]) -> None:
        self.tokens = tokens
        self.names = names

    def _instead(self, node: SyntaxNode, cause: str, text: str) -> LanguageError:
        return self.tokens.mistake(cause, node.token, node.token, text)

    def _starts_path(self, node: SyntaxNode) -> bool:
        return self.tokens[node.token - 1].kind != "."

    def _is_lone_word(self, node: SyntaxNode) -> bool:
        return node.kind in ("name", "field") and self._starts_path(node)

    def _is_quoted(self, node: SyntaxNode) -> bool:
        return self.tokens[node.token].kind == "key"

    def _as_text(self, node: SyntaxNode) -> LanguageError:
        spelled = self.tokens[node.token].text
        error = self._instead(
            node, f"{spelled} names a field, and is not text", as_string(node.value)
        )
        if node.kind == "field":
            return LanguageError(error.cause, f"{error.fix} (or @.{spelled} for the field)")
        return error

    def _check_constant(self, node: SyntaxNode) -> None:
        constant = CONSTANTS.get(node.value.lower())
        if constant and self._starts_path(node) and not self._is_quoted(node):
            error = self._instead(node, f"{node.value} needs backticks", f"`{constant}`")
            if node.value in ("True", "False", "None"):
                text = as_string(node.value)
                raise LanguageError(error.cause, f"{error.fix} (or {text} for the text)")
            raise error

    def name(self, node: SyntaxNode) -> None:
        if node.value in self.names:
            return
        self._check_constant(node)
        known = sorted(self.names)
        cause = f"unknown name {node.value} (the names here are {', '.join(known) or 'none'})"
        lone = self.tokens.end_of_path(node.token) == node.token and self._starts_path(node)
        if lone and self._is_quoted(node):
            raise self._as_text(node)
        if node.value == "item":
            raise LanguageError(cause, "item exists only in a trigger that has forEach")
        if node.value in _TOP_FIELDS and "object" in known:
            raise self._instead(node, cause, f"object.{node.value}")
        if close := get_close_matches(node.value, known, 1, 0.75):
            spelled = close[0] if IDENTIFIER.fullmatch(close[0]) else f'"{close[0]}"'
            raise self._instead(node, cause, spelled)
        if lone and len(self.tokens.all) > 1:
            raise self._instead(node, cause, as_string(node.value))
        raise LanguageError(cause, f"use one of them, or define {node.value} earlier in context")

    def field(self, node: SyntaxNode) -> None:
        self._check_constant(node)
        if node.value in self.names and self._starts_path(node):
            spelled = self.tokens[node.token].text
            error = self._instead(
                node,
                f"inside a filter or projection, or after a pipe, {spelled} is a field of the"
                " value at hand",
                f"$.{spelled}",
            )
            raise LanguageError(error.cause, f"{error.fix} (or @.{spelled} for the field)")

    def chain(self, node: SyntaxNode) -> None:
        for step, following in zip(node.children, node.children[1:], strict=False):
            if step.kind == "not" and following.kind in ACCESSORS:
                raise self.tokens.negation_mistake(self._after_negation(step))

    def _after_negation(self, node: SyntaxNode) -> int:
        first = node.first_token
        while first > 0 and self.tokens[first - 1].kind != "!":
            first -= 1
        return first

    def comparison(self, node: SyntaxNode) -> None:
        left, right = node.children
        self._check_word(right, left, expected_text=True)
        self._check_word(left, right, expected_text=False)
        for side, other in ((left, right), (right, left)):
            if _is_scalar(other):
                self._check_comparable(side, other)

    def _check_word(self, word: SyntaxNode, other: SyntaxNode, *, expected_text: bool) -> None:
        """A lone word that meets a field is text, if it is spelt as text and not as a field."""
        if not self._is_lone_word(word) or other.kind == "literal":
            return
        quoted = self._is_quoted(word)
        needless_quotes = quoted and IDENTIFIER.fullmatch(word.value) is not None
        if word.kind == "name":
            if needless_quotes:
                raise self._as_text(word)
            return
        if _is_given(other) or word.value in self.names:
            return
        if not quoted:
            self._check_constant(word)
        last = other.steps[-1]
        capital = word.value[:1].isupper() and not str(last.value)[:1].isupper()
        both_quoted = self._is_lone_word(other) and self._is_quoted(other)
        spelt_as_text = needless_quotes or (quoted and not both_quoted)
        if capital or other.kind == "current" or (expected_text and spelt_as_text):
            raise self._as_text(word)

    def _check_comparable(self, side: SyntaxNode, literal: SyntaxNode) -> None:
        last, spelled = side.steps[-1], self.tokens[literal.token].text
        if last.kind in ("project", "filter"):
            raise LanguageError(
                f"a filter or projection gives a list, which is never {spelled}",
                f"take its first entry, as in (list[?a].b | [0]) == {spelled},"
                f" or test for any such entry, as in list[?b == {spelled}]",
            )
        if last.kind == "not" and not isinstance(literal.value, bool):
            raise LanguageError(
                f"! binds tightly, so this compares a boolean with {spelled}",
                f"write a != {spelled}, or put the whole comparison inside !( )",
            )
        is_label = last.kind == "field" and is_string_map(self.tokens, last.token - 2)
        if is_label and not isinstance(literal.value, str):
            cause = "labels and annotations are always strings"
            error = self._instead(literal, cause, as_string(scalar_text(literal.value)))
            hint = "" if isinstance(literal.value, bool) else " (to order them, use to_number)"
            raise LanguageError(cause, error.fix + hint)

    def alternatives(self, node: SyntaxNode) -> None:
        left, right = node.children
        if left.kind != "compare" or left.value != "eq":
            return
        texts = (left.children[1], right)
        if all(text.kind == "literal" and text.value and _is_scalar(text) for text in texts):
            first, second = (self.tokens[text.token].text for text in texts)
            raise LanguageError(
                f"a == {first} || {second} always holds", f"write contains([{first}, {second}], a)"
            )

    def filter(self, node: SyntaxNode) -> None:
        condition, then = node.children
        on_maps = any(
            part.kind == "field" and self._starts_path(part) for part in condition.walk()
        ) and not any(part.kind in ("current", "index") for part in condition.walk())
        if on_maps and then.steps and then.steps[0].kind == "index":
            opener = condition.first_token
            while self.tokens[opener].kind != "[?":
                opener -= 1
            closer = self.tokens.end_of_group(opener)
            cause = "an index after a filter applies to each entry, so the result is always empty"
            raise self.tokens.mistake(cause, closer, closer, "] | ")

    def slice(self, node: SyntaxNode) -> None:
        if node.value[2] == 0:
            raise LanguageError("the step of a slice is 0", "leave it out, or use another number")

    def call(self, node: SyntaxNode) -> None:
        function = FUNCTIONS.get(node.value)
        if function is None:
            raise self._unknown_function(node)
        count = len(node.children)
        if not function.takes(count):
            cause = f"{node.value} does not take {count} argument{'' if count == 1 else 's'}"
            raise LanguageError(cause, f"call it as {function}")
        for position, argument in enumerate(node.children):
            parameter = function.parameter(position)
            if parameter.is_expression != (argument.kind == "reference"):
                verb = "needs" if parameter.is_expression else "takes no"
                cause = f"argument {position + 1} of {node.value} {verb} &"
                raise LanguageError(cause, f"call it as {function}")
        if node.value in _SEARCHES:
            subject, search = node.children
            if subject.kind != "current" and subject.kind != "list" and self._is_quoted(search):
                self._check_word(search, subject, expected_text=True)
        try:
            _try_literals(function, node.children)
        except UnusableValue as failure:
            call = self.tokens.text(node.token, self.tokens.end_of_group(node.token + 1))
            raise LanguageError(str(failure), f"correct the call {call}") from None

    def _unknown_function(self, node: SyntaxNode) -> LanguageError:
        cause = f"unknown function {node.value}"
        if node.value == "has":  # As in CEL. The closest name would be `hash`.
            return LanguageError(cause, "write the path alone, or !(PATH) for its absence")
        close = get_close_matches(_OTHER_SPELLINGS.get(node.value, node.value), FUNCTIONS, 1)
        if close and not FUNCTIONS[close[0]].takes(len(node.children)):
            return LanguageError(cause, f"call it as {FUNCTIONS[close[0]]}")
        if close:
            return self._instead(node, cause, close[0])
        return LanguageError(cause, f"use one of {', '.join(sorted(FUNCTIONS))}")


def _try_literals(function: Function, arguments: tuple[SyntaxNode, ...]) -> None:
    """Fail now on whatever would fail on every object."""
    literals = {
        position: node.value for position, node in enumerate(arguments) if node.kind == "literal"
    }
    usable = [function.accepts(function.parameter(at), value) for at, value in literals.items()]
    if function.name.startswith("regex_") and 0 in literals:
        compile_pattern(literals[0])
        if function.name == "regex_replace_all" and 2 in literals:
            check_replacement(literals[0], scalar_text(literals[2]))
    if len(usable) == len(arguments) and all(usable) and not (function.uses_clock or function.lazy):
        function.call(list(literals.values()), Budget())
