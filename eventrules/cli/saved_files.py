"""Reads the files that `--from` names."""

import sys
from collections.abc import Sequence
from pathlib import Path

from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.yaml.manifest_documents import Warn
from eventrules.language.yaml.manifests import read_manifests
from eventrules.language.yaml.reader import unreadable
from eventrules.offline.saved import DEFAULT_NAMESPACE, SavedObjects
from eventrules.planning.objects import Object

_STANDARD_INPUT = "standard input"


def print_warning(warning: Problem) -> None:
    print(warning, file=sys.stderr)


def load_saved(
    files: Sequence[str],
    rules: Sequence[Rule],
    namespaces: Sequence[str],
    warn: Warn = print_warning,
) -> SavedObjects:
    objects: list[Object] = []
    problems: list[Problem] = []
    for file in dict.fromkeys(files):
        try:
            objects += _read_standard_input(warn) if file == "-" else _read_file(Path(file), warn)
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(problems)
    return SavedObjects(objects, rules, namespaces[0] if namespaces else DEFAULT_NAMESPACE)


def _read_standard_input(warn: Warn) -> list[Object]:
    if sys.stdin is None or sys.stdin.isatty():
        fix = "pipe manifests in, as in `kubectl get pods -o yaml | eventrules …`"
        raise InvalidInput([Problem(Position(_STANDARD_INPUT), "nothing is piped in", fix)])
    return read_manifests(sys.stdin.buffer.read(), _STANDARD_INPUT, warn)


def _read_file(path: Path, warn: Warn) -> list[Object]:
    try:
        if path.is_dir():
            fix = "repeat --from for each file, or pipe in what `kustomize build` prints"
            raise InvalidInput([Problem(Position(str(path)), "this is a folder", fix)])
        return read_manifests(path.read_bytes(), str(path), warn)
    except OSError as error:
        raise InvalidInput([unreadable(path, error)]) from None
