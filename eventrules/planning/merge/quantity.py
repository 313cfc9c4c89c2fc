"""Quantities as the API server writes them back: `0.5` as `500m`, `1024Mi` as `1Gi`."""

from typing import Any

from eventrules.language.quantities import (
    BINARY_SUFFIXES,
    DECIMAL_SUFFIXES,
    Quantity,
    parse_quantity,
)

_FROM_MILLI = DECIMAL_SUFFIXES[DECIMAL_SUFFIXES.index("m") :]


def canonical_quantity(value: Any) -> Any:
    """The stored spelling. Unusual forms, which the server may keep as given, are left alone."""
    text = str(value) if type(value) in (int, float) else value
    quantity = parse_quantity(text) if isinstance(text, str) else None
    if quantity is None or _is_unusual(quantity) or (amount := quantity.amount()) is None:
        return value
    millis = amount * 1000
    if millis.denominator != 1 or amount >= 2**63:
        return value
    binary, decimals = quantity.suffix.endswith("i"), quantity.fraction[1:]
    is_in_threes = len(decimals) % 3 == 0 and decimals[-3:] not in ("", "000")
    if not binary and quantity.whole != "0" and is_in_threes:
        return text  # The server takes 1.250 for canonical already.
    if binary and amount.denominator == 1 and amount >= 1024:
        return _in_largest_unit(int(amount), 1024, BINARY_SUFFIXES)
    return _in_largest_unit(int(millis), 1000, _FROM_MILLI) if millis else "0"


def _is_unusual(quantity: Quantity) -> bool:
    sign, whole, fraction, suffix, exponent = quantity
    if sign or exponent or suffix in ("n", "u") or fraction == "." or len(fraction) > 10:
        return True
    return not 0 < len(whole) <= 18 or (whole != "0" and whole.startswith("0"))


def _in_largest_unit(amount: int, base: int, suffixes: tuple[str, ...]) -> str:
    power = 0
    while amount % base == 0:
        amount, power = amount // base, power + 1
    return f"{amount}{suffixes[power]}"
