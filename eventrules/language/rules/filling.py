"""Fills a file's parameters into one of its documents, as if the values had been written there."""

from dataclasses import replace
from typing import Any, NamedTuple

from eventrules.language.errors import EvaluationError, LanguageError
from eventrules.language.expressions.folding import PARAMS, ParamValues
from eventrules.language.expressions.placeholders import escaped
from eventrules.language.expressions.tokens import as_literal
from eventrules.language.problems import Position, Problem
from eventrules.language.rules.param_text import ParamText, TextKind, may_read_params
from eventrules.language.rules.params import Param, Params, unknown_param
from eventrules.language.rules.rule import AS
from eventrules.language.rules.scopes import BUILT_IN_NAMES, ITEM, REQUEST, TICK
from eventrules.language.source_text import show_key
from eventrules.language.text import printable
from eventrules.language.trees import FieldPath, KeyPath
from eventrules.language.values import UnusableValue, check_size
from eventrules.language.yaml.reader import MAX_FILE_BYTES, Document

# Paths have no indexes here, since one value can stand for a list of one.
_CONDITIONS = (("filter", "when"), ("triggers", "when"))
_EXPRESSIONS = (
    ("checks", "that"),
    ("filter", "olderThan", "since"),
    ("limit", "by"),
    ("oncePer",),
    ("triggers", "forEach"),
    ("triggers", "target"),
)
_TEMPLATES = (
    ("checks", "message"),
    ("context",),
    ("filter", "during"),
    ("filter", "olderThan"),
    ("filter", "outside"),
    ("triggers",),
)


class Filled(NamedTuple):
    document: Document
    left_out: tuple[KeyPath, ...]  # Each has the position of the value that left it out.
    problems: list[Problem]
    size: int  # What the values added, roughly in bytes. Filling stops past MAX_FILE_BYTES.


class _Part(NamedTuple):
    value: Any  # A map or a list holds parts.
    position: Position


def fill(document: Document, params: Params) -> Filled:
    """The document is a rule or a `use`."""
    filler = _Filler(document, params)
    root = filler.map(document.value, ())
    positions = dict(filler.left_out)
    filled = replace(document, value=_unwrap(root, (), positions), positions=positions)
    return Filled(filled, tuple(filler.left_out), filler.problems, filler.size)


class _Filler:
    def __init__(self, document: Document, params: Params) -> None:
        self.problems: list[Problem] = []
        self.left_out: dict[KeyPath, Position] = {}
        self.size = 0
        self._document = document
        self._params = params
        scalars = {name for name, each in params.items() if each.has_scalar_default}
        self._values = ParamValues({name: each.value for name, each in params.items()}, scalars)
        # The reader of the filled rule finds a name that is used outside its scope.
        self._names = {PARAMS, *BUILT_IN_NAMES, *_own_names(document.value)}

    def map(self, entries: dict[str, Any], path: KeyPath) -> _Part:
        parts: dict[str, _Part] = {}
        earlier = len(self.left_out)
        for written, entry in entries.items():
            here = (*path, written)
            key = self._string(written, here, is_key=True)
            if key is None or (part := self._part(entry, here)) is None:
                continue
            if part.value == [] and entry != [] and not _is_named_value(_keys(here)):
                self.left_out[here] = part.position
            elif key.value in parts:
                self._fail(key.position, f"the key `{show_key(key.value)}` comes out twice")
            else:
                parts[key.value] = (
                    part if part.position.used_at else _Part(part.value, key.position)
                )
        if entries.get("$patch") == "delete":
            for position in list(self.left_out.values())[earlier:]:
                self._fail(position, "without this field, `$patch: delete` would remove more")
        return _Part(parts, self._document.position(*path))

    def _part(self, value: Any, path: KeyPath) -> _Part | None:
        """None if it is left out."""
        if isinstance(value, dict):
            return self.map(value, path)
        if isinstance(value, list):
            return self._list(value, path)
        if isinstance(value, str):
            return self._string(value, path, is_key=False)
        return _Part(value, self._document.position(*path))

    def _list(self, entries: list[Any], path: KeyPath) -> _Part | None:
        splices = not _is_named_value(_keys(path))
        parts: list[_Part] = []
        emptied_at = None
        for index, entry in enumerate(entries):
            if (part := self._part(entry, (*path, index))) is None:
                emptied_at = self.left_out.pop((*path, index), emptied_at)
            elif splices and isinstance(entry, str) and isinstance(part.value, list):
                parts += part.value
                emptied_at = part.position
            else:
                parts.append(part)
        if parts or not entries:
            return _Part(parts, self._document.position(*path))
        return _Part([], emptied_at) if emptied_at else None

    def _string(self, written: str, path: KeyPath, *, is_key: bool) -> _Part | None:
        position = self._document.position(*path)
        keys = _keys(path[:-1] if is_key else path)
        if not may_read_params(written, _kind_at(keys)) or self.size > MAX_FILE_BYTES:
            return _Part(written, position)
        names = self._names | {name for name in (ITEM, REQUEST, TICK) if name in written}
        try:
            text = ParamText(written, _kind_at(keys), names, self._values)
            if param := self._likeliest_cause(text):
                position = replace(param.position(), used_at=position)
            if text.always_holds:  # It must not count as what narrows a removal.
                return None
            value = text.value() if text.is_value and not is_key else text.text()
            self.size += sum(check_size(value, depth=len(path)))
        except LanguageError as error:
            self._fail(position, error.cause, error.fix)
            return _Part(written, position)
        except (EvaluationError, UnusableValue) as error:
            self._fail(position, str(error))
            return _Part(written, position)
        if value is None:
            self.left_out[path] = position
            return None
        if text.is_value and not is_key:
            return _literal(value, keys, param, position)
        return _Part(value, position)

    def _likeliest_cause(self, text: ParamText) -> Param | None:
        """The value to blame for a fault in the filled text. None: blame the text."""
        for name in text.params_read:
            if name not in self._params:
                raise LanguageError(*unknown_param(name, self._params))
        read = [self._params[name] for name in text.params_read]
        suspects = [each for each in read if text.is_constant or not each.is_default]
        return min(suspects, key=lambda each: each.is_default, default=None)

    def _fail(self, position: Position, cause: str, fix: str = "give it another value") -> None:
        self.problems.append(self._document.problem_at(position, printable(cause), printable(fix)))


