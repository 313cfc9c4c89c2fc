"""Trigger parameters: a value from the event, put at an sjson path."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from eventrules.argo.expressions import go_template, jmes, payload
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.text import Text
from eventrules.argo.fields import Field, Notes, Unsupported
from eventrules.argo.inventory import Manifest
from eventrules.argo.sources.resource import ResourceSource
from eventrules.argo.sources.source import Source
from eventrules.language.values import MAX_DEPTH, scalar_text

IDENTITY_PATHS = (("metadata", "name"), ("metadata", "namespace"))
_SOURCE_KEYS = ("dependencyName", "dataKey", "dataTemplate", "contextKey", "contextTemplate")
_STEP = r"(?:\\.|[^\\.|*?#@])+"
_INDEX = re.compile("-1|[0-9]{1,9}")


@dataclass(frozen=True, slots=True)
class TriggerParameter:
    field: Field
    dest: tuple[str, ...]
    value: Text | Value  # A Value keeps its type.
    operation: str

    def joined_to(self, current: str | Value | Text) -> Text:
        pair = (current, self.value) if self.operation == "append" else (self.value, current)
        return Text.of(*pair)


@dataclass(frozen=True, slots=True)
class TriggerBinding:
    """One trigger of a Sensor, fired by one of its dependencies."""

    sensor: Manifest
    trigger: Field
    dependency: Field
    source: Source
    events: tuple[str, ...]  # Of the watched objects.
    notes: Notes

    @property
    def watched(self) -> ResourceSource | None:
        """None if the event has no object."""
        return self.source if isinstance(self.source, ResourceSource) else None

    def parameters(self, given: Field) -> Iterator[TriggerParameter]:
        for entry in given:
            self.notes.add_ignored(entry, "src", "dest", "operation")
            operation = entry["operation"].choice(("overwrite", "append", "prepend"), "overwrite")
            if (value := self.value(entry["src"])) is not None:
                yield TriggerParameter(entry["dest"], _dest(entry["dest"]), value, operation)

    def outer_parameters(self, *prefix: str) -> Iterator[TriggerParameter]:
        """Those beside `template`, whose paths start there."""
        for parameter in self.parameters(self.trigger["parameters"]):
            if parameter.dest[: len(prefix)] != prefix or parameter.dest == prefix:
                parameter.field.refuse(f"only paths inside {'.'.join(prefix)} are translated")
            yield replace(parameter, dest=parameter.dest[len(prefix) :])

    def value(self, src: Field) -> Text | Value | None:
        """None where Argo leaves the destination as it is."""
        self.notes.add_ignored(src, *_SOURCE_KEYS, "value", "useRawData")
        fixed = None if src["value"].value is None else src["value"].text()
        name = src["dependencyName"].required()
        if name != self.dependency["name"].text():
            if all(name != each["name"].text() for each in self.sensor.spec["dependencies"]):
                note = "the Sensor has no such dependency, so as in Argo no event supplies this"
                self.notes.add(src["dependencyName"], note, "correct the name")
            return None if fixed is None else Text.of(fixed)
        for root, word in ((self.source.data, "data"), (self.source.context, "context")):
            if src[f"{word}Key"] or src[f"{word}Template"]:
                return self._selected(src, root, word, fixed)
        return self._whole_event() if fixed is None else Text.of(fixed)

    def _selected(
        self, src: Field, root: payload.PayloadPart, word: str, fixed: str | None
    ) -> Text | Value:
        key, template = src[f"{word}Key"], src[f"{word}Template"]
        value = None if fixed is None else Value.of(fixed)
        if key:
            keeps_type = src["useRawData"].flag()
            with key:
                try:
                    found = payload.value_or_null_text(root, key.text(), keeps_type=keeps_type)
                    value = _or_fallback(found, value)
                except payload.NeverThere as error:
                    if value is None and not template:
                        raise
                    self.notes.add(
                        key, f"{error.args[0]}, so as in Argo it is unused", error.args[1]
                    )
            if value and not template:
                self._note_whole_event(key, value, fixed)
                return value if keeps_type and not value.is_text else Text.of(value)
        with template:
            text = go_template.translate(template.text(), root)
            if value is None and go_template.prints_what_is_never_there(template.text(), root):
                raise payload.NeverThere.under(root)
            text = text.or_else(value and value.as_text())
            if len(text.parts) == 1:
                self._note_whole_event(template, text.as_value(), fixed)
            return text

    def _note_whole_event(self, selector: Field, value: Value, fixed: str | None) -> None:
        may_lack = not value.is_filled and not value.code.startswith(payload.NAMESPACE)
        if self.source.origin.is_old and fixed is None and may_lack:
            difference = "if this is missing the trigger fails, where Argo puts in the whole event"
            self.notes.add(selector, difference, "give a `value` to fall back on, and import again")

    def _whole_event(self) -> Text:
        data = Value(f"base64_encode(to_json({self.source.data.value.code}))")
        event = jmes.hash_of({"context": self.source.context.value, "data": data})
        return Text.of(Value(f"to_json({event.code})", True, True))


def _or_fallback(value: Value, fallback: Value | None) -> Value:
    if fallback is None or value.is_filled:
        return value
    return Value(f"not_null({value.code}, {fallback.code})", value.is_text, fallback.is_filled)


def _dest(field: Field) -> tuple[str, ...]:
    if not field.text():
        return ()
    steps = re.findall(_STEP, field.text())
    if ".".join(steps) != field.text() or len(steps) > MAX_DEPTH:
        field.refuse("of sjson's path syntax, only keys, indexes and -1 are translated")
    return tuple(steps)


def key_of(step: str) -> str:
    """A leading colon marks a number as a key."""
    return re.sub(r"\\(.)", r"\1", step.removeprefix(":"))


def is_index(step: str) -> bool:
    return _INDEX.fullmatch(step) is not None


def filled_in(tree: Any, parameters: Iterable[TriggerParameter]) -> Any:
    """A copy of the tree, with each parameter in its place."""
    for parameter in parameters:
        if not parameter.dest:
            parameter.field.refuse("it is missing", "add it")
        with parameter.field:
            tree = _put(tree, parameter.dest, parameter)
    return tree


def _put(tree: Any, steps: tuple[str, ...], parameter: TriggerParameter) -> Any:
    if not steps:
        if tree is None or parameter.operation == "overwrite":
            return parameter.value
        if isinstance(tree, dict | list):
            raise Unsupported("joining text to a map or list has no translation")
        return parameter.joined_to(tree if isinstance(tree, Text | Value) else scalar_text(tree))
    step, rest = steps[0], steps[1:]
    if isinstance(tree, Value):
        raise Unsupported("a path into the value of an earlier parameter has no translation")
    if isinstance(tree, dict) or not (is_index(step) or isinstance(tree, list)):
        mapping = tree if isinstance(tree, dict) else {}
        return {**mapping, key_of(step): _put(mapping.get(key_of(step)), rest, parameter)}
    entries = list(tree) if isinstance(tree, list) else []
    if not is_index(step) or int(step) > len(entries):
        raise Unsupported("the list has no such entry", "correct the path")
    if int(step) in (-1, len(entries)):
        return [*entries, _put(None, rest, parameter)]
    entries[int(step)] = _put(entries[int(step)], rest, parameter)
    return entries
