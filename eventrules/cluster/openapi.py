"""How custom resources' lists merge, from the server's OpenAPI, which any user may read.

The index names each API version's document by a hash, so a document is read again only when one
of its definitions has changed.
"""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import msgspec

from eventrules.cluster.caches import SingleFlight
from eventrules.cluster.client import Client
from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.kube.field_types import list_declarations
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Resource
from eventrules.language.values import Map

T = TypeVar("T")

RECHECK_SECONDS = 5.0
# A new definition is served about a second before its schema is published.
PUBLISHING_SECONDS = 5.0
_POLL_SECONDS = 0.25
_ROOT = "/openapi/v3"
_CRD_TITLE = "Kubernetes CRD Swagger"


class _Index(msgspec.Struct):
    paths: dict[str, dict[str, Any]]


class _Components(msgspec.Struct):
    schemas: dict[str, Map] = {}


class _OpenApiDocument(msgspec.Struct):
    components: _Components
    info: Map = {}


class _Published(NamedTuple):
    revision: Any
    by_kind: dict[str, Map]
    title: Any


class _Answer(NamedTuple):
    schema: Map | None
    checked_at: float


class Schemas:
    def __init__(self, client: Client, clock: Callable[[], float] = time.monotonic) -> None:
        self._client = client
        self._clock = clock
        self._documents: dict[str, _Published] = {}  # By API version.
        self._answers: dict[Resource, _Answer] = {}
        self._checks: dict[Resource, SingleFlight[Map | None]] = {}

    async def of(self, resource: Resource) -> Map | None:
        """None: the server publishes no schema for it, or none that we may read."""
        answer = self._answers.get(resource)
        if answer and self._clock() - answer.checked_at < RECHECK_SECONDS:
            return answer.schema
        check = self._checks.setdefault(resource, SingleFlight(partial(self._check, resource)))
        return await check.run()

    async def is_from_crd(self, resource: Resource) -> bool:
        """False for an aggregated API, and if the server does not tell."""
        is_published = await self.of(resource) is not None
        return is_published and self._documents[resource.api_version].title == _CRD_TITLE

    async def _check(self, resource: Resource) -> Map | None:
        known = self._answers.get(resource)
        if known is None:
            schema = await self._wait_for(resource)
        else:
            try:
                schema = await self._read(resource)
            except ClusterError:
                schema = None
            # What was declared once is not forgotten in an outage, or lists would be replaced.
            schema = known.schema if schema is None else schema
        self._answers[resource] = _Answer(schema, self._clock())
        return schema

    async def _wait_for(self, resource: Resource) -> Map | None:
        deadline = self._clock() + PUBLISHING_SECONDS
        while (schema := await self._read(resource)) is None and self._clock() < deadline:
            await asyncio.sleep(_POLL_SECONDS)
        return schema

    async def _read(self, resource: Resource) -> Map | None:
        index = await self._get(_ROOT, _Index)
        name = f"apis/{resource.api_version}"
        if index is None or (revision := index.paths.get(name)) is None:
            return None
        published = self._documents.get(resource.api_version)
        if published is None or published.revision != revision:
            document = await self._get(f"{_ROOT}/{name}", _OpenApiDocument)
            if document is None:
                return None
            by_kind = _by_kind(document, resource.group)
            published = _Published(revision, by_kind, document.info.get("title"))
            self._documents[resource.api_version] = published
        return published.by_kind.get(resource.kind)

    async def _get(self, path: str, shape: type[T]) -> T | None:
        try:
            reply = await self._client.request("GET", path, sender=_ROOT)
        except ApiError as error:
            if error.status in (403, 404):
                return None
            raise
        return decode(msgspec.json.Decoder(shape), reply.body)


def _by_kind(document: _OpenApiDocument, group: str) -> dict[str, Map]:
    return {
        str(named.get("kind")): list_declarations(schema)
        for schema in document.components.schemas.values()
        for named in map(as_map, as_list(schema.get("x-kubernetes-group-version-kind")))
        if named.get("group") == group
    }
