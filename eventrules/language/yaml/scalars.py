"""What an unquoted YAML scalar means to kubectl."""

import math
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{sign + word: math.inf for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
}
_INTEGER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})"
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_INT64 = 2**63


def resolve_plain(text: str) -> Scalar:
    """Dates, `1:30` and `=` stay text; `0o644` and `1e3` are numbers; `yes` and `y` are true."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer["octal"] else 0)
        if -_INT64 <= whole < 2 * _INT64:
            return whole
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl goes by way of JSON, where 1e3 and 1.0 come out as integers.
        return int(number) if number.is_integer() and abs(number) < _INT64 else number
    return text
