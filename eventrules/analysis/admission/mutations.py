"""A literal strategic merge patch as CEL expressions that give JSON patches.

An apply configuration would be shorter, but it cannot remove a field or add to tolerations. The
server runs the expressions in order, each on what the last one left, so every entry of a merged
list gets its own. None copies a value out of the object, since that can change its type.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import indent
from typing import Any, NamedTuple

from eventrules.analysis.admission.cel import Access, escaped_key, literal, located, operation
from eventrules.analysis.admission.entries import EntryTests
from eventrules.kube.json import as_list
from eventrules.kube.merge.directives import (
    DELETE_FROM,
    PATCH,
    RETAIN_KEYS,
    SET_ORDER,
    directive_of,
)
from eventrules.kube.merge.env_order import name_of, references, users_first
from eventrules.kube.merge.lists import AdditiveList, Occurrence, spelled_out, with_usual_key
from eventrules.kube.merge.strategic import whole_value
from eventrules.kube.merge.strategies import Strategy, puts_new_first, strategy_of
from eventrules.language.errors import LanguageError
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map


@dataclass(frozen=True, slots=True)
class _Spot:
    """A place in the object."""

    access: Access
    base: str = ""  # CEL for the JSON pointer up to the last list entry on the way.
    rest: str = ""  # The remainder, as text.
    written: KeyPath = ()  # Where the patch speaks of it.
    depth: int = 0  # How many list entries it is in.

    def field(self, key: str) -> "_Spot":
        with located(*self.written, key):
            rest = f"{self.rest}/{escaped_key(key)}"
        return _Spot(self.access.field(key), self.base, rest, (*self.written, key), self.depth)

    def pointer(self, suffix: str = "") -> str:
        return " + ".join(filter(None, (self.base, literal(self.rest + suffix))))

    def pointer_at(self, index: str) -> str:
        return f"{self.pointer('/')} + string({index})"

    def name(self, letter: str) -> str:
        """For a variable that hides none of the enclosing lists'."""
        return f"{letter}{self.depth or ''}"


@dataclass(frozen=True, slots=True)
class _Edit:
    """An operation, and when to make it."""

    operation: str
    only_if: str = ""
    unless: str = ""


def mutations(patch: Map, root: Access) -> list[str]:
    return list(_mutations(spelled_out(patch), _Spot(root)))


def unless(condition: str, mutation: str) -> str:
    return f"{condition} ? [] : (\n{indent(mutation, '  ')}\n)"


def _mutations(patch: Map, spot: _Spot) -> Iterator[str]:
    found = list(_of_map(patch, spot))
    if changes := [each for each in found if isinstance(each, _Edit)]:
        yield _together(changes)
    yield from (each for each in found if isinstance(each, str))


def _of_map(patch: Map, spot: _Spot) -> Iterator[_Edit | str]:
    """Changes that can be made at once, and mutations to follow them."""
    for key, value in patch.items():
        if key.startswith(DELETE_FROM):
            continue
        if key.startswith(SET_ORDER):
            _require_new_first(patch, key, spot)
            continue
        if key == RETAIN_KEYS:
            cause = f"ADMIT cannot translate `{key}`"
            raise LanguageError(cause, "set each unwanted field to null", (*spot.written, key))
        field = spot.field(key)
        with located(*field.written):
            yield from _of_field(key, value, field, new_first=SET_ORDER + key in patch)
    for key, unwanted in patch.items():
        if key.startswith(DELETE_FROM):
            field = spot.field(key.removeprefix(DELETE_FROM))
            yield _removal(field, f"{field.name('e')} in {literal(unwanted)}")


def _require_new_first(patch: Map, key: str, spot: _Spot) -> None:
    name = key.removeprefix(SET_ORDER)
    entries = as_list(patch.get(name))
    shape = with_usual_key(name, spot.access.shape.child(name), entries)
    if not puts_new_first(name, shape, entries, patch[key]):
        cause = (
            "ADMIT translates `$setElementOrder` only to put new entries first,"
            " in a merged list such as initContainers or env"
        )
        fix = f"name only the entries that this patch gives in {name}, in their order; or remove it"
        raise LanguageError(cause, fix, (*spot.written, key))


