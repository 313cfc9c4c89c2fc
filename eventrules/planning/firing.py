"""One firing of a rule: the steps still to take, and the action for each.

A step is one trigger for one item. The steps are fixed when the firing starts, unless a reply
chooses them. Each is planned only when it is next, on the freshest objects that the caller has.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from eventrules.errors import EventrulesError
from eventrules.kube.merge.apply import preview_apply
from eventrules.kube.objects import Located, Object, is_older, looks_like_object, uid_of
from eventrules.language.rules.rule import Event, Lookup, Rule, Trigger
from eventrules.language.values import truthy
from eventrules.planning.actions import (
    APPLY_PATCH,
    MERGE_PATCH,
    PATCHES,
    Action,
    ApiWrite,
    PlanError,
    refusing_deep_nesting,
)
from eventrules.planning.label import Record, fingerprint, label_key, occasion_of, record_of
from eventrules.planning.marks import encode_mark, mark_record, marking_triggers, read_mark
from eventrules.planning.progress import Planned, Progress, SentMessage
from eventrules.planning.put_back import StepWrite
from eventrules.planning.queries import Missing
from eventrules.planning.redacted_plans import RedactedPlans
from eventrules.planning.replies import HttpReply, UnknownReply
from eventrules.planning.scope import Item, Scope, Subject
from eventrules.planning.steps import (
    Step,
    StepKey,
    joined_by_target,
    steps_of,
    steps_of_items,
    with_updated_items,
)
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Call, Reach
from eventrules.planning.triggers.writes import joined, preconditions, with_record
from eventrules.planning.write_scope import confine_write


class Firing:
    """Its subject has the watched object without its own writes, and `watched` has them."""

    @refusing_deep_nesting
    def __init__(
        self,
        scope: Scope,
        progress: Progress,
        *,
        watched: Located | None = None,
        record_only: bool = False,
        is_preview: bool = False,
    ) -> None:
        """`watched`: the object as it is, if the scope has it with earlier writes put back."""
        self.rule = scope.rule
        self.subject = scope.subject
        self.started = scope.now
        self.progress = progress
        self.record_only = record_only
        self.is_preview = is_preview  # Nothing is sent, so it predicts what a reply would show.
        self.label_written = False
        self.failed: set[StepKey] = set()
        self.skip_reasons: dict[int, str] = {}  # By trigger. They quote only the rule's own text.
        event, watched = self.subject.event, watched or self.subject.watched
        occasion = progress.label and occasion_of(progress.label)
        if event is Event.UPDATE:
            occasion = progress.occasion = progress.occasion or watched.version
        # A request that is sent again has the same name, even once its first delivery has gone.
        about = (
            (watched.ref.name, None) if self.rule.watch.is_delivered else (watched.uid, occasion)
        )
        self._identity = [self.rule.name, about[0], event.value, about[1]]
        self._written: dict[str, Located] = {}
        self.rebase(self.subject, watched)
        # By uid, the kind of trigger that did it, if that is known.
        self._removed = {uid_of(w.before): "" for w in progress.landed if w.before and not w.after}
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
        return step if step and step.index == next(iter(self._steps.values())).index else None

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
        """None: the step is to be skipped. A patch that is the last step also gets the label."""
        if step.trigger.replies_read:
            scope = self._with_replies(scope)
        if step.is_unlisted:
            self._list_items(step, scope)
            return None
        if step.parts:
            planned = self._plan_parts(step, scope)
        else:
            planned = self._plan_one(step, scope, self._redacted)
        if planned is None or not isinstance(write := planned.action.effect, ApiWrite):
            return planned
        if len(self._steps) > 1 or step.key not in self._steps:
            own = self._to_put_back(step, planned.action, write, scope)
            if own and planned.shown.target != planned.action.target:
                own = replace(own, has_secret_name=True)
            return planned._replace(write=own)
        is_own = planned.target.uid == self.subject.watched.uid and not step.trigger.subresource
        return (
            self._with_last_record(planned) if step.trigger.kind in PATCHES and is_own else planned
        )

    def has_work_after(self, step: Step, scope: Scope) -> bool:
        """Whether a later trigger has more to do than to log. Raises Missing."""
        later = self.rule.triggers[step.index + 1 :]
        acting = (each for each in later if KINDS[each.kind].reach is not Reach.LOG)
        return any(_may_run(each, self._with_replies(scope)) for each in acting)

    def with_mark(self, step: Step, planned: Planned) -> Planned | None:
        """None if the write cannot carry a mark. One that involves Secret data must not."""
        progress, after = self.progress, planned.action.after
        if step.trigger not in marking_triggers(self.rule) or planned.is_sensitive or not after:
            return None
        then = replace(progress, trigger=step.index + 1, done=progress.done | {step.key})
        resource = replace(planned.target.resource, schema=planned.action.schema)
        before = Located(resource, self.subject.watched.object)
        if self._redacted.holds_secrets(planned.target) or not (
            text := encode_mark(self.rule, self.subject.event, then, before, after)
        ):
            return None
        return _recording(planned, mark_record(self.rule.name, text))._replace(mark=text)

    def _with_replies(self, scope: Scope) -> Scope:
        return scope.with_replies(self.progress.known_replies(self.rule))

    def _list_items(self, unlisted: Step, scope: Scope) -> None:
        """Puts its trigger's steps after it. The reply that chooses them has come."""
        steps = joined_by_target(steps_of_items(unlisted.index, unlisted.trigger, scope), scope)
        left = [step for step in steps if step.key not in self.progress.done]
        self._set_steps(sorted([*self._steps.values(), *left], key=lambda step: step.index))

    def _plan_parts(self, step: Step, scope: Scope) -> Planned | None:
        """Each item's patch is merged into the result of the one before."""
        assert step.trigger.for_each
        if step.parts[0].own_list:
            scope.items(step.trigger.for_each)  # One read of the list serves all of them.
        parts: list[tuple[Step, Planned]] = []
        redacted, result = self._redacted.copy(), None
        for part in step.parts:
            if planned := self._plan_one(part, scope, redacted, result):
                parts.append((part, planned))
                redacted.note(planned.target, planned.action, planned.shown)
                assert planned.action.after
                result = Located(planned.target.resource, planned.action.after)
        if not parts:
            return None
        action = shown = joined([each.action for _, each in parts])
        if any(each.shown is not each.action for _, each in parts):
            opaque = (each.shown for _, each in parts if each.shown.after is None)
            shown = next(opaque, None) or joined([each.shown for _, each in parts])
        return Planned(action, shown, parts[0][1].target, parts)

    def _plan_one(
        self, step: Step, scope: Scope, redacted: RedactedPlans, result: Located | None = None
    ) -> Planned | None:
        """`result`: the target, after the earlier parts of the same write."""
        if step.item is not None:
            item = self._current_item(step, step.item, scope)
            if item is None:
                self.drop(step)
                return None
            scope = scope.with_item(item)
        if (unobservable := self.progress.unobservable) and step.is_unobservable:
            unobservable.note(step, scope)
        self.progress.replies.pop(step.index, None)  # Of an earlier plan.
        # The conditions of a repeat held the first time, unless a forged mark says that it ran.
        has_held = step.is_repeat and not self.progress.rests_on_mark
        for when in () if has_held else step.trigger.when:
            if not truthy(scope.evaluate(when)):
                self.skip_reasons[step.index] = f"when does not hold: {when.source}"
                return None
        target = self._target(step, scope)
        if target is None:
            return None
        target = result or target
        call = Call(
            step.trigger,
            step.index,
            scope,
            scope.evaluate,
            target,
            self.watched,
            [*self._identity, *step.key],
            self.is_preview,
            self._deleted,
        )
        try:
            action = step.kind.plan(call)
        except Missing as missing:
            missing.sensitive |= scope.holds_secrets
            raise
        except UnknownReply as unknown:
            unknown.target = target.ref
            raise
        confine_write(step.kind, call, action.target)
        if (sent := self.progress.repeats.get(step.key)) and sent.action == action:
            self._note_message(step, sent)
            return None
        return Planned(action, redacted.shown(action, step.kind, call), target)

    def _note_message(self, step: Step, sent: SentMessage) -> None:
        if self.subject.event is Event.SYNC:
            self.progress.messages[step.key] = sent
        if sent.reply:
            self.progress.replies[step.index] = sent.reply

    def complete(
        self, step: Step, planned: Planned, result: Object | None, reply: HttpReply | None = None
    ) -> None:
        """`result` is the written object as it is now. `reply` is that of a call with `as`."""
        self.mark_done(step)
        self._redacted.note(planned.target, planned.action, planned.shown)
        if step.kind.outbound:
            reply = reply and replace(
                reply, is_secret=planned.shown.effect != planned.action.effect
            )
            self._note_message(step, SentMessage(planned.action, reply))
        if own := planned.write:
            self.progress.landed.append(replace(own, after=own.after and (result or own.after)))
        self.progress.mark = planned.mark or self.progress.mark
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
            self.progress.awaited_save |= planned.awaits_save

    def note_label_sent(self) -> None:
        """A step's write that carries it has landed, or may have."""
        self.progress.may_have_labelled = True

    def mark_done(self, step: Step) -> None:
        """Alone, it is for a step that a preview cannot plan."""
        self.skip(step)
        self.progress.done.add(step.key)

    def skip(self, step: Step) -> None:
        self._steps.pop(step.key, None)
        if step.is_repeat:
            self.progress.done.discard(step.key)  # Its reply is null, as for any skipped call.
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
        self.record_only = self.progress.is_dropped = True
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

    def rebase(self, subject: Subject, watched: Located) -> None:
        """`subject` has `watched` with this firing's writes put back."""
        self.subject = subject
        self.distrust(watched.uid)
        if watched is not subject.watched:
            self._written[watched.uid] = watched

    @refusing_deep_nesting
    def start_over(self, scope: Scope) -> None:
        """For a firing that has done nothing yet: takes its steps from a newer version."""
        self._set_steps(self._list_steps(scope, 0))
        self._dropped.clear()

    @refusing_deep_nesting
    def update_items(self, before: Scope, now: Scope) -> None:
        """Items that someone else has changed since `before` give way to what they are `now`."""
        steps: list[Step] = []
        before, now = self._with_replies(before), self._with_replies(now)
        for _, group in groupby(self._steps.values(), lambda step: step.index):
            steps += with_updated_items(list(group), before, now)
        self._set_steps(s for s in steps if s.is_repeat or s.key not in self.progress.done)

    def leaves_record(self, remembered: str | None) -> bool:
        """A firing whose triggers were all skipped only updates a record that is there."""
        if self.progress.label is None:
            return False
        labelled = label_key(self.rule.name) in self.watched.labels
        return self.record_only or bool(self.progress.done) or labelled or remembered is not None

    def label_action(self) -> Action | None:
        """The write of the label alone, if it is still needed."""
        record, watched = self._record(), self.watched
        if not self._has_label or self.label_written or not self.leaves_record(None):
            return None
        if self.removed_watched and not self.rule.filter.terminating:
            return None
        # After a crash, a drop's label must not land amid the next leader's firing.
        may_be_drop = self.record_only and self.rule.limit is not None and self.rule.limit.drops
        return replace(record_action(watched, record, is_guarded=may_be_drop), carries_label=True)

    def complete_label(self) -> None:
        self.label_written = True

    def planned_label(self) -> Planned | None:
        """`label_action`, with what may be shown of it."""
        if (action := self.label_action()) is None:
            return None
        shown = record_action(self._redacted.of(self.watched), self._record())
        return Planned(action, shown, self.watched)

    def _set_steps(self, steps: Iterable[Step]) -> None:
        self._steps = {step.key: step for step in steps}
        self.failed.intersection_update(self._steps)
        self._note_progress()

    def _note_progress(self) -> None:
        first = next((step for step in self._steps.values() if not step.is_repeat), None)
        self.progress.trigger = first.index if first else len(self.rule.triggers)

    def _list_steps(self, scope: Scope, first: int) -> Iterable[Step]:
        repeated = self.progress.calls_to_repeat(self.rule) if self.progress.done else ()
        for index, trigger in enumerate(self.rule.triggers):
            if index in repeated:
                yield Step(index, trigger, None, is_repeat=True)
            if index < first:
                continue
            steps = list(joined_by_target(steps_of(index, trigger, scope), scope))
            if trigger.for_each and not steps:
                self.skip_reasons[index] = f"forEach gives no items: {trigger.for_each.source}"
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
                self.skip_reasons[step.index] = _why_null(self.rule, step.trigger.target.source)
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

    @property
    def _has_label(self) -> bool:
        return self.rule.label and self.progress.label is not None

    def _record(self) -> Record:
        """What the last write leaves on the object: the label, and no mark."""
        name, label, watched = self.rule.name, self.progress.label, self.watched
        record = record_of(label_key(name), label, watched) if self.rule.label and label else {}
        if read_mark(name, watched) is None:
            return record
        return {
            part: {**keys, **record.get(part, {})} for part, keys in mark_record(name, None).items()
        }

    def _with_last_record(self, planned: Planned) -> Planned:
        record = self._record()
        return _recording(planned, record, is_label=self._has_label) if record else planned

    def _to_put_back(
        self, step: Step, action: Action, write: ApiWrite, scope: Scope
    ) -> StepWrite | None:
        """None if the filter and the checks cannot see the write."""
        resource = replace(write.resource, schema=action.schema)
        ref, target = action.target, write.tied_to
        is_watched = target is not None and target.uid == self.subject.watched.uid
        if not (is_watched or (self.rule.decides_on_lookups and scope.facts.cover(resource, ref))):
            return None
        if target:
            return StepWrite(
                resource, ref, target.object, None if step.kind.removes else action.after
            )
        if (before := scope.facts.find(resource, ref)) is None:
            return StepWrite(resource, ref, None, write.body)
        if write.content_type != APPLY_PATCH:
            return None  # What it would create exists.
        manager = write.params["fieldManager"]
        after = preview_apply(resource, before, write.body, manager, write.subresource)
        return StepWrite(resource, ref, before, after)


