"""Asks a cluster which resources it serves, and what an identity may do with them."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.permissions import Need, permissions_for
from eventrules.analysis.resources import scope_faults, unknown_resources
from eventrules.analysis.roles import ServiceAccount
from eventrules.analysis.uses import references_in
from eventrules.analysis.wording import error
from eventrules.cluster.auth.credentials import Credentials, load_credentials
from eventrules.cluster.client import Client, connect
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.openapi import Schemas
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.field_types import is_custom
from eventrules.kube.objects import Object
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.text import printable
from eventrules.planning.queries import FindResource

_REVIEWS = "/apis/authorization.k8s.io/v1"
_APPLY_ROLES = "apply the roles that `eventrules rbac` prints"


def choose_cluster(kubeconfig: Path | None, context: str | None) -> Credentials:
    credentials = load_credentials(kubeconfig, context)
    chosen = f"Using the context {credentials.context} at {credentials.server}"
    print(printable(chosen), file=sys.stderr)
    return credentials


async def resolve_on(credentials: Credentials, rules: Sequence[Rule]) -> Resolved:
    resolved = Resolved()
    async with connect(credentials) as client:
        discovery = Discovery(client)
        for reference in {each for rule in rules for _, each in references_in(rule)}:
            try:
                resolved.resources[reference] = await (
                    discovery.resolve(reference.name)
                    if isinstance(reference, FindResource)
                    else discovery.by_kind(reference.api_version, reference.kind)
                )
            except UnknownResource as error:
                resolved.unknown[reference] = str(error)
    return resolved


async def with_schemas(credentials: Credentials, resolved: Resolved) -> Resolved:
    async with connect(credentials) as client:
        schemas = Schemas(client)
        custom = list(set(filter(is_custom, resolved.resources.values())))
        found = dict(zip(custom, await asyncio.gather(*map(schemas.of, custom)), strict=True))
    resources = {
        reference: replace(resource, schema=found.get(resource))
        for reference, resource in resolved.resources.items()
    }
    return replace(resolved, resources=resources)


def cluster_problems(
    credentials: Credentials,
    rules: Sequence[Rule],
    resolved: Resolved,
    account: ServiceAccount | None,
    dry_run: bool,
    namespaces: Collection[str],
) -> list[Problem]:
    problems = [
        error(rule, fault)
        for rule in rules
        for fault in unknown_resources(rule, resolved, on_cluster=True)
    ]
    parts = (each for rule in rules for each in rule.per_resource())
    usable = [r for r in parts if resolved.knows(r) and not any(scope_faults(r, resolved))]
    permissions = permissions_for(
        usable, resolved.resources, dry_run=dry_run, only_namespaces=namespaces
    )
    who = ":".join(account) if account else "you"
    verbs: dict[tuple[Position, Need], list[str]] = defaultdict(list)
    for need in asyncio.run(_denied(credentials, permissions.needs, account)):
        rule, path = permissions.needs[need]
        verbs[rule.position(*path), need._replace(verb="")].append(need.verb)
    for (position, need), missing in verbs.items():
        cause = printable(f"{who} may not {need._replace(verb=' or '.join(missing))}")
        problems.append(Problem(position, cause, _APPLY_ROLES))
    return problems + permissions.gaps


async def _denied(
    credentials: Credentials, needs: Iterable[Need], account: ServiceAccount | None
) -> list[Need]:
    """Those that the account lacks, or without one, the caller. A review stores nothing."""
    needs = list(needs)
    async with connect(credentials) as client:
        reviews = (_is_allowed(client, need, account) for need in needs)
        answers = await asyncio.gather(*reviews, return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    return [need for need, allowed in zip(needs, answers, strict=True) if not allowed]


async def _is_allowed(client: Client, need: Need, account: ServiceAccount | None) -> bool:
    plural, _, subresource = need.resource.partition("/")
    attributes = need._asdict() | {"resource": plural, "subresource": subresource}
    spec: Object = {"resourceAttributes": attributes}
    path = f"{_REVIEWS}/selfsubjectaccessreviews"
    if account:
        path = f"{_REVIEWS}/subjectaccessreviews"
        spec["user"] = f"system:serviceaccount:{account.namespace}:{account.name}"
        everyone = "system:serviceaccounts"
        spec["groups"] = ["system:authenticated", everyone, f"{everyone}:{account.namespace}"]
    match (await client.request("POST", path, body={"spec": spec})).json():
        case {"status": {"allowed": True}}:
            return True
    return False
