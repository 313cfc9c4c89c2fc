"""The deliveries of one engine, as each replica sees them, and the bounds on storing more."""

import asyncio
import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NoReturn

import anyio

from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.listwatch.history import ServerHistory
from eventrules.cluster.listwatch.list import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import retry_reads
from eventrules.engine.limits.tokens import TokenBucket
from eventrules.engine.settings import Settings
from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located
from eventrules.log import Complaints, log
from eventrules.planning import deliveries
from eventrules.planning.deliveries import DELIVERIES, FOR_PREFIX, InboxName
from eventrules.planning.label import label_key

_STORE_SECONDS = 8.0  # GitHub and GitLab wait for 10, and do not try again.
_REQUEST_SECONDS = 3.0
_RETRY_AFTER = 5
_FULL_LOG_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class InboxBounds:
    count: int = 5000
    size: int = 32 * 1024 * 1024
    keep_seconds: float = 3600.0
    # For each replica. etcd keeps 5 to 10 minutes of history, which must never fill it.
    bytes_per_second: int = 256 * 1024
    burst: int = 4 * 1024 * 1024


DEFAULT_BOUNDS = InboxBounds()


class NotStored(EventrulesError):
    """The sender is to try again. The text is fit for it to read."""

    def __init__(self, reason: str, retry_after: float = _RETRY_AFTER) -> None:
        super().__init__(reason)
        self.retry_after = math.ceil(retry_after)


@dataclass(frozen=True, slots=True)
class InboxEntry:
    """What the labels of a delivery say."""

    name: str
    uid: str  # Empty until the watch has shown it.
    size: int
    time: datetime
    waiting: Mapping[str, str]  # The event, by each rule that has not finished with it.
    kept_since: datetime  # Its time, or when this process saw it finish.
    schedule: str  # Of a tick: its rule,
    cron: str  # and the digest of that rule's schedule.

    @classmethod
    def of(cls, name: str, uid: str, labels: Mapping[str, str]) -> "InboxEntry":
        wanted = {k.removeprefix(FOR_PREFIX): v for k, v in labels.items() if FOR_PREFIX in k}
        waiting = {rule: event for rule, event in wanted.items() if label_key(rule) not in labels}
        size, time = deliveries.size_of(labels), deliveries.time_of(labels)
        tick = (labels.get(key, "") for key in (deliveries.SCHEDULE_LABEL, deliveries.CRON_LABEL))
        return cls(name, uid, size, time, waiting, time, *tick)


