"""Permissions as Roles and their bindings."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from eventrules.analysis.permissions import RBAC_GROUP, Need, least
from eventrules.kube.objects import Object


class ServiceAccount(NamedTuple):
    namespace: str
    name: str


def policy_rules(needs: Iterable[Need]) -> dict[str, list[Object]]:
    """By namespace, in a stable order. Those under the empty one are cluster-wide."""
    verbs: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for need in least(needs):
        verbs[need.namespace, need.group, need.resource, need.name].append(need.verb)
    by_namespace: dict[str, list[Object]] = defaultdict(list)
    named: dict[tuple[str, ...], Object] = {}
    for (namespace, group, resource, name), allowed in sorted(verbs.items()):
        entry: Object = {"apiGroups": [group], "resources": [resource]}
        if name:
            key = (namespace, group, resource, *allowed)
            if key in named:
                named[key]["resourceNames"].append(name)
                continue
            entry["resourceNames"] = [name]
            named[key] = entry
        entry["verbs"] = allowed
        by_namespace[namespace].append(entry)
    return by_namespace


def roles_and_bindings(needs: Iterable[Need], account: ServiceAccount) -> list[Object]:
    # With the account in it, the name can collide with no other role, built-in or ours.
    name = f"eventrules:{account.namespace}:{account.name}"
    subject = {"kind": "ServiceAccount", "name": account.name, "namespace": account.namespace}
    objects = []
    for namespace, rules in policy_rules(needs).items():
        kind = "Role" if namespace else "ClusterRole"
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        role = {"apiVersion": f"{RBAC_GROUP}/v1", "kind": kind, "metadata": metadata}
        reference = {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}
        objects += [
            {**role, "rules": rules},
            {**role, "kind": f"{kind}Binding", "roleRef": reference, "subjects": [subject]},
        ]
    return objects
