"""Regular expressions, on RE2, since objects supply the text."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import re2

from eventrules.language.expressions.functions.registry import function
from eventrules.language.values import UnusableValue, check_text_length, scalar_text

# Each match is a trip through Python, so their number is bounded apart from the text's length.
MAX_MATCHES = 10_000
_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))", re.ASCII)


@lru_cache(maxsize=128)
def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        # After the colon, RE2 quotes the pattern, which may have come from an object.
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise UnusableValue(f"the pattern is not valid RE2 ({reason})") from None


def check_replacement(pattern: str, replacement: str) -> None:
    """Refuse a reference to a group that is not there, which Go would replace with nothing."""
    compiled = compile_pattern(pattern)
    groups = {*map(str, range(compiled.groups + 1)), *compiled.groupindex, None}
    if any((found[1] or found[2]) not in groups for found in _REFERENCE.finditer(replacement)):
        raise UnusableValue(
            "the replacement names a group that the pattern lacks"
            " (write ${1}x for group 1 and then x, and $$ for a dollar sign)"
        )


@function("regex_match", "pattern: string", "text: string|number")
def _regex_match(pattern: str, text: str | float) -> bool:
    return compile_pattern(pattern).search(scalar_text(text).encode()) is not None


@function("regex_find", "pattern: string", "text: string|number?")
def _regex_find(pattern: str, text: str | float) -> str | None:
    found = compile_pattern(pattern).search(scalar_text(text))
    return None if found is None else str(found[0])


@function("regex_replace_all", "pattern: string", "text: string|number?", "new: string|number")
def _regex_replace_all(pattern: str, text: str | float, new: str | float) -> str:
    replacement = scalar_text(new)
    check_replacement(pattern, replacement)
    return _replace(pattern, scalar_text(text), lambda match: _expand(replacement, match))


@function(
    "regex_replace_all_literal", "pattern: string", "text: string|number?", "new: string|number"
)
def _regex_replace_all_literal(pattern: str, text: str | float, new: str | float) -> str:
    return _replace(pattern, scalar_text(text), lambda _: iter([scalar_text(new)]))


def _replace(pattern: str, text: str, replacement: Callable[[Any], Iterator[str]]) -> str:
    pieces: list[str] = []
    length, end = len(text), 0
    for count, match in enumerate(compile_pattern(pattern).finditer(text)):
        if count and match.end() == end:
            continue  # As in Go, an empty match right after another match does not count.
        if count >= MAX_MATCHES:
            raise UnusableValue(f"the pattern matches more than {MAX_MATCHES:,} times")
        pieces.append(text[end : match.start()])
        end = match.end()
        length -= end - match.start()
        for piece in replacement(match):
            length += len(piece)
            check_text_length(length)
            pieces.append(piece)
    return "".join(pieces) + text[end:]


def _expand(replacement: str, match: Any) -> Iterator[str]:
    end = 0
    for reference in _REFERENCE.finditer(replacement):
        yield replacement[end : reference.start()]
        group = reference[1] or reference[2]
        yield "$" if group is None else match[int(group) if group.isdigit() else group] or ""
        end = reference.end()
    yield replacement[end:]
