"""`http`: a request to an endpoint outside the cluster's API."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

import msgspec

from eventrules.language.expressions.expression import Expression
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.rules.rule import AS, Event, Trigger
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.rules.variables import FromEnv
from eventrules.language.rules.webhook_reader import HEADER_NAME
from eventrules.language.schema.dialect import JsonSchema
from eventrules.language.text import digest
from eventrules.language.time.formats import parse_duration
from eventrules.language.trees import Fault
from eventrules.planning.actions import Action, BodyWithVariables, HttpCall, PlanError
from eventrules.planning.triggers import http_body
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.log import as_text

_ORIGIN = re.compile(
    r"(https?://)(?:[^/?#@]*@)?((?:\[[\w:.%]+\]|[^/?#@\s{}:]+)(?::\d+)?)(?=[/?#]|$)", re.IGNORECASE
)
_URL_SYNTAX = "%/:?#[]@!$&'()*+,;="
_JSON = "application/json"
_TIMEOUT = "10s"
_LITERAL_HEADERS = ("host", "content-type")
_FRAMING_HEADERS = ("content-length", "transfer-encoding")


def plan(call: Call) -> Action:
    source = call.trigger.body.source
    method = source.get("method", "POST")
    headers: dict[str, str | FromEnv] = {}
    for name in source.get("headers", {}):
        if (value := _header(call, name)) is not None:
            headers[name.lower()] = value
    body = None
    if "body" in source or method not in ("GET", "HEAD", "DELETE"):
        content_type = str(headers.setdefault("content-type", _JSON)).lower()
        body = _body(call, content_type, call.evaluate)
    timeout = parse_duration(source.get("timeout", _TIMEOUT))
    note = f"{method} {_describe(source['url'])}"
    if body is not None and call.previewing:
        shown = http_body.filled(_body(call, content_type, call.scope.show), _describe)
        note += f" {shown.decode()}"
    url, key = _url(call), call.key
    if call.scope.subject.event is Event.SYNC:
        # Nothing else tells two of its firings apart, and a restart must repeat the key.
        text = None if body is None else http_body.as_written(body).decode()
        texts = {name: value for name, value in headers.items() if isinstance(value, str)}
        key = digest([key, url if isinstance(url, str) else None, texts, text])[: len(key)]
    headers = {"idempotency-key": key, **headers}
    request = HttpCall(method, url, headers, body, timeout, bool(call.trigger.reply_name))
    return Action(call.target.ref, request, note=note)


def _describe(url: str | FromEnv) -> str:
    """Only the host: a webhook's path is its password."""
    if isinstance(url, FromEnv):
        return f"${url.name}"
    origin = _ORIGIN.match(url)
    return "".join(origin.groups()) if origin else ""


def _render(call: Call, *path: str, escape: Callable[[str], str] | None = None) -> Any:
    part = call.trigger.body.part(*path)
    return None if part is None else part.render(call.evaluate, escape=escape)


def _url(call: Call) -> str | FromEnv:
    url = _render(call, "url", escape=_quoted)
    if url is None:
        raise PlanError("the url has a placeholder that gave null")
    if isinstance(url, FromEnv):
        return url
    if _blank_steps(url) != _blank_steps(_render(call, "url", escape=lambda _text: "x")):
        raise PlanError("a placeholder in the url is empty or dots, which leads to another path")
    return quote(url, safe=_URL_SYNTAX)


def _quoted(text: str) -> str:
    return quote(text, safe="")


def _blank_steps(url: str) -> int:
    path = re.split("[?#]", url)[0]
    return sum(step in ("", ".", "..") for step in path.split("/"))


def _header(call: Call, name: str) -> str | FromEnv | None:
    value = _render(call, "headers", name)
    if value is None or isinstance(value, FromEnv):
        return value
    text = as_text(value)
    if not text.isprintable():
        raise PlanError(f"the header {name} has a line break or another control character")
    return text


