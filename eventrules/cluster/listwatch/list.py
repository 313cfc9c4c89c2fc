"""Reading a list, page by page."""

import math
import random
import time
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass

import msgspec

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ClusterError
from eventrules.cluster.listwatch.pages import PageReader
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.objects import Resource
from eventrules.language.selectors import FieldRequirement, FieldSelector

# An API server may walk all the remaining objects for each page, so small pages cost it the square
# of their number. Large ones hold its memory, and one of our places for requests, for longer.
_MOST_GROWTH = 8
_PLACES_PER_GROWTH = 4
_SMALL_PAGE_BYTES = 16 * 1024 * 1024
_QUICK_PAGE_SECONDS = 1.0


@dataclass(frozen=True, slots=True)
class Selection:
    """The objects that a list or a watch asks for."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    fields: str = ""

    @classmethod
    def of_object(cls, resource: Resource, namespace: str, name: str) -> "Selection":
        named = FieldSelector((FieldRequirement("metadata.name", True, name),))
        return cls(resource, namespace, fields=str(named))

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace)

    def watch_params(self, since: str, seconds: int) -> dict[str, str]:
        watch = {"watch": "true", "allowWatchBookmarks": "true"}
        return self.params({**watch, "resourceVersion": since, "timeoutSeconds": str(seconds)})

    def params(self, more: dict[str, str]) -> dict[str, str]:
        params = {"labelSelector": self.labels, "fieldSelector": self.fields, **more}
        return {key: value for key, value in params.items() if value}


@dataclass(frozen=True, slots=True)
class WatchPolicy:
    """The sizes and times of lists and watches."""

    page_size: int = 500
    page_timeout: float = 65.0  # The API server gives up after 60, with a better message than ours.
    page_attempts: int = 4
    # The server ends a watch after about this. So even one with no events or bookmarks shows
    # life before `read_timeout`, and before the 60 s that load balancers let a connection idle.
    lifetime: float = 45.0
    # The lifetime while it is in doubt whether watches work. It must exceed `shortest_watch`.
    trial_lifetime: float = 2.0
    # How long after a watch should have ended we still wait for its headers.
    header_timeout: float = 15.0
    # Longer than any watch lasts, so such a silence means a dead connection.
    read_timeout: float = 75.0
    # A watch that brings nothing and ends sooner has failed. One that lasts this long works.
    shortest_watch: float = 1.0
    first_delay: float = 0.8
    max_delay: float = 30.0
    # After this long in good health, the next failure starts from `first_delay` again.
    reset_backoff_after: float = 10.0

    def watch_seconds(self, *, trial: bool) -> int:
        """Ordinary lifetimes vary, so that watches that began together drift apart."""
        return math.ceil(self.trial_lifetime if trial else self.lifetime * random.uniform(1, 1.2))


DEFAULT_POLICY = WatchPolicy()


class Listing:
    """A list under way. It gives each object once, even if a page has to be read again."""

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
        self._start = exactly_at(at) if at else {}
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


def exactly_at(version: str) -> dict[str, str]:
    """The parameters of a list of the objects as they were at this version."""
    return {"resourceVersion": version, "resourceVersionMatch": "Exact"}


def next_size(size: int, page_bytes: int, seconds: float) -> int:
    """Doubles after a page that was small and quick, and halves after one that was far from it."""
    load = max(page_bytes / _SMALL_PAGE_BYTES, seconds / _QUICK_PAGE_SECONDS)
    if load < 1:
        return size * 2
    return size if load < 2 else size // 2
