"""The idempotency label, and what counts as a change to an object.

The label is stored data. Its value is `u<12 hex digits>` from the object's uid, followed for a
rule with `oncePer` by `-<16 hex digits>` from the uid and that value. Changing either would fire
every rule again after an upgrade.
"""

from functools import lru_cache
from typing import Any

from eventrules.language.text import digest
from eventrules.planning.objects import Object

LABEL_PREFIX = "done.eventrules.io/"
_BOOKKEEPING = ("resourceVersion", "managedFields", "labels")


def label_key(rule_name: str) -> str:
    return LABEL_PREFIX + rule_name


@lru_cache(maxsize=1024)  # A firing asks, and so does each event that follows it.
def label_for(uid: str) -> str:
    return f"u{digest(uid)[:12]}"


def label_for_value(uid: str, once_per: Any) -> str:
    return f"{label_for(uid)}-{digest([uid, once_per])[:16]}"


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
