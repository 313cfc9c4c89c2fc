"""What one turn on one object works with: its rule, fresh facts, and the way to fail."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeVar

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.brakes import SECONDS_PER_FIRING
from eventrules.engine.limits import Gate
from eventrules.engine.log import log
from eventrules.engine.retry import Failure, Trouble, delay_after
from eventrules.engine.services import Services
from eventrules.engine.tracked import Presence, Tracked, Work
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import Outcome, Report
from eventrules.planning.facts import Facts
from eventrules.planning.firing import StepKey
from eventrules.planning.matching import Decision, Matcher
from eventrules.planning.notices import is_event
from eventrules.planning.objects import Located, Ref
from eventrules.planning.scope import Scope, Subject

T = TypeVar("T")

_NO_VALUE_DONE = "no-value"  # Like the label of a `oncePer` value, but equal to none.


class Visit:
    def __init__(self, services: Services, matcher: Matcher, gate: Gate, tracked: Tracked) -> None:
        self.services = services
        self.matcher = matcher
        self.rule = matcher.rule
        self.gate = gate
        self.tracked = tracked
        self.dry_run = services.settings.dry_run or self.rule.dry_run
        is_first = tracked.work is None
        self.work = tracked.work = tracked.work or Work()
        self._facts = Facts()
        self._hurry = False
        self._since = tracked.seen_at if is_first and not matcher.removes else time.monotonic()

    @property
    def is_gone(self) -> bool:
        return self.work.vanished or self.tracked.presence is Presence.DELETED

    def scope(self, subject: Subject, now: datetime | None = None) -> Scope:
        return Scope(self.rule, subject, self._facts, now or datetime.now(UTC))

    def distrust_facts(self) -> None:
        self._facts, self._since, self._hurry = Facts(), time.monotonic(), True

    async def complete(self, plan: Callable[[], T]) -> T:
        """The result of some planning, with whatever lookups it needs."""
        return await self.services.lookups.complete(
            plan, self._facts, self._since, hurry=self._hurry
        )

    async def decide(self, scope: Scope) -> Decision:
        tracked = self.tracked
        if self.rule.once_per and tracked.unfinished and tracked.unfinished.event is Event.ADD:
            self._weigh_unfinished(tracked.unfinished.progress.label)
        return await self.complete(
            lambda: self.matcher.decide(scope, tracked.remembered, stale=tracked.stale_label)
        )

    def _weigh_unfinished(self, label: str | None) -> None:
        """Half a firing undoes the last whole one, so that value must fire if it returns."""
        tracked = self.tracked
        recorded = tracked.latest and self.matcher.recorded(tracked.uid, tracked.latest.labels)
        if recorded == label and label != tracked.stale_label:  # Its last write did land.
            tracked.remembered, tracked.unfinished = label, None
        else:
            tracked.remembered = _NO_VALUE_DONE
            self.note_label_unwritten()

    def note_label_unwritten(self) -> None:
        """From now on, what is remembered counts, and not the label that the object still has."""
        tracked = self.tracked
        if tracked.latest and tracked.remembered:
            label = self.matcher.recorded(tracked.uid, tracked.latest.labels)
            tracked.stale_label = None if label == tracked.remembered else label

    async def check_brake(self, watched: Located) -> float | None:
        """The seconds until the rule may fire on this object again, or None if it may now."""
        name = self.rule.name
        brake = self.services.brakes.engaged(name, watched)
        if brake is None or self.tracked.is_resync_due:
            return None
        if not brake.reported:
            brake.reported = True
            reason = (
                "it keeps firing on this object, or on objects that it causes to be made:"
                f" now once in {SECONDS_PER_FIRING:g} s"
            )
            log(logging.WARNING, "rule slowed down", rule=name, object=watched.ref, reason=reason)
            self.services.reporter.observer.slowed(name)
            await self.warn(watched, "RuleSlowed", reason)
        return brake.bucket.wait()

    async def reread(self, watched: Located) -> None:
        """Gets the object itself, where the watch cannot be waited for."""
        live = await self.services.writer.reread(watched)
        self.work.must_reread = False
        if live is None:
            self.work.vanished = True
        else:
            self.tracked.offer(Snapshot.of_body(live.object, live.resource))

    def report(
        self, trigger: str, target: Ref, outcome: Outcome, message: str = "", loss: str = ""
    ) -> None:
        report = Report(self.rule.name, trigger, target, outcome, message, loss=loss)
        self.services.reporter.report(report, self.tracked.seen_at)

    async def warn(self, about: Located, reason: str, message: str) -> bool:
        # An Event about an Event could match the same rule, and fail in its turn.
        if self.dry_run or is_event(about.resource):
            return True
        return await self.services.reporter.warn_on(about, self.rule.name, reason, message)

    def trouble(self, key: StepKey) -> Trouble:
        return self.work.troubles.setdefault(key, Trouble())

    def is_due(self, key: StepKey) -> bool:
        trouble = self.work.troubles.get(key)
        return trouble is None or (
            trouble.retry_at is not None and trouble.retry_at <= time.monotonic()
        )

    def never_gives_up(self, event: Event) -> bool:
        return event in (Event.ADD, Event.SYNC) and not self.services.once and not self.is_gone

    async def fail(
        self, key: StepKey, error: EventrulesError, subject: Subject, trigger: str, target: Ref
    ) -> None:
        """Counts a failure, sets the time of the next try, and reports it when that is due."""
        trouble, retry = self.trouble(key), self.rule.retry
        trouble.failures += 1
        trouble.retry_at = None
        if isinstance(error, Failure) and error.transient:
            if trouble.failures < retry.attempts:
                wait = max(delay_after(trouble.failures, retry), error.retry_after)
                trouble.retry_at = time.monotonic() + wait
                return
            if self.never_gives_up(subject.event):
                trouble.retry_at = time.monotonic() + max(retry.max_delay, error.retry_after)
        message = str(error)
        # A refused request is news each time; a rule that cannot be planned says so once.
        is_news = isinstance(error, Failure) or self.tracked.is_news(message)
        if message != trouble.reported:
            trouble.reported, trouble.event_recorded = message, not is_news
            if is_news:
                self.report(trigger, target, Outcome.FAILED, message)
        if not trouble.event_recorded:
            text = f"{trigger} failed: {message}"
            trouble.event_recorded = await self.warn(subject.watched, "RuleFailed", text)