def _of_field(name: str, value: Any, spot: _Spot, *, new_first: bool) -> Iterator[_Edit | str]:
    shape = spot.access.shape
    if value is None:
        yield _Edit(operation("remove", spot.pointer()), only_if=spot.access.is_there())
    elif isinstance(value, list):
        yield from _of_list(name, value, spot, new_first=new_first)
    elif not isinstance(value, dict):
        yield _Edit(_add(spot.pointer(), value))
    elif value.get(PATCH) == "delete":
        yield _Edit(_add(spot.pointer(), {}), only_if=spot.access.holds("map"))
        if not spot.access.type:
            is_other = f"{spot.access.is_there()} && !({spot.access.holds('map')})"
            yield _Edit(operation("remove", spot.pointer()), only_if=is_other)
    elif PATCH in value or shape.replaces:
        yield _Edit(_add(spot.pointer(), whole_value(value, shape)))
    else:
        if spot.access.optional:
            yield _Edit(_add(spot.pointer(), {}), unless=spot.access.holds("map"))
        yield from _of_map(value, spot)


def _of_list(
    name: str, entries: list[Any], spot: _Spot, *, new_first: bool
) -> Iterator[_Edit | str]:
    shape = with_usual_key(name, spot.access.shape, entries)
    strategy = Strategy.MERGE_NEW_FIRST if new_first else strategy_of(name, shape, entries)
    wanted = whole_value(entries, shape)
    if strategy.replaces:
        yield _Edit(_add(spot.pointer(), wanted))
        return
    identities = AdditiveList(name, shape, [], by_keys=strategy.is_by_keys)
    merged = _MergedList(spot, identities)
    indexes = [at for at, each in enumerate(entries) if directive_of(each) is None]
    additions = [
        _PatchEntry(entries[at], repeat, at)
        for at, repeat in zip(indexes, identities.repeats(wanted), strict=True)
    ]
    for pattern in (each for each in entries if directive_of(each) == "delete"):
        put_back = (f"!({merged.tests.equals(each.patch)})" for each in additions)
        matches = merged.tests.agrees(pattern, identities.deletion_keys(pattern))
        yield _removal(spot, " && ".join([matches, *put_back]))
    goes_first = strategy is Strategy.MERGE_NEW_FIRST
    as_apply = strategy is Strategy.MERGE_AS_APPLY
    if identities.holds_variables() and not (goes_first or as_apply):
        for entry in (additions[at] for at in users_first(wanted)):
            yield merged.before_users(entry)
            yield from merged.edits(entry)
        yield from (merged.resolution(*each) for each in references(wanted))
        return
    last = None
    for entry in reversed(additions) if as_apply else additions:
        if last is not None and (goes_first or as_apply):
            yield merged.beside(entry, last, is_after=goes_first)
        else:
            yield merged.insertion(entry, spot.pointer("/0" if goes_first else "/-"))
        yield from merged.edits(entry)
        last = entry


class _PatchEntry(NamedTuple):
    patch: Any
    repeat: Occurrence = Occurrence()
    at: int = 0  # Its index in the patch.


