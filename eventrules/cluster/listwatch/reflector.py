"""List and watch: keeps a sink up to date with the objects of one resource.

- The watch starts from the first page's version and runs beside the other pages. A list item
  that the watch has overtaken is dropped, so the sink never goes back in time within one list.
- `list_finished` follows only a complete list, so it is safe to infer deletions from it.
- A broken watch resumes from its last event. When the server cannot do that, we list again.
- Events get no bookmarks, so the version of their quiet watch would fall out of the history.
  We read the cluster's version just before such a watch ends, and tell the sink if nothing comes.
- A proxy may hold a watch's headers until its first event or its end, so they are due only after
  that end. After any trouble the next watch is a brief trial, which soon shows whether it works.
- Once cancelled, it gives the sink nothing more, however much the server has to send.
- A list gives each object once. At most one page is held, and nothing per object outlives a list.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, suppress
from typing import NoReturn, Protocol

import anyio
import tenacity

from eventrules.cluster.backoff import backoff
from eventrules.cluster.client import Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import (
    ApiError,
    ClusterError,
    CredentialsError,
    Unreachable,
    api_error,
)
from eventrules.cluster.http.stream import EventReader, Stream, WatchEvent
from eventrules.cluster.listwatch.history import ServerHistory
from eventrules.cluster.listwatch.list import Listing, Selection, WatchPolicy
from eventrules.cluster.listwatch.pages import PAGE
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.objects import is_older

# How long a list may keep the event loop from fresh events and writes.
YIELD_SECONDS = 0.002
# In place of a bookmark, the version is read this long before a watch ends.
_BOOKMARK_LEAD_SECONDS = 4.0
# A change up to that version has at least this long to arrive.
_DELIVERY_SECONDS = 1.0


class Sink(Protocol):
    """What a reflector keeps up to date."""

    async def catch_up(self, history: ServerHistory, version: str) -> None:
        """A list at this version waits to start. A ClusterError counts as a failure of the list."""

    def list_started(self, rewound: bool) -> None:
        """`rewound`: the cluster's versions went backwards, as after an etcd restore."""

    def seen(self, snapshot: Snapshot, fresh: bool) -> None:
        """`fresh`: it came from the watch, not from a list."""

    def deleted(self, snapshot: Snapshot) -> None: ...

    def reached(self, version: str) -> None:
        """Once the list has finished, the sink has had every change up to this version."""

    def list_finished(self) -> None:
        """Whatever was not seen since `list_started` is gone."""

    def failing(self, error: ClusterError) -> None: ...

    def healthy(self) -> None:
        """After `failing`: the list is complete, and no failure of the watch still stands."""


