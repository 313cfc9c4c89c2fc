"""A patch with computed parts as JSON patch operations, each judged on the object as it came.

They go into one mutation, since a second one would see what the first had changed, and could fail
alone. So they cannot move an entry: where order has no meaning, it may differ from a preview's.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from eventrules.analysis.admission.cel import (
    Access,
    all_of,
    escaped_key,
    literal,
    located,
    operation,
)
from eventrules.analysis.admission.entries import EntryTests
from eventrules.analysis.admission.variables import Loop, Variables
from eventrules.kube.merge.directives import (
    DELETE_FROM,
    PATCH,
    RETAIN_KEYS,
    SET_ORDER,
    directive_of,
)
from eventrules.kube.merge.lists import AdditiveList, spelled_out, with_usual_key
from eventrules.kube.merge.strategic import whole_value
from eventrules.kube.merge.strategies import Strategy, puts_new_first, strategy_of
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed, computed_in
from eventrules.language.rules.scopes import ITEM
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map
from eventrules.planning.admit.patches import OwnName
from eventrules.planning.admit.pods import CONTAINER, is_complete

WHOLE = ""  # The key of an entry that has no other identity than its value.


@dataclass(frozen=True, slots=True)
class PatchPlace:
    access: Access
    written: KeyPath  # In the rule.
    steps: tuple[Any, ...] = ()  # Keys, and for an entry a map of the fields that identify it.
    tests: tuple[str, ...] = ()  # That the entries on the way are there.
    start: tuple[str, ...] = ()  # CEL for the JSON pointer, up to its last computed part.
    rest: str = ""

    def field(self, key: str) -> "PatchPlace":
        written, steps = (*self.written, str(key)), (*self.steps, key)
        place = replace(self, access=self.access.field(key), written=written, steps=steps)
        if isinstance(key, Computed):
            return place._then(f"jsonpatch.escapeKey({literal(key)})")
        with located(*written):
            return replace(place, rest=f"{self.rest}/{escaped_key(key)}")

    def entry(self, at: int, identity: Map) -> "PatchPlace":
        """With the list's pointer and access."""
        return replace(self, written=(*self.written, at), steps=(*self.steps, identity))

    def found_at(self, index: str, access: Access, *tests: str) -> "PatchPlace":
        return replace(self._then(f"string({index})"), access=access, tests=(*self.tests, *tests))

    def pointer(self, suffix: str = "") -> str:
        rest = self.rest + suffix
        return " + ".join((*self.start, *[literal(rest)] * bool(rest)))

    def _then(self, text: str) -> "PatchPlace":
        return replace(self, start=(self.pointer("/"), text), rest="")


class Verb(Enum):
    OPEN = auto()  # Makes an empty map or list where there is none.
    SET = auto()
    REMOVE = auto()
    DELETE = auto()  # Entries of a list.
    INSERT = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    verb: Verb
    loop: Loop
    place: PatchPlace
    value: Any = None  # For DELETE, the identity of each entry that is to go.
    test: str = ""  # For DELETE, of the entry `e`.
    end: str = ""  # For INSERT: `/0` or `/-`.
    before: str = ""  # Or else CEL for its index, as text.

    @property
    def is_per_item(self) -> bool:
        return reads_item((self.place.steps, self.value))

    def patch(self) -> str:
        if self.verb is Verb.REMOVE:
            return operation("remove", self.place.pointer())
        pointer = self.place.pointer(self.end)
        if self.before:
            pointer = f"{self.place.pointer('/')} + {self.before}"
        return operation("add", pointer, f", value: {literal(self.value)}")


def reads_item(tree: Any) -> bool:
    return any(each.reads_item for each in computed_in(tree))


