"""Decodes the API server's JSON, even where one object in it is nested too deeply to read."""

import re
from typing import TypeVar

import msgspec

from eventrules.cluster.errors import ClusterError

T = TypeVar("T")

MAX_DEPTH = 200
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')
# Valid JSON that can be skipped but not decoded, so nobody mistakes it for the real value.
_UNREADABLE = b"1e999999"


def decode(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    try:
        try:
            return decoder.decode(data)
        except RecursionError:
            return decoder.decode(_without_deep_values(bytes(data)))
    except (ValueError, RecursionError):
        raise ClusterError(
            "the server's reply is not the JSON that the Kubernetes API gives, or is nested too "
            "deeply to read; check that the kubeconfig's server is an API server"
        ) from None


def _without_deep_values(data: bytes) -> bytes:
    """The API server stores deeper objects than Python can parse. One must not spoil a list."""
    parts = []
    depth = kept_from = 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_DEPTH:
                parts += [data[kept_from : token.start()], _UNREADABLE]
        elif token[0] in (b"]", b"}"):
            if depth == MAX_DEPTH:
                kept_from = token.end()
            depth -= 1
    return b"".join([*parts, data[kept_from:]])
