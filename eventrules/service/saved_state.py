"""The Lease's annotations: the state that the leader saves, and the pauses that people set.

The state is stored data. tests/upgrade/states/README.md describes its format.
"""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from eventrules.cluster.leases import Lease
from eventrules.engine.checkpoint import Bucket, Checkpoint, Count, UnixTime
from eventrules.engine.observer import State
from eventrules.errors import EventrulesError

STATE = "eventrules.io/state"
PAUSE_PREFIX = "paused.eventrules.io/"
FORMAT = 1
ADMISSION = "admission"  # The state of an ADMIT rule, which the engine passes over.


class Loss(Struct, frozen=True):
    events: Count  # A gap of unknown size counts as one.
    at: UnixTime  # Of the latest.
    reason: str


class SavedRule(Struct, frozen=True, omit_defaults=True, rename="camel"):
    digest: str
    state: str  # A value of `observer.State`, or ADMISSION.
    dry_run: bool = False
    matches: int = 0
    failing: int = 0
    last_error: str = ""
    lost: Loss | None = None
    used: tuple[Bucket, ...] = ()
    replay: tuple[Checkpoint, ...] = ()

    @property
    def at_creation(self) -> bool:
        return self.state == ADMISSION

    @property
    def is_at_work(self) -> bool:
        return self.state in (State.WATCHING, ADMISSION)


class SavedState(Struct, frozen=True, omit_defaults=True, rename="camel"):
    format: int
    term: int
    leader: str
    version: str
    rules: dict[str, SavedRule]
    omitted_rules: int = 0  # Rules for which there was no room.
    reload_failing: bool = False
    void: str = ""  # Why this leader could not use the state that it found.


class VoidState(EventrulesError):
    """The Lease has a state, which says nothing about its present or last leader."""


class _Numbered(Struct):
    format: int


def read_state(lease: Lease) -> SavedState | None:
    """None if the Lease has none. Raises VoidState."""
    text = lease.annotations.get(STATE)
    if text is None:
        return None
    try:
        if (number := msgspec.json.decode(text, type=_Numbered).format) != FORMAT:
            raise VoidState(f"the saved state has format {number}, and this version reads {FORMAT}")
        state = msgspec.json.decode(text, type=SavedState)
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise VoidState(f"the saved state cannot be read: {error}") from None
    if state.term != lease.spec.transitions or lease.spec.holder not in ("", state.leader):
        raise VoidState("the saved state is out of date: a leader that saves none came after it")
    return state


def paused_rules(annotations: Mapping[str, str]) -> frozenset[str]:
    """The annotation's value does not matter."""
    keys = (key for key in annotations if key.startswith(PAUSE_PREFIX))
    return frozenset(key.removeprefix(PAUSE_PREFIX) for key in keys)
