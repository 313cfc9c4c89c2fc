"""Sends one planned write, and says in the engine's terms what became of it."""

from eventrules.cluster.client import Client, Reply
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.reads import get_object
from eventrules.engine.retry import failure_of, has_cause
from eventrules.planning.actions import ApiWrite
from eventrules.planning.objects import Located


class Conflict(Exception):
    """The target has changed since the rule saw it."""


class Vanished(Exception):
    """The target is gone, or another object has taken its name."""


class Writer:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def send(
        self,
        write: ApiWrite,
        rule: str,
        *,
        sensitive: bool,
        whole_reply: bool = False,
        timeout: float = 30.0,
    ) -> Reply | None:
        """None: what was to be created exists. Raises Conflict, Vanished or Failure."""
        try:
            return await self._client.request(
                write.method,
                write.path,
                params=write.params,
                body=write.payload,
                content_type=write.content_type,
                metadata_only=write.method == "PATCH" and not whole_reply,
                timeout=timeout,
                sender=rule,
            )
        except ApiError as error:
            if write.tied_to is not None:
                await self._raise_if_stale(write.tied_to, error)
            elif error.reason == "AlreadyExists":
                return None
            raise failure_of(error, sensitive=sensitive) from None
        except ClusterError as error:
            raise failure_of(error, sensitive=sensitive) from None

    async def reread(self, target: Located) -> Located | None:
        """The target as it is now, or None if it has vanished. Raises Failure."""
        ref = target.ref
        try:
            body = await get_object(self._client, target.resource, ref.namespace, ref.name)
        except ClusterError as error:
            raise failure_of(error) from None
        live = Located(target.resource, body) if body else None
        return live if live and live.uid == target.uid else None

    async def _raise_if_stale(self, target: Located, error: ApiError) -> None:
        if error.status == 404:
            raise Vanished
        if error.status == 409 and not has_cause(error, "FieldManagerConflict"):
            raise Conflict
        # A wrong uid, and a JSON patch that no longer fits, are a 422 rather than a 409.
        if error.status == 422:
            live = await self.reread(target)
            if live is None:
                raise Vanished
            if live.version != target.version:
                raise Conflict
