"""Label and field selectors that choose what the API server would choose."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

from eventrules.language.errors import LanguageError

_NAME = re.compile(r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = re.compile(r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?")
_DNS_SUBDOMAIN = re.compile(r"[a-z0-9]+(?:(?:-+|\.)[a-z0-9]+)*")
_NAME_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"


def is_label_key(text: str) -> bool:
    prefix, slash, name = text.rpartition("/")
    if slash and not is_dns_subdomain(prefix):
        return False
    return _NAME.fullmatch(name) is not None


def is_label_value(text: str) -> bool:
    return text == "" or _NAME.fullmatch(text) is not None


def is_dns_label(text: str) -> bool:
    return _DNS_LABEL.fullmatch(text) is not None


def is_dns_subdomain(text: str) -> bool:
    return len(text) <= 253 and _DNS_SUBDOMAIN.fullmatch(text) is not None


class Operator(Enum):
    IN = "in"
    NOT_IN = "notin"
    EXISTS = "exists"
    ABSENT = "!"
    GREATER = ">"
    LESS = "<"


@dataclass(frozen=True, slots=True)
class Requirement:
    """One condition on a label. `values` is kept sorted, so equal conditions compare equal."""

    key: str
    operator: Operator
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(sorted(set(self.values))))

    def matches(self, labels: Mapping[str, Any]) -> bool:
        value = labels.get(self.key)
        operator = self.operator
        if operator is Operator.IN:
            return value in self.values
        if operator is Operator.NOT_IN:
            return value not in self.values
        if operator is Operator.EXISTS:
            return value is not None
        if operator is Operator.ABSENT:
            return value is None
        number, bound = _int64(value), int(self.values[0])
        if number is None:
            return False
        return number > bound if operator is Operator.GREATER else number < bound

    def __str__(self) -> str:
        if self.operator is Operator.EXISTS:
            return self.key
        if self.operator is Operator.ABSENT:
            return f"!{self.key}"
        if len(self.values) == 1:
            sign = {Operator.IN: "=", Operator.NOT_IN: "!="}.get(self.operator, self.operator.value)
            return f"{self.key}{sign}{self.values[0]}"
        return f"{self.key} {self.operator.value} ({','.join(self.values)})"


@dataclass(frozen=True, slots=True)
class LabelSelector:
    """Requirements that must all hold. With none, it matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.strip():
            return cls()
        return cls(tuple(_parse_requirement(term.strip()) for term in _split_labels(text)))

    @classmethod
    def from_map(cls, labels: Mapping[str, Any]) -> Self:
        requirements = [_checked(key, Operator.IN, [value]) for key, value in labels.items()]
        return cls(tuple(sorted(requirements, key=lambda requirement: requirement.key)))

    def matches(self, labels: Mapping[str, Any] | None) -> bool:
        labels = labels or {}
        for requirement in self.requirements:  # noqa: SIM110 (a generator doubles the cost)
            if not requirement.matches(labels):
                return False
        return True

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


_WORD = r"[^\s=!<>(),]"
_PRESENCE = re.compile(rf"(!?)\s*({_WORD}+)")
_COMPARISON = re.compile(rf"({_WORD}+)\s*(==|!=|[=<>])\s*({_WORD}*)")
_MEMBERSHIP = re.compile(rf"({_WORD}+)\s+(in|notin)\s*\(([^()]*)\)")
_SIGNS = {"=": Operator.IN, "==": Operator.IN, "!=": Operator.NOT_IN}


def _split_labels(text: str) -> list[str]:
    terms, start, inside = [], 0, False
    for position, character in enumerate(text):
        if character in "()":
            inside = character == "("
        elif character == "," and not inside:
            terms.append(text[start:position])
            start = position + 1
    return [*terms, text[start:]]


def _parse_requirement(term: str) -> Requirement:
    if found := _PRESENCE.fullmatch(term):
        return _checked(found[2], Operator.ABSENT if found[1] else Operator.EXISTS, [])
    if found := _COMPARISON.fullmatch(term):
        return _checked(found[1], _SIGNS.get(found[2]) or Operator(found[2]), [found[3]])
    if found := _MEMBERSHIP.fullmatch(term):
        values = [value.strip() for value in found[3].split(",")]
        return _checked(found[1], Operator(found[2]), values)
    if not term:
        raise LanguageError("the label selector has an empty term", "remove the extra comma")
    raise LanguageError(
        f"{term!r} is not a label selector",
        "write key=value, key!=value, key in (a,b), key notin (a,b), key, !key, key>1 or key<1,"
        " with commas between them",
    )


