"""Reads one document into a Rule."""

import re
from datetime import datetime
from typing import Literal

from eventrules.language.rules.context_reader import parse_fields, parse_labels, read_context
from eventrules.language.rules.guessed_keys import NAME_PATTERN
from eventrules.language.rules.nodes import Node, is_whole
from eventrules.language.rules.rule import (
    Check,
    Event,
    Filter,
    Limit,
    OlderThan,
    Retry,
    Rule,
    Watch,
)
from eventrules.language.rules.rule_shape import rule_shape
from eventrules.language.rules.scopes import VisibleNames
from eventrules.language.rules.shape_hints import Level
from eventrules.language.rules.shapes import conform
from eventrules.language.rules.trigger_reader import TriggerReader
from eventrules.language.text import digest
from eventrules.language.times import parse_duration, parse_timestamp
from eventrules.language.trees import Fault, show_path
from eventrules.language.yaml.reader import Document

# A trigger's shape depends on its action, so the TriggerReader checks it.
_OUTLINE = rule_shape({"type": "object", "examples": ["log: hello"]})


def read_rule(document: Document, reader: TriggerReader) -> tuple[Rule, list[Fault]]:
    """The rule is incomplete, and must not be run, if there is any fault."""
    root = Level(reader.rule_shape, document.value)
    value, faults = conform(document.value, _OUTLINE, root=root)
    node = Node(value, (), faults)
    context, scope = read_context(node["context"])
    triggers = [reader.read(entry, scope, root) for entry in node["triggers"].entries()]
    checks = [_read_check(entry, scope) for entry in node["checks"].entries() if entry.usable]
    rule = Rule(
        name=node["name"].get(""),
        watch=_read_watch(node["watch"]),
        triggers=tuple(filter(None, triggers)),
        description=node["description"].get(""),
        dry_run=node["dryRun"].get(False),
        allow_namespaces=node["allowNamespaces"].texts(),
        filter=_read_filter(node["filter"], scope),
        once_per=scope.expression(node["oncePer"]),
        skip_first=node["skipFirst"].get(False),
        label=node["label"].get(True),
        context=context,
        checks=tuple(filter(None, checks)),
        retry=_read_retry(node["retry"]),
        limit=_read_limit(node["limit"]),
        digest="" if faults else digest(document.value)[:12],
        positions=document.positions,
    )
    _check_events(node, rule.watch.events)
    if rule.skip_first and not node["oncePer"].given:
        node["skipFirst"].fail(
            "`skipFirst` needs `oncePer`", "add `oncePer`, or remove `skipFirst`"
        )
    return rule, faults


def _read_watch(node: Node) -> Watch:
    return Watch(
        resource=node["resource"].get(""),
        namespaces=node["namespaces"].texts(),
        events=frozenset(map(Event, node["events"].texts() or ["ADD"])),
        resync=_period(node["resync"]),
    )


def _check_events(rule: Node, events: frozenset[Event]) -> None:
    listed, resync = rule["watch"]["events"], rule["watch"]["resync"]
    if listed.given and not is_whole(listed.value):
        return
    if Event.SYNC in events and len(events) > 1:
        fix = "keep SYNC alone, since it fires on every match; for DELETE, write a second rule"
        listed.fail("SYNC cannot be combined with other events", fix)
    if resync.usable and Event.SYNC not in events:
        resync.fail("`resync` works only with SYNC", "set `events: SYNC`, or remove `resync`")
    if rule["oncePer"].usable and Event.ADD not in events:
        rule["oncePer"].fail(
            "`oncePer` works only with ADD", "set `events: ADD`, or remove `oncePer`"
        )


def _read_filter(node: Node, scope: VisibleNames) -> Filter:
    for prefix in node["prefix"].entries():
        if "*" in (text := prefix.get("")):
            is_trailing = re.fullmatch(r"[^*]*[^*.]\*", text)
            fix = "remove the *" if is_trailing else f"for a pattern, write {NAME_PATTERN}"
            prefix.fail("a prefix is plain text, so its * would match nothing", fix)
    return Filter(
        prefixes=node["prefix"].texts(),
        labels=node["labels"].parse(parse_labels),
        fields=node["fields"].parse(parse_fields),
        when=scope.conditions(node["when"]),
        older_than=_read_older_than(node["olderThan"], scope),
        created_after=node["createdAfter"].parse(_parse_start),
        terminating=node["terminating"].get(False),
    )


def _read_older_than(node: Node, scope: VisibleNames) -> OlderThan | None:
    age = (node if isinstance(node.value, str) else node["age"]).parse(parse_duration)
    since = scope.expression(node["since"])
    return None if age is None else OlderThan(age, since)


def _parse_start(text: str) -> datetime | Literal["start"]:
    return "start" if text == "start" else parse_timestamp(text)


def _read_check(node: Node, scope: VisibleNames) -> Check | None:
    that, message = scope.expression(node["that"]), scope.template(node["message"])
    return None if that is None or message is None else Check(that, message)


def _read_retry(node: Node) -> Retry:
    default = Retry()
    delay, longest = _period(node["delay"]), _period(node["maxDelay"])
    if delay and longest and delay > longest:
        node["maxDelay"].fail("`maxDelay` is shorter than `delay`", "raise it, or lower `delay`")
    # A default gives way to the one that was written.
    delay = delay or min(default.delay, longest or default.delay)
    longest = longest or max(default.max_delay, delay)
    patience = 0.0 if node["attempts"].given else default.patience
    return Retry(node["attempts"].get(default.attempts), delay, longest, patience)


def _read_limit(node: Node) -> Limit | None:
    per = _period(node["per"])
    return Limit(node["count"].get(1), per) if per else None


def _period(node: Node) -> float | None:
    seconds = node.parse(parse_duration)
    if seconds == 0:
        node.fail(f"{show_path(node.path)} must be longer than zero", "write it like 30s")
    return seconds
