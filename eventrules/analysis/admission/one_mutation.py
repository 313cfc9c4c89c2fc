"""The operations of all of a rule's triggers as one mutation, in an order in which each fits."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from eventrules.analysis.admission.cel import all_of, operation, reference
from eventrules.analysis.admission.operations import WHOLE, Operation, Verb, reads_item
from eventrules.kube.merge.env_order import ENV, name_of, used_by
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, computed_in, may_be_equal
from eventrules.language.rules.scopes import ITEM
from eventrules.language.trees import path_text
from eventrules.planning.admit.patches import OwnName

_Pairs = list[tuple[Any, Any]]
_IN_ORDER = ("args", "command", "envFrom", "initContainers")


def one_mutation(operations: list[Operation]) -> str:
    """Raises LanguageError for two that could get in each other's way."""
    for first, second in combinations(operations, 2):
        _require_compatible(first, second)
    for each in operations:
        _require_mergeable(each)
    terms = [(each, _term(each, operations)) for each in sorted(operations, key=_turn)]
    opening = dict.fromkeys(text for each, text in terms if each.verb is Verb.OPEN)
    return "\n+ ".join([*opening, *(text for each, text in terms if each.verb is not Verb.OPEN)])


def _turn(each: Operation) -> tuple[int, ...]:
    """Whatever shifts a list's entries comes after all that is done inside them."""
    depth = len(each.place.steps)
    if each.verb is Verb.OPEN:
        return 0, depth
    if each.verb is Verb.DELETE:
        return 2, -depth, 0
    return (2, 1 - depth, 1) if each.verb is Verb.INSERT else (1,)


def _term(own: Operation, operations: list[Operation]) -> str:
    if own.verb is Verb.DELETE:
        return _deletion(own)
    tests = [*own.place.tests, own.test, *(f"!({each})" for each in _overruled(own, operations))]
    if own.before and any(_deletes_beside(each, own) for each in operations):
        own = replace(own, before=f'({own.before} == "-" ? "-" : "0")')  # Its index has moved.
    return _for_items(own, tests, own.patch())


def _for_items(own: Operation, tests: list[str], text: str) -> str:
    acts = own.loop.acts() if own.is_per_item else own.loop.ever_acts()
    test = all_of(*tests)
    # With `&&`, a test that is false would hide a failure of `when`.
    test = f"{acts} ? {test} : false" if acts and test else acts or test
    if own.is_per_item:
        head = f"{own.loop.entries}.transformList(i, {ITEM}," + (f" {test}," if test else "")
        return f"{head}\n  {text})"
    return f"(({test})\n  ? [{text}] : [])" if test else f"[{text}]"


def _deletion(own: Operation) -> str:
    """Each removal moves the later entries up by one."""
    loop, place, test = own.loop, own.place, own.test
    is_shared = not reads_item(place.steps)
    if own.is_per_item and is_shared:
        test = f"{loop.entries}.exists(i, {ITEM}, {all_of(loop.acts(), f'({test})')})"
    elif own.is_per_item and not _is_own(own):
        cause = "under `forEach`, ADMIT removes entries only from the item, or from one list"
        raise LanguageError(cause, 'name the item, as in `name: "{{ item.name }}"`', place.written)
    found = f"{place.access.entries()}.transformList(n, e, {test}, n)"
    pointers = f"{found}\n    .transformList(k, n, {place.pointer('/')} + string(n - k))"
    removals = f'.map(p, p != "", {operation("remove", "p")})'
    if is_shared:
        acts = all_of(loop.ever_acts(), *place.tests)
        return f"({acts} ? {pointers} : []){removals}" if acts else pointers + removals
    # CEL cannot make one list of several, but by way of a text.
    joined = _for_items(own, list(place.tests), f'{pointers}.join("\\n")')
    return f'{joined}\n  .join("\\n").split("\\n"){removals}'


def _overruled(own: Operation, operations: list[Operation]) -> Iterator[str]:
    """Tests for another operation on the same place, which takes this one's turn.

    A field can be removed, and an entry added, only once. The last change counts, but an entry
    that has nothing to change stands where it first came.
    """
    verbs = {Verb.SET: Verb.REMOVE, Verb.REMOVE: Verb.REMOVE, Verb.INSERT: Verb.INSERT}
    at = operations.index(own)
    first_counts = own.verb is Verb.INSERT and _is_bare(own)
    for other in operations[: at + 1] if first_counts else operations[at:]:
        pairs = _if_same(own.place.steps, other.place.steps)
        if other.verb is not verbs.get(own.verb) or pairs is None:
            continue
        if other is not own:
            yield _acts_where(other, pairs, is_in_step=other.loop.entries == own.loop.entries)
        elif own.is_per_item and not _is_own(own):
            yield _acts_where(other, pairs, "j < i" if first_counts else "j > i")


def _acts_where(other: Operation, pairs: _Pairs, *tests: str, is_in_step: bool = False) -> str:
    """For an item of its own, whose keys are those of the current item."""
    loop, unnamed = other.loop, [p for p in pairs if not all(isinstance(v, OwnName) for v in p)]
    if is_in_step and len(unnamed) < len(pairs):
        return (
            all_of(loop.acts(), *(f"{reference(a)} == {reference(b)}" for a, b in unnamed))
            or "true"
        )
    equal = [f"{reference(a)} == {reference(b, 'j', 'other')}" for a, b in pairs]
    if tests or reads_item([theirs for _, theirs in pairs]):
        return f"{loop.entries}.exists(j, other, {all_of(*tests, loop.acts('j'), *equal)})"
    return all_of(loop.ever_acts(), *equal) or "true"


