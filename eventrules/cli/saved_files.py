"""Reads the files that `--from` names."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from eventrules.kube.objects import Object
from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.yaml.manifests import Warn, read_manifests
from eventrules.language.yaml.reader import read_file
from eventrules.offline.saved import DEFAULT_NAMESPACE, SavedObjects

STANDARD_INPUT = "standard input"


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
            objects += _objects_from(file, warn)
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(problems)
    return SavedObjects(objects, rules, namespaces[0] if namespaces else DEFAULT_NAMESPACE)


def standard_input(fix: str) -> BinaryIO:
    if sys.stdin is None or sys.stdin.isatty():
        raise InvalidInput([Problem(Position(STANDARD_INPUT), "nothing is piped in", fix)])
    return sys.stdin.buffer


def _objects_from(file: str, warn: Warn) -> list[Object]:
    if file == os.devnull:  # A rule with no object may need none. Any other empty file is a slip.
        return []
    if file == "-":
        fix = "pipe manifests in, as in `kubectl get pods -o yaml | eventrules …`"
        return read_manifests(standard_input(fix).read(), STANDARD_INPUT, warn)
    path = Path(file)
    with suppress(OSError):  # Reading it will tell what is wrong.
        if path.is_dir():
            fix = "repeat --from for each file, or pipe in what `kustomize build` prints"
            raise InvalidInput([Problem(Position(str(path)), "this is a folder", fix)])
    return read_manifests(read_file(path, size=-1), str(path), warn)
