"""The idempotency label, and what counts as a change to an object.

The label is stored data. Its value is `u<12 hex digits>` from the object's uid, followed for a
rule with `oncePer` by `-<16 hex digits>` from the uid and that value, and for one with a schedule
by `-t<the tick in Unix time>`. Changing any of them would fire every rule again after an upgrade.
"""

import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from eventrules.language.text import digest
from eventrules.planning.objects import Object

LABEL_PREFIX = "done.eventrules.io/"
_TICK = re.compile(r"-t([0-9]{1,12})\Z")
# A tick further ahead came from a clock that was wrong, and must not silence the rule until then.
_MOST_CLOCK_SKEW = timedelta(hours=1)
_BOOKKEEPING = ("resourceVersion", "managedFields", "labels")


def label_key(rule_name: str) -> str:
    return LABEL_PREFIX + rule_name


@lru_cache(maxsize=1024)  # A firing asks, and so does each event that follows it.
def label_for(uid: str) -> str:
    return f"u{digest(uid)[:12]}"


def label_for_value(uid: str, once_per: Any) -> str:
    return f"{label_for(uid)}-{digest([uid, once_per])[:16]}"


def label_for_tick(uid: str, tick: datetime) -> str:
    return f"{label_for(uid)}-t{int(tick.timestamp())}"


def covers_tick(label: str, tick: datetime, now: datetime) -> bool:
    """Whether it records this tick, or a later one that a leader with a faster clock fired."""
    found = _TICK.search(label)
    latest = now + _MOST_CLOCK_SKEW
    return found is not None and tick.timestamp() <= int(found[1]) <= latest.timestamp()


def is_label_of(uid: str, label: object) -> bool:
    """False for a label that came with a copy or a restored backup of another object."""
    return isinstance(label, str) and label.partition("-")[0] == label_for(uid)


def has_value(label: str) -> bool:
    return "-" in label


def fingerprint(body: Object) -> str:
    """Equal for versions that differ only in idempotency labels, version or managed fields."""
    metadata = {key: value for key, value in body["metadata"].items() if key not in _BOOKKEEPING}
    labels = body["metadata"].get("labels") or {}
    metadata["labels"] = {k: v for k, v in labels.items() if not k.startswith(LABEL_PREFIX)}
    return digest({**body, "metadata": metadata})
