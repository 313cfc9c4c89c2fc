"""Which resources the API server serves. A broken API group hides only its own."""

import asyncio
import time
from collections.abc import Callable, Iterator

import msgspec

from eventrules.cluster.caches import SingleFlight
from eventrules.cluster.client import JSON, Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ClusterError
from eventrules.kube.catalog import Catalog, UnknownResource
from eventrules.kube.objects import Resource

REFRESH_SECONDS = 1.0
GROUP_SECONDS = 10.0
_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;as=APIGroupDiscoveryList"
_ACCEPT = f"{_AGGREGATED};v=v2,{_AGGREGATED};v=v2beta1,{JSON}"


class _Named(msgspec.Struct):
    """The one field that we want from each of several small maps."""

    name: str = ""
    kind: str = ""
    version: str = ""
    subresource: str = ""


class _AggregatedResource(msgspec.Struct, rename="camel"):
    resource: str
    response_kind: _Named | None = None
    scope: str = ""
    singular_resource: str = ""
    short_names: list[str] | None = None
    verbs: list[str] | None = None
    subresources: list[_Named] | None = None


class _AggregatedVersion(msgspec.Struct):
    version: str
    resources: list[_AggregatedResource] | None = None


class _AggregatedGroup(msgspec.Struct):
    metadata: _Named = msgspec.field(default_factory=_Named)
    versions: list[_AggregatedVersion] | None = None


class _LegacyGroup(msgspec.Struct, rename="camel"):
    name: str
    versions: list[_Named] | None = None
    preferred_version: _Named | None = None


class _LegacyResource(msgspec.Struct, rename="camel"):
    name: str
    kind: str = ""
    namespaced: bool = False
    singular_name: str = ""
    short_names: list[str] | None = None
    verbs: list[str] | None = None


class _LegacyResources(msgspec.Struct):
    resources: list[_LegacyResource] | None = None


class _Root(msgspec.Struct):
    """/api or /apis. An older server fills `versions` or `groups` instead of `items`."""

    items: list[_AggregatedGroup] | None = None
    versions: list[str] | None = None
    groups: list[_LegacyGroup] | None = None


class Discovery:
    """The catalog of one server, read on first use."""

    def __init__(self, client: Client, clock: Callable[[], float] = time.monotonic) -> None:
        self._client = client
        self._clock = clock
        self._catalog: Catalog | None = None
        self._read_at = 0.0
        self._is_stale = False
        self._reading = SingleFlight(self._read)

    async def resolve(self, name: str) -> Resource:
        return await self.find(lambda catalog: catalog.resolve(name))

    async def by_kind(self, api_version: str, kind: str) -> Resource:
        return await self.find(lambda catalog: catalog.by_kind(api_version, kind))

    async def subresources(self, resource: Resource) -> frozenset[str]:
        """Read afresh, since nothing tells us when a CRD gains or loses one."""
        for served in await self._read_version(resource.group, resource.version):
            if served.plural == resource.plural:
                return served.subresources
        raise ClusterError(f"the server no longer has {resource} in {resource.api_version}")

    def invalidate(self) -> None:
        """It is read again when next needed, but at most once a second."""
        self._is_stale = True

    async def find(self, look_up: Callable[[Catalog], Resource]) -> Resource:
        """Reads the catalog again if it is stale, or lacks what is looked up."""
        is_recent = self._clock() - self._read_at < REFRESH_SECONDS
        if self._catalog is not None and (is_recent or not self._is_stale):
            try:
                return look_up(self._catalog)
            except UnknownResource:
                if is_recent:
                    raise
        return look_up(await self._reading.run())

    async def _read(self) -> Catalog:
        resources = [*await self._read_root("/api"), *await self._read_root("/apis")]
        self._catalog, self._read_at = Catalog(resources), self._clock()
        self._is_stale = False
        return self._catalog

    async def _read_root(self, path: str) -> list[Resource]:
        reply = await self._client.request("GET", path, accept=_ACCEPT)
        root = decode(msgspec.json.Decoder(_Root), reply.body)
        resources = [resource for group in root.items or () for resource in _aggregated(group)]
        for version in root.versions or ():
            resources += await self._read_version("", version)
        reads = [
            self._read_version_if_working(group.name, version)
            for group in root.groups or ()
            for version in _preferred_first(group)
        ]
        return resources + [each for found in await asyncio.gather(*reads) for each in found]

    async def _read_version_if_working(self, group: str, version: str) -> list[Resource]:
        try:
            return await self._read_version(group, version)
        except ClusterError:
            return []

    async def _read_version(self, group: str, version: str) -> list[Resource]:
        path = f"/apis/{group}/{version}" if group else f"/api/{version}"
        reply = await self._client.request("GET", path, timeout=GROUP_SECONDS)
        listed = decode(msgspec.json.Decoder(_LegacyResources), reply.body).resources
        return list(_legacy(group, version, listed or []))


def _aggregated(group: _AggregatedGroup) -> Iterator[Resource]:
    for version in group.versions or ():
        for entry in version.resources or ():
            if entry.response_kind and entry.response_kind.kind:  # Else it has only subresources.
                yield Resource(
                    group=group.metadata.name,
                    version=version.version,
                    kind=entry.response_kind.kind,
                    plural=entry.resource,
                    namespaced=entry.scope == "Namespaced",
                    singular=entry.singular_resource,
                    short_names=tuple(entry.short_names or ()),
                    verbs=frozenset(entry.verbs or ()),
                    subresources=frozenset(sub.subresource for sub in entry.subresources or ()),
                )


def _preferred_first(group: _LegacyGroup) -> list[str]:
    versions = [group.preferred_version, *(group.versions or ())]
    return list(dict.fromkeys(each.version for each in versions if each and each.version))


def _legacy(group: str, version: str, entries: list[_LegacyResource]) -> Iterator[Resource]:
    paths = [entry.name.split("/", 1) for entry in entries if "/" in entry.name]
    for entry in entries:
        if "/" not in entry.name:
            yield Resource(
                group=group,
                version=version,
                kind=entry.kind,
                plural=entry.name,
                namespaced=entry.namespaced,
                singular=entry.singular_name,
                short_names=tuple(entry.short_names or ()),
                verbs=frozenset(entry.verbs or ()),
                subresources=frozenset(sub for parent, sub in paths if parent == entry.name),
            )
