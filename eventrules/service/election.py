"""Leader election on a Lease.

- A leader's work is cancelled `renew_within` after it sent its last good renewal. That is a
  deadline on the work itself, so no hung request can put it off.
- A standby takes over once it has seen the record stand still for `duration`, which is longer.
  Both measure on their own monotonic clocks, so the machines need not agree on the time.
- The Lease is released only after the work has ended, so the last state that it saves is complete.
"""

import logging
import secrets
import socket
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.leases import Lease, LeaseRequests, LeaseSpec
from eventrules.log import Complaints, log
from eventrules.service.lease_sync import LeaseCallbacks, LeaseSync


@dataclass(frozen=True, slots=True)
class Timings:
    duration: int = 15
    renew_within: float = 10.0
    renew_every: float = 2.0
    save_every: float = 0.25  # While firings wait for the state to be saved.
    # A takeover comes this long after a release at most, and `duration` later after a crash.
    try_every: float = 1.0
    # Leaves time for another try after a renewal that hangs.
    request: float = 5.0
    release: float = 3.0
    # Work that outlives its term by this long will never end, and keeps us from leading again.
    stuck_after: float = 30.0


DEFAULT_TIMINGS = Timings()


class Election:
    """Takes, renews and releases the Lease, and runs the work while it is held."""

    def __init__(self, client: Client, name: str, timings: Timings = DEFAULT_TIMINGS) -> None:
        # A pod's host name is its own name. The rest tells a restarted container from the last.
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.has_stood_by = False
        self.terms = 0
        self.errors = 0
        self._timings = timings
        self._requests = LeaseRequests(client, name, timings.request)
        self._lease: Lease | None = None
        self._taken_until = 0.0  # By someone else.
        self._ours_until = 0.0
        self._may_hold = False  # A write whose reply was lost counts.
        self._working = False
        self._stopped = False
        self._campaign = anyio.CancelScope()
        self._complaints = Complaints()
        self._unsaved: list[anyio.Event] = []  # Each is set by the next renewal that begins.
        self._save_wanted = anyio.Event()
        self._sync: LeaseSync  # Set while it runs.

    @property
    def is_stuck(self) -> bool:
        overdue = anyio.current_time() - self._ours_until
        return self._working and overdue > self._timings.stuck_after

    def stop(self) -> None:
        """No new term begins. The present one lasts until its work returns."""
        self._stopped = True
        self._campaign.cancel()

    async def save(self) -> None:
        """Brings the next renewal forward, and returns when that has saved the state."""
        self._unsaved.append(saved := anyio.Event())
        self._save_wanted.set()
        await saved.wait()

    async def run(self, work: Callable[[], Awaitable[None]], callbacks: LeaseCallbacks) -> None:
        """Calls `work` once in each term, until stopped. No trouble with the cluster ends it."""
        self._sync = LeaseSync(self._requests, self.identity, callbacks)
        try:
            while not self._stopped:
                with anyio.CancelScope() as self._campaign:
                    await self._win()
                if not self._stopped:
                    await self._lead(work)
        finally:
            if self._may_hold:
                await self._release()

    @property
    def _record(self) -> LeaseSpec:
        return self._lease.spec if self._lease else LeaseSpec()

    async def _win(self) -> None:
        announced = ""
        while (wait := await self._try()) is not None:
            self.has_stood_by = True
            if self._record.holder not in ("", announced, self.identity):
                announced = self._record.holder
                log(logging.INFO, "standing by", lease=self._requests, leader=announced)
            await anyio.sleep(wait)

    async def _lead(self, work: Callable[[], Awaitable[None]]) -> None:
        self.terms += 1
        log(logging.INFO, "leading", lease=self._requests, identity=self.identity)
        self._working = True
        async with anyio.create_task_group() as term:
            term.cancel_scope.deadline = self._ours_until
            term.start_soon(self._renew, term.cancel_scope)
            await work()
            term.cancel_scope.cancel()
        self._working = False
        if not self._stopped:
            reason = "another holds it" if self._is_taken() else "it could not be renewed in time"
            log(logging.WARNING, "lost the Lease", lease=self._requests, reason=reason)

    async def _renew(self, term: anyio.CancelScope) -> None:
        timings = self._timings
        while not self._is_taken():
            last_sent = self._ours_until - timings.renew_within
            with anyio.CancelScope(deadline=last_sent + timings.renew_every):
                if not self._unsaved:
                    await self._save_wanted.wait()
            await anyio.sleep_until(last_sent + min(timings.save_every, timings.renew_every))
            waiting, self._save_wanted = len(self._unsaved), anyio.Event()
            if (wait := await self._try()) is None:
                term.deadline = self._ours_until
                for saved in self._unsaved[:waiting]:
                    saved.set()
                del self._unsaved[:waiting]
            elif not self._is_taken():
                await anyio.sleep(wait)
        term.cancel()

    async def _try(self) -> float | None:
        """None if the Lease is ours. Otherwise the seconds until the next try."""
        wait = self._timings.try_every
        try:
            won = await self._claim()
        except ClusterError as error:
            self.errors += 1
            self._complaints.add(
                self, logging.ERROR, "cannot use the Lease", str(error), lease=self._requests
            )
            asked = error.retry_after if isinstance(error, ApiError) else None
            return max(wait, min(asked or 0.0, self._timings.duration))
        if self._complaints.clear(self):
            log(logging.INFO, "the Lease can be used again", lease=self._requests)
        if won:
            return None
        return min(wait, self._taken_until - anyio.current_time()) if self._is_taken() else wait

    async def _claim(self) -> bool:
        if self._record.holder == self.identity and await self._hold():
            return True
        self._observe(await self._sync.read())
        return not self._is_taken() and await self._hold()

    async def _hold(self) -> bool:
        sent = anyio.current_time()
        self._may_hold = True
        record = self._record.held_by(self.identity, self._timings.duration)
        written = await self._sync.write(record, self._lease)
        if written:
            self._observe(written)
            self._ours_until = sent + self._timings.renew_within
        return written is not None

    def _observe(self, lease: Lease | None) -> None:
        before, self._lease = self._record, lease
        if self._record == before:
            return
        # Deleting the Lease does not stop its holder, so that counts as one more renewal.
        latest = self._record if lease else before
        if latest.holder in ("", self.identity):
            self._taken_until = 0.0
        else:
            self._taken_until = anyio.current_time() + (latest.seconds or self._timings.duration)
            self._may_hold = False

    def _is_taken(self) -> bool:
        return anyio.current_time() < self._taken_until

    async def _release(self) -> None:
        cause = "the API server did not answer in time"
        with anyio.move_on_after(self._timings.release, shield=True):
            try:
                # Read first: a renewal that was cut short may have landed.
                while True:
                    lease = await self._sync.read()
                    record = lease.spec if lease else self._record  # Deleted, so it is put back.
                    if record.holder != self.identity:
                        return
                    if await self._sync.write(record.held_by("", 1), lease):
                        log(logging.INFO, "released the Lease", lease=self._requests)
                        return
            except ClusterError as error:
                cause = str(error)
        if self.terms:
            log(logging.WARNING, "cannot release the Lease", lease=self._requests, error=cause)
