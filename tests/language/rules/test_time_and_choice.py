"""The keys for schedules, windows, namespaces and followed objects, as loaded and in the schema."""

import json

import pytest
from jsonschema import Draft7Validator

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.loader import parse_rules
from eventrules.language.rules.schema import schema_for_editors
from eventrules.language.yaml.reader import parse_documents
from eventrules.planning.triggers import SYNTAX

SCHEMA = Draft7Validator(json.loads(json.dumps(schema_for_editors(SYNTAX))))
APPLY = "apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"


def rule_with(lines):
    """`lines` start on line 5. Indented ones are under `watch`."""
    trigger = "" if "triggers:" in lines else "triggers: {log: hi}"
    resource = "" if "resource: [" in lines else "  resource: pods"
    return f"name: r\n{trigger}\nwatch:\n{resource}\n{lines}\n"


def fits_schema(lines):
    return SCHEMA.is_valid(parse_documents(rule_with(lines).encode(), "r.yaml")[0].value)


@pytest.mark.parametrize(
    "lines",
    [
        "  resource: [pods, deployments.apps]",
        "  namespaces: ['*', team-*, '*-a*b']\n  excludeNamespaces: '*-old'",
        "  namespaceSelector: tier in (a, b)",
        "  namespaceSelector: {tier: a}",
        "  schedule: 0 3 * * *\ntriggers: {log: '{{ tick }}'}",
        "  schedule: ' */5  1-3,7 ? jan-Jun/2 MON '",
        "  schedule: '@midnight'",
        "  schedule: '@every 1h30m'",
        "  schedule: {cron: '@daily', timeZone: America/Port-au-Prince, deadline: 1w}",
        "  schedule: {cron: '@daily', timeZone: Etc/GMT+5}\nfilter: {outside: Sat-Sun}",
        "  events: SYNC\nfilter: {during: Mon-Fri 07:00-19:00 Europe/Berlin}",
        "filter: {during: [22:00-6:00, 'monday , WED 9:00:30 - 24:00 UTC', Sun Asia/Tokyo]}",
        "filter: {during: '{{ object.spec.hours }}', outside: [Sun, 'Sat {{ object.spec.tz }}']}",
        "filter: {olderThan: '{{ object.metadata.annotations.ttl }}'}",
        "filter: {olderThan: {age: '{{ object.spec.days }}d', since: object.status.startTime}}",
        "  events: [UPDATE, DELETE]\ndebounce: 30s",
        "limit: {count: 1, per: 1w, by: a, overflow: drop}\ncontext: {a: {value: 1}}",
        "context: {tick: {list: {resource: pods}, watch: true}}",
        f"  events: SYNC\ntriggers: {{{APPLY}, watch: true}}",
    ],
)
def test_schema_and_loader_both_accept(lines):
    assert (len(parse_rules(rule_with(lines), "r.yaml", SYNTAX)), fits_schema(lines)) == (1, True)


