"""The test format. It is stored data: add to it, but change no meaning."""

from typing import Any

from eventrules.language.rules.rule import Event
from eventrules.language.rules.schema import map_schema
from eventrules.language.schema.dialect import JsonSchema
from eventrules.language.schema.export import standard_schema
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach, TriggerKind

NOTHING = "nothing"
DEFAULT_NOW = "2030-01-01T00:00:00Z"
TARGET_KEYS = ("apiVersion", "kind", "namespace", "name")  # In the order of a `Ref`.


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "minLength": 1, "description": description}


def _object(description: str) -> dict[str, Any]:
    return {"type": "object", "description": description}


def _action(kind: TriggerKind) -> JsonSchema:
    if kind.reach is Reach.LOG:
        return _text("The line that is logged.")
    if kind.reach in (Reach.TARGET, Reach.MANIFEST) and not kind.removes:
        return _object("Part of the object as it is afterwards. null: the field is absent.")
    keys: dict[str, JsonSchema] = {
        key: {} for key in kind.syntax.body["properties"] if key != "timeout"
    }
    return map_schema("Part of what is sent.", keys) | {"type": ["object", "null"]}


OUTCOMES: dict[str, JsonSchema] = {name: _action(kind) for name, kind in KINDS.items()} | {
    "unchanged": {
        "type": "string",
        "enum": list(KINDS),
        "description": "A trigger of this kind fires, and finds nothing to change.",
    },
    "refused": _text("A check fails, with a message that contains this."),
    "failed": _text("The rule fails, with a message that contains this."),
}

_TARGET = {
    "description": "What is acted on: a name, or parts of a reference. Default: the object.",
    "anyOf": [
        _text("A name."),
        map_schema("", {key: _text(f"Its {key}.") for key in TARGET_KEYS}) | {"minProperties": 1},
    ],
}
_EXPECTATION = map_schema(
    "One thing that happens.", {**OUTCOMES, "target": _TARGET, "rule": _text("The rule's name.")}
)
_FIELD = {
    "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, {"type": "null"}]
}
_REQUEST = map_schema(
    "For a webhook, in place of an object. A case's is laid over the default one.",
    {
        "body": {"description": "Data is sent as JSON, or as a form. Text is sent as it is."},
        "headers": _object("In any letter case. It needs no credential.")
        | {"additionalProperties": _FIELD},
        "query": _object("The keys of the query string.") | {"additionalProperties": _FIELD},
        "path": _text("Default: the one that the rules have."),
    },
) | {"x-aliases": {"payload": "body", "json": "body", "header": "headers", "url": "path"}}
_REPLY = map_schema(
    "The reply to a call that succeeds.",
    {
        "status": {"type": "integer", "description": "From 200 to 299.", "default": 200},
        "body": {"description": "Data, or text. Default: null, which is an empty body."},
    },
) | {"examples": ["{body: {id: 7}}"]}
_LOG = map_schema(
    "A container's log.",
    {
        "text": {"type": "string", "description": "The whole log.", "examples": ["out of disk"]},
        "name": _text("The pod's name. Default: any."),
        "namespace": _text("The pod's namespace. Default: any."),
        "container": _text("The container's name. Default: any."),
        "previous": {
            "type": "boolean",
            "description": "It is of the run before the last restart.",
            "default": False,
        },
    },
    "text",
) | {"examples": ["{text: out of disk}"], "x-aliases": {"pod": "name"}}
_GIVEN: dict[str, JsonSchema] = {
    "object": _object("The watched object. A case's is laid over the default one."),
    "oldObject": _object("How the object differed when the rules last handled it."),
    "request": _REQUEST,
    "event": {
        "type": "string",
        "enum": [event.value for event in Event],
        "x-any-case": True,
        "description": "What happens to the object. Default: UPDATE with an oldObject, ADMIT if"
        " every rule has that, and otherwise ADD. With no object, REQUEST or SCHEDULE.",
    },
    "lookups": {
        "type": "array",
        "items": _object("An object."),
        "description": "The other objects in the cluster.",
    },
    "logs": {
        "type": "array",
        "items": _LOG,
        "description": "What `logs` in a rule's context reads: the first that fits, or else null.",
    },
    "replies": {
        **_object("What each `http` trigger with `as` is answered, by that name."),
        "additionalProperties": _REPLY,
    },
    "now": _text("The time. For a schedule, the default is moved on to its first tick.")
    | {"default": DEFAULT_NOW, "examples": [DEFAULT_NOW]},
    "params": _object("Values for the rule file's parameters. A case's add to the default ones."),
    "rule": _text("Run only the rule of this name. Default: all in the rule file."),
}
_ALIASES = {
    "objects": "lookups",
    "cluster": "lookups",
    "time": "now",
    "old": "oldObject",
    "payload": "request",
    "webhook": "request",
}
_EXPECT = {
    "description": "All that happens, in order; or `nothing`.",
    "examples": [NOTHING],
    "anyOf": [
        {"type": "array", "items": _EXPECTATION, "minItems": 1},
        {"type": "string", "enum": [NOTHING]},
    ],
}
_CASE = map_schema(
    "One case.", {"name": _text("What it shows."), **_GIVEN, "expect": _EXPECT}, "name", "expect"
) | {"x-aliases": _ALIASES}

TEST_SCHEMA = map_schema(
    "Cases for the rules in the file beside this one.",
    {
        "defaults": map_schema("What each case starts from.", _GIVEN) | {"x-aliases": _ALIASES},
        "cases": {"type": "array", "items": _CASE, "minItems": 1, "description": "The cases."},
    },
    "cases",
) | {"x-aliases": {"tests": "cases", "base": "defaults"}}


def cases_schema() -> dict[str, Any]:
    """The JSON Schema of `NAME.test.yaml`, for editors."""
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "eventrules test"}
    return head | standard_schema(TEST_SCHEMA)
