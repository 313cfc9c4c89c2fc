"""A watched lookup as a test on objects, and the one value under which it can be filed."""

from collections.abc import Callable
from typing import NamedTuple

from eventrules.cluster.snapshot import Snapshot
from eventrules.language.selectors import FieldRequirement, FieldSelector, LabelSelector, Operator
from eventrules.planning.facts import GetObject, ListObjects
from eventrules.planning.objects import Object

Decode = Callable[[Snapshot], Object]
Term = tuple[str, str | None]  # A namespace, or "" for any, and the value of a label or field.

_NAME = "metadata.name"


class Axis(NamedTuple):
    """What an index files objects by."""

    by_namespace: bool
    label: str = ""
    field: str = ""

    def term_of(self, snapshot: Snapshot, decode: Decode) -> Term:
        namespace = snapshot.namespace if self.by_namespace else ""
        if self.field:
            return namespace, _field_of(snapshot, FieldRequirement(self.field, True, ""), decode)
        return namespace, snapshot.labels.get(self.label)


class Question(NamedTuple):
    namespace: str  # Empty: all.
    labels: LabelSelector
    fields: FieldSelector

    @classmethod
    def of(cls, query: GetObject | ListObjects) -> "Question":
        if isinstance(query, GetObject):
            named = FieldSelector((FieldRequirement(_NAME, True, query.name),))
            return cls(query.namespace, LabelSelector(), named)
        labels, fields = LabelSelector.parse(query.labels), FieldSelector.parse(query.fields)
        return cls(query.namespace, labels, fields)

    def admits(self, snapshot: Snapshot, decode: Decode) -> bool:
        return (
            self.namespace in ("", snapshot.namespace)
            and self.labels.matches(snapshot.labels)
            and all(
                (_field_of(snapshot, need, decode) == need.value) is need.equal
                for need in self.fields.requirements
            )
        )

    def place(self, known: "Question") -> tuple[Axis, Term]:
        """Where all that it admits is filed. What is `known` to hold would tell nothing apart."""
        by_namespace = bool(self.namespace)
        fields = [n for n in self.fields.requirements if n.equal]
        for need in fields:
            if need.path == _NAME:
                return Axis(by_namespace, field=_NAME), (self.namespace, need.value)
        for label in self.labels.requirements:
            is_one_value = label.operator is Operator.IN and len(label.values) == 1
            if is_one_value and label not in known.labels.requirements:
                return Axis(by_namespace, label=label.key), (self.namespace, label.values[0])
        for need in fields:
            if need not in known.fields.requirements:
                return Axis(by_namespace, field=need.path), (self.namespace, need.value)
        return Axis(by_namespace), (self.namespace, None)


def _field_of(snapshot: Snapshot, need: FieldRequirement, decode: Decode) -> str:
    return snapshot.name if need.path == _NAME else need.actual(decode(snapshot))
