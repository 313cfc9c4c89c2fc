"""The objects that an object came from, as far as it shows them."""

from collections.abc import Iterator
from typing import NamedTuple

from eventrules.planning.merge.trees import as_list, as_map
from eventrules.planning.notices import is_event
from eventrules.planning.objects import Located, Ref

# Kubernetes' controllers name what they make after its owner, with a dash and a suffix.
_NAMED_AFTER = {
    "Pod": ("Job", "ReplicaSet", "StatefulSet", "DaemonSet"),
    "ReplicaSet": ("Deployment",),
    "Job": ("CronJob",),
}


class Place(NamedTuple):
    """An object, whichever API group or version serves it."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, ref: Ref) -> "Place":
        return cls(ref.kind, ref.namespace, ref.name)


def parents(located: Located) -> list[dict[str, str]]:
    """References to its owners, or for an Event, to what it is about."""
    body = located.object
    if is_event(located.resource):
        return [as_map(body.get("involvedObject") or body.get("regarding"))]
    return [as_map(each) for each in as_list(located.metadata.get("ownerReferences"))]


def ancestors(located: Located) -> Iterator[Place]:
    """The nearest first, and its namespace last. Some may not exist."""
    namespace = located.ref.namespace
    for parent in parents(located):
        yield from _with_owners(Place(parent.get("kind", ""), namespace, parent.get("name", "")))
    yield Place("Namespace", "", namespace)


def _with_owners(place: Place) -> Iterator[Place]:
    yield from (place, place._replace(namespace=""))
    for kind in _NAMED_AFTER.get(place.kind, ()):
        yield from _with_owners(Place(kind, place.namespace, place.name.rpartition("-")[0]))
