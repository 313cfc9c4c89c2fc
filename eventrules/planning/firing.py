"""One firing of a rule: the steps still to take, and the action for each.

A step is one trigger for one item. The steps are fixed when the firing starts; each is planned
only when it is next, on the freshest objects that the caller has.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from eventrules.errors import EventrulesError
from eventrules.kube.objects import (
    Located,
    Object,
    is_older,
    looks_like_object,
    uid_of,
    with_metadata,
)
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.values import truthy
from eventrules.planning.actions import (
    MERGE_PATCH,
    Action,
    ApiWrite,
    PlanError,
    refusing_deep_nesting,
)
from eventrules.planning.label import Record, fingerprint, label_key, occasion_of, record_of
from eventrules.planning.queries import Missing
from eventrules.planning.redaction import REDACTED, decoy, is_secret
from eventrules.planning.scope import Item, Scope, Subject
from eventrules.planning.steps import Step, StepKey, UnobservableSteps, steps_of, with_updated_items
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.write_scope import confine_write


class Planned(NamedTuple):
    action: Action
    shown: Action  # As planned from redacted values; the same action where there is no Secret.
    target: Located

    @property
    def is_sensitive(self) -> bool:
        """Whether the server's reply to the action could quote Secret data."""
        write = self.action.effect
        if not isinstance(write, ApiWrite):
            return False
        return is_secret(write.resource) or self.shown.effect != write


@dataclass(slots=True)
class Progress:
    """How far a firing got. A later one with the same label can take over from here."""

    label: str | None
    trigger: int = 0  # Those before this one are complete.
    done: set[StepKey] = field(default_factory=set)  # Acted on, not merely skipped.
    in_doubt: dict[StepKey, Planned] = field(default_factory=dict)  # Writes that may have landed.
    messages: dict[StepKey, Action] = field(default_factory=dict)  # What a SYNC has sent out.
    repeats: Mapping[StepKey, Action] = field(default_factory=dict)  # Not to be sent again.
    unobservable: UnobservableSteps | None = None  # As last planned. Only for a SYNC that follows.

    @property
    def has_begun(self) -> bool:
        return bool(self.done or self.in_doubt)

    def carried_over(self, old: Rule, new: Rule) -> "Progress":
        """What still counts as done, for a rule that may have been edited meanwhile."""
        unmatched = dict(enumerate(new.triggers))
        moved: dict[int, int] = {}
        for index, trigger in enumerate(old.triggers):
            place = next((at for at, other in unmatched.items() if other == trigger), None)
            if place is not None:
                moved[index] = place
                del unmatched[place]
        in_place = next((at for at in range(self.trigger) if moved.get(at) != at), self.trigger)
        done = {(moved[index], item) for index, item in self.done if index in moved}
        doubts = {(moved[at], item): w for (at, item), w in self.in_doubt.items() if at in moved}
        sent = {(moved[at], item): m for (at, item), m in self.messages.items() if at in moved}
        unobservable = self.unobservable if old == new else None
        return Progress(self.label, in_place, done, doubts, sent, unobservable=unobservable)