def _require_compatible(first: Operation, second: Operation) -> None:
    """`second` comes later in the rule."""
    if any(_undoes(*pair) for pair in ((first, second), (second, first))):
        raise _conflict(first, second)
    if (first.verb, second.verb) != (Verb.INSERT, Verb.INSERT):
        return
    steps, other_steps = first.place.steps[:-1], second.place.steps[:-1]
    if _if_same(steps, other_steps) is None:
        return
    if steps[-1] == ENV and name_of(second.value) in used_by(first.value):
        cause = f"this uses $({name_of(second.value)}), which the rule sets later"
        raise LanguageError(cause, "put that variable first", first.place.written)
    if (
        steps[-1] == "initContainers"
        and _if_same(first.place.steps, second.place.steps) is not None
    ):
        raise _conflict(first, second)
    is_shared = first.loop is second.loop and not reads_item(steps)
    if is_shared and (first.is_per_item or second.is_per_item) and steps[-1] in _IN_ORDER:
        cause = "under `forEach`, ADMIT cannot keep an item's entries together in a shared list"
        raise LanguageError(cause, "give each entry a trigger of its own", second.place.written)


def _conflict(first: Operation, second: Operation) -> LanguageError:
    where = path_text(first.place.written)
    cause = f"ADMIT cannot combine this with {where}, which may change the same field or entry"
    fix = "make it one change, and choose its values with `if`; or use two rules"
    return LanguageError(cause, fix, second.place.written)


def _require_mergeable(own: Operation) -> None:
    """Where two items add the same entry, that of the last must do for both."""
    if own.verb is not Verb.INSERT or _is_bare(own) or _overwrites(own.value, own.value):
        return
    read = (each for key in computed_in(own.place.steps) for each in key.template.expressions)
    if reads_item(own.value) and f"{ITEM}.name" not in map(str, read):
        cause = "ADMIT cannot merge what several items would give to this entry"
        fix = "put `{{ item.name }}` in its name, or use `||` in place of `{{? }}`"
        raise LanguageError(cause, fix, own.place.written)


def _undoes(own: Operation, other: Operation) -> bool:
    """Whether the other may not find the object as it came, or its own result may not last."""
    steps, theirs = own.place.steps, other.place.steps
    if len(theirs) < len(steps) or _if_same(steps, theirs[: len(steps)]) is None:
        return False
    is_inside = len(theirs) > len(steps)
    match own.verb:
        case Verb.SET | Verb.REMOVE:
            return is_inside or other.verb not in (Verb.SET, Verb.REMOVE)
        case Verb.OPEN:
            return not is_inside and other.verb is Verb.OPEN and own.value != other.value
        case Verb.DELETE if is_inside:
            return any(_if_same(each, theirs[len(steps)]) is not None for each in own.value)
        case Verb.DELETE:
            return other.verb is Verb.DELETE
    # The last of two new entries stands for both, so it must give every field of the other.
    is_twin = other.verb is Verb.INSERT and not is_inside
    is_repeat = own.place.written[:-1] == other.place.written[:-1] and steps[-1] == theirs[-1]
    return is_twin and not _is_bare(own) and (is_repeat or not _overwrites(own.value, other.value))


def _overwrites(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_overwrites(one[k], other[k]) for k in one)
    if isinstance(one, dict | list) or isinstance(other, dict | list):
        return bool(one == other) and not any(computed_in(one))
    return not any(each.is_optional for each in computed_in((one, other)))


def _if_same(one: Any, other: Any) -> _Pairs | None:
    """The computed parts that must be equal for two places to be one. None if they never are."""
    if isinstance(one, dict) and isinstance(other, dict):
        if WHOLE in one.keys() ^ other.keys():  # A pattern, and an entry that has no keys.
            one, other = (each.get(WHOLE, each) for each in (one, other))
            return (
                _if_same(one, other) if isinstance(one, dict) and isinstance(other, dict) else None
            )
        is_whole = WHOLE in one and all(isinstance(each[WHOLE], dict) for each in (one, other))
        if is_whole and one[WHOLE].keys() != other[WHOLE].keys():
            return None
        parts = [(one[key], other[key]) for key in one if key in other]
    elif isinstance(one, list | tuple) and isinstance(other, list | tuple):
        if len(one) != len(other):
            return None
        parts = list(zip(one, other, strict=True))
    elif not may_be_equal(one, other):
        return None
    else:
        return [(one, other)] if isinstance(one, Computed) or isinstance(other, Computed) else []
    found = [_if_same(*each) for each in parts]
    return None if None in found else [pair for each in found for pair in each or ()]


def _deletes_beside(deletion: Operation, own: Operation) -> bool:
    is_deletion = deletion.verb is Verb.DELETE
    return is_deletion and _if_same(deletion.place.steps, own.place.steps[:-1]) is not None


def _is_own(each: Operation) -> bool:
    """Whether it stays inside the item, so that no two items meet."""
    return any(isinstance(key, OwnName) for key in computed_in(each.place.steps))


def _is_bare(insertion: Operation) -> bool:
    identity = insertion.place.steps[-1]
    return WHOLE in identity or insertion.value.keys() <= identity.keys()
