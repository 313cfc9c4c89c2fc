"""Keeps Secret data out of whatever is shown.

Searching output for the data would miss it once an expression has decoded, cut or joined it. So
whatever is shown is computed twice, once from the real Secrets and once from decoys, and every
part in which the two differ is hidden.

Tools keep copies of the data in annotations, under any name, in any encoding, and after the data
has changed. No search finds those, so an annotation is secret unless it reads as plain words.
"""

import re
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from eventrules.kube.diff import value_at
from eventrules.kube.objects import Object, Resource
from eventrules.language.trees import FieldPath

REDACTED = "[redacted]"
REDACTED_OLD = "[redacted, old value]"
DECOY = "ZGVjb3ktZm9yLWEtc2VjcmV0LXZhbHVl"  # Valid base64, so that it decodes like real data.

# Without the quotes, braces, colons and equals signs that documents, URLs and base64 have.
_BETWEEN_WORDS = re.compile(r"[ ,._/@*'()-]+")
_TIME_OF_DAY = re.compile(r"[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?")
_SMALL = r"[^\W\dA-Z]"  # A small letter, or any letter outside ASCII.
# Keys, hashes and encodings are longer than these, or mix their cases.
_CAPITALISED = rf"[A-Z]{_SMALL}{{2,}}|If|In|No|On"  # As in IfNotPresent.
_WORD = re.compile(
    rf"[a-z0-9]{{,15}}|[A-Z0-9]{{,15}}|(?=.{{,30}}$){_SMALL}*({_CAPITALISED})*[A-Z]{{,3}}"
)
_NAMES_A_CREDENTIAL = re.compile(
    r"(passw(or)?d|passphrase|token|secret|credentials?|(api|access|secret|private).?key)$",
    re.IGNORECASE,
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)  # Many tokens are.
_NAME = re.compile(r"[a-z.-]*")
_SHORTEST_SOUGHT = 6  # Shorter data, such as the user `app`, is part of too many other words.
_VARIABLES = ("env", "envVars", "extraEnv", "extraEnvVars", "httpHeaders")
_ARGUMENTS = frozenset({"command", "args", "extraArgs"})

_Parts = dict[FieldPath, Any]


def is_secret(resource: Resource) -> bool:
    return resource.plural == "secrets" and not resource.group


def decoy(secret: Object) -> Object:
    return _replaced(secret, dict.fromkeys(_secret_parts(secret), DECOY))


def masked(secret: Object) -> Object:
    return _replaced(secret, dict.fromkeys(_secret_parts(secret), REDACTED))


def masked_change(before: Object | None, after: Object) -> tuple[Object | None, Object]:
    """Both sides of a diff, with a mark on each hidden value that changes.

    An annotation that the change writes is left for `redact_change`, which knows its source.
    """
    old = before or {}
    data = [*_data(old).values(), *_data(after).values()]
    was_secret = _data(old) | _opaque_annotations(old) | _copies(old, data)
    newer = {path: value_at(after, path) for path in was_secret}
    changed = {path for path, value in was_secret.items() if newer[path] not in (None, value)}
    kept = {path: value for path, value in newer.items() if value and path not in changed}
    marks = {path: REDACTED_OLD if path in changed else REDACTED for path in was_secret}
    hidden = dict.fromkeys(_data(after) | kept | _copies(after, data), REDACTED)
    return before and _replaced(before, marks), _replaced(after, hidden)


def secret_paths(secret: Object) -> list[FieldPath]:
    return list(_secret_parts(secret))


def may_be_credential(key: str, text: str) -> bool:
    """For text of which nothing is known but its key."""
    return not _reads_as_words(text) or bool(_NAMES_A_CREDENTIAL.search(key))


def is_given_to_a_process(names: FieldPath) -> bool:
    """By name, so that it holds in custom resources too. Some have a map for `env`."""
    parent, name = ("", *names)[-2:]
    if parent in ("labels", "annotations", "matchLabels", "nodeSelector"):
        return False
    return (parent in _VARIABLES and name != "name") or not _ARGUMENTS.isdisjoint(names)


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


def _secret_parts(secret: Object) -> _Parts:
    data = _data(secret)
    return data | _opaque_annotations(secret) | _copies(secret, list(data.values()))


def _data(secret: Object) -> _Parts:
    return _entries(secret, "data") | _entries(secret, "stringData")


def _opaque_annotations(secret: Object) -> _Parts:
    annotations = _entries(secret, "metadata", "annotations")
    return {path: value for path, value in annotations.items() if not _reads_as_words(str(value))}


def _reads_as_words(text: str) -> bool:
    words = _BETWEEN_WORDS.split(_TIME_OF_DAY.sub(" ", text))
    return all(map(_WORD.fullmatch, words)) and not _UUID.search(text)


def _copies(secret: Object, data: list[Any]) -> _Parts:
    """The annotations and labels that hold one of these values, or are part of one."""
    labels = _entries(secret, "metadata", "labels")
    # The label `app: postgres` is no copy of the user `postgres`.
    suspects = {path: value for path, value in labels.items() if not _NAME.fullmatch(str(value))}
    suspects |= _entries(secret, "metadata", "annotations")
    forms = [form for value in data for form in _forms(str(value)) if form] if suspects else []
    return {
        path: value
        for path, value in suspects.items()
        if _holds_any(str(value), forms) or _is_part_of_any(str(value), forms)
    }


def _is_part_of_any(text: str, forms: list[str]) -> bool:
    """As a password is of a URL. A plain name, such as the host's, may be."""
    if len(text) < _SHORTEST_SOUGHT or _NAME.fullmatch(text):
        return False
    return any(text in form for form in forms)


def _holds_any(text: str, forms: list[str]) -> bool:
    return any(form in text if len(form) >= _SHORTEST_SOUGHT else form == text for form in forms)


def _forms(value: str) -> Iterator[str]:
    yield value.rstrip("=")
    with suppress(ValueError):
        yield b64decode(value).decode().strip()


def _entries(secret: Object, *path: str) -> _Parts:
    """What should be a map and is none counts as one entry."""
    values = value_at(secret, path)
    if isinstance(values, dict):
        return {(*path, key): value for key, value in values.items()}
    return {} if values is None else {path: values}


def _replaced(tree: Object, values: Mapping[FieldPath, str]) -> Object:
    inner: dict[str, dict[FieldPath, str]] = {}
    for path, value in values.items():
        inner.setdefault(path[0], {})[path[1:]] = value
    return tree | {
        key: below[()] if () in below else _replaced(tree[key], below)
        for key, below in inner.items()
    }
