"""A validated rule. Durations are in seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.templates import Template
from eventrules.language.problems import Position
from eventrules.language.selectors import FieldSelector, LabelSelector


class Event(StrEnum):
    ADD = "ADD"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    SYNC = "SYNC"


@dataclass(frozen=True, slots=True)
class Watch:
    resource: str
    namespaces: tuple[str, ...] = ()  # Empty: all.
    events: frozenset[Event] = frozenset({Event.ADD})
    resync: float | None = None

    @property
    def has_changes(self) -> bool:
        """Whether it has UPDATE or DELETE, which a list alone cannot show."""
        return Event.UPDATE in self.events or Event.DELETE in self.events


@dataclass(frozen=True, slots=True)
class OlderThan:
    age: float
    since: Expression | None = None  # None: since creation.


@dataclass(frozen=True, slots=True)
class Filter:
    prefixes: tuple[str, ...] = ()
    labels: LabelSelector | None = None
    fields: FieldSelector | None = None
    when: tuple[Expression, ...] = ()
    older_than: OlderThan | None = None
    created_after: datetime | Literal["start"] | None = None
    terminating: bool = False


@dataclass(frozen=True, slots=True)
class Lookup:
    """A context `get` (it has a name) or `list` (it has none)."""

    resource: str
    name: Template | None = None
    namespace: Template | None = None  # None: the object's.
    labels: Template | None = None  # A selector string or a map.
    fields: Template | None = None


@dataclass(frozen=True, slots=True)
class Check:
    that: Expression
    message: Template


@dataclass(frozen=True, slots=True)
class Trigger:
    kind: str
    body: Template
    options: Mapping[str, Any] = field(default_factory=dict)  # Literal keys such as `force`.
    for_each: Expression | None = None
    when: tuple[Expression, ...] = ()
    target: Expression | None = None
    owned: bool = False


@dataclass(frozen=True, slots=True)
class Retry:
    attempts: int = 5
    delay: float = 0.2
    max_delay: float = 30.0
    # How long a transient failure of UPDATE or DELETE is tried. 0 if the rule sets `attempts`.
    patience: float = 3600.0


@dataclass(frozen=True, slots=True)
class Limit:
    count: int
    per: float


@dataclass(frozen=True, slots=True)
class Rule:
    """Two rules are equal when they say the same, wherever they were written."""

    name: str
    watch: Watch
    triggers: tuple[Trigger, ...]
    description: str = ""
    dry_run: bool = False
    allow_namespaces: tuple[str, ...] = ()
    filter: Filter = Filter()
    once_per: Expression | None = None
    skip_first: bool = False
    label: bool = True
    context: Mapping[str, Lookup | Template] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    retry: Retry = Retry()
    limit: Limit | None = None
    # Of the data that the rule was read from. Comments, layout and the order of keys do not count.
    digest: str = field(default="", compare=False)
    # By key path, such as ("triggers", 0, "patch"). The empty path is the rule itself.
    positions: Mapping[tuple[str | int, ...], Position] = field(default_factory=dict, compare=False)

    def acts_like(self, other: "Rule") -> bool:
        return replace(self, description=other.description) == other

    def position(self, *path: str | int) -> Position:
        """Where this key was written, or else the nearest key that holds it."""
        while path and path not in self.positions:
            path = path[:-1]
        return self.positions.get(path, Position(self.name))
