"""Why a rule cannot be planned for one object."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from eventrules.errors import EventrulesError
from eventrules.planning.objects import Ref

P = ParamSpec("P")
T = TypeVar("T")


class PlanError(EventrulesError):
    """The rule asks for something impossible or forbidden. The text quotes no object's data."""


class TargetError(PlanError):
    """It is about the object that a step would write, which may not be the watched one."""

    def __init__(self, message: str, target: Ref) -> None:
        super().__init__(message)
        self.target = target


def refusing_deep_nesting(plan: Callable[P, T]) -> Callable[P, T]:
    """A custom resource may be nested far deeper than Python can recurse."""

    @wraps(plan)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return plan(*args, **kwargs)
        except RecursionError:
            raise PlanError("the object is nested too deeply") from None

    return guarded
