"""The rule format. Both the loader's checks and the schema for editors come from here."""

from collections.abc import Mapping
from typing import Any

from eventrules.language.rules import guessed_keys as guessed
from eventrules.language.rules.recipes import recipe_files
from eventrules.language.rules.rule import Event
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.schema.dialect import JsonSchema
from eventrules.language.schema.export import standard_schema

DEFAULT_LOG_LINES = 20
MAX_WINDOWS = 50  # In `during` and `outside` together.
_MAX_RESOURCES = 100
_MAX_NAMESPACES = 1000
_MAX_TRIGGERS = 500


def map_schema(
    description: str, properties: Mapping[str, JsonSchema], *required: str
) -> dict[str, Any]:
    return {
        "type": "object",
        "description": description,
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _list(
    description: str, items: JsonSchema, minimum: int = 0, maximum: int = 0
) -> dict[str, Any]:
    schema = {"type": "array", "description": description, "items": items, "minItems": minimum}
    if maximum:
        schema["maxItems"] = maximum
    return schema | {"examples": items["examples"]} if "format" in items else schema


def _text(description: str, example: str, format: str = "") -> dict[str, Any]:
    schema = {"type": "string", "description": description, "minLength": 1, "examples": [example]}
    return schema | {"format": format} if format else schema


def _flag(description: str, default: bool = False) -> JsonSchema:
    return {"type": "boolean", "description": description, "default": default}


def _count(description: str) -> dict[str, Any]:
    return {"type": "integer", "description": description, "minimum": 1, "examples": [10]}


def _duration(description: str) -> dict[str, Any]:
    return _text(f"{description} A duration such as 500ms, 30s, 1h30m or 7d.", "10m", "duration")


_LITERAL = {"x-literal": True}
_SECTION = {"x-section": True}
_TEMPLATED = {"x-templated": True}
_CONDITION = _text("A JMESPath expression that must hold.", "object.status.phase == 'Pending'")
_RESOURCE = _LITERAL | _text(
    "A resource as kubectl accepts it: pods, Pod, po or deployments.apps.", "pods", "resource"
)
_LABELS = {
    "description": "A label selector as kubectl takes it, or a map of labels.",
    "anyOf": [
        _text("A label selector.", "app=web"),
        {"type": "object", "minProperties": 1, "additionalProperties": {"type": "string"}},
    ],
}
_FIELDS = _text("A field selector.", "status.phase=Pending")

_NAMESPACE = _text("A namespace, or a pattern with *.", "default", "namespace")
_CRON = _LITERAL | _text("A cron line, as a CronJob takes it.", '"0 3 * * *"', "cron")
_SCHEDULE = map_schema(
    "A cron line with its options.",
    {
        "cron": _CRON,
        "timeZone": _text("An IANA time zone.", "Europe/Berlin", "time-zone") | {"default": "UTC"},
        "deadline": _duration("How long after a tick it may still fire.") | {"default": "10m"},
    },
    "cron",
)


def _secret(description: str) -> JsonSchema:
    variable = _text("An environment variable of the engine.", "WEBHOOK_SECRET") | _LITERAL
    examples = {"examples": ["{fromEnv: WEBHOOK_SECRET}"]}
    return map_schema(description, {"fromEnv": variable}, "fromEnv") | examples


_CREDENTIAL = map_schema(
    "Exactly one of token, github and standard.",
    {
        "token": _secret("A bearer token, or the value of `header`."),
        "header": _text("The header that holds the token as it is.", "X-Gitlab-Token") | _LITERAL,
        "github": _secret("The secret of GitHub's X-Hub-Signature-256."),
        "standard": _secret("The whsec_ secret of a Standard Webhooks signature."),
    },
) | {"oneOf": [{"required": [key]} for key in ("token", "github", "standard")], **guessed.AUTH}
_WEBHOOK = map_schema(
    "In place of a resource: fire REQUEST for each POST to a path.",
    {
        "path": _text("The path, on the port of `run --webhooks`.", "/push") | _LITERAL,
        "auth": {
            "description": "The credential that a request needs, the same for all rules on a path.",
            "anyOf": [_CREDENTIAL, {"type": "string", "enum": ["none"], **guessed.NO_AUTH}],
            "examples": ["{token: {fromEnv: WEBHOOK_SECRET}}"],
        },
    },
    "path",
    "auth",
) | {"examples": ["{path: /push, auth: {token: {fromEnv: WEBHOOK_SECRET}}}"], **guessed.WEBHOOK}

_WATCH = map_schema(
    "Which objects to watch, and for which events. Or a webhook, or a schedule alone.",
    {
        "resource": _list(
            "The rule applies to each.", _RESOURCE, minimum=1, maximum=_MAX_RESOURCES
        ),
        "namespaces": _list(
            "The namespaces to watch. Default: all.", _NAMESPACE, minimum=1, maximum=_MAX_NAMESPACES
        ),
        "excludeNamespaces": _list(
            "Namespaces to leave out, whatever chose them.", _NAMESPACE, maximum=_MAX_NAMESPACES
        ),
        "namespaceSelector": _LABELS | {"description": "Labels of the object's namespace."},
        "events": _list(
            "Any of ADD (the default), UPDATE and DELETE; or SYNC or ADMIT alone.",
            {
                "type": "string",
                "enum": [
                    each.value for each in Event if each not in (Event.SCHEDULE, Event.REQUEST)
                ],
                "x-any-case": True,
            }
            | guessed.EVENT,
            minimum=1,
        ),
        "resync": _duration("For SYNC: also look again this often."),
        "schedule": {
            "description": "Fire SCHEDULE at these times, for each object or else once.",
            "anyOf": [_CRON, _SCHEDULE | guessed.SCHEDULE],
        },
        "webhook": _WEBHOOK,
    },
) | {
    "allOf": [{"anyOf": [{"required": [key]} for key in ("resource", "schedule", "webhook")]}],
    **_SECTION,
    **guessed.WATCH,
}

_AGE = _TEMPLATED | _duration("The age at which the rule fires; from a placeholder, null is never.")
_WINDOW = _TEMPLATED | _text(
    "Days, times and a time zone. A placeholder may give a list; null is no match.",
    "Mon-Fri 07:00-19:00 Europe/Berlin",
    "window",
)
_SINCE = _text(
    "An expression for the timestamp to count from; null means not yet. Default: creation.",
    "object.status.startTime",
)
_FILTER = map_schema(
    "Conditions that must all hold for an object to match.",
    {
        "prefix": _list(
            "The start of metadata.name. A list means any of them.",
            _text("The start of a name.", "web-") | _LITERAL,
            minimum=1,
        ),
        "labels": _LABELS,
        "fields": _FIELDS,
        "when": _list("Expressions that must all hold.", _CONDITION),
        "olderThan": {
            "description": "Match only from this age on. A timer fires when it is reached.",
            "anyOf": [
                _AGE,
                map_schema("An age since some time.", {"age": _AGE, "since": _SINCE}, "age"),
            ],
        },
        "createdAfter": _text(
            "Ignore objects created before this timestamp. `start` means this process's start.",
            "2025-01-31T09:00:00Z",
        ),
        "during": _list(
            "Match only within one of these windows.", _WINDOW, minimum=1, maximum=MAX_WINDOWS
        ),
        "outside": _list(
            "Match only outside all of these windows.", _WINDOW, minimum=1, maximum=MAX_WINDOWS
        ),
        "terminating": _flag("Let ADD and SYNC also fire for objects that are being deleted."),
    },
) | {**_SECTION, **guessed.FILTER}

_GET = map_schema(
    "One object, or null when there is none.",
    {
        "resource": _RESOURCE,
        "name": _text("The object's name.", "settings"),
        "namespace": _text("Default: the watched object's.", "default", "one-namespace"),
    },
    "resource",
    "name",
)
_LIST = map_schema(
    "A list of objects, sorted by namespace and name.",
    {
        "resource": _RESOURCE,
        "namespace": _text(
            'Default: the watched object\'s; "*" lists all.', "default", "namespace-or-all"
        ),
        "namespaces": _list(
            "In place of `namespace`, several.",
            _NAMESPACE | _LITERAL,
            minimum=1,
            maximum=_MAX_NAMESPACES,
        )
        | _LITERAL,
        "labels": _LABELS,
        "fields": _FIELDS,
    },
    "resource",
)
_LOGS = map_schema(
    "The end of a pod's log as text, up to 64 KiB, or null when there is none. It is Secret data.",
    {
        "name": _text("The pod's name. Default: the watched pod.", "web-0"),
        "namespace": _text("Default: the watched object's.", "default", "one-namespace"),
        "container": _text("Default: the only one, or the watched pod's main one.", "app"),
        "previous": _flag("Read the container's run before its last restart."),
        "lines": _count("How many of the last lines.") | {"default": DEFAULT_LOG_LINES},
    },
) | {"examples": ["{lines: 20}"]}
_CONTEXT_ENTRY = map_schema(
    "Exactly one of get, list, logs and value.",
    {
        "get": _GET | _LITERAL | guessed.GET,
        "list": _LIST | _LITERAL | guessed.LIST,
        "logs": _LOGS | _LITERAL | guessed.LOGS,
        "value": {"description": "Any value; it may hold placeholders."},
        "watch": {**_LITERAL, **_flag("Answer from a watch, and look again when it changes.")},
    },
) | {
    "minProperties": 1,
    "oneOf": [{"required": [key]} for key in ("get", "list", "logs", "value")],
    "examples": ["{value: ...}"],
    **_TEMPLATED,
    **_LITERAL,
}

_CHECK = map_schema(
    "A condition, and what to say when it fails.",
    {"that": _CONDITION, "message": _text("What to report; a template.", "no owner label")},
    "that",
    "message",
)
_RETRY = map_schema(
    "How a failed trigger is tried again.",
    {
        "attempts": _count("Attempts before a failure is reported.") | {"default": 5},
        "delay": _duration("The first wait.") | {"default": "200ms"},
        "maxDelay": _duration("The longest wait.") | {"default": "30s"},
    },
)
_LIMIT = map_schema(
    "The most targets to act on in a period.",
    {
        "count": _count("How many targets."),
        "per": _duration("The period."),
        "by": _text("An expression. Each value has its own limit.", "object.metadata.namespace"),
        "overflow": {
            "type": "string",
            "description": "What becomes of a firing that is over the limit.",
            "enum": ["wait", "drop"],
            "default": "wait",
        },
    },
    "count",
    "per",
)

TRIGGER_KEYS: Mapping[str, JsonSchema] = {
    "forEach": _text("An expression for a list. Runs once for each entry, as `item`.", "pods"),
    "when": _list("Run only if these hold; checked for each item.", _CONDITION),
    "target": _text("An expression for the object to act on. Default: the watched one.", "item"),
    "owned": _flag("Make the watched object the owner."),
}


def trigger_schema(syntax: TriggerSyntax) -> JsonSchema:
    """One entry of `triggers`, for this kind of action."""
    takes = {"target": syntax.takes_target, "owned": syntax.takes_owned}
    properties = {
        syntax.name: {**syntax.body, **_TEMPLATED},
        **{key: {**schema, **_LITERAL} for key, schema in syntax.options.items()},
        **{key: schema for key, schema in TRIGGER_KEYS.items() if takes.get(key, True)},
    }
    description = syntax.body.get("description", syntax.name)
    return map_schema(description, properties, syntax.name) | guessed.TRIGGER


def rule_schema(trigger: JsonSchema) -> JsonSchema:
    """A rule whose triggers have this schema."""
    properties = {
        "name": _text("A unique name. Renaming a rule fires it again.", "my-rule", "dns-label"),
        "description": {"type": "string", "description": "Free text."},
        "dryRun": _flag("Only report what this rule would do, while the others act."),
        "allowNamespaces": _list(
            'Namespaces other than the object\'s own that a template may name; "*" for any.',
            _text('A namespace, or "*".', "default", "namespace-or-all"),
            maximum=_MAX_NAMESPACES,
        ),
        "watch": _WATCH,
        "filter": _FILTER,
        "oncePer": _text(
            "For ADD: an expression. The rule fires again whenever its value changes.",
            "hash(object.data)",
        ),
        "skipFirst": _flag("With oncePer: record the first value without firing."),
        "label": _flag("false: write no idempotency label, and remember in memory only.", True),
        "context": {
            "type": "object",
            "description": "Named values, in order. Each may use the earlier ones.",
            "additionalProperties": _CONTEXT_ENTRY | guessed.CONTEXT_ENTRY,
        },
        "checks": _list(
            "Conditions whose failure someone must hear about.", _CHECK | guessed.CHECK
        ),
        "triggers": _list("What to do, in order.", trigger, minimum=1, maximum=_MAX_TRIGGERS),
        "retry": _RETRY | guessed.RETRY,
        "limit": _LIMIT | guessed.LIMIT,
        "debounce": _duration("Wait until what the rule would do has stayed the same so long."),
    }
    rule = map_schema(
        "Watch objects, filter them, fire triggers.", properties, "name", "watch", "triggers"
    )
    return rule | guessed.RULE


PARAMS_SCHEMA = map_schema(
    "The first document of a rule file, if it has parameters.",
    {
        "params": {
            "type": "object",
            "description": "Each parameter with its default. Null: it must be given.",
            "examples": ["{namespace: default}"],
        }
    },
    "params",
)
USE_SCHEMA = (
    map_schema(
        "Stands for the rules of a recipe, or of another file.",
        {
            "use": _text("A recipe's name, or a path from this file.", "off-hours"),
            "params": {
                "type": ["object", "null"],
                "description": "Values in place of its defaults.",
                "examples": ["{namespaces: [dev]}"],
            },
            "suffix": _text("Appended to its rules' names, after a hyphen.", "us", "dns-label"),
        },
        "use",
    )
    | guessed.USE
)


def full_rule_schema(triggers: Mapping[str, TriggerSyntax]) -> JsonSchema:
    return rule_schema({"anyOf": [trigger_schema(syntax) for syntax in triggers.values()]})


def schema_for_editors(triggers: Mapping[str, TriggerSyntax]) -> dict[str, Any]:
    """Accepts every valid document. It cannot judge expressions, selectors or conflicts."""
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "eventrules rule"}
    rule = standard_schema(full_rule_schema(triggers), has_params=True)
    use = standard_schema(USE_SCHEMA, has_params=True)
    use["properties"]["use"]["examples"] = list(recipe_files())  # Editors suggest these.
    return head | {"anyOf": [rule, use, standard_schema(PARAMS_SCHEMA)]}
