"""Reading objects: one, a page, or all."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from eventrules.cluster.client import Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError
from eventrules.cluster.snapshot import Snapshot
from eventrules.planning.resources import Resource, is_path_segment

PAGE_SIZE = 500
PAGE_SECONDS = 65.0  # The API server gives up after 60, with a better message than ours.
LIST_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Selection:
    """The objects that a list or a watch covers."""

    resource: Resource
    namespace: str = ""
    labels: str = ""
    fields: str = ""

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace)

    def params(self, more: dict[str, str]) -> dict[str, str]:
        params = {"labelSelector": self.labels, "fieldSelector": self.fields, **more}
        return {key: value for key, value in params.items() if value}

    def page_params(self, size: int, token: str) -> dict[str, str]:
        return self.params({"limit": str(size), "continue": token})


class _ListMetadata(msgspec.Struct):
    version: str = msgspec.field(name="resourceVersion", default="")
    next_page: str = msgspec.field(name="continue", default="")


class Page(msgspec.Struct):
    # No defaults: any other JSON would pass for an empty list, and so for a mass deletion.
    metadata: _ListMetadata
    items: list[msgspec.Raw] | None


PAGE = msgspec.json.Decoder(Page)


async def read_page(
    client: Client,
    selection: Selection,
    token: str = "",
    size: int = PAGE_SIZE,
    timeout: float = PAGE_SECONDS,
) -> Page:
    params = selection.page_params(size, token)
    reply = await client.request(
        "GET", selection.path, params=params, timeout=timeout, sender=selection.resource
    )
    return decode(PAGE, reply.body)


async def get_object(
    client: Client, resource: Resource, namespace: str, name: str, *, metadata_only: bool = False
) -> dict[str, Any] | None:
    """None when there is no such object, as for a name that no object can have."""
    if not is_path_segment(name) or (resource.namespaced and not is_path_segment(namespace)):
        return None
    try:
        path = resource.path(namespace, name)
        reply = await client.request("GET", path, metadata_only=metadata_only, sender=resource)
    except ApiError as error:
        if error.says_missing(namespace, name):
            return None
        raise
    return Snapshot.of(reply.body, resource).body()


async def list_objects(
    client: Client,
    resource: Resource,
    namespace: str,
    labels: str = "",
    fields: str = "",
    *,
    before_decoding: Callable[[int], Awaitable[None]] | None = None,
) -> list[dict[str, Any]]:
    """Sorted by namespace and name. The namespace "" stands for all.

    `before_decoding` is awaited between reading a page and decoding it, with the list's bytes so
    far. No place for a request is held meanwhile.
    """
    if resource.namespaced and namespace and not is_path_segment(namespace):
        return []
    selection = Selection(resource, namespace, labels, fields)
    for _ in range(LIST_ATTEMPTS - 1):
        try:
            return await _read_all(client, selection, before_decoding)
        except ApiError as error:
            if error.status != 410:  # The list expired between two pages: start again.
                raise
    return await _read_all(client, selection, before_decoding)


async def _read_all(
    client: Client, selection: Selection, before_decoding: Callable[[int], Awaitable[None]] | None
) -> list[dict[str, Any]]:
    found = {}
    token, size = "", 0
    while True:
        page = await read_page(client, selection, token)
        size += sum(map(len, page.items or ()))
        if before_decoding:
            await before_decoding(size)
        for raw in page.items or ():
            snapshot = Snapshot(raw, selection.resource)
            found[snapshot.namespace, snapshot.name] = snapshot.body()
        if not (token := page.metadata.next_page):
            return [found[key] for key in sorted(found)]