def record_action(watched: Located, record: Record, *, is_guarded: bool = False) -> Action:
    """A write of our label or mark alone. Only a guarded one names a version, and can conflict."""
    needed = {key: v for key, v in preconditions(watched).items() if is_guarded or key == "uid"}
    write = ApiWrite.tied("PATCH", watched, {"metadata": needed}, content_type=MERGE_PATCH)
    return with_record(Action(watched.ref, write, watched.object, watched.object), record)


def _recording(planned: Planned, record: Record, *, is_label: bool = False) -> Planned:
    action = replace(with_record(planned.action, record), carries_label=is_label)
    shown = action if planned.shown is planned.action else with_record(planned.shown, record)
    parts = list(planned.parts)
    # A preview shows each item, and the label with the last that changes something.
    if changing := [at for at, (_, each) in enumerate(parts) if each.action.effect]:
        step, last = parts[changing[-1]]
        parts[changing[-1]] = step, _recording(last, record, is_label=is_label)
    return planned._replace(action=action, shown=shown, parts=parts)


def _may_run(trigger: Trigger, scope: Scope) -> bool:
    try:
        whens = (when for when in trigger.when if "item" not in when.names)
        return all(truthy(scope.evaluate(when)) for when in whens)
    except EventrulesError:
        return True


def _why_null(rule: Rule, target: str) -> str:
    if isinstance(rule.context.get(target), Lookup):
        return f"target is null, since context.{target} finds no such object"
    return f"target is null: {target}"


def _known(value: object, item: Item | None) -> Located | None:
    """An object in an item, which lookups may no longer return."""
    if item is None or not isinstance(value, dict) or not looks_like_object(value):
        return None
    return item.objects.get(uid_of(value))
