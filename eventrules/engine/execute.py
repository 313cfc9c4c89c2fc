"""One firing: its steps in order, conflicts, lost replies, and the label.

A step is one trigger for one item. The methods stand in the order in which they run: `run` retries
each trigger, `_try_trigger` tries each of its steps, and `_take_step` plans one and sends it.
`retry_conflicts` is like `retry_on`: it calls its function again after a Conflict.
"""

import asyncio
from collections.abc import Hashable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import Conflict, Failure, Vanished
from eventrules.engine.queue import Lane
from eventrules.engine.results import Failed, OverLimit, Overtaken, Retryable, Unfinished
from eventrules.engine.retry import retry_conflicts, retry_on
from eventrules.engine.send import Sent, StepSender
from eventrules.engine.task import ObjectTask
from eventrules.engine.writes.locks import ObjectLock
from eventrules.kube.objects import Located, is_older
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import LABEL, Outcome
from eventrules.planning.events.own_writes import Removal
from eventrules.planning.events.state import Presence
from eventrules.planning.events.versions import Due, Version, differ, is_same, located
from eventrules.planning.firing import Firing, Planned, Step, StepKey
from eventrules.planning.matcher import Verdict
from eventrules.planning.ownership import is_patch, may_hold_fields
from eventrules.planning.queries import Missing
from eventrules.planning.scope import Scope, Subject


class FiringInputs:
    def __init__(self, task: ObjectTask, due: Due, firing: Firing, scope: Scope) -> None:
        self._task = task
        self._state = task.state
        self._firing = firing
        self._scope: Scope | None = scope
        # Whether the rule is known to fire on the newest version, with fresh lookups.
        self.is_confirmed = not task.state.is_outdated(due)
        # The version that the firing has dealt with in full, its own writes included.
        self.version: Version = due.version
        self._is_behind = False  # Finished steps have missed a change, which must count as one.

    def scope(self) -> Scope:
        self._scope = self._scope or self._task.scope(self._firing.subject, self._firing.started)
        return self._scope

    def distrust(self) -> None:
        """Also before a sleep, since the scope holds every looked-up object."""
        self._scope, self.is_confirmed = None, False

    async def confirm(self) -> bool:
        """Evaluates the rule again. Returns whether the object has moved on. Raises Overtaken."""
        state, firing = self._state, self._firing
        subject, has_changed = firing.subject, False
        is_deletion = subject.event is Event.DELETE
        if state.presence is Presence.UNSELECTED and not firing.removed_watched:
            await self.reread()
        if not firing.removed_watched and (is_deletion or not state.is_gone):
            newest = None if is_deletion else state.latest
            if newest and newest.version != firing.watched.version:
                watched = located(newest)
                subject = subject if firing.adopt(watched) else replace(subject, watched=watched)
            decision = self._task.matcher.decide(self._task.scope(subject), state.last_label)
            if decision.verdict is not Verdict.FIRE or decision.label != firing.progress.label:
                raise Overtaken
            if newest and subject is not firing.subject:
                has_changed = self._move_to(subject, newest)
        self._scope, self.is_confirmed = None, True
        return has_changed

    def catch_up(self, target: Located, *, is_first: bool) -> str | None:
        """If the watch or another rule has a newer version of the target, takes and returns it."""
        state = self._state
        written = self._task.services.locks.last_written(target.uid)
        newest: Version | None = (
            written if written and written.resource == target.resource else None
        )
        if target.uid == state.uid:
            if newest:
                state.offer(newest)
            newest = state.latest
        if newest is None or not is_older(target.version, newest.version):
            return None
        if self._firing.adopt(located(newest)):
            return newest.version
        self.distrust()
        if target.uid != state.uid:
            self._firing.distrust(target.uid)
            if not self._task.lookups.facts.replace(located(newest)):
                self._task.read_afresh(hurry=True)
        elif is_first and not is_same(written, newest):
            # Someone else changed it, perhaps after what it looks up. Only once, or a busy object
            # would change again during each lookup.
            self._task.read_afresh()
        return newest.version

    async def conflicted(self, target: Located, attempt: int) -> None:
        self.distrust()
        self._task.services.locks.forget(target.uid)
        if target.uid != self._state.uid:
            self._firing.distrust(target.uid)
            self._task.read_afresh(hurry=True)
            return
        if attempt > 1 or not is_older(target.version, self._state.version):
            await self.reread()  # The watch has no newer version, or lags behind a busy object.
        self._task.read_afresh()

    def wrote(self, version: Version) -> None:
        self._state.offer(version)
        if not self._is_behind:
            self.version = version

    async def reread(self) -> None:
        live = await self._task.services.writer.reread(self._firing.watched)
        if live is None:
            self._state.vanished()
        else:
            self._state.offer(Snapshot.of_body(live.object, live.resource))

    def _move_to(self, subject: Subject, newest: Version) -> bool:
        task, firing = self._task, self._firing
        # Items that were taken from an earlier version would make a stale write.
        now = task.scope(subject, firing.started)
        if not firing.progress.has_begun:
            firing.start_over(now)
        elif not firing.progress.in_doubt:  # Or the change may be this firing's own.
            before = replace(subject, watched=firing.watched)
            firing.update_items(task.scope(before, firing.started), now)
        has_changed = not firing.progress.done or differ(self.version, newest)
        self._is_behind |= has_changed and bool(firing.progress.done)
        if not self._is_behind:
            self.version = newest
        firing.rebase(subject)
        return has_changed


