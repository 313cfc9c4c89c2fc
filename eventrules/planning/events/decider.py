"""What becomes of one due event. `run`, `explain` and `test` all decide it here."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Event
from eventrules.language.time.windows import Hours
from eventrules.planning.events.memory import Debounce
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import Due
from eventrules.planning.firing import Firing
from eventrules.planning.hours import hours_of
from eventrules.planning.matcher import Decision, Matcher, Verdict
from eventrules.planning.progress import Progress
from eventrules.planning.put_back import lookups_without, scope_without
from eventrules.planning.queries import Missing
from eventrules.planning.scope import Scope
from eventrules.planning.steps import Step, UnobservableSteps, intent_of, unobservable_steps


class _Resumed(NamedTuple):
    decision: Decision
    scope: Scope
    progress: Progress


class Decider:
    """Call `decide`, which changes nothing, and then `start_firing` or `decline`.

    After `Missing`, call the same method again. It goes on where it stopped.
    """

    def __init__(
        self, state: ObjectState, matcher: Matcher, due: Due, scope: Scope, *, debounces: bool
    ) -> None:
        """`debounces` is false where nobody would come back after the wait."""
        self._state = state
        self._matcher = matcher
        self._due = due
        self._scope = scope
        self._debounce_seconds = matcher.rule.debounce if debounces else None

    def decide(self) -> Decision:
        return self._decision

    @property
    def scope(self) -> Scope:
        """For a firing that goes on, it has the watched object with its own writes put back."""
        return self._resumed.scope if self._resumed else self._scope

    @property
    def own_hours(self) -> Hours | None:
        """Those from placeholders, if they can be read without a further lookup."""
        rule_filter = self._matcher.rule.filter
        with suppress(EventrulesError, Missing, RecursionError):  # `decide` reports what counts.
            return hours_of(rule_filter, self._scope) if rule_filter.computed_windows else None
        return None

    @cached_property
    def progress(self) -> Progress:
        """Where the firing starts."""
        if self._resumed:
            return self._resumed.progress
        memory = self._state.memory(self._due.event)
        return memory.progress(self._matcher.rule, self._due, self._by_rule.label)

    @cached_property
    def stays_due(self) -> bool:
        """Of an event that does not fire: whether it waits, and holds up those after it."""
        state, due = self._state, self._due
        if self._decision.verdict is Verdict.REFUSED:
            # Changes that each get an UPDATE must not wait behind one that can never pass.
            return not (state.is_outdated(due) and due.version.version in state.missed_versions)
        return self._decision.verdict is Verdict.UNSETTLED

    def decline(self, now: datetime) -> None:
        state, due, verdict = self._state, self._due, self._decision.verdict
        if self.stays_due:
            state.postpone(due, self._debounce if verdict is Verdict.UNSETTLED else None)
        elif verdict is Verdict.UNCHANGED:
            state.end_recheck(self._unobservable, self._scope.now)
        else:
            state.dismiss(due, now, self._decision.until)

    def start_firing(self, *, is_preview: bool) -> Firing:
        """It takes over from a suspended firing for the same thing."""
        scope, progress = self.scope, self.progress
        record_only = self._decision.verdict is Verdict.RECORD
        watched = self._scope.subject.watched
        firing = Firing(
            scope, progress, watched=watched, record_only=record_only, is_preview=is_preview
        )
        is_followed = self._due.event is Event.SYNC and self._matcher.follows
        if is_followed and progress.unobservable is None:
            progress.unobservable = unobservable_steps(scope, scope.now)  # For the next recheck.
        self._state.start_firing(self._due)
        return firing

    @cached_property
    def _decision(self) -> Decision:
        decision, due, seconds = self._by_rule, self._due, self._debounce_seconds
        if not decision.fires:
            return decision
        if due.is_recheck and not self._would_differ():
            return Decision(Verdict.UNCHANGED)
        if not seconds or decision.verdict is Verdict.RECORD or self.progress.has_begun:
            return decision
        if self._state.is_gone:  # It went before it had settled, but a change stays a fact.
            return decision if due.event.is_change else Decision(Verdict.NO_MATCH)
        until = self._debounce.ends(seconds)
        return Decision(Verdict.UNSETTLED, until=until) if until > self.scope.now else decision

    @cached_property
    def _by_rule(self) -> Decision:
        """By the filter, the idempotency label and the checks."""
        state, due = self._state, self._due
        decision = self._resumed.decision if self._resumed else self._as_it_is
        if decision.verdict is Verdict.ALREADY_DONE and state.owes_label:
            return replace(decision, verdict=Verdict.RECORD)
        # An ADD may be due on an older version, for its `http` and `log`. That is not worth a word.
        is_add = due.event.is_recorded and not self._matcher.rule.watch.is_delivered
        is_past = state.is_outdated(due) and (is_add or not state.is_present)
        if decision.verdict is Verdict.REFUSED and is_past:
            return Decision(Verdict.NO_MATCH, decision.reason)
        return decision

    @cached_property
    def _as_it_is(self) -> Decision:
        return self._matcher.decide(self._scope, self._state.last_label)

    @cached_property
    def _resumed(self) -> _Resumed | None:
        """An unfinished firing, if the rule holds with its own writes put back."""
        memory = self._state.memory(self._due.event)
        progress = memory.unfinished(self._matcher.rule) if memory.has_own_writes else None
        if progress is None:
            return None
        scope = scope_without(progress.writes, self._scope)
        watched = self._scope.subject.watched
        is_going = not self._state.is_present or "deletionTimestamp" in watched.metadata
        if is_going and any(each.removes(watched) for each in progress.landed):
            return _Resumed(Decision(Verdict.FIRE, label=progress.label), scope, progress)
        if not memory.resumes(self._due) and self._is_wanted_as_it_is():
            return None  # A change starts it from its first trigger.
        removes = progress.has_removal_left(self._matcher.rule)
        without = lookups_without(progress.writes, scope, before_removal=removes)
        decision = self._matcher.decide(without, self._state.last_label)
        if decision.fires:
            goes_on = decision.verdict is Verdict.FIRE and decision.label == progress.label
            return _Resumed(decision, scope, progress) if goes_on else None
        if self._is_wanted_as_it_is():
            return None
        is_refused = decision.verdict is Verdict.REFUSED  # No wait would make the object match.
        ending = Decision(Verdict.NO_MATCH, decision.reason) if is_refused else decision
        return _Resumed(ending, scope, progress)

    def _is_wanted_as_it_is(self) -> bool:
        try:
            return self._as_it_is.fires or self._as_it_is.verdict is Verdict.REFUSED
        except EventrulesError:
            return False  # The firing may have removed what the filter needs.

    @cached_property
    def _debounce(self) -> Debounce:
        earlier, now = self._state.memory(self._due.event).debounce, self.scope.now
        intent = intent_of(self.scope, self._by_rule.label, earlier.intent.at if earlier else now)
        return earlier.after(intent, now) if earlier else Debounce(intent, now)

    # A recheck: only a watched lookup has changed since the SYNC last fired.

    def _would_differ(self) -> bool:
        if (last := self._last_unobservable) is None or self._unobservable.has_news_for(last):
            return True
        then = self.scope.at(last.at)
        try:
            for step in self._trial.steps():
                if not (step.is_unobservable or self._is_idle(step, then)):
                    return True
                self._trial.skip(step)
        except EventrulesError:
            return True
        return False

    def _is_idle(self, step: Step, then: Scope) -> bool:
        """What the last firing's time would leave as it is differs only by the clock."""
        for scope in (self.scope, then):
            if (planned := self._trial.plan(step, scope)) is None:
                return scope is self.scope
            if planned.action.effect is None or self._state.own_writes.has_applied(planned.action):
                return True
        return False

    @cached_property
    def _trial(self) -> Firing:
        """Its calls would be those of the last firing, so it has the same replies."""
        progress = Progress(None, replies=dict(self._unobservable.replies))
        return Firing(self.scope, progress, is_preview=True)

    @cached_property
    def _last_unobservable(self) -> UnobservableSteps | None:
        return self._state.last_unobservable

    @cached_property
    def _unobservable(self) -> UnobservableSteps:
        last = self._last_unobservable
        assert last
        return replace(unobservable_steps(self.scope, last.at), replies=last.replies)
