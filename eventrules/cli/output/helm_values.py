"""Rules, their permissions and their policies as values for the Helm chart."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from eventrules.analysis.admission.policies import manifests_for
from eventrules.analysis.guesses import Resolved
from eventrules.analysis.permissions import Need, storing_rules
from eventrules.analysis.places import ANY
from eventrules.analysis.roles import policy_rules
from eventrules.cli.output.rendering import rendered
from eventrules.kube.objects import Object
from eventrules.language.problems import Position
from eventrules.language.rules.rule import Rule


def chart_values(
    rules: Sequence[Rule],
    resolved: Resolved,
    needs: Iterable[Need],
    dry_run: bool,
    namespaces: list[str],
) -> Object:
    by_namespace = policy_rules(needs)
    cluster_rules = by_namespace.pop(ANY, [])
    roles = [{"namespace": name, "rules": entries} for name, entries in by_namespace.items()]
    admitting = [rule for rule in rules if rule.watch.at_creation]
    rbac: Object = {"roles": roles, "clusterRules": cluster_rules}
    if any(rule.watch.is_delivered for rule in rules):  # If false, it tells why roles may be none.
        rbac["inbox"] = bool(storing_rules(rules, dry_run=dry_run))
    values = {
        "rules": _files(rules),
        "rbac": rbac,
        # Even when empty: Helm replaces a list, so no policy survives from earlier values.
        "admission": {"policies": [_policy(r, resolved, dry_run, namespaces) for r in admitting]},
    }
    # Left out when unset, so that they undo nothing in a values file given before this one.
    settings = {"dryRun": dry_run, "namespaces": namespaces, "webhooks": _webhooks(rules)}
    return values | {key: value for key, value in settings.items() if value}


def _webhooks(rules: Sequence[Rule]) -> Object:
    variables = {rule.watch.webhook.auth.variable for rule in rules if rule.watch.webhook}
    return {"enabled": True, "variables": sorted(filter(None, variables))} if variables else {}


def _policy(rule: Rule, resolved: Resolved, dry_run: bool, namespaces: list[str]) -> Object:
    """Only the specs, since the chart chooses the API version and adds its labels."""
    policy, binding = manifests_for(rule, resolved, only_namespaces=namespaces, dry_run=dry_run)
    return {"rule": rule.name, "policy": policy["spec"], "binding": binding["spec"]}


def _files(rules: Sequence[Rule]) -> dict[str, str]:
    """Each under the name of its first rule, which is unique and fit to be a ConfigMap's key.

    They are rendered, so that a new image, with newer recipes, changes no rule.
    """
    files = (list(each) for _, each in groupby(rules, key=_origin))
    return {each[0].name: rendered(each) for each in files}


def _origin(rule: Rule) -> Position | str:
    return rule.use.position if rule.use else rule.position().file
