"""Patches and manifests that the API server would refuse or ignore."""

from collections.abc import Iterator
from typing import Any

from eventrules.analysis.guesses import Resolved
from eventrules.analysis.origins import target_origins
from eventrules.analysis.resources import resources_by_name
from eventrules.analysis.uses import expressions_in, manifest_kind
from eventrules.analysis.warnings.changes import changes_of
from eventrules.kube.approval import APPROVAL, CONDITIONS, decisions_in, is_signing_request
from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_map, is_template
from eventrules.kube.merge.directives import directive_of
from eventrules.kube.objects import Object, Resource, is_pod
from eventrules.kube.scale import REPLICAS, SCALE, is_replica_count
from eventrules.kube.validation import ignored, immutable
from eventrules.kube.validation.constraints import Severity
from eventrules.kube.validation.fields import Validator
from eventrules.language.rules.rule import Event, Rule, Trigger
from eventrules.language.trees import Fault, KeyPath, path_text
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach
from eventrules.planning.triggers.writes import subresource_faults


def faults(rule: Rule, resolved: Resolved) -> Iterator[Fault]:
    resources = resources_by_name(rule, resolved)
    texts = [each.source for _, each in expressions_in(rule)]
    mentioned = " ".join([*texts, *(str(each.body.source) for each in rule.triggers)])
    for index, trigger, origins in target_origins(rule):
        found: list[Fault] = []
        written: Resource | None = None
        if KINDS[trigger.kind].reach is Reach.MANIFEST:
            if written := resolved.resources.get(manifest_kind(trigger)):
                found += _manifest_faults(trigger, written)
        elif len(targets := {resources[name] for name in origins}) == 1:
            written = targets.pop()
            if trigger.subresource == SCALE:
                found += _scale_faults(trigger, written)
            else:
                found += _patch_faults(rule, trigger, written, mentioned)
        found += _repeated_appends(rule, trigger)
        yield from (f._replace(path=("triggers", index, trigger.kind, *f.path)) for f in found)
        for fault in subresource_faults(written, trigger) if written else ():
            yield fault._replace(path=("triggers", index, *fault.path))


def _manifest_faults(trigger: Trigger, resource: Resource) -> Iterator[Fault]:
    manifest, validator = trigger.body.source, Validator(resource)
    # An apply may give only part of its object, and admission adds much to a pod.
    is_whole = trigger.kind == "create" and not is_pod(resource)
    yield from validator.value_faults(manifest)
    yield from validator.relation_faults(manifest, 0 if is_whole else None)
    yield from ignored.in_manifest(resource, manifest, trigger)
    yield from validator.name_faults(manifest)


def _patch_faults(
    rule: Rule, trigger: Trigger, resource: Resource, mentioned: str
) -> Iterator[Fault]:
    """`mentioned` is the rule's text, which shows whether it expects a gate or a suspended Job."""
    least = Severity.DOUBTFUL if rule.watch.at_creation else Severity.USELESS
    validator = Validator(resource, least=least)
    for change in changes_of(trigger, resource):
        found = list(validator.value_faults(change.tree))
        misspelt = {fault.path for fault in found}
        if change.operation is None:
            found += _keyless_entries(change.tree, shape_of(resource))
        else:
            found = [_with_pointer_fix(fault, trigger, change.operation) for fault in found]
        gated, suspended = "schedulingGates" in mentioned, "suspend" in mentioned.lower()
        barred = list(immutable.faults(resource, change.tree, gated=gated, suspended=suspended))
        if rule.watch.at_creation or not barred:  # At creation, no field is fixed yet.
            barred = list(validator.relation_faults(change.tree, change.whole_at))
        unheeded = list(ignored.in_patch(resource, change.tree, trigger))
        if is_signing_request(resource) and trigger.subresource != APPROVAL:
            unheeded = list(_ignored_decisions(change.tree)) or unheeded
        told = misspelt | {fault.path for fault in unheeded}
        found += [fault for fault in barred if not told & {fault.path, fault.path[:1]}] + unheeded
        yield from (fault._replace(path=change.place(fault.path)) for fault in found)


def _scale_faults(trigger: Trigger, resource: Resource) -> Iterator[Fault]:
    """The patch is of a Scale, so the resource's own fields do not count."""
    for change in changes_of(trigger, resource):
        found = list(ignored.in_patch(resource, change.tree, trigger))
        replicas = as_map(change.tree.get("spec")).get("replicas", 0)
        if not (is_replica_count(replicas) or is_template(replicas)):
            cause = "spec.replicas must be a whole number, 0 or more"
            found.append(Fault(REPLICAS, cause, "write one, without quotes"))
        yield from (fault._replace(path=change.place(fault.path)) for fault in found)


def _ignored_decisions(patch: Object) -> Iterator[Fault]:
    for decision in decisions_in(patch):
        cause = f"the server ignores the condition {decision} here"
        yield Fault(CONDITIONS, cause, "use `subresource: approval`")


def _with_pointer_fix(fault: Fault, trigger: Trigger, operation: int) -> Fault:
    """A slash in a label's key was taken for one more step."""
    steps = trigger.body.source[operation]["path"].split("/")[1:]
    if fault.path[-2:-1] in (("labels",), ("annotations",)) and len(steps) > len(fault.path):
        return fault._replace(fix="in a path, write a key's own slash as ~1")
    return fault


def _keyless_entries(value: Any, shape: Shape, path: KeyPath = ()) -> Iterator[Fault]:
    if isinstance(value, dict) and not directive_of(value):
        for key, part in value.items():
            yield from _keyless_entries(part, shape.child(key), (*path, key))
    elif isinstance(value, list) and shape.merge_key and not any(map(directive_of, value)):
        for index, entry in enumerate(value):
            at, key = (*path, index), shape.merge_key
            if isinstance(entry, dict) and not any(k == key or is_template(k) for k in entry):
                cause = f"{path_text(at)} has no {key}, by which this list is merged"
                yield Fault(
                    at,
                    cause,
                    f"add `{key}`; to reach every entry, use `forEach`",
                )
            yield from _keyless_entries(entry, shape.item, at)


def _repeated_appends(rule: Rule, trigger: Trigger) -> Iterator[Fault]:
    guards = (rule.filter.when, rule.filter.labels, rule.filter.fields, rule.checks)
    is_guarded = any((*guards, trigger.when, trigger.for_each))
    if trigger.kind != "jsonPatch" or Event.SYNC not in rule.watch.events or is_guarded:
        return
    for index, operation in enumerate(trigger.body.source):
        if operation["op"] != "add":
            return  # It may be a test, or may clear the list first.
        if operation["path"].endswith("/-"):
            cause = "SYNC would append this again at every start and every change"
            yield Fault((index,), cause, "use `patch` with `- $patch: append`, or add a `when`")
        elif isinstance(operation["value"], list | dict):
            return
