"""The rules for one trigger of a Sensor: one for each dependency that can fire it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eventrules.argo.fields import Field, Notes
from eventrules.argo.filters.selection import event_groups, one_or_list, select, select_deliveries
from eventrules.argo.inventory import Inventory, Manifest, Origin
from eventrules.argo.parameters import TriggerBinding
from eventrules.argo.sources.calendar import read_calendar
from eventrules.argo.sources.request import read_request
from eventrules.argo.sources.resource import read_resource_source
from eventrules.argo.triggers.delivery import read_delivery
from eventrules.argo.triggers.k8s import translate_k8s, translate_workflow
from eventrules.argo.triggers.outbound import translate_http, translate_log

_SPEC_KEYS = (
    *("dependencies", "triggers", "circuit", "dependencyGroups", "errorOnFailedRound"),
    # These only shape Argo's own pods and bus.
    *("template", "replicas", "revisionHistoryLimit", "loggingFields", "eventBusName"),
    *("subscription", "serviceLabels", "serviceAnnotations"),
)
_TRANSLATORS = {
    "k8s": translate_k8s,
    "argoWorkflow": translate_workflow,
    "http": translate_http,
    "log": translate_log,
}
_OTHER_TRIGGERS = (
    *("awsLambda", "azureEventHubs", "azureServiceBus", "custom", "email", "kafka", "nats"),
    *("openWhisk", "pulsar", "slack"),
)
_FIRST_SIGHT = {"log": "first seen; from now on, the rule for changes decides"}


@dataclass(frozen=True, slots=True)
class Draft:
    """A rule that has no name yet."""

    keys: dict[str, Any]
    dependency: str
    suffix: str  # Tells apart the rules of one trigger and dependency.
    notes: Notes

    @property
    def deletes(self) -> bool:
        return any("delete" in trigger for trigger in self.keys["triggers"])

    @property
    def may_end_match(self) -> bool:
        """Whether it deletes the watched object, or edits one that is chosen by its content."""
        edits = any(trigger.keys() & {"patch", "jsonPatch"} for trigger in self.keys["triggers"])
        by_content = self.keys.get("filter", {}).keys() & {"labels", "fields", "when"}
        return "context" not in self.keys and (self.deletes or (edits and bool(by_content)))


def triggers_of(sensor: Manifest) -> list[Field]:
    triggers = sensor.spec.only(*_SPEC_KEYS)["triggers"]
    return list(triggers) or triggers.refuse("it is missing", "add a trigger")


def drafts(
    inventory: Inventory, sensor: Manifest, trigger: Field, dependency: Field
) -> Iterator[Draft]:
    origin = inventory.origin(sensor, dependency)
    make = _resource_drafts if origin.kind == "resource" else _delivered_drafts
    return make(origin, sensor, trigger, dependency)


def _delivered_drafts(
    origin: Origin, sensor: Manifest, trigger: Field, dependency: Field
) -> Iterator[Draft]:
    notes = Notes()
    source = (read_calendar if origin.kind == "calendar" else read_request)(origin, notes)
    binding = TriggerBinding(sensor, trigger, dependency, source, (), notes)
    selection, action = select_deliveries(binding, source), _action(binding)
    keys = selection | action | read_delivery(trigger, notes)
    if "context" in selection and "context" in action:
        keys["context"] = selection["context"] | action["context"]
    _note_inexact(binding, keys)
    yield Draft(keys, dependency["name"].text(), "", notes)


def _note_inexact(binding: TriggerBinding, keys: dict[str, Any]) -> None:
    for code, difference in binding.source.inexact.items():
        if _mentions(keys, code):
            binding.notes.add(binding.trigger, difference)


def _mentions(tree: Any, code: str) -> bool:
    if isinstance(tree, dict | list):
        below = tree.values() if isinstance(tree, dict) else tree
        return any(_mentions(each, code) for each in below)
    return isinstance(tree, str) and code in tree


def _resource_drafts(
    origin: Origin, sensor: Manifest, trigger: Field, dependency: Field
) -> Iterator[Draft]:
    source = read_resource_source(origin)
    stops = sensor.spec["errorOnFailedRound"]
    if stops.flag() and origin.is_old:  # Later versions ignore it.
        stops.refuse("a rule never stops after a failure", "remove it")
    for number, events in enumerate(event_groups(source)):
        notes = Notes()
        binding = TriggerBinding(sensor, trigger, dependency, source, events, notes)
        if origin.is_old:
            _note_subscription(origin.publisher, sensor.name, notes)
        selection = select(binding, source)
        keys = selection.keys | _action(binding) | read_delivery(trigger, notes)
        if selection.at_first_sight:
            keys["triggers"] = _at_first_sight(selection.at_first_sight, keys["triggers"])
        _note_inexact(binding, keys)
        yield Draft(keys, dependency["name"].text(), "changes" if number else "", notes)


def _at_first_sight(conditions: list[str], triggers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An ADD is used up once any trigger has run, so the log line keeps it from firing later."""
    guarded = []
    for trigger in triggers:
        own = [trigger.pop("when")] if "when" in trigger else []
        guarded.append({"when": one_or_list([*conditions, *own]), **trigger})
    return [_FIRST_SIGHT, *guarded]


def _action(binding: TriggerBinding) -> dict[str, Any]:
    template = binding.trigger["template"]
    # conditionsReset forgets events that wait for others, and here none does.
    template.only(
        "name", "conditions", "conditionsReset", "switch", *_TRANSLATORS, *_OTHER_TRIGGERS
    )
    kinds = [key for key in (*_OTHER_TRIGGERS, *_TRANSLATORS) if template[key].value is not None]
    if len(kinds) != 1:
        template.refuse("Argo needs exactly one kind of trigger here", "correct it")
    if kinds[0] not in _TRANSLATORS:
        template[kinds[0]].refuse(
            "this kind of trigger has no translation", "keep it in Argo, or use an http trigger"
        )
    return _TRANSLATORS[kinds[0]](binding, template[kinds[0]])


def _note_subscription(gateway: Manifest, sensor: str, notes: Notes) -> None:
    subscribers = gateway.spec["subscribers"]
    services = {re.split("[.:/]", url.text().split("//")[-1])[0] for url in subscribers["http"]}
    is_named = services & {sensor, f"{sensor}-sensor"}
    if services and not is_named and not subscribers["nats"]:
        notes.add_wider(
            subscribers,
            f"none of them looks like the Sensor {sensor}, which then gets no events",
            "drop the rule unless one of them leads to it",
        )
