"""One API server, as the engine uses it."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from eventrules.cluster.client import Client
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.errors import ApiError
from eventrules.cluster.listwatch.list import (
    DEFAULT_POLICY,
    Selection,
    WatchPolicy,
    get_object,
    list_objects,
)
from eventrules.cluster.listwatch.reflector import Sink, list_and_watch, list_once
from eventrules.cluster.openapi import Schemas
from eventrules.kube.objects import Object, Resource


class ApiServer:
    """Holds what is cached of the server, and is the engine's only way to it."""

    def __init__(self, client: Client, policy: WatchPolicy = DEFAULT_POLICY) -> None:
        self.client = client
        self.discovery = Discovery(client)
        self.schemas = Schemas(client)
        self._policy = policy

    async def get_object(
        self, resource: Resource, namespace: str, name: str, *, metadata_only: bool = False
    ) -> Object | None:
        with self._noticing_404():
            return await get_object(
                self.client, resource, namespace, name, metadata_only=metadata_only
            )

    async def list_objects(
        self,
        resource: Resource,
        namespace: str,
        labels: str,
        fields: str,
        before_decoding: Callable[[int], Awaitable[None]],
    ) -> list[Object]:
        with self._noticing_404():
            return await list_objects(
                self.client, resource, namespace, labels, fields, before_decoding=before_decoding
            )

    async def subresources(self, resource: Resource) -> frozenset[str]:
        with self._noticing_404():
            return await self.discovery.subresources(resource)

    async def list_and_watch(self, selection: Selection, sink: Sink) -> None:
        with self._noticing_404():
            await list_and_watch(self.client, selection, sink, self._policy)

    async def list_once(self, selection: Selection, sink: Sink) -> None:
        await list_once(self.client, selection, sink)

    @contextmanager
    def _noticing_404(self) -> Iterator[None]:
        """A route that discovery gave may no longer be served, as when a version is removed."""
        try:
            yield
        except ApiError as error:
            if error.status == 404:
                self.discovery.invalidate()
            raise
