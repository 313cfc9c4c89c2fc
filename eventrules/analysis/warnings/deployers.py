"""Patches of a workload's template that its next deployment undoes, and the rule does not redo."""

from collections.abc import Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import WATCHED, target_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.warnings.changes import changes_of
from eventrules.kube.field_types import Shape, is_custom, shape_of
from eventrules.kube.json import as_map
from eventrules.kube.objects import Resource
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.trees import Fault, KeyPath, path_text

# Not Jobs, whose template a deployer cannot change.
_WORKLOADS = {
    "daemonsets.apps": "template",
    "deployments.apps": "template",
    "replicasets.apps": "template",
    "replicationcontrollers": "template",
    "statefulsets.apps": "template",
    "cronjobs.batch": "jobTemplate",
}


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    once = next((each for each in (Event.ADD, Event.ADMIT) if each in rule.watch.events), None)
    if once is None:
        return
    resources = resources_by_name(rule, resolved)
    for index, trigger, origins in target_origins(rule):
        for name in origins:
            if name == WATCHED and _fires_on_deployment(rule):
                continue
            sync = "`events: SYNC`" + f" with `watch: true` on `{name}`" * (name != WATCHED)
            fix = f"use {sync}, which patches it again, or a rule on the pods"
            for change in changes_of(trigger, resources[name]):
                for path in _in_template(change.tree, resources[name]):
                    cause = (
                        f"if the manifest has {path_text(path)}, the next `kubectl apply` or Helm"
                        f" upgrade replaces that list, and {once.name} does not fire again"
                    )
                    yield Fault(("triggers", index, trigger.kind, *change.place(path)), cause, fix)


def _fires_on_deployment(rule: Rule) -> bool:
    read = rule.once_per.keys_read(WATCHED) if rule.once_per else ()
    reads_spec = any(keys[:1] == ("spec",) or keys == ("metadata", "generation") for keys in read)
    return reads_spec or Event.UPDATE in rule.watch.events


def _in_template(patch: dict[str, Any], resource: Resource) -> Iterator[KeyPath]:
    if key := _WORKLOADS.get(str(resource), "template" * is_custom(resource)):
        shape = shape_of(resource).child("spec").child(key)
        yield from _replaced_lists(as_map(patch.get("spec")).get(key), shape, ("spec", key))


def _replaced_lists(value: Any, shape: Shape, path: KeyPath) -> Iterator[KeyPath]:
    """kubectl merges the built-in lists that have a key, and none in a custom resource."""
    if isinstance(value, dict):
        for key, part in value.items():
            if not key.startswith("$"):
                yield from _replaced_lists(part, shape.child(key), (*path, key))
    elif shape.merges:
        for index, entry in enumerate(value if isinstance(value, list) else ()):
            yield from _replaced_lists(entry, shape.item, (*path, index))
    elif shape.type == "list" or (shape.schema is not None and isinstance(value, list)):
        yield path
