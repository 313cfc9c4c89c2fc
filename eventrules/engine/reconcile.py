"""One object: attempts at what is due, each of which ends in done, later, retry or failed."""

import asyncio
import logging
import math
from typing import NamedTuple

from eventrules.engine.execute import Execution
from eventrules.engine.limits.loop_guard import SECONDS_PER_FIRING
from eventrules.engine.observer import report_loss
from eventrules.engine.results import Done, Failed, Later, Result, Retry, Sleep
from eventrules.engine.task import ObjectTask
from eventrules.kube.diff import changes
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.language.text import digest
from eventrules.log import log
from eventrules.offline.preview import DryRun
from eventrules.planning.actions import FILTER, Report
from eventrules.planning.events.decider import Decider
from eventrules.planning.events.versions import Due
from eventrules.planning.firing import Firing
from eventrules.planning.matcher import Decision, Verdict
from eventrules.planning.scope import Scope, limit_share


class Requeue(NamedTuple):
    is_due: bool  # Something is still to be done. Otherwise `again_in` is a mere timer.
    again_in: float | None = None  # Seconds until the queue is to bring the object back.


class Reconciler:
    """Makes one task's attempts, until its object can do without a task."""

    def __init__(self, task: ObjectTask) -> None:
        self._task = task
        self._state = task.state
        self._due: Due  # The event in hand.
        self._execution: Execution | None = None  # Its firing, once that has started.
        self._refusals, self._filter_failures = task.new_backoff(), task.new_backoff()

    async def run(self) -> Requeue:
        task = self._task
        await task.begin()
        try:
            while not task.must_end:
                match result := await self._attempt():
                    case Done():
                        return await self._finish()
                    case Later(seconds):
                        return await self._postpone(seconds)
                    case Retry(sleep, starts_over, backoff=None):
                        if starts_over:
                            await self._start_over()
                        await task.sleep(sleep)
                    case Retry(backoff=backoff) if backoff and await backoff.sleep(result):
                        pass
                    case Failed() if task.retries_forever(self._due):
                        await self._sleep_until_changed()
                    case Retry() | Failed():
                        await self._give_up(result)
                        return await self._finish(has_given_up=True)
            return await self._postpone(None)
        finally:
            if self._execution:  # It was cancelled. The same process may go on with it later.
                self._execution.suspend()

    # An attempt.

    async def _attempt(self) -> Result:
        """Goes on with the firing that has started, or else tries each event that is due."""
        task, state = self._task, self._state
        if self._execution:
            return await self._try(self._due) or Done()
        now = task.clock.now()
        task.problems.begin_attempt()
        state.begin_attempt(now)
        if dues := state.due(now):
            task.watched_lookups.begin_attempt(dues[0])
        for due in dues:
            self._due = due
            if result := await self._try(due):
                return result
        return Done()

    async def _try(self, due: Due) -> Result | None:
        """Here and below, None means that the event came to nothing, so the next one is tried."""
        task = self._task
        try:
            if self._execution is None:
                decided = await self._decide(due)
                task.problems.remove(FILTER)
                if not isinstance(decided, Execution):
                    return decided
                self._execution = decided
            if not isinstance(result := await self._execution.attempt(), Done):
                return result
            firing, self._execution = self._execution.firing, None
            return None if firing.passes_on else result
        except Exception as error:
            await self._suspend()
            backoff, attempt = self._filter_failures, self._filter_failures.attempt
            failure = await task.report_failure(due, FILTER, FILTER, due.ref, error, attempt)
            return task.retry_after(due, {FILTER: failure}, backoff) if failure else Failed()

    async def _decide(self, due: Due) -> Execution | Result | None:
        task, scope = self._task, self._task.scope(due.subject())
        decider = Decider(self._state, task.matcher, due, scope, debounces=not task.services.once)
        decision = await task.plan(decider.decide)
        if not decision.fires:
            return await self._decline(decider, decision)
        may_loop = not (due.is_timed or task.dry_run)
        if may_loop and (seconds := await _loop_delay(task, scope.subject.watched)):
            return Later(seconds)
        firing = await task.plan(lambda: decider.start_firing(is_preview=task.dry_run))
        if not firing.record_only:
            task.announce(due.event)
        if task.dry_run:
            return await _show_firing(task, due, firing, scope)
        share = "" if firing.record_only else await task.plan(lambda: limit_share(scope))
        return Execution(task, due, firing, scope, share)

    async def _decline(self, decider: Decider, decision: Decision) -> Result | None:
        task, state, due, stays_due = self._task, self._state, self._due, decider.stays_due
        if decision.verdict is Verdict.REFUSED:
            await task.report_refusal(due, decision.reason)
        if decision.lacks_namespace and due.event.is_change:
            why = "the Namespace has gone, so namespaceSelector cannot be tried"
            report_loss(task.services.observer, task.rule.name, 1, why)
        decider.decline(task.clock.now())
        if not stays_due:
            task.services.observer.dismissed(task.matcher, decider.scope, decision)
            return None
        if decision.until:  # A debounce.
            return Later((decision.until - decider.scope.now).total_seconds())
        if task.services.once:
            return Failed()
        self._filter_failures = task.new_backoff()
        return Retry(
            Sleep(until=lambda: state.is_outdated(due) or state.has_lookup_news),
            backoff=self._refusals,
            retry_until=-math.inf if due.event is Event.DELETE else math.inf,
        )

    # What follows from its result.

    async def _finish(self, *, has_given_up: bool = False) -> Requeue:
        task, state, taken = self._task, self._state, self._task.taken_fields
        await taken.release()
        # It keeps trying, but holds up no event: the task for that one looks at the object again.
        while taken and not (task.must_end or state.is_due(task.clock.now())):
            await task.sleep(Sleep(taken.due_at - task.clock.monotonic()))
            await taken.release()
        if not (task.services.once and has_given_up) and state.is_due(task.clock.now()):
            return Requeue(is_due=True, again_in=0.0)  # News came meanwhile.
        return Requeue(is_due=False, again_in=None if task.services.once else self._timer())

    async def _postpone(self, seconds: float | None) -> Requeue:
        await self._suspend()
        await self._task.taken_fields.release()
        return Requeue(is_due=True, again_in=seconds or self._task.seconds_to_tick())

    async def _sleep_until_changed(self) -> None:
        """A permanent failure gets one attempt for each version, and at each resync."""
        state, failed_on = self._state, (self._execution or self._due).version
        await self._start_over()
        state.fail(self._due, self._task.clock.now())
        seconds = math.inf if (timer := self._timer()) is None else timer
        await self._task.sleep(
            Sleep(seconds, until=lambda: not state.is_present or state.has_news_since(failed_on))
        )

    async def _give_up(self, result: Retry | Failed) -> None:
        task, ended = self._task, self._execution or self._due
        await self._suspend()
        if isinstance(result, Retry) and result.loss:
            report_loss(task.services.observer, task.rule.name, 1, result.loss)
        self._state.end(self._due, ended.version, task.clock.now())

    async def _start_over(self) -> None:
        self._refusals, self._filter_failures = self._task.new_backoff(), self._task.new_backoff()
        await self._suspend()

    async def _suspend(self) -> None:
        """Leaves a firing's progress in the state, with the writes that lost their reply."""
        if execution := self._execution:
            await execution.find_landed_writes()
            self._execution = None
            execution.suspend()

    def _timer(self) -> float | None:
        wake_at = self._state.wake_at
        return None if wake_at is None else (wake_at - self._task.clock.now()).total_seconds()


