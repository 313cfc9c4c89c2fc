"""Added functions of lists and maps, and the conditional."""

from collections.abc import Callable, Hashable
from typing import Any

from eventrules.language.expressions.budget import CHARACTERS_COMPARED_PER_STEP, FLAT, Budget, Cost
from eventrules.language.expressions.functions.registry import entries_of_one_type, function
from eventrules.language.selectors import LabelSelector, Operator, Requirement
from eventrules.language.text import canonical_json
from eventrules.language.values import (
    Map,
    UnusableValue,
    check_entry_count,
    check_text_length,
    scalar_text,
    truthy,
    type_name,
)

_OPERATORS = {
    "In": Operator.IN,
    "NotIn": Operator.NOT_IN,
    "Exists": Operator.EXISTS,
    "DoesNotExist": Operator.ABSENT,
}


@function("if", "condition", "then", "otherwise", optional=1, lazy=True)
def _if(
    condition: Callable[[], Any],
    then: Callable[[], Any],
    otherwise: Callable[[], Any] = lambda: None,
) -> Any:
    return then() if truthy(condition()) else otherwise()


@function("lookup", "map: object|array?", "key: string|number?", cost=FLAT)
def _lookup(container: Map | list[Any], key: Any) -> Any:
    if isinstance(container, dict) != isinstance(key, str):
        raise UnusableValue(f"an {type_name(container)} cannot be looked up by a {type_name(key)}")
    if isinstance(container, dict):
        return container.get(key)
    return container[int(key)] if 0 <= key < len(container) and key == int(key) else None


@function(
    "items", "map: object|array|null", "key_name: string", "value_name: string", cost=Cost(entry=4)
)
def _items(container: Map | list[Any] | None, key_name: str, value_name: str) -> list[Map]:
    pairs = sorted(container.items()) if isinstance(container, dict) else enumerate(container or [])
    return [{key_name: key, value_name: value} for key, value in pairs]


@function("object_from_lists", "keys: array?", "values: array|null", cost=Cost(entry=12))
def _object_from_lists(keys: list[Any], values: list[Any] | None) -> Map:
    padded = [*(values or []), *[None] * len(keys)]
    return dict(zip(map(_key_text, keys), padded, strict=False))


def _key_text(key: Any) -> str:
    if key is None or isinstance(key, dict | list):
        raise UnusableValue(f"a key must be a string, number or boolean, but got {type_name(key)}")
    return scalar_text(key)


@function("group_by", "list: array?", "&key", cost=Cost(entry=4))
def _group_by(entries: list[Any], keys: list[Any]) -> Map:
    groups: Map = {}
    for entry, key in zip(entries, keys, strict=True):
        if key is not None:
            groups.setdefault(_key_text(key), []).append(entry)
    return groups


def _identities(budget: Budget, entries: list[Any]) -> list[Hashable]:
    """A hashable stand-in for each entry, equal where the entries are equal as JSON."""
    if set(map(type, entries)) == {str}:  # Lists of names, which are their own stand-ins.
        budget.spend(len(entries) + sum(map(len, entries)) / CHARACTERS_COMPARED_PER_STEP)
        return entries
    budget.spend_on_all_of(entries)
    budget.spend(20 * sum(not isinstance(entry, str) for entry in entries))
    return [entry if isinstance(entry, str) else canonical_json(entry) for entry in entries]


@function("unique", "list: array?", uses_budget=True)
def _unique(budget: Budget, entries: list[Any]) -> list[Any]:
    return _unique_by(budget, entries, entries)


@function("unique_by", "list: array?", "&key", uses_budget=True)
def _unique_by(budget: Budget, entries: list[Any], keys: list[Any]) -> list[Any]:
    first: dict[Hashable, Any] = {}
    for identity, entry in zip(_identities(budget, keys), entries, strict=True):
        first.setdefault(identity, entry)
    return list(first.values())


def _select(
    budget: Budget, entries: list[Any] | None, others: list[Any] | None, *, shared: bool
) -> list[Any]:
    known = set(_identities(budget, others or []))
    budget.spend(len(entries or ()))
    pairs = zip(_identities(budget, entries or []), entries or [], strict=True)
    return [entry for identity, entry in pairs if (identity in known) is shared]


@function("difference", "list: array|null", "other: array|null", cost=FLAT, uses_budget=True)
def _difference(budget: Budget, entries: list[Any] | None, others: list[Any] | None) -> list[Any]:
    return _select(budget, entries, others, shared=False)


@function("intersection", "list: array|null", "other: array|null", cost=FLAT, uses_budget=True)
def _intersection(budget: Budget, entries: list[Any] | None, others: list[Any] | None) -> list[Any]:
    return _select(budget, entries, others, shared=True)


@function("concat", "part: array|string|null", variadic=True)
def _concat(*parts: Any) -> Any:
    if any(isinstance(part, str) for part in parts):
        entries_of_one_type([part for part in parts if part is not None], "string", "array")
        if None in parts:
            return None  # Half of a name is worse than none.
        check_text_length(sum(map(len, parts)))
        return "".join(parts)
    if all(part is None for part in parts):
        return None
    check_entry_count(sum(len(part or ()) for part in parts))
    return [entry for part in parts for entry in part or ()]


@function("merge_all", "maps: array|null", uses_budget=True)
def _merge_all(budget: Budget, maps: list[Any] | None) -> Map:
    present = entries_of_one_type([entry for entry in maps or () if entry is not None], "object")
    count = sum(map(len, present))
    check_entry_count(count)
    budget.spend(count)
    return {key: value for mapping in present for key, value in mapping.items()}


def _key_set(keys: list[Any] | str) -> set[str]:
    return {keys} if isinstance(keys, str) else set(entries_of_one_type(keys, "string"))


@function("pick", "map: object?", "keys: array|string")
def _pick(mapping: Map, keys: list[Any] | str) -> Map:
    wanted = _key_set(keys)
    return {key: value for key, value in mapping.items() if key in wanted}


@function("omit", "map: object?", "keys: array|string")
def _omit(mapping: Map, keys: list[Any] | str) -> Map:
    unwanted = _key_set(keys)
    return {key: value for key, value in mapping.items() if key not in unwanted}


@function("compact", "value: array|object?")
def _compact(container: Map | list[Any]) -> Map | list[Any]:
    if isinstance(container, dict):
        return {key: value for key, value in container.items() if value is not None}
    return [entry for entry in container if entry is not None]


@function("label_match", "selector: object", "labels: object|null", cost=FLAT, uses_budget=True)
def _label_match(budget: Budget, selector: Map, labels: Map | None) -> bool:
    budget.spend_on_all_of(selector)
    pairs = selector
    terms: list[Map] = []
    if not all(isinstance(value, str) for value in selector.values()):
        pairs, terms = selector.get("matchLabels") or {}, selector.get("matchExpressions") or []
        if selector.keys() - {"matchLabels", "matchExpressions"}:
            raise UnusableValue("the selector must map keys to strings, or have matchLabels")
        if not terms and selector.get("matchLabels") is None and None in selector.values():
            raise UnusableValue("the selector holds only null, and would select everything")
    requirements = [Requirement(key, Operator.IN, (value,)) for key, value in pairs.items()]
    for term in terms:
        if term.get("operator") not in _OPERATORS:
            raise UnusableValue(f"an operator must be one of {', '.join(_OPERATORS)}")
        values = tuple(term.get("values") or ())
        requirements.append(Requirement(term["key"], _OPERATORS[term["operator"]], values))
    budget.spend(15 * len(requirements))
    return LabelSelector(tuple(requirements)).matches(labels)
