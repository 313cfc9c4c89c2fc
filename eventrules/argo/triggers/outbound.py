"""The `http` and `log` triggers."""

import re
from dataclasses import replace
from typing import Any

from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.text import Text, spell
from eventrules.argo.fields import Field
from eventrules.argo.parameters import TriggerBinding, filled_in
from eventrules.argo.variables import from_env

_HTTP_KEYS = (
    *("url", "method", "timeout", "host", "headers", "secureHeaders", "dynamicHeaders"),
    *("basicAuth", "tls", "payload", "parameters"),
)
_METHODS = ("POST", "PUT", "PATCH", "DELETE", "GET", "HEAD")
_DEFAULT_TIMEOUT = 60
_SECRET_HEADER = re.compile("authorization|cookie|token|secret|password|api-?key", re.IGNORECASE)
_SECRET_URL = re.compile(r"^[^/]*//[^/]*@|[?&][\w-]*(?:token|secret|password|key)=", re.IGNORECASE)


def translate_log(binding: TriggerBinding, field: Field) -> dict[str, Any]:
    binding.notes.add_ignored(field, "intervalSeconds")
    if parameters := binding.trigger["parameters"]:
        parameters.refuse("those of a log trigger have no translation", "remove them")
    rule: dict[str, Any] = {"triggers": [{"log": binding.source.log_line}]}
    if seconds := field["intervalSeconds"].count():
        binding.notes.add(field["intervalSeconds"], "lines over this pace wait, and are not lost")
        rule["limit"] = {"count": 1, "per": f"{seconds}s"}
    return rule


def translate_http(binding: TriggerBinding, field: Field) -> dict[str, Any]:
    binding.notes.add_ignored(field, *_HTTP_KEYS)
    if field["tls"]:
        field["tls"].refuse("certificates of a trigger's own have no translation")
    request = _request(binding, field)
    _note_credentials(binding, field)
    method = field["method"].choice(_METHODS, "POST")
    headers = request["headers"]
    has_body = field["payload"] or method in ("POST", "PUT", "PATCH")
    body = {"body": _body(binding, field["payload"], headers)} if has_body else {}
    http = {"url": request["url"], "method": method, **({"headers": headers} if headers else {})}
    http |= body
    http["timeout"] = f"{field['timeout'].count() or _DEFAULT_TIMEOUT}s"
    binding.notes.add(
        field, "only a 2xx reply is a success and failures are retried; Argo accepts any reply"
    )
    return {"triggers": [{"http": spell(http)}]}


def _request(binding: TriggerBinding, field: Field) -> dict[str, Any]:
    origin, notes = binding.source.origin, binding.notes
    parameters = [*binding.outer_parameters("http"), *binding.parameters(field["parameters"])]
    for parameter in parameters:
        dest = parameter.dest
        if dest != ("url",) and (len(dest) != 2 or dest[0] != "headers"):
            parameter.field.refuse("only the url and headers can be set from an event")
        if dest == ("url",):
            notes.add(parameter.field, "text from the event is percent-encoded here")
    written = {name: field["headers"][name].text() for name in field["headers"].names()}
    request: dict[str, Any] = filled_in(
        {"url": field["url"].text(), "headers": written}, parameters
    )
    headers = request["headers"]
    if field["host"]:
        headers["Host"] = field["host"].text()
    for entry in field["dynamicHeaders"]:
        notes.add_ignored(entry, "src", "dest", "operation")
        if (value := binding.value(entry["src"])) is not None:
            headers[entry["dest"].required()] = Text.of(value)
    for entry in field["secureHeaders"]:
        notes.add_ignored(entry, "name", "valueFrom")
        notes.add_ignored(holder := entry["valueFrom"], "secretKeyRef", "configMapKeyRef")
        reference = holder["secretKeyRef"] or holder["configMapKeyRef"]
        name, key = reference["name"].required(), reference["key"].required()
        content = f"the key {key} of {name}"
        headers[entry["name"].required()] = from_env(origin, entry, f"{name}_{key}", content, notes)
    if login := field["basicAuth"]:
        notes.add_ignored(login, "username", "password")
        name = (login["password"] or login["username"])["name"].required()
        content = "`Basic ` and the base64 of USERNAME:PASSWORD"
        headers["Authorization"] = from_env(origin, login, f"{name}_basic_auth", content, notes)
    return request


def _note_credentials(binding: TriggerBinding, field: Field) -> None:
    headers = field["headers"]
    found = [headers[name] for name in headers.names() if _SECRET_HEADER.search(name)]
    if _SECRET_URL.search(field["url"].text()):
        found.append(field["url"])
    for each in found:
        difference = "this looks like a credential, and the rule spells it out as the Sensor does"
        binding.notes.add(each, difference, "replace it with {fromEnv: NAME}")


def _body(binding: TriggerBinding, given: Field, headers: dict[str, Any]) -> Any:
    # Argo joins nothing here.
    parameters = [replace(each, operation="overwrite") for each in binding.parameters(given)]
    whole = next((each.value for each in parameters if not each.dest), None)
    if parameters and whole is None:
        return filled_in(None, parameters)
    types = [str(value) for name, value in headers.items() if name.lower() == "content-type"]
    if not types:
        headers["Content-Type"] = "text/plain"  # So that the text is sent as it stands.
    if not any("json" in content_type for content_type in types):
        return "" if whole is None else Text.of(whole)
    if whole is None:
        binding.notes.add(given, "the rule sends {} where Argo sends an empty body")
        return {}
    return Value(f"parse_json({Text.of(whole).as_value().code})")
