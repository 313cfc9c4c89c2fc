"""What planning needs to know about a cluster, and how it asks.

Planning does no I/O. When it lacks an answer it raises `Missing`; the caller finds the answer,
adds it to the `Facts` and plans again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from eventrules.kube.catalog import Catalog
from eventrules.kube.objects import Located, Object, Ref, Resource, ref_to
from eventrules.language.selectors import FieldSelector, LabelSelector

# Any other field is answered with a 400 by some server, so we filter on it ourselves.
_SELECTABLE = {
    "pods": {"spec.nodeName", "spec.schedulerName", "spec.serviceAccountName", "status.phase"},
    "secrets": {"type"},
    "events": {"reason", "type", "involvedObject.kind"},
}


@dataclass(frozen=True, slots=True)
class FindResource:
    """Answered by a `Resource`."""

    name: str

    def look_up(self, catalog: Catalog) -> Resource:
        return catalog.resolve(self.name)


@dataclass(frozen=True, slots=True)
class FindKind:
    """Answered by a `Resource`."""

    api_version: str
    kind: str

    def look_up(self, catalog: Catalog) -> Resource:
        return catalog.by_kind(self.api_version, self.kind)


@dataclass(frozen=True, slots=True)
class FindSchema:
    """Answered by a custom resource's OpenAPI schema, or None if there is none to be had."""

    resource: Resource
    needed: bool = False  # On a cluster, None is then a failure.


@dataclass(frozen=True, slots=True)
class FindSubresources:
    """Answered by the names of those that it has now."""

    resource: Resource


@dataclass(frozen=True, slots=True)
class FindReplicasPath:
    """Answered by the path of the field that a custom resource's `scale` subresource writes."""

    resource: Resource


@dataclass(frozen=True, slots=True)
class GetObject:
    """Answered by the object, or None."""

    resource: Resource
    namespace: str
    name: str
    optional: bool = False  # Only improves a preview, so a refusal is answered by None too.
    source: str = ""  # Names the watch that answers it, among those of the rule.

    def covers(self, resource: Resource, ref: Ref) -> bool:
        """Whether the object of that name could be the answer."""
        return (self.namespace, self.name) == ref[2:] and str(resource) == str(self.resource)

    def selector(self) -> Callable[[Object], bool]:
        return lambda body: True


@dataclass(frozen=True, slots=True)
class ListObjects:
    """Answered by a list, sorted by namespace and name. An empty namespace means all."""

    resource: Resource
    namespace: str
    labels: str = ""
    fields: str = ""
    source: str = ""

    def covers(self, resource: Resource, ref: Ref) -> bool:
        """Whether the object of that name could be in the answer."""
        return self.namespace in ("", ref.namespace) and str(resource) == str(self.resource)

    def selector(self) -> Callable[[Object], bool]:
        labels, fields = LabelSelector.parse(self.labels), FieldSelector.parse(self.fields)
        return lambda body: labels.matches(body["metadata"].get("labels")) and fields.matches(body)


@dataclass(frozen=True, slots=True)
class ReadLog:
    """Answered by the end of a pod's log as text, by None if it has none, or by `UNREAD_LOG`."""

    resource: Resource
    namespace: str
    name: str
    container: str  # Empty: the pod's only one.
    previous: bool
    lines: int


Query = (
    FindResource
    | FindKind
    | FindSchema
    | FindSubresources
    | FindReplicasPath
    | GetObject
    | ListObjects
    | ReadLog
)

UNREAD_LOG = object()  # There may be a log, but its node did not give it. A rule sees null.

NAMESPACES = FindResource("namespaces")
# A context entry's source is its name. These cannot be such names.
NAMESPACE_SOURCE = "watch.namespaceSelector"


def apply_source(trigger: int) -> str:
    return f"triggers.{trigger}"


class Missing(Exception):
    """Planning needs the answer to this query."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.sensitive = False  # The query may have been built from Secret data.


class Facts:
    """The answers so far. With a `source`, such as saved manifests, nothing is ever missing."""

    def __init__(self, source: Callable[[Query], Any] | None = None) -> None:
        self._answers: dict[Query, Any] = {}
        self._source = source

    def add(self, query: Query, answer: Any) -> None:
        self._answers[query] = answer

    def replace(self, newer: Located) -> bool:
        """Puts in a newer version of an object. Fails if a list may hold it, or has lost it."""
        resource = newer.resource
        if any(
            isinstance(each, ListObjects) and each.resource == resource for each in self._answers
        ):
            return False
        plain = GetObject(resource, newer.ref.namespace, newer.ref.name)
        asked = (each for each in self._answers if isinstance(each, GetObject))
        for query in [plain, *(each for each in asked if replace(each, source="") == plain)]:
            self._answers[query] = newer.object
        return True

    def cover(self, resource: Resource, ref: Ref) -> bool:
        """Whether a write to that object could change an answer."""
        return any(each.covers(resource, ref) for each in self._lookups())

    def find(self, resource: Resource, ref: Ref) -> Object | None:
        """That object, if an answer has it."""
        answers = (self._answers[each] for each in self._lookups() if each.covers(resource, ref))
        bodies = (body for each in answers for body in (each if type(each) is list else [each]))
        return next((body for body in bodies if body and ref_to(resource, body) == ref), None)

    def _lookups(self) -> list[GetObject | ListObjects]:
        return [each for each in self._answers if isinstance(each, GetObject | ListObjects)]

    @property
    def longest_list(self) -> int:
        return max((len(each) for each in self._answers.values() if type(each) is list), default=0)

    @property
    def has_unread_log(self) -> bool:
        return any(each is UNREAD_LOG for each in self._answers.values())

    def ask(self, query: Query) -> Any:
        if query not in self._answers:
            if self._source is None:
                raise Missing(query)
            self._answers[query] = self._source(query)
        return self._answers[query]


@dataclass(frozen=True, slots=True)
class Coverage:
    """The objects that a rule needs watched. A watch that shows more will do too."""

    resource: Resource
    namespace: str = ""  # Empty: all.
    labels: LabelSelector = LabelSelector()  # noqa: RUF009
    fields: FieldSelector = FieldSelector()  # noqa: RUF009


def selectable(resource: Resource, fields: FieldSelector) -> FieldSelector:
    """The requirements that every API server can apply."""
    paths = {"metadata.name", *_SELECTABLE.get(str(resource), ())}
    return FieldSelector(tuple(need for need in fields.requirements if need.path in paths))
