"""List and watch: keeps a sink up to date with the objects of one resource.

- The watch starts from the first page's version and runs beside the other pages. A list item
  that the watch has overtaken is dropped, so the sink never goes back in time within one list.
- `list_finished` follows only a complete list, so it is safe to infer deletions from it.
- A broken watch resumes from its last event. When the server cannot do that, we list again.
- A proxy may hold a watch's headers until its first event or its end, so they are due only after
  that end. After any trouble the next watch is a brief trial, which soon shows whether it works.
- A list gives each object once. At most one page is held, and nothing per object outlives a list.
"""

import asyncio
import time
from contextlib import AsyncExitStack, aclosing
from typing import NoReturn, Protocol

import anyio
from anyio.abc import TaskGroup

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError, ClusterError, CredentialsError, Unreachable
from eventrules.cluster.events import Event, EventReader
from eventrules.cluster.listing import Setback, batches
from eventrules.cluster.reads import Selection, read_page
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.status import api_error
from eventrules.cluster.stream import Stream
from eventrules.cluster.watch_policy import Backoff, WatchPolicy
from eventrules.planning.resources import Resource

__all__ = ["Sink", "WatchPolicy", "follow", "list_once"]

DEFAULT_POLICY = WatchPolicy()
# How long a list may keep the event loop from fresh events and writes.
TURN_SECONDS = 0.002


class Sink(Protocol):
    def list_started(self, rewound: bool) -> None:
        """`rewound`: the cluster's versions went backwards, as after an etcd restore."""

    def seen(self, snapshot: Snapshot, fresh: bool) -> None:
        """`fresh`: it came from the watch, not from a list."""

    def deleted(self, snapshot: Snapshot) -> None: ...

    def list_finished(self) -> None:
        """Whatever was not seen since `list_started` is gone."""

    def failing(self, error: ClusterError) -> None: ...

    def healthy(self) -> None:
        """After `failing`: the list is complete, and no failure of the watch still stands."""


async def follow(
    client: Client,
    resource: Resource,
    sink: Sink,
    *,
    namespace: str = "",
    labels: str = "",
    fields: str = "",
    policy: WatchPolicy = DEFAULT_POLICY,
) -> NoReturn:
    """Ends only with the sink's exception, or ApiError 404 if the resource is not served."""
    follower = _Follower(client, Selection(resource, namespace, labels, fields), sink, policy)
    try:
        while True:
            await follower.list_and_watch()
    except ExceptionGroup as group:
        error = group.exceptions[0]
    raise error


async def list_once(
    client: Client,
    resource: Resource,
    sink: Sink,
    *,
    namespace: str = "",
    labels: str = "",
    fields: str = "",
    policy: WatchPolicy = DEFAULT_POLICY,
) -> None:
    """One complete list, or a ClusterError."""
    selection = Selection(resource, namespace, labels, fields)
    started = False
    async with aclosing(batches(client, selection, policy)) as listing:
        async for batch in listing:
            if isinstance(batch, Setback):
                raise batch.error
            if not started:
                started = True
                sink.list_started(False)
            await _hand_over(batch.snapshots, sink, set())
    sink.list_finished()


