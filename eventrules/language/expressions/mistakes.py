"""Expressions that JMESPath accepts, but that cannot mean what their author meant."""

from collections.abc import Collection

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.budget import Budget
from eventrules.language.expressions.function_hints import unknown_function
from eventrules.language.expressions.functions import FUNCTIONS, Function
from eventrules.language.expressions.functions.patterns import check_replacement, compile_pattern
from eventrules.language.expressions.operands import check_call, check_comparison
from eventrules.language.expressions.spelling import is_string_map
from eventrules.language.expressions.tokens import CONSTANTS, IDENTIFIER, Tokens, as_string
from eventrules.language.expressions.tree import ACCESSORS, SyntaxNode
from eventrules.language.slips import meant_by
from eventrules.language.text import counted
from eventrules.language.values import UnusableValue, scalar_text

_TOP_FIELDS = ("metadata", "spec", "status", "kind", "apiVersion", "data")
_REQUEST_FIELDS = ("body", "headers", "query")
_SEARCHES = ("starts_with", "ends_with", "contains")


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

    def _instead(
        self, node: SyntaxNode, cause: str, text: str, otherwise: str = ""
    ) -> LanguageError:
        return self.tokens.mistake(cause, node.token, node.token, text, otherwise)

    def _starts_path(self, node: SyntaxNode) -> bool:
        return self.tokens[node.token - 1].kind != "."

    def _is_lone_word(self, node: SyntaxNode) -> bool:
        return node.kind in ("name", "field") and self._starts_path(node)

    def _is_quoted(self, node: SyntaxNode) -> bool:
        return self.tokens[node.token].kind == "key"

    def _as_text(self, node: SyntaxNode) -> LanguageError:
        spelled = self.tokens[node.token].text
        other = f"@.{spelled} for the field" if node.kind == "field" else ""
        cause = f"{spelled} names a field, and is not text"
        return self._instead(node, cause, as_string(node.value), other)

    def _check_constant(self, node: SyntaxNode) -> None:
        is_constant = node.value.lower() in CONSTANTS
        if is_constant and self._starts_path(node) and not self._is_quoted(node):
            cause = f"{node.value} needs backticks"
            raise self.tokens.constant_mistake(cause, node.token, node.value)

    def name(self, node: SyntaxNode) -> None:
        if node.value in self.names:
            return
        self._check_constant(node)
        known = sorted(self.names)
        cause = f"unknown name {node.value} (the names here are {', '.join(known) or 'none'})"
        may_be_text = self._starts_path(node) and self.tokens.expects_text(node.token, node.token)
        text = as_string(node.value)
        is_default = (
            self.tokens[node.token - 1].kind == "||"
            and self.tokens.end_of_path(node.token) == node.token
        )
        if (may_be_text or is_default) and self._is_quoted(node):
            raise self._as_text(node)
        if node.value == "item":
            raise LanguageError(cause, "item exists only in a trigger that has forEach")
        meant = meant_by(node.value, known)
        if meant and not IDENTIFIER.fullmatch(meant):
            meant = f'"{meant}"'
        if node.value in _TOP_FIELDS and "object" in known:
            meant = f"object.{node.value}"
        if node.value == "element" and "item" in known:  # Kyverno's word.
            meant = "item"
        if node.value in _REQUEST_FIELDS and "request" in known:
            meant = f"request.{node.value}"
        if may_be_text and (not meant or node.value[0].isupper()):
            raise self._instead(node, cause, text, meant or "")
        if meant:
            raise self._instead(node, cause, meant, f"{text} for the text" if may_be_text else "")
        raise LanguageError(
            cause,
            f"start with one of them, define {node.value} earlier in context, or put text in single"
            " quotes",
        )

    def field(self, node: SyntaxNode) -> None:
        self._check_constant(node)
        if node.value in self.names and self._starts_path(node):
            spelled = self.tokens[node.token].text
            raise self._instead(
                node,
                f"inside a filter or projection, or after a pipe, {spelled} is a field of the"
                " value at hand",
                f"$.{spelled}",
                f"@.{spelled} for the field",
            )

    def chain(self, node: SyntaxNode) -> None:
        for step, next_step in zip(node.children, node.children[1:], strict=False):
            if step.kind == "not" and next_step.kind in ACCESSORS:
                raise self.tokens.negation_mistake(self._after_negation(step))

    def _after_negation(self, node: SyntaxNode) -> int:
        first = node.first_token
        while first > 0 and self.tokens[first - 1].kind != "!":
            first -= 1
        return first

    def comparison(self, node: SyntaxNode) -> None:
        left, right = node.children
        if left.kind == right.kind == "literal":
            raise LanguageError(
                "this compares two literals, so its result is the same for every object",
                "put a path on one side: a key takes \"double quotes\", and text 'single quotes'",
            )
        self._check_word(right, left, expected_text=True)
        self._check_word(left, right, expected_text=False)
        pairs = [
            (side, other) for side, other in ((left, right), (right, left)) if _is_scalar(other)
        ]
        for side, literal in pairs:
            self._check_comparable(side, literal)
        is_label = self._is_label(left) or self._is_label(right)
        check_comparison(node, self.tokens, is_label=is_label)
        for _, literal in pairs:
            if is_label and not isinstance(literal.value, str):
                text = as_string(self.tokens[literal.token].text.strip("` "))
                raise self._instead(literal, "labels and annotations are always strings", text)

    def _is_label(self, node: SyntaxNode) -> bool:
        last = node.steps[-1]
        return last.kind == "field" and is_string_map(self.tokens, last.token - 2)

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
                "compare its first entry, which is (list[?a].b | [0]),"
                f" or test for any such entry inside a filter, as in list[?b == {spelled}]",
            )
        if last.kind == "not" and not isinstance(literal.value, bool):
            raise LanguageError(
                f"! binds tightly, so this compares a boolean with {spelled}",
                "put the whole comparison inside !( )",
            )

    def alternatives(self, node: SyntaxNode) -> None:
        left, right = node.children
        if left.kind != "compare" or left.value != "eq":
            return
        texts = (left.children[1], right)
        # `|| `true`` is what a switch in a parameter leaves.
        if all(_is_scalar(text) and text.value for text in texts) and right.value is not True:
            first, second = (self.tokens[text.token].text for text in texts)
            raise LanguageError(
                f"a == {first} || {second} always holds", f"use contains([{first}, {second}], a)"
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
            first = self.tokens.start_of_operand(closer)
            while self.tokens[first].kind == "!":
                first += 1
            before = self.tokens.all[first:opener]
            if any(token.kind in ("[]", "*", "[?", ":") for token in before):
                raise LanguageError(cause, "put the list whose entry you want inside ( )")
            if first == 0 and self.tokens.end_of_operand(closer + 1) == len(self.tokens.all) - 1:
                raise self.tokens.mistake(cause, closer, closer, "] | ")
            raise self.tokens.mistake(cause, first, closer, f"({self.tokens.text(first, closer)})")

    def slice(self, node: SyntaxNode) -> None:
        if node.value[2] == 0:
            raise LanguageError("the step of a slice is 0", "leave it out, or use another number")

    def call(self, node: SyntaxNode) -> None:
        function = FUNCTIONS.get(node.value)
        if function is None:
            raise unknown_function(node, self.tokens)
        count = len(node.children)
        if not function.takes(count):
            cause = f"{node.value} does not take {counted(count, 'argument')}"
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
        check_call(node, self.tokens)
        try:
            _try_literals(function, node.children)
        except UnusableValue as failure:
            call = self.tokens.text(node.token, self.tokens.end_of_group(node.token + 1))
            raise LanguageError(str(failure), f"correct the call {call}") from None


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
