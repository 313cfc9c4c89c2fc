"""What the API server still knows of the past.

It lists objects as they were at a version until etcd compacts that version. It gives the changes
since a version while its watch cache holds them. Either may outlast the other. After a restart of
the server the cache is empty, and the changes of a short gap are then worked out from lists.
"""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

import anyio

from eventrules.cluster.client import Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError, ClusterError, NoHistory, Unreachable, api_error
from eventrules.cluster.http.stream import EventReader
from eventrules.cluster.listwatch.list import Listing, Selection, WatchPolicy, exactly_at
from eventrules.cluster.listwatch.pages import PAGE
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.objects import is_older

# A watch does not say that it has caught up. One that ends after such a silence has.
_WATCH_SECONDS = 1
_SILENT_SECONDS = 0.8
# Without a watch each version costs a request, and the rules on the resource wait meanwhile.
_MOST_LISTED_VERSIONS = 1000
_MOST_LISTING_SECONDS = 10.0


class PastEvent(NamedTuple):
    type: str  # ADDED, MODIFIED or DELETED.
    snapshot: Snapshot


class ServerHistory:
    """Reads past objects and past changes from one API server."""

    def __init__(self, client: Client, policy: WatchPolicy) -> None:
        self._client = client
        self._policy = policy

    async def objects_at(self, selection: Selection, version: str) -> AsyncGenerator[Snapshot]:
        """Each object that it gives was so at that version. It raises if any may be missing.

        Some servers, such as Calico's, list the present whatever version is asked for. Only the
        objects that have not changed since are then given.
        """
        listing, has_newer = Listing(self._client, selection, self._policy, at=version), False
        while not listing.complete:
            async with aclosing(listing.next_page()) as page:
                async for batch in page:
                    if not is_older(version, listing.version):
                        _check_version(listing.version, version)
                    for snapshot in batch:
                        if is_older(version, snapshot.version):
                            has_newer = True
                        else:
                            yield snapshot
        _check_version("" if has_newer else listing.version, version)

    async def changes(
        self, selection: Selection, since: str, until: str
    ) -> AsyncGenerator[PastEvent]:
        """In order: those after `since`, up to and including `until`."""
        try:
            async with aclosing(self._watched_changes(selection, since, until)) as events:
                async for event in events:
                    since = event.snapshot.version
                    yield event
        except ApiError as error:
            if error.status != 410 or int(until) - int(since) > _MOST_LISTED_VERSIONS:
                raise
            with anyio.move_on_after(_MOST_LISTING_SECONDS) as deadline:
                listed = await self._listed_changes(selection, since, until)
            if deadline.cancelled_caught:
                raise NoHistory("listing each version of the gap took too long") from None
            for event in listed:
                yield event

    async def next_version(self, selection: Selection, since: str) -> Snapshot | None:
        """The object of the first change after `since`, if there has been one."""
        async with aclosing(self._watch_briefly(selection, since)) as events:
            async for event in events:
                if event is None or event.type != "BOOKMARK":
                    return event.snapshot if event else None
        raise Unreachable("the watch for past changes broke off")

    async def _listed_changes(
        self, selection: Selection, since: str, until: str
    ) -> list[PastEvent]:
        """Goes back through the versions, each of which is one write to the cluster.

        It is a write of one of these objects if one has that version, or if their number differs.
        """
        uids: set[str] = set()
        written: dict[str, Snapshot] = {}  # By version.
        events: list[PastEvent] = []

        def note(snapshot: Snapshot) -> None:
            uids.add(snapshot.uid)
            if is_older(since, snapshot.version):
                written[snapshot.version] = snapshot.retain()

        await self._count_at(selection, since)  # Fails at once if etcd has compacted it.
        async for each in self.objects_at(selection, until):
            note(each)
        for number in range(int(until), int(since), -1):
            version, before = str(number), str(number - 1)
            if new := written.pop(version, None):
                uids.remove(new.uid)
                named = Selection.of_object(selection.resource, new.namespace, new.name)
                async for each in self.objects_at(named, before):
                    note(each)
                events.append(PastEvent("MODIFIED" if new.uid in uids else "ADDED", new))
            elif await self._count_at(selection, before) != len(uids):
                async for each in self.objects_at(selection, before):
                    if each.uid not in uids:
                        note(each)
                        events.append(PastEvent("DELETED", _with_version(each, version)))
        return events[::-1]

    async def _count_at(self, selection: Selection, version: str) -> int:
        reply = await self._client.request(
            "GET",
            selection.path,
            params=selection.params({"limit": "1", **exactly_at(version)}),
            timeout=self._policy.page_timeout,
            sender=selection.resource,
        )
        page = decode(PAGE, reply.body)
        _check_version(page.metadata.version, version)
        if page.metadata.next_page and page.metadata.remaining is None:
            raise NoHistory("the server does not count the objects of a list")
        return len(page.items or ()) + (page.metadata.remaining or 0)

    async def _watched_changes(
        self, selection: Selection, since: str, until: str
    ) -> AsyncGenerator[PastEvent]:
        while is_older(since, until):
            start = since
            async with aclosing(self._watch_briefly(selection, since)) as events:
                async for event in events:
                    since = event.snapshot.version if event else until
                    if event and event.type != "BOOKMARK" and not is_older(until, since):
                        yield event
                    if not is_older(since, until):
                        return
            if since == start:
                raise Unreachable("the watch for past changes broke off")

    async def _watch_briefly(
        self, selection: Selection, since: str
    ) -> AsyncGenerator[PastEvent | None]:
        """Ends with None if there are no more."""
        params = selection.watch_params(since, _WATCH_SECONDS)
        timeout = _WATCH_SECONDS + self._policy.header_timeout
        reader, silent_since = EventReader(), time.monotonic()
        opening = self._client.stream(selection.path, params, timeout)
        async with opening as stream:
            while chunk := await stream.read(timeout):
                for event in reader.feed(chunk):
                    if event.type == "ERROR":
                        raise api_error(bytes(event.object))
                    yield PastEvent(event.type, Snapshot(event.object, selection.resource))
                silent_since = time.monotonic()
        if chunk is not None and time.monotonic() - silent_since >= _SILENT_SECONDS:
            yield None


def is_final(error: ClusterError) -> bool:
    """Whether the version is too old, the server keeps no history, or we may not read it."""
    is_refused = isinstance(error, ApiError) and error.status in (400, 403, 405, 410, 422)
    return is_refused or isinstance(error, NoHistory)


def _check_version(listed: str, asked: str) -> None:
    if listed != asked:
        raise NoHistory("the server does not list objects as they were at an earlier version")


def _with_version(snapshot: Snapshot, version: str) -> Snapshot:
    """As in a watch, a deleted object has the version of its deletion."""
    body = snapshot.body()
    body["metadata"]["resourceVersion"] = version
    return Snapshot.of_body(body, snapshot.resource)
