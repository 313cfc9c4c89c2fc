"""One Lease, through the verbs get, create and update alone."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import anyio
import msgspec

from eventrules.cluster.client import Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError, Unreachable
from eventrules.kube.objects import Resource

_LEASES = Resource("coordination.k8s.io", "v1", "Lease", "leases", namespaced=True)
# Lets the client's own timeout come first, since that one also drops the silent connection.
_GRACE_SECONDS = 0.25


class LeaseSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    holder: str = msgspec.field(name="holderIdentity", default="")
    seconds: int = msgspec.field(name="leaseDurationSeconds", default=0)
    acquired: str | None = msgspec.field(name="acquireTime", default=None)
    renewed: str | None = msgspec.field(name="renewTime", default=None)
    transitions: int = msgspec.field(name="leaseTransitions", default=0)

    def held_by(self, holder: str, seconds: int) -> "LeaseSpec":
        """The times are for people to read. No replica compares them with its own clock."""
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if holder == self.holder:
            return LeaseSpec(holder, seconds, self.acquired, now, self.transitions)
        changes_hands = bool(holder and self.acquired)
        return LeaseSpec(holder, seconds, now, now, self.transitions + changes_hands)


class Lease(msgspec.Struct):
    metadata: dict[str, Any]
    spec: LeaseSpec = LeaseSpec()

    @property
    def annotations(self) -> Mapping[str, str]:
        return self.metadata.get("annotations") or {}


_LEASE = msgspec.json.Decoder(Lease)


class LeaseRequests:
    def __init__(self, client: Client, name: str, timeout: float) -> None:
        self._client = client
        self._namespace = client.credentials.namespace
        self._name = name
        self._timeout = timeout

    def __str__(self) -> str:
        return f"{self._namespace}/{self._name}"

    async def read(self) -> Lease | None:
        try:
            return await self._request("GET", self._name)
        except ApiError as error:
            if error.says_missing(self._namespace, self._name):
                return None
            raise

    async def write(
        self, record: LeaseSpec, over: Lease | None, annotations: Mapping[str, str]
    ) -> Lease | None:
        """None: someone else has written, or deleted it, since `over` was read."""
        metadata = over.metadata if over else {"name": self._name}
        body = {
            "apiVersion": _LEASES.api_version,
            "kind": _LEASES.kind,
            "metadata": {**metadata, "annotations": dict(annotations)},
            "spec": record,
        }
        try:
            return await self._request(*(("PUT", self._name) if over else ("POST", "")), body)
        except ApiError as error:
            if error.status == 409 or (over and error.says_missing(self._namespace, self._name)):
                return None
            raise

    async def _request(self, method: str, name: str, body: object = None) -> Lease:
        path = _LEASES.path(self._namespace, name)
        # The client's timeout leaves out the wait for an exec plugin.
        with anyio.move_on_after(self._timeout + _GRACE_SECONDS):
            reply = await self._client.request(
                method, path, body=body, timeout=self._timeout, urgent=True
            )
            return decode(_LEASE, reply.body)
        raise Unreachable("getting credentials and an answer took too long", may_have_landed=True)
