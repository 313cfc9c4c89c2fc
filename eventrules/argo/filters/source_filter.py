"""An EventSource's `filter`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from eventrules.argo.expressions import jmes, payload
from eventrules.argo.fields import Field, Notes
from eventrules.argo.sources.resource import ResourceSource
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.selectors import (
    FieldRequirement,
    LabelSelector,
    Operator,
    Requirement,
    is_label_key,
    is_label_value,
)
from eventrules.language.time.formats import format_timestamp, parse_timestamp

_FIELD_OPERATIONS = ("==", "=", "!=")
_LABEL_OPERATIONS = {
    **dict.fromkeys(("=", "==", "in"), Operator.IN),
    **dict.fromkeys(("!=", "notin"), Operator.NOT_IN),
    "exists": Operator.EXISTS,
    "!": Operator.ABSENT,
    "gt": Operator.GREATER,
    "lt": Operator.LESS,
}


@dataclass(slots=True)
class SourceFilter:
    keys: dict[str, Any] = field(default_factory=dict)  # Of the rule's `filter`.
    when: list[str] = field(default_factory=list)
    # Argo selects on the server, where an object that starts to match is added, not updated.
    selected_before: list[str] = field(default_factory=list)


def read_filter(source: ResourceSource, notes: Notes) -> SourceFilter:
    given = source.origin.event["filter"]
    given.only("prefix", "labels", "fields", "createdBy", "afterStart")
    result = SourceFilter()
    if prefix := given["prefix"].text():
        result.keys["prefix"] = prefix
    if labels := tuple(_label(*selector) for selector in _selectors(given["labels"])):
        result.keys["labels"] = str(LabelSelector(labels))
        result.selected_before += map(_had_label, labels)
    if source.origin.is_old:
        _add_field_selector(given["fields"], result)
    else:
        for selector in _selectors(given["fields"]):
            result.when += _field_search(source, notes, *selector)
    if given["createdBy"]:
        limit = as_literal(format_timestamp(given["createdBy"].parse(parse_timestamp)))
        result.when.append(f"object.metadata.creationTimestamp <= {limit}")
    return result


def _selectors(given: Field) -> Iterator[tuple[Field, str, Field, Field]]:
    """Each one's place, key, operation and value."""
    if isinstance(given.value, dict):  # Before v0.14.
        for key in given.names():
            yield given[key], key, Field(given.document, given.path, "=="), given[key]
        return
    for entry in given:
        entry.only("key", "operation", "value")
        yield entry, entry["key"].required(), entry["operation"], entry["value"]


def _label(entry: Field, key: str, operation: Field, value: Field) -> Requirement:
    word, text = operation.choice(_LABEL_OPERATIONS, "=="), value.text()
    operator = _LABEL_OPERATIONS[word]
    values = text.split(",") if word in ("in", "notin") else [text]
    if not is_label_key(key) or not all(map(is_label_value, values)):
        entry.refuse("this is not a label's key and value, so Argo does not start", "correct it")
    if operator in (Operator.EXISTS, Operator.ABSENT):
        if text:
            value.refuse(f"the operation {word} takes no value", "remove it")
        values = []
    if word in ("gt", "lt") and not re.fullmatch("[0-9]{1,18}", text):
        value.refuse(f"the operation {word} needs a whole number", "correct it")
    return Requirement(key, operator, tuple(values))


def _had_label(label: Requirement) -> str:
    old, operator = f"oldObject.metadata.labels.{jmes.key(label.key)}", label.operator
    values = list(map(as_literal, label.values))
    if operator is Operator.IN:
        return jmes.any_of(f"{old} == {value}" for value in values)
    if operator is Operator.NOT_IN:
        return jmes.all_of(f"{old} != {value}" for value in values)
    if values:
        return f"to_number({old}) {operator.value} `{int(label.values[0])}`"
    return f"{old} {'!=' if operator is Operator.EXISTS else '=='} `null`"


def _add_field_selector(given: Field, result: SourceFilter) -> None:
    terms = []
    for entry, key, operation, value in _selectors(given):
        if not re.fullmatch(r"\w+(?:\.\w+)*", key):
            entry.refuse("its key is no field that the server selects on", "correct it")
        equal = operation.choice(_FIELD_OPERATIONS, "==") != "!="
        terms.append(str(FieldRequirement(key, equal, value.text())))
        path = ".".join(map(jmes.key, key.split(".")))
        comparison = f"{'==' if equal else '!='} {as_literal(value.text())}"
        result.selected_before.append(f"to_string(not_null(oldObject.{path}, '')) {comparison}")
    if terms:
        result.keys["fields"] = ",".join(terms)


def _field_search(
    source: ResourceSource, notes: Notes, entry: Field, key: str, operation: Field, value: Field
) -> list[str]:
    if not operation:
        operation.refuse(
            "without it Argo since v1.1 matches nothing, whatever its documentation says",
            'if the trigger should fire, add `operation: "=="`',
        )
    found = operation.choice(_FIELD_OPERATIONS) != "!="
    if not (value.text().startswith("^") or value.text().endswith("$")):
        difference = "as in Argo, this pattern matches anywhere in the text; before v1.1 it did not"
        notes.add(value, difference, "for an exact match, put ^ and $ around it")
    with entry:
        text = payload.value_of(payload.body(source.shape), key)
        if not text.is_text:  # Argo searches the empty string in place of any other type.
            code = text.code
            if found and not jmes.finds(value.text(), ""):
                text = jmes.Value(f"if(type({code}) == 'string', {code})", is_text=True)
            else:
                other = f"if({jmes.grouped(code)} != `null`, '')"
                text = jmes.Value(f"if(type({code}) == 'string', {code}, {other})", is_text=True)
        return jmes.search(value.text(), text, found=found)
