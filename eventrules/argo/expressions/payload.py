"""Argo's event payload as expressions, and gjson paths into it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.fields import Unsupported
from eventrules.kube.field_types import ANY, Shape
from eventrules.language.expressions.tokens import as_literal

NAME = "object.metadata.name"
NAMESPACE = "object.metadata.namespace"
_ALWAYS_THERE = frozenset(
    {"object", "object.metadata", "object.kind", "object.apiVersion", NAME}
    | {f"object.metadata.{name}" for name in ("uid", "resourceVersion", "creationTimestamp")}
)
_TEXT_TYPES = ("string", "time", "bytes", "quantity")
_STEP = re.compile(
    r"""(?: \#\( \s* (?P<field>\w+(?:\.[A-Za-z]\w*)*) \s* (?P<operator>==?|!=) \s*
            (?: "(?P<quoted>[^"\\~]*)" | (?P<bare>[\w.-]+) ) \s* \) (?P<all>\#)?
          | (?P<each>\#)
          | (?P<key>(?:\\.|[^\\.|*?\#@!\[{])(?:\\.|[^\\.|*?])*)
        ) (?:\.(?!$)|$)""",
    re.VERBOSE,
)
_MAY_BE_NO_TEXT = re.compile(r"true|false|[-.0-9]+")
_RULE_NAMES = ("object", "oldObject", "event", "request", "tick", "body", "target")
NOTHING = "`null`"


class NeverThere(Unsupported):
    """A path that no event of the source has."""

    def __init__(self, fix: str) -> None:
        super().__init__("this source's event never has this path", fix)

    @classmethod
    def under(cls, root: "PayloadPart") -> "NeverThere":
        return cls(f"correct it; at the top, the event has {', '.join(root.entries or ())}")


@dataclass(frozen=True, slots=True)
class PayloadPart:
    """A part of the payload: an expression, or else a map that Argo builds itself."""

    value: Value
    shape: Shape = ANY
    entries: "dict[str, PayloadPart] | None" = None
    # A Go template fails unless these hold. While they do, a null is Go's nil, and it goes on.
    needs: tuple[str, ...] = ()
    # Where a sender may have put a null: the conditions for the key to be there at all.
    presence: tuple[str, ...] = ()

    @classmethod
    def of(cls, entries: "dict[str, PayloadPart]") -> "PayloadPart":
        whole = jmes.hash_of({name: entry.value for name, entry in entries.items()})
        return cls(whole if entries else Value(NOTHING), ANY, entries)

    @classmethod
    def constant(cls, text: str) -> "PayloadPart":
        return cls(Value.of(text), entries={})

    def child(self, name: str) -> "PayloadPart":
        if self.entries is not None:
            return self.entries.get(name) or PayloadPart(Value(NOTHING), entries={})
        return self._step(f".{jmes.key(name)}", self.shape.child(name))

    def index(self, number: int) -> "PayloadPart":
        return self._step(f"[{number}]", self.shape.item)

    def walk(self, names: Sequence[str]) -> "PayloadPart":
        place = self
        for name in names:
            place = place.child(name)
        return place

    def _step(self, spelled: str, shape: Shape) -> "PayloadPart":
        code = self.value.code + spelled
        is_text, is_number = shape.type in _TEXT_TYPES, shape.type in ("integer", "number")
        return PayloadPart(
            Value(code, is_text, code in _ALWAYS_THERE, is_number), shape, None, self.needs
        )


def body(shape: Shape, name: str = "object") -> PayloadPart:
    return PayloadPart(Value(name, is_filled=name in _ALWAYS_THERE), shape)


def value_of(root: PayloadPart, path: str) -> Value:
    """What a gjson path gives. Null stands for a path that does not exist."""
    return _places(root, path)[-1].value


def value_or_null_text(root: PayloadPart, path: str, *, keeps_type: bool) -> Value:
    """The same, but a sender's null, or that of an unset timestamp, exists, as the text `null`."""
    *_, parent, place = _places(root, path)
    if place.presence and not keeps_type:
        return Value(jmes.only_if(place.presence, jmes.call("to_string", place.value.code)), True)
    if place.shape.type != "time" or parent.shape.type != "struct" or place.value.is_filled:
        return place.value
    name = as_literal(place.value.code.rpartition(".")[2])
    is_there = f"contains(keys({parent.value.code} || `{{}}`), {name})"
    return Value(f"not_null({place.value.code}, if({is_there}, 'null'))", is_text=True)


def _places(root: PayloadPart, path: str) -> list[PayloadPart]:
    """The root, and where each step leads."""
    places, position, projecting = [root], 0, False
    while position < len(path) or not path:
        step, place = _STEP.match(path, position), places[-1]
        is_last = step is not None and step.end() == len(path)
        # After a projection, JMESPath would apply these to the whole and gjson to each entry.
        if step is None or (projecting and (step["field"] or (step["each"] and is_last))):
            raise Unsupported(
                "of gjson's path syntax, only keys, indexes, # and #(key==value) are translated"
            )
        position, code = step.end(), place.value.code
        if step["key"]:
            place = _key_or_index(place, re.sub(r"\\(.)", r"\1", step["key"]))
        elif step["each"] and is_last:
            place = PayloadPart(
                Value(f"if(type({code}) == 'array', length({code}))", is_number=True)
            )
        elif step["each"] or step["all"]:
            selection = "*" if step["each"] else f"?{_query(step, place)}"
            place, projecting = PayloadPart(Value(f"{code}[{selection}]")), True
        else:
            place = PayloadPart(Value(f"({code}[?{_query(step, place)}] | [0])"), place.shape.item)
        places.append(place)
    if places[-1].value.code == NOTHING:
        raise NeverThere.under(root)
    return places


def _key_or_index(place: PayloadPart, name: str) -> PayloadPart:
    is_map = place.entries is not None or place.shape.type == "map"
    is_index = re.fullmatch("[0-9]{1,9}", name) and not is_map
    return place.index(int(name)) if is_index else place.child(name)


def _query(step: re.Match[str], entries: PayloadPart) -> str:
    names = step["field"].split(".")
    field = PayloadPart(Value("@"), entries.shape.item).walk(names).value
    # Without `@.`, these would be taken for the rule's own names.
    is_taken = names[0] in _RULE_NAMES or not names[0].isalpha()
    code = field.code if is_taken else field.code.removeprefix("@.")
    wanted = step["bare"] or step["quoted"]
    as_written = field.is_text or not _MAY_BE_NO_TEXT.fullmatch(wanted)
    subject = code if as_written else jmes.call("to_string", code)
    if step["operator"] == "!=":
        return f"{code} != `null` && {subject} != {as_literal(wanted)}"
    return f"{subject} == {as_literal(wanted)}"
