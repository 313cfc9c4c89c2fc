"""What one engine leaves to the next. These classes are part of the saved state's format."""

from msgspec import Struct


class Mark(Struct, frozen=True, array_like=True):
    """An object with which the rule is behind its checkpoint's version, or ahead of it."""

    path: str  # NAMESPACE/NAME, or NAME.
    uid: str  # Its start, which is enough to tell objects of one name apart.
    done: str  # The rule has dealt with the object as it was at this version of the cluster.
    last: str = ""  # It was deleted just after this version, and the rule has yet to finish that.

    @property
    def namespace(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """How far an UPDATE or DELETE rule has got."""

    watch: str  # A digest of what the rule watches.
    versions: dict[str, str]  # By namespace, or "" for all. It has seen every change up to there.
    objects: tuple[Mark, ...] = ()
    omitted: int = 0  # Unfinished events for which `objects` had no room.


# The time of the last of some uses of a limit, in seconds since 1970, and their number.
Bucket = tuple[int, int]


class Handover(Struct, frozen=True):
    """Of one rule."""

    checkpoint: Checkpoint | None = None
    used: tuple[Bucket, ...] = ()