def _checked(key: Any, operator: Operator, values: list[Any]) -> Requirement:
    if not isinstance(key, str) or not is_label_key(key):
        fix = f"use {_NAME_RULE}, after an optional prefix such as example.com/"
        raise LanguageError(f"{key!r} is not a label key", fix)
    for value in values:
        if not isinstance(value, str):
            raise LanguageError(f"the value of the label {key} is not a string", "put it in quotes")
        if not is_label_value(value):
            raise LanguageError(f"{value!r} is not a label value", f"use {_NAME_RULE}")
        if operator in (Operator.GREATER, Operator.LESS) and _int64(value) is None:
            raise LanguageError(
                f"{key}{operator.value}{value} does not compare with a whole number",
                f"write it like {key}{operator.value}1",
            )
    return Requirement(key, operator, tuple(values))


def _int64(value: Any) -> int | None:
    if isinstance(value, str) and len(value) <= 63 and value.isascii() and value.isdigit():
        return int(value) if int(value) < 2**63 else None
    return None


# Where the server does not simply read the path: its kinds, where it looks, and its default.
_SPECIAL_FIELDS: dict[str, tuple[tuple[str, ...], tuple[str, ...], str]] = {
    "spec.hostNetwork": (("Pod",), ("spec.hostNetwork",), "false"),
    "spec.host": (("Pod",), ("spec.host", "spec.nodeName"), ""),
    "spec.unschedulable": (("Node",), ("spec.unschedulable",), "false"),
    "status.replicas": (("ReplicationController",), ("status.replicas",), "0"),
    "status.successful": (("Job",), ("status.succeeded",), "0"),
    "source": (("Event",), ("source.component", "reportingComponent"), ""),
}
_FIELD_TERM = re.compile(r"(?:\\.?|[^\\,])+", re.DOTALL)
_FIELD_COMPARISON = re.compile(r"([^=!]*)(!=|==|=)(.*)", re.DOTALL)
_FIELD_PATH = re.compile(r"[\w-]+(?:\.[\w-]+)*", re.ASCII)
_FIELD_VALUE = re.compile(r"(?:\\[\\,=]|[^\\,=])*")


def escape_field_value(text: str) -> str:
    """The text as one value of a field selector, whatever characters it has."""
    return re.sub(r"[\\,=]", r"\\\g<0>", text)


@dataclass(frozen=True, slots=True)
class FieldRequirement:
    """One condition on a dotted path, which the server compares as text."""

    path: str
    equal: bool
    value: str

    def matches(self, body: Mapping[str, Any]) -> bool:
        return (self.actual(body) == self.value) is self.equal

    def keys_read(self) -> list[tuple[str, ...]]:
        special = _SPECIAL_FIELDS.get(self.path)
        return [tuple(path.split(".")) for path in (self.path, *(special[1] if special else ()))]

    def actual(self, body: Mapping[str, Any]) -> str:
        """The field's text as the server would see it."""
        paths, default = self.sources(body.get("kind"))
        for path in paths:
            if text := _field_text(body, path):
                return text
        return default

    def sources(self, kind: str | None) -> tuple[tuple[str, ...], str]:
        """The paths at which the server looks, in order, and the text if it finds none."""
        special = _SPECIAL_FIELDS.get(self.path)
        return special[1:] if special and kind in (None, *special[0]) else ((self.path,), "")

    def __str__(self) -> str:
        return f"{self.path}{'=' if self.equal else '!='}{escape_field_value(self.value)}"


@dataclass(frozen=True, slots=True)
class FieldSelector:
    """Requirements that must all hold. With none, it matches everything."""

    requirements: tuple[FieldRequirement, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(tuple(_parse_field(term) for term in _FIELD_TERM.findall(text) if term.strip()))

    def matches(self, body: Mapping[str, Any]) -> bool:
        return all(requirement.matches(body) for requirement in self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


def _parse_field(term: str) -> FieldRequirement:
    found = _FIELD_COMPARISON.fullmatch(term.lstrip())
    if not found or not _FIELD_PATH.fullmatch(found[1].rstrip()):
        raise LanguageError(
            f"{term!r} is not a field selector",
            "write path=value or path!=value, like status.phase=Running, with commas between them",
        )
    path, sign, value = found.groups()
    if path != path.rstrip():
        fix = f"write {path.rstrip()}{sign}{value.strip()}"
        raise LanguageError(f"the field selector {term!r} has a space before {sign}", fix)
    if not _FIELD_VALUE.fullmatch(value):
        fix = "put a backslash before each '=', ',' and backslash in it"
        raise LanguageError(f"the value in the field selector {term!r} is not escaped", fix)
    return FieldRequirement(path, sign != "!=", re.sub(r"\\(.)", r"\1", value))


def _field_text(body: Any, path: str) -> str:
    for key in path.split("."):
        if not isinstance(body, dict):
            return ""
        body = body.get(key)
    if body is None:
        return ""
    return body if isinstance(body, str) else json.dumps(body)
