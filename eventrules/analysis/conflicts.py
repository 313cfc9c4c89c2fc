"""Two uses of one file that would fight over the same objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import combinations, product
from types import NoneType
from typing import Any

from eventrules.analysis.guesses import resolve_offline
from eventrules.language.expressions.expression import Expression
from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Filter, Rule, Schedule, Trigger, Use, Watch, Webhook
from eventrules.language.selectors import FieldSelector, LabelSelector, Operator
from eventrules.language.text import printable
from eventrules.language.time.windows import Hours
from eventrules.language.trees import FieldPath, path_text
from eventrules.planning.queries import FindResource
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach

_ENTRY_KEYS = ("name", "key", "type", "mountPath")  # Entries that differ in one are not the same.
_START = datetime(2030, 1, 7, tzinfo=UTC)  # Of any week.
_APART = "keep them apart, with a parameter for their"
_WHAT_IS_SHARED: dict[type, tuple[str, str]] = {  # By the type of `Watch.source`.
    NoneType: ("select the same objects", f"{_APART} opt-in value or their namespaces"),
    Schedule: ("have the same ticks", f"{_APART} schedule or for what they write"),
    Webhook: ("take the same requests", f"{_APART} path or for what they write"),
}


def conflicts(rules: Sequence[Rule]) -> list[Problem]:
    """One for each use that has a conflict with an earlier one."""
    versions: dict[object, list[tuple[Use, Rule]]] = defaultdict(list)
    for rule in rules:
        if rule.use and not rule.dry_run:
            versions[rule.use.file, rule.use.index].append((rule.use, rule))
    found = {}
    for (first, a), (second, b) in (p for each in versions.values() for p in combinations(each, 2)):
        shared = second.position not in found and next(_shared_writes(a, b), None)
        if shared and _may_select_the_same(a, b):
            same, fix = _WHAT_IS_SHARED[type(a.watch.source)]
            cause = (
                f"this use would fight with the one at {first.position}:"
                f" `{a.name}` and `{b.name}` {same}, and both {shared}"
            )
            found[second.position] = Problem(second.position, printable(cause), fix)
    return list(found.values())


def _may_select_the_same(a: Rule, b: Rule) -> bool:
    return (
        (a.watch.schedule, a.watch.source) == (b.watch.schedule, b.watch.source)
        and _filters_overlap(a.filter, b.filter)
        and _namespaces_overlap(a.watch, b.watch)
        and _hours_overlap(a.filter.hours or Hours(), b.filter.hours or Hours())
        and not _plurals(a).isdisjoint(_plurals(b))
    )


def _plurals(rule: Rule) -> set[str]:
    """One resource has many spellings."""
    known = resolve_offline([rule]).resources
    found = ((name, known.get(FindResource(name))) for name in rule.watch.resources)
    return {resource.plural if resource else name.lower() for name, resource in found}


def _hours_overlap(a: Hours, b: Hours) -> bool:
    """If they do, one of them opens while the other is open, or neither ever closes."""
    moments = [_START]
    for hours in (a, b):
        moment = hours.next_opening(_START)
        while moment and moment < _START + timedelta(weeks=1):
            moments.append(moment)
            moment = hours.next_opening(moment)
    return any(a.are_open(moment) and b.are_open(moment) for moment in moments)


def _namespaces_overlap(a: Watch, b: Watch) -> bool:
    patterns = [[name for name in each.namespaces or "*" if "*" in name] for each in (a, b)]
    candidates = [
        *set(a.namespaces).intersection(b.namespaces),
        *(b.namespaces if patterns[0] else ()),
        *(a.namespaces if patterns[1] else ()),
        *(_common_namespace(*pair) for pair in product(*patterns)),
    ]
    return _labels_overlap(a.namespace_selector, b.namespace_selector) and any(
        a.chooses(name) and b.chooses(name) for name in candidates
    )


def _common_namespace(a: str, b: str) -> str:
    """A name that fits both patterns, if any does. A * in it stands for text that neither names."""
    parts = a.split("*"), b.split("*")
    start, end = (max((each[at] for each in parts), key=len) for at in (0, -1))
    return "*".join((start, *parts[0][1:-1], *parts[1][1:-1], end))


def _filters_overlap(a: Filter, b: Filter) -> bool:
    prefixes = product(a.prefixes or [""], b.prefixes or [""])
    return (
        _labels_overlap(a.labels, b.labels)
        and _fields_overlap(a.fields, b.fields)
        and any(one.startswith(other) or other.startswith(one) for one, other in prefixes)
        and _conditions_overlap(a.when, b.when)
    )


def _conditions_overlap(a: Sequence[Expression], b: Sequence[Expression]) -> bool:
    """If each has a condition of its own, those are taken to tell the objects apart."""
    is_turned_off = any(not each.names and not each.uses_clock for each in set(a) ^ set(b))
    return not is_turned_off and (set(a) <= set(b) or set(b) <= set(a))


def _labels_overlap(*selectors: LabelSelector | None) -> bool:
    needs = [need for each in selectors if each for need in each.requirements]
    for key in {need.key for need in needs}:
        own = [need for need in needs if need.key == key]
        bounds = (int(n.values[0]) for n in own if n.operator in (Operator.GREATER, Operator.LESS))
        near = (str(bound + step) for bound in bounds for step in (-1, 1))
        values = [None, "*", *near, *(value for need in own for value in need.values)]
        if not any(all(need.matches({key: value}) for need in own) for value in values):
            return False
    return True


def _fields_overlap(a: FieldSelector | None, b: FieldSelector | None) -> bool:
    pairs = product(a.requirements if a else (), b.requirements if b else ())
    return not any(
        (one.value == other.value) != (one.equal and other.equal)
        for one, other in pairs
        if one.path == other.path and (one.equal or other.equal)
    )


def _shared_writes(a: Rule, b: Rule) -> Iterator[str]:
    for one, other in product(a.triggers, b.triggers):
        kind = KINDS[one.kind]
        if one.kind != other.kind or _choice(a, one) != _choice(b, other):
            continue
        if kind.removes:
            yield f"{one.kind} them"
        elif kind.reach is Reach.MANIFEST and _identity(one) == _identity(other):
            yield f"{one.kind} the same {one.body.source['kind']}"
        elif kind.reach is Reach.TARGET:
            others = set(_fields_written(other))
            shared = (path for path in _fields_written(one) if path in others)
            yield from (f"write {path_text(path)}" if path else "patch them" for path in shared)


def _choice(rule: Rule, trigger: Trigger) -> object:
    """What chooses the objects that a trigger acts on, beyond the rule's filter."""
    origins = () if trigger.targets_watched else filter(None, (trigger.target, trigger.for_each))
    return trigger.when, trigger.target_source, rule.entries_used_by(origins)


