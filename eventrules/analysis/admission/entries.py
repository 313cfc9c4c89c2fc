"""CEL tests for the entry of a list that an entry of a patch means."""

from typing import Any

from eventrules.analysis.admission.cel import Access, literal
from eventrules.kube.merge.defaulting import stored, with_defaults
from eventrules.kube.merge.env_order import REFERENCE
from eventrules.kube.merge.lists import AdditiveList
from eventrules.kube.merge.strategic import whole_value
from eventrules.language.expressions.computed import Computed
from eventrules.language.values import Map


class EntryTests:
    def __init__(self, identities: AdditiveList, entry: Access) -> None:
        self._identities = identities
        self._entry = entry

    def means(self, wanted: Any) -> str:
        return self.agrees(wanted, self._identities.identity(wanted))

    def agrees(self, wanted: Any, keys: tuple[str, ...]) -> str:
        return " && ".join(self._has(wanted, key) for key in keys) or self.equals(wanted)

    def equals(self, wanted: Any) -> str:
        item = self._entry.shape
        as_stored = with_defaults(stored(whole_value(wanted, item), None, item), item)
        return f"{self._entry.strict} == {literal(as_stored)}"

    def uses(self, name: str) -> str:
        """Whether it is a variable whose value names this one."""
        reference = f'"$(" + {literal(name)} + ")"'
        if not isinstance(name, Computed):
            reference = literal(f"$({name})")
        # The first test is the cheaper by far.
        return f'{self._value()}.contains("$(") && {reference} in {self.references()}'

    def references(self) -> str:
        return f"{self._value()}.findAll({literal(REFERENCE)})"

    def _value(self) -> str:
        value = self._entry.field("value")
        if value.type == "string":
            return value.or_else("")
        return f'(type({value.or_else(None)}) == string ? {value.strict} : "")'

    def _has(self, entry: Map, key: str) -> str:
        field = self._entry.field(key)
        wanted, absent = self._identities.field(entry, key), self._identities.field({}, key)
        if isinstance(wanted, Computed):
            return f"{field.or_else('' if absent is None else absent)} == {literal(wanted)}"
        if wanted != absent:
            return f"{field.or_else(None)} == {literal(stored(wanted, None, field.shape))}"
        return f"{field.or_else('')} " + (
            '== ""' if absent is None else f"in {literal(['', absent])}"
        )