# A firing that must read a whole list before it deletes reads about this many objects a deletion.
_LISTED_PER_REMOVAL = 100


class Execution:
    def __init__(
        self, task: ObjectTask, due: Due, firing: Firing, scope: Scope, share: str
    ) -> None:
        """`share`: the part of the rule's `limit` that it draws on."""
        self._share = share
        self._task = task
        self._state = task.state
        self._due = due
        self._firing = firing
        # The version and the lookups that the plans use. `confirm` evaluates the rule again.
        self._inputs = FiringInputs(task, due, firing, scope)
        self._sender = StepSender(task, firing, share, is_timed=due.is_timed)
        self._given_up: set[StepKey] = set()  # Steps that failed for good on this version.
        self._is_failing = False
        self._target = firing.watched.ref  # Of the step in hand, should it fail.

    async def run(self) -> None:
        """If it raises, the object's state keeps its progress for the next firing."""
        task, state, firing, retry = self._task, self._state, self._firing, self._task.rule.retry
        try:
            while firing.steps_left:
                try_trigger = partial(self._try_trigger, firing.progress.trigger)
                await retry_on(Retryable, try_trigger, retry, self._sleep_before_retry)
            state.triggers_ran(firing)
            if firing.label_action():  # Unless the label went with the last patch.
                with suppress(Retryable):  # Given up. The firing is still remembered.
                    await retry_on(Retryable, self._try_label, retry, self._sleep_before_retry)
        except Exception as error:
            for step in () if task.is_stopping else firing.next_steps():
                with suppress(Failure):
                    await self._has_landed(step)
            state.set_aside(firing, self._inputs.version)
            if isinstance(error, Retryable):  # Given up, so `reconcile` must not retry it.
                raise Failed(self._due, self._inputs.version, endless=False) from None
            raise
        except asyncio.CancelledError:  # The same process may go on with it later.
            state.set_aside(firing, self._inputs.version)
            raise
        state.finished(self._due, firing, self._inputs.version, task.clock.now())
        if firing.progress.done:
            state.forget_reports()

    async def _try_trigger(self, trigger: int, attempt: int) -> None:
        """One try at each step that is left of it. An item that fails holds up no other."""
        task, firing = self._task, self._firing
        failures: dict[Hashable, Failure] = {}
        failed = set(self._given_up)
        take_step = partial(self._take_step, trigger, failed)
        while firing.next_step(failed, trigger):
            try:
                await retry_conflicts(take_step, task.rule.retry, self._sleep)
            except OverLimit:
                is_untouched = not (failed or firing.progress.has_begun)
                if is_untouched and task.limit.budget.drops(self._share):
                    self._drop()
                elif is_untouched and attempt == 1:
                    raise  # The task ends, and the object waits in the queue.
                else:
                    await self._wait_for_limit(firing.next_step(failed))
            except Unfinished:
                raise
            except Exception as error:
                if (step := firing.next_step(failed, trigger)) is None:
                    raise
                failed.add(step.key)
                what = step.key, step.trigger.kind, self._target
                if failure := await task.report_failure(self._due, *what, error, attempt):
                    failures[step.key] = failure
                else:
                    self._given_up.add(step.key)
        if firing.progress.trigger > trigger:
            return
        if failures:
            raise task.retryable(self._due, self._inputs.version, failures)
        if firing.next_step(self._given_up) is None:
            raise Failed(self._due, self._inputs.version, endless=task.is_endless(self._due))

    async def _take_step(self, trigger: int, failed: set[StepKey], attempt: int) -> None:
        """Goes on until one step is done. Each `continue` has learnt something, and plans anew."""
        task, firing, inputs = self._task, self._firing, self._inputs
        checked: Step | None = None
        caught_up_with = None
        with closing(task.services.locks.new_lock()) as lock:
            while step := firing.next_step(failed, trigger):
                self._target = firing.watched.ref
                if step.item:
                    await asyncio.sleep(0)  # Items that need no request would stall other rules.
                try:
                    # 1. A write that lost its reply may have landed. It must not be made twice.
                    if step is not checked and await self._has_landed(checked := step):
                        return
                    # 2. After a wait or a conflict, the rule must still fire. An `http` or `log`
                    # step may skip this check.
                    if not (inputs.is_confirmed or self._goes_out_anyway(step)):
                        if await inputs.confirm():
                            self._given_up.clear()
                            self._sender.forget_plans()
                        continue
                    # 3. Plan it. A patch that is the last step also gets the idempotency label.
                    if (planned := self._plan(step)) is None:
                        firing.skip(step)
                        task.problems.remove(step.key)
                        continue
                    if self._sender.may_show_lost_write(step, planned):
                        checked = None
                        continue
                except Missing as missing:  # Planning needs a lookup.
                    lock.close()
                    await task.lookups.fetch(missing)
                    continue
                # A watched lookup may lag, so a firing that removes decides again without them.
                if planned.action.effect and self._would_remove_unchecked():
                    task.watched_lookups.bypass()
                    raise Overtaken
                # 4. Wait for other rules that write to the target, and start from what they left.
                if target := planned.action.tied_to:
                    await lock.take(target.uid)
                    newer = inputs.catch_up(target, is_first=caught_up_with is None)
                    if newer not in (None, caught_up_with):
                        caught_up_with = newer
                        continue
                # 5. Send it.
                await self._send(step, planned, lock, attempt)
                return

    def _would_remove_unchecked(self) -> bool:
        task = self._task
        return task.matcher.removes and task.watched_lookups.are_in_use and self._firing.removes

    def _goes_out_anyway(self, step: Step) -> bool:
        """A change stays a fact. Other messages need a match once their failure is reported."""
        is_change = self._due.event is Event.UPDATE
        return step.kind.outbound and (is_change or step.key not in self._task.problems)

    async def _has_landed(self, step: Step) -> bool:
        landed = await self._sender.find_landed(step)
        if landed:
            self._complete(step, *landed)
        return landed is not None

    def _plan(self, step: Step) -> Planned | None:
        is_expected = self._due.event is Event.DELETE or self._firing.removed_watched
        if self._state.is_gone and not (is_expected or step.kind.outbound):
            return None
        return self._sender.unsent(step) or self._firing.plan(step, self._inputs.scope())

    async def _send(self, step: Step, planned: Planned, lock: ObjectLock, attempt: int) -> None:
        self._target = planned.shown.target
        if planned.action.tied_to is None:
            lock.close()  # It was taken for an earlier plan.
        try:
            with closing(lock):
                # It counts the write against the rule's limit, and `ApiWriter` passes it unchanged
                # to `Client.request`. A stale version raises Conflict, a missing object Vanished.
                sent = await self._sender.send(step, planned)
        except Conflict:
            await self._inputs.conflicted(planned.target, attempt)
            raise
        except Vanished:
            if planned.target.uid == self._state.uid:
                self._state.vanished()
            self._firing.drop(step)
            self._task.problems.remove(step.key)
        else:
            self._complete(step, planned, sent)
            await self._give_up_fields(step, planned, sent)

    async def _give_up_fields(self, step: Step, planned: Planned, sent: Sent) -> None:
        """Also for a patch that changed nothing, since an earlier process may have made it."""
        taken, written = self._task.taken_fields, sent.written
        if not is_patch(step.trigger):
            return
        if written is None:
            taken.add(planned.target, [step.trigger])
        elif may_hold_fields(written.managers):
            taken.add(located(written), [step.trigger])
        # Its patches share one request, which also leaves a controller less time to come between.
        if not (planned.target.uid == self._state.uid and self._firing.writes_watched_later):
            await taken.give_up()

    def _drop(self) -> None:
        task, steps = self._task, self._firing.next_steps()
        task.limit.leave(self._state.uid)
        task.report(steps[0].trigger.kind, self._target, Outcome.DROPPED, "over the rule's limit")
        for step in steps:
            task.problems.remove(step.key)
        self._firing.drop_all()

    def _complete(self, step: Step, planned: Planned, sent: Sent) -> None:
        firing, state, written, shown = self._firing, self._state, sent.written, planned.shown
        # Nothing follows a write that carries the label, so its reply need not be decoded.
        body = written.body() if written and not planned.action.carries_label else None
        firing.complete(step, planned, body)
        if written and written.uid == state.uid:
            self._inputs.wrote(written)
        elif step.kind.removes and planned.target.uid == state.uid:
            state.removed(Removal(self._inputs.version.body(), evicted=firing.evicted_watched))
            if sent.removed:
                self._inputs.wrote(sent.removed)
        self._task.problems.remove(step.key)
        self._task.report(step.trigger.kind, shown.target, sent.outcome, shown.note)

    # The label, where it needs a request of its own.

    async def _try_label(self, attempt: int) -> None:
        task, ref = self._task, self._firing.watched.ref
        try:
            # A label that cannot be written must not hold up the next `oncePer` value.
            if not (LABEL in task.problems and await self._has_newer_firing()):
                await retry_conflicts(self._write_label, task.rule.retry, self._sleep)
        except Unfinished:
            raise
        except Exception as error:
            if failure := await task.report_failure(self._due, LABEL, LABEL, ref, error, attempt):
                raise task.retryable(self._due, self._inputs.version, {LABEL: failure}) from None
        task.problems.remove(LABEL)

    async def _has_newer_firing(self) -> bool:
        task, state = self._task, self._state
        if state.latest is None:
            return False
        scope = task.scope(Subject.as_it_is(task.rule, located(state.latest), task.clock.now()))
        decision = await task.lookups.complete(lambda: task.matcher.decide(scope, state.last_label))
        return decision.verdict is Verdict.FIRE

    async def _write_label(self, _: int) -> None:
        state, firing = self._state, self._firing
        if state.is_gone or (action := firing.label_action()) is None:
            return
        try:
            with closing(self._task.services.locks.new_lock()) as lock:
                await lock.take(state.uid)
                written = await self._sender.write_label(action)
        except Vanished:
            state.vanished()
            return
        except Conflict:  # A 422 on an old version. If the newest gets one too, that is a failure.
            await self._inputs.reread()
            if state.latest:
                firing.rebase(replace(firing.subject, watched=located(state.latest)))
            raise
        firing.complete_label()
        if written:
            state.offer(written)
        self._task.report(LABEL, action.target, Outcome.DONE)

    # Waits.

    async def _sleep_before_retry(self, seconds: float, retryable: Retryable) -> None:
        task, state = self._task, self._state
        if retryable.is_reported and not self._is_failing:
            self._is_failing = True
            state.failed(self._due, task.clock.now())
        self._inputs.distrust()
        await task.sleep_before_retry(seconds, retryable)
        if state.latest and state.latest.resource != self._firing.watched.resource:
            raise Overtaken  # The object now comes in another API version.
        if self._is_failing and self._due.event is Event.SYNC:
            # The triggers before the one that keeps failing must still be kept true.
            is_resync_due = state.wake_at is not None and state.wake_at <= task.clock.now()
            if is_resync_due or (state.is_present and state.has_news_since(self._inputs.version)):
                raise Overtaken

    async def _wait_for_limit(self, step: Step | None) -> None:
        """After a long list, waits until several deletions are allowed, so one read serves all."""
        task, uid = self._task, self._state.uid
        batch = min(task.lookups.facts.longest_list // _LISTED_PER_REMOVAL, self._firing.steps_left)
        self._inputs.distrust()
        if step and not step.own_list and (seconds := task.limit.budget.seconds_to_save(batch)):
            task.limit.leave(uid)
            await task.sleep(seconds)
        else:
            await task.sleep(until=lambda: not task.limit.is_in_line(uid), lane=Lane.FRESH)

    async def _sleep(self, seconds: float) -> None:
        self._inputs.distrust()
        await self._task.sleep(seconds, lane=Lane.RETRY)
