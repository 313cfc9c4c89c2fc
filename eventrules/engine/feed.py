"""One list and watch, handed on to the rules that share it."""

import logging
from collections.abc import Callable

import anyio
import tenacity

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError, ClusterError, CredentialsError
from eventrules.cluster.outline import OutlineDecoder
from eventrules.cluster.reads import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.watch import WatchPolicy, follow, list_once
from eventrules.engine.log import Complaints, log
from eventrules.engine.observer import Observer
from eventrules.engine.retry import backoff
from eventrules.engine.routing import Routes
from eventrules.engine.tracker import Holders, Sighting, Tracker
from eventrules.language.rules.rule import Retry

_PROGRESS_STEP = 100


class Feed:
    def __init__(
        self,
        selection: Selection,
        trackers: tuple[Tracker, ...],
        holders: Holders,
        observer: Observer,
        complaints: Complaints,
        on_change: Callable[[], None],
    ) -> None:
        self.selection = selection
        self.trackers = trackers
        self.matchers = [tracker.matcher for tracker in trackers]
        self.has_listed = False
        self.error: ClusterError | None = None
        self.cancel_scope = anyio.CancelScope()
        self._members = frozenset(trackers)
        self._routes = Routes(trackers)
        self._decoder = OutlineDecoder(path for each in self.matchers for path in each.keys_read)
        self._holders = holders
        self._observer = observer
        self._complaints = complaints
        self._on_change = on_change
        self._selected = bool(selection.labels or selection.fields)
        self._listing = object()
        self._count = 0
        self._names = {"resource": selection.resource, "namespace": selection.namespace or "*"}

    def fails_with(self, status: int) -> bool:
        return isinstance(self.error, ApiError) and self.error.status == status

    async def follow(self, client: Client, policy: WatchPolicy) -> None:
        """Ends when cancelled, or when the resource is no longer served."""
        where = self.selection
        with self.cancel_scope:
            try:
                await follow(
                    client,
                    where.resource,
                    self,
                    namespace=where.namespace,
                    labels=where.labels,
                    fields=where.fields,
                    policy=policy,
                )
            except ApiError as error:
                self.failing(error)
        self._complaints.clear(self)

    async def list_once(self, client: Client) -> None:
        where = self.selection
        try:
            await patiently()(
                list_once,
                client,
                where.resource,
                self,
                namespace=where.namespace,
                labels=where.labels,
                fields=where.fields,
            )
        except ClusterError as error:
            self.failing(error)

    def list_started(self, rewound: bool) -> None:
        self._listing, self._count = object(), 0
        for tracker in self.trackers if rewound else ():
            tracker.forget_versions(self.selection.namespace)

    def seen(self, snapshot: Snapshot, fresh: bool) -> None:
        if not fresh:
            self._count += 1
            if not self._count % _PROGRESS_STEP:
                self._observer.listed(_PROGRESS_STEP)
        if trackers := self._interested(snapshot):
            sighting = Sighting(snapshot, fresh, self._listing, self._decoder)
            for tracker in trackers:
                tracker.seen(sighting)

    def deleted(self, snapshot: Snapshot) -> None:
        for tracker in self._interested(snapshot):
            tracker.deleted(snapshot, selected=self._selected)

    def list_finished(self) -> None:
        self._observer.list_finished()
        for tracker in self.trackers:
            tracker.sweep(self.selection.namespace, self._listing, selected=self._selected)
        log(
            logging.DEBUG if self.has_listed else logging.INFO,
            "listed",
            **self._names,
            objects=self._count,
        )
        self.has_listed = True
        self._on_change()

    def failing(self, error: ClusterError) -> None:
        if isinstance(error, ApiError) and error.status == 410:
            log(logging.DEBUG, "the watch has expired, and starts anew", **self._names)
            return
        self.error = error
        self._complaints.add(self, logging.ERROR, "cannot list or watch", str(error), **self._names)
        self._on_change()

    def healthy(self) -> None:
        self.error = None
        if self._complaints.clear(self):
            log(logging.INFO, "watching again", **self._names)
        self._on_change()

    def _interested(self, snapshot: Snapshot) -> list[Tracker]:
        trackers = self._routes.candidates(snapshot)
        if holders := self._holders.get(snapshot.uid):
            trackers += (holder for holder in holders if holder in self._members)
        return list(dict.fromkeys(trackers)) if len(trackers) > 1 else trackers


def patiently() -> tenacity.AsyncRetrying:
    """For the reads of a run that must end: a few tries, unless the answer is a plain no."""
    retry = Retry()
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(retry.attempts)
        | tenacity.stop_after_delay(retry.max_delay),
        wait=lambda state: max(backoff(retry)(state), _retry_after(state)),
        reraise=True,
    )


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in (410, 429) or error.status >= 500
    return isinstance(error, ClusterError) and not isinstance(error, CredentialsError)


def _retry_after(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    return (error.retry_after or 0.0) if isinstance(error, ApiError) else 0.0
