"""A validated rule. Durations are in seconds."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.templates import Template
from eventrules.language.problems import Position
from eventrules.language.selectors import FieldSelector, LabelSelector
from eventrules.language.time.cron import Cron, Ticks
from eventrules.language.time.windows import Hours, Window
from eventrules.language.trees import KeyPath

_RESOURCE = ("watch", "resource")
AS = "as"  # The key beside `http` that names its reply.
DELIVERY_RESOURCE = "controllerrevisions.apps"  # What a rule with no object watches.


class Event(StrEnum):
    ADD = "ADD"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    SYNC = "SYNC"
    SCHEDULE = "SCHEDULE"
    ADMIT = "ADMIT"
    REQUEST = "REQUEST"

    @property
    def is_change(self) -> bool:
        """Whether it is about something that happened, and not about how an object is now."""
        return self is Event.UPDATE or self is Event.DELETE

    @property
    def is_recorded(self) -> bool:
        """In the idempotency label."""
        return self is Event.ADD or self is Event.SCHEDULE or self is Event.REQUEST


@dataclass(frozen=True, slots=True)
class Schedule:
    cron: Cron
    zone: tzinfo
    deadline: float

    def ticks(self, now: datetime) -> Ticks:
        return self.cron.around(now, self.zone)

    def open_tick(self, now: datetime) -> datetime | None:
        """The latest tick, unless its deadline has passed."""
        tick = self.ticks(now).latest
        return tick if now - tick <= timedelta(seconds=self.deadline) else None


class AuthKind(StrEnum):
    NONE = "none"
    TOKEN = "token"
    GITHUB = "github"
    STANDARD = "standard"


@dataclass(frozen=True, slots=True)
class Auth:
    kind: AuthKind
    variable: str = ""  # In the engine's environment. It holds the secret.
    header: str = ""  # Of a token, in lower case. Empty: a bearer token.


@dataclass(frozen=True, slots=True)
class Webhook:
    path: str
    auth: Auth


@dataclass(frozen=True, slots=True)
class Watch:
    resources: tuple[str, ...]
    namespaces: tuple[str, ...] = ()  # Names and patterns. Empty: all.
    events: frozenset[Event] = frozenset({Event.ADD})
    resync: float | None = None
    exclude_namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    schedule: Schedule | None = None  # For each of its objects.
    source: Webhook | Schedule | None = None  # Of its deliveries, if it has no object.

    @property
    def is_delivered(self) -> bool:
        """Whether it has no object, and its events come to the engine as deliveries."""
        return self.source is not None

    @property
    def webhook(self) -> Webhook | None:
        return self.source if isinstance(self.source, Webhook) else None

    @property
    def any_schedule(self) -> Schedule | None:
        """Whether it fires for each object, or once."""
        return self.source if isinstance(self.source, Schedule) else self.schedule

    @property
    def resource(self) -> str:
        """Of a rule that `Rule.per_resource` gave."""
        [only] = self.resources
        return only

    @property
    def has_patterns(self) -> bool:
        return any("*" in each for each in self.namespaces)

    @property
    def namespace_key(self) -> str:
        """The first key that chooses namespaces, if there is one."""
        keys = {
            "namespaces": self.namespaces,
            "excludeNamespaces": self.exclude_namespaces,
            "namespaceSelector": self.namespace_selector,
        }
        return next((key for key, value in keys.items() if value), "")

    @property
    def level_event(self) -> Event:
        """The one that is about how an object is now. ADD, if it has none."""
        return next((each for each in self.events if not each.is_change), Event.ADD)

    @property
    def at_creation(self) -> bool:
        """Whether the API server carries the rule out, and not the engine."""
        return Event.ADMIT in self.events

    @property
    def has_changes(self) -> bool:
        """Whether it has UPDATE or DELETE, which a list alone cannot show."""
        return Event.UPDATE in self.events or Event.DELETE in self.events

    def chooses(self, namespace: str) -> bool:
        """By its name alone."""
        is_included = not self.namespaces or is_among(namespace, self.namespaces)
        return is_included and not is_among(namespace, self.exclude_namespaces)


@dataclass(frozen=True, slots=True)
class OlderThan:
    age: float | Template
    since: Expression | None = None  # None: since creation.


@dataclass(frozen=True, slots=True)
class ComputedWindows:
    """A `during` or `outside` with a placeholder, which each object fills in."""

    key: str
    entries: Template  # A list.
    spelled: tuple[Window, ...]  # Those that stand in the rule, such as a default.


@dataclass(frozen=True, slots=True)
class Filter:
    prefixes: tuple[str, ...] = ()
    labels: LabelSelector | None = None
    fields: FieldSelector | None = None
    when: tuple[Expression, ...] = ()
    older_than: OlderThan | None = None
    created_after: datetime | Literal["start"] | None = None
    terminating: bool = False
    hours: Hours | None = None  # Of the keys with no placeholder. No object matches beyond them.
    computed_windows: tuple[ComputedWindows, ...] = ()

    @property
    def has_windows(self) -> bool:
        return bool(self.hours or self.computed_windows)

    @property
    def expressions(self) -> list[Expression]:
        found = list(self.when)
        if age := self.older_than:
            found += age.age.expressions if isinstance(age.age, Template) else ()
            found += filter(None, [age.since])
        for windows in self.computed_windows:
            found += windows.entries.expressions
        return found


@dataclass(frozen=True, slots=True)
class LogOptions:
    """Which part of a pod's log a `logs` entry reads."""

    names_pod: bool  # Otherwise the lookup's name is the watched object's.
    container: Template | None = None
    previous: Template | None = None
    lines: Template | None = None


