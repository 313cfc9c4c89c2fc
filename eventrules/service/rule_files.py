"""Tells whether the rule files have changed, and logs what is wrong with them.

It compares contents, by polling. Change notifications would miss a swapped symlink further up the
path, and anything on a network file system.
"""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eventrules.language.files import is_regular_file, search_rule_files
from eventrules.language.problems import InvalidInput, Problem
from eventrules.language.rules.loader import Outline, read_outline
from eventrules.language.yaml.reader import read_file, unreadable
from eventrules.log import log


class RuleFile(NamedTuple):
    """What is known of a file without loading its rules."""

    digest: bytes  # Empty for an empty file.
    outline: Outline
    used_digests: tuple[bytes | None, ...]  # Of the files in `outline.used`. None: unreadable.


@dataclass(frozen=True, slots=True)
class Contents:
    """The rule files at one moment."""

    files: dict[Path, RuleFile]
    problems: tuple[Problem, ...]
    has_pipe: bool  # Such as /dev/stdin, which can be read only once.

    @property
    def dry_runs(self) -> set[str]:
        return {name for file in self.files.values() for name in file.outline.dry_runs}

    def empties_a_file_of(self, earlier: "Contents") -> bool:
        empty = {path for path, file in self.files.items() if not file.digest}
        return any(earlier.files[path].digest for path in empty & earlier.files.keys())


def read_contents(paths: Sequence[Path], earlier: Contents | None = None) -> Contents:
    """A file that has not changed since `earlier` is not parsed again."""
    files, problems = search_rule_files(paths)
    found = {}
    has_pipe = False
    for file in files:
        try:
            if file.is_fifo() or file.is_char_device():
                has_pipe = True
            else:
                found[file] = _read(file, earlier.files.get(file) if earlier else None)
        except InvalidInput as error:
            problems += error.problems
        except OSError as error:
            problems.append(unreadable(file, error))
    return Contents(found, tuple(problems), has_pipe)


def _read(path: Path, earlier: RuleFile | None) -> RuleFile:
    data = read_file(path)
    digest = _digest(data)
    # Read before the outline, so that an edit in between shows as a change at the next look.
    used = {file: _used_digest(file) for file in earlier.outline.used} if earlier else {}
    if earlier and (earlier.digest, earlier.used_digests) == (digest, tuple(used.values())):
        return earlier
    try:
        outline = read_outline(data, str(path))
    except Exception:  # No file may end the work on the running rules. Loading it reports this.
        outline = Outline(frozenset(), ())
    digests = (used[file] if file in used else _used_digest(file) for file in outline.used)
    return RuleFile(digest, outline, tuple(digests))


def _used_digest(path: Path) -> bytes | None:
    with suppress(InvalidInput):
        if is_regular_file(path):
            return _digest(read_file(path))
    return None


def _digest(data: bytes) -> bytes:
    return data and hashlib.sha256(data).digest()


def log_warnings(warnings: Iterable[Problem]) -> None:
    for each in warnings:
        log(logging.WARNING, "flaw in a file", at=each.position, detail=each.cause, fix=each.fix)


def log_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        log(logging.ERROR, "bad file", at=problem.position, error=problem.cause, fix=problem.fix)
