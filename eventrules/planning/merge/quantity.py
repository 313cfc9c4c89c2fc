"""Quantities as the API server writes them back: `0.5` as `500m`, `1024Mi` as `1Gi`."""

import re
from fractions import Fraction
from typing import Any

_DECIMAL = ("m", "", "k", "M", "G", "T", "P", "E")
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_PLAIN = re.compile(r"(0|[1-9][0-9]{0,17})(?:\.([0-9]{1,9}))?([KMGTPE]i|[mkMGTPE]?)")


def canonical_quantity(value: Any) -> Any:
    """The stored spelling. Unusual forms, which the server may keep as given, are left alone."""
    text = str(value) if type(value) in (int, float) else value
    parts = _PLAIN.fullmatch(text) if isinstance(text, str) else None
    if parts is None:
        return value
    whole, decimals, suffix = parts.groups("")
    binary = suffix.endswith("i")
    unit = 1000 * 1024 ** _BINARY.index(suffix) if binary else 1000 ** _DECIMAL.index(suffix)
    millis = Fraction(int(whole + decimals), 10 ** len(decimals)) * unit
    if millis.denominator != 1 or millis >= 1000 * 2**63:
        return value
    if not binary and whole != "0" and len(decimals) % 3 == 0 and decimals[-3:] not in ("", "000"):
        return text  # The server takes 1.250 for canonical already.
    if binary and millis % 1000 == 0 and millis >= 1024_000:
        return _in_largest_unit(int(millis) // 1000, 1024, _BINARY)
    return _in_largest_unit(int(millis), 1000, _DECIMAL) if millis else "0"


def _in_largest_unit(amount: int, base: int, suffixes: tuple[str, ...]) -> str:
    power = 0
    while amount % base == 0:
        amount, power = amount // base, power + 1
    return f"{amount}{suffixes[power]}"
