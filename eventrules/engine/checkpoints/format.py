"""What one engine leaves to the next. These classes are part of the saved state's format."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from eventrules.language.rules.rule import Event
from eventrules.planning.progress import TriggersDone

# Bounded, so that a damaged state fails when it is read and not when it is used.
Count = Annotated[int, Meta(ge=0, le=2**53)]
UnixTime = Annotated[int, Meta(ge=0, le=2**35)]
ClusterVersion = Annotated[str, Meta(pattern=r"^[0-9]{1,20}\Z")]
ObjectPath = Annotated[str, Meta(pattern=r"^([a-z0-9][a-z0-9-]*/)?[^/]+\Z")]


class Mark(Struct, frozen=True, array_like=True):
    """An object with which the rule is behind its checkpoint's version, or ahead of it."""

    path: ObjectPath  # NAMESPACE/NAME, or NAME.
    uid: str  # Its start, which is enough to tell objects of one name apart.
    done: ClusterVersion  # The rule has dealt with the object up to here.
    later: tuple[ClusterVersion, ...] = ()  # Changes that are each owed an UPDATE.
    # "due": it was deleted after the last of these versions. "done": that is finished too.
    deletion: Literal["", "due", "done"] = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.uid

    @property
    def namespace(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """How far an UPDATE or DELETE rule has got with one resource."""

    watch: str  # A digest of what the rule watches.
    versions: dict[str, ClusterVersion]  # By namespace, or "" for all. It has seen all up to there.
    objects: tuple[Mark, ...] = ()
    omitted: Count = 0  # Unfinished events for which `objects` had no room.

    def version_in(self, namespace: str) -> str:
        return self.versions.get(namespace) or self.versions.get("", "")


class SavedWrite(Struct, frozen=True, array_like=True):
    """A firing's own write, which the next leader finds in the server's history."""

    kind: Literal["created", "changed", "removed", "in doubt"]
    resource: str
    path: ObjectPath
    before: str = ""  # A version of the cluster at which the object was as the write found it.
    after: str = ""  # The version that it left.


# A last write that is in doubt, and that takes the object or its mark away if it lands.
Ending = Literal["", "patch", "removal"]


class SavedFiring(Struct, frozen=True, omit_defaults=True):
    """A firing that has begun and not ended."""

    resource: str
    path: ObjectPath
    uid: str
    event: Event
    at: str  # A version of the cluster at which the object can be read, should it be gone.
    done: TriggersDone
    label: str | None = None
    version: str = ""  # That of an UPDATE.
    occasion: str = ""  # The one that it began on, if it has gone on from there.
    writes: tuple[SavedWrite, ...] = ()
    started: UnixTime = 0  # Only if one of those is in doubt.
    ending: Ending = ""
    partial: bool = False  # `writes` lacks some.
    needed: bool = False  # Without this entry it is lost.

    @property
    def is_midway(self) -> bool:
        return self.needed or bool(self.done.ran)


class SavedTicks(Struct, frozen=True, array_like=True):
    """Of a rule with a schedule."""

    owed: UnixTime  # The first tick that any object may still be owed.
    begun: UnixTime = 0  # The last tick that was taken up before its deadline.
    unfinished: tuple[
        str, ...
    ] = ()  # The objects that are owed that one too, by a digest of the uid.
    seen: str = ""  # The version of the cluster up to which the rule has seen its objects.


# The time of the last of some uses of a limit, and their number.
Bucket = tuple[UnixTime, Count]
# By the digest of each value of `limit.by`. Those that matter most come first.
UsedByValue = dict[str, tuple[Bucket, ...]]


class RuleProgress(Struct, frozen=True):
    """Of one rule."""

    checkpoints: tuple[Checkpoint, ...] = ()  # One for each resource.
    used: tuple[Bucket, ...] = ()
    used_by: UsedByValue = {}
    firings: tuple[SavedFiring, ...] = ()
    ticks: SavedTicks | None = None
    marks: tuple[str, ...] = ()  # Digests of the progress marks that may lead to a removal.
    omitted_firings: int = 0
    paused: bool = False  # What its checkpoints have yet to replay came in a pause.