class TriggerOperations:
    """Raises LanguageError, with its path in the rule."""

    def __init__(self, loop: Loop, variables: Variables) -> None:
        self._loop = loop
        self._variables = variables

    def of(self, patch: Map, root: Access, *tests: str) -> Iterator[Operation]:
        written = ("triggers", self._loop.patch.index, "patch")
        return self._of_map(spelled_out(patch), PatchPlace(root, written, tests=tests))

    def _of_map(self, patch: Map, place: PatchPlace) -> Iterator[Operation]:
        for key, value in patch.items():
            if key.startswith(DELETE_FROM):
                field = place.field(key.removeprefix(DELETE_FROM))
                _require_given(value, field)
                unwanted = [{WHOLE: each} for each in value]
                yield Operation(Verb.DELETE, self._loop, field, unwanted, f"e in {literal(value)}")
            elif key == RETAIN_KEYS or directive_of(value) == "delete":
                cause = f"ADMIT cannot translate `{key if key == RETAIN_KEYS else PATCH}` here"
                raise LanguageError(cause, "set each unwanted field to null", (*place.written, key))
            elif isinstance(value, list) and not key.startswith(SET_ORDER):
                yield from self._of_list(key, value, place.field(key), patch.get(SET_ORDER + key))
            elif not key.startswith(SET_ORDER):
                yield from self._of_field(value, place.field(key))
            elif not isinstance(patch.get(key.removeprefix(SET_ORDER)), list):
                raise _bad_order((*place.written, key))

    def _of_field(self, value: Any, place: PatchPlace) -> Iterator[Operation]:
        access = place.access
        if value is None:
            yield Operation(Verb.REMOVE, self._loop, place, test=access.is_there())
        elif not isinstance(value, dict):
            is_optional = isinstance(value, Computed) and value.is_optional
            test = f"{literal(value)} != null" if is_optional else ""
            yield Operation(Verb.SET, self._loop, place, value, test)
        elif PATCH in value or access.shape.replaces:
            yield Operation(Verb.SET, self._loop, place, whole_value(value, access.shape))
        else:
            if access.optional:
                yield Operation(Verb.OPEN, self._loop, place, {}, f"!({access.holds('map')})")
            yield from self._of_map(value, place)

    def _of_list(
        self, name: str, entries: list[Any], place: PatchPlace, order: Any
    ) -> Iterator[Operation]:
        shape = with_usual_key(name, place.access.shape, entries)
        strategy = strategy_of(name, shape, entries)
        additions = [(at, each) for at, each in enumerate(entries) if directive_of(each) is None]
        if order is not None:
            if len(additions) > 1 or not puts_new_first(name, shape, entries, order):
                raise _bad_order((*place.written[:-1], SET_ORDER + name))
            strategy = Strategy.MERGE_NEW_FIRST
        if strategy.replaces:
            yield Operation(Verb.SET, self._loop, place, whole_value(entries, shape))
            return
        identities = AdditiveList(name, shape, [], by_keys=strategy.is_by_keys)
        tests = EntryTests(identities, place.access.entry("e"))
        if patterns := [each for each in entries if directive_of(each) == "delete"]:
            _require_given(patterns, place)
            pairs = [(each, identities.deletion_keys(each)) for each in patterns]
            test = " || ".join(tests.agrees(*each) for each in pairs)
            unwanted = [_identity(identities, *each) for each in pairs]
            yield Operation(Verb.DELETE, self._loop, place, unwanted, test)
        goes_first = strategy is Strategy.MERGE_NEW_FIRST
        for at, entry in reversed(additions) if goes_first else additions:
            keys = identities.identity(entry)
            own = place.entry(at, _identity(identities, entry, keys))
            _require_given(own.steps[-1], own)
            rest = {k: v for k, v in entry.items() if k not in keys} if keys else {}
            if any(isinstance(each, OwnName) for each in own.steps[-1].values()):
                yield from self._of_map(rest, own.found_at("i", place.access.entry(ITEM)))
                continue
            index = self._index_of(entry, own, tests, is_last=identities.last_counts)
            if shape.item.name != CONTAINER.name or is_complete(entry, shape.item):
                end, before = "/0" if goes_first else "/-", ""
                if identities.holds_variables() and keys and not goes_first:
                    before = self._first_user(entry["name"], own, tests)
                is_list, whole = place.access.holds("list"), whole_value(entry, shape.item)
                yield Operation(Verb.OPEN, self._loop, place, [], f"!({is_list})")
                yield Operation(Verb.INSERT, self._loop, own, whole, f"{index} < 0", end, before)
            found = place.access.entry(f"{place.access.strict}[{index}]")
            yield from self._of_map(rest, own.found_at(index, found, f"{index} >= 0"))

    def _index_of(self, entry: Any, place: PatchPlace, tests: EntryTests, *, is_last: bool) -> str:
        found = f"{place.access.entries()}.transformList(n, e, {tests.means(entry)}, n)"
        chosen = f"([-1] + {found}).max()" if is_last else f"({found} + [-1])[0]"
        return self._variable("index", place, chosen, "-1")

    def _first_user(self, name: str, place: PatchPlace, tests: EntryTests) -> str:
        """The kubelet expands `$(NAME)` only from the variables that come before."""
        users = f"{place.access.entries()}.transformList(n, e, {tests.uses(name)}, string(n))"
        return self._variable("before", place, f'({users} + ["-"])[0]', '"-"')

    def _variable(self, word: str, place: PatchPlace, text: str, otherwise: str) -> str:
        is_per_item = reads_item(place.steps)
        acts = self._loop.acts() if is_per_item else ""
        if tests := all_of(acts, *place.tests):
            text = f"{tests} ?\n  {text}\n  : {otherwise}"
        if is_per_item:
            text = f"{self._loop.entries}.transformList(i, {ITEM}, {text})"
        first = next(iter(place.steps[-1].values()))
        about = first if type(first) is str else place.steps[-2]
        name = self._variables.add(f"{self._loop.patch.prefix}_{word}_{about}", text)
        return f"{name}[i]" if is_per_item else name


def _identity(identities: AdditiveList, entry: Any, keys: tuple[str, ...]) -> Map:
    if not keys:
        return {WHOLE: whole_value(entry, identities.shape.item)}
    fields = ((key, identities.field(entry, key)) for key in keys)
    return {key: "" if value is None else value for key, value in fields}


def _require_given(identity: Any, place: PatchPlace) -> None:
    if any(each.is_optional for each in computed_in(identity)):
        cause = "with ADMIT, `{{? }}` cannot leave out what an entry is known by"
        raise LanguageError(cause, "use `when`", place.written)


def _bad_order(written: KeyPath) -> LanguageError:
    cause = "in a rule that depends on the object, `$setElementOrder` can put only one entry first"
    return LanguageError(cause, "name just that entry, in a trigger of its own", written)
