"""One list, page by page."""

import time
from collections.abc import AsyncGenerator, Iterable

import msgspec

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ClusterError
from eventrules.cluster.pages import PageReader
from eventrules.cluster.selection import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.watch_policy import WatchPolicy

# An API server may walk all the remaining objects for each page, so small pages cost it the square
# of their number. Large ones hold its memory, and one of our places for requests, for longer.
_MOST_GROWTH = 8
_PLACES_PER_GROWTH = 4
_SMALL_PAGE_BYTES = 16 * 1024 * 1024
_QUICK_PAGE_SECONDS = 1.0


class Listing:
    """Gives each object once, even if a page has to be read again."""

    def __init__(
        self, client: Client, selection: Selection, policy: WatchPolicy, at: str = ""
    ) -> None:
        """`at`: list the objects as they were at this version."""
        self.version = ""  # Known from the first batch on.
        self.complete = False
        self.bytes_read = 0
        self._client = client
        self._selection = selection
        self._policy = policy
        self._start = {"resourceVersion": at, "resourceVersionMatch": "Exact"} if at else {}
        self._token = ""
        self._size = policy.page_size
        self._most_growth = _MOST_GROWTH
        self._given_early: list[tuple[str, str]] = []  # From the page that is under way.
        self._repeats: set[tuple[str, str]] = set()

    async def next_page(self) -> AsyncGenerator[list[Snapshot]]:
        """Its objects in batches, as they arrive. After an error, the next page is this one again.

        It holds a place in the throttle until its last batch.
        """
        selection, least = self._selection, self._policy.page_size
        place = {"continue": self._token} if self._token else self._start
        params = selection.params({"limit": str(self._size), **place})
        reader, items, size, began = PageReader(), [], 0, time.monotonic()
        try:
            async with self._client.download(
                selection.path, params, self._policy.page_timeout, selection.resource
            ) as response:
                while chunk := await response.read_some():
                    size += len(chunk)
                    items += reader.feed(chunk)
                    if items and self._token:  # The first page may give the version last.
                        snapshots, items = self._new_among(items), []
                        self._given_early += [(each.namespace, each.name) for each in snapshots]
                        yield snapshots
                    if reader.gave_up:
                        self._most_growth = 1
                        if self._size > least:
                            self._go_back()
                            return
            seconds = time.monotonic() - began
            page = reader.finish()
            snapshots = self._new_among([*items, *(page.items or ())])
        except ClusterError:
            self._go_back()
            raise
        self.version = self.version or page.metadata.version
        self.bytes_read += size
        yield snapshots
        self._given_early.clear()
        self._token = page.metadata.next_page
        self.complete = not self._token
        growth = min(self._most_growth, self._client.throttle.limit // _PLACES_PER_GROWTH)
        self._size = max(least, min(next_size(self._size, size, seconds), least * growth))

    def _go_back(self) -> None:
        """To the start of this page, with a small one."""
        self._size = self._policy.page_size
        self._repeats.update(self._given_early)
        self._given_early.clear()

    def _new_among(self, items: Iterable[msgspec.Raw]) -> list[Snapshot]:
        snapshots = [Snapshot(item, self._selection.resource) for item in items]
        if not self._repeats:
            return snapshots
        return [each for each in snapshots if (each.namespace, each.name) not in self._repeats]


def next_size(size: int, page_bytes: int, seconds: float) -> int:
    """Doubles after a page that was small and quick, and halves after one that was far from it."""
    strain = max(page_bytes / _SMALL_PAGE_BYTES, seconds / _QUICK_PAGE_SECONDS)
    if strain < 1:
        return size * 2
    return size if strain < 2 else size // 2
