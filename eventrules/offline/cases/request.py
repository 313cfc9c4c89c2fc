"""Reads a case's `request` into the request that a sender would make."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

import msgspec

from eventrules.analysis.requests import SentRequest
from eventrules.language.rules.webhook_reader import HEADER_NAME
from eventrules.language.schema.nodes import Node
from eventrules.planning.deliveries import BodyType


def read_request(own: Node, default: Node) -> SentRequest:
    """The case's own, laid over the default one."""
    headers = _headers(default["headers"]) | _headers(own["headers"])
    query: dict[str, Any] = default["query"].get({}) | own["query"].get({})
    body = default["body"].get(None)
    if own["body"].given:
        body = _merged(body, own["body"].value)
    if not isinstance(body, str):
        headers.setdefault("content-type", ["application/json"])
    request = SentRequest(_pairs(headers), _pairs(query), b"")
    return replace(request, body=_encoded(body, request.body_type, own if own.given else default))


def _headers(node: Node) -> dict[str, list[str]]:
    headers: dict[str, list[str]] = {}
    for name in node.keys():  # noqa: SIM118
        values = [each.strip(" \t") for each in _listed(node[name].value)]
        if not HEADER_NAME.fullmatch(name):
            node[name].fail("this is no header name", "use letters, digits and dashes")
        elif any("\n" in each or "\r" in each for each in values):
            node[name].fail("a header cannot hold a line break", "write it on one line")
        headers.setdefault(name.lower(), []).extend(values)
    return headers


def _pairs(fields: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(key, each) for key, value in fields.items() for each in _listed(value)]


def _listed(value: Any) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _merged(base: Any, own: Any) -> Any:
    """Maps merge, and null removes what the default has. Any other null stays, as in a payload."""
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    merged = base | {key: _merged(base.get(key), value) for key, value in own.items()}
    removed = {key for key, value in own.items() if value is None and key in base}
    return {key: value for key, value in merged.items() if key not in removed}


def _encoded(body: Any, body_type: BodyType, request: Node) -> bytes:
    if body is None:
        return b""
    if isinstance(body, str):
        return body.encode()
    if body_type is not BodyType.FORM:
        return msgspec.json.encode(body)
    if isinstance(body, dict) and all(isinstance(value, str) for _, value in _pairs(body)):
        return urlencode(_pairs(body)).encode()
    request["body"].fail("a form holds only text", "write a map with its values in quotes")
    return b""
