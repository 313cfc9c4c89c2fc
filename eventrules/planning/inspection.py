"""Looks whether a firing has anything to change on an object."""

from collections.abc import Callable
from datetime import datetime

from eventrules.errors import EventrulesError
from eventrules.planning.actions import Action
from eventrules.planning.firing import Firing, Progress, Step
from eventrules.planning.scope import Scope


class Inspection:
    def __init__(self, scope: Scope, fired_at: datetime, is_done: Callable[[Action], bool]) -> None:
        # What the last firing's time would leave as it is differs only by the clock.
        self._then = scope.at(fired_at)
        self._scope = scope
        self._is_done = is_done
        self._firing: Firing | None = None

    def finds_work(self) -> bool:
        """After `Missing`, call it again."""
        try:
            firing = self._firing = self._firing or Firing(self._scope, Progress(None))
            while step := firing.next_step(()):
                if not (step.is_blind or self._is_idle(firing, step)):
                    return True
                firing.skip(step)
        except EventrulesError:
            return True
        return False

    def _is_idle(self, firing: Firing, step: Step) -> bool:
        for scope in (self._scope, self._then):
            if (planned := firing.plan(step, scope, previewing=True)) is None:
                return scope is self._scope
            if planned.action.effect is None or self._is_done(planned.action):
                return True
        return False
