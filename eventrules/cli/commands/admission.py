"""`eventrules admission`: the policies by which the API server carries out ADMIT rules."""

import sys
from typing import Annotated, Literal

import typer

from eventrules.cli.options import Context, KubeconfigFile, Namespaces, RulePaths
from eventrules.cli.resolving import (
    Cluster,
    Definitions,
    credentials_if,
    refuse_mixed_sources,
    resolve_or_fail,
)
from eventrules.errors import UsageError


def admission(
    paths: RulePaths,
    api_version: Annotated[
        Literal["v1", "v1beta1"] | None,
        typer.Option(
            help="v1 from Kubernetes 1.36; v1beta1 for 1.34 and 1.35."
            " Default: v1, or with --cluster the one that it serves."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print policies that match nothing.")
    ] = False,
    namespaces: Namespaces = None,
    definitions: Definitions = None,
    cluster: Cluster = False,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Print the admission policies of ADMIT rules.

    Each rule becomes a MutatingAdmissionPolicy and its binding.

    Examples:

    \b
      eventrules admission rules/ --cluster | kubectl apply -f -
      eventrules admission rules/ --api-version v1beta1 -n staging
    """
    from eventrules.analysis import loading
    from eventrules.analysis.admission.policies import manifests_for, narrowing_remark
    from eventrules.language.yaml.writer import dump_yaml

    refuse_mixed_sources(cluster, definitions, kubeconfig=kubeconfig, context=context)
    rules = [rule for rule in loading.load(paths) if rule.watch.at_creation]
    if not rules:
        raise UsageError("none of these rules has `events: ADMIT`, so there is no policy to print")
    credentials = credentials_if(cluster, kubeconfig, context)
    resolved = resolve_or_fail(rules, definitions, credentials)
    if credentials and not api_version:
        from eventrules.cli.remote.access import ask
        from eventrules.cli.remote.policies import served_version

        api_version = ask(credentials, served_version)
    for rule in rules:
        if remark := narrowing_remark(rule, resolved, namespaces or ()):
            print(f"warning: {rule.name}: {remark}", file=sys.stderr)
    pairs = [
        manifests_for(rule, resolved, api_version or "v1", namespaces or (), dry_run=dry_run)
        for rule in rules
    ]
    print("---\n".join(dump_yaml(manifest) for pair in pairs for manifest in pair), end="")
