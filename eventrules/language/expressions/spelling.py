"""Mistakes that show in an expression's tokens alone, mostly habits from other languages."""

import json
import re
from collections.abc import Collection

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.tokens import Tokens, as_string

# Maps of Kubernetes whose keys often have dots, slashes or dashes.
_FLAT_MAPS = frozenset(
    {"labels", "annotations", "matchLabels", "nodeSelector", "nodeLabels"}
    | {"data", "stringData", "binaryData", "limits", "requests", "capacity", "allocatable", "hard"}
)
_FILE_ENDINGS = frozenset(
    {"crt", "key", "pem", "yaml", "yml", "json", "toml", "conf", "properties", "txt", "xml", "ini"}
)
_OPERATORS = {"and": "&&", "or": "||", "=": "==", "eq": "==", "ne": "!=", "is": "=="}
_ARITHMETIC = {"+": "add(a, b) or concat(a, b)", "-": "subtract(a, b)", "/": "divide(a, b)"}
_STARTS_VALUE = ("word", "key", "string", "json", "@", "$")
_ENDS_VALUE = (*_STARTS_VALUE, ")", "]", "}", "[]")
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def check_spelling(tokens: Tokens, names: Collection[str]) -> None:
    for index in range(len(tokens.all)):
        _check_unquoted_run(tokens, index, names)
        _check_subscript(tokens, index)
        _check_path_start(tokens, index)
        _check_operator(tokens, index)


def is_string_map(tokens: Tokens, index: int) -> bool:
    """Whether this token ends `metadata.labels` or the like, whose values are all strings."""
    if tokens[index - 1].kind != ".":
        return False
    pair = (tokens[index - 2].text, tokens[index].text)
    return pair in {("metadata", "labels"), ("metadata", "annotations")}


def _in_run(tokens: Tokens, index: int) -> bool:
    return tokens[index].kind in ("word", "number", ".", "-", "/")


def _joined(tokens: Tokens, index: int) -> bool:
    touching = tokens[index].end == tokens[index + 1].start
    return touching and _in_run(tokens, index) and _in_run(tokens, index + 1)


def _check_unquoted_run(tokens: Tokens, first: int, names: Collection[str]) -> None:
    """Look at a whole stretch of unquoted text, such as `labels.app.kubernetes.io/name`."""
    if not _in_run(tokens, first) or _joined(tokens, first - 1):
        return
    last = first
    while _joined(tokens, last):
        last += 1
    last -= tokens[last].kind == "." and last > first
    last -= 2 if tokens[last + 1].kind == "(" and tokens[last - 1].kind == "." else 0
    run = range(first, last + 1)
    text = tokens.text(first, last)
    if not any(tokens[index].kind in ("word", "number") for index in run):
        return
    if _NUMBER.fullmatch(text):
        if not _is_index(tokens, first, last):
            raise tokens.mistake(f"the number {text} needs backticks", first, last, f"`{text}`")
        return
    odd = next((index for index in run if tokens[index].kind not in ("word", ".")), None)
    if odd is None:
        _check_dotted_key(tokens, run)
    elif text in names:
        raise tokens.mistake(f"the name {text} needs double quotes", first, last, f'"{text}"')
    elif (start := _start_of_key(tokens, run, odd, names)) is not None:
        raise _unquoted_key(tokens, start, last)
    else:
        raise tokens.mistake(f"the text {text} needs single quotes", first, last, as_string(text))


def _is_index(tokens: Tokens, first: int, last: int) -> bool:
    return tokens[first - 1].kind in ("[", ":") and tokens[last + 1].kind in ("]", ":")


def _start_of_key(tokens: Tokens, run: range, odd: int, names: Collection[str]) -> int | None:
    """Where the key with a dash or slash begins, or None if the run is no path at all."""
    dots = [index for index in range(run.start, odd) if tokens[index].kind == "."]
    if maps := [dot for dot in dots if tokens[dot - 1].text in _FLAT_MAPS]:
        return maps[0] + 1
    before, after = tokens[run.start - 1].kind, tokens[run.stop].kind
    if after == ":" or (not dots and before == "[?" and after in ("==", "!=")):
        return run.start
    is_path = tokens[run.start].text in (*names, ".", "metadata", "spec", "status")
    if not dots or not is_path:
        return None
    return dots[-2 if tokens[odd].kind == "/" and len(dots) > 1 else -1] + 1