class _MergedList:
    def __init__(self, spot: _Spot, identities: AdditiveList) -> None:
        self._spot = spot
        self._identities = identities
        self._entry = spot.access.entry(spot.name("e"))
        self._entries = spot.access.entries()
        self.tests = EntryTests(identities, self._entry)

    def insertion(self, entry: _PatchEntry, pointer: str) -> str:
        spot = self._spot
        room = _Edit(_add(spot.pointer(), []), unless=spot.access.holds("list"))
        addition = _Edit(self._addition(entry, pointer), unless=self._exists(entry))
        return _together([room, addition])

    def beside(self, entry: _PatchEntry, neighbour: _PatchEntry, *, is_after: bool) -> str:
        """Puts it next to its neighbour in the patch, unless it is on the right side already."""
        spot, there = self._spot, self._spot.name("n")
        moved = self._move(entry, there, is_after=is_after)
        added = self._addition(entry, spot.pointer_at(f"{there} + 1" if is_after else there))
        return self._at(neighbour, there, f"{self._exists(entry)}\n? {moved}\n: [{added}]")

    def before_users(self, entry: _PatchEntry) -> str:
        """Adds a variable where `expansion_order` does."""
        spot, index, name = self._spot, self._spot.name("i"), name_of(entry.patch)
        if entry.repeat.number or not name:
            return self.insertion(entry, spot.pointer("/-"))
        each = f"{index}, {self._entry.strict}, {self.tests.uses(name)}, string({index})"
        first = f'({self._entries}.transformList({each}) + ["-"])[0]'
        return self.insertion(entry, f"{spot.pointer('/')} + {first}")

    def resolution(self, name: str, used_name: str) -> str:
        """Moves a variable that is there by now, or one that it uses, as `expansion_order` does."""
        spot, entries, each = self._spot, self._entries, self._entry.strict
        user, used = _PatchEntry({"name": name}), _PatchEntry({"name": used_name})
        here, there, found = spot.name("i"), spot.name("n"), spot.name("r")
        is_used = f"{entries}.exists({each}, !({self._means(user)}) && {self.tests.uses(name)})"
        harmless = literal(["$$", f"$({used_name})"])
        uses_nothing = f"{self.tests.references()}.all({found}, {found} in {harmless})"
        is_free = f"{entries}.map({each}, {self._means(used)}, {uses_nothing}) == [true]"
        moved = (
            f"{here} > {there} ? []\n: !{is_used} ? [{_move(spot, here, there)}]"
            f"\n: {is_free} ? [{_move(spot, there, here)}] : []"
        )
        return unless(f"!{self._exists(used)}", self._at(used, there, self._at(user, here, moved)))

    def edits(self, entry: _PatchEntry) -> Iterator[str]:
        """For an entry that is there by now."""
        spot, index = self._spot, self._spot.name("i")
        if keys := self._identities.identity(entry.patch):
            written = (*spot.written, entry.at)
            inside = _Spot(self._entry, spot.pointer_at(index), "", written, spot.depth + 1)
            rest = {key: value for key, value in entry.patch.items() if key not in keys}
            yield from (self._at(entry, index, each) for each in _mutations(rest, inside))

    def _move(self, entry: _PatchEntry, there: str, *, is_after: bool) -> str:
        here = self._spot.name("i")
        move = _move(self._spot, here, there)
        return self._at(entry, here, f"{here} {'<' if is_after else '>'} {there} ? [{move}] : []")

    def _means(self, entry: _PatchEntry) -> str:
        return self.tests.means(entry.patch)

    def _exists(self, entry: _PatchEntry) -> str:
        test = f"{self._entry.strict}, {self._means(entry)}"
        if number := entry.repeat.number:
            return f"size({self._entries}.filter({test})) > {number}"
        return f"{self._entries}.exists({test})"

    def _at(self, entry: _PatchEntry, index: str, mutation: str) -> str:
        """The mutation, for the one entry that `AdditiveList.add` would update."""
        head = f"{self._spot.access.strict}.transformList({index}, {self._entry.strict}"
        for_each = f"{head}, {self._means(entry)},\n{indent(mutation, '  ')}\n)"
        number, total = entry.repeat
        if not self._identities.last_counts:
            return f"{for_each}[{number}]"
        found = self._spot.name("found")
        chosen = f"size({found}) > {total} ? size({found}) - {total - number} : {number}"
        return f"[{for_each}].map({found}, {found}[{chosen}])[0]"

    def _addition(self, entry: _PatchEntry, pointer: str) -> str:
        return _add(pointer, whole_value(entry.patch, self._entry.shape))


def _removal(spot: _Spot, test: str) -> str:
    """Each removal moves the later entries up by one."""
    index, entry, removed = spot.name("i"), spot.name("e"), spot.name("n")
    found = f"{spot.access.entries()}.transformList({index}, {entry}, {test}, {index})"
    removal = operation("remove", spot.pointer_at(f"{index} - {removed}"))
    return f"{found}\n  .transformList({removed}, {index}, {removal})"


def _together(changes: list[_Edit]) -> str:
    parts: list[str] = []
    was_plain = False
    for change in changes:
        is_plain = not (change.only_if or change.unless)
        if is_plain and was_plain:
            parts[-1] = f"{parts[-1][:-1]},\n  {change.operation}]"
        elif change.only_if:
            parts.append(f"({change.only_if}\n  ? [{change.operation}] : [])")
        elif change.unless:
            parts.append(f"({change.unless}\n  ? [] : [{change.operation}])")
        else:
            parts.append(f"[{change.operation}]")
        was_plain = is_plain
    return "\n+ ".join(parts)


def _add(pointer: str, value: Any) -> str:
    return operation("add", pointer, f", value: {literal(value)}")


def _move(spot: _Spot, origin: str, index: str) -> str:
    return operation("move", spot.pointer_at(index), f", from: {spot.pointer_at(origin)}")
