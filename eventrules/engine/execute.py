"""One firing: its steps in order, conflicts, lost replies, and the label.

`run` reads from top to bottom. Each trigger is retried as a whole, and a retry takes only the steps
that are left. Within a try, a conflict has the rule look again at once.
"""

import asyncio
from collections.abc import Hashable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.failures import Conflict, Failure, Vanished
from eventrules.engine.queue import Lane
from eventrules.engine.retry import Failed, Retryable, Stopped, retry_conflicts, retry_on
from eventrules.engine.sender import OverLimit, Sender, Sent
from eventrules.engine.task import ObjectTask
from eventrules.engine.turns import Turn
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import LABEL, Outcome
from eventrules.planning.deletion import Removal
from eventrules.planning.events.state import Presence
from eventrules.planning.events.versions import Due, Version, differ, located
from eventrules.planning.facts import Missing
from eventrules.planning.firing import Firing, Planned, Step, StepKey
from eventrules.planning.matching import Verdict
from eventrules.planning.objects import Located, is_older
from eventrules.planning.scope import Scope, Subject

# A firing that must read a whole list before it deletes reads about this many objects a deletion.
_LISTED_PER_REMOVAL = 100


class Overtaken(Stopped):
    """The rule no longer fires as it did."""


class Execution:
    def __init__(self, task: ObjectTask, due: Due, firing: Firing, scope: Scope) -> None:
        self._task = task
        self._state = task.state
        self._due = due
        self._firing = firing
        self._sender = Sender(task, firing, is_resync=due.is_resync)
        self._dealt_with: Version = due.version  # In full, with the firing's own writes.
        self._is_behind = False  # Finished steps have missed a change, which must count as one.
        self._scope: Scope | None = scope
        # Whether the rule is known to fire on the newest version, with fresh lookups.
        self._is_confirmed = not task.state.is_outdated(due)
        self._given_up: set[StepKey] = set()  # Steps that failed for good on this version.
        self._is_failing = False
        self._target = firing.watched.ref  # Of the step in hand, should it fail.

    async def run(self) -> None:
        """Raises Overtaken, OverLimit, Failed or Interrupted, and then keeps its progress."""
        task, state, firing, retry = self._task, self._state, self._firing, self._task.rule.retry
        try:
            while firing.steps_left:
                try_trigger = partial(self._try_trigger, firing.progress.trigger)
                await retry_on(Retryable, try_trigger, retry, self._sleep_before_retry)
            state.triggers_ran(firing)
            if firing.label_action():
                with suppress(Retryable):  # Given up. The firing is still remembered.
                    await retry_on(Retryable, self._try_label, retry, self._sleep_before_retry)
        except Exception as error:
            if not task.is_stopping:
                await self._follow_up_all()
            state.set_aside(firing, self._dealt_with)
            if isinstance(error, Retryable):  # Its attempts are used up.
                raise Failed(self._due, self._dealt_with, endless=False) from None
            raise
        state.finished(self._due, firing, self._dealt_with, task.clock.now())
        if firing.progress.done:
            state.forget_reports()

    async def _try_trigger(self, trigger: int, attempt: int) -> None:
        """One try at each step that is left of it. An item that fails holds up no other."""
        task, firing = self._task, self._firing
        failures: dict[Hashable, Failure] = {}
        failed = set(self._given_up)
        while self._next_step(trigger, failed):
            try:
                take_step = partial(self._take_step, trigger, failed)
                await retry_conflicts(take_step, task.rule.retry, self._sleep)
            except OverLimit:
                if attempt == 1 and not (failed or firing.progress.has_begun):
                    raise  # It has not begun, so it waits in the queue.
                await self._wait_for_limit(self._next_step(trigger, failed))
            except Stopped:
                raise
            except Exception as error:
                if (step := self._next_step(trigger, failed)) is None:
                    raise
                failed.add(step.key)
                if failure := await self._fail(step.key, step.trigger.kind, error, attempt):
                    failures[step.key] = failure
                else:
                    self._given_up.add(step.key)
        if firing.progress.trigger > trigger:
            return
        if failures:
            raise task.retryable(self._due, self._dealt_with, failures)
        if firing.next_step(self._given_up) is None:
            raise Failed(self._due, self._dealt_with, endless=task.is_endless(self._due))

    async def _take_step(self, trigger: int, failed: set[StepKey], attempt: int) -> None:
        """Goes on until one step is done. What it learns on the way may change which is next."""
        task, firing, sender = self._task, self._firing, self._sender
        followed_up: Step | None = None
        caught_up_with = ""
        with closing(task.services.turns.ticket()) as turn:
            while step := self._next_step(trigger, failed):
                self._target = firing.watched.ref
                if step.item:
                    await asyncio.sleep(0)  # Items that need no request would stall other rules.
                try:
                    if step is not followed_up and sender.is_in_doubt(step):
                        turn.close()
                        if await self._follow_up(followed_up := step):
                            return
                    if not (self._is_confirmed or self._goes_as_planned(step)):
                        await self._confirm()
                        continue
                    if (planned := self._plan(step)) is None:
                        firing.skip(step)
                        task.problems.remove(step.key)
                        continue
                    if sender.may_show_lost_write(step, planned):
                        followed_up = None
                        continue
                    newer = await self._take_turn(turn, planned)
                    if newer and newer.version != caught_up_with:
                        caught_up_with = newer.version
                        self._catch_up(newer)
                        continue
                except Missing as missing:
                    turn.close()
                    await task.reads.fetch(missing)
                    continue
                await self._send(step, planned, turn, attempt)
                return

    def _next_step(self, trigger: int, failed: set[StepKey]) -> Step | None:
        step = self._firing.next_step(failed)
        return step if step and step.index <= trigger else None

    def _goes_as_planned(self, step: Step) -> bool:
        """What was due to go out does so whatever changes, until that is seen to keep failing."""
        return step.kind.outbound and not self._task.problems.message_for(step.key)

    async def _confirm(self) -> None:
        """Evaluates the rule again on the newest version. Raises Overtaken."""
        task, state, firing = self._task, self._state, self._firing
        subject, is_deletion = firing.subject, self._due.event is Event.DELETE
        if state.presence is Presence.UNSELECTED and not firing.removed_watched:
            await self._reread()
        if not (firing.removed_watched or (state.is_gone and not is_deletion)):
            newest = None if is_deletion else state.latest
            if newest and newest.version != firing.watched.version:
                subject = replace(subject, watched=located(newest))
            decision = task.matcher.decide(task.scope(subject), state.done)
            if decision.verdict is not Verdict.FIRE or decision.label != firing.progress.label:
                raise Overtaken
            if newest and subject is not firing.subject:
                self._rebase(subject, newest)
        self._scope, self._is_confirmed = None, True

    def _rebase(self, subject: Subject, newest: Version) -> None:
        firing = self._firing
        # Items that were taken from an earlier version would make a stale write.
        now = self._task.scope(subject, firing.started)
        if not firing.progress.has_begun:
            firing.start_over(now)
        elif not firing.progress.in_doubt:  # Or the change may be this firing's own.
            before = replace(subject, watched=firing.watched)
            firing.follow_items(self._task.scope(before, firing.started), now)
        if (firing.progress.done or self._given_up) and differ(self._dealt_with, newest):
            self._is_behind |= bool(firing.progress.done)
            self._given_up.clear()
        if not self._is_behind:
            self._dealt_with = newest
        firing.rebase(subject)
        self._sender.forget_plans()

    def _plan(self, step: Step) -> Planned | None:
        firing = self._firing
        is_expected = self._due.event is Event.DELETE or firing.removed_watched
        if self._state.is_gone and not (is_expected or step.kind.outbound):
            return None
        self._scope = self._scope or self._task.scope(firing.subject, firing.started)
        return self._sender.unsent(step) or firing.plan(step, self._scope)

    async def _take_turn(self, turn: Turn, planned: Planned) -> Version | None:
        """Waits for other writers of the target. Returns its version, if newer than the plan's."""
        target = planned.action.tied_to
        if target is None:
            turn.close()
            return None
        await turn.take(target.uid)
        newest: Version | None = self._task.services.turns.last_written(target.uid)
        if newest and newest.resource != target.resource:
            newest = None
        if target.uid == self._state.uid:
            if newest:
                self._state.offer(newest)
            newest = self._state.latest
        return newest if newest and is_older(target.version, newest.version) else None

    def _catch_up(self, newer: Version) -> None:
        self._scope, self._is_confirmed = None, False
        if newer.uid != self._state.uid:
            self._firing.distrust(newer.uid)
            if not self._task.reads.facts.replace(located(newer)):
                self._task.read_afresh(hurry=True)

    async def _send(self, step: Step, planned: Planned, turn: Turn, attempt: int) -> None:
        task, state, target = self._task, self._state, planned.target
        self._target = planned.shown.target
        try:
            with closing(turn):
                sent = await self._sender.send(step, planned)
        except Vanished:
            if target.uid == state.uid:
                state.vanished()
            self._firing.drop(step)
            task.problems.remove(step.key)
        except Conflict:
            self._scope, self._is_confirmed = None, False
            task.services.turns.forget(target.uid)
            if target.uid != state.uid:
                self._firing.distrust(target.uid)
                task.read_afresh(hurry=True)
            elif attempt > 1 or not is_older(target.version, state.version):
                await self._reread()  # The watch has no newer version, or lags behind a busy one.
            raise
        else:
            self._complete(step, planned, sent)

    def _complete(self, step: Step, planned: Planned, sent: Sent) -> None:
        task, firing, written = self._task, self._firing, sent.written
        # Nothing follows a write that carries the label, so its reply need not be decoded.
        body = written.body() if written and not planned.action.carries_label else None
        firing.complete(step, planned, body)
        if written and written.uid == self._state.uid:
            self._state.offer(written)
            if not self._is_behind:
                self._dealt_with = written
        elif step.kind.removes and planned.target.uid == self._state.uid:
            self._state.removed(Removal(self._dealt_with.body(), evicted=firing.evicted_watched))
        task.problems.remove(step.key)
        shown = planned.shown
        task.report(step.trigger.kind, shown.target, sent.outcome, shown.note, shown.loss)

    async def _follow_up(self, step: Step) -> bool:
        """Completes a step whose write lost its reply, if it landed. So it is not made twice."""
        landed = await self._sender.find_landed(step)
        if landed:
            self._complete(step, *landed)
        return landed is not None

    async def _follow_up_all(self) -> None:
        for step in filter(self._sender.is_in_doubt, self._firing.next_steps()):
            with suppress(Failure):
                await self._follow_up(step)

    async def _try_label(self, attempt: int) -> None:
        task = self._task
        self._target = self._firing.watched.ref
        try:
            # A label that cannot be written must not hold up the next `oncePer` value.
            if not (task.problems.message_for(LABEL) and await self._has_newer_firing()):
                await retry_conflicts(self._write_label, task.rule.retry, self._sleep)
        except Stopped:
            raise
        except Exception as error:
            if failure := await self._fail(LABEL, LABEL, error, attempt):
                raise task.retryable(self._due, self._dealt_with, {LABEL: failure}) from None
        task.problems.remove(LABEL)

    async def _write_label(self, _: int) -> None:
        state, firing = self._state, self._firing
        if state.is_gone or (action := firing.label_action()) is None:
            return
        try:
            with closing(self._task.services.turns.ticket()) as turn:
                await turn.take(state.uid)
                written = await self._sender.write_label(action)
        except Vanished:
            state.vanished()
            return
        except Conflict:  # It is tied to no version, but only the newest tells a 422 from this.
            await self._reread()
            if state.latest:
                firing.rebase(replace(firing.subject, watched=located(state.latest)))
            raise
        firing.complete_label()
        if written:
            state.offer(written)
        self._task.report(LABEL, action.target, Outcome.DONE)

    async def _has_newer_firing(self) -> bool:
        task, state = self._task, self._state
        if state.latest is None:
            return False
        scope = task.scope(Subject(Event.ADD, located(state.latest)))
        decision = await task.reads.complete(lambda: task.matcher.decide(scope, state.done))
        return decision.verdict is Verdict.FIRE

    async def _reread(self) -> None:
        live: Located | None = await self._task.services.writer.reread(self._firing.watched)
        if live is None:
            self._state.vanished()
        else:
            self._state.offer(Snapshot.of_body(live.object, live.resource))

    async def _fail(
        self, key: Hashable, trigger: str, error: Exception, attempt: int
    ) -> Failure | None:
        if isinstance(error, Conflict):
            error = Failure("it changes again before each write can land", transient=True)
        return await self._task.fail(self._due, key, trigger, self._target, error, attempt)

    async def _wait_for_limit(self, step: Step | None) -> None:
        task, uid = self._task, self._state.uid
        listed = task.reads.facts.longest_list
        batch = min(listed // _LISTED_PER_REMOVAL, self._firing.steps_left)
        self._distrust_all()
        if step and not step.own_list and (seconds := task.limit.seconds_to_save(batch)):
            task.limit.leave(uid)
            await task.sleep(seconds)
        else:
            await task.sleep(until=lambda: not task.limit.is_in_line(uid), lane=Lane.FRESH)

    async def _sleep_before_retry(self, seconds: float, retryable: Retryable) -> None:
        task, state, due = self._task, self._state, self._due
        if retryable.is_reported and not self._is_failing:
            self._is_failing = True
            state.failed(due, task.clock.now())
        self._distrust_all()
        await task.sleep_before_retry(seconds, retryable)
        if state.latest and state.latest.resource != self._firing.watched.resource:
            raise Overtaken  # The object now comes in another API version.
        if self._is_failing and due.event is Event.SYNC and state.is_present:
            # The triggers before the one that keeps failing must still be kept true.
            wake_at = state.wake_at
            if state.differs_from(self._dealt_with) or (wake_at and wake_at <= task.clock.now()):
                raise Overtaken

    async def _sleep(self, seconds: float) -> None:
        self._distrust_all()
        await self._task.sleep(seconds, lane=Lane.RETRY)

    def _distrust_all(self) -> None:
        """Before a sleep. The scope holds every looked-up object."""
        self._scope, self._is_confirmed = None, False
