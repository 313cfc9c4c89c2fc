"""A rule's `watch` and `filter`, and how its events differ from Argo's."""

import re
from typing import Any, NamedTuple

from eventrules.argo.expressions import jmes
from eventrules.argo.expressions.text import spell
from eventrules.argo.fields import Field, Notes
from eventrules.argo.filters.sensor_filter import read_conditions
from eventrules.argo.filters.source_filter import read_filter
from eventrules.argo.filters.time_filter import read_time_conditions, read_window
from eventrules.argo.parameters import TriggerBinding
from eventrules.argo.sources.resource import ResourceSource, resource_name
from eventrules.argo.sources.source import DeliveredSource

_UNCHANGING = r"apiVersion|kind|metadata\.(?:name|namespace|generateName|uid|creationTimestamp)"
_CHANGING_PATH = re.compile(rf"\bobject\b(?!\.(?:{_UNCHANGING})\b)")
_EVENT_TYPE = re.compile(r"\bevent\b")


class WatchAndFilter(NamedTuple):
    keys: dict[str, Any]
    at_first_sight: list[str]  # Conditions for the triggers, in place of the filter.


def event_groups(source: ResourceSource) -> list[tuple[str, ...]]:
    """The events of each rule that the source needs."""
    events = source.events
    # `createdAfter` would also hide the changes to older objects, which only a Gateway did.
    if _after_start(source).flag() and not source.origin.is_old and events[0] == "ADD":
        return [group for group in (events[:1], events[1:]) if group]
    return [events]


def select_deliveries(binding: TriggerBinding, source: DeliveredSource) -> dict[str, Any]:
    if expression := source.origin.event["filter"].only("expression")["expression"]:
        fix = "remove it, import again, and write it as the rule's `filter.when`"
        expression.refuse("the language expr has no translation", fix)
    keys: dict[str, Any] = {"watch": source.watch}
    from_sensor = [*read_conditions(binding.dependency, source), *read_time_conditions(binding)]
    if when := [*source.when, *from_sensor]:
        keys["filter"] = {"when": one_or_list(when)}
    if source.values:
        keys["context"] = {name: {"value": spell(each)} for name, each in source.values.items()}
    return keys


def select(binding: TriggerBinding, source: ResourceSource) -> WatchAndFilter:
    events, dependency = binding.events, binding.dependency
    found = read_filter(source, binding.notes)
    from_sensor = read_conditions(dependency, source)
    keys, when, at_first_sight = found.keys, [*found.when, *from_sensor], []
    if _after_start(source).flag() and ("ADD" in events or source.origin.is_old):
        keys["createdAfter"] = "start"
    if window := read_window(binding):
        keys["during"] = window
    if "ADD" in events:
        fields = source.origin.event["filter"]["fields"]
        for field, conditions in ((fields, found.when), (dependency["filters"], from_sensor)):
            if not any(map(_CHANGING_PATH.search, conditions)):
                continue
            if "UPDATE" in source.events and "UPDATE" not in events:
                # In the filter, one change would fire both this rule and the one for changes.
                at_first_sight += conditions
            else:
                _note_late_match(binding, field, when)
    _note_events(binding, source, keys, has_selector=bool(found.selected_before))
    if "ADD" in events:
        _note_add(source.events_field, binding.notes, keys, at_first_sight=bool(at_first_sight))
    when = [condition for condition in when if condition not in at_first_sight]
    if events == ("UPDATE",):
        when += found.selected_before
    elif "UPDATE" in events and found.selected_before:
        when.append(jmes.any_of(["event != 'UPDATE'", jmes.all_of(found.selected_before)]))
    if when:
        keys["when"] = one_or_list(when)
    place = {"namespaces": [source.namespace]} if source.namespace else {}
    watch = {"resource": resource_name(source.resource), **place, "events": list(events)}
    rule: dict[str, Any] = {"watch": watch, **({"filter": keys} if keys else {})}
    if at_first_sight:  # A label would go on objects that do not match, and a restart needs none.
        rule["label"] = False
    return WatchAndFilter(rule, at_first_sight)


def one_or_list(conditions: list[str]) -> str | list[str]:
    distinct = list(dict.fromkeys(conditions))
    return distinct[0] if len(distinct) == 1 else distinct


def _after_start(source: ResourceSource) -> Field:
    return source.origin.event["filter"]["afterStart"]


def _note_events(
    binding: TriggerBinding, source: ResourceSource, keys: dict[str, Any], *, has_selector: bool
) -> None:
    events, notes = binding.events, binding.notes
    if "createdAfter" in keys:
        notes.add(
            _after_start(source),
            "as in Argo, objects that are created during downtime are missed",
            "to catch up on them, put a timestamp in createdAfter",
        )
    elif _after_start(source).flag():
        notes.add_wider(
            _after_start(source),
            "the rule fires for each change or deletion that it sees while it runs; Argo also drops"
            " those whose managedFields or deletionTimestamp show no time since its start",
            "to ignore older objects altogether, add `createdAfter: start` to the filter",
        )
    if "DELETE" in events and has_selector:
        difference = "DELETE fires for real deletions, and not when an object leaves the selector"
        notes.add(source.events_field, difference)
    if "UPDATE" in events:
        difference = "quick changes may merge into one UPDATE, and the rule's own writes fire none"
        notes.add(source.events_field, difference)


def _note_add(field: Field, notes: Notes, keys: dict[str, Any], *, at_first_sight: bool) -> None:
    once = "ADD fires once per object, and records that in a label on it, which needs patch access"
    if at_first_sight:
        notes.add(field, "the ADD rule logs each new object, and tests it only then, as Argo does")
    elif "createdAfter" in keys:
        notes.add(field, once)
    else:
        notes.add(
            field,
            f"{once}. The first start fires for the objects that exist, as each of Argo's does",
            "to skip those that Argo has handled, add filter.createdAfter with a timestamp",
        )


def _note_late_match(binding: TriggerBinding, field: Field, conditions: list[str]) -> None:
    if "UPDATE" in binding.events and not any(map(_EVENT_TYPE.search, conditions)):
        difference = "the change that first makes an object match fires as ADD, with no oldObject"
        binding.notes.add(field, f"{difference}, where Argo calls it an UPDATE")
        return
    binding.notes.add_wider(
        field,
        "for ADD, Argo tests this only when it first sees an object; the rule also fires for"
        " one that comes to match later",
        "see which objects match with `eventrules run --dry-run --once`",
    )
