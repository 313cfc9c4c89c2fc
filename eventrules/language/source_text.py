"""The text of a user's file: decoding it, and quoting it without giving away a secret."""

import json
import re
from bisect import bisect_right
from functools import cached_property

from eventrules.language.problems import InvalidInput, Position, Problem

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")  # As the YAML parser counts lines.
_SENSITIVE = re.compile(
    r"\b(data|stringdata|http|url|headers?|env)\b|://|\bparams\W?:"
    r"|secret|token|passw|authoriz|bearer|credential|(api|private|client|access).?key",
    re.IGNORECASE,
)
_HARMLESS_KEY = re.compile(r"[\w./$<-]{1,80}")
_EXCERPT_WIDTH = 120


class SourceText:
    def __init__(self, data: bytes, name: str, *, excerpts: bool = True) -> None:
        self.name = name
        self.text = _decode(data, name)
        self._excerpts = excerpts

    def line(self, number: int) -> str:
        return self._lines[number - 1] if 0 < number <= len(self._lines) else ""

    def problem(self, line: int, column: int, cause: str, fix: str) -> Problem:
        return Problem(Position(self.name, line, column), cause, fix, excerpt=self.excerpt(line))

    def excerpt(self, number: int) -> str:
        """The line, or nothing if it might hold a secret.

        A broken file has no structure to go by, but a secret always follows the key that
        introduces it. So nothing is quoted from the first such word to the end of its document.
        """
        if not self._excerpts or bisect_right(self._hidden_edges, number) % 2:
            return ""
        text = self.line(number).strip(" ")
        if len(text) > _EXCERPT_WIDTH:
            text = text[:_EXCERPT_WIDTH] + "..."
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)

    @cached_property
    def _lines(self) -> list[str]:
        return _LINE_BREAK.split(self.text)

    @cached_property
    def _hidden_edges(self) -> list[int]:
        """The line numbers at which hiding starts and stops, in turn."""
        edges: list[int] = []
        for number, line in enumerate(self._lines, 1):
            hiding = len(edges) % 2
            if line.rstrip() == "---" if hiding else _SENSITIVE.search(line):
                edges.append(number)
        return edges


def show_key(key: str) -> str:
    """A key for a message. A forgotten colon makes a value part of its key, so that is cut off."""
    word = _HARMLESS_KEY.match(key)
    if word and word.end() == len(key):
        return key
    return f"{word.group() if word else ''}..." if key else '""'


def _decode(data: bytes, name: str) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        cause = f"this line is not valid {error.encoding.upper()} text"
        problem = Problem(Position(name, line), cause, "save the file with the encoding UTF-8")
        raise InvalidInput([problem]) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n\ufeff", "\n")  # Files joined with cat keep the mark of each.