class Reflector:
    """Keeps a sink up to date with the objects of one selection.

    Only reads stand inside `except ClusterError`, so the sink's own errors pass through.
    """

    def __init__(
        self, client: Client, selection: Selection, sink: Sink, policy: WatchPolicy
    ) -> None:
        self._client = client
        self._selection = selection
        self._sink = sink
        self._policy = policy
        self._health = _WatchHealth(policy)
        self._cursor = ""
        self._overtaken: set[tuple[str, str]] | None = None  # None unless a list is under way.
        self._watch_works = True  # As far as we know. While it is false, each watch is a trial.
        self._may_be_restored = False  # An outage or a silence may have hidden a restore.
        self._gets_bookmarks = False

    async def run(self) -> NoReturn:
        """Ends only with the sink's exception, or ApiError 404 if the resource is not served."""
        await self._health.retrying()(self._list_and_watch)
        raise AssertionError("a list and watch ends only with an error")

    async def _list_and_watch(self) -> None:
        """Raises _ReadFailed when a new list is needed."""
        listing = Listing(self._client, self._selection, self._policy)
        listed = anyio.Event()
        overtaken = self._overtaken = set[tuple[str, str]]()
        first_page = await self._first_page(listing)
        self._sink.list_started(is_older(listing.version, self._cursor))
        self._cursor = listing.version
        self._sink.reached(self._cursor)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch, listed)
                await deliver_listed(first_page, self._sink, overtaken)
                while not listing.complete:
                    # A passing failure costs one page, not all those before it.
                    retrying = self._health.retrying(_can_resume, self._policy.page_attempts)
                    await retrying(self._deliver_page, listing, overtaken)
                self._overtaken = None
                self._sink.list_finished()
                self._note_recovery()
                listed.set()
        except ExceptionGroup as group:
            error = min(group.exceptions, key=lambda each: isinstance(each, _ReadFailed))
        raise error

    async def _first_page(self, listing: Listing) -> list[Snapshot]:
        try:
            page = [snapshot async for batch in listing.next_page() for snapshot in batch]
            await self._sink.catch_up(ServerHistory(self._client, self._policy), listing.version)
        except ClusterError as error:
            self._fail(error)
        return page

    async def _deliver_page(self, listing: Listing, overtaken: set[tuple[str, str]]) -> None:
        async with aclosing(listing.next_page()) as page:
            while (batch := await self._next_batch(page)) is not None:
                await deliver_listed(batch, self._sink, overtaken)

    async def _next_batch(self, page: AsyncIterator[list[Snapshot]]) -> list[Snapshot] | None:
        try:
            return await anext(page, None)
        except ClusterError as error:
            self._fail(error)

    async def _watch(self, listed: anyio.Event) -> None:
        """Raises _ReadFailed when the watch cannot be resumed, but lets the list finish first."""
        self._may_be_restored = False
        try:
            await self._health.retrying(_can_resume)(self._watch_until_failure)
        except _ReadFailed:
            await listed.wait()
            raise

    async def _watch_until_failure(self) -> None:
        error = None
        while not error:
            error = await self._check_history() if self._may_be_restored else None
            error = error or await self._watch_once()
        if isinstance(error, Unreachable):
            self._may_be_restored = True
        self._watch_works = False
        self._fail(error)

    async def _check_history(self) -> ClusterError | None:
        """A server restored from a backup accepts a watch from its future, and sends nothing."""
        try:
            version = await self._current_version()
        except ClusterError as error:
            return error
        if is_older(version, self._cursor):
            return ClusterError("the cluster's versions went backwards, as after an etcd restore")
        self._may_be_restored = False
        return None

    async def _current_version(self) -> str:
        reply = await self._client.request(
            "GET",
            self._selection.path,
            params=self._selection.params({"limit": "1"}),
            timeout=self._policy.page_timeout,
            sender=self._selection.resource,
        )
        return decode(PAGE, reply.body).metadata.version

    async def _own_bookmark(self, start: str, seconds: int) -> str:
        """The cluster's version just before the end of a watch that has brought nothing, or ""."""
        if seconds <= _BOOKMARK_LEAD_SECONDS or self._gets_bookmarks:
            return ""
        with (
            anyio.move_on_after(seconds - _DELIVERY_SECONDS),
            suppress(ClusterError),  # The next watch tries again.
        ):
            await asyncio.sleep(seconds - _BOOKMARK_LEAD_SECONDS)
            if self._cursor == start:
                return await self._current_version()
        return ""

    async def _watch_once(self) -> ClusterError | None:
        policy, start = self._policy, self._cursor
        seconds = policy.watch_seconds(trial=not self._watch_works)
        asked_at = time.monotonic()
        async with AsyncExitStack() as stack:
            bookmark = asyncio.create_task(self._own_bookmark(start, seconds))
            stack.callback(bookmark.cancel)
            opening = self._client.stream(
                self._selection.path,
                self._selection.watch_params(start, seconds),
                seconds + policy.header_timeout,
            )
            try:
                stream = await stack.enter_async_context(opening)
            except ClusterError as error:
                return self._judge_unopened(error, waited=time.monotonic() - asked_at)
            failure = await self._consume(stream, asked_at)
            lasted = time.monotonic() - asked_at
            ran_out = stream.is_complete and not failure and round(lasted) >= seconds
        if self._cursor != start:
            return failure
        if ran_out and bookmark.done() and is_older(start, bookmark.result()):
            # The watch keeps its own version, so a server that lags can still bring the rest.
            self._sink.reached(bookmark.result())
        elif lasted >= policy.lifetime:
            self._may_be_restored = True
        return failure

    def _judge_unopened(self, error: ClusterError, waited: float) -> ClusterError | None:
        """A long wait in vain may be one dead connection, or a proxy's limit. A trial tells."""
        if self._watch_works and waited > self._policy.trial_lifetime and _is_no_answer(error):
            self._watch_works = False
            self._may_be_restored = True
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
                self._may_be_restored = True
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
            self._sink.reached(self._cursor)
        return None

    def _deliver_event(self, event: WatchEvent) -> ClusterError | None:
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
            self._gets_bookmarks = True
            return None
        if self._overtaken is not None:
            self._overtaken.add((snapshot.namespace, snapshot.name))
        return None

    def _fail(self, error: ClusterError) -> NoReturn:
        self._health.note_failure()
        self._sink.failing(error)
        if isinstance(error, ApiError) and error.status == 404:
            raise error
        raise _ReadFailed(error)

    def _note_working_watch(self) -> None:
        self._watch_works = True
        self._note_recovery()

    def _note_recovery(self) -> None:
        if self._health.failing and self._watch_works and self._overtaken is None:
            self._health.note_recovery()
            self._sink.healthy()


class _ReadFailed(Exception):
    """Wraps a failure of the cluster, so that no error of the sink's own is retried."""

    def __init__(self, error: ClusterError) -> None:
        self.error = error
        self.retry_after = error.retry_after if isinstance(error, ApiError) else None


class _WatchHealth:
    """Whether reads are failing, and how long to wait before the next."""

    def __init__(self, policy: WatchPolicy) -> None:
        self.failing = False
        self._policy = policy
        self._healthy_since = time.monotonic()
        self._long_healthy_spells = 0

    def note_failure(self) -> None:
        healthy_for = 0.0 if self.failing else time.monotonic() - self._healthy_since
        if healthy_for >= self._policy.reset_backoff_after:
            self._long_healthy_spells += 1
        self.failing = True

    def note_recovery(self) -> None:
        self.failing = False
        self._healthy_since = time.monotonic()

    def retrying(
        self,
        may_retry: Callable[[ClusterError], bool] = lambda _: True,
        attempts: int | None = None,
    ) -> tenacity.AsyncRetrying:
        """Retries a _ReadFailed. After a long spell of health, the waits start short again."""
        spells = self._long_healthy_spells

        def reset_backoff(state: tenacity.RetryCallState) -> None:
            nonlocal spells
            if spells != self._long_healthy_spells:
                spells, state.attempt_number = self._long_healthy_spells, 1

        return tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(
                lambda failure: isinstance(failure, _ReadFailed) and may_retry(failure.error)
            ),
            after=reset_backoff,
            wait=backoff(self._policy.first_delay, self._policy.max_delay, jitter=True),
            stop=tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never,
            reraise=True,
        )


async def deliver_listed(
    snapshots: list[Snapshot], sink: Sink, overtaken: set[tuple[str, str]]
) -> None:
    yield_at = 0.0
    for snapshot in snapshots:
        if time.monotonic() >= yield_at:
            await asyncio.sleep(0)
            yield_at = time.monotonic() + YIELD_SECONDS
        if (snapshot.namespace, snapshot.name) not in overtaken:
            sink.seen(snapshot, False)
    snapshots.clear()  # Or this page would still be held while the next arrives.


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
