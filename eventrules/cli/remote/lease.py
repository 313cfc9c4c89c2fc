"""A running engine's Lease, as a person uses it. Each failure is a message for that person."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import anyio

from eventrules.cli.options import checked_lease
from eventrules.cluster.auth.credentials import load_credentials
from eventrules.cluster.client import Client, connect
from eventrules.cluster.errors import ApiError, ClusterError, short_line
from eventrules.cluster.leases import Lease, LeaseRequests, LeaseSpec
from eventrules.errors import EventrulesError, UsageError
from eventrules.language.errors import LanguageError
from eventrules.language.selectors import is_dns_label
from eventrules.language.time.formats import parse_timestamp
from eventrules.service.lease_state import SavedState, VoidState, read_state

POLL_SECONDS = 0.25
# A leader renews every 2 s, so this gives it two chances.
RENEWAL_SECONDS = 5.0
REQUEST_SECONDS = 30.0  # Includes an exec plugin's login.


class NoStatus(EventrulesError):
    """No leader tells how the rules are doing. `leader` is the one that leads all the same."""

    def __init__(self, message: str, leader: str | None = None) -> None:
        super().__init__(message)
        self.leader = leader


class EngineLease:
    def __init__(self, client: Client, name: str) -> None:
        self._context = client.credentials.context
        self._requests = LeaseRequests(client, name, REQUEST_SECONDS)

    def __str__(self) -> str:
        return str(self._requests)

    async def read(self) -> Lease:
        with self._explaining_refusal("get"):
            lease = await self._requests.read()
        if lease is None:
            raise NoStatus(
                f"there is no Lease {self} in the context {self._context}; choose another "
                "with -n and --lease, or check that the engine runs with --leader-elect"
            )
        return lease

    async def annotate(self, lease: Lease, annotations: Mapping[str, str]) -> Lease | None:
        """None: it has changed since it was read."""
        with self._explaining_refusal("update"):
            return await self._requests.write(lease.spec, lease, annotations)

    async def next_renewal(self, lease: Lease) -> Lease:
        """Waits for as long as it takes, also through a handover or a failing read."""
        while True:
            await anyio.sleep(POLL_SECONDS)
            with suppress(ClusterError):
                latest = await self._requests.read()
                if latest and latest.spec.holder and latest.spec != lease.spec:
                    return latest

    async def leaders_state(self, lease: Lease) -> tuple[Lease, SavedState]:
        """Reads again if `lease` leaves doubt. Raises NoStatus."""
        # A leader replaces a damaged state when it next renews.
        if lease.spec.holder and not (_looks_fresh(lease.spec) and usable_state(lease)):
            lease = await self._renewed(lease)
        if not (leader := lease.spec.holder):
            raise self._nobody_leads("has no holder")
        try:
            if state := read_state(lease):
                return lease, state
            cause = "saves no state"
        except VoidState as error:
            cause = f"saves no usable state ({short_line(str(error), 200)})"
        raise NoStatus(
            f"the leader {short_line(leader, 100)} {cause}; check its log, and that it runs "
            "this version of eventrules",
            leader,
        )

    async def _renewed(self, lease: Lease) -> Lease:
        with anyio.move_on_after(RENEWAL_SECONDS):
            return await self.next_renewal(lease)
        latest = await self.read()  # If it is our reads that fail, this says so.
        record = latest.spec
        if record == lease.spec and not _looks_fresh(record):
            since = f" at {short_line(record.renewed, 40)}" if record.renewed else ""
            holder = short_line(record.holder, 100)
            raise self._nobody_leads(f"is held by {holder}, which stopped renewing it{since}")
        return latest

    def _nobody_leads(self, cause: str) -> NoStatus:
        return NoStatus(
            f"nobody leads, so no rule runs: the Lease {self} {cause}; "
            "check the engine's pods and their logs"
        )

    @contextmanager
    def _explaining_refusal(self, verb: str) -> Iterator[None]:
        """The client's own hint is about the engine's permissions, not a person's."""
        try:
            yield
        except ApiError as error:
            if error.status != 403:
                raise
            cause = f": {error.message}"
            if f" cannot {verb} " in error.message:
                cause = (
                    f"; check -n and --lease, or ask for a Role in that namespace "
                    f"with the verb `{verb}` on leases.coordination.k8s.io"
                )
            raise EventrulesError(f"you may not {verb} the Lease {self}{cause}") from None


@asynccontextmanager
async def open_lease(
    name: str, namespace: str | None, kubeconfig: Path | None, context: str | None
) -> AsyncIterator[EngineLease]:
    checked_lease(name)
    if namespace is not None and not is_dns_label(namespace):
        raise UsageError(f"{namespace!r} is no namespace name")
    credentials = load_credentials(kubeconfig, context)
    if not is_dns_label(namespace := namespace or credentials.namespace):
        raise UsageError(f"the context's {namespace!r} is no namespace name; give one with -n")
    async with connect(replace(credentials, namespace=namespace)) as client:
        yield EngineLease(client, name)


def usable_state(lease: Lease) -> SavedState | None:
    try:
        return read_state(lease)
    except VoidState:
        return None


def _looks_fresh(record: LeaseSpec) -> bool:
    """By our own clock, which may be wrong in either direction."""
    try:
        age = datetime.now(UTC) - parse_timestamp(record.renewed or "")
    except LanguageError:
        return False
    return -RENEWAL_SECONDS <= age.total_seconds() <= record.seconds
