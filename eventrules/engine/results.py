"""The ways in which work on an object stops short of done. `reconcile` acts on each.

Unfinished              No error: what there was to say has been reported.
    Later               The task ends, and the object waits in the queue.
        OverLimit
        Interrupted
    Overtaken           The rule decides anew.
    Stuck
        Retryable       The task sleeps, and tries again.
        Refused         The task sleeps, and looks again.
        Failed          The task sleeps until the object changes, or gives up.
"""

from eventrules.planning.events.versions import Due, Version


class Unfinished(Exception):
    pass


class Later(Unfinished):
    def __init__(self, seconds: float | None = None) -> None:
        self.seconds = seconds  # None: something else will wake it.


class OverLimit(Later):
    """The rule's limit has no room for a step. The limit wakes the object when it has."""


class Interrupted(Later):
    """The rule was edited or stopped while the task slept, or was paused."""


class Overtaken(Unfinished):
    """The rule no longer fires as it did."""


class Stuck(Unfinished):
    """An event was not dealt with on this version. An `endless` one is never given up."""

    def __init__(self, due: Due, version: Version, *, endless: bool) -> None:
        self.due, self.version, self.endless = due, version, endless


class Retryable(Stuck):
    """Another try may help, but not before `retry_after` seconds."""

    retry_after = 0.0
    is_reported = False
    is_patient = False  # It is not given up yet, however many attempts it has had.


class Refused(Stuck):
    """A check does not hold."""


class Failed(Stuck):
    """Trying again on this version will not help."""
