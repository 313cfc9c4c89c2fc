"""Reads YAML and JSON files as kubectl does, and remembers where each key was written."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.source_text import SourceText
from eventrules.language.text import printable
from eventrules.language.trees import Fault, KeyPath
from eventrules.language.yaml import hints
from eventrules.language.yaml.builder import TOO_DEEP, Builder, Location, Repeat

MAX_FILE_BYTES = 1024 * 1024

# Only its events are used. PyYAML has no libyaml where it was built from source without it.
_YamlParser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

_STRING = r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_LEADING_JSON = re.compile(
    rf"[ \t\n]*+[{{\[](?:[ \t\n{{}}\[\],:]++|{_STRING}|-?[0-9][0-9.eE+-]*+|true|false|null)*+"
)
_PIECE = re.compile(
    rf"""
    \n? (?P<last_bracket> [}}\]] ) (?: (?: \s*+ null )++ \s*+ | \s*+ (?= [{{\[] ) )
    | (?: "[ !#-\[\]-~]{{0,500}}+" (?! \s++: ) | [^"}}\]\n]++ | \n (?! [}}\]] ) )++  # Fine as is.
    | (?P<string> {_STRING} ) (?P<colon> \s*+: )?
    """,
    re.VERBOSE,
)
_LONGEST_SIMPLE_KEY = 1000  # YAML looks only so far for a key's colon, and only on its line.


class Positions(Mapping[KeyPath, Position]):
    """Positions by key path. What an alias or a merge brought in has none of its own."""

    def __init__(self, file: str, root: Location) -> None:
        self._file = file
        self._root = root

    def __getitem__(self, path: KeyPath) -> Position:
        place = self._root
        for step in path:
            parts = place.parts or {}
            if step != 0 or 0 in parts:  # One value may stand for a list of one.
                place = parts[step]
        return Position(self._file, place.line, place.column)

    def __iter__(self) -> Iterator[KeyPath]:
        pending: list[tuple[KeyPath, Location]] = [((), self._root)]
        while pending:
            path, place = pending.pop()
            yield path
            pending += [((*path, step), part) for step, part in (place.parts or {}).items()]

    def __len__(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Document:
    value: Any  # Plain JSON data, never None.
    positions: Mapping[KeyPath, Position]
    source: SourceText
    sound: bool = True  # False only for a salvaged document with a problem in it.
    repeats: tuple[Repeat, ...] = ()  # Only where the last key wins.

    def position(self, *path: str | int) -> Position:
        """Where this key was written, or else the nearest key that holds it."""
        while path not in self.positions:
            path = path[:-1]
        return self.positions[path]

    def problem(self, path: KeyPath, cause: str, fix: str = "") -> Problem:
        return self.problem_at(self.position(*path), cause, fix)

    def problems(self, faults: Iterable[Fault]) -> list[Problem]:
        return [self.problem(path, printable(cause), printable(fix)) for path, cause, fix in faults]

    def problem_at(self, position: Position, cause: str, fix: str) -> Problem:
        is_here = position.file == self.source.name  # A value may be filled in from another file.
        excerpt = self.source.excerpt(position.line) if is_here else ""
        return Problem(position, cause, fix, excerpt=excerpt)


def parse_documents(data: bytes, name: str, *, excerpts: bool = True) -> list[Document]:
    """The documents that are not empty. Turn `excerpts` off for a file of credentials."""
    documents, problems = salvage_documents(data, name, excerpts=excerpts)
    if problems:
        raise InvalidInput(problems)
    return documents


def salvage_documents(
    data: bytes, name: str, *, excerpts: bool = True
) -> tuple[list[Document], list[Problem]]:
    """Reads on past what faults it can. Values on a line with a problem are not to be trusted."""
    try:
        source = limited_source(data, name, excerpts=excerpts)
    except InvalidInput as error:
        return [], list(error.problems)
    return build_documents(source)


def limited_source(data: bytes, name: str, *, excerpts: bool) -> SourceText:
    if len(data) > MAX_FILE_BYTES:
        cause = "the file is larger than the limit of 1 MiB"
        raise InvalidInput([Problem(Position(name), cause, "split it into smaller files")])
    return SourceText(data, name, excerpts=excerpts)


def read_file(path: Path, size: int = MAX_FILE_BYTES + 1) -> bytes:
    """Up to `size` bytes, or all for -1. By default, enough to show that a file is too large."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InvalidInput([unreadable(path, error)]) from None


def unreadable(path: Path, error: OSError) -> Problem:
    fix = "check its permissions" if isinstance(error, PermissionError) else "check the path"
    return Problem(Position(str(path)), f"cannot be read: {error.strerror or error}", fix)


def build_documents(
    source: SourceText,
    *,
    dump: bool = False,
    last_key_wins: bool = False,
    on_node: Callable[[], None] = lambda: None,
) -> tuple[list[Document], list[Problem]]:
    events = _events(_json_as_yaml(source.text))
    builder = Builder(
        source, events.__next__, dump=dump, last_key_wins=last_key_wins, on_node=on_node
    )
    documents = []
    problems = builder.problems
    known = 0
    try:
        for value, place, repeats in builder.documents():
            sound, known = len(problems) == known, len(problems)
            documents.append(Document(value, Positions(source.name, place), source, sound, repeats))
    except InvalidInput as error:
        problems += error.problems
    except yaml.reader.ReaderError as error:
        problems.append(_control_character(source, chr(error.character)))
    except yaml.MarkedYAMLError as error:
        problem = _syntax_problem(source, error)
        if all(problem.position.line != other.position.line for other in problems):
            problems.append(problem)
    return documents, problems


def _events(text: str) -> Iterator[Any]:
    yield from iter(_YamlParser(text).get_event, None)


def _control_character(source: SourceText, character: str) -> Problem:
    line = source.text.count("\n", 0, source.text.find(character)) + 1
    cause = f"the control character U+{ord(character):04X} is not allowed in YAML"
    return source.problem(line, 0, cause, "remove it, or write it as an escape in double quotes")


def _syntax_problem(source: SourceText, error: yaml.MarkedYAMLError) -> Problem:
    marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
    context = error.context or ""
    if "quoted scalar" in context or "simple key" in context:
        marks.reverse()  # The parser notices these only lines later.
    line, column = marks[0].line + 1, marks[0].column + 1
    if "nesting depth" in (error.problem or ""):  # Newer libyaml has a limit of its own.
        return source.problem(line, column, *TOO_DEEP)
    # Text that runs on from the line above is often where the fault lies.
    for suspect in (line, marks[-1].line + 1, line - 1, line - 2):
        if hint := hints.hint_for_line(source.line(suspect)):
            return source.problem(suspect, column if suspect == line else 0, *hint)
    if "flow" in context and not source.line(line).strip():  # A bracket is open at the end.
        line, column = min(marks[-1].line + 1, source.text.rstrip().count("\n") + 1), 0
    return source.problem(line, column, *hints.hint_for_message(error.problem or context))


def _json_as_yaml(text: str) -> str:
    """Respells the JSON that the text starts with, and leaves each value on its line."""
    leading = _LEADING_JSON.match(text)
    if leading is None:
        return text
    return _PIECE.sub(_respell, leading[0].replace("\t", " ")) + text[leading.end() :]


def _respell(match: re.Match[str]) -> str:
    bracket, string, colon = match.groups("")
    if bracket:  # One value follows another, as jq prints them. A null is left out.
        return bracket + "\n" * max(1, match[0].count("\n")) + "--- "
    if not string:
        return match[0]
    if "\\u" in string or not string.isprintable():
        string = _escaped(json.loads(string))
    needs_mark = colon and ("\n" in colon or len(string + colon) > _LONGEST_SIMPLE_KEY)
    return f"? {string}{colon}" if needs_mark else string + colon


def _escaped(text: str) -> str:
    """YAML has no surrogate pairs, and takes control characters only as escapes."""
    # Half a surrogate pair cannot be encoded later. kubectl replaces it too.
    whole = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return '"' + whole.encode("unicode_escape").decode().replace('"', '\\"') + '"'
