"""Keys that people guess, often from other tools, and what a rule has in their place."""

from typing import Any

NAME_PATTERN = "`filter: {when: \"regex_match('-driver$', object.metadata.name)\"}`"


def _guesses(
    aliases: dict[str, str] | None = None, advice: dict[str, str] | None = None
) -> dict[str, Any]:
    """In both, a key is one or more guesses with spaces between them."""
    tables = {"x-aliases": aliases or {}, "x-advice": advice or {}}
    return {
        keyword: {guess: answer for guesses, answer in table.items() for guess in guesses.split()}
        for keyword, table in tables.items()
    }


# These are tried at the top level, in `watch` and in `filter` alike.
_CHOOSING = {
    "allNamespaces": "remove it; a rule with no `namespaces` watches them all",
    "excludeLabels ignoreLabels": 'to leave out a label, write `filter: {labels: "!keep"}`',
    "annotations": "test one with `filter: {when: object.metadata.annotations.team == 'a'}`",
    "suffix regex pattern": f"to match names by a pattern, write {NAME_PATTERN}",
    "unless": 'negate a condition, as in `filter: {when: "!(object.spec.nodeName)"}`',
    "createdBefore": (
        "write `filter: {when: object.metadata.creationTimestamp < '2025-01-31T09:00:00Z'}`"
    ),
    "newerThan youngerThan": (
        "write `filter: {when: age_seconds(object.metadata.creationTimestamp)"
        " < duration_seconds('10m')}`"
    ),
}
_BY_NAME = {
    "name": "for the start of a name, use `prefix` under `filter`; for a whole name, write"
    " `filter: {fields: metadata.name=web}`"
}
_WAITING = "to act when an object reaches an age, write `filter: {olderThan: 10m}`"
_SELECTORS = {"labelSelector matchLabels selector": "labels", "fieldSelector": "fields"}
_COMMENT = {"name description": "remove it, or make it a comment"}

RULE = _guesses(
    {
        "actions": "triggers",
        "allowedNamespaces": "allowNamespaces",
        "match": "filter",
        "rateLimit": "limit",
    },
    _CHOOSING
    | {
        "delay after ttl": _WAITING,
        "params parameters": "put `params` alone at the start of the file, and a line of --- after",
        "retries": "write `retry: {attempts: 3}`",
        "use recipe": "write `use: NAME` as a document of its own, with no keys of a rule",
    },
)
USE = _guesses(
    {"parameters values with": "params"},
    {
        "name": "a used file names its own rules; `suffix` adds to those names",
        "cluster dryRun hours limit namespaces optIn prefix": (
            "if the used file has this parameter, give it under `params`"
        ),
    },
)
WATCH = _guesses(
    {
        "kind resources": "resource",
        "on eventTypes operations": "events",
        "includeNamespaces": "namespaces",
        "excludedNamespaces ignoreNamespaces ignoredNamespaces skipNamespaces exceptNamespaces"
        " notNamespaces denyNamespaces": "excludeNamespaces",
        "namespaceLabels": "namespaceSelector",
        "resyncPeriod": "resync",
        "cron": "schedule",
    },
    _CHOOSING
    | _BY_NAME
    | {
        "apiVersion apiGroup group version": "make it part of `resource`, as in jobs.v1.batch",
        "allowNamespaces": "to watch only these, write `namespaces`; to let templates name them,"
        " move it to the top level",
    },
)
SCHEDULE = _guesses(
    {"schedule expression": "cron", "tz zone": "timeZone", "startingDeadlineSeconds": "deadline"}
)
WEBHOOK = _guesses(
    {"endpoint url": "path", "authSecret authentication secret": "auth"},
    {
        "method": "remove it; a webhook takes only POST",
        "port": "all webhooks share the port of `run --webhooks`",
    },
)
AUTH = _guesses(
    {"bearer": "token", "standardWebhooks svix": "standard"},
    {
        "basic": "have the sender use a bearer token, and write `token`",
        "fromEnv": "put it under `token`, `github` or `standard`",
        "gitlab": "write `{token: {fromEnv: NAME}, header: X-Gitlab-Token}`",
        "hmac signature": "write `github` or `standard`, whichever way the sender signs",
    },
)
NO_AUTH = _guesses(
    advice={"token github standard": "name its secret, as in `{token: {fromEnv: WEBHOOK_SECRET}}`"}
)
EVENT = _guesses(
    {
        "CREATE CREATED ADDED": "ADD",
        "MODIFY MODIFIED": "UPDATE",
        "RESYNC": "SYNC",
        "ADMISSION MUTATE": "ADMIT",
    },
    {
        "SCHEDULE CRON": 'in place of `events`, write `schedule: "0 3 * * *"`',
        "REQUEST WEBHOOK": "in place of `resource` and `events`, write `webhook`",
    },
)
FILTER = _guesses(
    _SELECTORS | {"age minAge": "olderThan", "if condition where": "when", "namePrefix": "prefix"},
    _CHOOSING
    | _BY_NAME
    | {"since": "write `filter: {olderThan: {age: 10m, since: object.status.startTime}}`"},
)
CONTEXT_ENTRY = _guesses(
    advice={
        "http url": "a context entry cannot call a URL; give an `http` trigger `as: NAME`",
        "apiCall configMap": "read one object with `get`, or several with `list`",
        "resource": "put it under `get` for one object, or under `list` for several",
        "name": "to read the object of this name, put it under `get`",
    }
)
GET = _guesses({"kind": "resource"})
LIST = _guesses({"kind": "resource"} | _SELECTORS)
LOGS = _guesses({"pod": "name", "tail tailLines": "lines"})
CHECK = _guesses({"condition expression assert": "that"}, _COMMENT)
RETRY = _guesses({"count limit maxAttempts steps": "attempts"})
LIMIT = _guesses({"period interval": "per", "key groupBy": "by"})
TRIGGER = _guesses(
    {"if condition where": "when", "mergePatch": "patch"},
    _COMMENT
    | {
        "filter": "for this trigger alone, use `when`; for the rule, move it to the top level",
        "labels annotate annotations": "change labels and annotations with `patch`",
        "webhook": "call a URL with `http`",
        "id output outputs register reply response result saveAs": (
            "to use the reply of `http` in later triggers, name it with `as`"
        ),
    },
)
