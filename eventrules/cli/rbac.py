"""`eventrules rbac`: the least Roles for a set of rules."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.cli.options import Context, Kubeconfig, Namespaces, RulePaths
from eventrules.cli.resolving import (
    Definitions,
    parse_account,
    read_definitions,
    refuse_mixed_sources,
)
from eventrules.cli.run import DEFAULT_LEASE, chosen_lease
from eventrules.errors import UsageError

if TYPE_CHECKING:
    from eventrules.analysis.guesses import Resolved
    from eventrules.language.rules.rule import Rule


def rbac(
    paths: RulePaths,
    service_account: Annotated[
        str | None, typer.Option(metavar="NAMESPACE:NAME", help="The account that runs the rules.")
    ] = None,
    leader_elect: Annotated[
        bool, typer.Option("--leader-elect", help="Add the Lease, in the account's namespace.")
    ] = False,
    lease: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"The Lease. Default: {DEFAULT_LEASE}.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only the reads that `run --dry-run` needs.")
    ] = False,
    namespaces: Namespaces = None,
    helm_values: Annotated[
        bool,
        typer.Option(
            "--helm-values", help="Print the rules and their roles as the chart's values."
        ),
    ] = False,
    definitions: Definitions = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Ask the cluster about custom resources.")
    ] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Print the least Roles and bindings that the rules need.

    Examples:

    \b
      eventrules rbac rules/ --service-account ops:eventrules | kubectl apply -f -
      eventrules rbac rules/ --service-account ops:eventrules --leader-elect --cluster
      eventrules rbac rules/ --helm-values > values.yaml
    """
    from eventrules.analysis.guesses import resolve_offline
    from eventrules.analysis.permissions import lease_needs, permissions_for
    from eventrules.analysis.roles import roles_and_bindings
    from eventrules.language.rules.loader import load_rules
    from eventrules.language.yaml.writer import dump_yaml
    from eventrules.planning.triggers import SYNTAX

    refuse_mixed_sources(cluster, definitions, kubeconfig=kubeconfig, context=context)
    if helm_values and (service_account or leader_elect):
        raise UsageError("the chart adds its own account and Lease: use --helm-values alone")
    if not helm_values and service_account is None:
        raise UsageError("say whom the roles are for: --service-account NAMESPACE:NAME")
    lease = chosen_lease(leader_elect, lease)
    account = None if service_account is None else parse_account(service_account)
    rules = load_rules(paths, SYNTAX)
    if cluster:
        import asyncio

        from eventrules.cli.access import choose_cluster, resolve_on

        resolved = asyncio.run(resolve_on(choose_cluster(kubeconfig, context), rules))
    else:
        resolved = resolve_offline(rules, read_definitions(definitions))
    _require_resources(rules, resolved, on_cluster=cluster)
    permissions = permissions_for(
        rules, resolved.resources, dry_run=dry_run, only_namespaces=namespaces or ()
    )
    needs = list(permissions.needs)
    if not needs:
        culprit = "-n" if namespaces else "watch.excludeNamespaces"
        raise UsageError(f"{culprit} leaves the rules none of their namespaces")
    for note in (*permissions.gaps, *_guesses(resolved)):
        print(note, file=sys.stderr)
    if account is None:
        from eventrules.cli.helm_values import chart_values

        print(dump_yaml(chart_values(rules, needs, dry_run, namespaces or [])), end="")
        return
    if lease and not dry_run:  # A dry run takes none.
        needs += lease_needs(account.namespace, lease)
    print("---\n".join(map(dump_yaml, roles_and_bindings(needs, account))), end="")


def _require_resources(rules: "Sequence[Rule]", resolved: "Resolved", on_cluster: bool) -> None:
    from eventrules.analysis.warnings.resources import (
        missing_groups,
        scope_faults,
        unknown_resources,
    )
    from eventrules.analysis.warnings.wording import error
    from eventrules.language.problems import InvalidInput

    problems = [
        error(rule, fault)
        for rule in rules
        for fault in (
            *unknown_resources(rule, resolved, on_cluster=on_cluster),
            *missing_groups(rule, resolved),
            *scope_faults(rule, resolved),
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
