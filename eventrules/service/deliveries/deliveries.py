"""A replica's work on deliveries, apart from handling them, which the engine does."""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

import anyio
from anyio.abc import TaskGroup

from eventrules.cluster.api import ApiServer
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.engine.observer import Observer, report_loss
from eventrules.engine.settings import Settings
from eventrules.kube.objects import Located, Ref
from eventrules.language.rules.rule import Event, Rule, Schedule
from eventrules.log import Complaints
from eventrules.planning.deliveries import DELIVERIES
from eventrules.service.deliveries.cleanup import latest_ticks, to_delete
from eventrules.service.deliveries.inbox import Inbox, InboxBounds, InboxEntry
from eventrules.service.deliveries.preview import show_delivery
from eventrules.service.deliveries.ticks import Ticker

_LOOK_SECONDS = 1.0
_DELETIONS_AT_ONCE = 4
_DELETED = "someone else deleted the delivery"
_NO_INBOX = "their deliveries were waiting when the last rule that uses the inbox went"
_NO_RULE = "the delivery has waited for an hour, and the rule is missing or a dry run"


class Deliveries:
    """Each replica watches the inbox while a rule needs it. The leader adds ticks, and deletes."""

    def __init__(
        self, api: ApiServer, settings: Settings, observer: Observer, bounds: InboxBounds
    ) -> None:
        self.settings = settings
        name = settings.inbox
        self.inbox = Inbox(api, name, bounds, settings, self._on_deleted) if name else None
        self.rules: Sequence[Rule] = ()  # Those with no object.
        self.paused: frozenset[str] = frozenset()
        self.answers: Counter[int] = Counter()  # To requests, by status.
        self.expired = 0  # Deliveries that this process gave up, for want of their rule.
        self._api = api
        self._observer = observer
        self.ticker = Ticker(settings, observer, self.show)
        self._is_leading = False
        self._rules_changed = asyncio.Event()
        self._complaints = Complaints()

    @property
    def is_starting(self) -> bool:
        """A request would have to wait for a list of the inbox, which is not failing."""
        inbox, is_needed = self.inbox, Event.REQUEST.value in self.handled.values()
        return inbox is not None and is_needed and not (inbox.is_current or inbox.error)

    def set_rules(self, rules: Sequence[Rule]) -> None:
        self.rules = [rule for rule in rules if rule.watch.is_delivered]
        self._rules_changed.set()

    async def show(self, rule: Rule, delivery: Located) -> None:
        await show_delivery(rule, delivery, self._api, self.settings, self._observer)

    async def watch(self) -> None:
        """After the last rule has gone, it goes on until the leader has emptied the inbox."""
        while inbox := self.inbox:
            while not self.handled:
                self._rules_changed.clear()
                await self._rules_changed.wait()
            async with anyio.create_task_group() as watching:
                watching.start_soon(inbox.watch)
                while self.handled or (inbox.entries and not _is_forbidden(inbox.error)):
                    await asyncio.sleep(_LOOK_SECONDS)
                if self._is_leading:
                    self.report_leftovers(inbox.waiting)
                watching.cancel_scope.cancel()

    async def lead(self) -> None:
        self._is_leading = True
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_ticking, tasks)
                if self.inbox:
                    tasks.start_soon(self._keep_cleaning, self.inbox)
        finally:
            self._is_leading = False

    def report_leftovers(self, waiting: Mapping[str, int]) -> None:
        """With no rule that needs the inbox, the engine has no permission to wait for them."""
        if not self.handled:
            for rule, count in waiting.items():
                self.expired += count
                report_loss(self._observer, rule, count, _NO_INBOX)

    @property
    def handled(self) -> dict[str, str]:
        """The event of each rule that acts."""
        acting = (rule for rule in self.rules if not self.settings.only_reports(rule))
        return {rule.name: rule.watch.level_event.value for rule in acting}

    def _schedules(self) -> list[tuple[Rule, Schedule]]:
        return [(r, r.watch.source) for r in self.rules if isinstance(r.watch.source, Schedule)]

    async def _keep_ticking(self, previews: TaskGroup) -> NoReturn:
        """A preview may wait long for a lookup, so no tick waits for it."""
        while True:
            inbox = self.inbox if self.inbox and self.inbox.is_current else None
            schedules, now = self._schedules(), self.settings.clock.now()
            latest = latest_ticks(inbox.entries.values(), now) if inbox and schedules else {}
            async with anyio.create_task_group() as tasks:
                for rule, schedule in schedules:
                    is_paused, last = rule.name in self.paused, latest.get(rule.name)
                    if not self.settings.only_reports(rule):
                        if inbox:
                            tasks.start_soon(
                                self.ticker.store, rule, schedule, inbox, last, is_paused
                            )
                    elif not is_paused:
                        previews.start_soon(self.ticker.show, rule, schedule)
            # Ticks fall on whole seconds.
            await asyncio.sleep(_LOOK_SECONDS - self.settings.clock.now().microsecond / 1e6)

    async def _keep_cleaning(self, inbox: Inbox) -> NoReturn:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if not inbox.is_current:
                continue
            chosen = to_delete(
                inbox.entries.values(),
                inbox.bounds,
                handled=self.handled,
                scheduled={rule.name for rule, _ in self._schedules()},
                now=self.settings.clock.now(),
            )
            async with anyio.create_task_group() as tasks:
                for start in range(min(_DELETIONS_AT_ONCE, len(chosen))):
                    tasks.start_soon(self._delete, inbox, chosen[start::_DELETIONS_AT_ONCE])

    async def _delete(self, inbox: Inbox, entries: Sequence[InboxEntry]) -> None:
        for entry in entries:
            try:
                await inbox.delete(entry)
            except ClusterError as error:
                self._complaints.add(self, logging.ERROR, "cannot delete a delivery", str(error))
                return
            self._complaints.clear(self)
            self.expired += bool(entry.waiting)
            self._report(entry, entry.waiting, _NO_RULE)

    def _on_deleted(self, entry: InboxEntry) -> None:
        """The leader itself deletes none that waits for a rule that acts."""
        if self._is_leading:
            self._report(entry, dict(entry.waiting.items() & self.handled.items()), _DELETED)

    def _report(self, entry: InboxEntry, rules: Iterable[str], reason: str) -> None:
        assert self.inbox
        ref = Ref(DELIVERIES.api_version, DELIVERIES.kind, self.inbox.name.namespace, entry.name)
        for rule in rules:
            report_loss(self._observer, rule, 1, reason, object=ref, uid=entry.uid)


def _is_forbidden(error: ClusterError | None) -> bool:
    """The permission goes with the last rule that needs it."""
    return isinstance(error, ApiError) and error.status == 403
