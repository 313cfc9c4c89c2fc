"""Parts of a write that the API server accepts and then ignores, so that its success is none."""

from collections.abc import Iterator
from typing import Any

from eventrules.kube.approval import APPROVAL, CONDITIONS
from eventrules.kube.diff import value_at
from eventrules.kube.field_types import is_custom
from eventrules.kube.json import is_template
from eventrules.kube.objects import Object, Resource, is_namespace
from eventrules.kube.scale import REPLICAS, SCALE
from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import Fault, FieldPath, KeyPath, path_text

_STATUS_FIX = "write it in a `patch` or `apply` of its own, with `subresource: status` beside that"
_WRITTEN: dict[str, tuple[FieldPath, str]] = {
    "status": (("status",), "the status"),
    SCALE: (REPLICAS, "spec.replicas"),
    APPROVAL: (CONDITIONS, "status.conditions"),
}


def in_patch(resource: Resource, patch: Object, trigger: Trigger) -> Iterator[Fault]:
    """`patch` names the fields that change, as a strategic patch does."""
    if trigger.subresource:
        yield from _beside(trigger.subresource, patch)
        return
    if "status" in patch and "status" in resource.subresources:
        yield _status(resource, "a patch")
    if is_namespace(resource) and _sets(patch, "spec", "finalizers"):
        cause = "spec.finalizers of a namespace has a subresource, so a patch cannot change it"
        fix = "remove the finalizers of the objects that are left in the namespace"
        yield Fault(("spec", "finalizers"), cause, fix)
    if _sets(patch, "metadata", "deletionTimestamp"):
        cause = "only the server sets metadata.deletionTimestamp, so a patch cannot change it"
        yield Fault(("metadata", "deletionTimestamp"), cause, "leave it out")


def in_manifest(resource: Resource, manifest: Object, trigger: Trigger) -> Iterator[Fault]:
    """A blank status is let through, since kubectl prints one in each manifest that it makes."""
    if trigger.subresource:
        yield from _beside(trigger.subresource, manifest)
        return
    if trigger.kind == "create" and str(resource) == "nodes":
        return  # A kubelet registers its node with a status.
    blanks = () if is_custom(resource) else (0, "")
    if "status" in resource.subresources and _has_value(manifest.get("status"), blanks):
        yield _status(resource, f"`{trigger.kind}`")


def _beside(subresource: str, tree: Object) -> Iterator[Fault]:
    """Some kinds would keep a label or an annotation, but no rule should count on that."""
    (top, *below), what = _WRITTEN[subresource]
    paths: list[KeyPath] = [(k,) for k in tree if k not in ("apiVersion", "kind", "metadata", top)]
    if below and isinstance(part := tree.get(top, {}), dict):
        paths += [(top, key) for key in part if key.rpartition("/")[2] not in below]
    elif below and not is_template(part):
        paths.append((top,))
    metadata = tree.get("metadata")
    keys = metadata if isinstance(metadata, dict) else ()
    for path in (*paths, *(("metadata", key) for key in keys if key not in ("name", "namespace"))):
        if not is_template(path[-1]):
            cause = f"`subresource: {subresource}` writes only {what}, and not {path_text(path)}"
            fix = "move that to a trigger without `subresource`"
            if subresource == SCALE and path[0] == top:
                fix = f"write spec.replicas, whatever the object calls its count, or {fix}"
            yield Fault(path, cause, fix)


def _status(resource: Resource, write: str) -> Fault:
    cause = f"status is a subresource of {resource}, so {write} cannot change it"
    return Fault(("status",), cause, _STATUS_FIX)


def _sets(patch: Object, parent: str, key: str) -> bool:
    holder = value_at(patch, (parent,))
    return isinstance(holder, dict) and any(name.rpartition("/")[2] == key for name in holder)


def _has_value(tree: Any, blanks: tuple[Any, ...]) -> bool:
    if isinstance(tree, dict | list):
        parts = tree.values() if isinstance(tree, dict) else tree
        return any(_has_value(part, blanks) for part in parts)
    return tree is not None and tree not in blanks
