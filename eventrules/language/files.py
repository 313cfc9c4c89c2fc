"""Finds the files that the paths on a command line stand for."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from eventrules.language.problems import Position, Problem
from eventrules.language.yaml.reader import unreadable


def is_test_file(name: str) -> bool:
    return name.lower().endswith((".test.yaml", ".test.yml"))


def is_regular_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - unlike Path.is_file, it never raises.


def search_rule_files(paths: Sequence[Path]) -> tuple[list[Path], list[Problem]]:
    files, problems = search_files(paths, _may_hold_rules)
    if not files and not problems:
        fix = (
            "name a rule file, or a folder with *.yaml or *.yml files; *.test.yaml,"
            " kustomization.yaml and a folder's hidden files are skipped"
        )
        problems.append(Problem(position_of(paths), "no rule files were found", fix))
    return files, problems


def position_of(paths: Sequence[Path]) -> Position:
    return Position(", ".join(map(str, paths)) or "(no path)")


def search_files(
    paths: Sequence[Path], wanted: Callable[[str], bool]
) -> tuple[list[Path], list[Problem]]:
    """Each named file and each YAML file in a named folder, once, if its name is wanted."""
    files: list[Path] = []
    problems: list[Problem] = []
    seen: set[Path] = set()
    pending = [(path, True) for path in reversed(paths)]
    while pending:
        path, named = pending.pop()
        try:
            mode = path.stat().st_mode
            is_folder = stat.S_ISDIR(mode)
            if (real := path.resolve()) in seen or not (is_folder or wanted(path.name)):
                continue
            seen.add(real)
            if is_folder:
                pending += [(entry, False) for entry in sorted(_entries(path), reverse=True)]
            elif named or stat.S_ISREG(mode):  # Reading a stray pipe would wait for ever.
                files.append(path)
        except OSError as error:
            problems.append(unreadable(path, error))
    return files, problems


def _entries(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        # A mounted ConfigMap keeps its real files under ..data and links to them.
        if entry.name.startswith("."):
            continue
        if entry.suffix.lower() in (".yaml", ".yml") or entry.is_dir():
            yield entry


def _may_hold_rules(name: str) -> bool:
    is_kustomization = name.lower() in ("kustomization.yaml", "kustomization.yml")
    return not is_kustomization and not is_test_file(name)