def _own_names(rule: dict[str, Any]) -> list[str]:
    """Of its context entries and replies. The rule has not been checked yet."""
    context, triggers = rule.get("context"), rule.get("triggers")
    entries = triggers if isinstance(triggers, list) else []
    replies = (each.get(AS) for each in entries if isinstance(each, dict))
    names = [*(context if isinstance(context, dict) else ()), *replies]
    return [name for name in names if isinstance(name, str)]


def _literal(value: Any, keys: FieldPath, param: Param | None, position: Position) -> _Part:
    """Spelt so that the reader takes it for this value, and finds no placeholder in it."""

    def spell(value: Any, keys: FieldPath, within: KeyPath) -> _Part:
        place = replace(param.position(*within), used_at=position.used_at) if param else position
        kind = _kind_at(keys)
        if kind.is_expression and not (kind is TextKind.CONDITION and isinstance(value, list)):
            return _Part(value if isinstance(value, str) else as_literal(value), place)
        if isinstance(value, list):
            return _Part([spell(e, keys, (*within, n)) for n, e in enumerate(value)], place)
        if isinstance(value, dict):
            parts = {key: spell(e, (*keys, key), (*within, key)) for key, e in value.items()}
            return _Part({_spelt(key, kind): part for key, part in parts.items()}, place)
        return _Part(_spelt(value, kind) if isinstance(value, str) else value, place)

    return spell(value, keys, ())


def _spelt(text: str, kind: TextKind) -> str:
    return escaped(text) if kind is TextKind.TEMPLATE else text


def _unwrap(part: _Part, path: KeyPath, positions: dict[KeyPath, Position]) -> Any:
    """The plain value. Its positions are added to the others."""
    positions[path] = part.position
    if isinstance(part.value, dict):
        return {key: _unwrap(each, (*path, key), positions) for key, each in part.value.items()}
    if isinstance(part.value, list):
        return [_unwrap(each, (*path, n), positions) for n, each in enumerate(part.value)]
    return part.value


def _keys(path: KeyPath) -> FieldPath:
    return tuple(step for step in path if isinstance(step, str))


def _kind_at(keys: FieldPath) -> TextKind:
    if keys in _CONDITIONS:
        return TextKind.CONDITION
    if keys in _EXPRESSIONS:
        return TextKind.EXPRESSION
    is_template = keys[:1] in _TEMPLATES or keys[:2] in _TEMPLATES
    return TextKind.TEMPLATE if is_template else TextKind.PLAIN


def _is_named_value(keys: FieldPath) -> bool:
    """Where a key only names a value, so that lists stay as they are, even empty ones."""
    is_in_context = keys[0] == "context" and keys[2:3] == ("value",)
    return is_in_context or keys[0] == PARAMS or keys[:3] == ("triggers", "jsonPatch", "value")
