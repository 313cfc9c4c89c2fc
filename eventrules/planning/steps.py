"""The steps of a firing, each one trigger for one item, and digests of what they would do."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.errors import EventrulesError
from eventrules.kube.objects import looks_like_object, uid_of
from eventrules.language.expressions.expression import Expression
from eventrules.language.rules.rule import Lookup, Rule, Trigger
from eventrules.language.text import digest
from eventrules.language.values import UnusableValue, check_size, truthy
from eventrules.planning.actions import PATCHES
from eventrules.planning.replies import HttpReply
from eventrules.planning.scope import Item, Scope
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach, TriggerKind

StepKey = tuple[int, str]
_WRITING = (Reach.TARGET, Reach.MANIFEST)
_FAILS = "fails"  # The firing itself says why.
_UNLISTED = "?"  # No item has this key.


@dataclass(slots=True, eq=False)
class Step:
    """One trigger, for one item. Or for all the items whose patches go to one object."""

    index: int
    trigger: Trigger
    item: Item | None
    # The `list` that the item came from, if it can be checked again without the other entries.
    own_list: str | None = None
    target_uid: str | None = None  # Once chosen, so that a retry never hits a replacement.
    parts: Sequence["Step"] = ()  # The steps of those items.
    group: str = ""  # Tells it from the trigger's other steps that have parts.
    is_repeat: bool = False  # A call that another process made. It is made again for its reply.

    @property
    def key(self) -> StepKey:
        return self.index, self.item.key if self.item else self.group

    @property
    def kind(self) -> TriggerKind:
        return KINDS[self.trigger.kind]

    @property
    def is_unlisted(self) -> bool:
        """Whether it stands for all of its trigger's steps, which a reply has yet to choose."""
        return self.group == _UNLISTED

    @property
    def is_unobservable(self) -> bool:
        """Whether no object that the engine reads shows if it has been done."""
        if self.trigger.kind == "apply":
            return not self.trigger.options.get("watch")
        if self.trigger.kind == "create":
            return self.trigger.body.part("metadata", "generateName") is not None
        return self.kind.reach not in _WRITING


class Intent(NamedTuple):
    """Of a whole firing, for `debounce`."""

    at: datetime  # The time that its templates saw. Intents compare only if this is the same.
    steps: str  # A digest of all of them.


@dataclass(slots=True)
class UnobservableSteps:
    """A digest of each step whose effect no object shows, such as a message."""

    at: datetime  # As for an Intent.
    digests: dict[StepKey, str]
    # By trigger, once the firing has ended. They stand as long as the digests of their calls do.
    replies: Mapping[int, HttpReply] = field(default_factory=dict)

    def note(self, step: Step, scope: Scope) -> None:
        """The step is planned anew, perhaps on newer lookups. Raises Missing."""
        if found := _digest_of(step, scope, scope.at(self.at).with_item(scope.item)):
            self.digests[step.key] = found
        else:
            self.digests.pop(step.key, None)

    def has_news_for(self, earlier: "UnobservableSteps") -> bool:
        return not self.digests.items() <= earlier.digests.items()


def steps_of(index: int, trigger: Trigger, scope: Scope) -> Iterator[Step]:
    """As far as they are known when the firing starts."""
    choosing = filter(None, (trigger.for_each, trigger.target))
    if trigger.for_each is None:
        yield Step(index, trigger, None)
    elif any(each.names & trigger.replies_read for each in choosing):
        yield Step(index, trigger, None, group=_UNLISTED)
    else:
        yield from steps_of_items(index, trigger, scope)


def steps_of_items(index: int, trigger: Trigger, scope: Scope) -> Iterator[Step]:
    assert trigger.for_each
    own_list = _plainly_filtered(scope.rule, index, trigger.for_each)
    for item in scope.items(trigger.for_each).values():
        # Such an item is read again when its turn comes, so a waiting step need not hold its body.
        yield Step(index, trigger, item.without_body() if own_list else item, own_list)


def joined_by_target(steps: Iterable[Step], scope: Scope) -> Iterator[Step]:
    """Of one trigger. An object gets one write, so that no half-patched template rolls out."""
    groups: dict[str, list[Step]] = {}
    for step in steps:
        if step.item and step.trigger.kind in PATCHES:
            groups.setdefault(_target_key(step.trigger, step.item, scope), []).append(step)
        else:
            yield step
    for key, parts in groups.items():
        first = parts[0]
        is_alone = len(parts) == 1 and first.key[1] == key
        yield first if is_alone else Step(first.index, first.trigger, None, parts=parts, group=key)


