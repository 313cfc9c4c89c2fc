"""Arithmetic, Kubernetes quantities and versions."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction

from eventrules.language.amounts import VERSION
from eventrules.language.expressions.budget import Cost
from eventrules.language.expressions.functions.registry import function
from eventrules.language.quantities import parse_quantity, shortest_quantity
from eventrules.language.values import UnusableValue, whole_if_possible

_EXACT = Cost(call=100)  # Fractions are slow.


def finite(number: float) -> float:
    if not abs(number) < 1e308:
        raise UnusableValue("the result is too large for a number")
    return whole_if_possible(number)


def _plain(number: Fraction) -> float:
    return finite(int(number) if number.denominator == 1 else float(number))


def _arithmetic(name: str, operation: Callable[[Fraction, Fraction], Fraction]) -> None:
    @function(name, "a: number?", "b: number?", cost=_EXACT)
    def calculate(a: float, b: float) -> float:
        # On the decimal digits, so that 100m and 200m of CPU add up to exactly 300m.
        try:
            return _plain(operation(Fraction(str(a)), Fraction(str(b))))
        except ZeroDivisionError:
            raise UnusableValue("b is zero") from None


_arithmetic("add", operator.add)
_arithmetic("subtract", operator.sub)
_arithmetic("multiply", operator.mul)
_arithmetic("divide", operator.truediv)
_arithmetic("modulo", lambda a, b: a - b * math.trunc(a / b))


@function("round", "number: number?", "places: number", optional=1, cost=_EXACT)
def _round(number: float, places: float = 0) -> float:
    if places not in range(16):
        raise UnusableValue("places must be a whole number from 0 to 15")
    scale = 10 ** int(places)
    size = Fraction(math.floor(abs(Fraction(str(number))) * scale + Fraction(1, 2)), scale)
    return _plain(size if number >= 0 else -size)


@function("quantity", "text: string|number?", cost=_EXACT)
def _quantity(text: str | float) -> float:
    if not isinstance(text, str):
        return text
    quantity = parse_quantity(text)
    if quantity is None or (amount := quantity.amount()) is None:
        raise UnusableValue("the string is not a quantity such as 500m, 2 or 1.5Gi")
    return _plain(amount)


@function("to_quantity", "number: number?", cost=Cost(call=400))
def _to_quantity(number: float) -> str:
    if abs(number) >= 2**63:  # The server would cap it.
        raise UnusableValue("the number is too large for a quantity")
    text = shortest_quantity(Fraction(str(whole_if_possible(number))))
    if text is None:
        raise UnusableValue("the number has more than 9 decimal places; use round(number, `3`)")
    return text


@function("version_number", "text: string?", cost=Cost(call=40, character=0.1))
def _version_number(text: str) -> int:
    if not (version := VERSION.fullmatch(text)):
        raise UnusableValue("the string is not a version such as 1.9 or v1.29.4")
    major, minor, patch = map(int, version.groups("0"))
    return (major * 10**6 + minor) * 10**6 + patch
