"""Compares what happened with what a case expects, and words the difference."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

from eventrules.language.values import equal
from eventrules.language.yaml.writer import dump_yaml
from eventrules.offline.cases.actual import ActualAction
from eventrules.offline.cases.schema import NOTHING, OUTCOMES
from eventrules.planning.redaction import REDACTED
from eventrules.planning.triggers.manifests import is_generated_from

REDACTED_EXPECTED = "[redacted, expected value]"
_MESSAGES = ("refused", "failed")

ActionFields = dict[str, Any]


def differences(
    expected: Sequence[ActionFields], actual: Sequence[ActualAction], *, involves_secrets: bool
) -> list[str]:
    """The lines of a diff, with `-` for what was expected. Empty when the case holds."""
    entries = [_normal(entry) for entry in expected]
    if len(entries) == len(actual) and all(map(_holds, entries, actual)):
        return []
    pairs = _paired(entries, actual)
    wanted = [_masked(entry, None, involves_secrets) for entry in entries]
    got = [_summary(action) for action in actual]
    for entry_index, index in pairs.items():
        entry, action = entries[entry_index], actual[index]
        wanted[entry_index] = _masked(entry, action, involves_secrets)
        got[index] = _counterpart(entry, action)
    return _diff(dump_yaml(wanted or NOTHING), dump_yaml(got or NOTHING))


def includes(actual: Any, wanted: Any) -> bool:
    """A map may have more keys, and null means absent. A list has the same length and order."""
    if isinstance(wanted, dict):
        actual = {} if actual is None and wanted else actual  # It drops a map with its last key.
        return isinstance(actual, dict) and all(
            includes(actual.get(key), part) for key, part in wanted.items()
        )
    if isinstance(wanted, list):
        actual = [] if actual is None else actual  # The server drops most empty lists.
        same_length = isinstance(actual, list) and len(actual) == len(wanted)
        return same_length and all(map(includes, actual, wanted))
    return equal(actual, wanted)


def _key(entry: ActionFields) -> str:
    return next(key for key in entry if key in OUTCOMES)


def _normal(entry: ActionFields) -> ActionFields:
    key = _key(entry)
    value = {} if entry[key] is None else entry[key]
    if key == "http" and isinstance(value.get("headers"), dict):
        value = value | {"headers": {name.lower(): v for name, v in value["headers"].items()}}
    normal = {key: value} | {name: entry[name] for name in ("target", "rule") if name in entry}
    if isinstance(entry.get("target"), str):
        normal["target"] = {"name": entry["target"]}
    return normal


def _real(entry: ActionFields, action: ActualAction) -> ActionFields:
    """A message that contains the expected text counts as that text."""
    key = action.key
    if key in _MESSAGES and key in entry and entry[key] in action.real[key]:
        return action.real | {key: entry[key]}
    return _with_stem(entry, action.real)


def _shown(entry: ActionFields, action: ActualAction) -> ActionFields:
    return _real(entry, action) if action.key in _MESSAGES else _with_stem(entry, action.shown)


def _with_stem(entry: ActionFields, got: ActionFields) -> ActionFields:
    """A case cannot know a generated name. It may expect the `generateName` that gave it."""
    key = _key(entry)
    metadata = _part(got.get(key), "metadata")
    stem, name = _part(_part(entry[key], "metadata"), "generateName"), _part(metadata, "name")
    is_named = key in ("create", "apply") and isinstance(stem, str) and isinstance(name, str)
    if not is_named or not is_generated_from(stem, name):
        return got
    return got | {key: got[key] | {"metadata": {"generateName": stem} | metadata}}


def _holds(entry: ActionFields, action: ActualAction) -> bool:
    on_target = "target" in entry or action.usual_target
    return on_target and _key(entry) == action.key and includes(_real(entry, action), entry)


def _paired(entries: Sequence[ActionFields], actual: Sequence[ActualAction]) -> dict[int, int]:
    """Which action each entry seems to mean: one that fits, or else one of its kind."""
    pairs: dict[int, int] = {}
    free = dict(enumerate(actual))
    for fits in (_holds, lambda entry, action: _key(entry) == action.key):
        for number, entry in enumerate(entries):
            found = (index for index, action in free.items() if fits(entry, action))
            if number not in pairs and (index := next(found, None)) is not None:
                pairs[number] = index
                del free[index]
    return pairs


def _summary(action: ActualAction) -> ActionFields:
    entry = {action.key: action.summary}
    if not action.usual_target:
        entry["target"] = action.shown["target"]
    return entry | {"rule": action.shown["rule"]}


def _counterpart(entry: ActionFields, action: ActualAction) -> ActionFields:
    real, shown = _real(entry, action), _shown(entry, action)
    got: ActionFields = _picked(entry, real, shown)
    if "target" not in entry and not action.usual_target:
        got["target"] = shown["target"]
    return got


def _picked(wanted: Any, real: Any, shown: Any) -> Any:
    """The parts of `shown` that `wanted` speaks of."""
    if isinstance(wanted, dict) and isinstance(shown, dict):
        return {
            key: _picked(part, real.get(key), shown.get(key, REDACTED if key in real else None))
            for key, part in wanted.items()
            if key in real or includes(None, part)
        }
    if isinstance(wanted, list) and isinstance(shown, list) and len(shown) == len(real):
        picked = []
        for index, (one, one_shown) in enumerate(zip(real, shown, strict=True)):
            like = [*wanted[index : index + 1], *wanted]
            fitting = [part for part in like if includes(one, part)]
            if not fitting and len(wanted) == len(real):
                fitting = [wanted[index]]
            picked.append(_picked(fitting[0], one, one_shown) if fitting else one_shown)
        return picked
    return wanted if real is None and includes(None, wanted) else shown


def _masked(
    entry: ActionFields, action: ActualAction | None, involves_secrets: bool
) -> ActionFields:
    """What a case expects can give Secret data away as surely as what happened."""
    real, shown = (_real(entry, action), _shown(entry, action)) if action else ({}, {})
    key = _key(entry)
    value, real_value, shown_value = entry[key], real.get(key), shown.get(key)
    if involves_secrets and key != "unchanged":
        value = _hide(value, real_value, shown_value)
    elif key == "http":
        value = value | {
            part: _hide(value[part], _part(real_value, part), _part(shown_value, part))
            for part in ("url", "headers")
            if part in value
        }
    if "target" in entry and real.get("target") != shown.get("target"):
        entry = entry | {"target": _hide(entry["target"], real["target"], shown["target"])}
    return entry | {key: value}


def _hide(wanted: Any, real: Any, shown: Any) -> Any:
    """Keeps only the values that are on show in what happened."""
    if shown == REDACTED:
        return REDACTED if includes(real, wanted) else REDACTED_EXPECTED
    if isinstance(wanted, dict):
        return {k: _hide(part, _part(real, k), _part(shown, k)) for k, part in wanted.items()}
    if isinstance(wanted, list):
        return [_hide(part, _part(real, n), _part(shown, n)) for n, part in enumerate(wanted)]
    return wanted if wanted is None or equal(wanted, shown) else REDACTED_EXPECTED


def _part(whole: Any, step: str | int) -> Any:
    if isinstance(whole, list) and isinstance(step, int):
        return whole[step] if step < len(whole) else None
    return whole.get(step) if isinstance(whole, dict) else None


def _diff(wanted: str, got: str) -> list[str]:
    old, new = (text.removesuffix("...\n").splitlines() for text in (wanted, got))
    lines = []
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            lines += [f"  {line}" for line in old[a:b]]
        else:
            lines += [f"- {line}" for line in old[a:b]] + [f"+ {line}" for line in new[c:d]]
    return lines
