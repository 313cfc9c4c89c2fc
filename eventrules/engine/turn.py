"""One turn of a rule on one object: decides what is due, does it, and says when to come back.

Every way in which work can end is settled here. Taking an object from the queue cancels its timer,
so each turn sets the alarm anew for all that the object still waits for.
"""

import time
from datetime import UTC, datetime

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.alarm import AT_ONCE, Alarm
from eventrules.engine.dry_run import show_firing
from eventrules.engine.occasions import occasions
from eventrules.engine.retry import delay_after
from eventrules.engine.run import Run, Status
from eventrules.engine.tracked import DECIDING, LABELLING, Presence, fingerprint_of
from eventrules.engine.visit import Visit
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import CHECK, FILTER, Outcome
from eventrules.planning.deletion import Removal
from eventrules.planning.firing import Firing, StepKey
from eventrules.planning.matching import Decision, Verdict
from eventrules.planning.scope import Scope, Subject


class Turn:
    """A step that returns False has come to nothing, and leaves the turn to the next event."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._rule, self._tracked, self._work = visit.rule, visit.tracked, visit.work
        self._alarm = Alarm()

    async def take(self) -> float | None:
        """The seconds until the next turn, if that needs no event."""
        if (run := self._work.run) and self._is_outdated(run.firing):
            await run.settle_doubts(self._visit)
            self._tracked.set_run_aside()
        self._notice_changes()
        if self._work.run is None or not await self._advance(self._work.run):
            if self._visit.is_due(DECIDING):
                await self._begin()
            else:
                self._wake_for_retry([DECIDING])
        # A resync waits for work under way, but not for work that is failing.
        if self._tracked.work is None or self._work.failed_on is not None:
            self._wake_for_resync()
        return self._alarm.seconds_left()

    def _is_outdated(self, firing: Firing) -> bool:
        """Its rule has been edited, or its object now comes in another API version."""
        latest = self._tracked.latest
        has_moved = (
            latest is not None and latest.resource.version != firing.watched.resource.version
        )
        return has_moved or firing.rule is not self._rule

    def _notice_changes(self) -> None:
        """Failed work gets a new start when the rule or the object is no longer the same."""
        work, tracked = self._work, self._tracked
        if work.outdated:
            work.troubles.clear()
            work.outdated, work.failed_on, work.refusals = False, None, 0
        if work.failed_on is None or not (tracked.has_moved_on() or tracked.is_resync_due):
            return
        work.failed_on = None
        given_up = [key for key, trouble in work.troubles.items() if trouble.retry_at is None]
        for key in given_up:
            del work.troubles[key]
        if work.run is not None and work.run.firing.subject.event is Event.SYNC:
            work.run = None
        elif given_up:
            tracked.set_run_aside()

    async def _begin(self) -> None:
        tracked, passed = self._tracked, set()
        tracked.overlook_own_removal()
        for occasion in occasions(self._rule, tracked):
            subject = None
            try:
                subject = occasion.subject()
                if await self._decide(subject, occasion.snapshot):
                    return
            except EventrulesError as error:
                subject = subject or occasion.outline()
                await self._visit.fail(DECIDING, error, subject, FILTER, subject.watched.ref)
                self._wait_or_give_up([DECIDING], occasion.event, occasion.snapshot)
                return
            passed.add(occasion.event)
        if passed - {Event.ADD} or (passed and Event.UPDATE not in self._rule.watch.events):
            tracked.said = None  # Whatever was wrong has passed, and is news if it comes again.
        tracked.work = None

    async def _decide(self, subject: Subject, snapshot: Snapshot) -> bool:
        visit, tracked, event = self._visit, self._tracked, subject.event
        lost = visit.is_gone and event is not Event.DELETE
        if lost and not visit.matcher.sends_out:
            return False
        scope = visit.scope(subject)
        decision = await visit.decide(scope)
        is_newest = snapshot is tracked.latest or event is Event.DELETE
        if decision.verdict in (Verdict.FIRE, Verdict.RECORD):
            return await self._fire(scope, decision, snapshot, is_newest)
        is_current = not lost and (is_newest or event is not Event.ADD)
        if decision.verdict is Verdict.REFUSED and is_current:
            await self._refuse(subject, decision.reason, snapshot)
            return True
        if decision.verdict is Verdict.ALREADY_DONE:
            tracked.remembered = tracked.remembered or decision.label
        if event is not Event.ADD:  # Only an ADD is taken up again when the object matches again.
            tracked.drop_unfinished(event)
        if decision.until and event in (Event.ADD, Event.SYNC):
            self._set_timer((decision.until - datetime.now(UTC)).total_seconds())
            tracked.resync_at = None
        elif event is Event.SYNC:
            self._finish_with(event, snapshot)
        return False

    async def _refuse(self, subject: Subject, reason: str, snapshot: Snapshot) -> None:
        visit, work = self._visit, self._work
        work.troubles.pop(DECIDING, None)
        self._tracked.due = None
        if self._tracked.is_news(reason):
            visit.report(CHECK, subject.watched.ref, Outcome.REFUSED, reason)
            work.refusal_recorded = False
        if not work.refusal_recorded:
            work.refusal_recorded = await visit.warn(subject.watched, "CheckFailed", reason)
        work.refusals += 1
        if subject.event is Event.DELETE and work.refusals >= self._rule.retry.attempts:
            self._end(subject.event, snapshot)
        elif not visit.services.once:
            self._alarm.set_in(delay_after(work.refusals, self._rule.retry))

    async def _fire(
        self, scope: Scope, decision: Decision, snapshot: Snapshot, is_newest: bool
    ) -> bool:
        visit, tracked, work, event = self._visit, self._tracked, self._work, scope.subject.event
        if (wait := await visit.check_brake(scope.subject.watched)) is not None:
            self._alarm.set_in(wait)
            return True
        progress = tracked.progress_for(self._rule, event, decision.label, snapshot)
        record_only = decision.verdict is Verdict.RECORD
        firing = await visit.complete(lambda: Firing(scope, progress, record_only=record_only))
        if not (record_only or work.matched):
            work.matched = True
            visit.services.reporter.observer.matched(self._rule.name, event)
        tracked.drop_due_up_to(snapshot)
        if visit.dry_run:
            await show_firing(visit, firing, scope)
            visit.note_label_unwritten()
            return self._conclude(firing, snapshot)
        tracked.drop_unfinished(event)
        work.run = Run(firing, snapshot)
        return await self._advance(work.run, scope if is_newest else None)

    async def _advance(self, run: Run, decided_in: Scope | None = None) -> bool:
        visit, tracked, had_acted = self._visit, self._tracked, run.effects.has_acted
        status = await run.advance(visit, decided_in)
        # From its first action, since a firing that never ends can feed a loop all the same.
        if run.effects.has_acted and not had_acted and not tracked.is_resync_due:
            visit.services.brakes.count_firing(self._rule.name, run.firing.watched)
        if run.firing.removed_watched:
            tracked.removal = Removal(run.base.body(), evicted=run.firing.evicted_watched)
        if status is Status.FINISHED:
            if not self._conclude(run.firing, run.base):
                return False
            tracked.said = None
            return True
        self._work.troubles.pop(DECIDING, None)
        self._work.refusals = 0
        if status is Status.OVERTAKEN:
            tracked.set_run_aside()
            self._work.troubles.clear()
            self._alarm.set_in(AT_ONCE)
        elif status is Status.TROUBLED:
            self._wait_or_give_up(run.waiting_keys(), run.firing.subject.event, run.base)
        elif run.is_untouched:  # Over the limit, whose gate wakes it.
            tracked.set_run_aside()
        return True

    def _conclude(self, firing: Firing, snapshot: Snapshot) -> bool:
        """An ADD that ran no trigger leaves the change to UPDATE."""
        event = firing.subject.event
        has_update = event is Event.ADD and Event.UPDATE in self._rule.watch.events
        if has_update and not firing.progress.done and not firing.next_steps():
            self._work.run = self._work.failed_on = None
            self._work.troubles.pop(LABELLING, None)
            return False
        self._end(event, snapshot)
        return True

    def _wait_or_give_up(self, keys: list[StepKey], event: Event, snapshot: Snapshot) -> None:
        tracked, work = self._tracked, self._work
        will_retry = self._wake_for_retry(keys)
        if not self._visit.never_gives_up(event):
            if not will_retry:
                self._end(event, snapshot, failed=True)
        elif work.is_failing:
            if work.failed_on is None:
                work.failed_on = fingerprint_of(snapshot)
                tracked.restart_resync_clock(self._rule)
            if not will_retry and tracked.has_moved_on():
                self._alarm.set_in(AT_ONCE)  # An earlier turn may have used up its event.

    def _end(self, event: Event, snapshot: Snapshot, *, failed: bool = False) -> None:
        visit, tracked = self._visit, self._tracked
        self._finish_with(event, snapshot)
        tracked.work = None
        if visit.is_gone and event is not Event.DELETE:
            tracked.keep_only_last_body()
        tracked.seen_at = max(tracked.seen_at, time.monotonic())
        behind = tracked.latest is not None and tracked.latest.version != snapshot.version
        # While it ran, an UPDATE may have taken in changes that ADD has not looked at.
        behind |= event is Event.UPDATE and Event.ADD in self._rule.watch.events
        deletion_due = tracked.presence is Presence.DELETED and event is not Event.DELETE
        if deletion_due or (behind and not (failed and visit.services.once)):
            self._alarm.set_in(AT_ONCE)

    def _finish_with(self, event: Event, snapshot: Snapshot) -> None:
        tracked = self._tracked
        tracked.baseline = snapshot
        if event is Event.SYNC:
            tracked.synced = fingerprint_of(snapshot)
            tracked.restart_resync_clock(self._rule)
        elif event is Event.DELETE:
            tracked.latest = tracked.last_body = None

    def _wake_for_retry(self, keys: list[StepKey]) -> bool:
        """Whether any of these is still to be retried."""
        troubles = self._work.troubles
        times = [troubles[key].retry_at for key in keys if key in troubles]
        pending = [at for at in times if at is not None]
        if pending:
            self._alarm.set_at(min(pending))
        return bool(pending)

    def _wake_for_resync(self) -> None:
        if self._tracked.resync_at is not None and self._tracked.latest is not None:
            self._set_timer(self._tracked.resync_at - time.monotonic())

    def _set_timer(self, seconds: float) -> None:
        """Unlike a retry, a timer is only for an object that is there, and not for `--once`."""
        if self._tracked.presence is Presence.PRESENT and not self._visit.services.once:
            self._alarm.set_in(seconds)
