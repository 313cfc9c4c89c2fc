"""The headers and the body of a request, in the shape that Argo gives them."""

from dataclasses import dataclass

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import NeverThere, PayloadPart
from eventrules.kube.field_types import ANY, Shape
from eventrules.language.expressions.tokens import as_literal

_LIST_OF_TEXT = Shape("list", element=Shape("string"))
_MAP_OR_LIST = Shape("struct", element=ANY)
_TAKEN_OUT_BY_GO = ("Host", "Transfer-Encoding")


def header(name: str) -> Value:
    return Value(f"request.headers.{jmes.key(name.lower())}", is_text=True)


class GoHeaders(PayloadPart):
    """Go's `http.Header`: each name is in canonical form, and has a list of values."""

    @classmethod
    def whole(cls) -> "GoHeaders":
        return cls(Value("request.headers"), Shape("map"))

    def child(self, name: str) -> PayloadPart:
        canonical = "-".join(word.capitalize() for word in name.split("-"))
        if canonical in _TAKEN_OUT_BY_GO:
            raise NeverThere("remove it: Argo does not pass this header on")
        if name != canonical:
            raise NeverThere(f"write {canonical}, as Argo spells this header")
        first = header(name)
        listed = Value(jmes.only_if(first.exists(), f"[{first.code}]"))
        return _HeaderValues(listed, _LIST_OF_TEXT, first=first)


@dataclass(frozen=True, kw_only=True)
class _HeaderValues(PayloadPart):
    """A list of one, since the engine joins the values of a header that repeats."""

    first: Value

    def index(self, number: int) -> PayloadPart:
        return super().index(number) if number else PayloadPart(self.first)


class _BodyPart(PayloadPart):
    """A part of the body. Unlike the API server, senders write null for what is empty."""

    def child(self, name: str) -> PayloadPart:
        code = self.value.code
        presence = (f"type({code}) == 'object'", jmes.call("pick", code, as_literal(name)))
        return _BodyPart(super().child(name).value, needs=self.needs, presence=presence)

    def index(self, number: int) -> PayloadPart:
        return _BodyPart(super().index(number).value, needs=self.needs)


@dataclass(frozen=True, kw_only=True)
class Body(PayloadPart):
    """What was sent, and the fields that Argo adds to it."""

    sent: PayloadPart
    added: dict[str, Value]

    @classmethod
    def named(cls, code: str, added: dict[str, Value]) -> "Body":
        whole = jmes.call("merge", code, jmes.hash_of(added).code) if added else code
        sent = _BodyPart(Value(code))
        return cls(Value(whole, is_filled=True), _MAP_OR_LIST, sent=sent, added=added)

    def child(self, name: str) -> PayloadPart:
        return PayloadPart(self.added[name]) if name in self.added else self.sent.child(name)
