"""Asks a cluster which resources it serves, and what an identity may do with them."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.permissions import Need, inbox_needs, permissions_for, storing_rules
from eventrules.analysis.resources import scope_faults, unknown_resources
from eventrules.analysis.roles import ServiceAccount
from eventrules.analysis.uses import references_in
from eventrules.analysis.wording import error
from eventrules.cli.remote.policies import Findings, check_policies
from eventrules.cluster.api import ApiServer
from eventrules.cluster.auth.credentials import Credentials, load_credentials
from eventrules.cluster.client import Client, connect
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.field_types import is_custom
from eventrules.kube.objects import Object
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.text import printable

T = TypeVar("T")

_REVIEWS = "/apis/authorization.k8s.io/v1"
_APPLY_ROLES = "apply the roles that `eventrules rbac` prints"
_FOR_INBOX = ", where the engine stores requests and ticks, beside its Lease"


def choose_cluster(kubeconfig: Path | None, context: str | None) -> Credentials:
    credentials = load_credentials(kubeconfig, context)
    chosen = f"Using the context {credentials.context} at {credentials.server}"
    print(printable(chosen), file=sys.stderr)
    return credentials


def ask(credentials: Credentials, question: Callable[[ApiServer], Awaitable[T]]) -> T:
    async def connected() -> T:
        async with connect(credentials) as client:
            return await question(ApiServer(client))

    return asyncio.run(connected())


async def resolve_on(api: ApiServer, rules: Sequence[Rule], *, with_schemas: bool) -> Resolved:
    resolved = Resolved()
    for reference in {each for rule in rules for _, each in references_in(rule)}:
        try:
            resolved.resources[reference] = await api.discovery.find(reference.look_up)
        except UnknownResource as error:
            resolved.unknown[reference] = str(error)
    if with_schemas:
        custom = list(set(filter(is_custom, resolved.resources.values())))
        found = dict(zip(custom, await asyncio.gather(*map(api.schemas.of, custom)), strict=True))
        for reference, resource in resolved.resources.items():
            resolved.resources[reference] = replace(resource, schema=found.get(resource))
    return resolved


async def check_on(
    api: ApiServer,
    rules: Sequence[Rule],
    account: ServiceAccount | None,
    dry_run: bool,
    namespaces: Collection[str],
) -> tuple[Resolved, Findings]:
    """Checks the rules' resources, permissions and policies."""
    resolved = await resolve_on(api, rules, with_schemas=True)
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
    causes = {need: rule.position(*path) for need, (rule, path) in permissions.needs.items()}
    problems += await _missing(api.client, causes, account)
    if storing := storing_rules(rules, dry_run=dry_run):
        lease_namespace = account.namespace if account else api.client.credentials.namespace
        causes = dict.fromkeys(inbox_needs(lease_namespace), storing[0].position("watch"))
        problems += await _missing(api.client, causes, account, _FOR_INBOX)
    policies = await check_policies(api, rules, resolved, dry_run, namespaces)
    return resolved, Findings(problems + permissions.gaps + policies.problems, policies.current)


async def _missing(
    client: Client, causes: Mapping[Need, Position], account: ServiceAccount | None, why: str = ""
) -> list[Problem]:
    """One for each position and resource, with all the verbs that are denied."""
    who = ":".join(account) if account else "you"
    verbs: dict[tuple[Position, Need], list[str]] = defaultdict(list)
    for need in await _denied(client, list(causes), account):
        verbs[causes[need], need._replace(verb="")].append(need.verb)
    problems = []
    for (position, need), missing in verbs.items():
        cause = printable(f"{who} may not {need._replace(verb=' or '.join(missing))}{why}")
        problems.append(Problem(position, cause, _APPLY_ROLES))
    return problems


async def _denied(client: Client, needs: list[Need], account: ServiceAccount | None) -> list[Need]:
    """Those that the account lacks, or without one, the caller. A review stores nothing."""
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
