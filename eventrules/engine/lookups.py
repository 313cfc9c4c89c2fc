"""Answers planning's questions from the cluster.

An answer is shared only by work that arose before its request was sent, so a rule never sees a
looked-up object as it was before the change that woke the rule. Equal requests are spaced out, so
that a burst of matches shares a few of them.
"""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from eventrules.cluster.client import Client
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.reads import get_object, list_objects
from eventrules.cluster.schemas import Schemas
from eventrules.engine.retry import failure_of
from eventrules.planning.catalog import UnknownResource
from eventrules.planning.facts import (
    Facts,
    FindKind,
    FindResource,
    FindSchema,
    GetObject,
    ListObjects,
    Missing,
    Query,
)

SPACING_SECONDS = 0.1
KEEP_SECONDS = 1.0

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Read:
    sent_at: float  # May lie ahead.
    task: asyncio.Task[Any]


class Lookups:
    def __init__(self, client: Client, discovery: Discovery) -> None:
        self._client = client
        self._discovery = discovery
        self._schemas = Schemas(client)
        self._reads: dict[Query, _Read] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def complete(
        self, plan: Callable[[], T], facts: Facts, since: float, *, hurry: bool = False
    ) -> T:
        """Calls `plan` until `facts` has all it needs, read at monotonic time `since` or later."""
        while True:
            try:
                return plan()
            except Missing as missing:
                query, sensitive = missing.query, missing.sensitive
            try:
                facts.add(query, await self._answer(query, since, hurry))
            except (ClusterError, UnknownResource) as error:
                raise failure_of(error, sensitive=sensitive) from None

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _answer(self, query: Query, since: float, hurry: bool) -> Any:
        if isinstance(query, FindResource):
            return await self._discovery.resolve(query.name)
        if isinstance(query, FindKind):
            return await self._discovery.by_kind(query.api_version, query.kind)
        if isinstance(query, FindSchema):
            return await self._schema(query)
        now = time.monotonic()
        read = self._reads.get(query)
        if read is None or hurry:
            read = self._start(query, now)
        elif read.sent_at < max(since, now - KEEP_SECONDS):
            read = self._start(query, max(now, read.sent_at + SPACING_SECONDS))
        answer = await asyncio.shield(read.task)
        if isinstance(answer, ClusterError):
            raise answer
        return answer

    async def _schema(self, query: FindSchema) -> Any:
        schema = await self._schemas.of(query.resource)
        if schema is None and query.needed:
            raise ClusterError(
                f"the patch may drop list entries, since the schema of {query.resource} cannot be"
                " read; allow GET on /openapi/v3, or add `$patch: append` or `$patch: replace`"
            )
        return schema

    def _start(self, query: GetObject | ListObjects, at: float) -> _Read:
        read = self._reads[query] = _Read(at, asyncio.create_task(self._read(query, at)))
        self._tasks.add(read.task)
        read.task.add_done_callback(self._tasks.discard)
        # The timer holds no answer, or every superseded list would stay in memory until it rang.
        asyncio.get_running_loop().call_later(KEEP_SECONDS, self._forget, query, at)
        return read

    def _forget(self, query: Query, sent_at: float) -> None:
        if (read := self._reads.get(query)) and read.sent_at == sent_at:
            del self._reads[query]

    async def _read(self, query: GetObject | ListObjects, at: float) -> Any:
        """Returns its error, since no one may be left to catch it."""
        while (wait := at - time.monotonic()) > 0:
            await asyncio.sleep(max(wait, 0.001))
        try:
            if isinstance(query, GetObject):
                return await get_object(self._client, query.resource, query.namespace, query.name)
            return await list_objects(
                self._client, query.resource, query.namespace, query.labels, query.fields
            )
        except ClusterError as error:
            status = error.status if isinstance(error, ApiError) else None
            if status == 404:  # The version may no longer be served.
                self._discovery.doubt()
            is_optional = isinstance(query, GetObject) and query.optional
            return None if status == 403 and is_optional else error
