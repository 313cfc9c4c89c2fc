"""What a firing would do, the clock aside. `debounce` and watched lookups compare these."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.errors import EventrulesError
from eventrules.language.expressions.expression import truthy
from eventrules.language.text import digest
from eventrules.language.values import UnusableValue, check_size
from eventrules.planning.actions import Action
from eventrules.planning.firing import Firing, Progress
from eventrules.planning.objects import looks_like_object, uid_of
from eventrules.planning.scope import Scope
from eventrules.planning.steps import Step, steps_of

_FAILS = "fails"  # The firing itself says why.


class Intent(NamedTuple):
    at: datetime  # The time that its templates saw. Intents compare only if this is the same.
    steps: str  # A digest of all of them.
    blind_steps: str  # Of those whose effect cannot be seen on an object. Empty: there is none.


def intent_of(scope: Scope, label: str | None, at: datetime) -> Intent:
    """Raises Missing."""
    steps = list(_steps(scope, scope.at(at)))
    blind = [gist for step, gist in steps if step is None or step.is_blind]
    return Intent(at, digest([label, [gist for _, gist in steps]]), digest(blind) if blind else "")


class Inspection:
    """Looks whether a firing has anything to change on an object."""

    def __init__(self, scope: Scope, is_done: Callable[[Action], bool]) -> None:
        self._scope = scope
        self._is_done = is_done
        self._firing: Firing | None = None

    def finds_work(self) -> bool:
        """After `Missing`, call it again."""
        try:
            firing = self._firing = self._firing or Firing(self._scope, Progress(None))
            while step := firing.next_step(()):
                planned = None if step.is_blind else firing.plan(step, self._scope, previewing=True)
                if planned and planned.action.effect and not self._is_done(planned.action):
                    return True
                firing.skip(step)
        except EventrulesError:
            return True
        return False


def _steps(now: Scope, then: Scope) -> Iterator[tuple[Step | None, Any]]:
    for index, trigger in enumerate(now.rule.triggers):
        try:
            items = now.items(trigger.for_each) if trigger.for_each else {}
            steps = list(steps_of(index, trigger, now))
        except (EventrulesError, RecursionError):
            yield None, [index, _FAILS]
            continue
        for step in steps:
            item = items[step.item.key] if step.item else None
            if gist := _gist(step, now.with_item(item), then.with_item(item)):
                yield step, [*step.key, gist]


def _gist(step: Step, now: Scope, then: Scope) -> str | None:
    """None for a step that is skipped. The real time decides that, but fills no template."""
    trigger = step.trigger
    try:
        if not all(truthy(now.evaluate(when)) for when in trigger.when):
            return None
        target = now.evaluate(trigger.target) if trigger.target else now.subject.watched.object
        if target is None:
            return None
        values = [then.evaluate(expression) for expression in trigger.body.expressions]
        check_size(values)
        return digest([uid_of(target) if looks_like_object(target) else None, values])
    except (EventrulesError, UnusableValue, RecursionError):
        return _FAILS
