"""Go templates that are text and pipelines, with no `if`, `range` or variables."""

import json
import re
from collections.abc import Iterator

from eventrules.argo.expressions import sprig
from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import NOTHING, PayloadPart
from eventrules.argo.expressions.sprig import Argument
from eventrules.argo.expressions.text import Text
from eventrules.argo.fields import Unsupported
from eventrules.language.expressions.expression import MAX_LENGTH

_STRING = r'"(?:\\.|[^"\\])*"|`[^`]*`'
_ACTION = re.compile(rf"\{{\{{(-\s)?((?:{_STRING}|[^\"`])*?)(\s-)?\}}\}}")
_TOKEN = re.compile(rf"{_STRING}|\)[\w.]*|[(|]|[^\s()|]+")
_FIELDS = re.compile(r"\$?\.Input((?:\.[A-Za-z_]\w*)*)")
_NO_VALUE = "<no value>"
_SPACE = " \t\r\n"


def translate(template: str, given: PayloadPart) -> Text:
    """`given` is the template's `.Input`."""
    pieces = [piece for piece in _pieces(template, given) if piece != ""]
    # Argo takes a result that is nothing but these words for a failure.
    nil = _NO_VALUE if len(pieces) > 1 else None
    return Text.of(*(sprig.as_text(piece, nil) for piece in pieces))


def prints_what_is_never_there(template: str, given: PayloadPart) -> bool:
    places = (piece for piece in _pieces(template, given) if isinstance(piece, PayloadPart))
    return any(place.value.code == NOTHING for place in places)


def _pieces(template: str, given: PayloadPart) -> Iterator[Argument]:
    position, trim = 0, False
    while True:
        start = template.find("{{", position)
        before = template[position : start if start >= 0 else None]
        before = before.lstrip(_SPACE) if trim else before
        if start < 0:
            yield before
            return
        action = _ACTION.match(template, start)
        if action is None:
            raise Unsupported("a {{ is never closed", "correct it")
        yield before.rstrip(_SPACE) if action[1] else before
        yield _ActionParser(action[2], given).result()
        position, trim = action.end(), bool(action[3])


class _ActionParser:
    def __init__(self, source: str, given: PayloadPart) -> None:
        self._tokens: list[str] = ["", *_TOKEN.findall(source)[::-1]]
        self._given = given

    def result(self) -> Argument:
        result = self._pipeline()
        if self._tokens != [""]:
            raise Unsupported("its brackets do not match", "correct it")
        return result

    def _pipeline(self) -> Argument:
        result = self._command([])
        while self._tokens[-1] == "|":
            self._tokens.pop()
            result = self._command([result])
        return result

    def _command(self, piped: list[Argument]) -> Argument:
        function = self._tokens.pop() if self._tokens[-1].isidentifier() else ""
        if function and function not in sprig.NAMES:
            raise Unsupported(f"`{function[:40]}` in a template has no translation")
        arguments = []
        while self._tokens[-1][:1] not in ("", "|", ")"):
            arguments.append(self._operand())
        if function:
            return _bounded(sprig.call(function, [*arguments, *piped]))
        if len(arguments) != 1 or piped:
            raise Unsupported("this is not a valid pipeline", "correct it")
        return arguments[0]

    def _operand(self) -> Argument:
        token = self._tokens.pop()
        if token == "(":
            inner = self._pipeline()
            if not self._tokens[-1].startswith(")"):
                raise Unsupported("its brackets do not match", "correct it")
            names = self._tokens.pop().split(".")[1:]
            if names and not isinstance(inner, PayloadPart):
                raise Unsupported("text and numbers have no fields", "correct it")
            return inner.walk(names) if isinstance(inner, PayloadPart) else inner
        if fields := _FIELDS.fullmatch(token):
            return self._given.walk(fields[1].split(".")[1:])
        if re.fullmatch("0|-?[1-9][0-9]{0,8}", token):
            return int(token)
        if re.fullmatch(_STRING, token):
            return _string(token)
        if token in ("true", "false"):
            return PayloadPart(Value(f"`{token}`", is_filled=token == "true"))
        raise Unsupported(
            "only fields of .Input, strings, whole numbers and function calls are translated"
        )


def _bounded(result: Argument) -> Argument:
    """Some functions repeat their argument, so a long pipeline would double at each step."""
    code = result.value.code if isinstance(result, PayloadPart) and not result.entries else ""
    if len(code) > MAX_LENGTH:
        raise Unsupported("its translation is too long for an expression")
    return result


def _string(token: str) -> str:
    try:
        return token[1:-1] if token.startswith("`") else str(json.loads(token))
    except ValueError:
        raise Unsupported("a string in it has an escape that is not translated") from None
