"""Takes a rule through an object's history with no cluster, on the engine's own memory."""

from collections.abc import Collection
from datetime import datetime

from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Event
from eventrules.offline.preview import Preview, preview
from eventrules.planning.events.state import ObjectState
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts
from eventrules.planning.scope import Scope, Subject


class History:
    def __init__(self, matcher: Matcher, watched: Located, facts: Facts, now: datetime) -> None:
        self.state = ObjectState(matcher, watched.uid, watched.ref.namespace)
        self._matcher = matcher
        self._watched = watched
        self._facts = facts
        self._now = now

    def change_to(self, body: Object) -> None:
        self.state.observe(_GivenVersion(self._watched, body))

    def delete(self) -> None:
        self.state.left_watch(None, has_selector=False)

    def play(self, events: Collection[Event]) -> dict[Event, Preview]:
        """Previews what is due of these events, as if every write succeeded."""
        state, now, results = self.state, self._now, {}
        if (rule := self._matcher.rule).watch.at_creation:  # The server remembers nothing.
            scope = Scope(rule, Subject.as_it_is(rule, self._watched, now), self._facts, now)
            return {Event.ADMIT: preview(self._matcher, scope)} if Event.ADMIT in events else {}
        state.begin_attempt(now)
        for due in state.due(now):
            if due.event not in events:
                state.dismissed(due, now)
                continue
            scope = Scope(self._matcher.rule, due.subject(), self._facts, now)
            result = results[due.event] = preview(self._matcher, scope, state.last_label)
            if result.is_blocked:
                state.ended(due, due.version, now)
            elif result.firing:
                state.finished(due, result.firing, due.version, now)
            else:
                state.dismissed(due, now)
        return results


class _GivenVersion:
    """A version from a file, where a resourceVersion says nothing about the order."""

    def __init__(self, watched: Located, body: Object) -> None:
        self.resource, self.uid, self.version = watched.resource, watched.uid, ""
        self.namespace, self.name = watched.ref.namespace, watched.ref.name
        given = Located(watched.resource, body)
        self.labels, self.annotations = given.labels, given.annotations
        self._body = body

    def body(self) -> Object:
        return self._body
