"""The idempotency label, and what counts as a change to an object.

The label is stored data. Changing any of this would fire every rule again after an upgrade.

    u<12 hex digits>            From the object's uid.
    u…-<16 hex digits>-<count>  With `oncePer`: from the uid and that value, and how many firings
                                there were. A count of 0 is left out, which is also format 1.
    u…-t<Unix time>             With a schedule: the tick.

On pods and nodes the label is `true`, and an annotation of the same name holds that text. A label
of their own would give each pod a Cilium identity, and keep the autoscaler from balancing node
groups. Format 1 had the text in the label there too.
"""

import re
from collections.abc import Container, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, Protocol

from eventrules.kube.json import as_map
from eventrules.kube.objects import Located, Object
from eventrules.language.text import digest

LABEL_PREFIX = "done.eventrules.io/"
MARK_PREFIX = "begun.eventrules.io/"  # See `marks.py`.
IN_ANNOTATION = "true"
_ANNOTATED_RESOURCES = ("pods", "nodes")
_TICK = re.compile(r"-t([0-9]{1,12})\Z")
_COUNTED = re.compile(r"([^-]+-[^-]+)-([0-9]{1,18})")
_NO_VALUE = "none"  # In place of the hash of a `oncePer` value, and equal to none.
# A tick further ahead came from a clock that was wrong, and must not silence the rule until then.
MOST_CLOCK_SKEW = timedelta(hours=1)
_BOOKKEEPING = ("resourceVersion", "managedFields")

# The `labels` and `annotations` that store a label or a mark. None removes the key.
Record = Mapping[str, Mapping[str, str | None]]


class Labelled(Protocol):
    @property
    def uid(self) -> str: ...

    @property
    def labels(self) -> Mapping[str, str]: ...

    @property
    def annotations(self) -> Mapping[str, str]: ...


def label_key(rule_name: str) -> str:
    return LABEL_PREFIX + rule_name


def mark_key(rule_name: str) -> str:
    return MARK_PREFIX + rule_name


@lru_cache(maxsize=1024)  # A firing asks, and so does each event that follows it.
def label_for(uid: str) -> str:
    return f"u{digest(uid)[:12]}"


def label_for_value(uid: str, once_per: Any) -> str:
    return f"{label_for(uid)}-{digest([uid, once_per])[:16]}"


def label_for_tick(uid: str, tick: datetime) -> str:
    return f"{label_for(uid)}-t{int(tick.timestamp())}"


def tick_of(label: str | None) -> datetime | None:
    found = _TICK.search(label or "")
    return datetime.fromtimestamp(min(int(found[1]), 2**35), UTC) if found else None


def covers_tick(label: str, tick: datetime, now: datetime) -> bool:
    """Whether it records this tick, or a later one that a leader with a faster clock fired."""
    recorded = tick_of(label)
    return recorded is not None and tick <= recorded <= now + MOST_CLOCK_SKEW


def is_label_of(uid: str, label: object) -> bool:
    """False for a label that came with a copy or a restored backup of another object."""
    return isinstance(label, str) and label.partition("-")[0] == label_for(uid)


def has_value(label: str) -> bool:
    return "-" in label


# Counting the firings of `oncePer`.


def count_of(label: str | None) -> int:
    found = _COUNTED.fullmatch(label or "")
    return int(found[2]) if found else 0


def with_count(label: str, count: int) -> str:
    found = _COUNTED.fullmatch(label)
    uncounted = found[1] if found else label
    return f"{uncounted}-{count}" if count else uncounted


def occasion_of(label: str) -> str:
    """What names and keys are made from. The first firing may be one that format 1 began."""
    return label if count_of(label) > 1 else with_count(label, 0)


def interrupted(label: str) -> str:
    """What is remembered when this firing stops midway: no value, and the count before it."""
    return with_count(f"{label.partition('-')[0]}-{_NO_VALUE}", max(count_of(label) - 1, 0))


def is_interrupted(label: str | None) -> bool:
    return label is not None and with_count(label, 0).endswith(f"-{_NO_VALUE}")


# Where the label is stored.


def read_label(key: str, holder: Labelled) -> str | None:
    """The object's own label, in either format."""
    label = holder.labels.get(key)
    if label == IN_ANNOTATION:
        label = holder.annotations.get(key)
    return label if is_label_of(holder.uid, label) else None


def record_of(key: str, label: str, holder: Located) -> Record:
    if str(holder.resource) in _ANNOTATED_RESOURCES:
        return {"labels": {key: IN_ANNOTATION}, "annotations": {key: label}}
    return {"labels": {key: label}}


def without_records(body: Object, keep: Container[str] = ()) -> Object:
    """The object as it was before any rule labelled it, apart from the keys to `keep`."""
    return _without(body, (LABEL_PREFIX, MARK_PREFIX), keep)


def without_marks(body: Object) -> Object:
    return _without(body, (MARK_PREFIX,), ())


def _without(body: Object, prefixes: tuple[str, ...], keep: Container[str]) -> Object:
    metadata = dict(body["metadata"])
    for part in ("labels", "annotations"):
        entries = as_map(metadata.get(part))
        if dropped := {key for key in entries if key.startswith(prefixes) and key not in keep}:
            metadata[part] = {key: value for key, value in entries.items() if key not in dropped}
            if not metadata[part]:
                del metadata[part]
    return {**body, "metadata": metadata}


def fingerprint(body: Object) -> str:
    """Equal for versions that differ only in our labels and marks, version or managed fields."""
    fields = without_records(body)["metadata"].items()
    metadata = {key: value for key, value in fields if value != {} and key not in _BOOKKEEPING}
    return digest({**body, "metadata": metadata})
