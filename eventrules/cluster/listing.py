"""One list, as batches of objects."""

import time
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from typing import NamedTuple

import msgspec

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ClusterError
from eventrules.cluster.pages import PageReader
from eventrules.cluster.reads import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.watch_policy import WatchPolicy

# An API server may walk all the remaining objects for each page, so small pages cost it the square
# of their number. Large ones hold its memory, and one of our places for requests, for longer.
_MOST_GROWTH = 8
_PLACES_PER_GROWTH = 4
_SMALL_PAGE_BYTES = 16 * 1024 * 1024
_QUICK_PAGE_SECONDS = 1.0


class Batch(NamedTuple):
    version: str  # Of the list.
    snapshots: list[Snapshot]


class Setback(NamedTuple):
    error: ClusterError
    in_a_row: int


async def batches(
    client: Client, selection: Selection, policy: WatchPolicy
) -> AsyncGenerator[Batch | Setback]:
    """To go on after a setback is to read that page again. A batch is emptied after its turn."""
    listing = _Listing(client, selection, policy)
    setbacks = 0
    while not listing.complete:
        try:
            async with aclosing(listing.read_page()) as page:
                async for snapshots in page:
                    yield Batch(listing.version, snapshots)
                    snapshots.clear()  # Or two pages would be held at once.
            setbacks = 0
        except ClusterError as error:
            setbacks += 1
            listing.go_back()
            yield Setback(error, setbacks)


class _Listing:
    def __init__(self, client: Client, selection: Selection, policy: WatchPolicy) -> None:
        self.version = ""
        self.complete = False
        self._client = client
        self._selection = selection
        self._policy = policy
        self._token = ""
        self._size = policy.page_size
        self._most_growth = _MOST_GROWTH
        self._given_early: list[tuple[str, str]] = []  # From the page that is under way.
        self._repeats: set[tuple[str, str]] = set()

    async def read_page(self) -> AsyncGenerator[list[Snapshot]]:
        selection, least, timeout = (
            self._selection,
            self._policy.page_size,
            self._policy.page_timeout,
        )
        params = selection.page_params(self._size, self._token)
        reader, items, size, began = PageReader(), [], 0, time.monotonic()
        async with self._client.download(
            selection.path, params, timeout, selection.resource
        ) as response:
            while chunk := await response.read_some():
                size += len(chunk)
                items += reader.feed(chunk)
                if items and self._token:  # The first page may give the version after its items.
                    snapshots, items = self._new_among(items), []
                    self._given_early += [(each.namespace, each.name) for each in snapshots]
                    yield snapshots
                if reader.gave_up:
                    self._most_growth = 1
                    if self._size > least:
                        self.go_back()
                        return
        seconds = time.monotonic() - began
        page = reader.finish()
        self.version = self.version or page.metadata.version
        yield self._new_among([*items, *(page.items or ())])
        self._given_early.clear()
        self._token = page.metadata.next_page
        self.complete = not self._token
        growth = min(self._most_growth, self._client.throttle.limit // _PLACES_PER_GROWTH)
        self._size = max(least, min(next_size(self._size, size, seconds), least * growth))

    def go_back(self) -> None:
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
