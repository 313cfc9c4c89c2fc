"""The functions of Go templates and sprig that have a translation."""

import re
from dataclasses import replace

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import NOTHING, PayloadPart
from eventrules.argo.expressions.text import Text
from eventrules.argo.fields import Unsupported
from eventrules.language.expressions.tokens import as_literal

Argument = PayloadPart | Text | str | int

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
    "regexFind": "(regex_find({0}, {1}) || ({1} && ''))",
    "regexReplaceAll": "regex_replace_all({0}, {1}, {2})",
    "regexReplaceAllLiteral": "regex_replace_all_literal({0}, {1}, {2})",
    "b64enc": "base64_encode({0})",
    "b64dec": "base64_decode({0})",
    "sha256sum": "sha256({0})",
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
_QUOTES = {"quote": "to_json({0})", "squote": 'concat(`"\'"`, {0}, `"\'"`)'}
# The arguments that a translation accepts as null, where that is not just the last one.
_PASSES_NULL = {"regexReplaceAll": (1,), "regexReplaceAllLiteral": (1,), "get": (0, 1), "len": ()}
_MAY_GIVE_NIL = ("first", "last", "fromJson")
_NIL_BY_VERB = {"%s": "%!s(<nil>)", "%v": "<nil>"}
_KEEP_FILLED = ("lower", "upper", "b64enc", "sha256sum", "toJson", "toRawJson")
_SPECIAL = (
    *("coalesce", "default", "index", "or", "printf"),
    *("split", "substr", "toString", "trunc"),
)
_MAX_PARTS = 100  # Of `split`, which names them _0, _1 and so on.
NAMES = frozenset({*_TO_TEXT, *_TO_OTHER, *_QUOTES, *_SPECIAL})


def call(name: str, arguments: list[Argument]) -> Argument:
    form = _TO_TEXT.get(name) or _TO_OTHER.get(name)
    if form and len(arguments) == len(set(re.findall(r"\{\d\}", form))):
        return _plain_call(name, form, list(map(_value, arguments)))
    match name, arguments:
        case "index", [PayloadPart() as place, *steps] if all(
            isinstance(s, str | int) for s in steps
        ):
            for step in steps:
                place = _index(place, step)
            return place
        case "default", [fallback, given]:
            return PayloadPart(
                _default(_value(given), _value(fallback)), needs=_place(fallback).needs
            )
        case "coalesce", [*candidates, last]:
            value = _value(last)
            if not value.is_filled:
                value = _default(value, Value(NOTHING, is_text=True))
            for candidate in reversed(candidates):
                value = _default(_value(candidate), value)
            return PayloadPart(value)
        case "or", [*candidates, last]:
            value = _value(last)
            for candidate in reversed(candidates):
                value = _default(_value(candidate), value)
            return PayloadPart(value)
        case "split", [separator, given]:
            text = _value(given)
            parts, needs = jmes.call("split", text.code, _value(separator).code), text.exists()
            values = {f"_{n}": Value(f"{parts}[{n}]", True) for n in range(_MAX_PARTS)}
            return PayloadPart.of(
                {key: PayloadPart(each, needs=(*needs,)) for key, each in values.items()}
            )
        case "printf", [str() as form, *rest]:
            return _printf(form, rest)
        case "toString", [given]:
            return as_text(given, "<nil>")
        case "quote" | "squote", [given]:
            return _quoted(_QUOTES[name], given)
        case "trunc", [int() as count, given]:
            text, function = _value(given), "truncate" if count >= 0 else "substring"
            return _text(f"{function}({text.code}, `{count}`)", text if count else None)
        case "substr", [int() as start, int() as end, given]:
            ends = f"`{max(start, 0)}`" + (f", `{end}`" if end >= 0 else "")
            return _text(f"substring({_value(given).code}, {ends})")
    raise Unsupported(f"`{name}` with these arguments has no translation")


def as_text(argument: Argument, nil: str | None = None) -> Text:
    """`nil` is what Go writes for a value that is absent. Without it, the text is missing."""
    if not isinstance(argument, PayloadPart):
        return Text.of(str(argument) if isinstance(argument, int) else argument)
    if argument.entries or argument.shape.type in ("struct", "map", "list"):
        raise Unsupported("Argo writes a map or list in Go's own notation", "add | toJson")
    value = argument.value
    if nil is None or not _may_be_nil(argument):
        return Text.of(value)
    code = jmes.call("not_null", value.code, as_literal(nil))
    code = code if value.is_text else jmes.call("to_string", code)
    return Text.of(Value(jmes.only_if(argument.needs, code), is_text=True))


def _plain_call(name: str, form: str, values: list[Value]) -> PayloadPart:
    # Null stands for a failure, after which Argo takes the fallback. So no call may raise on it.
    passing = _PASSES_NULL.get(name, (len(values) - 1,))
    strict = (value for n, value in enumerate(values) if n not in passing)
    code = form.format(*(value.code for value in values))
    code = jmes.only_if((condition for value in strict for condition in value.exists()), code)
    result = Value(code, name in _TO_TEXT, name in _KEEP_FILLED and values[0].is_filled)
    if name in _MAY_GIVE_NIL:
        return PayloadPart(result, needs=(*values[0].exists(),))
    return _never_nil(result)


def _index(place: PayloadPart, step: Argument) -> PayloadPart:
    """Go fails on nil and past the end of a list, but gives nil for a key that a map lacks."""
    if isinstance(step, int):
        entry = place.index(step)
        return replace(entry, needs=(*entry.value.exists(),))
    entry = place.child(str(step))
    return replace(entry, needs=(*place.value.exists(),) or entry.needs)


def _quoted(form: str, given: Argument) -> PayloadPart:
    text, place = as_text(given).as_value(), _place(given)
    code = form.format(text.code)
    if _may_be_nil(place):
        return _text(jmes.call("if", *place.value.exists(), code, jmes.only_if(place.needs, "''")))
    return _text(jmes.only_if(text.exists(), code), text)


def _may_be_nil(place: PayloadPart) -> bool:
    return not {*place.needs}.issuperset(place.value.exists())


def _never_nil(value: Value) -> PayloadPart:
    """If it is null, the template has failed."""
    return PayloadPart(value, needs=(*value.exists(),))


def _place(argument: Argument) -> PayloadPart:
    if isinstance(argument, PayloadPart):
        return argument
    return _never_nil(argument.as_value() if isinstance(argument, Text) else Value.of(argument))


def _value(argument: Argument) -> Value:
    return _place(argument).value


def _text(code: str, filled_like: Value | None = None) -> PayloadPart:
    return _never_nil(Value(code, True, filled_like is not None and filled_like.is_filled))


def _default(given: Value, fallback: Value) -> Value:
    # To sprig, zero is empty too.
    not_zero = jmes.equality(given.code, "!=", "`0`")
    code = given.code if given.is_text else jmes.only_if([not_zero], given.code)
    is_text = given.is_text and fallback.is_text
    return Value(f"({code} || {fallback.code})", is_text, fallback.is_filled)


def _printf(form: str, arguments: list[Argument]) -> Text:
    pieces = re.split(r"(%.?)", form)
    verbs = [verb for verb in pieces[1::2] if verb != "%%"]
    if len(verbs) != len(arguments) or any(verb not in _NIL_BY_VERB for verb in verbs):
        raise Unsupported("of printf, only %s and %v with one argument each are translated")
    texts = map(as_text, arguments, map(_NIL_BY_VERB.get, verbs))
    return Text.of(*(next(texts) if p in _NIL_BY_VERB else p.replace("%%", "%") for p in pieces))
