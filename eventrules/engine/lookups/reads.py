"""Answers planning's queries from the cluster.

An answer is shared only by work that arose before its request was sent, so a rule never sees a
looked-up object as it was before the change that woke the rule. Equal requests are spaced out, so
that a burst of matches shares a few of them.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, ClusterError, LogUnavailable
from eventrules.engine.errors import failure_of
from eventrules.engine.lookups.subscriptions import WatchedLookups
from eventrules.engine.settings import Clock
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.objects import Object
from eventrules.language.selectors import FieldSelector
from eventrules.log import log
from eventrules.planning.queries import (
    NAMESPACE_SOURCE,
    UNREAD_LOG,
    Facts,
    FindKind,
    FindReplicasPath,
    FindResource,
    FindSchema,
    FindSubresources,
    GetObject,
    ListObjects,
    Missing,
    Query,
    ReadLog,
    selectable,
)

SPACING_SECONDS = 0.1
KEEP_SECONDS = 1.0
# Decoded, a list takes about six times its bytes. Of those above this, one is in memory at a time.
LARGE_LIST_BYTES = 1024 * 1024
# A firing that keeps its list for longer, as when its requests hang, holds up only its own rule.
_LONGEST_HOLD = 10.0

T = TypeVar("T")
_ReadQuery = FindSubresources | FindReplicasPath | GetObject | ListObjects | ReadLog
Fetch = Callable[[Missing], Awaitable[None]]  # Adds the answer to the facts.


async def plan_with_lookups(plan: Callable[[], T], fetch: Fetch) -> T:
    """Calls `plan` until the facts have all that it needs."""
    while True:
        try:
            return plan()
        except Missing as missing:
            await fetch(missing)


class LookupSession:
    """The facts that one attempt works with, read at monotonic time `since` or later."""

    __slots__ = ("_lookups", "facts", "hurry", "rule", "since", "watched")

    def __init__(
        self,
        lookups: "Lookups",
        rule: str,
        facts: Facts,
        since: float,
        hurry: bool,
        watched: WatchedLookups | None,
    ) -> None:
        self.watched = watched
        self.rule = rule
        self._lookups = lookups
        self.facts = facts
        self.since = since
        self.hurry = hurry  # It shares no earlier request, and waits for no spacing.

    async def fetch(self, missing: Missing) -> None:
        """Raises Failure."""
        query, watched = missing.query, self.watched
        try:
            if not (watched and watched.answer(query, self.facts)):
                self.facts.add(query, await self._lookups.answer(query, self))
        except LogUnavailable as error:
            assert isinstance(query, ReadLog)
            details = {"pod": f"{query.namespace}/{query.name}", "error": str(error)}
            shown = {} if missing.sensitive else details
            log(logging.WARNING, "cannot read a log, so it is null", rule=self.rule, **shown)
            self.facts.add(query, UNREAD_LOG)
        except (ClusterError, UnknownResource) as error:
            raise failure_of(error, sensitive=missing.sensitive) from None

    def close(self) -> None:
        self.facts = Facts()
        self._lookups.release(self)


@dataclass(slots=True, eq=False)
class _Read:
    sent_at: float  # May lie ahead.
    task: asyncio.Task[Any] = field(init=False)
    waiters: set[LookupSession] = field(default_factory=set)  # Those that wait for it.
    is_large: bool = False


class Lookups:
    """Reads from the server for all rules, and shares equal requests among them."""

    def __init__(self, api: ApiServer, clock: Clock) -> None:
        self._api = api
        self._clock = clock
        self._reads: dict[Query, _Read] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._holders: dict[LookupSession, float] = {}  # Of a large list, and since when.
        self._holders_changed = asyncio.Event()

    def session(
        self,
        rule: str,
        since: float,
        *,
        hurry: bool = False,
        facts: Facts | None = None,
        watched: WatchedLookups | None = None,
    ) -> LookupSession:
        return LookupSession(self, rule, facts or Facts(), since, hurry, watched)

    async def answer(self, query: Query, session: LookupSession) -> Any:
        answer = await self._current_answer(query, session)
        if answer is not None or not isinstance(query, GetObject):
            return answer
        if query.source == NAMESPACE_SOURCE and session.watched:
            return await session.watched.departed_namespace(query, self._api)
        return None

    async def _current_answer(self, query: Query, session: LookupSession) -> Any:
        if isinstance(query, FindResource | FindKind):
            return await self._api.discovery.find(query.look_up)
        if isinstance(query, FindSchema):
            return await self._schema(query)
        now = self._clock.monotonic()
        read = self._reads.get(query)
        if read is None or session.hurry:
            read = self._start(query, now)
        elif read.sent_at < max(session.since, now - KEEP_SECONDS):
            read = self._start(query, max(now, read.sent_at + SPACING_SECONDS))
        if read.is_large:
            self._holders.setdefault(session, now)
        elif session in self._holders:
            self._wake_large_reads()  # This one may be among them, and would wait for ever.
        read.waiters.add(session)
        try:
            answer = await asyncio.shield(read.task)
        finally:
            read.waiters.discard(session)
        if isinstance(answer, ClusterError):
            raise answer
        return answer

    def release(self, session: LookupSession) -> None:
        if session not in self._holders:
            return
        del self._holders[session]
        if all(each.rule != session.rule for each in self._holders):
            self._reads = {query: read for query, read in self._reads.items() if not read.is_large}
            self._wake_large_reads()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._reads.clear()

    async def _schema(self, query: FindSchema) -> Any:
        schema = await self._api.schemas.of(query.resource)
        if schema is None and query.needed:
            raise ClusterError(
                f"the patch may drop list entries, since the schema of {query.resource} cannot be"
                " read; allow GET on /openapi/v3, or add `$patch: append` or `$patch: replace`"
            )
        return schema

    def _start(self, query: _ReadQuery, at: float) -> _Read:
        read = self._reads[query] = _Read(at)
        read.task = asyncio.create_task(self._read(query, read))
        self._tasks.add(read.task)
        read.task.add_done_callback(self._tasks.discard)
        # The timer holds no answer, or every superseded list would stay in memory until it rang.
        asyncio.get_running_loop().call_later(KEEP_SECONDS, self._forget, query, at)
        return read

    def _forget(self, query: Query, sent_at: float) -> None:
        if (read := self._reads.get(query)) and read.sent_at == sent_at:
            del self._reads[query]

    async def _wait_for_room(self, read: _Read, size: int) -> None:
        """A session that holds one large list may read another, or it could never finish."""
        if read.is_large or size < LARGE_LIST_BYTES:
            return
        while self._holders.keys().isdisjoint(read.waiters) and self._is_room_taken(read):
            with suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_HOLD):
                    await self._holders_changed.wait()
        read.is_large = True
        self._holders = dict.fromkeys(read.waiters, self._clock.monotonic()) | self._holders

    def _is_room_taken(self, read: _Read) -> bool:
        rules, long_ago = (
            {each.rule for each in read.waiters},
            self._clock.monotonic() - _LONGEST_HOLD,
        )
        return any(
            rules == {each.rule} or since > long_ago for each, since in self._holders.items()
        )

    def _wake_large_reads(self) -> None:
        self._holders_changed.set()
        self._holders_changed.clear()

    async def _read(self, query: _ReadQuery, read: _Read) -> Any:
        """Returns its error, since no one may be left to catch it."""
        while (wait := read.sent_at - self._clock.monotonic()) > 0:
            await asyncio.sleep(max(wait, 0.001))
        try:
            if isinstance(query, FindSubresources):
                return await self._api.subresources(query.resource)
            if isinstance(query, FindReplicasPath):
                return await self._api.replicas_path(query.resource)
            if isinstance(query, GetObject):
                return await self._api.get_object(query.resource, query.namespace, query.name)
            if isinstance(query, ReadLog):
                pod = query.resource, query.namespace, query.name
                return await self._api.pod_log(*pod, query.container, query.previous, query.lines)
            return await self._list(query, read)
        except ClusterError as error:
            is_forbidden = isinstance(error, ApiError) and error.status == 403
            is_optional = isinstance(query, GetObject) and query.optional
            return None if is_forbidden and is_optional else error

    async def _list(self, query: ListObjects, read: _Read) -> list[Object]:
        """A watched list may select by any field, also where the server would refuse to."""
        own = FieldSelector.parse(query.fields if query.source else "")
        found = await self._api.list_objects(
            query.resource,
            query.namespace,
            query.labels,
            str(selectable(query.resource, own)) if query.source else query.fields,
            before_decoding=partial(self._wait_for_room, read),
        )
        return list(filter(own.matches, found))
