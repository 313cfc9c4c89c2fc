"""What the API server still knows of the past.

It lists objects as they were at a version until etcd compacts that version. It gives the changes
since a version while its watch cache holds them. Either may outlast the other.
"""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError, ClusterError, Unreachable, api_error
from eventrules.cluster.http.stream import EventReader
from eventrules.cluster.listwatch.list import Listing, Selection, WatchPolicy
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.objects import is_older

# A watch does not say that it has caught up. One that ends after such a silence has.
_WATCH_SECONDS = 1
_SILENT_SECONDS = 0.8


class PastEvent(NamedTuple):
    type: str  # ADDED, MODIFIED or DELETED.
    snapshot: Snapshot


class ServerHistory:
    def __init__(self, client: Client, policy: WatchPolicy) -> None:
        self._client = client
        self._policy = policy

    async def objects_at(self, selection: Selection, version: str) -> AsyncGenerator[Snapshot]:
        listing = Listing(self._client, selection, self._policy, at=version)
        while not listing.complete:
            async with aclosing(listing.next_page()) as page:
                async for batch in page:
                    for snapshot in batch:
                        yield snapshot

    async def changes(
        self, selection: Selection, since: str, until: str
    ) -> AsyncGenerator[PastEvent]:
        """In order: those after `since`, up to and including `until`."""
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
    return isinstance(error, ApiError) and error.status in (400, 403, 405, 410, 422)