def _identity(trigger: Trigger) -> object:
    """Of the object that a manifest describes. A generated name is the rule's own."""
    manifest = trigger.body.source
    match manifest:
        case {"metadata": {"name": name} as metadata}:
            return manifest["kind"], metadata.get("namespace"), name
    return object()


def _fields_written(trigger: Trigger) -> Iterator[FieldPath]:
    body = trigger.body.source
    if trigger.kind != "jsonPatch":
        return _leaves(body, ())
    operations = (each for each in body if isinstance(each, dict) and each.get("op") != "test")
    paths = (tuple(str(each.get("path")).split("/")[1:]) for each in operations)
    return (path for path in paths if path[-1:] != ("-",))


def _leaves(value: Any, path: FieldPath) -> Iterator[FieldPath]:
    if isinstance(value, dict):
        for key, entry in value.items():
            yield from _leaves(entry, (*path, key))
    elif isinstance(value, list) and value and all(map(_entry_key, value)):
        yield from (leaf for entry in value for leaf in _entry_leaves(entry, path))
    else:
        yield path


def _entry_key(entry: Any) -> str | None:
    return next((key for key in _ENTRY_KEYS if isinstance(entry, dict) and key in entry), None)


def _entry_leaves(entry: dict[str, Any], path: FieldPath) -> Iterator[FieldPath]:
    key = str(_entry_key(entry))
    return _leaves({k: v for k, v in entry.items() if k != key}, (*path, str(entry[key])))
