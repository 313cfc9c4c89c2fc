"""Slows a rule that keeps firing on one object, or on a chain of objects that it helped to make.

A chain grows by one link with each write that makes an object. What a controller then makes for
that object, such as a Job's pod, or an Event about it, stands at the same link.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from eventrules.cluster.caches import Recent
from eventrules.engine.limits.tokens import Monotonic, TokenBucket
from eventrules.kube.json import as_list, as_map, frozen
from eventrules.kube.objects import Located, Object, Ref
from eventrules.kube.scale import SCALE
from eventrules.language.errors import LanguageError
from eventrules.language.rules.rule import Event
from eventrules.language.time.formats import parse_timestamp
from eventrules.language.values import equal
from eventrules.planning.actions import Action, ApiWrite
from eventrules.planning.firing import Firing
from eventrules.planning.triggers.event import is_event

# Kubernetes' controllers name what they make after its owner, with a dash and a suffix.
_NAMED_AFTER = {
    "Pod": ("Job", "ReplicaSet", "StatefulSet", "DaemonSet"),
    "ReplicaSet": ("Deployment",),
    "Job": ("CronJob",),
}
FREE_FIRINGS = 20
SECONDS_PER_FIRING = 10.0
# Rules may well act on what other rules made. A chain this long is taken for a loop.
_CHAIN_LENGTH = 3
# An object that lasted this long before it was deleted is in no loop, not even a slowed one.
_SETTLED_SECONDS = 6 * SECONDS_PER_FIRING
# Creation times come from the API server's clock.
_CLOCK_SKEW = timedelta(minutes=1)
# The fields of a `spec` whose change has a controller make new objects.
_WORKLOAD_FIELDS = ("replicas", "parallelism", "completions", "template", "jobTemplate")


class Place(NamedTuple):
    """An object, whichever API group or version serves it."""

    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, ref: Ref) -> "Place":
        return cls(ref.kind, ref.namespace, ref.name)


class _Link(NamedTuple):
    origin: str  # The uid at the start of the chain.
    distance: int
    rules: frozenset[str]  # Those that made the chain. No other is held up by it.
    made_at: float
    spawns_from: datetime | None  # When the write was that a controller may act on.
    workload: int = 0  # A hash of what that write asked the controller for.


@dataclass(slots=True)
class _Allowance:
    bucket: TokenBucket
    reported: bool = False


class LoopGuard:
    """Counts each rule's firings by object, or by the start of the object's chain."""

    def __init__(self, clock: Monotonic) -> None:
        self._clock = clock
        self._allowances: Recent[tuple[str, str], _Allowance] = Recent()
        self._links: Recent[Place, _Link] = Recent()
        self._inherited: Recent[str, _Link] = Recent()  # By uid.

    def wait(self, rule: str, watched: Located) -> float:
        """The seconds until the rule may fire on this object again."""
        allowance = self._allowances.get(self._key(rule, watched))
        return allowance.bucket.wait() if allowance else 0.0

    def note_slowed(self, rule: str, watched: Located) -> bool:
        """Returns whether that is news."""
        allowance = self._allowances.get(self._key(rule, watched))
        if allowance is None or allowance.reported:
            return False
        allowance.reported = True
        return True

    def count_firing(self, rule: str, watched: Located) -> None:
        key = self._key(rule, watched)
        allowance = self._allowances.get(key) or _Allowance(
            TokenBucket(1 / SECONDS_PER_FIRING, FREE_FIRINGS, FREE_FIRINGS, self._clock)
        )
        if allowance.bucket.available() >= FREE_FIRINGS:
            allowance.reported = False
        allowance.bucket.take()
        self._allowances.put(key, allowance)

    def note_write(self, firing: Firing, action: Action, write: ApiWrite) -> None:
        """Before it is sent, since the watch can bring what it makes sooner than the reply does."""
        cause, is_deletion = firing.watched, firing.subject.event is Event.DELETE
        place, spawns = Place.of(write.ref), _may_spawn(action, write)
        if (write.tied_to and not spawns) or (place == Place.of(cause.ref) and not is_deletion):
            return
        asked = write.body if write.subresource == SCALE else action.after or write.body
        workload, last = hash(frozen(_workload(asked))), self._links.get(place)
        if last and last.workload == workload and place in _ancestors(cause):
            return  # As when each pod applies its own Deployment, which asks for no more pods.
        link, now = self._link_of(cause), self._clock()
        if link is None or (is_deletion and now - link.made_at > _SETTLED_SECONDS):
            link = _Link(cause.uid, 0, frozenset(), now, None)
        rules, spawns_from = link.rules | {firing.rule.name}, firing.started if spawns else None
        link = _Link(link.origin, link.distance + 1, rules, now, spawns_from, workload)
        self._links.put(place, link)

    def _key(self, rule: str, watched: Located) -> tuple[str, str]:
        link = self._link_of(watched)
        if link and link.distance >= _CHAIN_LENGTH and rule in link.rules:
            return rule, link.origin
        return rule, watched.uid

    def _link_of(self, located: Located) -> _Link | None:
        if not self._links:
            return None
        link = self._links.get(Place.of(located.ref)) or self._inherited.get(located.uid)
        if link is None and (link := self._inherit(located)):
            self._inherited.put(located.uid, link)  # Its ancestor may be written again.
        return link

    def _inherit(self, child: Located) -> _Link | None:
        for link in map(self._links.get, _ancestors(child)):
            if link and link.spawns_from and _is_made_after(child, link.spawns_from):
                return link
        known = (self._inherited.get(parent.get("uid", "")) for parent in _parents(child))
        return next(filter(None, known), None)


def _parents(located: Located) -> list[dict[str, str]]:
    """References to its owners, or for an Event, to what it is about."""
    body = located.object
    if is_event(located.resource):
        return [as_map(body.get("involvedObject") or body.get("regarding"))]
    return [as_map(each) for each in as_list(located.metadata.get("ownerReferences"))]


def _ancestors(located: Located) -> Iterator[Place]:
    """The nearest first, and its namespace last. Some may not exist."""
    namespace = located.ref.namespace
    for parent in _parents(located):
        yield from _with_owners(Place(parent.get("kind", ""), namespace, parent.get("name", "")))
    yield Place("Namespace", "", namespace)


def _with_owners(place: Place) -> Iterator[Place]:
    yield from (place, place._replace(namespace=""))
    for kind in _NAMED_AFTER.get(place.kind, ()):
        yield from _with_owners(Place(kind, place.namespace, place.name.rpartition("-")[0]))


def _may_spawn(action: Action, write: ApiWrite) -> bool:
    """Whether a controller may make objects because of this write."""
    if write.tied_to is None or write.subresource == SCALE:
        return write.method == "POST" or "spec" in write.body
    after = action.after
    return after is not None and not equal(_workload(after), _workload(write.tied_to.object))


def _workload(body: Object) -> list[Any]:
    spec = as_map(body.get("spec"))
    return [spec.get(key) for key in _WORKLOAD_FIELDS]


def _is_made_after(located: Located, moment: datetime) -> bool:
    try:
        created = parse_timestamp(str(located.metadata.get("creationTimestamp")))
    except LanguageError:
        return False
    return created >= moment - _CLOCK_SKEW
