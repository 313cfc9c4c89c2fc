"""One object: what is due, does the rule fire, and then done, later, retry or failed.

`reconcile` calls `_try_due`, with retries. That asks `_decide` about each event that is due, and
runs the firing that it returns. `retry_on(X, f, …)` calls `f` again, after a sleep, when it raises
X. Work that stops short raises one of these:

    Later       The task ends, and the object waits in the queue: for a new rule (Interrupted),
                for the rule's limit (OverLimit), or for some seconds.
    Overtaken   The object changed, and the rule no longer fires as it did. It decides anew.
    Stuck       Retryable or Refused: the task sleeps and tries again. Failed: it awaits a change.
"""

import asyncio
import logging
import math
from collections.abc import Awaitable
from functools import partial
from typing import NamedTuple

from eventrules.engine.execute import Execution
from eventrules.engine.limits.loop_guard import SECONDS_PER_FIRING
from eventrules.engine.observer import report_loss
from eventrules.engine.queue import Lane
from eventrules.engine.results import (
    Failed,
    Later,
    Overtaken,
    Refused,
    Retryable,
    Stuck,
    Unfinished,
)
from eventrules.engine.retry import retry_on
from eventrules.engine.task import ObjectTask
from eventrules.kube.diff import changes
from eventrules.kube.objects import Located
from eventrules.language.rules.rule import Event
from eventrules.language.text import digest
from eventrules.log import log
from eventrules.offline.preview import DryRun
from eventrules.planning.actions import FILTER, Outcome, Report
from eventrules.planning.events.memory import Debounce
from eventrules.planning.events.versions import Due, Version
from eventrules.planning.firing import Firing, Inspection, Progress
from eventrules.planning.matcher import Verdict
from eventrules.planning.scope import Scope, limit_share
from eventrules.planning.steps import UnobservableSteps, intent_of, unobservable_steps


async def if_nothing_differs(task: ObjectTask, scope: Scope) -> UnobservableSteps | None:
    """For a recheck. Returns the unobservable steps as they are now, unless the SYNC is to fire."""
    if (last := task.state.last_unobservable) is None:
        return None
    steps = await task.lookups.complete(lambda: unobservable_steps(scope, last.at))
    inspection = Inspection(scope, last.at, task.state.has_applied)
    differs = steps.has_news_for(last) or await task.lookups.complete(inspection.finds_work)
    return None if differs else steps


async def obey_debounce(
    task: ObjectTask, due: Due, scope: Scope, label: str | None, seconds: float
) -> None:
    """Raises Later until what the rule would do has stayed the same for so long."""
    earlier, now = task.state.debounce(due.event), scope.now
    began = earlier.intent.at if earlier else now
    intent = await task.lookups.complete(lambda: intent_of(scope, label, began))
    debounce = earlier.after(intent, now) if earlier else Debounce(intent, now)
    task.state.waits(due, debounce)
    if (left := (debounce.ends(seconds) - now).total_seconds()) > 0:
        raise Later(left)


async def show_firing(task: ObjectTask, due: Due, firing: Firing, scope: Scope) -> None:
    state, dry_run = task.state, DryRun(firing, scope)
    while await task.lookups.complete(dry_run.advance):
        await asyncio.sleep(0)  # Many items would stall other rules.
    reports = dry_run.reports
    if failed := any(report.outcome is Outcome.FAILED for report in reports):
        state.ended(due, due.version, task.clock.now())
    else:
        state.finished(due, firing, due.version, task.clock.now())
    # Since nothing is written, a SYNC or a failure would say the same at every change.
    if failed or due.event is Event.SYNC:
        shown = digest([_essentials(report) for report in reports])
        reports = [] if state.has_reported(shown) else reports
        state.reported(shown)
    for report in reports:
        task.show(report)


def _essentials(report: Report) -> list[object]:
    changed = [[list(path), new] for path, _, new in changes(report.before, report.after)]
    return [report.trigger, list(report.target), report.outcome.value, report.message, changed]


class Result(NamedTuple):
    is_due: bool  # Something is still to be done. Otherwise `again_in` is a mere timer.
    again_in: float | None = None  # Seconds until the queue is to bring the object back.


async def reconcile(task: ObjectTask) -> Result:
    """Returns for done and for later. For retry and for failed, the task sleeps in here."""
    state = task.state
    try:
        await task.begin()
        while stuck := await _try_with_retries(task):
            if not stuck.endless:  # Given up.
                task.report_if_lost()
                state.ended(stuck.due, stuck.version, task.clock.now())
                break
            state.failed(stuck.due, task.clock.now())
            await _sleep_until_changed(task, stuck.version)
        await _give_up_fields(task)
    except Later as later:
        await task.taken_fields.give_up()
        return Result(is_due=True, again_in=later.seconds or task.seconds_to_tick())
    is_over = task.services.once and stuck is not None
    if not is_over and state.is_due(task.clock.now()):  # News came meanwhile.
        return Result(is_due=True, again_in=0.0)
    return Result(is_due=False, again_in=None if task.services.once else _seconds_to_timer(task))


async def _try_with_retries(task: ObjectTask) -> Stuck | None:
    """Calls `_try_due` in two loops: the inner for failed lookups, the outer for failed checks."""
    state, retry = task.state, task.rule.retry

    def try_despite_lookups(_: int) -> Awaitable[None]:
        return retry_on(Retryable, partial(_try_due, task), retry, task.sleep_before_retry)

    def sleep_while_refused(seconds: float, refused: Refused) -> Awaitable[None]:
        return task.sleep(
            seconds, until=lambda: state.is_outdated(refused.due) or state.has_lookup_news
        )

    while True:
        try:
            await retry_on(Refused, try_despite_lookups, retry, sleep_while_refused)
            return None
        except Stuck as stuck:
            stuck.__traceback__ = stuck.__context__ = None  # Its frames hold decoded objects.
            return stuck
        except Overtaken:
            pass
        await task.sleep(0, lane=Lane.FRESH)  # Others go first, and then it decides anew.


