"""The `patch` trigger: the request to send, and the object that it will make."""

from dataclasses import dataclass

from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_map
from eventrules.kube.merge.defaulting import stored_object
from eventrules.kube.merge.directives import PatchError, require_well_formed
from eventrules.kube.merge.strategic import merge_map
from eventrules.kube.objects import Resource
from eventrules.language.values import Map, equal


@dataclass(frozen=True, slots=True)
class ResolvedPatch:
    body: Map  # A JSON merge patch. It and its metadata are new maps.
    result: Map  # The object afterwards, without what defaulting and admission would add.
    changed: bool


def resolve_patch(
    resource: Resource, live: Map, patch: Map, *, checked: bool = False
) -> ResolvedPatch:
    """Resolve a patch against `live`. The body is right for that version of the object only.

    `checked`: `patch_faults` has passed this very patch.
    """
    shape = shape_of(resource)
    try:
        if not checked:
            require_well_formed(patch)
        merged = merge_map(live, patch, shape)
        result = stored_object(merged, live, shape)
        body = merge_patch(live, merged)
    except RecursionError:
        raise PatchError((), "it is nested too deeply", "make it flatter") from None
    body["metadata"] = _open_metadata(as_map(body.get("metadata")), live, result)
    return ResolvedPatch(body, result, result is not live)


def patch_between(live: Map, result: Map) -> Map:
    """Like the body of a ResolvedPatch, for the result of several patches."""
    body = merge_patch(live, result)
    return {**body, "metadata": _open_metadata(as_map(body.get("metadata")), live, result)}


def _open_metadata(sent: Map, live: Map, result: Map) -> Map:
    """Says key by key what changes, so that the idempotency label can be added to any patch."""
    metadata = dict(sent)
    for part in metadata.keys() & {"labels", "annotations"}:
        old, new = (as_map(as_map(obj.get("metadata")).get(part)) for obj in (live, result))
        metadata[part] = merge_patch(old, new)
    return metadata


def merge_patch(old: Map, new: Map) -> Map:
    """The JSON merge patch (RFC 7386) that turns one map into the other."""
    patch: Map = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key)
        if equal(value, before):
            continue
        both_maps = isinstance(value, dict) and isinstance(before, dict)
        patch[key] = merge_patch(as_map(before), value) if both_maps else value
    return patch