def _body(
    call: Call, content_type: str, evaluate: Callable[[Expression], Any]
) -> bytes | BodyWithVariables:
    template = call.trigger.body.part("body")
    if template is None:
        ref = call.target.ref
        target = dict(zip(("apiVersion", "kind", "namespace", "name"), ref, strict=True))
        event = call.scope.subject.event.value
        return msgspec.json.encode({"rule": call.scope.rule.name, "event": event, "target": target})
    is_spelt_form = http_body.is_form(content_type) and isinstance(template.source, str)
    value = template.render(evaluate, escape=_quoted if is_spelt_form else None)
    if http_body.has_variable(template.source):
        return BodyWithVariables(value, content_type)
    return http_body.encode(value, content_type)


def _check(trigger: Trigger) -> Iterable[Fault]:
    source = trigger.body.source
    url = source["url"]
    origin = _ORIGIN.match(url) if isinstance(url, str) else None
    if isinstance(url, str) and (origin is None or has_placeholder(origin.group())):
        yield Fault(
            ("url",),
            "the url must start with http:// or https:// and a literal host",
            "put placeholders after the first slash, or write {fromEnv: NAME}",
        )
    headers = source.get("headers", {})
    if isinstance(headers, FromEnv):
        yield Fault(
            ("headers",),
            "a variable can be the value of one header, but not all of `headers`",
            "write it like `Authorization: {fromEnv: TOKEN}`",
        )
        return
    for name, value in headers.items():
        if not HEADER_NAME.fullmatch(name):
            yield Fault(
                ("headers", name), "this is no header name", "use letters, digits and dashes"
            )
        elif name.lower() in _FRAMING_HEADERS:
            yield Fault(("headers", name), "this header is set for you", "remove it")
        elif name.lower() in _LITERAL_HEADERS and isinstance(value, str) and has_placeholder(value):
            yield Fault(("headers", name), "this header must be literal", "remove the placeholder")
        elif name.lower() == "content-type" and isinstance(value, FromEnv):
            cause = "this header must be literal, since it decides how the body is encoded"
            yield Fault(("headers", name), cause, "write it out")
    if parse_duration(source.get("timeout", _TIMEOUT)) == 0:
        yield Fault(("timeout",), "`timeout` must be longer than zero", "write it like 10s")
    body = source.get("body")
    types = [v for k, v in headers.items() if k.lower() == "content-type"]
    is_json = "json" in str(types or _JSON).lower()
    if is_json and isinstance(body, FromEnv):
        yield Fault(
            ("body",),
            "a variable is text, so this body would be sent as one JSON string",
            "put it under a key, or give another Content-Type",
        )
    if is_json and isinstance(body, str) and re.match(r'\s*(\{\s*"|\[)', body):
        yield Fault(
            ("body",),
            "this body is text, so it would be sent as one JSON string",
            "write it as a YAML map or list, which also keeps text from objects in its place",
        )


_TEXT_OR_ENV: JsonSchema = {
    "anyOf": [
        {"type": "string"},
        {
            "type": "object",
            "x-literal": True,
            "required": ["fromEnv"],
            "additionalProperties": False,
            "properties": {"fromEnv": {"type": "string", "minLength": 1, "x-literal": True}},
        },
    ]
}

KIND = TriggerKind(
    TriggerSyntax(
        "http",
        {
            "type": "object",
            "x-literal": True,
            "description": "Sends an HTTP request. Only a 2xx reply is a success.",
            "required": ["url"],
            "additionalProperties": False,
            "properties": {
                "url": _TEXT_OR_ENV,
                "method": {
                    "type": "string",
                    "enum": ["POST", "PUT", "PATCH", "DELETE", "GET", "HEAD"],
                    "default": "POST",
                    "x-literal": True,
                },
                "headers": {
                    "type": "object",
                    "x-literal": True,
                    "additionalProperties": _TEXT_OR_ENV,
                },
                "body": {"description": "Sent as JSON. Default: the rule, event and target."},
                "timeout": {
                    "type": "string",
                    "format": "duration",
                    "default": _TIMEOUT,
                    "x-literal": True,
                },
            },
        },
        options={
            AS: {
                "type": "string",
                "minLength": 1,
                "description": "A name by which later triggers read NAME.status and NAME.body.",
                "examples": ["ticket"],
            }
        },
        takes_variables=True,
        check=_check,
    ),
    plan,
    Reach.ENDPOINT,
)
