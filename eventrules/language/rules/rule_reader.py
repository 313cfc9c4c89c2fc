"""Reads one document into a Rule."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.context_reader import parse_fields, parse_labels, read_context
from eventrules.language.rules.guessed_keys import NAME_PATTERN
from eventrules.language.rules.hours_reader import read_hours
from eventrules.language.rules.literals import literals_of
from eventrules.language.rules.reply_names import read_reply_names
from eventrules.language.rules.rule import (
    Check,
    Filter,
    Limit,
    Lookup,
    OlderThan,
    RetryPolicy,
    Rule,
    Watch,
)
from eventrules.language.rules.schema import rule_schema
from eventrules.language.rules.scopes import BUILT_IN_NAMES, REQUEST, TICK, VisibleNames
from eventrules.language.rules.trigger_reader import TriggerReader
from eventrules.language.rules.watch_reader import check_events, read_period, read_watch
from eventrules.language.schema.hints import Level
from eventrules.language.schema.nodes import Node
from eventrules.language.schema.validation import conform
from eventrules.language.text import canonical_json, digest
from eventrules.language.time.formats import parse_duration, parse_timestamp
from eventrules.language.trees import Fault
from eventrules.language.yaml.reader import MAX_FILE_BYTES, Document

# A trigger's schema depends on its action, so the TriggerReader checks it.
_OUTLINE = rule_schema({"type": "object", "examples": ["log: hello"]})
_MAX_WATCHES = 1000  # Each is a list at the start, and then a connection to the API server.

_AFTERWARDS = "remove it, or act after creation with `events: ADD`"
_NOT_IN_ADMIT_RULE = (
    "allowNamespaces",
    "checks",
    "debounce",
    "limit",
    "oncePer",
    "retry",
    "skipFirst",
)
_NOT_IN_ADMIT_FILTER = ("createdAfter", "during", "olderThan", "outside", "terminating")


def read_rule(document: Document, reader: TriggerReader) -> tuple[Rule, list[Fault]]:
    """The rule is incomplete, and must not be run, if there is any fault."""
    root = Level(reader.rule_schema, document.value)
    value, faults = conform(document.value, _OUTLINE, root=root)
    node = Node(value, (), faults)
    replies = read_reply_names(node["triggers"], node["context"].keys())
    built_in = _built_in_names(node["watch"])
    context, scope = read_context(node["context"], built_in, frozenset(filter(None, replies)))
    triggers, visible = [], scope
    for entry, reply in zip(node["triggers"].entries(), replies, strict=True):
        triggers.append(reader.read(entry, visible, root))
        visible = visible.plus(reply) if reply else visible
    checks = [_read_check(entry, scope) for entry in node["checks"].entries() if entry.usable]
    rule = Rule(
        name=node["name"].get(""),
        watch=read_watch(node["watch"]),
        triggers=tuple(filter(None, triggers)),
        description=node["description"].get(""),
        dry_run=node["dryRun"].get(False),
        allow_namespaces=node["allowNamespaces"].texts(),
        filter=_read_filter(node["filter"], scope, context),
        once_per=scope.expression(node["oncePer"]),
        skip_first=node["skipFirst"].get(False),
        label=node["label"].get(True),
        context=context,
        checks=tuple(filter(None, checks)),
        retry=_read_retry(node["retry"]),
        limit=_read_limit(node["limit"], scope),
        debounce=read_period(node["debounce"]),
        source=document.value,
        digest="" if faults else digest(document.value)[:12],
        positions=document.positions,
    )
    _check_limits(node, rule, document.value)
    if rule.watch.at_creation:
        _check_admit(node, rule.watch)
        return rule, faults
    check_events(node, rule.watch)
    if rule.skip_first and not (node["oncePer"].given or rule.watch.is_delivered):
        node["skipFirst"].fail(
            "`skipFirst` needs `oncePer`", "add `oncePer`, or remove `skipFirst`"
        )
    return rule, faults


def _built_in_names(watch: Node) -> tuple[str, ...]:
    own = [name for key, name in (("webhook", REQUEST), ("schedule", TICK)) if watch[key].given]
    return (*(("event",) if own and not watch["resource"].given else BUILT_IN_NAMES), *own)


def _read_filter(
    node: Node, scope: VisibleNames, context: Mapping[str, Lookup | Template]
) -> Filter:
    for prefix in node["prefix"].entries():
        if "*" in (text := prefix.get("")):
            is_trailing = re.fullmatch(r"[^*]*[^*.]\*", text)
            fix = "remove the *" if is_trailing else f"for a pattern, write {NAME_PATTERN}"
            prefix.fail("a prefix is plain text, so its * would match nothing", fix)
    hours, computed_windows = read_hours(node, scope, context)
    return Filter(
        prefixes=node["prefix"].texts(),
        labels=node["labels"].parse(parse_labels),
        fields=node["fields"].parse(parse_fields),
        when=scope.conditions(node["when"]),
        older_than=_read_older_than(node["olderThan"], scope, context),
        created_after=node["createdAfter"].parse(_parse_start),
        terminating=node["terminating"].get(False),
        hours=hours,
        computed_windows=computed_windows,
    )


def _read_older_than(
    node: Node, scope: VisibleNames, context: Mapping[str, Lookup | Template]
) -> OlderThan | None:
    written = node if isinstance(node.value, str) else node["age"]
    age = (
        scope.template(written)
        if has_placeholder(written.get(""))
        else written.parse(parse_duration)
    )
    for value in literals_of(age, context) if isinstance(age, Template) else ():
        try:
            parse_duration(value if isinstance(value, str) else canonical_json(value).decode())
        except LanguageError as error:
            written.fail(f"filter.olderThan: {error.cause}", error.fix)
    since = scope.expression(node["since"])
    return None if age is None else OlderThan(age, since)


def _parse_start(text: str) -> datetime | Literal["start"]:
    return "start" if text == "start" else parse_timestamp(text)


def _read_check(node: Node, scope: VisibleNames) -> Check | None:
    that, message = scope.expression(node["that"]), scope.template(node["message"])
    return None if that is None or message is None else Check(that, message)


def _read_retry(node: Node) -> RetryPolicy:
    default = RetryPolicy()
    delay, longest = read_period(node["delay"]), read_period(node["maxDelay"])
    if delay and longest and delay > longest:
        node["maxDelay"].fail("`maxDelay` is shorter than `delay`", "raise it, or lower `delay`")
    # A default gives way to the one that was written.
    delay = delay or min(default.delay, longest or default.delay)
    longest = longest or max(default.max_delay, delay)
    seconds = 0.0 if node["attempts"].given else default.change_seconds
    return RetryPolicy(node["attempts"].get(default.attempts), delay, longest, seconds)


def _read_limit(node: Node, scope: VisibleNames) -> Limit | None:
    per = read_period(node["per"])
    by, drops = scope.expression(node["by"]), node["overflow"].get("wait") == "drop"
    return Limit(node["count"].get(1), per, by, drops) if per else None


def _check_limits(node: Node, rule: Rule, source: dict[str, Any]) -> None:
    watch = rule.watch
    lookups = sum(isinstance(each, Lookup) and each.watch for each in rule.context.values())
    applies = sum(bool(each.options.get("watch")) for each in rule.triggers)
    places = 0 if watch.has_patterns or watch.at_creation else len(watch.namespaces)
    if (watches := places * (len(watch.resources) + lookups + applies)) > _MAX_WATCHES:
        node["watch"]["namespaces"].fail(
            f"the rule needs {watches:,} watches in these namespaces,"
            f" over the limit of {_MAX_WATCHES:,}",
            "choose them with a pattern or `namespaceSelector`, which needs one watch a resource",
        )
    # The rule is checked and run once for each resource.
    if (copies := len(watch.resources)) > 1:
        size = len(canonical_json({key: source[key] for key in source if key != "watch"}))
        if copies * size > MAX_FILE_BYTES:
            cause = f"{copies} resources times the rule's {size:,} bytes is over the limit of 1 MiB"
            node["watch"]["resource"].fail(cause, "list fewer resources, or shorten the rule")


def _check_admit(node: Node, watch: Watch) -> None:
    if len(watch.events) > 1:
        fix = "write a second rule for the other events"
        node["watch"]["events"].fail("ADMIT cannot be combined with other events", fix)
        return
    if node["label"].value is True:
        node["label"].fail("ADMIT acts once, and writes no label", "remove `label`")
    _refuse(node, _NOT_IN_ADMIT_RULE)
    _refuse(node["watch"], ("resync",))
    _refuse(node["filter"], _NOT_IN_ADMIT_FILTER)
    for trigger in node["triggers"].entries():
        _refuse(trigger, sorted(set(trigger.keys()) - {"patch", "forEach", "when"}))
    for name in node["context"].keys():  # noqa: SIM118
        _refuse(entry := node["context"][name], sorted(set(entry.keys()) - {"value"}))


def _refuse(node: Node, keys: Sequence[str]) -> None:
    for key in keys:
        if node[key].usable:
            node[key].fail(f"`{key}` does not work with ADMIT", _AFTERWARDS)
