"""What `check` and `rbac` share: their options, and reading what those name."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.errors import UsageError

if TYPE_CHECKING:
    from eventrules.analysis.roles import ServiceAccount
    from eventrules.planning.objects import Object

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_OBJECT_NAME = rf"(?=.{{1,253}}$){_LABEL}(?:\.{_LABEL})*"

Definitions = Annotated[
    list[Path] | None,
    typer.Option(
        "--crd",
        metavar="FILE",
        help="Learn the names and scope of custom resources from their definitions. Repeatable.",
    ),
]


def refuse_mixed_sources(
    cluster: bool, definitions: list[Path] | None, **need_cluster: object
) -> None:
    if cluster and definitions:
        raise UsageError("--cluster knows its own custom resources: leave out --crd")
    for name, value in need_cluster.items():
        if value and not cluster:
            raise UsageError(f"--{name.replace('_', '-')} is for --cluster: add that, or drop it")


def read_definitions(paths: list[Path] | None) -> "list[Object]":
    from eventrules.cli.saved_files import print_warning
    from eventrules.language.problems import InvalidInput, Position, Problem
    from eventrules.language.yaml.manifests import read_manifests
    from eventrules.language.yaml.reader import read_file

    definitions = []
    for path in paths or ():
        objects = read_manifests(read_file(path, size=-1), str(path), print_warning)
        found = [each for each in objects if each["kind"] == "CustomResourceDefinition"]
        if not found:
            cause = "there is no CustomResourceDefinition here"
            fix = "save one with `kubectl get crd NAME -o yaml`"
            raise InvalidInput([Problem(Position(str(path)), cause, fix)])
        definitions += found
    return definitions


def parse_account(text: str) -> "ServiceAccount":
    from eventrules.analysis.roles import ServiceAccount
    from eventrules.language.selectors import is_dns_label

    namespace, _, name = text.removeprefix("system:serviceaccount:").partition(":")
    if not (is_dns_label(namespace) and re.fullmatch(_OBJECT_NAME, name)):
        raise UsageError(
            f"--service-account takes NAMESPACE:NAME, like ops:eventrules, not {text!r}"
        )
    return ServiceAccount(namespace, name)