class Firing:
    @refusing_deep_nesting
    def __init__(
        self,
        scope: Scope,
        progress: Progress,
        *,
        record_only: bool = False,
        is_preview: bool = False,
    ) -> None:
        self.rule = scope.rule
        self.subject = scope.subject
        self.started = scope.now
        self.progress = progress
        self.record_only = record_only
        self.is_preview = is_preview  # Nothing is sent, so it predicts what a reply would show.
        self.label_written = False
        self.failed: set[StepKey] = set()
        event, watched = self.subject.event, self.subject.watched
        recorded = progress.label and occasion_of(progress.label)
        occasion = watched.version if event is Event.UPDATE else recorded
        self._identity = [self.rule.name, watched.uid, event.value, occasion]
        self._written: dict[str, Located] = {}
        self._removed: dict[str, str] = {}  # By uid, the kind of trigger that did it.
        self._dropped: set[str] = set()  # Keys of items that failed a second look.
        self._redacted = RedactedPlans()
        self._steps: dict[StepKey, Step] = {}
        self._set_steps(() if record_only else self._list_steps(scope, progress.trigger))

    @property
    def watched(self) -> Located:
        """The watched object, with this firing's own writes."""
        return self._newest(self.subject.watched)

    @property
    def removed_watched(self) -> bool:
        return self.subject.watched.uid in self._removed

    @property
    def evicted_watched(self) -> bool:
        return self._removed.get(self.subject.watched.uid) == "evict"

    @property
    def _deleted(self) -> Collection[str]:
        """The uids of the objects that this firing knows to be deleted."""
        is_deletion = self.subject.event is Event.DELETE
        return self._removed.keys() | [self.subject.watched.uid] if is_deletion else self._removed

    def steps(self) -> Iterator[Step]:
        """Yields `next_step` again and again. The caller completes, skips or fails each."""
        while step := self.next_step():
            yield step

    def next_steps(self) -> list[Step]:
        """What remains of the first unfinished trigger."""
        return [step for step in self._steps.values() if step.index == self.progress.trigger]

    def next_step(self) -> Step | None:
        """A step that has failed holds up the later triggers, but no other item of its own."""
        step = next((each for key, each in self._steps.items() if key not in self.failed), None)
        return step if step and step.index == self.progress.trigger else None

    @property
    def passes_on(self) -> bool:
        """An ADD that ran no trigger leaves the change to UPDATE."""
        return self.subject.event.is_recorded and not self.progress.done

    @property
    def removes(self) -> bool:
        """Whether a `delete` or an `evict` is still to come."""
        return any(step.kind.removes for step in self._steps.values())

    @property
    def writes_watched_later(self) -> bool:
        """Whether a trigger that is left patches or removes the watched object."""
        left = self.rule.triggers[self.progress.trigger :]
        return any(KINDS[each.kind].reach is Reach.TARGET and each.targets_watched for each in left)

    @property
    def steps_left(self) -> int:
        return len(self._steps)

    @refusing_deep_nesting
    def plan(self, step: Step, scope: Scope) -> Planned | None:
        """None: the step is to be skipped."""
        if step.item is not None:
            item = self._current_item(step, step.item, scope)
            if item is None:
                self.drop(step)
                return None
            scope = scope.with_item(item)
        if (unobservable := self.progress.unobservable) and step.is_unobservable:
            unobservable.note(step, scope)
        if not all(truthy(scope.evaluate(when)) for when in step.trigger.when):
            return None
        target = self._target(step, scope)
        if target is None:
            return None
        call = Call(
            step.trigger,
            step.index,
            scope,
            scope.evaluate,
            target,
            self.watched,
            [*self._identity, *step.key],
            self._riding_record(step, target),
            self.is_preview,
            self._deleted,
        )
        try:
            action = step.kind.plan(call)
        except Missing as missing:
            missing.sensitive |= scope.holds_secrets
            raise
        confine_write(step.kind, call, action.target)
        if action == self.progress.repeats.get(step.key):
            self.progress.messages[step.key] = action
            return None
        return Planned(action, self._redacted.shown(action, step.kind, call), target)

    def complete(self, step: Step, planned: Planned, result: Object | None) -> None:
        """`result` is the written object as it is now."""
        self.skip(step)
        self.progress.done.add(step.key)
        self._redacted.note(planned.target, planned.action, planned.shown)
        if step.kind.outbound and self.subject.event is Event.SYNC:
            self.progress.messages[step.key] = planned.action
        write = planned.action.effect
        if not isinstance(write, ApiWrite) or write.tied_to is None:
            return
        self.label_written |= planned.action.carries_label
        if step.kind.removes:
            self._removed[write.tied_to.uid] = step.trigger.kind
        elif result is not None:
            self._written[write.tied_to.uid] = Located(write.resource, result)

    def doubt(self, step: Step, planned: Planned | None) -> None:
        """Notes a write that may have landed. None: there is no such write."""
        self.progress.in_doubt.pop(step.key, None)
        if planned and isinstance(planned.action.effect, ApiWrite):
            self.progress.in_doubt[step.key] = planned

    def skip(self, step: Step) -> None:
        self._steps.pop(step.key, None)
        self.progress.in_doubt.pop(step.key, None)
        self._note_progress()

    def drop(self, step: Step) -> None:
        """Skips the step, and has later triggers skip its item too."""
        self.skip(step)
        if step.item is not None and step.item.objects:
            self._dropped.add(step.item.key)

    def fail(self, step: Step) -> None:
        self.failed.add(step.key)

    def retry_failed(self, but: Collection[object]) -> None:
        self.failed.intersection_update(but)

    def drop_all(self) -> None:
        """It does nothing, and counts as done."""
        self.record_only = True
        self._set_steps(())

    def adopt(self, newer: Located) -> bool:
        """Takes the version for its own write, if only bookkeeping such as ownership differs."""
        written = self._written.get(newer.uid)
        if written is None or fingerprint(written.object) != fingerprint(newer.object):
            return False
        self._written[newer.uid] = newer
        return True

    def distrust(self, uid: str) -> None:
        """Someone else has written to the object since this firing did."""
        self._written.pop(uid, None)

    def rebase(self, subject: Subject) -> None:
        self.subject = subject
        self.distrust(subject.watched.uid)

    @refusing_deep_nesting
    def start_over(self, scope: Scope) -> None:
        """For a firing that has done nothing yet: takes its steps from a newer version."""
        self._set_steps(self._list_steps(scope, 0))
        self._dropped.clear()

    @refusing_deep_nesting
    def update_items(self, before: Scope, now: Scope) -> None:
        """Items that someone else has changed since `before` give way to what they are `now`."""
        steps: list[Step] = []
        for _, group in groupby(self._steps.values(), lambda step: step.index):
            steps += with_updated_items(list(group), before, now)
        self._set_steps(step for step in steps if step.key not in self.progress.done)

    def leaves_record(self, remembered: str | None) -> bool:
        """A firing whose triggers were all skipped only updates a record that is there."""
        if self.progress.label is None:
            return False
        labelled = label_key(self.rule.name) in self.watched.labels
        return self.record_only or bool(self.progress.done) or labelled or remembered is not None

    def label_action(self) -> Action | None:
        """The write of the label alone, if it is still needed. It cannot conflict."""
        record, watched = self._record(), self.watched
        if not record or self.label_written or not self.leaves_record(None):
            return None
        if self.removed_watched and not self.rule.filter.terminating:
            return None
        uid = {"uid": watched.uid} if "uid" in watched.metadata else {}
        body = {"metadata": {**uid, **record}}
        write = ApiWrite.tied("PATCH", watched, body, content_type=MERGE_PATCH)
        after = with_metadata(watched.object, record)
        return Action(watched.ref, write, watched.object, after, carries_label=True)

    def complete_label(self) -> None:
        self.label_written = True

    def planned_label(self) -> Planned | None:
        """`label_action`, with what may be shown of it."""
        if (action := self.label_action()) is None:
            return None
        before = self._redacted.of(self.watched).object
        shown = replace(action, before=before, after=with_metadata(before, self._record()))
        return Planned(action, shown, self.watched)

    def _set_steps(self, steps: Iterable[Step]) -> None:
        self._steps = {step.key: step for step in steps}
        self.failed.intersection_update(self._steps)
        self._note_progress()

    def _note_progress(self) -> None:
        first = next(iter(self._steps.values()), None)
        self.progress.trigger = first.index if first else len(self.rule.triggers)

    def _list_steps(self, scope: Scope, first: int) -> Iterable[Step]:
        for index, trigger in enumerate(self.rule.triggers):
            if index < first:
                continue
            steps = steps_of(index, trigger, scope)
            yield from (step for step in steps if step.key not in self.progress.done)

    def _current_item(self, step: Step, item: Item, scope: Scope) -> Item | None:
        if item.key in self._dropped:
            return None
        if not item.objects or step.trigger.for_each is None or step.kind.outbound:
            return item
        if step.own_list and item.located:
            return scope.entry(step.own_list, item.located.ref, step.trigger.for_each).get(item.key)
        current = scope.items(step.trigger.for_each).get(item.key)
        if current is None and any(u in self._written or u in self._removed for u in item.objects):
            return item  # It was this firing that took it off the list.
        return current

    def _target(self, step: Step, scope: Scope) -> Located | None:
        target = self.subject.watched
        if step.trigger.target is not None:
            value = scope.evaluate(step.trigger.target)
            if value is None:
                return None
            located = scope.locate(value) or _known(value, scope.item)
            if located is None:
                raise PlanError(
                    f"the target {step.trigger.target.source} is not an object from the context"
                )
            target = located
        if step.target_uid not in (None, target.uid):
            return None
        step.target_uid = target.uid
        if step.kind.reach is Reach.TARGET and target.uid in self._deleted:
            return None
        return self._newest(target)

    def _newest(self, target: Located) -> Located:
        written = self._written.get(target.uid)
        return target if written is None or is_older(written.version, target.version) else written

    def _record(self) -> Record:
        if not (self.rule.label and (label := self.progress.label)):
            return {}
        return record_of(label_key(self.rule.name), label, self.subject.watched)

    def _riding_record(self, step: Step, target: Located) -> Record:
        is_last = len(self._steps) == 1 and step.key in self._steps
        reaches_labels = target.uid == self.subject.watched.uid and not step.trigger.subresource
        return self._record() if is_last and reaches_labels else {}


