"""What a trigger wants done, the errors that keep it from saying so, and the report afterwards."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

import msgspec

from eventrules.errors import EventrulesError
from eventrules.kube.changes import Change
from eventrules.kube.objects import Located, Object, Ref, Resource
from eventrules.language.rules.rule import Event
from eventrules.language.rules.variables import FromEnv

P = ParamSpec("P")
T = TypeVar("T")

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
STRICT: Mapping[str, str] = {"fieldValidation": "Strict"}
# JSON may hold these as they are, but YAML refuses them or takes them for line breaks.
_UNSAFE_IN_YAML = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

PATCHES = ("patch", "jsonPatch")  # The triggers whose changes are recorded, and can be undone.
# What a report names in place of a trigger, when something else is its cause.
FILTER = "filter"
CHECK = "check"
LABEL = "label"
OWNERSHIP = "ownership"


@dataclass(frozen=True, slots=True)
class ApiWrite:
    """A request that changes something on the API server."""

    method: str
    resource: Resource
    namespace: str
    name: str  # Empty to create.
    body: Any
    content_type: str = "application/json"
    subresource: str = ""
    params: Mapping[str, str] = field(default_factory=lambda: STRICT)
    tied_to: Located | None = None  # The write is meant only for this version of this object.

    @classmethod
    def tied(cls, method: str, target: Located, body: Any, **options: Any) -> "ApiWrite":
        """A write of this version of an object."""
        place = target.resource, target.ref.namespace, target.ref.name
        return cls(method, *place, body, tied_to=target, **options)

    @property
    def ref(self) -> Ref:
        name = self.name or self.body["metadata"]["name"]
        return Ref(self.resource.api_version, self.resource.kind, self.namespace, name)

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace, self.name, self.subresource)

    @property
    def payload(self) -> bytes:
        """The body as JSON, which for an apply must also read the same as YAML."""
        data = msgspec.json.encode(self.body)
        if self.content_type != APPLY_PATCH:
            return data
        return _UNSAFE_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()


class BodyWithVariables(NamedTuple):
    """A body that holds a FromEnv, so it is encoded only as it is sent."""

    value: Any
    content_type: str


@dataclass(frozen=True, slots=True)
class HttpCall:
    """A request to an endpoint outside the cluster."""

    method: str
    url: str | FromEnv
    headers: Mapping[str, str | FromEnv]
    body: bytes | BodyWithVariables | None
    timeout: float
    wants_reply: bool = False


@dataclass(frozen=True, slots=True)
class LogLine:
    text: str


@dataclass(frozen=True, slots=True)
class Action:
    """What one step would do, with the object before and after it."""

    target: Ref
    effect: ApiWrite | HttpCall | LogLine | None  # None: there is nothing to change.
    before: Object | None = None
    after: Object | None = None
    note: str = ""  # Says what a diff cannot. Free of Secret data and credentials.
    carries_label: bool = False
    schema: Object | None = field(default=None, compare=False)  # Of a patched custom resource.

    @property
    def tied_to(self) -> Located | None:
        return self.effect.tied_to if isinstance(self.effect, ApiWrite) else None


class Outcome(StrEnum):
    DONE = "done"
    DRY_RUN = "dry-run"
    UNCHANGED = "unchanged"
    DROPPED = "dropped"  # The rule's limit had no room, and it has `overflow: drop`.
    REFUSED = "refused"
    FAILED = "failed"


class ServerVerdict(StrEnum):
    """What `--server-dry-run` has learnt of a write."""

    ACCEPTED = "accepted"
    REFUSED = "refused"
    UNKNOWN = "unknown"  # It was not sent, or the answer says nothing about the rule.


@dataclass(frozen=True, slots=True)
class Report:
    """One outcome, fit to be shown: it holds no Secret data and no credentials."""

    rule: str
    trigger: str
    target: Ref
    outcome: Outcome
    message: str = ""
    before: Object | None = None  # These two are set in previews alone.
    after: Object | None = None
    event: Event | None = None
    uid: str = ""  # The target's, if it has one and that is known.
    version: str = ""  # The `resourceVersion` that a write left.
    subresource: str = ""  # These two are set for a patch that changes something.
    changes: tuple[Change, ...] | None = None
    server: ServerVerdict | None = None


class PlanError(EventrulesError):
    """The rule asks for something impossible or forbidden. The text quotes no object's data."""


class TargetError(PlanError):
    """It is about the object that a step would write, which may not be the watched one."""

    def __init__(self, message: str, target: Ref) -> None:
        super().__init__(message)
        self.target = target


def refusing_deep_nesting(plan: Callable[P, T]) -> Callable[P, T]:
    """A custom resource may be nested far deeper than Python can recurse."""

    @wraps(plan)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return plan(*args, **kwargs)
        except RecursionError:
            raise PlanError("the object is nested too deeply") from None

    return guarded
