"""Small trigger kinds, so that the loader is tested apart from the real ones."""

from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.trees import Fault


def _closed(properties, *required):
    return {
        "type": "object",
        "description": "An action.",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _no_status(trigger):
    if "status" in trigger.body.source:
        yield Fault(("status",), "status cannot be patched", "remove it")


_TEXT = {"type": "string", "minLength": 1}
_MANIFEST = {
    "type": "object",
    "x-literal": True,
    "properties": {"kind": {**_TEXT, "x-literal": True}},
    "required": ["kind"],
}
_DELETE = {
    "gracePeriodSeconds": {"type": "integer", "minimum": 0},
    "propagationPolicy": {"type": "string", "enum": ["Background", "Foreground"]},
}
_HTTP = {
    "url": {"anyOf": [_TEXT, _closed({"fromEnv": _TEXT}, "fromEnv")]},
    "headers": {"type": "object", "additionalProperties": _TEXT},
    "timeout": {"type": "string", "format": "duration"},
    "body": {},
}
SYNTAXES = {
    syntax.name: syntax
    for syntax in (
        TriggerSyntax("patch", {"type": "object", "minProperties": 1}, check=_no_status),
        TriggerSyntax("jsonPatch", {"type": "array", "items": _closed({"op": _TEXT}, "op")}),
        TriggerSyntax("apply", _MANIFEST, {"force": {"type": "boolean"}}, False, True),
        TriggerSyntax("delete", _closed(_DELETE)),
        TriggerSyntax("http", _closed(_HTTP, "url"), takes_target=False, takes_variables=True),
        TriggerSyntax("log", _TEXT, takes_target=False),
    )
}

EVERY_KEY = """\
name: everything
description: Uses each key.
dryRun: true
allowNamespaces: [shared, "*"]
watch:
  resource: deployments.apps
  namespaces: [a, b, a]
  events: [add, Update]
filter:
  prefix: [web-, api-]
  labels: tier in (front), !canary
  fields: metadata.name!=web-0
  when: ["!(object.spec.paused)", settings]
  olderThan: {age: 1h30m, since: object.status.startTime}
  createdAfter: 2025-01-31T09:00:00Z
  terminating: true
oncePer: object.metadata.generation
skipFirst: true
label: false
context:
  settings:
    get: {resource: configmaps, name: "{{ object.metadata.name }}", namespace: shared}
  pods:
    list: {resource: pods, namespace: "*", labels: {app: "{{ settings.metadata.name }}"}}
  nothing:
    value: null
checks:
  - {that: pods, message: "no pods for {{ object.metadata.name }}"}
triggers:
  - delete: {gracePeriodSeconds: "{{ item.spec.grace }}"}
    forEach: pods
    when: item.spec.nodeName
    target: item
  - apply: {kind: ConfigMap}
    force: true
    owned: true
retry: {attempts: 2, delay: 1s, maxDelay: 1m}
limit: {count: 3, per: 1d}
"""
