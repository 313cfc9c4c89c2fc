"""One rule's watched lookups: the mirrors that answer them, and which object has asked what."""

from collections.abc import Callable, Mapping

from eventrules.analysis.sources import LookupSource, sources_of
from eventrules.analysis.uses import Reference
from eventrules.engine.lookups.cache import Mirror, Mirrors, Question
from eventrules.kube.objects import Resource
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import Due
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import HOME_SOURCE, Facts, GetObject, ListObjects, Query


class Following:
    def __init__(self, wake: Callable[[str], None]) -> None:
        self.mirrors: list[Mirror] = []
        self.resources: dict[Query, Resource] = {}  # As the mirrors have them.
        self._wake = wake
        self._sources: list[LookupSource] = []
        self._by_source: dict[str, dict[str, Mirror]] = {}  # And then by namespace.
        self._asked: dict[str, set[tuple[Mirror, Question]]] = {}  # By uid.

    def __contains__(self, uid: str) -> bool:
        return uid in self._asked

    @property
    def unbound(self) -> list[Reference]:
        """What `bind` needs resolved."""
        return [] if self._by_source else [source.reference for source in self._sources]

    def is_ready(self) -> bool:
        """Whether every answer would be up to date. Until then the rule decides nothing."""
        return not self._sources or (
            bool(self._by_source) and all(mirror.is_current for mirror in self.mirrors)
        )

    def adapt(self, matcher: Matcher) -> None:
        sources = list(sources_of(matcher)) if matcher.follows else []
        if sources != self._sources:
            self._sources = sources
            self.unbind()

    def bind(self, resources: Mapping[Reference, Resource], mirrors: Mirrors) -> None:
        self._by_source = {
            source.name: {
                coverage.namespace: mirrors.of(coverage)
                for coverage in source.coverages(resources[source.reference])
            }
            for source in self._sources
        }
        each = (mirror for places in self._by_source.values() for mirror in places.values())
        self.mirrors, self.resources = list(dict.fromkeys(each)), dict(resources.items())
        for uid in list(self._asked):  # Other mirrors gave their answers.
            self._wake(uid)

    def unbind(self) -> None:
        self._by_source, self.mirrors, self.resources = {}, [], {}

    def mirror_for(self, query: GetObject | ListObjects) -> Mirror | None:
        places = self._by_source.get(query.source, {})
        mirror = places.get("") or places.get(query.namespace)
        return mirror if mirror and mirror.resource == query.resource else None

    def subscribe(self, uid: str, mirror: Mirror, question: Question) -> None:
        self._asked.setdefault(uid, set()).add((mirror, question))
        mirror.subscribe(question, (self._wake, uid))

    def unsubscribe(self, uid: str) -> None:
        for mirror, question in self._asked.pop(uid, ()):
            mirror.unsubscribe(question, (self._wake, uid))


class WatchedLookups:
    """Answers one task's questions from the mirrors, and has its object woken by their changes."""

    __slots__ = ("_following", "_has_answered", "_is_bypassed", "_state")

    def __init__(self, following: Following, state: ObjectState) -> None:
        self._following = following
        self._state = state
        self._is_bypassed = False
        self._has_answered = False

    @property
    def are_in_use(self) -> bool:
        """Whether the attempt rests, or may yet rest, on a mirror."""
        return self._has_answered or (bool(self._following.mirrors) and not self._is_bypassed)

    def bypass(self) -> None:
        """From now on the server is asked."""
        self._is_bypassed = True

    def begin_attempt(self, due: Due) -> None:
        """`due` is its first event. What the rule will ask again need not be kept."""
        self._has_answered = False
        if not (due.event.is_change or self._state.is_midway(due.event)):
            self._following.unsubscribe(self._state.uid)

    def answer(self, query: Query, facts: Facts) -> bool:
        """Returns whether it has added the answer. Raises ClusterError."""
        if resource := self._following.resources.get(query):  # Discovery may prefer another by now.
            facts.add(query, resource)
            return True
        if not isinstance(query, GetObject | ListObjects):
            return False
        if (mirror := self._following.mirror_for(query)) is None:
            return False
        question = Question.of(query)
        if self._state.fires_on_match and self._state.is_present:
            self._following.subscribe(self._state.uid, mirror, question)
        if query.source == HOME_SOURCE and isinstance(query, GetObject):
            found = mirror.answer(question)
            if not found and self._state.is_gone and (last := mirror.departed(query.name)):
                facts.add(query, last)
                return True
            if not found:  # An object's Namespace exists, so the mirror is behind.
                return False
        if self._is_bypassed:
            return False
        found = mirror.answer(question)
        facts.add(query, found if isinstance(query, ListObjects) else next(iter(found), None))
        self._has_answered = True
        return True
