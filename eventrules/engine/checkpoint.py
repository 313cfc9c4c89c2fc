"""What one engine leaves to the next. These classes are part of the saved state's format."""

from typing import Annotated

from msgspec import Meta, Struct

# Bounded, so that a damaged state fails when it is read and not when it is used.
Count = Annotated[int, Meta(ge=0, le=2**53)]
UnixTime = Annotated[int, Meta(ge=0, le=2**35)]
ClusterVersion = Annotated[str, Meta(pattern="^[0-9]{1,20}$")]
VersionOrNone = Annotated[str, Meta(pattern="^[0-9]{0,20}$")]


class Mark(Struct, frozen=True, array_like=True):
    """An object with which the rule is behind its checkpoint's version, or ahead of it."""

    path: str  # NAMESPACE/NAME, or NAME.
    uid: str  # Its start, which is enough to tell objects of one name apart.
    done: ClusterVersion  # The rule has dealt with the object as it was at this version.
    last: VersionOrNone = ""  # It was deleted just after this, and that event is unfinished.

    @property
    def namespace(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """How far an UPDATE or DELETE rule has got."""

    watch: str  # A digest of what the rule watches.
    versions: dict[str, ClusterVersion]  # By namespace, or "" for all. It has seen all up to there.
    objects: tuple[Mark, ...] = ()
    omitted: Count = 0  # Unfinished events for which `objects` had no room.


# The time of the last of some uses of a limit, and their number.
Bucket = tuple[UnixTime, Count]


class Handover(Struct, frozen=True):
    """Of one rule."""

    checkpoint: Checkpoint | None = None
    used: tuple[Bucket, ...] = ()
