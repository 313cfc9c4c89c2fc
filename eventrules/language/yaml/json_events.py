"""Presents JSON as YAML events, since YAML parsers refuse some JSON, such as surrogate pairs."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

_SPACE = re.compile(r"\s*")
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}\n]|[^\s,:\[\]{}"]+')


def looks_like_json(text: str) -> bool:
    return re.match(r"\s*[{\[]", text) is not None


def json_values(text: str) -> list[Any] | None:
    """Each of the JSON values that follow one another in the text; None if it is not JSON."""
    decoder = json.JSONDecoder(parse_constant=_refuse)
    values = []
    end = _skip_space(text, 0)
    try:
        while end < len(text):
            value, end = decoder.raw_decode(text, end)
            values.append(value)
            end = _skip_space(text, end)
    except (ValueError, RecursionError):
        return None
    return values


def json_events(text: str) -> Iterator[Any]:
    """The events of text that `json_values` accepts."""
    line = line_start = depth = 0
    for match in _TOKEN.finditer(text):
        token = match.group()
        if token == "\n":
            line, line_start = line + 1, match.end()
            continue
        if depth == 0:
            yield yaml.DocumentStartEvent()
        depth += (token in "[{") - (token in "]}")
        yield _event(token, yaml.Mark("", 0, line, match.start() - line_start, None, 0))
    yield yaml.StreamEndEvent()


def _event(token: str, mark: Any) -> Any:
    match token[0]:
        case "{":
            return yaml.MappingStartEvent(None, None, True, mark)
        case "[":
            return yaml.SequenceStartEvent(None, None, True, mark)
        case "}":
            return yaml.MappingEndEvent()
        case "]":
            return yaml.SequenceEndEvent()
        case '"':
            # Half a surrogate pair cannot be encoded later. kubectl replaces it too.
            text = json.loads(token).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            return yaml.ScalarEvent(None, None, (False, True), text, mark, style='"')
    return yaml.ScalarEvent(None, None, (True, False), token, mark)


def _skip_space(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start


def _refuse(constant: str) -> None:
    raise ValueError(constant)
