"""One version of an object, decoded no further than someone asks."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict

import msgspec

from eventrules.cluster.decoding import decode
from eventrules.cluster.errors import ClusterError
from eventrules.kube.objects import Resource, stand_in_uid
from eventrules.language.trees import FieldPath

_DEEPEST = 4  # Below this, little is left to skip.


class _Metadata(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str] | None = None


class _Head(msgspec.Struct, gc=False):
    metadata: _Metadata


class _Annotations(msgspec.Struct, gc=False):
    annotations: dict[str, str] | None = None


class _Annotated(msgspec.Struct, gc=False):
    metadata: _Annotations


class _Manager(TypedDict, total=False):
    manager: str
    operation: str
    subresource: str


class _Managers(msgspec.Struct, rename="camel", gc=False):
    managed_fields: list[_Manager] | None = None


class _Managed(msgspec.Struct, gc=False):
    metadata: _Managers


_MANAGED = msgspec.json.Decoder(_Managed)
_ANNOTATED = msgspec.json.Decoder(_Annotated)
_HEAD = msgspec.json.Decoder(_Head)
_BODY = msgspec.json.Decoder(dict[str, Any])


class OutlineDecoder:
    """`decode` gives what is at or below `paths`. It fails where one leads through no map."""

    def __init__(self, paths: Iterable[FieldPath]) -> None:
        self.paths = frozenset(paths)
        outline = _outline_type([path[:_DEEPEST] for path in self.paths])
        self.decode: Callable[[Any], dict[str, Any]] = msgspec.json.Decoder(outline).decode


class Snapshot:
    """An object's JSON, with the few fields that every event needs."""

    __slots__ = ("_raw", "labels", "name", "namespace", "resource", "uid", "version")

    def __init__(self, raw: bytes | msgspec.Raw, resource: Resource) -> None:
        metadata = decode(_HEAD, raw).metadata
        self._raw = raw
        self.resource = resource
        self.name = metadata.name
        self.namespace = metadata.namespace
        self.uid = metadata.uid or stand_in_uid(resource.kind, metadata.namespace, metadata.name)
        self.version = metadata.resource_version
        self.labels = metadata.labels or {}

    @classmethod
    def of_body(cls, body: dict[str, Any], resource: Resource) -> "Snapshot":
        return cls(msgspec.json.encode(body), resource)

    @property
    def annotations(self) -> dict[str, str]:
        """Decoded each time, since they can be large and few rules need them."""
        return decode(_ANNOTATED, self._raw).metadata.annotations or {}

    @property
    def managers(self) -> Sequence[Mapping[str, Any]]:
        """The entries of `managedFields`, without their fields."""
        return decode(_MANAGED, self._raw).metadata.managed_fields or ()

    def body(self) -> dict[str, Any]:
        """A fresh copy each time. Raises ClusterError for an object that Python cannot parse."""
        try:
            body = decode(_BODY, self._raw)
        except ClusterError:
            raise ClusterError(
                "the object is nested too deeply, or holds too large a number, to be read"
            ) from None
        body["apiVersion"] = self.resource.api_version
        body["kind"] = self.resource.kind
        return body

    def outline(self, decoder: OutlineDecoder) -> dict[str, Any]:
        """At least the parts of the body that the decoder asks for."""
        try:
            body = decoder.decode(self._raw)
        except (ValueError, RecursionError):
            return self.body()
        body["apiVersion"] = self.resource.api_version
        body["kind"] = self.resource.kind
        return body

    def retain(self) -> "Snapshot":
        """Call before keeping it: until then it holds the whole page that it came in."""
        if isinstance(self._raw, msgspec.Raw):
            self._raw = bytes(self._raw)
        return self

    def __repr__(self) -> str:
        return f"<Snapshot {self.resource} {self.namespace}/{self.name} at {self.version}>"


def _outline_type(paths: Collection[FieldPath]) -> Any:
    if () in paths:
        return Any
    below = defaultdict(list)
    for key, *rest in paths:
        below[key].append(tuple(rest))
    if not all(key.isprintable() and not {'"', "\\"} & set(key) for key in below):
        return Any  # The decoder takes no key that JSON would escape.
    fields = {key: _outline_type(rests) for key, rests in below.items()}
    return TypedDict("Outline", fields, total=False)  # type: ignore[operator]