async def _try_due(task: ObjectTask, attempt: int) -> None:
    """One attempt at each event that is due, until one of them fires."""
    state, now = task.state, task.clock.now()
    task.problems.begin_attempt()
    state.begin_attempt(now)
    # It yields the next only if this one did not fire.
    for number, due in enumerate(state.due(now)):
        if number == 0:
            task.watched_lookups.begin_attempt(due)
        try:
            execution = await _decide(task, due)
            task.problems.remove(FILTER)
            if execution:
                await execution.run()
        except Unfinished:
            raise
        except Exception as error:
            if failure := await task.report_failure(due, FILTER, FILTER, due.ref, error, attempt):
                raise task.retryable(due, due.version, {FILTER: failure}) from None
            raise Failed(due, due.version, endless=task.is_endless(due)) from None


async def _decide(task: ObjectTask, due: Due) -> Execution | None:
    """The firing to carry out, if there is one."""
    state, scope = task.state, task.scope(due.subject())
    decision = await task.lookups.complete(lambda: task.matcher.decide(scope, state.last_label))
    verdict = decision.verdict
    if verdict is Verdict.ALREADY_DONE and state.owes_label:
        verdict = Verdict.RECORD
    if verdict is Verdict.REFUSED:
        await _refuse(task, due, decision.reason)
    if decision.lacks_namespace and due.event.is_change:
        why = "the Namespace has gone, so namespaceSelector cannot be tried"
        report_loss(task.services.observer, task.rule.name, 1, why)
    if verdict not in (Verdict.FIRE, Verdict.RECORD):
        state.dismissed(due, task.clock.now(), decision.until)
        task.services.observer.dismissed(task.matcher, scope, decision)
        return None
    if due.is_recheck and (unobservable := await if_nothing_differs(task, scope)):
        state.rechecked(unobservable)
        return None
    progress = state.progress(task.rule, due, decision.label)
    record_only = verdict is Verdict.RECORD
    if task.rule.debounce and not (record_only or task.services.once or progress.has_begun):
        if not state.is_gone:
            await obey_debounce(task, due, scope, decision.label, task.rule.debounce)
        elif not due.event.is_change:  # It went before it had settled.
            state.dismissed(due, task.clock.now())
            return None
    if not (due.is_timed or task.dry_run):
        await _obey_loop_guard(task, scope.subject.watched)
    return await _begin_firing(task, due, scope, progress, record_only=record_only)


async def _begin_firing(
    task: ObjectTask, due: Due, scope: Scope, progress: Progress, *, record_only: bool
) -> Execution | None:
    complete = task.lookups.complete
    firing = await complete(lambda: Firing(scope, progress, record_only=record_only))
    if due.event is Event.SYNC and task.matcher.follows and progress.unobservable is None:
        progress.unobservable = await complete(lambda: unobservable_steps(scope, scope.now))
    task.state.fires(due)
    if not record_only:
        task.announce(due.event)
    if task.dry_run:
        await show_firing(task, due, firing, scope)
        return None
    share = "" if record_only else await complete(lambda: limit_share(scope))
    return Execution(task, due, firing, scope, share)


async def _refuse(task: ObjectTask, due: Due, reason: str) -> None:
    """Returns only for a version that will never be looked at again."""
    state = task.state
    if state.is_outdated(due):
        # An ADD may be due on an older version, for its `http` and `log`. That is not worth a word.
        if due.event.is_recorded or not state.is_present:
            return
        if due.version.version in state.missed_versions:  # The changes after it must not wait.
            await task.refuse(due, reason)
            return
    state.matched(due)
    state.waits(due, None)
    await task.refuse(due, reason)
    if task.services.once:
        raise Failed(due, due.version, endless=False)
    raise Refused(due, due.version, endless=due.event is not Event.DELETE)


async def _obey_loop_guard(task: ObjectTask, watched: Located) -> None:
    guard, name = task.services.loop_guard, task.rule.name
    if not (seconds := guard.wait(name, watched)):
        return
    if guard.note_slowed(name, watched):
        reason = (
            "it keeps firing on this object, or on objects that it causes to be made:"
            f" now once in {SECONDS_PER_FIRING:g} s"
        )
        log(logging.WARNING, "rule slowed down", rule=name, object=watched.ref, reason=reason)
        task.services.observer.slowed(name)
        await task.services.recorder.warn(watched, name, "RuleSlowed", reason)
    raise Later(seconds)


async def _sleep_until_changed(task: ObjectTask, failed_on: Version) -> None:
    """A permanent failure gets one attempt for each version, and at each resync."""
    state, seconds = task.state, _seconds_to_timer(task)
    await task.sleep(
        math.inf if seconds is None else seconds,
        until=lambda: not state.is_present or state.has_news_since(failed_on),
    )


async def _give_up_fields(task: ObjectTask) -> None:
    """Keeps trying, but holds up no event: the task for that one looks at the object again."""
    await task.taken_fields.give_up()
    while task.taken_fields and not task.state.is_due(task.clock.now()):
        await task.sleep(task.taken_fields.due_at - task.clock.monotonic())
        await task.taken_fields.give_up()


def _seconds_to_timer(task: ObjectTask) -> float | None:
    wake_at = task.state.wake_at
    return None if wake_at is None else (wake_at - task.clock.now()).total_seconds()
