"""Tells whether the rule files have changed, and logs what is wrong with them.

It compares contents, by polling. Change notifications would miss a swapped symlink further up the
path, and anything on a network file system.
"""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from eventrules.language.files import search_rule_files
from eventrules.language.problems import InvalidInput, Problem
from eventrules.language.yaml.reader import read_file, unreadable
from eventrules.log import log


@dataclass(frozen=True, slots=True)
class Contents:
    digests: dict[Path, bytes]  # Empty for an empty file.
    problems: tuple[Problem, ...]
    has_pipe: bool  # Such as /dev/stdin, which can be read only once.

    def empties_a_file_of(self, earlier: "Contents") -> bool:
        return any(earlier.digests.get(file) for file, now in self.digests.items() if not now)


def read_contents(paths: Sequence[Path]) -> Contents:
    files, problems = search_rule_files(paths)
    digests = {}
    has_pipe = False
    for file in files:
        try:
            if file.is_fifo() or file.is_char_device():
                has_pipe = True
            else:
                data = read_file(file)
                digests[file] = data and hashlib.sha256(data).digest()
        except InvalidInput as error:
            problems += error.problems
        except OSError as error:
            problems.append(unreadable(file, error))
    return Contents(digests, tuple(problems), has_pipe)


def log_warnings(warnings: Iterable[Problem]) -> None:
    for each in warnings:
        log(logging.WARNING, "flaw in a file", at=each.position, detail=each.cause, fix=each.fix)


def log_problems(problems: Sequence[Problem]) -> None:
    for problem in problems:
        log(logging.ERROR, "bad file", at=problem.position, error=problem.cause, fix=problem.fix)
