"""A step of a firing: one trigger for one item."""

from collections.abc import Iterable
from dataclasses import dataclass

from eventrules.errors import EventrulesError
from eventrules.language.expressions.expression import Expression
from eventrules.language.rules.rule import Trigger
from eventrules.planning.items import Item
from eventrules.planning.scope import Scope
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import TriggerKind

StepKey = tuple[int, str]


@dataclass(slots=True, eq=False)
class Step:
    index: int
    trigger: Trigger
    item: Item | None
    target_uid: str | None = None  # Once chosen, so that a retry never hits a replacement.

    @property
    def key(self) -> StepKey:
        return self.index, self.item.key if self.item else ""

    @property
    def kind(self) -> TriggerKind:
        return KINDS[self.trigger.kind]


def by_key(steps: Iterable[Step]) -> dict[StepKey, Step]:
    return {step.key: step for step in steps}


def followed(steps: list[Step], before: Scope, now: Scope) -> list[Step]:
    """One trigger's waiting steps, after a change to the watched object.

    A plain value that was edited looks like one that left and one that came. So new values are
    taken on only where a waiting one has left. Objects have a uid, and are checked in their turn.
    """
    first = steps[0]
    for_each = first.trigger.for_each
    if for_each is None or first.kind.outbound or all(s.item and s.item.objects for s in steps):
        return steps
    old, new = _plain_items(before, for_each), _plain_items(now, for_each)
    left = old.keys() - new.keys()
    kept = [step for step in steps if step.item and step.item.key not in left]
    if len(kept) == len(steps):
        return steps
    came = (item for key, item in new.items() if key not in old)
    return kept + [Step(first.index, first.trigger, item) for item in came]


def _plain_items(scope: Scope, for_each: Expression) -> dict[str, Item]:
    try:
        return {key: item for key, item in scope.items(for_each).items() if not item.objects}
    except EventrulesError:
        return {}  # What gave the list is no longer there.
