"""What `check`, `rbac` and `admission` share: their options, and reading what those name."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.errors import UsageError
from eventrules.language.problems import InvalidInput, Position, Problem

if TYPE_CHECKING:
    from eventrules.analysis.guesses import Resolved
    from eventrules.analysis.roles import ServiceAccount
    from eventrules.cluster.auth.credentials import Credentials
    from eventrules.kube.objects import Object
    from eventrules.language.rules.rule import Rule

Definitions = Annotated[
    list[Path] | None,
    typer.Option(
        "--crd",
        metavar="FILE",
        help="Learn the names and scope of custom resources from their definitions. Repeatable.",
    ),
]
Cluster = Annotated[bool, typer.Option("--cluster", help="Ask the cluster about custom resources.")]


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
    from eventrules.language.selectors import is_dns_label, is_dns_subdomain

    namespace, _, name = text.removeprefix("system:serviceaccount:").partition(":")
    if not (is_dns_label(namespace) and is_dns_subdomain(name)):
        raise UsageError(
            f"--service-account takes NAMESPACE:NAME, like ops:eventrules, not {text!r}"
        )
    return ServiceAccount(namespace, name)


def credentials_if(
    cluster: bool, kubeconfig: Path | None, context: str | None
) -> "Credentials | None":
    if not cluster:
        return None
    from eventrules.cli.remote.access import choose_cluster

    return choose_cluster(kubeconfig, context)


def resolve_or_fail(
    rules: "Sequence[Rule]", definitions: list[Path] | None, credentials: "Credentials | None"
) -> "Resolved":
    """Says on standard error what it had to guess."""
    from eventrules.analysis.guesses import resolve_offline

    if credentials:
        from eventrules.cli.remote.access import ask, resolve_on

        admits = any(rule.watch.at_creation for rule in rules)  # A policy merges lists by key.
        resolved = ask(credentials, lambda api: resolve_on(api, rules, with_schemas=admits))
    else:
        resolved = resolve_offline(rules, read_definitions(definitions))
    _require_resources(rules, resolved, on_cluster=bool(credentials))
    for note in _guesses(resolved):
        print(note, file=sys.stderr)
    return resolved


def _require_resources(rules: "Sequence[Rule]", resolved: "Resolved", on_cluster: bool) -> None:
    from eventrules.analysis.admission.review import admission_faults
    from eventrules.analysis.resources import missing_groups, scope_faults, unknown_resources
    from eventrules.analysis.wording import error

    problems = [
        error(rule, fault)
        for rule in rules
        for fault in (
            *unknown_resources(rule, resolved, on_cluster=on_cluster),
            *missing_groups(rule, resolved),
            *scope_faults(rule, resolved),
            *admission_faults(rule, resolved),
        )
    ]
    if problems:
        raise InvalidInput(problems)


def _guesses(resolved: "Resolved") -> list[str]:
    from eventrules.language.text import printable

    scopes = {str(each): each.namespaced for each in resolved.guessed}
    return [
        printable(
            f"note: assumed that {name} is the plural, and that it is"
            f" {'namespaced' if namespaced else 'cluster-scoped'}; --cluster or --crd would tell"
        )
        for name, namespaced in sorted(scopes.items())
    ]