class _Follower:
    """Only reads stand inside `except ClusterError`, so the sink's own errors pass through."""

    def __init__(
        self, client: Client, selection: Selection, sink: Sink, policy: WatchPolicy
    ) -> None:
        self._client = client
        self._selection = selection
        self._sink = sink
        self._policy = policy
        self._backoff = Backoff(policy)
        self._cursor = ""
        self._overtaken: set[tuple[str, str]] | None = None  # None unless a list is under way.
        self._watch_works = True  # As far as we know. While it is false, each watch is a trial.
        self._lost_touch = False  # An outage or a silence may have hidden a restore.
        self._failing = False
        self._healthy_since = time.monotonic()

    async def list_and_watch(self) -> None:
        """Returns, having backed off, when a new list is needed."""
        async with anyio.create_task_group() as tasks:
            if error := await self._list(tasks):
                tasks.cancel_scope.cancel()
        if error:
            await self._back_off(error)

    async def _list(self, tasks: TaskGroup) -> ClusterError | None:
        overtaken = self._overtaken = set[tuple[str, str]]()
        started = False
        async with aclosing(batches(self._client, self._selection, self._policy)) as listing:
            async for batch in listing:
                if isinstance(batch, Setback):
                    # A passing failure costs one page, not all those before it.
                    may_repeat = started and batch.in_a_row < self._policy.page_attempts
                    if not (may_repeat and _can_resume(batch.error)):
                        return batch.error
                    await self._back_off(batch.error)
                    continue
                if not started:
                    started = True
                    self._sink.list_started(_is_older(batch.version, self._cursor))
                    self._cursor = batch.version
                    tasks.start_soon(self._watch)
                await _hand_over(batch.snapshots, self._sink, overtaken)
        self._overtaken = None
        self._sink.list_finished()
        self._note_recovery()
        return None

    async def _watch(self) -> None:
        """Returns when the watch cannot be resumed."""
        self._lost_touch = False
        while True:
            error = await self._check_history() if self._lost_touch else None
            error = error or await self._watch_once()
            if isinstance(error, Unreachable):
                self._lost_touch = True
            if error:
                self._watch_works = False
                await self._back_off(error)
                if not _can_resume(error):
                    return

    async def _check_history(self) -> ClusterError | None:
        """A server restored from a backup accepts a watch from its future, and sends nothing."""
        try:
            page = await read_page(self._client, self._selection, "", 1, self._policy.page_timeout)
        except ClusterError as error:
            return error
        if _is_older(page.metadata.version, self._cursor):
            return ClusterError("the cluster's versions went backwards, as after an etcd restore")
        self._lost_touch = False
        return None

    async def _watch_once(self) -> ClusterError | None:
        policy, start = self._policy, self._cursor
        seconds = policy.watch_seconds(trial=not self._watch_works)
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": start,
            "timeoutSeconds": str(seconds),
        }
        asked_at = time.monotonic()
        async with AsyncExitStack() as stack:
            opening = self._client.stream(
                self._selection.path,
                self._selection.params(params),
                seconds + policy.header_timeout,
            )
            try:
                stream = await stack.enter_async_context(opening)
            except ClusterError as error:
                return self._judge_unopened(error, waited=time.monotonic() - asked_at)
            failure = await self._consume(stream, asked_at)
        if self._cursor == start and time.monotonic() - asked_at >= policy.lifetime:
            self._lost_touch = True
        return failure

    def _judge_unopened(self, error: ClusterError, waited: float) -> ClusterError | None:
        """A long wait in vain may be one dead connection, or a proxy's limit. A trial tells."""
        if self._watch_works and waited > self._policy.trial_lifetime and _is_no_answer(error):
            self._watch_works = False
            self._lost_touch = True
            return None
        return error

    async def _consume(self, stream: Stream, asked_at: float) -> ClusterError | None:
        reader = EventReader()
        start = self._cursor
        proven, proven_at = False, time.monotonic() + self._policy.shortest_watch
        while True:
            if proven:
                chunk = await stream.read_or_close(self._policy.read_timeout)
            else:
                chunk = await stream.read(proven_at - time.monotonic())
            if chunk == b"":
                # Held headers come with the end, so the watch's age counts from the request.
                if not proven and time.monotonic() - asked_at < self._policy.shortest_watch:
                    return Unreachable("the watch ended at once, with no event")
                self._note_working_watch()
                return None
            if chunk is None and proven:
                self._client.distrust_connections()
                self._lost_touch = True
                return None
            if chunk and (error := self._deliver(reader, chunk)):
                return error
            if not proven and (not chunk or self._cursor != start or time.monotonic() >= proven_at):
                proven = True
                self._note_working_watch()

    def _deliver(self, reader: EventReader, chunk: bytes) -> ClusterError | None:
        try:
            events = reader.feed(chunk)
        except ClusterError as error:
            return error
        for event in events:
            if failure := self._deliver_event(event):
                return failure
        return None

    def _deliver_event(self, event: Event) -> ClusterError | None:
        if event.type == "ERROR":
            return api_error(bytes(event.object))
        try:
            snapshot = Snapshot(event.object, self._selection.resource)
        except ClusterError as error:
            return error
        self._cursor = snapshot.version or self._cursor
        if event.type in ("ADDED", "MODIFIED"):
            self._sink.seen(snapshot, True)
        elif event.type == "DELETED":
            self._sink.deleted(snapshot)
        else:
            return None
        if self._overtaken is not None:
            self._overtaken.add((snapshot.namespace, snapshot.name))
        return None

    async def _back_off(self, error: ClusterError) -> None:
        healthy_for = 0.0 if self._failing else time.monotonic() - self._healthy_since
        if healthy_for >= self._policy.forgive_after:
            self._backoff.reset()
        self._failing = True
        self._sink.failing(error)
        if isinstance(error, ApiError) and error.status == 404:
            raise error
        await asyncio.sleep(self._backoff.delay_after(error))

    def _note_working_watch(self) -> None:
        self._watch_works = True
        self._note_recovery()

    def _note_recovery(self) -> None:
        if self._failing and self._watch_works and self._overtaken is None:
            self._failing = False
            self._healthy_since = time.monotonic()
            self._sink.healthy()


async def _hand_over(
    snapshots: list[Snapshot], sink: Sink, overtaken: set[tuple[str, str]]
) -> None:
    turn_ends = 0.0
    for snapshot in snapshots:
        if time.monotonic() >= turn_ends:
            await asyncio.sleep(0)
            turn_ends = time.monotonic() + TURN_SECONDS
        if (snapshot.namespace, snapshot.name) not in overtaken:
            sink.seen(snapshot, False)


def _can_resume(error: ClusterError) -> bool:
    """Whether the failure says nothing against the version that we asked for."""
    if isinstance(error, ApiError):
        return error.status == 429
    return isinstance(error, Unreachable | CredentialsError)


def _is_no_answer(error: ClusterError) -> bool:
    """Whether we, or a gateway on the way, gave up on the server."""
    if isinstance(error, ApiError):
        return error.status in (502, 504)
    return isinstance(error, Unreachable)


def _is_older(version: str, other: str) -> bool:
    """Only versions that are numbers, as etcd's are, can be compared."""
    return version.isdecimal() and other.isdecimal() and int(version) < int(other)
