"""Turns the ticks of schedules with no object into deliveries.

A rule's latest stored tick says how far its schedule has got. So a tick that cannot fire is stored
too, for no rule, and its loss is reported once.
"""

from collections.abc import Awaitable, Callable, Iterator
from datetime import datetime
from itertools import islice

from eventrules.engine.observer import Observer, report_loss
from eventrules.engine.settings import Settings
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Rule, Schedule
from eventrules.language.time.formats import format_timestamp
from eventrules.offline.deliveries import previewed_tick
from eventrules.planning.deliveries import cron_digest, tick_delivery
from eventrules.service.deliveries.inbox import Inbox, InboxEntry, NotStored

_MOST_COUNTED = 1000  # Of missed ticks.

ShowDelivery = Callable[[Rule, Located], Awaitable[None]]


class Ticker:
    """Only the leader calls it."""

    def __init__(self, settings: Settings, observer: Observer, show: ShowDelivery) -> None:
        self._clock = settings.clock
        self._observer = observer
        self._show = show
        self.unstored: set[str] = set()  # The rules whose latest tick could not be stored.
        # By rule, the last tick that was reported as missed, landed unseen, or passed in a dry run.
        self._accounted: dict[str, datetime] = {}
        # By rule, the last tick that was sent in time. It may have landed with no reply.
        self._offered: dict[str, datetime] = {}

    async def show(self, rule: Rule, schedule: Schedule) -> None:
        now = self._clock.now()
        tick, shown = schedule.ticks(now).latest, self._accounted.get(rule.name)
        self._accounted[rule.name] = tick
        if tick != shown and (delivery := previewed_tick(rule, now)):
            await self._show(rule, delivery)

    async def store(
        self, rule: Rule, schedule: Schedule, inbox: Inbox, last: InboxEntry | None, is_paused: bool
    ) -> None:
        """`last`: the rule's latest tick in the inbox."""
        now = self._clock.now()
        tick, is_open = schedule.ticks(now).latest, schedule.open_tick(now) is not None
        if (last and tick <= last.time) or (is_paused and is_open):
            self.unstored.discard(rule.name)
            return
        earlier = self._offered.get(rule.name)
        if is_open:
            self._offered[rule.name] = tick
        is_new = False
        try:
            if earlier and (since := self._since(rule, schedule, last)) and since < earlier < tick:
                await self._settle(rule, inbox, earlier)
            is_new = await inbox.store(tick_delivery(inbox.name, rule, tick, is_wanted=is_open))
        except NotStored:  # It was logged, and is tried again.
            self.unstored.add(rule.name)
        finally:  # A tick can land with no reply, and no one would then report those before it.
            if since := self._since(rule, schedule, last):
                ticks = islice(_ticks_between(schedule, since, tick), _MOST_COUNTED)
                may_fire = is_open or (self._offered.get(rule.name) == tick and not is_new)
                self._report(rule, [each for each in ticks if each != tick or not may_fire])

    def _since(self, rule: Rule, schedule: Schedule, last: InboxEntry | None) -> datetime | None:
        """The tick up to which all are accounted for. None for a new rule or a new cron line."""
        if last is None or last.cron != cron_digest(schedule):
            return None
        return max(last.time, self._accounted.get(rule.name, last.time))

    async def _settle(self, rule: Rule, inbox: Inbox, tick: datetime) -> None:
        """Storing it again shows whether it has landed unseen, and keeps it from landing later."""
        if not await inbox.store(tick_delivery(inbox.name, rule, tick, is_wanted=False)):
            self._accounted[rule.name] = tick

    def _report(self, rule: Rule, missed: list[datetime]) -> None:
        if missed:
            self._accounted[rule.name] = missed[-1]
            first = format_timestamp(missed[0])
            ticks = f"the ticks from {first} were" if missed[1:] else f"the tick of {first} was"
            report_loss(self._observer, rule.name, len(missed), f"{ticks} missed")


def _ticks_between(schedule: Schedule, after: datetime, last: datetime) -> Iterator[datetime]:
    while (after := schedule.ticks(after).next) <= last:
        yield after
