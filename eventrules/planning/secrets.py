"""Keeps Secret data out of whatever is shown.

Searching output for the data would miss it once an expression has decoded, cut or joined it. So
whatever is shown is computed twice, once from the real Secrets and once from decoys, and every
part in which the two differ is hidden.
"""

from collections.abc import Callable
from typing import Any

from eventrules.planning.objects import Object
from eventrules.planning.resources import Resource

REDACTED = "[redacted]"
REDACTED_OLD = "[redacted, old value]"
_DECOY = "ZGVjb3ktZm9yLWEtc2VjcmV0LXZhbHVl"  # Valid base64, so that it decodes like real data.
# Annotations in which tools keep a copy of the data.
_COPIES = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "kapp.k14s.io/original",
    "openshift.io/token-secret.value",
)


def is_secret(resource: Resource) -> bool:
    return resource.plural == "secrets" and not resource.group


def decoy(secret: Object) -> Object:
    return _replace_data(secret, lambda _path, _value: _DECOY)


def masked(secret: Object, successor: Object | None = None) -> Object:
    """The Secret without its data. A value that `successor` changes is marked, for diffs."""
    newer = _data(successor) if successor else {}
    return _replace_data(
        secret, lambda path, value: REDACTED if newer.get(path, value) == value else REDACTED_OLD
    )


def redact(real: Any, from_decoys: Any) -> Any:
    """`real`, with the parts hidden that depend on Secret data."""
    return redact_change(None, real, from_decoys)[1]


def redact_change(before: Any, after: Any, from_decoys: Any) -> tuple[Any, Any]:
    """Hides the parts of `after` that depend on Secret data, and what they replace in `before`."""
    if after in (None, from_decoys, REDACTED_OLD):
        return before, after
    if (
        isinstance(after, dict)
        and isinstance(from_decoys, dict)
        and after.keys() <= from_decoys.keys()
    ):
        old = before if isinstance(before, dict) else {}
        pairs = {key: redact_change(old.get(key), after[key], from_decoys[key]) for key in after}
        if isinstance(before, dict):
            before = {key: pairs[key][0] if key in pairs else value for key, value in old.items()}
        return before, {key: pair[1] for key, pair in pairs.items()}
    if isinstance(after, list) and isinstance(from_decoys, list) and len(after) == len(from_decoys):
        olds = before if isinstance(before, list) else []
        padded = [*olds, *[None] * len(after)]
        rows = [redact_change(*row) for row in zip(padded, after, from_decoys, strict=False)]
        if isinstance(before, list):
            before = [row[0] for row in rows[: len(olds)]] + olds[len(rows) :]
        return before, [row[1] for row in rows]
    if before is None:
        return None, REDACTED
    return REDACTED if before == after else REDACTED_OLD, REDACTED


def _data(secret: Object) -> dict[tuple[str, str], Any]:
    found: dict[tuple[str, str], Any] = {}
    _replace_data(secret, found.setdefault)
    return found


def _replace_data(secret: Object, replace: Callable[[tuple[str, str], Any], Any]) -> Object:
    copy = dict(secret)
    for field in ("data", "stringData"):
        values = secret.get(field)
        if isinstance(values, dict):
            copy[field] = {key: replace((field, key), value) for key, value in values.items()}
        elif values is not None:
            copy[field] = replace((field, ""), values)
    metadata = secret.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    if isinstance(annotations, dict) and (keys := [key for key in _COPIES if key in annotations]):
        hidden = {key: replace(("annotations", key), annotations[key]) for key in keys}
        copy["metadata"] = {**secret["metadata"], "annotations": {**annotations, **hidden}}
    return copy
