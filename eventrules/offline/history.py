"""Takes a rule through an object's history with no cluster, on the engine's own memory."""

from collections.abc import Collection
from datetime import datetime

from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Event
from eventrules.offline.preview import Preview, preview, preview_event
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import GivenVersion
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
        self.state.observe(GivenVersion(self._watched, body))

    def delete(self) -> None:
        self.state.leave_watch(None, has_selector=False)

    def play(self, events: Collection[Event]) -> dict[Event, Preview]:
        """Previews what is due of these events, until one is refused or fails."""
        state, matcher, now = self.state, self._matcher, self._now
        if (rule := matcher.rule).watch.at_creation:  # The server remembers nothing.
            scope = Scope(rule, Subject.as_it_is(rule, self._watched, now), self._facts, now)
            return {Event.ADMIT: preview(matcher, scope)} if Event.ADMIT in events else {}
        results: dict[Event, Preview] = {}
        state.begin_attempt(now)
        left = set(events)
        while due := next((each for each in state.due(now) if each.event in left), None):
            left.remove(due.event)
            scope = Scope(rule, due.subject(), self._facts, now)
            result = results[due.event] = preview_event(state, matcher, due, scope)
            if result.is_blocked:
                break
        return results
