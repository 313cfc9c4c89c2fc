"""Keeps the Lease's annotations: saves the state with each write, and passes on the pauses."""

import logging
from typing import Protocol

from eventrules.cluster.errors import ApiError
from eventrules.cluster.leases import Lease, LeaseRequests, LeaseSpec
from eventrules.log import Complaints, log
from eventrules.service.lease_state import (
    PAUSE_PREFIX,
    STATE,
    SavedState,
    VoidState,
    encode_state,
    paused_rules,
    read_state,
)

# The answers of admission control, and of a Lease whose other annotations leave no room.
_REFUSALS = (400, 403, 413, 422)


class LeaseCallbacks(Protocol):
    """The work that is done under the Lease."""

    def on_other_leader(self, found: SavedState | VoidState | None) -> None:
        """Another process has led since this one did, and has left this."""

    def set_paused(self, paused: frozenset[str]) -> None: ...

    def save(self, leader: str, term: int) -> SavedState: ...


class LeaseSync:
    """Stands between the election and its requests."""

    def __init__(self, requests: LeaseRequests, identity: str, callbacks: LeaseCallbacks) -> None:
        self._requests = requests
        self._identity = identity
        self._callbacks = callbacks
        self._pauses: dict[str, str] = {}
        self._has_state = False  # The Lease had one when we last saw it whole.
        self._other_had_state = False  # Since we last held it.
        self._complaints = Complaints()

    async def read(self) -> Lease | None:
        lease = await self._requests.read()
        self._observe(lease)
        return lease

    async def write(self, record: LeaseSpec, over: Lease | None) -> Lease | None:
        """The state is that of `record`'s term. Trouble with it never fails the write."""
        self._look_for_predecessor(over)
        self._callbacks.set_paused(paused_rules(self._pauses))
        annotations = {**(over.annotations if over else {}), **self._pauses}
        annotations.pop(STATE, None)
        try:
            written = await self._requests.write(record, over, annotations | self._state(record))
        except ApiError as error:
            if error.status not in _REFUSALS:
                raise
            written = await self._requests.write(record, over, annotations)
            self._complain(str(error))
        if written:
            self._has_state, self._other_had_state = STATE in written.annotations, False
            if self._has_state and self._complaints.clear(self):
                log(logging.INFO, "the state is saved again", lease=self._requests)
        return written

    def _observe(self, lease: Lease | None) -> None:
        annotations = lease.annotations if lease else {}
        pauses = {key: text for key, text in annotations.items() if key.startswith(PAUSE_PREFIX)}
        # A Lease that has lost its state was deleted or replaced, which resumes no rule.
        is_wiped = lease is None or (self._has_state and STATE not in annotations)
        self._pauses = self._pauses | pauses if is_wiped else pauses
        self._has_state |= STATE in annotations
        if lease and lease.spec.holder not in ("", self._identity):
            self._other_had_state |= STATE in annotations
            self._callbacks.on_other_leader(None)  # What it leaves is read when it has gone.

    def _look_for_predecessor(self, lease: Lease | None) -> None:
        record = lease.spec if lease else LeaseSpec()
        if record.holder == self._identity:
            return
        found: SavedState | VoidState | None
        try:
            found = read_state(lease) if lease else None
        except VoidState as void:
            found = void
        if found is None and self._other_had_state:
            found = VoidState("the saved state was deleted")
        is_own = isinstance(found, SavedState) and found.leader == self._identity
        if not is_own and (found or record.acquired):
            self._callbacks.on_other_leader(found)

    def _state(self, record: LeaseSpec) -> dict[str, str]:
        try:
            return {STATE: encode_state(self._callbacks.save(self._identity, record.transitions))}
        except Exception as error:
            self._complain(f"internal error: {type(error).__name__}")
            return {}

    def _complain(self, error: str) -> None:
        message = "cannot save the state, so a new leader would replay nothing"
        self._complaints.add(self, logging.ERROR, message, error, lease=self._requests)
