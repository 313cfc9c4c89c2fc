"""`eventrules check`: every error in a set of rules, and warnings about what cannot work."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from eventrules.cli.options import Context, KubeconfigFile, Namespaces, RulePaths
from eventrules.cli.resolving import (
    Definitions,
    parse_account,
    read_definitions,
    refuse_mixed_sources,
)
from eventrules.language.problems import Problem


def check(
    paths: RulePaths,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    definitions: Definitions = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Also check resources, permissions and policies.")
    ] = False,
    service_account: Annotated[
        str | None,
        typer.Option(metavar="NAMESPACE:NAME", help="Check this account's permissions, not yours."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check for the permissions and policies of a dry run.")
    ] = False,
    namespaces: Namespaces = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Find the mistakes in rules, without running them.

    Examples:

    \b
      eventrules check rules/
      eventrules check rules/ --strict
      eventrules check rules/ --cluster --service-account ops:eventrules
    """
    from eventrules.analysis import loading
    from eventrules.analysis.admission.review import admission_faults
    from eventrules.analysis.guesses import resolve_offline
    from eventrules.analysis.resources import unknown_resources
    from eventrules.analysis.warnings import warnings_for
    from eventrules.analysis.wording import error, warning

    refuse_mixed_sources(
        cluster,
        definitions,
        service_account=service_account,
        dry_run=dry_run,
        namespace=namespaces,
        kubeconfig=kubeconfig,
        context=context,
    )
    account = None if service_account is None else parse_account(service_account)
    rules, errors = loading.read(paths)
    if cluster and not errors:
        from eventrules.cli.remote.access import ask, check_on, choose_cluster

        resolved, findings = ask(
            choose_cluster(kubeconfig, context),
            lambda api: check_on(api, rules, account, dry_run, namespaces or ()),
        )
        found = findings.problems
        for line in findings.current:
            print(line)
    else:
        resolved = resolve_offline(rules, read_definitions(definitions))
        found = [
            warning(rule, fault)
            for rule in rules
            for fault in unknown_resources(rule, resolved, on_cluster=False)
        ]
    refusals = [error(rule, fault) for rule in rules for fault in admission_faults(rule, resolved)]
    said = {(each.position, each.cause) for each in refusals}
    warnings = (problem for rule in rules for problem in warnings_for(rule, resolved))
    found += [*refusals, *(each for each in warnings if (each.position, each.cause) not in said)]
    _report([*errors, *_with_excerpts(list(dict.fromkeys(found)))], len(rules))
    if errors:
        raise typer.Exit(2)
    if any(strict or problem.severity == "error" for problem in found):
        raise typer.Exit(1)


def _with_excerpts(problems: Sequence[Problem]) -> list[Problem]:
    from eventrules.language.source_text import SourceText
    from eventrules.language.yaml.reader import read_file

    files = {problem.position.file for problem in problems}
    # A pipe cannot be read twice.
    sources = {f: SourceText(read_file(Path(f)), f) for f in files if Path(f).is_file()}
    return [
        replace(each, excerpt=source.excerpt(each.position.line))
        if (source := sources.get(each.position.file))
        else each
        for each in problems
    ]


def _report(problems: list[Problem], valid: int) -> None:
    from eventrules.language.text import counted

    for problem in sorted(problems, key=lambda p: (p.position.file, p.position.line)):
        print(problem, end="\n\n")
    errors = sum(problem.severity == "error" for problem in problems)
    counts = {"valid rule": valid, "error": errors, "warning": len(problems) - errors}
    print(", ".join(counted(n, word) for word, n in counts.items()))
