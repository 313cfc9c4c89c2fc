"""Regular expressions, on RE2, since objects supply the text."""

import re
import time
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import re2

from eventrules.language.expressions.budget import LINEAR, STEPS_PER_SECOND, Budget
from eventrules.language.expressions.functions.registry import function
from eventrules.language.values import UnusableValue, check_text_length, scalar_text

# Each match is a trip through Python, so their number is bounded apart from the text's length.
MAX_MATCHES = 10_000
_REFERENCE = re.compile(r"\$(?:\$|\{(\w+)\}|(\w+))", re.ASCII)
_STEPS_TO_COMPILE = 5  # For each instruction of a pattern.
_STEPS_TO_SEARCH = 60
_STEPS_TO_TRY = 0.05  # One instruction on one character. At worst, each meets each.
_SHORT_SEARCH = 100
_LONGEST_SEARCH = STEPS_PER_SECOND  # Once begun, it cannot be stopped.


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


class _Search:
    """A pattern on its way through a text, which pays for RE2's work.

    RE2 does not tell its steps. A short text pays for the worst case. For a long one that is
    hundreds of times the usual case, so it pays by CPU time.
    """

    def __init__(self, budget: Budget, pattern: str, text: str) -> None:
        self._budget = budget
        compilations = compile_pattern.cache_info().misses
        self.compiled = compile_pattern(pattern)
        size = self.compiled.programsize
        if compile_pattern.cache_info().misses > compilations:
            budget.spend(200 + _STEPS_TO_COMPILE * (size + len(pattern)))
        self._worst_case = len(text) * size * _STEPS_TO_TRY
        if self._worst_case > _LONGEST_SEARCH:
            raise UnusableValue(
                "the search could take too long; shorten the text with truncate,"
                " or use a pattern with fewer or smaller repeats"
            )
        self._paid_until = time.thread_time() if self._worst_case > _SHORT_SEARCH else None

    def pay(self) -> None:
        """After each search."""
        steps = self._worst_case
        if (started := self._paid_until) is not None:
            self._paid_until = time.thread_time()
            steps = min(steps, (self._paid_until - started) * STEPS_PER_SECOND)
        self._budget.spend(_STEPS_TO_SEARCH + steps)


@function("regex_match", "pattern: string", "text: string|number", uses_budget=True)
def _regex_match(budget: Budget, pattern: str, text: str | float) -> bool:
    subject = scalar_text(text)
    search = _Search(budget, pattern, subject)
    found = search.compiled.search(subject.encode())
    search.pay()
    return found is not None


@function("regex_find", "pattern: string", "text: string|number?", uses_budget=True)
def _regex_find(budget: Budget, pattern: str, text: str | float) -> str | None:
    subject = scalar_text(text)
    search = _Search(budget, pattern, subject)
    found = search.compiled.search(subject)
    search.pay()
    return None if found is None else str(found[0])


_REPLACING = ("pattern: string", "text: string|number?", "new: string|number")


@function("regex_replace_all", *_REPLACING, uses_budget=True)
def _regex_replace_all(budget: Budget, pattern: str, text: str | float, new: str | float) -> str:
    subject, replacement = scalar_text(text), scalar_text(new)
    search = _Search(budget, pattern, subject)
    steps = 15 * replacement.count("$") + len(replacement) * LINEAR.character
    budget.spend(steps)
    check_replacement(pattern, replacement)

    def expanded(match: Any) -> Iterator[str]:
        budget.spend(steps)
        return _expand(replacement, match)

    return _replace(search, subject, expanded)


@function("regex_replace_all_literal", *_REPLACING, uses_budget=True)
def _regex_replace_all_literal(
    budget: Budget, pattern: str, text: str | float, new: str | float
) -> str:
    subject = scalar_text(text)
    return _replace(_Search(budget, pattern, subject), subject, lambda _: iter([scalar_text(new)]))


def _replace(search: _Search, text: str, replacement: Callable[[Any], Iterator[str]]) -> str:
    pieces: list[str] = []
    length, end = len(text), 0
    for count, match in enumerate(search.compiled.finditer(text)):
        search.pay()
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
    search.pay()
    return "".join(pieces) + text[end:]


def _expand(replacement: str, match: Any) -> Iterator[str]:
    end = 0
    for reference in _REFERENCE.finditer(replacement):
        yield replacement[end : reference.start()]
        group = reference[1] or reference[2]
        yield "$" if group is None else match[int(group) if group.isdigit() else group] or ""
        end = reference.end()
    yield replacement[end:]
