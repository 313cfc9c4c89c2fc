"""Reads a rule's `watch`, and checks the keys that go only with some events."""

from eventrules.language.rules.context_reader import parse_labels
from eventrules.language.rules.rule import DELIVERY_RESOURCE, Event, Schedule, Watch, Webhook
from eventrules.language.rules.webhook_reader import check_objectless, read_webhook
from eventrules.language.schema.nodes import Node, is_whole
from eventrules.language.time.cron import parse_cron
from eventrules.language.time.formats import parse_duration
from eventrules.language.time.zones import UTC_ZONE, parse_zone
from eventrules.language.trees import show_path

_DEFAULT_DEADLINE = 600.0


def read_watch(node: Node) -> Watch:
    if node["webhook"].given:
        return _delivered(Event.REQUEST, read_webhook(node["webhook"]))
    if node["schedule"].given and not node["resource"].given:
        return _delivered(Event.SCHEDULE, _read_schedule(node["schedule"]))
    if not node["resource"].given:
        node.fail("watch lacks the required key `resource`", "add it, such as `resource: pods`")
    events = [Event.SCHEDULE] if node["schedule"].given else node["events"].texts() or ["ADD"]
    return Watch(
        resources=node["resource"].texts(),
        namespaces=node["namespaces"].texts(),
        events=frozenset(map(Event, events)),
        resync=read_period(node["resync"]),
        exclude_namespaces=node["excludeNamespaces"].texts(),
        namespace_selector=node["namespaceSelector"].parse(parse_labels),
        schedule=_read_schedule(node["schedule"]),
    )


def read_period(node: Node) -> float | None:
    seconds = node.parse(parse_duration)
    if seconds == 0:
        node.fail(f"{show_path(node.path)} must be longer than zero", "write it like 30s")
    return seconds


def check_events(rule: Node, watch: Watch) -> None:
    listed, events = rule["watch"]["events"], watch.events
    is_known = not listed.given or is_whole(listed.value)
    for trigger in rule["triggers"].entries():
        is_followed = trigger["apply"].given and trigger["watch"].value is True
        if is_followed and Event.SYNC not in events and is_known:
            fix = "set `events: SYNC`, or remove `watch`"
            trigger["watch"].fail("`watch` beside `apply` works only with SYNC", fix)
    if watch.is_delivered:
        check_objectless(rule, watch)
    elif is_known:
        _check_keys(rule, watch)


def _check_keys(rule: Node, watch: Watch) -> None:
    listed, events = rule["watch"]["events"], watch.events
    if Event.SCHEDULE in events:
        _check_schedule(rule)
    elif rule["oncePer"].usable and Event.ADD not in events:
        rule["oncePer"].fail(
            "`oncePer` works only with ADD", "set `events: ADD`, or remove `oncePer`"
        )
    if Event.SYNC in events and len(events) > 1:
        fix = "keep SYNC alone, since it fires on every match; for DELETE, write a second rule"
        listed.fail("SYNC cannot be combined with other events", fix)
    if (resync := rule["watch"]["resync"]).usable and Event.SYNC not in events:
        resync.fail("`resync` works only with SYNC", "set `events: SYNC`, or remove `resync`")
    for key in ("during", "outside"):
        if rule["filter"][key].usable and watch.has_changes:
            fix = "for UPDATE and DELETE, test `time_now_utc()` in `filter.when`"
            rule["filter"][key].fail(f"`{key}` works only with ADD, SYNC and a schedule", fix)
    if rule["debounce"].usable and events <= {Event.DELETE, Event.SCHEDULE}:
        rule["debounce"].fail("`debounce` works only with ADD, UPDATE and SYNC", "remove it")


def _delivered(event: Event, source: Webhook | Schedule | None) -> Watch:
    return Watch((DELIVERY_RESOURCE,), events=frozenset({event}), source=source)


def _read_schedule(node: Node) -> Schedule | None:
    cron = (node if isinstance(node.value, str) else node["cron"]).parse(parse_cron)
    zone = node["timeZone"].parse(parse_zone)
    deadline = read_period(node["deadline"]) or _DEFAULT_DEADLINE
    if cron and cron.every and zone:
        fix = "remove `timeZone`, or write a cron line"
        node["timeZone"].fail("`@every` counts from 1970 in UTC, whatever the zone", fix)
    return Schedule(cron, zone or parse_zone(UTC_ZONE), deadline) if cron else None


def _check_schedule(rule: Node) -> None:
    if (events := rule["watch"]["events"]).given:
        fix = "remove one of them; for both, write two rules"
        events.fail("`schedule` stands in place of `events`", fix)
    if rule["oncePer"].usable:
        rule["oncePer"].fail("a schedule fires once per tick already", "remove `oncePer`")
    if rule["label"].value is False:
        fix = "remove `label: false`"
        rule["label"].fail("a schedule needs the label, which records the last tick", fix)