# Each with words of its cause and of its fix. The mistake is on the last line.
MISSHAPEN = [
    ("  resource: []", "is empty", "like pods"),
    ("  resource: [pods,\n    apps/v1]", "not the name of a resource", "as kubectl does"),
    ("  namespaces:\n  - a\n  - team-.*", "not a pattern", "such as team-*"),
    ("  resource: [pods,\n    'svc, cm']", "not the name of a resource", "a list: [svc, cm]"),
    ("  namespaceSelector:\n    matchLabels: {a: b}", "not a map", "without `matchLabels`"),
    ("filter:\n  labels:\n    matchExpressions: []", "not a list", "tier in (a,b)"),
    ("filter:\n  olderThan: object.spec.ttl", "not a duration", '"{{ object.spec.ttl }}"'),
    ("  schedule: {cron: '@daily', 15 * * *}", "unknown key", "quote a value that has a comma"),
    ("  namespaces: team-?", "not a pattern", "such as team-*"),
    ("  excludeNamespaces: Team-*", "not a pattern", "lower-case"),
    ("  excludeNamespaces: a,b", "no commas", "[a, b]"),
    ("  schedule: 0 3 * *", "this has 4", "minute, hour, day, month and weekday"),
    ("  schedule: 0 0 3 * * *", "this has 6", "minute, hour, day, month and weekday"),
    ("  schedule: 10m", "this has 1", '"@every 10m"'),
    ("  schedule: daily", "this has 1", '"@daily"'),
    ("  schedule: TZ=UTC 0 3 * * *", "cannot name its time zone", "timeZone:"),
    ("  schedule: CRON_TZ=UTC 0 3 * * *", "cannot name its time zone", "timeZone:"),
    ("  schedule: '@reboot'", "not a schedule", "@daily"),
    ("  schedule: '@every day'", "not a duration", "1h30m"),
    ("  schedule: 0 3 * * 5#2", "no L, W or #", "`tick`"),
    ("  schedule: '{{ event }}'", "cannot come from a template", "0 3 * * *"),
    ("  schedule: ['@daily']", "must be text or a map", "0 3 * * *"),
    ("  schedule: {timeZone: UTC}", "required key `cron`", "0 3 * * *"),
    ("  schedule:\n    cron: '@daily'\n    tz: UTC", "unknown key", "`timeZone`"),
    ("  schedule:\n    cron: '@daily'\n    timeZone: '+02:00'", "not a time zone", "such as"),
    ("  schedule:\n    cron: '@daily'\n    timeZone: ../UTC", "not a time zone", "such as"),
    ("  schedule:\n    cron: '@daily'\n    deadline: 600", "has no unit", "600s"),
    ("  events: SCHEDULE", "must be one of", "`schedule:"),
    ("filter:\n  during:\n  - Mon\n  - weekdays", "not a day", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: Mon-Fri 9h-17h", "not a time", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: Mon 07:00", "has no end", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: Mon Tue 07:00-19:00", "not a window", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: 07:00-19:00 Mon-Fri", "not a window", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: ' '", "not a window", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: []", "is empty", "Mon-Fri 07:00-19:00"),
    ("filter:\n  outside: {start: '07:00'}", "must be text", "Mon-Fri 07:00-19:00"),
    ("filter:\n  olderThan: forever", "not a duration", "7d"),
    ("debounce: 30", "has no unit", "30s"),
    ("limit: {count: 1, per: 1m, overflow: skip}", "`wait`, `drop`", "one of those"),
    ("context:\n  a: {watch: true}", "needs a `get` or a `list`", "add one"),
    ("context:\n  a: {list: {resource: pods}, watch: 'true'}", "true or false", "without quotes"),
    ("context:\n  a: {list: {resource: pods, watch: true}}", "unknown key", "under `context.a`"),
]
# A schema cannot judge these.
WELL_SHAPED = [
    ("  schedule:\n    cron: '@daily'\n    timeZone: localtime", "not a time zone", "such as"),
    ("  schedule:\n    cron: '@daily'\n    timeZone: berlin", "not a time zone", "Europe/Berlin?"),
    ("  namespaceSelector: a in b", "selector", ""),
    ("  schedule: 60 3 * * *", "the minute", "0 to 59"),
    ("  schedule: '*/0 3 * * *'", "the minute", "0 to 59"),
    ("  schedule: 0 22-6 * * *", "the hour", "0 to 23"),
    ("  schedule: 0 3 30 Feb *", "the day-of-month", "one that the month has"),
    ("  schedule: 0 3 , * *", "the day-of-month", "1 to 31"),
    ("  schedule: 0 3 * 0 *", "the month", "Jan to Dec"),
    ("  schedule: 0 3 * * Monday", "the day-of-week", "Sun to Sat"),
    ("  schedule: 0 3 * * 7", "the day-of-week", "0 to 6"),
    ("  schedule: 0 3 * * Sat-Sun", "the day-of-week", "low to high"),
    ("  schedule: 0 3 L * *", "no L, W or #", "`tick`"),
    ("  schedule: 0 3 15W * *", "no L, W or #", "`tick`"),
    ("  schedule: '@every 500ms'", "whole seconds", "@every 90m"),
    ("  schedule:\n    cron: '@daily'\n    timeZone: Europe/Berln", "time zone", "Europe/Berlin?"),
    ("  schedule:\n    cron: '@daily'\n    timeZone: CEST", "time zone", "such as Europe/Berlin"),
    ("  schedule:\n    cron: '@every 1h'\n    timeZone: Asia/Tokyo", "in UTC", "remove `timeZone`"),
    ("  schedule:\n    cron: '@daily'\n    deadline: 0s", "longer than zero", "30s"),
    ("  schedule: '@daily'\n  events: ADD", "in place of `events`", "two rules"),
    ("  schedule: '@daily'\n  resync: 1m", "only with SYNC", "remove `resync`"),
    ("  schedule: '@daily'\noncePer: object", "once per tick", "remove `oncePer`"),
    ("  schedule: '@daily'\nlabel: false", "needs the label", "remove `label: false`"),
    ("  schedule: '@daily'\ndebounce: 1s", "only with ADD, UPDATE and SYNC", "remove it"),
    ("  schedule: '@daily'\ncontext: {tick: {value: 1}}", "hide a built-in", "another name"),
    ("triggers: {log: '{{ tick }}'}", "only in a rule with a schedule", "`watch.schedule`"),
    ("filter:\n  during: 07:00-25:00", "not a time from", "Mon-Fri 07:00-19:00"),
    ("filter:\n  during: 07:00-07:00", "ends when it starts", "00:00-24:00"),
    ("filter:\n  during: 24:00-07:00", "cannot start at 24:00", "write 00:00"),
    ("filter:\n  during: Mon Berlin", "not a time zone", "Europe/Berlin?"),
    ("  events: [ADD, UPDATE]\nfilter: {during: Mon}", "only with ADD, SYNC", "`filter.when`"),
    ("  events: DELETE\nfilter: {outside: Mon}", "only with ADD, SYNC", "`filter.when`"),
    ("  events: DELETE\ndebounce: 1s", "only with ADD, UPDATE and SYNC", "remove it"),
    ("debounce: 0s", "longer than zero", "30s"),
    ("filter:\n  during: \"{{ object.a || 'Mon Berlin' }}\"", "not a time zone", "Europe/Berlin?"),
    ("filter:\n  during:\n  - Mon\n  - '{{ objct.a }}'", "objct", "object"),
    (
        "  events: UPDATE\nfilter: {during: '{{ object.a }}'}",
        "only with ADD, SYNC",
        "`filter.when`",
    ),
    ("filter:\n  olderThan: '{{ objct.ttl }}'", "objct", "object"),
    ("limit: {count: 1, per: 1m, by: item}", "`item` has a value only", "use `object`"),
    ("context:\n  a: {value: 1, watch: true}", "needs a `get` or a `list`", "remove it"),
    (f"triggers:\n- {APPLY}\n  watch: true", "only with SYNC", "`events: SYNC`"),
]
NOT_YAML = [
    ("  schedule: */5 * * * *", "unquoted *", "quote the whole value"),
    ("  schedule: * * * * *", "unquoted *", "quote"),
    ("  schedule: @daily", "not valid YAML", "quote a value that starts with @"),
    ("  namespaces: [*-prod]", "unquoted *", "quote"),
]


@pytest.mark.parametrize(("lines", "cause", "fix"), MISSHAPEN + WELL_SHAPED + NOT_YAML)
def test_a_mistake_is_one_error_with_its_line_cause_and_fix(lines, cause, fix):
    with pytest.raises(InvalidInput) as caught:
        parse_rules(rule_with(lines), "r.yaml", SYNTAX)
    [problem] = caught.value.problems
    assert str(problem.position) == f"r.yaml:{len(rule_with(lines).splitlines())}"
    assert (cause in problem.cause, fix in problem.fix) == (True, True), str(problem)


@pytest.mark.parametrize("lines", [lines for lines, _, _ in MISSHAPEN])
def test_the_schema_refuses_what_is_misshapen(lines):
    assert not fits_schema(lines)
