"""What the API server still knows of the past.

It lists objects as they were at a version until etcd compacts that version. It gives the changes
since a version while its watch cache holds them. Either may outlast the other.
"""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError, ClusterError, Unreachable
from eventrules.cluster.events import EventReader
from eventrules.cluster.listing import Listing
from eventrules.cluster.selection import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.status import api_error
from eventrules.cluster.watch_policy import WatchPolicy
from eventrules.planning.objects import is_older

# A watch does not say that it has caught up. One that stays silent for this long has.
_SILENT_SECONDS = 1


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
        start = None
        while since != start and is_older(since, until):
            start = since
            async with aclosing(self._watch_briefly(selection, since)) as changes:
                async for change in changes:
                    since = change.snapshot.version
                    if change.type != "BOOKMARK" and not is_older(until, since):
                        yield change
                    if not is_older(since, until):
                        return

    async def _watch_briefly(self, selection: Selection, since: str) -> AsyncGenerator[PastEvent]:
        params = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": since,
            "timeoutSeconds": str(_SILENT_SECONDS),
        }
        patience = _SILENT_SECONDS + self._policy.header_timeout
        reader, began, is_silent = EventReader(), time.monotonic(), True
        opening = self._client.stream(selection.path, selection.params(params), patience)
        async with opening as stream:
            while chunk := await stream.read(patience):
                for event in reader.feed(chunk):
                    if event.type == "ERROR":
                        raise api_error(bytes(event.object))
                    is_silent = False
                    yield PastEvent(event.type, Snapshot(event.object, selection.resource))
        was_cut = time.monotonic() - began < _SILENT_SECONDS * 0.9
        if chunk is None or (is_silent and was_cut):
            raise Unreachable("the watch for past changes broke off")


def is_forgotten(error: ClusterError) -> bool:
    """Whether the version is too old for the server, or the server keeps no history at all."""
    return isinstance(error, ApiError) and error.status in (400, 405, 410, 422)
