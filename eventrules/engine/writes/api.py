"""Sends one planned write, and says in the engine's terms what became of it."""

from dataclasses import replace

import msgspec

from eventrules.cluster.api import ApiServer
from eventrules.cluster.client import Reply
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.snapshot import Snapshot
from eventrules.engine.errors import Conflict, Failure, Vanished, failure_of, has_cause
from eventrules.kube.catalog import UnknownResource
from eventrules.kube.objects import Located
from eventrules.kube.scale import SCALE, after_scaling
from eventrules.planning.actions import ApiWrite


class ApiWriter:
    """Turns the client's errors into Conflict, Vanished or Failure."""

    def __init__(self, api: ApiServer) -> None:
        self._api = api

    async def create(
        self, write: ApiWrite, rule: str, *, sensitive: bool, may_get: bool
    ) -> Reply | None:
        """Creates the object. Returns None if it already exists. Raises Failure.

        It looks first, because the server charges the quota before it sees that the name is taken.
        """
        try:
            exists = self._exists(write) if may_get else self._is_name_taken(write, rule, sensitive)
            if await exists:
                return None
        except ClusterError as error:
            raise _before_the_write(error, sensitive=sensitive) from None
        return await self.send(write, rule, sensitive=sensitive)

    async def send(
        self,
        write: ApiWrite,
        rule: str,
        *,
        sensitive: bool,
        timeout: float = 30.0,
    ) -> Reply | None:
        """None: what was to be created exists. Raises Conflict, Vanished or Failure."""
        if write.tied_to is not None and write.subresource == "eviction":
            await self._confirm_version(write.tied_to)
        try:
            reply = await self._api.client.request(
                write.method,
                write.path,
                params=write.params,
                body=write.payload,
                content_type=write.content_type,
                timeout=timeout,
                sender=rule,
                sensitive=sensitive,
            )
        except ApiError as error:
            if write.tied_to is not None:
                await self._raise_if_stale(write.tied_to, write.subresource, error)
            elif error.reason == "AlreadyExists":
                return None
            raise failure_of(error, sensitive=sensitive) from None
        except ClusterError as error:
            raise failure_of(error, sensitive=sensitive) from None
        if reply.body.lstrip()[:1] not in (b"{", b""):
            cause = f"the answer is a {reply.status}, but not from an API server; check the gateway"
            raise Failure(cause, transient=True)
        return as_stored(write, reply)

    async def reread(self, target: Located) -> Located | None:
        """The target as it is now, or None if it has vanished. Raises Failure."""
        try:
            return await self._read(target)
        except ClusterError as error:
            raise failure_of(error) from None

    async def reread_as_served(self, target: Located) -> Located | None:
        """Like `reread`, but in another API version if its own is no longer served."""
        try:
            return await self._read_as_served(target)
        except (ClusterError, UnknownResource) as error:
            raise failure_of(error) from None

    async def _read_as_served(self, target: Located) -> Located | None:
        try:
            return await self._read(target)
        except ApiError as error:
            if error.status != 404:
                raise
            served = await self._api.discovery.resolve(str(target.resource))
            if served == target.resource:
                raise
        return await self._read(Located(served, target.object))

    async def _read(self, target: Located) -> Located | None:
        ref = target.ref
        body = await self._api.get_object(target.resource, ref.namespace, ref.name)
        live = Located(target.resource, body) if body else None
        return live if live and live.uid == target.uid else None

    async def _exists(self, create: ApiWrite) -> bool:
        if "get" not in create.resource.verbs:
            return False  # Such a resource stores nothing.
        place = create.resource, create.ref.namespace, create.ref.name
        return await self._api.get_object(*place, metadata_only=True) is not None

    async def _is_name_taken(self, create: ApiWrite, rule: str, sensitive: bool) -> bool:
        """A dry run needs only `create`, and is not charged."""
        try:
            await self._api.client.request(
                "POST",
                create.path,
                params={**create.params, "dryRun": "All"},
                body=create.payload,
                sender=rule,
                sensitive=sensitive,
            )
        except ApiError as error:
            if error.reason == "AlreadyExists":
                return True
            if error.status != 400:  # An old webhook refuses every dry run with a 400.
                raise
        return False

    async def _confirm_version(self, target: Located) -> None:
        """For an eviction, which cannot carry the version."""
        try:
            _raise_if_changed(target, await self._read(target))
        except ClusterError as error:
            raise _before_the_write(error) from None

    async def _raise_if_stale(self, target: Located, subresource: str, error: ApiError) -> None:
        if error.says_missing(target.ref.namespace, target.ref.name):
            # A definition that has lost its subresource gives the 404 of a missing object.
            if subresource in ("status", SCALE) and await self.reread(target):
                cause = f"{target.resource} no longer have a {subresource} subresource"
                raise Failure(f"{cause}; put it back, or remove `subresource`", transient=True)
            raise Vanished
        if error.status == 409 and not has_cause(error, "FieldManagerConflict"):
            raise Conflict
        # A wrong uid, and a JSON patch that no longer fits, are a 422 rather than a 409.
        if error.status == 422:
            _raise_if_changed(target, await self.reread(target))


def as_stored(write: ApiWrite, reply: Reply) -> Reply:
    """The reply with the written object. The server answers a scale with another."""
    if write.subresource != SCALE or write.tied_to is None:
        return reply
    scale = Snapshot(reply.body, write.resource).body()
    return replace(reply, body=msgspec.json.encode(after_scaling(write.tied_to, scale)))


def _raise_if_changed(seen: Located, live: Located | None) -> None:
    if live is None:
        raise Vanished
    if live.version != seen.version:
        raise Conflict


def _before_the_write(error: ClusterError, *, sensitive: bool = False) -> Failure:
    failure = failure_of(error, sensitive=sensitive)
    failure.may_have_landed = False
    return failure