async def _loop_delay(task: ObjectTask, watched: Located) -> float:
    """The seconds for which the loop guard holds the rule back. The first wait is reported."""
    guard, name = task.services.loop_guard, task.rule.name
    if (seconds := guard.wait(name, watched)) and guard.note_slowed(name, watched):
        reason = (
            "it keeps firing on this object, or on objects that it causes to be made:"
            f" now once in {SECONDS_PER_FIRING:g} s"
        )
        log(logging.WARNING, "rule slowed down", rule=name, object=watched.ref, reason=reason)
        task.services.observer.slowed(name)
        await task.services.recorder.warn(watched, name, "RuleSlowed", reason)
    return seconds


async def _show_firing(task: ObjectTask, due: Due, firing: Firing, scope: Scope) -> Done | None:
    state, dry_run = task.state, DryRun(task.state, firing, scope)
    while await task.plan(dry_run.advance):
        await asyncio.sleep(0)  # Many items would stall other rules.
    reports = dry_run.preview.reports
    if failed := dry_run.preview.is_blocked:
        state.end(due, due.version, task.clock.now())  # It did nothing, so it keeps no progress.
    else:
        state.finish_firing(due, firing, due.version, task.clock.now())
    # Since nothing is written, a SYNC or a failure would say the same at every change.
    if failed or due.event is Event.SYNC:
        shown = digest([_essentials(report) for report in reports])
        reports = [] if state.has_reported(shown) else reports
        state.remember_report(shown)
    for report in reports:
        task.show(report)
    return None if firing.passes_on and not failed else Done()


def _essentials(report: Report) -> list[object]:
    changed = [[list(path), new] for path, _, new in changes(report.before, report.after)]
    return [report.trigger, list(report.target), report.outcome.value, report.message, changed]
