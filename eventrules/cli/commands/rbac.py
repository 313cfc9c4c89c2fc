"""`eventrules rbac`: the least Roles for a set of rules."""

import sys
from typing import Annotated

import typer

from eventrules.cli.options import (
    DEFAULT_LEASE,
    Context,
    KubeconfigFile,
    Namespaces,
    RulePaths,
    chosen_lease,
)
from eventrules.cli.resolving import (
    Cluster,
    Definitions,
    credentials_if,
    parse_account,
    refuse_mixed_sources,
    resolve_or_fail,
)
from eventrules.errors import UsageError

_ONLY_ADMIT = "note: ADMIT rules need no permissions. `eventrules admission` prints their policies."
_NO_NEEDS = "note: these rules need no permissions."
_WHY_INBOX = (
    "note: the requests and ticks of rules with no object ({rules}) are stored as"
    " ControllerRevisions in {place}. The Role covers all ControllerRevisions there, so keep"
    " StatefulSets and DaemonSets out of it."
)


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
            "--helm-values", help="Print the rules, roles and policies as the chart's values."
        ),
    ] = False,
    definitions: Definitions = None,
    cluster: Cluster = False,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Print the least Roles and bindings that the rules need.

    Examples:

    \b
      eventrules rbac rules/ --service-account ops:eventrules | kubectl apply -f -
      eventrules rbac rules/ --service-account ops:eventrules --leader-elect --cluster
      eventrules rbac rules/ --helm-values > rule-values.yaml
    """
    from eventrules.analysis import loading
    from eventrules.analysis.permissions import (
        inbox_needs,
        lease_needs,
        permissions_for,
        storing_rules,
    )
    from eventrules.analysis.roles import roles_and_bindings
    from eventrules.language.yaml.writer import dump_yaml
    from eventrules.planning.matcher import namespaces_to_watch
    from eventrules.planning.queries import FindResource

    refuse_mixed_sources(cluster, definitions, kubeconfig=kubeconfig, context=context)
    if helm_values and (service_account or leader_elect):
        raise UsageError("the chart adds its own account and Lease: use --helm-values alone")
    if not helm_values and service_account is None:
        raise UsageError("say whom the roles are for: --service-account NAMESPACE:NAME")
    lease = chosen_lease(leader_elect, lease)
    account = None if service_account is None else parse_account(service_account)
    rules = loading.load(paths)
    resolved = resolve_or_fail(rules, definitions, credentials_if(cluster, kubeconfig, context))
    permissions = permissions_for(
        rules, resolved.resources, dry_run=dry_run, only_namespaces=namespaces or ()
    )
    needs = list(permissions.needs)
    # ADMIT rules need nothing, so `needs` does not tell whether they have a namespace left.
    admitted = (
        namespaces_to_watch(rule.watch, resolved.resources[FindResource(name)], namespaces or ())
        for rule in rules
        if rule.watch.at_creation
        for name in rule.watch.resources
    )
    is_delivered = any(rule.watch.is_delivered for rule in rules)
    if not (needs or is_delivered) and all(each == frozenset() for each in admitted):
        culprit = "-n" if namespaces else "watch.excludeNamespaces"
        raise UsageError(f"{culprit} leaves the rules none of their namespaces")
    for note in permissions.gaps:
        print(note, file=sys.stderr)
    if storing := storing_rules(rules, dry_run=dry_run):
        names = ", ".join(rule.name for rule in storing)
        place = f"the namespace {account.namespace}" if account else "the release's namespace"
        print(_WHY_INBOX.format(rules=names, place=place), file=sys.stderr)
    if account is None:
        from eventrules.cli.output.helm_values import chart_values

        print(dump_yaml(chart_values(rules, resolved, needs, dry_run, namespaces or [])), end="")
        return
    if not (needs or storing):
        print(_NO_NEEDS if is_delivered else _ONLY_ADMIT, file=sys.stderr)
    if storing:
        needs += inbox_needs(account.namespace)
    if (lease or storing) and not dry_run:  # There is no inbox without a Lease.
        needs += lease_needs(account.namespace, lease or DEFAULT_LEASE)
    print("---\n".join(map(dump_yaml, roles_and_bindings(needs, account))), end="")
