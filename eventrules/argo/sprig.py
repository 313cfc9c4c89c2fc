"""The functions of Go templates and sprig that have a translation."""

import re

from eventrules.argo import jmes
from eventrules.argo.fields import Unsupported
from eventrules.argo.jmes import Value
from eventrules.argo.payload import Place
from eventrules.argo.text import Text

Argument = Place | Text | str | int

# Each {n} is an argument. What is piped in comes last.
_TO_TEXT = {
    "lower": "to_lower({0})",
    "upper": "to_upper({0})",
    "trim": "trim({0})",
    "trimAll": "trim({1}, {0})",
    "trimPrefix": "trim_prefix({1}, {0})",
    "trimSuffix": "trim_suffix({1}, {0})",
    "nospace": r"regex_replace_all_literal('\s', {0}, '')",
    "replace": "replace_all({2}, {0}, {1})",
    "regexFind": "(regex_find({0}, {1}) || if({1} != `null`, ''))",
    "regexReplaceAll": "regex_replace_all({0}, {1}, {2})",
    "regexReplaceAllLiteral": "regex_replace_all_literal({0}, {1}, {2})",
    "b64enc": "base64_encode({0})",
    "b64dec": "base64_decode({0})",
    "sha256sum": "sha256({0})",
    "squote": 'concat(`"\'"`, {0}, `"\'"`)',
    "toJson": "to_json({0})",
    "toRawJson": "to_json({0})",
    "join": "join({0}, map(&to_string(@), compact(to_array({1}))))",
}
_TO_OTHER = {
    "splitList": "split({1}, {0})",
    "first": "({0})[0]",
    "last": "({0})[-1]",
    "len": "length({0})",
    "get": "not_null(lookup({0}, {1}), '')",
    "fromJson": "parse_json({0})",
}
_KEEP_FILLED = ("lower", "upper", "b64enc", "sha256sum", "toJson", "toRawJson")
_SPECIAL = (
    *("coalesce", "default", "index", "printf", "quote"),
    *("split", "substr", "toString", "trunc"),
)
_MAX_PARTS = 100  # Of `split`, which names them _0, _1 and so on.
NAMES = frozenset({*_TO_TEXT, *_TO_OTHER, *_SPECIAL})


def require_known(name: str) -> None:
    if name not in NAMES:
        raise Unsupported(f"`{name[:40]}` in a template has no translation")


def call(name: str, arguments: list[Argument]) -> Argument:
    if form := _TO_TEXT.get(name) or _TO_OTHER.get(name):
        values = list(map(_value, arguments))
        if len(values) == len(set(re.findall(r"\{\d\}", form))):
            code = form.format(*(value.code for value in values))
            return Place(
                Value(code, name in _TO_TEXT, name in _KEEP_FILLED and values[0].is_filled)
            )
    match name, arguments:
        case "index", [Place() as place, *steps] if all(isinstance(s, str | int) for s in steps):
            for step in steps:
                place = place.index(step) if isinstance(step, int) else place.child(str(step))
            return place
        case "default", [fallback, given]:
            return Place(_default(_value(given), _value(fallback)))
        case "coalesce", [*candidates, last]:
            value = _value(last)
            for candidate in reversed(candidates):
                value = _default(_value(candidate), value)
            return Place(value)
        case "split", [separator, given]:
            parts = jmes.call("split", _value(given).code, _value(separator).code)
            return Place.of({f"_{n}": _text(f"{parts}[{n}]") for n in range(_MAX_PARTS)})
        case "printf", [str() as form, *rest]:
            return _printf(form, rest)
        case "toString", [given]:
            return as_text(given)
        case "quote", [given]:
            text = as_text(given).as_value()
            return _text(_unless_missing(text, f"to_json({text.code})"), text)
        case "trunc", [int() as count, given]:
            text, function = _value(given), "truncate" if count >= 0 else "substring"
            return _text(f"{function}({text.code}, `{count}`)", text if count else None)
        case "substr", [int() as start, int() as end, given]:
            ends = f"`{max(start, 0)}`" + (f", `{end}`" if end >= 0 else "")
            return _text(f"substring({_value(given).code}, {ends})")
    raise Unsupported(f"`{name}` with these arguments has no translation")


def as_text(argument: Argument) -> Text:
    if isinstance(argument, Place):
        if argument.entries or argument.shape.type in ("struct", "map", "list"):
            raise Unsupported("Argo writes a map or list in Go's own notation", "add | toJson")
        return Text.of(argument.value)
    return Text.of(str(argument) if isinstance(argument, int) else argument)


def _value(argument: Argument) -> Value:
    if isinstance(argument, Text):
        return argument.as_value()
    return argument.value if isinstance(argument, Place) else Value.of(argument)


def _text(code: str, filled_like: Value | None = None) -> Place:
    return Place(Value(code, True, filled_like is not None and filled_like.is_filled))


def _unless_missing(value: Value, code: str) -> str:
    return code if value.is_filled else jmes.call("if", *value.exists(), code)


def _default(given: Value, fallback: Value) -> Value:
    # To sprig, zero is empty too.
    code = given.code if given.is_text else f"if({jmes.grouped(given.code)} != `0`, {given.code})"
    is_text = given.is_text and fallback.is_text
    return Value(f"({code} || {fallback.code})", is_text, fallback.is_filled)


def _printf(form: str, arguments: list[Argument]) -> Text:
    pieces = re.split(r"(%.?)", form)
    verbs = [verb for verb in pieces[1::2] if verb != "%%"]
    if len(verbs) != len(arguments) or not {"%s", "%v"}.issuperset(verbs):
        raise Unsupported("of printf, only %s and %v with one argument each are translated")
    texts = map(as_text, arguments)
    return Text.of(*(next(texts) if p in ("%s", "%v") else p.replace("%%", "%") for p in pieces))
