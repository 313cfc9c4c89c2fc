"""Gives up the fields that a patch has taken, so that a deployer's next apply meets no conflict.

A patch of an object that someone applies is sent under a manager of its own. A second request
removes that manager's entry. So the object itself shows whether that request is still owed, and
what `create` wrote, under our usual manager, stays ours.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Rule, Trigger
from eventrules.planning.actions import MERGE_PATCH, PATCHES, STRICT, ApiWrite

MANAGER = "eventrules"  # The server takes it from our User-Agent.
PATCH_MANAGER = "eventrules.patch"
# They force their applies, and Argo CD can be told to ignore the fields that our manager owns.
_GITOPS_MANAGERS = frozenset({"argocd-controller", "kustomize-controller", "helm-controller"})

ManagedFieldsEntry = Mapping[str, Any]  # Of `managedFields`.


def patch_params(target: Located, subresource: str) -> Mapping[str, str]:
    gives_up = not subresource and _is_applied(_entries(target))
    return {**STRICT, "fieldManager": PATCH_MANAGER} if gives_up else STRICT


def takes_fields(write: ApiWrite) -> bool:
    return write.params.get("fieldManager") == PATCH_MANAGER


def is_patch(trigger: Trigger) -> bool:
    """One of the status is left out: deployers write none, and its Role cannot give it up."""
    return trigger.kind in PATCHES and not trigger.subresource


def own_patches(rule: Rule) -> list[Trigger]:
    """The triggers that patch the watched object."""
    return [each for each in rule.triggers if is_patch(each) and each.targets_watched]


def may_hold_fields(entries: Sequence[ManagedFieldsEntry]) -> bool:
    """A first look, for which the entries need no `fieldsV1`."""
    updaters = {each.get("manager") for each in entries if _is_update(each)}
    return PATCH_MANAGER in updaters or (MANAGER in updaters and _is_applied(entries))


def release_of(target: Located, patches: Iterable[Object]) -> ApiWrite | None:
    """The second request, if one is owed. `patches` are the rule's, as it has written them."""
    entries = _entries(target)
    if not may_hold_fields(entries):
        return None
    trees = list(patches)
    kept = [rest for each in entries if (rest := _after_release(each, trees))]
    if not (given_up := [each for each in entries if each not in kept]):
        return None
    has_labelled = any("f:metadata" in as_map(each.get("fieldsV1")) for each in given_up)
    if has_labelled or not any(map(_is_deployer, kept)):
        kept = [each for each in kept if each.get("manager") != PATCH_MANAGER]
        kept.append(_claim_on_maps(target))
    metadata = {"uid": target.uid, "resourceVersion": target.version, "managedFields": kept}
    return ApiWrite.tied("PATCH", target, {"metadata": metadata}, content_type=MERGE_PATCH)


def _entries(target: Located) -> list[ManagedFieldsEntry]:
    return [as_map(each) for each in as_list(target.metadata.get("managedFields"))]


def _is_applied(entries: Sequence[ManagedFieldsEntry]) -> bool:
    managers = {each.get("manager") for each in entries}
    is_applied = PATCH_MANAGER in managers or any(map(_is_deployer, entries))
    return is_applied and _GITOPS_MANAGERS.isdisjoint(managers)


def _is_deployer(entry: ManagedFieldsEntry) -> bool:
    is_a_rule = str(entry.get("manager")).startswith(f"{MANAGER}-")
    return entry.get("operation") == "Apply" and not (is_a_rule or entry.get("subresource"))


def _is_update(entry: ManagedFieldsEntry) -> bool:
    return entry.get("operation") == "Update" and not entry.get("subresource")


def _claim_on_maps(target: Located) -> ManagedFieldsEntry:
    """Owns the maps of labels and annotations, but no key in them, so it conflicts with nobody.

    An apply that drops its last label would otherwise remove the whole map, with those of rules.
    It also shows that the object is applied if the patch took the deployer's last field, and keeps
    `managedFields` from being empty, at which the server gives every field to a stranger.
    """
    return {
        "manager": PATCH_MANAGER,
        "operation": "Apply",
        "apiVersion": target.resource.api_version,
        "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:labels": {}, "f:annotations": {}}},
    }


def _after_release(
    entry: ManagedFieldsEntry, patches: Sequence[Object]
) -> ManagedFieldsEntry | None:
    if entry.get("manager") not in (MANAGER, PATCH_MANAGER) or not _is_update(entry):
        return entry
    if entry["manager"] == PATCH_MANAGER:
        return None
    # The rule may have patched the object under this manager before anyone applied it.
    fields = as_map(entry.get("fieldsV1"))
    for patch in patches:
        fields = _without(fields, patch)
    return {**entry, "fieldsV1": fields} if fields else None


def _without(fields: Object, patch: Any) -> Object:
    """The keys are `f:NAME` for a field, `k:KEYS` or `v:VALUE` in a list, and `.` for the whole."""
    kept = {}
    for key, below in fields.items():
        parts = _parts_for(key, patch)
        for part in parts:
            below = _without(below, part)
        if below or not parts:
            kept[key] = below
    return {} if kept != fields and kept.keys() == {"."} else kept


def _parts_for(key: str, patch: Any) -> list[Any]:
    kind, _, name = key.partition(":")
    if kind == "f":
        return [patch[name]] if name in as_map(patch) else []
    if kind == "k":
        keys = json.loads(name).items()
        entries = map(as_map, as_list(patch))
        return [each for each in entries if all(each.get(k) == value for k, value in keys)]
    return []
