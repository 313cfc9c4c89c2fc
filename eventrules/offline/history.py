"""Takes a rule through an object's history with no cluster, on the engine's own memory."""

from datetime import datetime

from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Event
from eventrules.offline.preview import Preview, preview, preview_event
from eventrules.planning.events.state import ObjectState
from eventrules.planning.events.versions import GivenVersion
from eventrules.planning.matcher import Matcher
from eventrules.planning.queries import Facts
from eventrules.planning.replies import Replies
from eventrules.planning.scope import Scope, Subject


class History:
    """What one rule remembers of one object, as versions are given and events are played."""

    def __init__(self, matcher: Matcher, watched: Located, now: datetime) -> None:
        self.state = ObjectState(matcher, watched.uid, watched.ref.namespace)
        self._matcher = matcher
        self._watched = watched
        self._now = now

    def change_to(self, body: Object) -> None:
        self.state.observe(GivenVersion(self._watched, body))

    def delete(self) -> None:
        self.state.leave_watch(None, has_selector=False)

    def play(self, event: Event, facts: Facts, replies: Replies | None = None) -> Preview | None:
        """Previews the event. Returns None if it is not due."""
        state, matcher, now = self.state, self._matcher, self._now
        if (rule := matcher.rule).watch.at_creation:  # The server remembers nothing.
            scope = Scope(rule, Subject.as_it_is(rule, self._watched, now), facts, now)
            return preview(matcher, scope) if event is Event.ADMIT else None
        state.begin_attempt(now)
        if due := next((each for each in state.due(now) if each.event is event), None):
            scope = Scope(rule, due.subject(), facts, now)
            return preview_event(state, matcher, due, scope, replies)
        return None
