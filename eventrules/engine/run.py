"""Carries out a firing, step by step, over as many turns as that takes."""

import time
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto

from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.effects import Effects, Result
from eventrules.engine.retry import Failure, delay_after
from eventrules.engine.tracked import LABELLING, Presence
from eventrules.engine.visit import Visit
from eventrules.engine.writer import Conflict, Vanished
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import LABEL, Outcome
from eventrules.planning.firing import Firing, Planned, Step, StepKey
from eventrules.planning.identity import fingerprint
from eventrules.planning.matching import Verdict
from eventrules.planning.objects import Located, is_older
from eventrules.planning.scope import Scope, Subject

# A delay would starve on a busy object, so conflicts are retried at once, this many in a row.
_CONFLICTS_IN_A_ROW = 10
_CONFLICTS_UNTIL_FAILURE = 50


class Status(Enum):
    FINISHED = auto()
    TROUBLED = auto()  # Steps have failed, and wait for a retry or were given up.
    LIMITED = auto()
    OVERTAKEN = auto()  # The rule no longer fires as it did. The object needs a new decision.
    REBASED = auto()  # Within `advance` only: the object has changed, and the steps may have.


class Run:
    def __init__(self, firing: Firing, base: Snapshot) -> None:
        self.firing = firing
        # The version that this firing has dealt with in full, its own writes included.
        self.base = base
        self.effects = Effects(firing)
        self._base_is_behind = False
        self._scope: Scope | None = None
        self._confirmed = False  # The rule is known to fire on the newest version.

    @property
    def is_untouched(self) -> bool:
        return not self.firing.progress.done and not self.effects.in_doubt

    def waiting_keys(self) -> list[StepKey]:
        return [step.key for step in self.firing.next_steps()] or [LABELLING]

    async def advance(self, visit: Visit, decided_in: Scope | None = None) -> Status:
        """`decided_in`: the scope in which this turn found that the newest version fires."""
        self._scope, self._confirmed = decided_in, decided_in is not None
        try:
            while steps := self.firing.next_steps():
                status = await self._attempt_each(visit, steps)
                if status and status is not Status.REBASED:
                    return status
            return await self._leave_record(visit)
        finally:
            self._scope = None  # It holds every looked-up object.

    async def settle_doubts(self, visit: Visit) -> None:
        """Before it is set aside: a write that lost its reply counts as done if it landed."""
        for step in self.firing.next_steps():
            with suppress(Failure):
                if landed := await self.effects.find_landed(visit, step):
                    self._complete(visit, step, *landed)

    async def _attempt_each(self, visit: Visit, steps: list[Step]) -> Status | None:
        for step in steps:
            if status := await self._attempt(visit, step):
                return status
        return Status.TROUBLED if any(map(self.firing.is_pending, steps)) else None

    async def _attempt(self, visit: Visit, step: Step) -> Status | None:
        while self.firing.is_pending(step) and visit.is_due(step.key):
            try:
                if status := await self._take(visit, step):
                    return status
                visit.work.troubles.pop(step.key, None)
            except Conflict:
                await self._note_conflict(visit, step.key, step.trigger.kind)
            except EventrulesError as error:
                subject, target = self.firing.subject, self.effects.last_target
                await visit.fail(step.key, error, subject, step.trigger.kind, target)
                break
        return None

    async def _take(self, visit: Visit, step: Step) -> Status | None:
        firing, effects = self.firing, self.effects
        effects.last_target = firing.watched.ref
        if landed := await effects.find_landed(visit, step):
            self._complete(visit, step, *landed)
            return None
        trouble = visit.work.troubles.get(step.key)
        # What was due to go out does so as it was planned, until that is seen to keep failing.
        goes_as_planned = step.kind.outbound and not (trouble and trouble.reported)
        if not goes_as_planned and (status := await self._confirm(visit)):
            return status
        if self._has_lost_object(visit) and not step.kind.outbound:
            firing.skip(step)
            return None
        scope = self._scope = self._scope or visit.scope(firing.subject, firing.started)
        planned = effects.unsent(step) or await visit.complete(lambda: firing.plan(step, scope))
        if planned is None:
            firing.skip(step)
            return None
        try:
            result = await effects.perform(visit, step, planned)
        except Vanished:
            visit.work.vanished |= planned.target.uid == firing.watched.uid
            firing.drop(step)
            return None
        except Conflict:
            self._distrust(visit, planned.target)
            raise
        if result is None:
            return Status.LIMITED
        self._complete(visit, step, planned, result)
        return None

    def _complete(self, visit: Visit, step: Step, planned: Planned, result: Result) -> None:
        written = result.written
        self.firing.complete(step, planned, written.body() if written else None)
        if written and written.uid == visit.tracked.uid:
            visit.tracked.offer(written)
            if not self._base_is_behind:
                self.base = written
        if planned.action.carries_label:
            visit.tracked.labelled_version = result.version
        shown = planned.shown
        visit.report(step.trigger.kind, shown.target, result.outcome, shown.note, shown.loss)

    def _has_lost_object(self, visit: Visit) -> bool:
        expected = self.firing.subject.event is Event.DELETE or self.firing.removed_watched
        return visit.is_gone and not expected

    def _distrust(self, visit: Visit, target: Located) -> None:
        self._scope, self._confirmed = None, False
        if target.uid != visit.tracked.uid:
            self.firing.distrust(target.uid)
            visit.distrust_facts()
        elif not is_older(target.version, visit.tracked.version) or visit.work.troubles:
            visit.work.must_reread = True  # Otherwise the watch has brought a newer one already.

    async def _confirm(self, visit: Visit) -> Status | None:
        """Evaluates the rule again, once per turn or conflict, on the newest version."""
        firing = self.firing
        if self._confirmed or firing.removed_watched:
            return None
        subject, newest = firing.subject, None
        if subject.event is not Event.DELETE:
            unsure = visit.work.must_reread or visit.tracked.presence is Presence.UNSELECTED
            if unsure and not visit.is_gone:
                await visit.reread(firing.watched)
            if visit.is_gone:
                return None
            newest = visit.tracked.latest
        if newest and newest.version != firing.watched.version:
            subject = Subject(
                subject.event, Located(newest.resource, newest.body()), subject.old_object
            )
        decision = await visit.decide(visit.scope(subject))
        if decision.verdict is not Verdict.FIRE or decision.label != firing.progress.label:
            return Status.OVERTAKEN
        status = None
        if newest and subject is not firing.subject:
            await self._update_steps(visit, subject)
            self._rebase(subject, newest)
            status = Status.REBASED
        self._scope, self._confirmed = None, True
        return status

    async def _update_steps(self, visit: Visit, subject: Subject) -> None:
        """Items that were taken from an earlier version would make a stale write."""
        firing = self.firing
        now = visit.scope(subject, firing.started)
        if self.is_untouched:
            await visit.complete(lambda: firing.start_over(now))
        elif not self.effects.in_doubt:  # Or the change may be this firing's own.
            before = visit.scope(replace(subject, watched=firing.watched), firing.started)
            await visit.complete(lambda: firing.follow_items(before, now))

    def _rebase(self, subject: Subject, newest: Snapshot) -> None:
        # The steps that are done have not seen this change, so it must still count as one.
        if self.firing.progress.done and not self._base_is_behind:
            self._base_is_behind = fingerprint(self.base.body()) != fingerprint(
                subject.watched.object
            )
        if not self._base_is_behind:
            self.base = newest
        self.firing.rebase(subject)
        self.effects.forget_plans()

    async def _note_conflict(self, visit: Visit, key: StepKey, trigger: str) -> None:
        trouble = visit.trouble(key)
        trouble.conflicts += 1
        rows, rest = divmod(trouble.conflicts, _CONFLICTS_IN_A_ROW)
        if rest:
            return
        if trouble.conflicts < _CONFLICTS_UNTIL_FAILURE:
            trouble.retry_at = time.monotonic() + delay_after(rows, visit.rule.retry)
            return
        failure = Failure("it changes again before each write can land", transient=True)
        await visit.fail(key, failure, self.firing.subject, trigger, self.effects.last_target)

    async def _leave_record(self, visit: Visit) -> Status:
        firing, tracked = self.firing, visit.tracked
        if firing.leaves_record(tracked.remembered):
            tracked.remembered = firing.progress.label
        while (action := firing.label_action()) and not visit.is_gone:
            if not visit.is_due(LABELLING):
                return self._without_label(visit)
            self.effects.last_target = action.target
            try:
                if await self._has_newer_firing(visit):
                    return Status.OVERTAKEN
                if visit.work.must_reread:
                    await self._reread_for_label(visit)
                    continue
                tracked.labelled_version = await self.effects.write_label(visit, action)
                visit.report(LABEL, action.target, Outcome.DONE)
                return Status.FINISHED
            except Vanished:
                return Status.FINISHED
            except Conflict:
                visit.work.must_reread = True
                await self._note_conflict(visit, LABELLING, LABEL)
            except EventrulesError as error:
                await visit.fail(LABELLING, error, firing.subject, LABEL, action.target)
                return self._without_label(visit)
        return Status.FINISHED

    async def _reread_for_label(self, visit: Visit) -> None:
        """The label's 422 can be told from a conflict only on the newest version."""
        await visit.reread(self.firing.watched)
        if latest := visit.tracked.latest:
            watched = Located(latest.resource, latest.body())
            self.firing.rebase(replace(self.firing.subject, watched=watched))

    def _without_label(self, visit: Visit) -> Status:
        visit.note_label_unwritten()
        given_up = visit.trouble(LABELLING).retry_at is None
        return Status.FINISHED if given_up else Status.TROUBLED

    async def _has_newer_firing(self, visit: Visit) -> bool:
        """A label that cannot be written must not hold up the next `oncePer` value."""
        trouble, latest = visit.work.troubles.get(LABELLING), visit.tracked.latest
        if not (trouble and trouble.reported and latest):
            return False
        subject = Subject(Event.ADD, Located(latest.resource, latest.body()))
        return (await visit.decide(visit.scope(subject))).verdict is Verdict.FIRE