class Inbox:
    """Watches the deliveries, and keeps no body. One that is being stored counts already."""

    def __init__(
        self,
        api: ApiServer,
        name: InboxName,
        bounds: InboxBounds,
        settings: Settings,
        on_deleted: Callable[[InboxEntry], None],
    ) -> None:
        self.name = name
        self.bounds = bounds
        self.entries: dict[str, InboxEntry] = {}  # By name.
        self.size = 0
        self.waiting: Counter[str] = Counter()  # By rule.
        self.error: ClusterError | None = None  # Of the watch.
        self._waiting_size: Counter[str] = Counter()
        self._api = api
        self._on_deleted = on_deleted
        self._clock = clock = settings.clock
        # As many as a rule has. The rest wait here, and not ahead of the rules' own requests.
        self._workers = asyncio.Semaphore(settings.workers_per_rule)
        self._rate = TokenBucket(
            bounds.bytes_per_second, bounds.burst, bounds.burst, clock.monotonic
        )
        self._listed = asyncio.Event()
        self._unlisted: set[str] = set()
        self._unseen: dict[str, asyncio.Event] = {}  # The requests that the watch has yet to show.
        self._full_logged_at = -math.inf
        self._complaints = Complaints()

    @property
    def is_current(self) -> bool:
        return self._listed.is_set() and self.error is None

    async def watch(self) -> NoReturn:
        selector = str(self.name.coverage(DELIVERIES).labels)
        try:
            while True:
                with suppress(ApiError):  # A 404, which `failing` has reported.
                    selection = Selection(DELIVERIES, self.name.namespace, selector)
                    await self._api.list_and_watch(selection, self)
                await asyncio.sleep(_RETRY_AFTER)
        finally:
            self._listed.clear()
            self.error = None
            for name in list(self.entries):
                self._remove(name)

    async def store(self, delivery: Located) -> bool:
        """Returns whether it is new. Raises NotStored."""
        with anyio.move_on_after(_STORE_SECONDS) as storing:
            if self.error is None:
                await self._listed.wait()
            entry = InboxEntry.of(delivery.ref.name, "", delivery.labels)
            if (known := self.entries.get(entry.name)) and known.uid:
                return False
            self._admit(entry)
            is_new = await self._create(entry, delivery)
        if storing.cancelled_caught:
            raise self._cannot_store("the API server did not answer in time")
        # Once the watch shows it, it has shown all that other replicas stored before. So while the
        # watch lags, only the requests in flight can pass the bounds.
        with anyio.CancelScope(deadline=storing.deadline):
            while unseen := self._unseen.get(entry.name):
                await unseen.wait()
        return is_new

    async def delete(self, entry: InboxEntry) -> None:
        """Raises ClusterError."""
        path, body = DELIVERIES.path(self.name.namespace, entry.name), {"uid": entry.uid}
        try:
            await self._api.client.request(
                "DELETE", path, body={"preconditions": body}, sender=DELIVERIES
            )
        except ApiError as error:
            if not (error.status == 409 or error.says_missing(self.name.namespace, entry.name)):
                raise
        if self.entries.get(entry.name) is entry:
            self._remove(entry.name)

    def _admit(self, entry: InboxEntry) -> None:
        bounds = self.bounds
        if not self._listed.is_set():
            raise NotStored("the engine cannot read its inbox")
        # A rule that is paused or failing leaves room for the others.
        for rule in entry.waiting:
            size = self._waiting_size[rule] + entry.size
            if self.waiting[rule] >= bounds.count // 2 or size > bounds.size // 2:
                raise self._full(f"{rule} has half of it waiting")
        if entry.schedule:  # A tick has no sender to try again, and takes next to no room.
            return
        if len(self.entries) >= bounds.count or self.size + entry.size > bounds.size:
            raise self._full("it has reached its bounds")
        # etcd's history has it once for its creation, its deletion and each rule's label.
        cost = entry.size * (2 + len(entry.waiting)) // 3
        if seconds := self._rate.wait(min(cost, bounds.burst)):
            raise NotStored("requests come faster than this replica may store them", seconds)
        self._rate.take(cost)

    async def _create(self, entry: InboxEntry, delivery: Located) -> bool:
        self._put(entry)
        try:
            async with self._workers:
                await retry_reads()(
                    self._api.client.request,
                    "POST",
                    DELIVERIES.path(self.name.namespace),
                    body=delivery.object,
                    metadata_only=True,
                    timeout=_REQUEST_SECONDS,
                    sender=DELIVERIES,
                )
        except BaseException as error:
            if self.entries.get(entry.name) is entry:
                self._remove(entry.name)  # If it has landed, the watch brings it.
            if not isinstance(error, ClusterError):
                raise
            if not (isinstance(error, ApiError) and error.reason == "AlreadyExists"):
                raise self._cannot_store(str(error)) from None
            return False
        if self._complaints.clear(NotStored):
            log(logging.INFO, "deliveries are stored again")
        return True

    def _full(self, why: str) -> NotStored:
        if (now := self._clock.monotonic()) >= self._full_logged_at + _FULL_LOG_SECONDS:
            self._full_logged_at = now
            log(logging.WARNING, "the inbox is full", error=why)
        return NotStored("the inbox is full")

    def _cannot_store(self, why: str) -> NotStored:
        self._complaints.add(NotStored, logging.ERROR, "cannot store a delivery", why)
        return NotStored("the request cannot be stored")

    def _put(self, entry: InboxEntry) -> None:
        self._remove(entry.name)
        self.entries[entry.name] = entry
        self._count(entry, 1)
        if not (entry.uid or entry.schedule):
            self._unseen[entry.name] = asyncio.Event()

    def _remove(self, name: str) -> None:
        if entry := self.entries.pop(name, None):
            self._count(entry, -1)
        if unseen := self._unseen.pop(name, None):
            unseen.set()

    def _count(self, entry: InboxEntry, sign: int) -> None:
        self.size += sign * entry.size
        for rule in entry.waiting:
            self.waiting[rule] += sign
            self._waiting_size[rule] += sign * entry.size
            if not self.waiting[rule]:
                del self.waiting[rule], self._waiting_size[rule]

    # As the reflector's sink.

    def seen(self, snapshot: Snapshot, fresh: bool) -> None:
        entry = InboxEntry.of(snapshot.name, snapshot.uid, snapshot.labels)
        if (old := self.entries.get(entry.name)) and old.uid == entry.uid:
            has_finished = old.waiting and not entry.waiting
            entry = replace(entry, kept_since=self._clock.now() if has_finished else old.kept_since)
        self._unlisted.discard(entry.name)
        self._put(entry)

    def deleted(self, snapshot: Snapshot) -> None:
        self._remove(snapshot.name)
        self._on_deleted(InboxEntry.of(snapshot.name, snapshot.uid, snapshot.labels))

    def list_started(self, rewound: bool) -> None:
        self._unlisted = set(self.entries)

    def list_finished(self) -> None:
        while self._unlisted:
            if entry := self.entries.get(self._unlisted.pop()):
                self._remove(entry.name)
                if entry.uid:  # Or it is being stored.
                    self._on_deleted(entry)
        self._listed.set()

    def failing(self, error: ClusterError) -> None:
        if not (isinstance(error, ApiError) and error.status == 410):
            self.error = error
            self._complaints.add(self, logging.ERROR, "cannot read the inbox", str(error))

    def healthy(self) -> None:
        self.error = None
        if self._complaints.clear(self):
            log(logging.INFO, "the inbox can be read again")

    async def catch_up(self, history: ServerHistory, version: str) -> None:
        """A list shows all that matters."""

    def reached(self, version: str) -> None:
        """No one goes on from this watch."""
