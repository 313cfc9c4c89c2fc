"""A validated case."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from eventrules.kube.objects import Located, Object
from eventrules.language.problems import Position
from eventrules.language.rules.rule import Event, Rule
from eventrules.offline.saved import SavedObjects
from eventrules.planning.matcher import Matcher
from eventrules.planning.replies import Replies

# The events that rules get when this happens to an object.
TRIED_EVENTS = {
    Event.ADD: (Event.ADD, Event.SYNC),
    Event.UPDATE: (Event.ADD, Event.SYNC, Event.UPDATE),
    Event.SYNC: (Event.SYNC,),
    Event.DELETE: (Event.DELETE,),
    Event.SCHEDULE: (Event.SCHEDULE,),
    Event.ADMIT: (Event.ADMIT,),
    Event.REQUEST: (Event.REQUEST,),
}


class RuleUnderTest(NamedTuple):
    """A rule that a case tries, and on what."""

    matcher: Matcher
    watched: Located | None  # The object or a delivery. None: no tick is due, so there is neither.
    now: datetime  # Where the case gives none, each schedule has its own.


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    position: Position
    rules_under_test: list[RuleUnderTest]  # Those that watch the object, request or tick.
    event: Event
    old_object: Object | None
    cluster: SavedObjects
    objects: list[Object]  # The cluster is made from these, and from all the rules of the file.
    rules: Sequence[Rule]
    replies: Replies
    expected: list[dict[str, Any]]  # As written. Empty: nothing fires.
    involves_secrets: bool
