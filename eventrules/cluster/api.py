"""One API server, as the engine and the commands read it."""

import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager

import tenacity

from eventrules.cluster.client import Client
from eventrules.cluster.discovery import Discovery
from eventrules.cluster.errors import ApiError, ClusterError, LogUnavailable, Unreachable
from eventrules.cluster.listwatch.history import ServerHistory, is_final
from eventrules.cluster.listwatch.list import DEFAULT_POLICY, Listing, Selection, WatchPolicy
from eventrules.cluster.listwatch.reflector import Reflector, Sink, deliver_listed
from eventrules.cluster.openapi import RECHECK_SECONDS, Schemas
from eventrules.cluster.snapshot import Snapshot
from eventrules.kube.catalog import definitions, replicas_path_in
from eventrules.kube.logs import MAX_LOG_BYTES, log_text
from eventrules.kube.objects import Object, Resource, is_path_segment
from eventrules.language.trees import FieldPath

_LIST_ATTEMPTS = 3
LOG_SECONDS = 5.0
_LOGS = ("pods", "log")  # One sender, so that nodes that hang cannot take every place.
_SEVERAL_CONTAINERS = "a container name must be specified"
# A kubelet has sent its 200 by the time that it finds the container removed.
_REMOVED_CONTAINER = re.compile(rb"unable to retrieve container logs for \S+")


def _has_expired(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 410


@contextmanager
def _unless_forgotten() -> Iterator[None]:
    """Suppresses an error that says that the history does not have it."""
    try:
        yield
    except ClusterError as error:
        if not is_final(error):
            raise


class ApiServer:
    """Holds what is cached of the server, and is the engine's only way to it."""

    def __init__(self, client: Client, policy: WatchPolicy = DEFAULT_POLICY) -> None:
        self.client = client
        self.discovery = Discovery(client)
        self.schemas = Schemas(client)
        self._policy = policy
        self._history = ServerHistory(client, policy)
        self._replicas_paths: dict[Resource, tuple[FieldPath, float]] = {}  # With when it was read.

    async def get_object(
        self, resource: Resource, namespace: str, name: str, *, metadata_only: bool = False
    ) -> Object | None:
        """None when there is no such object, as for a name that no object can have."""
        if not is_path_segment(name) or (resource.namespaced and not is_path_segment(namespace)):
            return None
        with self._noticing_404():
            try:
                path = resource.path(namespace, name)
                reply = await self.client.request(
                    "GET", path, metadata_only=metadata_only, sender=resource
                )
            except ApiError as error:
                if error.says_missing(namespace, name):
                    return None
                raise
        return Snapshot(reply.body, resource).body()

    async def pod_log(
        self, pods: Resource, namespace: str, name: str, container: str, previous: bool, lines: int
    ) -> str | None:
        """None when there is no such pod, container or run. Raises LogUnavailable."""
        # `limitBytes` would keep the start of these lines, and we want their end.
        params = {
            "container": container,
            "previous": str(previous).lower(),
            "tailLines": str(lines),
        }
        path = pods.path(namespace, name, "log")
        try:
            # With some to spare, so that `log_text` cuts between two characters.
            log = await self.client.tail(path, params, MAX_LOG_BYTES + 4, LOG_SECONDS, _LOGS)
        except TimeoutError:
            raise LogUnavailable(f"it did not arrive within {LOG_SECONDS:g} s") from None
        except Unreachable as error:
            if error.may_have_landed:  # The server breaks off when the node does.
                raise LogUnavailable("it broke off") from None
            raise
        except ApiError as error:
            if error.status == 500:
                raise LogUnavailable(str(error)) from None
            if error.status in (400, 404) and _SEVERAL_CONTAINERS not in error.message:
                return None
            raise
        return None if _REMOVED_CONTAINER.fullmatch(log) else log_text(log)

    async def object_at(
        self, resource: Resource, namespace: str, name: str, version: str
    ) -> Snapshot | None:
        """The object as it was at a version of the cluster, or None if it did not exist then.

        It takes the permission to list. `is_final` tells whether to retry a ClusterError.
        """
        selection = Selection.of_object(resource, namespace, name)
        async with aclosing(self._history.objects_at(selection, version)) as objects:
            return await anext(objects, None)

    async def deleted_object(
        self, resource: Resource, namespace: str, name: str, version: str
    ) -> Snapshot | None:
        """As it was at that version, or else at its next change. None if the history lacks both."""
        with _unless_forgotten():
            return await self.object_at(resource, namespace, name, version)
        with _unless_forgotten():
            selection = Selection.of_object(resource, namespace, name)
            return await self._history.next_version(selection, version)
        return None

    @tenacity.retry(
        retry=tenacity.retry_if_exception(_has_expired),
        stop=tenacity.stop_after_attempt(_LIST_ATTEMPTS),
        reraise=True,
    )
    async def list_objects(
        self,
        resource: Resource,
        namespace: str,
        labels: str = "",
        fields: str = "",
        before_decoding: Callable[[int], Awaitable[None]] | None = None,
    ) -> list[Object]:
        """Sorted by namespace and name. The namespace "" stands for all.

        `before_decoding` is awaited between reading a page and decoding it, with the list's bytes
        so far. No place for a request is held meanwhile.
        """
        if resource.namespaced and namespace and not is_path_segment(namespace):
            return []
        listing = Listing(self.client, Selection(resource, namespace, labels, fields), self._policy)
        found = {}
        with self._noticing_404():
            while not listing.complete:
                page = [snapshot async for batch in listing.next_page() for snapshot in batch]
                if before_decoding:
                    await before_decoding(listing.bytes_read)
                found.update({(each.namespace, each.name): each.body() for each in page})
        return [found[key] for key in sorted(found)]

    async def subresources(self, resource: Resource) -> frozenset[str]:
        with self._noticing_404():
            return await self.discovery.subresources(resource)

    async def replicas_path(self, resource: Resource) -> FieldPath:
        """From its definition, since neither discovery nor OpenAPI has it."""
        known = self._replicas_paths.get(resource)
        if known is None or time.monotonic() - known[1] > RECHECK_SECONDS:
            definition = await self.get_object(definitions(), "", str(resource))
            known = replicas_path_in(definition, resource.version), time.monotonic()
            self._replicas_paths[resource] = known
        return known[0]

    async def list_and_watch(self, selection: Selection, sink: Sink) -> None:
        with self._noticing_404():
            await Reflector(self.client, selection, sink, self._policy).run()

    async def list_once(self, selection: Selection, sink: Sink) -> None:
        """One complete list, or a ClusterError."""
        listing = Listing(self.client, selection, self._policy)
        started = False
        while not listing.complete:
            async with aclosing(listing.next_page()) as page:
                async for batch in page:
                    if not started:
                        started = True
                        sink.list_started(False)
                    await deliver_listed(batch, sink, set())
        sink.list_finished()

    @contextmanager
    def _noticing_404(self) -> Iterator[None]:
        """A route that discovery gave may no longer be served, as when a version is removed."""
        try:
            yield
        except ApiError as error:
            if error.status == 404:
                self.discovery.invalidate()
            raise