@dataclass(frozen=True, slots=True)
class Lookup:
    """A context `get` (it has a name), `list` (it has none) or `logs` (a pod's name, and `log`)."""

    resource: str
    name: Template | None = None
    namespace: Template | None = None  # None: the object's.
    labels: Template | None = None  # A selector string or a map.
    fields: Template | None = None
    watch: bool = False
    namespaces: tuple[str, ...] = ()  # Of a list, in place of `namespace`: names and patterns.
    log: LogOptions | None = None  # If set, it gives text and no object.

    @property
    def verb(self) -> str:
        return "list" if self.name is None else "get"

    @property
    def templates(self) -> dict[str, Template]:
        """By key."""
        parts = {key: getattr(self, key) for key in ("name", "namespace", "labels", "fields")}
        if self.log:
            parts |= {key: getattr(self.log, key) for key in ("container", "previous", "lines")}
        return {key: part for key, part in parts.items() if part}

    @property
    def expressions(self) -> list[Expression]:
        return [each for template in self.templates.values() for each in template.expressions]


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
    replies_read: frozenset[str] = frozenset()  # The names of those that its expressions use.

    @property
    def reply_name(self) -> str:
        """By which later triggers read its reply. Empty if they cannot."""
        return str(self.options.get(AS, ""))

    @property
    def target_source(self) -> str:
        return str(self.target or "object")

    @property
    def targets_watched(self) -> bool:
        return self.target_source == "object"

    @property
    def subresource(self) -> str:
        return str(self.options.get("subresource", ""))


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    attempts: int = 5
    delay: float = 0.2
    max_delay: float = 30.0
    # How long a transient failure of UPDATE or DELETE is tried. 0 if the rule sets `attempts`.
    change_seconds: float = 3600.0


@dataclass(frozen=True, slots=True)
class Limit:
    count: int
    per: float
    by: Expression | None = None
    drops: bool = False  # `overflow: drop`.


@dataclass(frozen=True, slots=True)
class Use:
    """Which rule of which file a `use` brought in."""

    file: Path
    index: int
    position: Position  # Of the `use`.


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
    retry: RetryPolicy = RetryPolicy()
    limit: Limit | None = None
    debounce: float | None = None
    # The data that the rule was read from, with its parameters filled in.
    source: Mapping[str, Any] = field(default_factory=dict, compare=False)
    left_out: tuple[KeyPath, ...] = field(default=(), compare=False)  # By an empty parameter.
    use: Use | None = field(default=None, compare=False)
    # Of `source`. Comments, layout and the order of keys do not count.
    digest: str = field(default="", compare=False)
    # By key path, such as ("triggers", 0, "patch"). The empty path is the rule itself.
    positions: Mapping[KeyPath, Position] = field(default_factory=dict, compare=False)

    def acts_like(self, other: "Rule") -> bool:
        return replace(self, description=other.description) == other

    def per_resource(self) -> list["Rule"]:
        """The rule as it applies to each of its resources."""
        if len(self.watch.resources) == 1:
            return [self]
        shared: Any = self.positions  # A ChainMap writes only to its first map.
        return [
            replace(
                self,
                watch=replace(self.watch, resources=(resource,)),
                positions=ChainMap({_RESOURCE: self.position(*_RESOURCE, index)}, shared),
            )
            for index, resource in enumerate(self.watch.resources)
        ]

    @property
    def reply_names(self) -> set[str]:
        return {each.reply_name for each in self.triggers} - {""}

    def entries_used_by(
        self, expressions: Iterable[Expression], *, through_lookups: bool = True
    ) -> dict[str, Lookup | Template]:
        return entries_used(self.context, expressions, through_lookups=through_lookups)

    @property
    def decides_on_lookups(self) -> bool:
        """Whether a write to another object can decide if the rule fires."""
        others = filter(None, (self.once_per, *(each.that for each in self.checks)))
        deciding = (*self.filter.expressions, *others)
        entries = self.entries_used_by(deciding).values()
        reads_objects = any(isinstance(each, Lookup) and not each.log for each in entries)
        return bool(self.watch.namespace_selector) or reads_objects

    def position(self, *path: str | int) -> Position:
        """Where this key was written, or else the nearest key that holds it."""
        while path and path not in self.positions:
            path = path[:-1]
        return self.positions.get(path, Position(self.name))


def logs_among(entries: Mapping[str, Lookup | Template]) -> list[str]:
    """The names of the `logs` entries."""
    return [name for name, entry in entries.items() if isinstance(entry, Lookup) and entry.log]


def entries_used(
    context: Mapping[str, Lookup | Template],
    expressions: Iterable[Expression],
    *,
    through_lookups: bool,
) -> dict[str, Lookup | Template]:
    """The context entries that they read, directly or by way of others. The last goes first."""
    names = {name for each in expressions for name in each.names}
    used = {}
    for name, entry in reversed(list(context.items())):  # Each uses only those above it.
        if name in names:
            used[name] = entry
            if through_lookups or isinstance(entry, Template):
                names.update(*(each.names for each in entry.expressions))
    return used


@lru_cache(maxsize=4096)  # Each event asks.
def is_among(namespace: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(namespace, pattern) for pattern in patterns)
