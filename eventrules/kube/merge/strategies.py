"""What a patch's list does to the object's. Previews, warnings and policies all decide it here."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from eventrules.kube.field_types import UNKNOWN, Shape
from eventrules.kube.json import as_list, as_map
from eventrules.kube.merge.directives import PATCH, PatchError, directive_of, is_directive
from eventrules.kube.merge.lists import ALWAYS_ADDED_TO, AdditiveList, is_keyed, with_usual_key
from eventrules.kube.merge.ordering import by_key
from eventrules.language.expressions.templates import Entries, WholeList
from eventrules.language.trees import KeyPath
from eventrules.language.values import Map

# Lists whose order has a meaning: the first entry is the default, or later ones build on it.
_ORDERED = frozenset(
    {
        "addresses",
        "containers",
        "env",
        "ephemeralContainers",
        "hostAliases",
        "imagePullSecrets",
        "initContainers",
        "variables",
        "volumeMounts",
        "webhooks",
    }
)
_ORDERED_TYPES = ("core.v1.ContainerPort", "core.v1.ServicePort")
SAY_WHICH = "add the entry `$patch: append` to keep them, or `$patch: replace` if you mean it"
SAY_WHICH_COMPUTED = (
    'write the list as `[{$patch: append}, "{{ LIST }}"]` to keep them,'
    " or with `$patch: replace` if you mean it"
)
_OR_JSON_PATCH = "; to replace the map around it, use jsonPatch"


class Strategy(Enum):
    REPLACE = auto()
    REPLACE_IF_LOSSLESS = auto()  # The patch does not say that entries are to go.
    APPEND = auto()  # Needs no keys. New entries go last.
    MERGE_NEW_LAST = auto()  # The old entries stay where they are.
    MERGE_NEW_FIRST = auto()  # In the order that `kubectl patch` gives.
    MERGE_AS_APPLY = auto()  # In the order that a server-side apply gives.

    @property
    def replaces(self) -> bool:
        return self in (Strategy.REPLACE, Strategy.REPLACE_IF_LOSSLESS)

    @property
    def is_by_keys(self) -> bool:
        return not self.replaces and self is not Strategy.APPEND


class DroppedEntries(PatchError):
    """A patch would drop entries of a list without saying so."""

    def __init__(self, path: KeyPath, cause: str, fix: str) -> None:
        super().__init__(path, cause, fix)
        self.without_path = f"patch of a list: {cause}; {fix}"  # A key may come from Secret data.


class Replacement(NamedTuple):
    """A list of the object that a patch's list would take the place of."""

    path: KeyPath
    shape: Shape
    old: list[Any]
    new: list[Any]  # As the patch gives it.

    @property
    def is_computed(self) -> bool:
        """Whether the whole list comes from a placeholder."""
        return not isinstance(self.new, Entries)

    def may_need_keys(self) -> bool:
        """Whether a key in the list's definition could change what becomes of an entry."""
        return any(isinstance(old, dict) or not self.is_computed for old in self._dropped(self.new))

    def refuse_to_drop(self, value: list[Any]) -> None:
        """`value` is the list that takes the old one's place."""
        if count := sum(isinstance(old, dict) for old in self._dropped(value)):
            cause = f"this would drop {count} of the {len(self.old)} entries that are there"
            fix = SAY_WHICH_COMPUTED + _OR_JSON_PATCH if self.is_computed else SAY_WHICH
            raise DroppedEntries(self.path, cause, fix)

    def _dropped(self, value: list[Any]) -> list[Any]:
        """Where entries have keys, one that only changes is kept."""
        new = AdditiveList(str(self.path[-1]), self.shape, value)
        return [old for old in self.old if not new.gives(old) and not new.has_key_of(old)]


def strategy_of(name: str, shape: Shape, entries: list[Any]) -> Strategy:
    """`shape` has its usual key, if any."""
    directives = list(map(directive_of, entries))
    if "replace" in directives:
        return Strategy.REPLACE
    is_deletion_by_fields = "delete" in directives and not shape.merge_key
    if name in ALWAYS_ADDED_TO or "append" in directives or is_deletion_by_fields:
        return Strategy.APPEND
    if shape.merges or (is_keyed(shape) and isinstance(entries, Entries)):
        if name in _ORDERED or shape.item.name in _ORDERED_TYPES:
            return Strategy.MERGE_NEW_LAST
        return Strategy.MERGE_NEW_FIRST if shape.merges else Strategy.MERGE_AS_APPLY
    is_written_empty = not entries and not isinstance(entries, Entries | WholeList)
    return Strategy.REPLACE if is_written_empty else Strategy.REPLACE_IF_LOSSLESS


def puts_new_first(name: str, shape: Shape, entries: list[Any], order: Any) -> bool:
    """Whether `$setElementOrder` names just the patch's entries, in a list where new ones go last.

    It then asks for `MERGE_NEW_FIRST`, which a policy can follow too.
    """
    if not order or strategy_of(name, shape, entries) is not Strategy.MERGE_NEW_LAST:
        return False
    identify = by_key(shape.merge_key or next(iter(shape.list_keys), ""))
    keys = [identify(entry) for entry in entries if directive_of(entry) is None]
    is_distinct = None not in keys and len(set(keys)) == len(keys)
    return is_distinct and keys == list(map(identify, as_list(order)))


def replacements(live: Any, patch: Map, shape: Shape, path: KeyPath = ()) -> Iterator[Replacement]:
    """`live` may be None, to ask about the patch alone."""
    if PATCH in patch or shape.replaces:
        return
    for key, value in patch.items():
        if isinstance(value, dict):
            yield from replacements(as_map(live).get(key), value, shape.child(key), (*path, key))
        elif isinstance(value, list) and not is_directive(key):
            keyed = with_usual_key(key, shape.child(key), value)
            yield from _in_list(as_list(as_map(live).get(key)), value, keyed, (*path, key))


def _in_list(
    live: list[Any], entries: list[Any], shape: Shape, path: KeyPath
) -> Iterator[Replacement]:
    name = str(path[-1])
    strategy = strategy_of(name, shape, entries)
    if shape is UNKNOWN or strategy is Strategy.REPLACE:
        return
    if strategy is Strategy.REPLACE_IF_LOSSLESS:
        yield Replacement(path, shape, live, entries)
        return
    rules = AdditiveList(name, shape, live)
    for index, entry in enumerate(entries):
        is_nested = any(isinstance(value, dict | list) for value in as_map(entry).values())
        if is_nested and rules.identity(entry):  # One with no identity is added whole.
            old = next((live[place] for place in rules.places_for(entry)), None)
            yield from replacements(old, entry, shape.item, (*path, index))
