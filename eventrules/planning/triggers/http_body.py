"""Encodes the body of an `http` trigger for its content type."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

import msgspec

from eventrules.language.rules.variables import KEY, FromEnv
from eventrules.language.text import canonical_json
from eventrules.planning.actions import BodyWithVariables


def is_form(content_type: str) -> bool:
    return "x-www-form-urlencoded" in content_type


def encode(value: Any, content_type: str) -> bytes:
    if is_form(content_type) and isinstance(value, dict):
        fields = {
            key: entry if isinstance(entry, str) else canonical_json(entry)
            for key, entry in value.items()
        }
        return urlencode(fields).encode()
    if isinstance(value, str) and "json" not in content_type:
        return value.encode()
    return msgspec.json.encode(value)


def filled(body: bytes | BodyWithVariables, read: Callable[[FromEnv], Any]) -> bytes:
    """With what `read` gives for each variable."""
    if isinstance(body, bytes):
        return body
    return encode(_filled(body.value, read), body.content_type)


def as_written(body: bytes | BodyWithVariables) -> bytes:
    return filled(body, lambda variable: {KEY: variable.name})


def has_variable(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(has_variable, value.values() if isinstance(value, dict) else value))
    return isinstance(value, FromEnv)


def _filled(value: Any, read: Callable[[FromEnv], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(entry, read) for key, entry in value.items()}
    if isinstance(value, list):
        return [_filled(entry, read) for entry in value]
    return read(value) if isinstance(value, FromEnv) else value