class RedactedPlans:
    """For one firing: its targets as they would be, had no Secret data been there or got there."""

    def __init__(self) -> None:
        self._objects: dict[str, Object] = {}

    def of(self, real: Located) -> Located:
        if real.uid in self._objects:
            return Located(real.resource, self._objects[real.uid])
        return Located(real.resource, decoy(real.object)) if is_secret(real.resource) else real

    def shown(self, action: Action, kind: TriggerKind, call: Call) -> Action:
        """`action` itself where no Secret is involved."""
        if not (call.scope.holds_secrets or self._objects or is_secret(call.target.resource)):
            return action
        target, watched = self.of(call.target), self.of(call.watched)
        try:
            return kind.plan(
                replace(call, evaluate=call.scope.show, target=target, watched=watched)
            )
        except (EventrulesError, Missing):
            return _opaque(action, kind)

    def note(self, target: Located, action: Action, shown: Action) -> None:
        """What an action copies into its target must stay hidden when a later one shows that."""
        if action.after is None or action.target != target.ref:
            return
        if shown.after == action.after:
            self._objects.pop(target.uid, None)
        else:
            identity = {key: target.metadata.get(key) for key in ("name", "namespace", "uid")}
            self._objects[target.uid] = shown.after or {"metadata": identity}


def _opaque(action: Action, kind: TriggerKind) -> Action:
    """For an action that cannot be planned without its Secret data."""
    target = action.target
    if kind.reach is Reach.MANIFEST:
        target = target._replace(namespace=REDACTED if target.namespace else "", name=REDACTED)
    return Action(target, None)


def _known(value: object, item: Item | None) -> Located | None:
    """An object in an item, which lookups may no longer return."""
    if item is None or not isinstance(value, dict) or not looks_like_object(value):
        return None
    return item.objects.get(uid_of(value))
