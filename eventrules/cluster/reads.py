"""Reading objects: one, or all."""

from collections.abc import Awaitable, Callable
from typing import Any

import tenacity

from eventrules.cluster.client import Client
from eventrules.cluster.errors import ApiError
from eventrules.cluster.listing import Listing
from eventrules.cluster.selection import Selection
from eventrules.cluster.snapshot import Snapshot
from eventrules.cluster.watch_policy import DEFAULT_POLICY
from eventrules.planning.resources import Resource, is_path_segment

__all__ = ["Selection", "get_object", "list_objects"]

LIST_ATTEMPTS = 3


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
    return await _read_all(client, selection, before_decoding)


def _has_expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 410


@tenacity.retry(
    retry=tenacity.retry_if_exception(_has_expired),
    stop=tenacity.stop_after_attempt(LIST_ATTEMPTS),
    reraise=True,
)
async def _read_all(
    client: Client, selection: Selection, before_decoding: Callable[[int], Awaitable[None]] | None
) -> list[dict[str, Any]]:
    listing = Listing(client, selection, DEFAULT_POLICY)
    found = {}
    while not listing.complete:
        page = [snapshot async for batch in listing.next_page() for snapshot in batch]
        if before_decoding:
            await before_decoding(listing.bytes_read)
        found.update({(each.namespace, each.name): each.body() for each in page})
    return [found[key] for key in sorted(found)]
