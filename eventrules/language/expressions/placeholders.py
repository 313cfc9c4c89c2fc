"""Finding the `{{ }}` placeholders in a string."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.tokens import QUOTED, as_literal

_OPENING = re.compile(r"\\?\{\{")
_QUOTE_OR_BRACE = re.compile(rf"""{QUOTED}|[{{}}'"`]""", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Placeholder:
    source: str
    optional: bool = False

    def __str__(self) -> str:
        return "{{" + ("? " if self.optional else " ") + self.source + " }}"


def has_placeholder(text: str) -> bool:
    """Whether the text opens a placeholder anywhere, well formed or not."""
    return any(opening[0] == "{{" for opening in _OPENING.finditer(text))


def is_placeholder(text: str) -> bool:
    """Whether the text is one placeholder alone, and so takes the type of its value."""
    try:
        return text.startswith("{{") and _closing(text, 2) == len(text) - 2
    except LanguageError:
        return False


def split_placeholders(text: str) -> Iterator[str | Placeholder]:
    """The text's placeholders, and the plain text between them with escapes undone."""
    position = 0
    while opening := _OPENING.search(text, position):
        if opening.start() > position:
            yield text[position : opening.start()]
        position = opening.end()
        if opening[0] != "{{":
            yield "{{"
            continue
        end = _closing(text, position)
        inside = text[position:end].strip()
        yield Placeholder(inside.removeprefix("?").strip(), optional=inside.startswith("?"))
        position = end + 2
    if position < len(text):
        yield text[position:]


def join_placeholders(pieces: Sequence[str | Placeholder]) -> str:
    """The reverse of `split_placeholders`. Several pieces give text, even if only one is filled."""
    joined = ending = ""
    for is_text, group in groupby(pieces, key=lambda piece: isinstance(piece, str)):
        run = "".join(map(str, group))
        if is_text:
            ending = run[len(run.rstrip("{\\")) :]
            joined += escaped(run.removesuffix(ending))
        else:  # That ending would be read as a part of the braces.
            joined += (str(Placeholder(as_literal(ending))) if ending else "") + run
            ending = ""
    joined += escaped(ending)
    is_lone = len(pieces) > 1 and is_placeholder(joined)
    return joined + str(Placeholder("''")) if is_lone else joined


def escaped(text: str) -> str:
    """The template that gives this text."""
    return text.replace("{{", "\\{{")


def _closing(text: str, start: int) -> int:
    """Where the `}}` is, passing over those in the expression's own literals and hashes."""
    depth = 0
    for found in _QUOTE_OR_BRACE.finditer(text, start):
        if found[0] in ("'", '"', "`"):
            raise LanguageError(
                f"a {found[0]} in a placeholder is never closed",
                f"add the closing {found[0]}, or write \\{{{{ for a literal {{{{",
            )
        if depth <= 0 and text.startswith("}}", found.start()):
            return found.start()
        depth += (found[0] == "{") - (found[0] == "}")
    raise LanguageError("a {{ is never closed", "add }}, or write \\{{ for a literal {{")
