"""Writing CEL: literals, expressions, and paths into an object that may lack them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from eventrules.kube.field_types import Shape
from eventrules.language.errors import LanguageError
from eventrules.language.expressions.computed import Computed
from eventrules.language.rules.scopes import ITEM
from eventrules.language.values import type_name
from eventrules.planning.admit.patches import OwnName

# The server passes a patch's values through a double, and turns a larger number into text.
_LARGEST_NUMBER = 2**53 - 1
_LONGEST = 20_000
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9]*")
_RESERVED = frozenset(
    "as break const continue else false for function if import in let loop namespace null"  # noqa: SIM905
    " package return true var void while".split()
)
# In other types, a required list or map that is missing is null.
_WITHOUT_NULLS = ("core.v1.Container", "core.v1.PodSpec", "meta.v1.ObjectMeta")
_TYPES = {
    "boolean": "boolean",
    "bytes": "string",
    "integer": "number",
    "list": "array",
    "map": "object",
    "number": "number",
    "quantity": "string",
    "string": "string",
    "struct": "object",
}


def literal(value: Any) -> str:
    """The only way by which a rule's text gets into CEL."""
    if isinstance(value, Computed):
        return reference(value)
    if isinstance(value, str):
        return '"' + "".join(map(_escaped, value)) + '"'
    if isinstance(value, list):
        entries = zip(value, _alike(value), strict=True)
        return "[" + ", ".join("?" * _is_optional(each) + text for each, text in entries) + "]"
    if isinstance(value, dict):
        pairs = zip(value.items(), _alike(list(value.values())), strict=True)
        fields = (f"{'?' * _is_optional(v)}{_key(k)}: {text}" for (k, v), text in pairs)
        return "{" + ", ".join(fields) + "}"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if not abs(value) <= _LARGEST_NUMBER:
        raise LanguageError("ADMIT cannot translate a number this large", "use one below 2^53")
    return repr(value)


def reference(value: Any, index: str = "i", item: str = ITEM) -> str:
    """A literal, or the policy's variable that has a computed value, for that item of its loop."""
    if isinstance(value, OwnName):
        return f"{item}.name"
    if isinstance(value, Computed):
        return f"variables.{value.name}" + f"[{index}]" * value.reads_item
    return literal(value)


def all_of(*tests: str) -> str:
    """Of those that are not empty."""
    return " && ".join(filter(None, tests))


def operation(verb: str, pointer: str, more: str = "") -> str:
    return f'JSONPatch{{op: "{verb}", path: {pointer}{more}}}'


def escaped_key(key: str) -> str:
    """As a step of a JSON pointer."""
    if not key.isprintable():
        cause = "ADMIT cannot translate a key with a control character"
        raise LanguageError(cause, "remove that character")
    return key.replace("~", "~0").replace("/", "~1")


@contextmanager
def located(*path: str | int) -> Iterator[None]:
    """Gives this path to an error that has none."""
    try:
        yield
    except LanguageError as error:
        raise LanguageError(error.cause, error.fix, error.path or path) from None


def _key(key: str) -> str:
    return f"string({literal(key)})" if isinstance(key, Computed) else literal(key)


def _is_optional(value: Any) -> bool:
    return isinstance(value, Computed) and value.is_optional


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _alike(values: list[Any]) -> list[str]:
    """The server compiles no list or map whose entries differ in type."""
    types = set(map(type, values))
    is_uniform = len(values) == 1 or types in ({str}, {int}, {bool})
    texts = [literal(each) if is_uniform else f"dyn({literal(each)})" for each in values]
    return [
        f"({text} == null ? optional.none() : optional.of({text}))" if _is_optional(each) else text
        for each, text in zip(values, texts, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Access:
    """A way to a part of the object."""

    shape: Shape
    strict: str  # Fails where the part is missing.
    optional: str = ""  # Empty for a part that is always there.
    is_regular: bool = False  # Where it is there, it has its type, and is not null.

    @property
    def type(self) -> str | None:
        """As JMESPath names it, where it is known."""
        return _TYPES.get(self.shape.type)

    def field(self, key: str) -> Self:
        child, start = self.shape.child(key), self.optional or self.strict
        is_word = _WORD.fullmatch(key) and key not in _RESERVED
        strict = self.strict + (f".{key}" if is_word else f"[{literal(key)}]")
        if not self.optional and child.type == "struct" and child.zero_is_absent:
            return type(self)(child, strict, is_regular=True)
        optional = start + (f".?{key}" if is_word else f"[?{literal(key)}]")
        is_scalar = _TYPES.get(child.type) in ("boolean", "number", "string")
        is_regular = is_scalar or (child.type in _TYPES and self.shape.name in _WITHOUT_NULLS)
        return type(self)(child, strict, optional, is_regular)

    def index(self, index: int) -> Self:
        start = self.optional or self.strict
        item = self.shape.item
        return type(self)(
            item, f"{self.strict}[{literal(index)}]", f"{start}[?{index}]", item.type in _TYPES
        )

    def entry(self, name: str) -> Self:
        """One of a list's entries, as the variable of a macro."""
        return type(self)(self.shape.item, name, is_regular=self.shape.item.type in _TYPES)

    def or_else(self, default: Any) -> str:
        # After an index, the compiler would take the default's type for the value's.
        misleads = self.optional.endswith("]") and type_name(default) != self.type
        text = f"dyn({literal(default)})" if misleads else literal(default)
        return f"{self.optional}.orValue({text})" if self.optional else self.strict

    def holds(self, kind: str) -> str:
        """`kind` is `list` or `map`."""
        return self.is_there() if self.is_regular else f"type({self.or_else(None)}) == {kind}"

    def entries(self) -> str:
        """The list, or an empty one."""
        return (
            self.or_else([]) if self.is_regular else f"({self.holds('list')} ? {self.strict} : [])"
        )

    def is_there(self) -> str:
        return f"{self.optional}.hasValue()" if self.optional else "true"


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    type: str | None = "boolean"  # None: it is not known. Any but a test may also be null.
    can_fail: bool = False
    is_term: bool = True  # It needs no brackets inside another expression.
    access: Access | None = None
    strict: str = ""  # Gives the value, and fails on null. Empty if there is no such form.
    present: str = ""  # With `strict`: whether it is not null. Empty if it never is.

    def __post_init__(self) -> None:
        if len(self.text) > _LONGEST:
            raise LanguageError("this is too long for ADMIT", "split it into several conditions")

    def __str__(self) -> str:
        return self.text if self.is_term else f"({self.text})"

    @property
    def required(self) -> str:
        """For a function that fails on null."""
        if self.type == "null":
            return self.dynamic
        return self.access.strict if self.access else self.strict or str(self)

    @property
    def required_dynamic(self) -> str:
        return self.required if self.access else f"dyn({self.required})"

    @property
    def dynamic(self) -> str:
        """The compiler then lets it meet a value of any type."""
        return self.text if self.access else f"dyn({self.text})"

    @property
    def is_not_null(self) -> str:
        """A test. Empty for a value that is never null."""
        if self.access and self.access.is_regular:
            return self.access.is_there() if self.access.optional else ""
        return self.present if self.strict else f"{self.dynamic} != null"

    @property
    def is_sure(self) -> bool:
        """Whether it is text, and never null."""
        return self.type == "string" and not self.is_not_null