def with_updated_items(steps: list[Step], before: Scope, now: Scope) -> list[Step]:
    """One trigger's waiting steps, after a change to the watched object.

    A plain value that was edited looks like one that left and one that came. So new values are
    taken on only where a waiting one has left. Objects have a uid, and are checked in their turn.
    """
    first, each = steps[0], [part for step in steps for part in step.parts or [step]]
    for_each = first.trigger.for_each
    if for_each is None or first.kind.outbound or all(not s.item or s.item.objects for s in each):
        return steps
    old, new = _plain_items(before, for_each), _plain_items(now, for_each)
    left = old.keys() - new.keys()
    kept = [step for step in each if step.item and step.item.key not in left]
    if len(kept) == len(each):
        return steps
    came = (item for key, item in new.items() if key not in old)
    added = [Step(first.index, first.trigger, item) for item in came]
    return list(joined_by_target(kept + added, now))


def intent_of(scope: Scope, label: str | None, at: datetime) -> Intent:
    """Raises Missing."""
    steps = [[*key, found] for key, found, _ in _digests(scope, at)]
    return Intent(at, digest([label, steps]))


def unobservable_steps(scope: Scope, at: datetime) -> UnobservableSteps:
    """Raises Missing."""
    digests = {key: found for key, found, is_unobservable in _digests(scope, at) if is_unobservable}
    return UnobservableSteps(at, digests)


def _target_key(trigger: Trigger, item: Item, scope: Scope) -> str:
    if trigger.target is None or "item" not in trigger.target.names:
        return ""
    if item.located and trigger.target_source == "item":
        return item.located.uid
    assert trigger.for_each
    try:
        whole = scope.items(trigger.for_each).get(item.key, item)
        target = scope.with_item(whole).evaluate(trigger.target)
    except EventrulesError:
        return item.key  # The step itself says why.
    return uid_of(target) if looks_like_object(target) else item.key


def _plainly_filtered(rule: Rule, index: int, for_each: Expression) -> str | None:
    name = for_each.filters()
    lookup = rule.context.get(name or "")
    if not isinstance(lookup, Lookup) or lookup.name or KINDS[rule.triggers[index].kind].outbound:
        return None
    if any(KINDS[each.kind].reach in _WRITING for each in rule.triggers[:index]):
        return None  # It may take the item off the list, and the step must then use the old body.
    entries = rule.context.values()
    is_derived = any(name in each.names for entry in entries for each in entry.expressions)
    return None if is_derived and len(for_each.names & rule.context.keys()) > 1 else name


def _plain_items(scope: Scope, for_each: Expression) -> dict[str, Item]:
    try:
        return {key: item for key, item in scope.items(for_each).items() if not item.objects}
    except EventrulesError:
        return {}  # What gave the list is no longer there.


def _digest_of(step: Step, now: Scope, then: Scope) -> str | None:
    """None for a step that is skipped. The real time decides that, but fills no template."""
    trigger = step.trigger
    unknown = trigger.replies_read | {"item"} if step.is_unlisted else trigger.replies_read
    undecided = [each for each in (trigger.target, *trigger.when) if each and each.names & unknown]
    if trigger.for_each and step.is_unlisted:
        undecided.append(trigger.for_each)
    try:
        if not all(truthy(now.evaluate(when)) for when in trigger.when if when not in undecided):
            return None
        target: Any = now.subject.watched.object
        if trigger.target and trigger.target not in undecided:
            target = now.evaluate(trigger.target)
        if target is None:
            return None
        read = _known_parts([*trigger.body.expressions, *undecided], unknown)
        values = [then.evaluate(expression) for expression in read]
        check_size(values)
        return digest([uid_of(target) if looks_like_object(target) else None, values])
    except (EventrulesError, UnusableValue, RecursionError):
        return _FAILS


def _known_parts(expressions: list[Expression], unknown: frozenset[str]) -> Iterator[Expression]:
    """A digest is made before any call, so it has only what is read beside a reply."""
    for expression in expressions:
        parts = expression.operands() if expression.names & unknown else [expression]
        yield from (each for each in parts if not each.names & unknown)


def _digests(now: Scope, at: datetime) -> Iterator[tuple[StepKey, str, bool]]:
    then = now.at(at)
    for index, trigger in enumerate(now.rule.triggers):
        try:
            steps = list(steps_of(index, trigger, now))
        except (EventrulesError, RecursionError):
            yield (index, ""), _FAILS, True
            continue
        for step in steps:
            for_each = trigger.for_each
            item = now.items(for_each)[step.item.key] if for_each and step.item else None
            if found := _digest_of(step, now.with_item(item), then.with_item(item)):
                yield step.key, found, step.is_unobservable
