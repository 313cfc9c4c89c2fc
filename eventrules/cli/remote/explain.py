"""Reads from a cluster what an explanation needs."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from eventrules.cluster.api import ApiServer
from eventrules.engine.errors import Failure
from eventrules.engine.lookups.reads import Lookups, plan_with_lookups
from eventrules.engine.settings import Clock
from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Ref, ref_to
from eventrules.language.rules.rule import Rule
from eventrules.offline.explanation import Explanation, explain_delivery, explain_rule
from eventrules.planning.queries import Facts, FindResource, GetObject, Missing, Query

T = TypeVar("T")


async def explain_live(
    api: ApiServer,
    rules: Sequence[Rule],
    resource_name: str,
    namespace: str | None,
    name: str,
    now: datetime,
) -> tuple[Ref, list[Explanation]]:
    namespace = namespace or api.client.credentials.namespace
    with closing(Lookups(api, Clock())) as lookups:
        facts = _ClusterFacts(lookups)
        resource = await facts.complete(partial(facts.ask, FindResource(resource_name)))
        about = GetObject(resource, namespace if resource.namespaced else "", name)
        body = await facts.complete(partial(facts.ask, about))
        if body is None:
            where = f" in the namespace {namespace}; choose another with -n"
            raise EventrulesError(
                f"there is no {resource_name}/{name}{where if resource.namespaced else ''}"
            )
        explanations = []
        for rule in rules:
            explanations += await facts.complete(partial(explain_rule, rule, about, facts, now))
    return ref_to(resource, body), explanations


async def explain_delivery_live(
    api: ApiServer, rules: Sequence[Rule], request: Located | None, now: datetime
) -> list[Explanation]:
    with closing(Lookups(api, Clock())) as lookups:
        facts = _ClusterFacts(lookups)
        plans = (partial(explain_delivery, rule, request, facts, now) for rule in rules)
        return [await facts.complete(plan) for plan in plans]


class _ClusterFacts(Facts):
    """A read that failed fails only the condition or trigger that needs it."""

    def __init__(self, lookups: Lookups) -> None:
        super().__init__()
        self._session = lookups.session("", time.monotonic(), facts=self)
        self._failures: dict[Query, Failure] = {}

    def ask(self, query: Query) -> Any:
        if query in self._failures:
            raise self._failures[query]
        return super().ask(query)

    async def complete(self, plan: Callable[[], T]) -> T:
        return await plan_with_lookups(plan, self._fetch)

    async def _fetch(self, missing: Missing) -> None:
        try:
            await self._session.fetch(missing)
        except Failure as failure:
            self._failures[missing.query] = failure
