"""What the task that works on one object has at hand: lookups, reports, and a way to sleep."""

import math
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import Failure, InternalError, reportable
from eventrules.engine.limits.rate_limit import RateLimit
from eventrules.engine.lookups.reads import LookupSession
from eventrules.engine.lookups.subscriptions import Subscriptions, WatchedLookups
from eventrules.engine.observer import report_loss
from eventrules.engine.ownership import TakenFields, holds_fields
from eventrules.engine.queue import Lane, WorkQueue
from eventrules.engine.results import Interrupted, Retryable
from eventrules.engine.routing import Holders
from eventrules.engine.services import Services
from eventrules.engine.writes.warning_events import Problems
from eventrules.kube.objects import Located, Ref
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import CHECK, FILTER, OWNERSHIP, Outcome, Report
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import Due, Version, identified, located
from eventrules.planning.matcher import Matcher
from eventrules.planning.ownership import own_patches
from eventrules.planning.scope import Scope, Subject

# Tries that hang would take minutes to use up their attempts, so they are reported sooner.
_TIMEOUTS_UNTIL_REPORT = 2
# However busy an object is, its changes bring no more than one early retry in this time.
_EARLY_RETRY_SECONDS = 1.0


class ControllerContext(NamedTuple):
    """What a task shares with the others of its controller."""

    matcher: Matcher
    queue: WorkQueue
    limit: RateLimit
    subscriptions: Subscriptions
    holders: Holders[Any]


