"""Finds test files and the rules beside them, with every problem in one pass."""

from collections.abc import Sequence
from pathlib import Path

from eventrules.analysis import loading
from eventrules.language.files import is_regular_file, is_test_file, search_files
from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.yaml.reader import parse_documents, read_file
from eventrules.offline.cases.case import Case
from eventrules.offline.cases.reader import read_cases

_SUFFIXES = (".yaml", ".yml")
_WRITE_CASES = "write them in NAME.test.yaml, beside the rules in NAME.yaml"


def load_cases(paths: Sequence[Path]) -> list[Case]:
    """A path is a test file, a rule file with one beside it, or a folder."""
    files: dict[Path, Path] = {}
    problems: list[Problem] = []
    for path in paths:
        found, unreadable = search_files([path, *_tests_beside(path)], is_test_file)
        problems += unreadable
        if not found and not unreadable:
            problems.append(Problem(Position(str(path)), "there are no cases here", _WRITE_CASES))
        for file in found:
            files.setdefault(file.resolve(), file)
    cases: list[Case] = []
    for file in files.values():
        try:
            cases += _load_file(file)
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(list(dict.fromkeys(problems)))
    return cases


def _load_file(file: Path) -> list[Case]:
    rule_file = _rules_beside(file)
    # Any line of it may hold Secret data.
    documents = parse_documents(read_file(file), str(file), excerpts=False)
    if not documents:
        fix = "add `cases:`, a list of maps with `name`, `object` or `request`, and `expect`"
        raise InvalidInput([Problem(Position(str(file)), "there are no cases here", fix)])
    return read_cases(documents, lambda given: loading.load([rule_file], given))


def _tests_beside(path: Path) -> list[Path]:
    if path.suffix.lower() not in _SUFFIXES:
        return []
    return _existing([path.with_suffix(f".test{suffix}") for suffix in _SUFFIXES])


def _rules_beside(file: Path) -> Path:
    candidates = [file.with_suffix("").with_suffix(suffix) for suffix in _SUFFIXES]
    if found := _existing(candidates):
        return found[0]
    cause = f"there is no {candidates[0].name} beside it"
    raise InvalidInput([Problem(Position(str(file)), cause, "name it after the rules' file")])


def _existing(paths: list[Path]) -> list[Path]:
    return list(filter(is_regular_file, paths))
