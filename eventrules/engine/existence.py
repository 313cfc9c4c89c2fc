"""Finds out whether an object exists before it is created.

The API server charges a create to the quota before it notices that the name is taken, and does
not give that back at once.
"""

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError
from eventrules.cluster.reads import get_object
from eventrules.cluster.recent import Recent
from eventrules.engine.clock import Clock
from eventrules.planning.actions import ApiWrite

# A Role may lack `get`. Asking again this seldom keeps the refusals out of the audit log.
_ASK_AGAIN_SECONDS = 300.0


class Existence:
    def __init__(self, client: Client, clock: Clock) -> None:
        self._clock = clock
        self._client = client
        self._refused_until: Recent[tuple[str, str], float] = Recent()  # By rule and collection.

    async def exists(self, create: ApiWrite, rule: str, *, sensitive: bool) -> bool:
        """Raises ClusterError, also for a create that the server is sure to refuse."""
        if "get" not in create.resource.verbs:
            return False  # Such a resource stores nothing.
        key, ref = (rule, create.path), create.ref
        if self._clock.monotonic() >= (self._refused_until.get(key) or 0.0):
            try:
                found = await get_object(
                    self._client, create.resource, ref.namespace, ref.name, metadata_only=True
                )
                return found is not None
            except ApiError as error:
                if error.status != 403:
                    raise
                self._refused_until.put(key, self._clock.monotonic() + _ASK_AGAIN_SECONDS)
        return await self._is_name_taken(create, rule, sensitive)

    async def _is_name_taken(self, create: ApiWrite, rule: str, sensitive: bool) -> bool:
        """A dry run needs only `create`, and is not charged."""
        params = {**create.params, "dryRun": "All"}
        try:
            await self._client.request(
                "POST",
                create.path,
                params=params,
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
