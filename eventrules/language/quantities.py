"""Quantities as Kubernetes writes them, such as `500m`, `1.5Gi` or `1e3`."""

import re
from fractions import Fraction
from typing import NamedTuple

DECIMAL_SUFFIXES = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_UNITS = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(DECIMAL_SUFFIXES, start=-3)},
    **{suffix: Fraction(1024) ** power for power, suffix in enumerate(BINARY_SUFFIXES)},
}
# Possessive, so that a long text costs no more than its length.
_QUANTITY = re.compile(rf"([+-]?)([0-9]*+)(\.[0-9]*+)?(?:({'|'.join(_UNITS)})|[eE]([+-]?[0-9]++))")
_MAX_DIGITS = 40


class Quantity(NamedTuple):
    """The parts as they are written. The API server lets any of them be empty."""

    sign: str
    whole: str
    fraction: str  # With its point.
    suffix: str
    exponent: str

    def amount(self) -> Fraction | None:
        """None if it has no digits, or too many to work with."""
        decimals = self.fraction[1:]
        digits = max(len(self.whole), len(decimals))
        if not 0 < digits <= _MAX_DIGITS or len(self.exponent.lstrip("+-")) > 2:
            return None
        power = int(self.exponent or 0) - len(decimals)
        return int(self.sign + self.whole + decimals) * Fraction(10) ** power * _UNITS[self.suffix]


def shortest_quantity(amount: Fraction) -> str | None:
    """A whole number and a suffix, as the server writes it. None if it is finer than 1n."""
    counts = {suffix: amount / _UNITS[suffix] for suffix in (*BINARY_SUFFIXES, *DECIMAL_SUFFIXES)}
    exact = (f"{count}{suffix}" for suffix, count in counts.items() if count.denominator == 1)
    return min(exact, key=len, default=None)


def parse_quantity(text: str) -> Quantity | None:
    parts = _QUANTITY.fullmatch(text)
    return Quantity(*parts.groups("")) if parts else None
