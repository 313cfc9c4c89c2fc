"""The expressions of a Sensor's `exprs` filters: comparisons, `in`, `!`, `&&` and `||`."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.fields import Unsupported
from eventrules.language.amounts import is_amount
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.values import type_name, whole_if_possible

# As in govaluate, either quote ends a string, and symbols that touch are one token.
_TOKEN = re.compile(
    r"""['"](?:\\.|[^'"\\])*['"]|\[[^\]\\]*\]|[\w.]+|[(),]|[^\w\s()\[\]'"]+|\S""", re.DOTALL
)
_NUMBER = re.compile(r"[0-9]{1,18}(?:\.[0-9]{0,18})?|\.[0-9]{1,18}")
_TIME = re.compile(r"^\d{4}-\d\d-\d\d|^\d?\d:\d\d[AP]M$|^[A-Z][a-z]{2} [A-Z].* \d\d:\d\d:\d\d")
_ORDERINGS = ("<", "<=", ">", ">=")


class _Subexpression(NamedTuple):
    code: str
    type: str = "boolean"  # Empty for a variable.
    variable: str = ""
    constant: object = None
    proves: frozenset[str] = frozenset()  # The variables that exist whenever it holds.


def translate(text: str, variables: Mapping[str, Value]) -> tuple[list[str], list[str]]:
    """The conditions for the expression to be true, and those for it to have no error."""
    parser = _GovaluateParser(text, variables)
    term = parser.parse()
    sound, needed = [], []
    for name, value in variables.items():
        types = sorted(parser.types.get(name, set()) - ({"string"} if value.is_text else set()))
        guards = [f"type({value.code}) == '{type}'" for type in types] or value.exists()
        sound += guards
        needed += guards if types or name not in term.proves else []
    return [*needed, term.code], sound


class _GovaluateParser:
    def __init__(self, text: str, variables: Mapping[str, Value]) -> None:
        self.types: dict[str, set[str]] = {}  # Any other type is an error to govaluate.
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]
        self._variables = variables

    def parse(self) -> _Subexpression:
        term = self._typed(self._or(), "boolean")
        self._expect("")
        return term

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _expect(self, wanted: str) -> None:
        if (token := self._tokens.pop() if self._tokens else "") != wanted:
            raise _unsupported(token)

    def _typed(self, term: _Subexpression, type: str) -> _Subexpression:
        if term.variable:
            self.types.setdefault(term.variable, set()).add(type)
        elif term.type != type:
            raise Unsupported(f"it has a {term.type} where Argo needs a {type}", "correct it")
        return term

    def _condition(self, term: _Subexpression) -> str:
        return self._typed(term, "boolean").code

    def _series(self, operator: str, operand: Callable[[], _Subexpression]) -> list[_Subexpression]:
        terms = [operand()]
        while self._take(operator):
            terms.append(operand())
        return terms

    def _or(self) -> _Subexpression:
        first, *others = terms = self._series("||", self._and)
        if not others:
            return first
        proves = first.proves.intersection(*(term.proves for term in others))
        return _Subexpression(jmes.any_of(map(self._condition, terms)), proves=proves)

    def _and(self) -> _Subexpression:
        first, *others = terms = self._series("&&", self._comparison)
        if not others:
            return first
        proves = first.proves.union(*(term.proves for term in others))
        return _Subexpression(jmes.all_of(map(self._condition, terms)), proves=proves)

    def _comparison(self) -> _Subexpression:
        left = self._operand()
        if self._take("in", "IN"):
            return self._membership(left)
        operator = self._take("==", "!=", "=~", "!~", *_ORDERINGS)
        if not operator:
            return left
        right = self._operand()
        if operator in ("=~", "!~"):
            if not isinstance(right.constant, str):
                raise Unsupported("only a pattern in quotes is translated")
            jmes.finds(right.constant, "")
            match = jmes.call("regex_match", right.code, self._typed(left, "string").code)
            return _Subexpression(match if operator == "=~" else f"!{match}")
        if operator in _ORDERINGS:
            return self._ordering(left, operator, right)
        is_proof = operator == "==" and right.constant is not None
        code = jmes.equality(_operand_code(left), operator, _operand_code(right))
        return _Subexpression(code, proves=frozenset([left.variable] if is_proof else []))

    def _ordering(
        self, left: _Subexpression, operator: str, right: _Subexpression
    ) -> _Subexpression:
        if type := left.type or right.type:
            self._typed(left, type)
            self._typed(right, type)
        if any(isinstance(t.constant, str) and is_amount(t.constant) for t in (left, right)):
            raise Unsupported(
                "Argo orders this text letter by letter, which puts 512Mi above 2Gi and 9 above 10",
                "remove it, and add a `when` that uses quantity to the imported rule",
            )
        return _Subexpression(f"{_operand_code(left)} {operator} {_operand_code(right)}")

    def _membership(self, left: _Subexpression) -> _Subexpression:
        self._expect("(")
        choices = self._series(",", self._operand)
        self._expect(")")
        if len(choices) == 1:
            raise Unsupported("Argo fails on `in` with one value", "use ==")
        listed = ", ".join(choice.code for choice in choices)
        return _Subexpression(f"contains([{listed}], {left.code})")

    def _operand(self) -> _Subexpression:
        if self._take("!"):
            return _Subexpression(jmes.negated(self._condition(self._operand())))
        if self._take("("):
            term = self._or()
            self._expect(")")
            return term
        sign = self._take("-")
        token = self._tokens.pop() if self._tokens else ""
        if _NUMBER.fullmatch(token):
            return _constant(whole_if_possible(float(sign + token)))
        if sign:
            raise _unsupported(sign)
        if token in ("true", "false"):
            return _constant(token == "true")
        if len(token) > 1 and token[0] in "'\"":
            text = re.sub(r"\\(.)", r"\1", token[1:-1], flags=re.DOTALL)
            if _TIME.search(text):
                raise Unsupported("Argo turns text that looks like a time into a number")
            return _constant(text)
        name = token[1:-1] if token.startswith("[") else token
        if name in self._variables:
            return _Subexpression(self._variables[name].code, "", name)
        if name.isidentifier():
            raise Unsupported(f"it uses {name}, which is none of its fields", "add that field")
        raise _unsupported(token)


def _constant(value: str | float) -> _Subexpression:
    return _Subexpression(as_literal(value), type_name(value), constant=value)


def _operand_code(term: _Subexpression) -> str:
    return f"({term.code})" if term.code.startswith("!") else jmes.grouped(term.code)


def _unsupported(token: str) -> Unsupported:
    what = f"`{token}`" if token and len(token) < 4 else "this expression"
    return Unsupported(f"{what} has no translation; comparisons, in, !, && and || have")
