"""What can go wrong in the language: a mistake in a rule, or a failure on one object."""

from eventrules.errors import EventrulesError
from eventrules.language.trees import KeyPath


class LanguageError(EventrulesError):
    """A mistake in text that someone wrote. `path` is its place in a template's tree."""

    exit_status = 2

    def __init__(self, cause: str, fix: str = "", path: KeyPath = ()) -> None:
        super().__init__(cause, fix, path)
        self.cause = cause
        self.fix = fix
        self.path = path

    def __str__(self) -> str:
        return f"{self.cause}; {self.fix}" if self.fix else self.cause


class EvaluationError(EventrulesError):
    """An expression or template failed on one object. It names types, never values."""
