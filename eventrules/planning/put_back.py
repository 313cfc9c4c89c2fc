"""The watched object and the lookups as they would be without a firing's own writes.

The rule is tried on those before each later step. So its own write never ends the match, and
someone else's opt-out still does.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from eventrules.kube.changes import Change, changes_between, put_back
from eventrules.kube.objects import Located, Object, Ref, Resource, ref_to, uid_of, version_of
from eventrules.planning.label import without_marks, without_records
from eventrules.planning.queries import Facts, GetObject, ListObjects, Query
from eventrules.planning.scope import Scope

_Name = tuple[str, str]  # A namespace and a name.


@dataclass(frozen=True)
class StepWrite:
    """What one step did to the watched object, or to one that the filter or checks look up."""

    resource: Resource
    ref: Ref
    before: Object | None  # None: the step created it.
    after: Object | None  # None: the step removed it.
    has_secret_name: bool = False  # The name comes from Secret data.
    proof: str = ""  # A progress mark. If given, only an object that has it is put back.

    def is_of(self, target: Located) -> bool:
        return self.before is not None and uid_of(self.before) == target.uid

    def removes(self, target: Located) -> bool:
        return self.after is None and self.is_of(target)

    def put_back(self, body: Object | None) -> Object | None:
        """`body` is what has the object's name now."""
        if self.before is None:
            return None
        if (
            self.proof
            and body
            and self.proof not in Located(self.resource, body).annotations.values()
        ):
            return body
        if body is None or uid_of(body) != uid_of(self.before):
            return self.before if self.after is None else body
        if self.after is None:
            return self.before if body["metadata"].get("deletionTimestamp") else body
        return self.before if body == self.after else put_back(body, self._changes)[0]

    @cached_property
    def _changes(self) -> list[Change]:
        assert self.before and self.after
        return changes_between(self.resource, *map(without_records, (self.before, self.after)))


def watched_without(writes: Sequence[StepWrite], watched: Located) -> Located:
    body = watched.object
    for write in reversed(writes):
        if write.is_of(watched):
            body = write.put_back(body) or body
    if body is watched.object:
        return watched
    return Located(watched.resource, without_marks(body))


def lookups_without(writes: Sequence[StepWrite], scope: Scope, *, before_removal: bool) -> Scope:
    """For the filter and the checks alone. Triggers act on what is there.

    Before a removal, a change to an object that the firing created or took off a list shows too.
    """
    if not writes:
        return scope
    facts = Facts(partial(_answer_without, writes, scope.facts, before_removal))
    return Scope(scope.rule, scope.subject, facts, scope.now, scope.only_namespaces)


def scope_without(writes: Sequence[StepWrite], scope: Scope) -> Scope:
    """With the watched object put back, which is also how placeholders see it."""
    subject = replace(scope.subject, watched=watched_without(writes, scope.subject.watched))
    return Scope(scope.rule, subject, scope.facts, scope.now, scope.only_namespaces)


def _answer_without(
    writes: Sequence[StepWrite], facts: Facts, before_removal: bool, query: Query
) -> Any:
    answer = facts.ask(query)
    if not isinstance(query, GetObject | ListObjects):
        return answer
    if not (own := [each for each in writes if query.covers(each.resource, each.ref)]):
        return answer
    found = answer if isinstance(query, ListObjects) else filter(None, [answer])
    bodies: dict[_Name, Object | None] = dict(_by_place(query.resource, found))
    selects = query.selector()

    @cache
    def unselected(namespace: str) -> dict[_Name, Object]:
        return _by_place(query.resource, facts.ask(ListObjects(query.resource, namespace)))

    for write in reversed(own):
        body = bodies.get(place := write.ref[2:])
        if body is None and write.before and write.after and not selects(write.after):
            # It was this write that took it off the list.
            body = unselected(write.ref.namespace).get(place) if before_removal else write.after
        if write.before is None and before_removal and body and write.after:
            bodies[place] = None if version_of(body) == version_of(write.after) else body
        else:
            bodies[place] = write.put_back(body)
    for place in {write.ref[2:] for write in own}:
        if (body := bodies[place]) and not selects(body):
            bodies[place] = None
    kept = [body for _, body in sorted(bodies.items()) if body]
    return kept if isinstance(query, ListObjects) else next(iter(kept), None)


def _by_place(resource: Resource, bodies: Iterable[Object]) -> dict[_Name, Object]:
    return {ref_to(resource, body)[2:]: body for body in bodies}
