"""Trees with `{{ }}` placeholders, filled in once, so that text from an object stays text."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.expression import Expression, compile_expression
from eventrules.language.expressions.placeholders import Placeholder, split_placeholders
from eventrules.language.trees import KeyPath
from eventrules.language.values import UnusableValue, check_size, equal, scalar_text, type_name

_DIRECTIVES = ("$patch", "$retainKeys")
_DIRECTIVE_PREFIXES = ("$setElementOrder", "$deleteFromPrimitiveList")
_LEFT_OUT: Any = object()


class Entries(list[Any]):
    """A list that a patch spells out, entry by entry."""


class WholeList(list[Any]):
    """A list that a placeholder in a patch gives, alone or inside its value."""


@dataclass(slots=True)
class _Options:
    evaluate: Callable[[Expression], Any]
    patch: bool
    escape: Callable[[str], str] | None
    nullable: bool
    in_deletion: bool = False  # Inside a map with `$patch: delete`.


class Template:
    """A checked tree. Two are equal when their sources are."""

    def __init__(self, source: Any, expressions: tuple[Expression, ...] = ()) -> None:
        self.source = source
        self.expressions = expressions
        self.is_literal = not expressions

    def part(self, *path: str | int) -> "Template | None":
        """The template at these keys and indexes as they are written, if there is one."""
        if not path:
            return self
        child = self._child(path[0])
        return None if child is None else child.part(*path[1:])

    @property
    def entries(self) -> list[tuple["Template", "Template"]]:
        """A map's keys or a list's indexes, each with its value."""
        return []

    def render(
        self,
        evaluate: Callable[[Expression], Any],
        *,
        patch: bool = False,
        escape: Callable[[str], str] | None = None,
        nullable: bool = False,
    ) -> Any:
        """A fresh tree, or None when `{{? }}` leaves out the root.

        `patch` refuses nulls and patch directives that come from placeholders. `escape` is applied
        to each placeholder inside a longer string. `nullable` lets lone placeholders give null.
        """
        result = self._fill(_Options(evaluate, patch, escape, nullable))
        return None if result is _LEFT_OUT else result

    def _child(self, step: str | int) -> "Template | None":
        return None

    def _fill(self, options: _Options) -> Any:
        return self.source

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and equal(self.source, other.source)

    def __hash__(self) -> int:
        return hash(frozenset(self.expressions))

    def __repr__(self) -> str:
        return f"Template({self.source!r})"


class _PlainTemplate(Template):
    def __init__(self, source: str, text: str) -> None:
        super().__init__(source)
        self._text = text

    def _fill(self, options: _Options) -> Any:
        return self._text


@dataclass(frozen=True, slots=True)
class _Slot:
    expression: Expression
    optional: bool

    def error(self, cause: str) -> EvaluationError:
        return EvaluationError(f"{{{{{'?' if self.optional else ''} {self.expression} }}}} {cause}")

    def null_error(self) -> EvaluationError:
        return self.error("gave null; give it a default with ||, or leave it out with {{? }}")


class _TextTemplate(Template):
    """A string or key with placeholders in it."""

    def __init__(self, source: str, pieces: list[str | _Slot]) -> None:
        slots = [piece for piece in pieces if isinstance(piece, _Slot)]
        super().__init__(source, tuple(slot.expression for slot in slots))
        self._pieces = pieces
        # Optional ones go first: once the string is left out, the others cannot fail it.
        self._slots = sorted(
            ((at, piece) for at, piece in enumerate(pieces) if isinstance(piece, _Slot)),
            key=lambda placed: not placed[1].optional,
        )

    def _fill(self, options: _Options) -> Any:
        texts: list[Any] = self._pieces.copy()
        escape = options.escape if len(texts) > 1 else None
        for position, slot in self._slots:
            value = options.evaluate(slot.expression)
            if value is None:
                if slot.optional:
                    return _LEFT_OUT
                raise slot.null_error()
            if isinstance(value, dict | list):
                cause = f"gave an {type_name(value)} where text is needed; use to_json or join"
                raise slot.error(cause)
            texts[position] = escape(scalar_text(value)) if escape else scalar_text(value)
        return "".join(texts)


class _ValueTemplate(Template):
    """One placeholder alone, which keeps the type of its value."""

    def __init__(self, source: str, slot: _Slot) -> None:
        super().__init__(source, (slot.expression,))
        self._slot = slot

    def _fill(self, options: _Options) -> Any:
        value = options.evaluate(self._slot.expression)
        if value is None and self._slot.optional:
            return _LEFT_OUT
        if value is None and not options.nullable:
            raise self._slot.null_error()
        if not isinstance(value, dict | list):
            return value
        try:
            check_size(value)
        except UnusableValue as failure:
            raise self._slot.error(f"gave too much: {failure}") from None
        return self._copy(value, options.patch)

    def _copy(self, value: Any, patch: bool) -> Any:
        if isinstance(value, dict):
            if patch and any(map(_is_directive, value)):
                raise self._slot.error("gave a map with a patch directive as a key")
            return {key: self._copy(entry, patch) for key, entry in value.items()}
        if isinstance(value, list):
            return (WholeList if patch else list)(self._copy(entry, patch) for entry in value)
        if patch and value is None:
            raise self._slot.error(
                "gave a value with a null inside, which in a patch deletes a field;"
                " drop it with compact"
            )
        return value


class _ListTemplate(Template):
    def __init__(self, source: list[Any], entries: list[Template]) -> None:
        super().__init__(source, tuple(found for entry in entries for found in entry.expressions))
        self._entries = entries

    @property
    def entries(self) -> list[tuple[Template, Template]]:
        return [(Template(at), entry) for at, entry in enumerate(self._entries)]

    def _child(self, step: str | int) -> Template | None:
        inside = isinstance(step, int) and 0 <= step < len(self._entries)
        return self._entries[int(step)] if inside else None

    def _fill(self, options: _Options) -> Any:
        if not self._entries:
            return []
        filled = [entry._fill(options) for entry in self._entries]
        present = (entry for entry in filled if entry is not _LEFT_OUT)
        kept = Entries(present) if options.patch else list(present)
        if len(kept) == len(filled) or not options.patch:
            return kept
        if options.in_deletion:
            return _LEFT_OUT
        if any(map(_is_deletion, self.source)) and not any(map(_has_patch_directive, kept)):
            # Without its deletion, what is left would replace a list that has no merge key.
            kept.append({"$patch": "append"})
        return kept


class _MapTemplate(Template):
    def __init__(self, source: dict[Any, Any], entries: list[tuple[Template, Template]]) -> None:
        parts = [part for entry in entries for part in entry]
        super().__init__(source, tuple(found for part in parts for found in part.expressions))
        self._entries = entries
        self._children = {key.source: value for key, value in entries}

    @property
    def entries(self) -> list[tuple[Template, Template]]:
        return self._entries

    def _child(self, step: str | int) -> Template | None:
        return self._children.get(step)

    def _fill(self, options: _Options) -> Any:
        if options.patch and _is_deletion(self.source):
            options = replace(options, in_deletion=True)
        result = {}
        for key, entry in self._entries:
            name = key._fill(options)
            if name is _LEFT_OUT or (value := entry._fill(options)) is _LEFT_OUT:
                if options.in_deletion:
                    return _LEFT_OUT  # With fewer fields, it would match and delete more.
                continue
            if name in result:
                raise EvaluationError(f"the key {key.source} comes out the same as an earlier key")
            if options.patch and (
                (key.expressions and _is_directive(name))
                or (entry.expressions and name == "$patch")
            ):
                raise EvaluationError(
                    f"a placeholder would choose a patch directive at the key {key.source}"
                )
            result[name] = value
        return result


def _has_patch_directive(entry: Any) -> bool:
    return isinstance(entry, dict) and "$patch" in entry


def _is_deletion(entry: Any) -> bool:
    return _has_patch_directive(entry) and entry["$patch"] == "delete"


def _is_directive(key: str) -> bool:
    return key in _DIRECTIVES or key.startswith(_DIRECTIVE_PREFIXES)


def compile_template(tree: Any, names: Collection[str]) -> Template:
    """Check and compile a tree whose placeholders may use these names, or raise LanguageError."""
    builder = _TemplateCompiler(names)
    template = builder.build(tree, ())
    if builder.errors:
        raise builder.errors[0]
    return template


def template_errors(tree: Any, names: Collection[str]) -> list[LanguageError]:
    """Every mistake in the tree, each with its path."""
    builder = _TemplateCompiler(names)
    builder.build(tree, ())
    return builder.errors


class _TemplateCompiler:
    def __init__(self, names: Collection[str]) -> None:
        self.names = names
        self.errors: list[LanguageError] = []

    def build(self, tree: Any, path: KeyPath) -> Template:
        if isinstance(tree, dict):
            entries = [
                (self._scalar(key, (*path, key), is_key=True), self.build(value, (*path, key)))
                for key, value in tree.items()
            ]
            return _MapTemplate(tree, entries)
        if isinstance(tree, list):
            return _ListTemplate(
                tree, [self.build(entry, (*path, at)) for at, entry in enumerate(tree)]
            )
        return self._scalar(tree, path, is_key=False)

    def _scalar(self, source: Any, path: KeyPath, *, is_key: bool) -> Template:
        if not isinstance(source, str) or "{{" not in source:
            return Template(source)
        try:
            pieces = [self._piece(piece, path) for piece in split_placeholders(source)]
        except LanguageError as error:
            self.errors.append(LanguageError(error.cause, error.fix, path))
            return Template(source)
        if all(isinstance(piece, str) for piece in pieces):
            return _PlainTemplate(source, "".join(map(str, pieces)))
        if len(pieces) == 1 and isinstance(pieces[0], _Slot) and not is_key:
            return _ValueTemplate(source, pieces[0])
        return _TextTemplate(source, pieces)

    def _piece(self, piece: str | Placeholder, path: KeyPath) -> str | _Slot:
        if isinstance(piece, str):
            return piece
        try:
            return _Slot(compile_expression(piece.source, self.names), piece.optional)
        except LanguageError as error:
            fix = error.fix
            if not any(name in piece.source for name in self.names):
                fix += "; if the braces are meant for another tool, write \\{{"
            self.errors.append(LanguageError(error.cause, fix, path))
            return ""
