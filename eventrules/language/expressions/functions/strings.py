"""Added functions of text and its encodings."""

import base64
import hashlib
import re
from functools import partial
from typing import Any

import msgspec

from eventrules.language.expressions.budget import Budget, Cost
from eventrules.language.expressions.functions.registry import function
from eventrules.language.source_text import SourceText
from eventrules.language.text import digest
from eventrules.language.values import (
    UnusableValue,
    check_entry_count,
    check_size,
    check_text_length,
)
from eventrules.language.yaml.reader import build_documents

# Slack and Google Chat act on <...> even inside code, and Slack links addresses there. Entities
# such as &lt; are no way out, since not every chat decodes them.
_CHAT_STAND_INS = {
    "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
    ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
    "@": "\N{FULLWIDTH COMMERCIAL AT}",
    "`": "'",
    "://": "[:]//",
}
_MAY_BE_MARKUP = re.compile(r"""[^\w ,;/'"()=%+?!.:-]|_|[.:]\S""")
_STEPS_PER_YAML_NODE = 30

function("to_upper", "text: string?")(str.upper)
function("to_lower", "text: string?")(str.lower)
function("trim_prefix", "text: string?", "prefix: string")(str.removeprefix)
function("trim_suffix", "text: string?", "suffix: string")(str.removesuffix)


@function("trim", "text: string?", "characters: string", optional=1, uses_budget=True)
def _trim(budget: Budget, text: str, characters: str | None = None) -> str:
    # Each character of the text may be sought among all of the others.
    budget.spend(len(text) * len(characters or "") / 200)
    return text.strip(characters)


@function("truncate", "text: string?", "length: number")
def _truncate(text: str, length: float) -> str:
    return text[: max(0, int(length))]


@function("substring", "text: string?", "start: number", "end: number", optional=1)
def _substring(text: str, start: float, end: float | None = None) -> str:
    return text[int(start) : None if end is None else int(end)]


@function("split", "text: string?", "separator: string")
def _split(text: str, separator: str) -> list[str]:
    check_entry_count(text.count(separator))
    return text.split(separator) if separator else list(text)


@function("replace_all", "text: string?", "old: string", "new: string")
def _replace_all(text: str, old: str, new: str) -> str:
    check_text_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@function("chat_text", "text: string?", "length: number", optional=1)
def _chat_text(text: str, length: float = 800) -> str:
    room = max(1, int(length))
    is_cut, text = len(text) > room, text[:room]
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    for markup, stand_in in _CHAT_STAND_INS.items():
        text = text.replace(markup, stand_in)
    is_code = _MAY_BE_MARKUP.search(text)
    if is_cut or len(text) > room:
        text = text[: room - 1] + "\N{HORIZONTAL ELLIPSIS}"
    return f"`{text}`" if is_code else text


@function("base64_encode", "text: string?")
def _base64_encode(text: str) -> str:
    raw = text.encode()
    check_text_length(len(raw) * 4 // 3)
    return base64.b64encode(raw).decode()


@function("base64_decode", "text: string?")
def _base64_decode(text: str) -> str:
    try:
        return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True).decode()
    except UnicodeDecodeError:
        raise UnusableValue("the decoded bytes are not UTF-8 text") from None
    except ValueError:
        raise UnusableValue("the string is not base64") from None


@function("parse_json", "text: string?", uses_budget=True)
def _parse_json(budget: Budget, text: str) -> Any:
    value = parse_json(text)
    budget.spend_on_all_of(value)
    return value


def parse_json(text: str) -> Any:
    # Unlike the json module, msgspec refuses NaN and lone surrogates, which no server accepts.
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise UnusableValue("the string is not JSON") from None
    check_size(value)
    return value


@function("parse_yaml", "text: string?", cost=Cost(call=600), uses_budget=True)
def _parse_yaml(budget: Budget, text: str) -> Any:
    budget.spend(len(text))
    # The byte order mark keeps a NUL from passing for UTF-16.
    source = SourceText(text.encode("utf-8-sig"), "", excerpts=False)
    on_node = partial(budget.spend, _STEPS_PER_YAML_NODE)
    documents, problems = build_documents(source, dump=True, on_node=on_node)
    if problems:  # Their text may quote a key.
        raise UnusableValue(
            f"line {problems[0].position.line} of the string is not YAML, repeats a key,"
            " or goes over the limit for depth or aliases"
        )
    if len(documents) > 1:
        raise UnusableValue("the string has several YAML documents; split it first")
    value = documents[0].value if documents else None
    budget.spend_on_all_of(value)
    return value


@function("sha256", "text: string?")
def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@function("hash", "value", uses_budget=True)
def _hash(budget: Budget, value: Any) -> str:
    budget.spend_on_all_of(value)
    # The letter makes it a valid name for any kind, and keeps YAML from reading it as a number.
    return "h" + digest(value)[:31]
