"""Strict reading of a manifest: each value knows its place, and an unknown key is refused."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NoReturn, TypeVar

from eventrules.language.errors import LanguageError
from eventrules.language.problems import Problem
from eventrules.language.text import printable
from eventrules.language.trees import KeyPath, show_path
from eventrules.language.yaml.reader import Document

T = TypeVar("T")

BY_HAND = "write this rule by hand"


class Untranslatable(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class Unsupported(Exception):
    """A reason, raised where the place is not known. `Field.__exit__` adds that."""


@dataclass(frozen=True, slots=True)
class Field:
    """A place in a document. As in Go, null and empty values count as absent."""

    document: Document
    path: KeyPath
    value: Any

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def __getitem__(self, key: str) -> "Field":
        value = self._typed(dict, "a map", {}).get(key)
        return Field(self.document, (*self.path, key), value)

    def __iter__(self) -> Iterator["Field"]:
        entries: list[Any] = self._typed(list, "a list", [])
        return (Field(self.document, (*self.path, n), entry) for n, entry in enumerate(entries))

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Unsupported):
            self.refuse(*error.args)
        if isinstance(error, RecursionError):
            self.refuse("it is nested too deeply")

    def names(self) -> list[str]:
        return list(self._typed(dict, "a map", {}))

    def only(self, *known: str) -> "Field":
        for key in self.names():
            if key not in known:
                fix = "correct its spelling or indentation, or remove it if it has no effect"
                self[key].refuse("this key is unknown here, and may restrict what fires", fix)
        return self

    def text(self, default: str = "") -> str:
        return self._typed(str, "text", default, "put it in quotes") or default

    def required(self) -> str:
        return self.text() or self.refuse("it is missing", "add it")

    def flag(self) -> bool:
        return self._typed(bool, "true or false", False)

    def count(self) -> int:
        number = self._typed(int, "a whole number", 0)
        return number if number >= 0 else self.refuse("it is negative", "correct it")

    def choice(self, choices: Collection[str], default: str = "") -> str:
        if (text := self.text(default)) not in choices:
            self.refuse("Argo does not accept this value", f"use one of: {', '.join(choices)}")
        return text

    def parse(self, read: Callable[[str], T], default: str = "") -> T:
        try:
            return read(self.text(default))
        except LanguageError as error:
            self.refuse(error.cause, error.fix)

    def refuse(self, cause: str, fix: str = BY_HAND) -> NoReturn:
        raise Untranslatable(self.problem("error", cause, fix))

    def problem(self, severity: Literal["error", "warning"], cause: str, fix: str) -> Problem:
        # No excerpt: manifests hold tokens and Secret data.
        cause = printable(f"{show_path(self.path)}: {cause}")
        return Problem(self.document.position(*self.path), cause, printable(fix), severity)

    def _typed(self, kind: type[T], word: str, default: T, fix: str = "correct it") -> T:
        if self.value is None:
            return default
        if type(self.value) is not kind:
            self.refuse(f"Argo needs {word} here", fix)
        return self.value


class Notes:
    """How one rule will differ from its source."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.may_widen = False

    def add(self, field: Field, difference: str, fix: str = "") -> None:
        self.problems.append(field.problem("warning", difference, fix))

    def add_ignored(self, field: Field, *known: str) -> None:
        """For a map inside a trigger's action, where no key can decide what fires."""
        for key in field.names():
            if key not in known:
                fix = "remove it, or correct its spelling or indentation and import again"
                self.add(field[key], "Argo ignores this key here, and so does the rule", fix)

    def add_wider(self, field: Field, difference: str, fix: str = "") -> None:
        """For a difference by which the rule can act where Argo would not have."""
        self.may_widen = True
        self.add(field, f"MAY FIRE MORE WIDELY: {difference}", fix)