class ObjectTask:
    def __init__(
        self, services: Services, place: ControllerContext, state: ObjectState, seen_at: float
    ) -> None:
        matcher, queue, limit, subscriptions, holders = place
        self.services = services
        self.clock = services.clock
        self.matcher = matcher
        self.rule = matcher.rule
        self.state = state
        self.limit = limit
        self.dry_run = services.settings.only_reports(self.rule)
        self.problems = Problems(None if self.dry_run else services.recorder, self.rule.name)
        self.taken_fields = TakenFields(services, self.rule, self.problems, self._release_failed)
        self.watched_lookups = WatchedLookups(subscriptions, state)
        self.lookups = self._new_session(self.clock.monotonic() if matcher.removes else seen_at)
        self.is_interrupted = False  # It ends instead of sleeping.
        self.is_halted = False  # It also ends instead of starting an action.
        self._queue = queue
        self._holders = holders
        self._seen_at = seen_at
        self._is_announced = limit.has_waited(state.uid)
        self._timeouts = 0
        self._failing_since: float | None = None
        self._why_lost = ""

    def close(self) -> None:
        self.lookups.close()
        self.services.patient_deleted.discard(self)

    def scope(self, subject: Subject, now: datetime | None = None) -> Scope:
        only = self.services.settings.namespaces
        return Scope(self.rule, subject, self.lookups.facts, now or self.clock.now(), only)

    def read_afresh(self, *, hurry: bool = False) -> None:
        self.lookups.close()
        if hurry:  # A write has met a newer version than the one that was looked up.
            self.watched_lookups.bypass()
        self.lookups = self._new_session(self.clock.monotonic(), hurry=hurry)

    def interrupt(self) -> None:
        self.is_interrupted = True
        self.watched_lookups.bypass()  # The caches may now be those of another rule.

    def _new_session(self, since: float, *, hurry: bool = False) -> LookupSession:
        lookups, watched = self.services.lookups, self.watched_lookups
        return lookups.session(self.rule.name, since, hurry=hurry, watched=watched)

    @property
    def is_stopping(self) -> bool:
        return self._queue.is_closed

    def is_only_user(self) -> bool:
        """Whether no other event, lookup or rule has the object in mind."""
        holders = self._holders.by_uid.get(self.state.uid, ())
        return len(self.rule.watch.events) == len(holders) == 1 and not self.matcher.follows

    def is_endless(self, due: Due) -> bool:
        """ADD, SYNC and SCHEDULE are never given up, as long as the object is there."""
        return not (due.event.is_change or self.services.once or self.state.is_gone)

    # Reports.

    def announce(self, event: Event) -> None:
        if not self._is_announced:
            self._is_announced = True
            self.services.observer.matched(self.rule.name, event)

    def report(self, trigger: str, target: Ref, outcome: Outcome, message: str = "") -> None:
        self.show(Report(self.rule.name, trigger, target, outcome, message))

    def show(self, report: Report) -> None:
        self.services.observer.reported(report, self.clock.monotonic() - self._seen_at)

    async def refuse(self, due: Due, reason: str) -> None:
        about = identified(due.version)
        self.problems.remove(FILTER)
        if is_news := not self.state.has_reported(reason):
            self.state.reported(reason)
            self.report(CHECK, about.ref, Outcome.REFUSED, reason)
        await self.problems.add(CHECK, about, "CheckFailed", reason, is_news=is_news)

    async def report_failure(
        self, due: Due, key: Hashable, trigger: str, target: Ref, error: Exception, attempt: int
    ) -> Failure | None:
        """Reports a failed try, unless the next may well succeed. Returns it if it is transient."""
        error = reportable(error)
        text, known = f"{trigger} failed: {error}", self.problems.message_for(key)
        transient = error if isinstance(error, Failure) and error.transient else None
        if transient:
            self._timeouts += transient.timed_out
            hangs = self._timeouts >= _TIMEOUTS_UNTIL_REPORT and not self.services.once
            attempt = max(attempt, self.problems.count_try(key))  # Firings may have started anew.
            is_lasting = attempt >= self.rule.retry.attempts or known or hangs
            if not (is_lasting or isinstance(error, InternalError)):
                return transient
            is_news = text != known
        else:  # A refused request is news each time. A rule that cannot be planned says so once.
            is_news = isinstance(error, Failure) or not self.state.has_reported(text)
            self.state.reported(text)
        if is_news:
            self.report(trigger, target, Outcome.FAILED, str(error))
        await self.problems.add(key, identified(due.version), "RuleFailed", text, is_news=is_news)
        return transient

    async def _release_failed(
        self, key: Hashable, target: Located, error: Exception, attempt: int
    ) -> bool:
        about = self.state.last_known or Snapshot.of_body(target.object, target.resource)
        due = Due(Event.SYNC, about)
        may_pass = await self.report_failure(due, key, OWNERSHIP, target.ref, error, attempt)
        return may_pass is not None and not (self.services.once and key in self.problems)

    def retryable(self, due: Due, version: Version, failures: dict[Hashable, Failure]) -> Retryable:
        retryable = Retryable(due, version, endless=self.is_endless(due))
        retryable.retry_after = max(each.retry_after for each in failures.values())
        retryable.is_reported = all(key in self.problems for key in failures)
        if due.event.is_change and not self.services.once:
            retryable.is_patient = bool(self.rule.retry.patience) and self._keeps_patience()
        return retryable

    def _keeps_patience(self) -> bool:
        now, patient = self.clock.monotonic(), self.services.patient_deleted
        most = self.services.settings.max_waiting_deletions
        self._failing_since = self._failing_since or now
        if self.state.is_gone and len(patient) < most:
            patient.add(self)
        if now - self._failing_since >= self.rule.retry.patience:
            self._why_lost = "it kept failing for an hour"
        elif self.state.is_gone and self not in patient:
            self._why_lost = f"it failed while {most:,} others waited for a retry"
        else:
            self._why_lost = ""
        return not self._why_lost

    def report_if_lost(self) -> None:
        """The event is given up. A permanent failure, or the rule's own `attempts`, is no loss."""
        if self._why_lost:
            report_loss(self.services.observer, self.rule.name, 1, self._why_lost)

    # Sleeping.

    def seconds_to_tick(self) -> float | None:
        """No wait lasts past the rule's next tick, whose deadline could pass meanwhile."""
        if (schedule := self.rule.watch.schedule) is None or self.services.once:
            return None
        now = self.clock.now()
        return (schedule.ticks(now).next - now).total_seconds()

    async def begin(self) -> None:
        """Raises Interrupted if the rule is edited or stopped before the task has its turn."""
        was_interrupted = self.is_interrupted
        await self.services.pacer.admit()
        if self.is_interrupted and not was_interrupted:
            raise Interrupted
        if (latest := self.state.latest) and not self.dry_run and holds_fields(self.rule, latest):
            self.taken_fields.add(located(latest), own_patches(self.rule))

    async def sleep_before_retry(self, seconds: float, retryable: Retryable) -> None:
        """A change may mend an ADD or a SYNC, so it brings the retry forward."""
        state = self.state
        latest, presence, lookups = state.latest, state.presence, state.lookup_changes

        def has_changed() -> bool:
            is_edited = state.lookup_changes != lookups or bool(
                latest and state.differs_from(latest)
            )
            return (retryable.endless and is_edited) or state.presence is not presence

        at_least = max(retryable.retry_after, _EARLY_RETRY_SECONDS)
        lane = Lane.BACKLOG if retryable.is_reported else Lane.RETRY
        await self.sleep(seconds, has_changed, at_least, lane)

    async def sleep(
        self,
        seconds: float = math.inf,
        until: Callable[[], bool] | None = None,
        at_least: float = 0.0,
        lane: Lane = Lane.BACKLOG,
    ) -> None:
        """Frees the worker for `seconds`, or `until` something holds. Raises Interrupted."""
        self.problems.end_attempt()
        self.lookups.close()
        began, seconds = self.clock.monotonic(), min(seconds, self.seconds_to_tick() or math.inf)
        has_slept = False
        while not self.is_interrupted:
            now = self.clock.monotonic()
            wake_at = began + (min(at_least, seconds) if until and until() else seconds)
            if has_slept and now >= wake_at:
                self.read_afresh()
                return
            if now >= self.problems.renew_at:
                await self.problems.renew()
                continue
            if now >= self.taken_fields.due_at:
                await self.taken_fields.give_up()
                continue
            wake_at = min(wake_at, self.problems.renew_at, self.taken_fields.due_at)
            await self._queue.sleep(self.state.uid, wake_at - now, lane)
            await self.services.pacer.admit()
            has_slept = True
        raise Interrupted