def _check_dotted_key(tokens: Tokens, run: range) -> None:
    last = run[-1]
    for index in run[:-4]:
        is_file = (
            tokens[index].text == "data"
            and tokens[index - 2].text in ("object", "oldObject")
            and tokens[last].text in _FILE_ENDINGS
        )
        if is_file or is_string_map(tokens, index):
            raise _unquoted_key(tokens, index + 2, last)


def _unquoted_key(tokens: Tokens, first: int, last: int) -> LanguageError:
    key = tokens.text(first, last)
    if key.isdigit() and tokens[first - 2].text not in _FLAT_MAPS:
        return tokens.mistake("an index goes in brackets", first - 1, last, f"[{key}]")
    return tokens.mistake(f"the key {key} needs double quotes", first, last, f'"{key}"')


def _check_subscript(tokens: Tokens, index: int) -> None:
    before, token, after = tokens[index - 1], tokens[index], tokens[index + 1]
    if token.kind == "string" and before.kind == ".":
        key = json.dumps(tokens.value(index), ensure_ascii=False)
        raise tokens.mistake("a key takes double quotes, not single ones", index, index, key)
    in_brackets = before.kind == "[" and after.kind == "]" and tokens[index - 2].kind in _ENDS_VALUE
    if token.kind in ("string", "key") and in_brackets:
        key = json.dumps(tokens.value(index), ensure_ascii=False)
        raise tokens.mistake("a key follows a dot", index - 1, index + 1, f".{key}")
    if token.kind in ("word", "$") and before.kind == "[" and tokens[index - 2].kind == "word":
        raise LanguageError(
            "brackets after a name take a number, * or a ?condition",
            "write list[?condition] to filter, or lookup(map, key) for a computed key",
        )


def _check_path_start(tokens: Tokens, index: int) -> None:
    before, token, after = tokens[index - 1], tokens[index], tokens[index + 1]
    if token.kind == "." and index == 0 and after.kind == "word":
        start = "" if after.text in ("object", "oldObject") else "object."
        raise tokens.mistake("a path starts with a name, not a dot", 0, 0, start)
    if token.kind in ("@", "$") and (before.kind == "." or after.kind in ("(", ":")):
        raise LanguageError(f"{token.text} can only start a path", f"write {token.text}.name")
    if token.kind in ("@", "$") and before.kind == "!" and after.kind == ".":
        raise tokens.negation_mistake(index)
    if token.kind == "$" and after.kind == "word":
        raise tokens.mistake("a dot must follow $", index, index, "$.")


def _check_operator(tokens: Tokens, index: int) -> None:
    before, token, after = tokens[index - 1], tokens[index], tokens[index + 1]
    if token.kind in ("'", '"', "`"):
        raise LanguageError(f"a {token.text} is never closed", f"add the closing {token.text}")
    if token.kind == "{" and after.kind == "{":
        inside = tokens.source.replace("{{", "").replace("}}", "").strip()
        raise LanguageError(
            "this is an expression already, so it takes no {{ }}", f"write {inside}"
        )
    if token.text == "not" and before.kind != "." and after.kind in (*_STARTS_VALUE, "("):
        last = tokens.end_of_path(index + 1)
        if before.kind not in _ENDS_VALUE:
            negated = f"!({tokens.text(index + 1, last)})"
            raise tokens.mistake("negation is written !( )", index, last, negated)
    if before.kind not in _ENDS_VALUE:
        return
    if operator := _OPERATORS.get(token.text.lower()):
        raise tokens.mistake(f"{token.text} is written {operator}", index, index, operator)
    if token.text in ("in", "not"):
        raise LanguageError("there is no operator in", "write contains(list, value)")
    if token.kind in _ARITHMETIC:
        raise LanguageError(f"there is no operator {token.text}", f"use {_ARITHMETIC[token.kind]}")
    if token.kind in (*_STARTS_VALUE, "&", "!"):
        # The parser would take these for two arguments with the comma left out.
        raise LanguageError(
            f"nothing joins {before.text} and {token.text}", "put a comma or an operator between"
        )
