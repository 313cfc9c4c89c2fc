"""The `patch` trigger: the request to send, and the object that it will make."""

from dataclasses import dataclass

from eventrules.planning.merge.directives import PatchError, require_well_formed
from eventrules.planning.merge.replacements import SAY_WHICH, replacements
from eventrules.planning.merge.shapes import Shape, shape_of
from eventrules.planning.merge.stored import stored_object
from eventrules.planning.merge.strategic import merge_map
from eventrules.planning.merge.trees import Map, as_map, path_text, same
from eventrules.planning.resources import Resource

STRATEGIC_MERGE = "application/strategic-merge-patch+json"
JSON_MERGE = "application/merge-patch+json"


@dataclass(frozen=True, slots=True)
class ResolvedPatch:
    content_type: str
    body: Map  # It, its metadata and any labels there are new maps, with no $patch: add to them.
    result: Map  # The object afterwards, without what defaulting and admission would add.
    changed: bool
    loss: str  # Names the lists that lose entries, though the patch does not ask for that.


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
        merged, body = merge_map(live, patch, shape)
        result = stored_object(merged, live, shape)
        if shape.schema is not None:
            body = merge_patch(live, result)
        loss = _losses(live, patch, shape)
    except RecursionError:
        raise PatchError((), "it is nested too deeply", "make it flatter") from None
    body["metadata"] = _open_metadata(as_map(body.get("metadata")), live, result)
    content_type = STRATEGIC_MERGE if shape.schema is None else JSON_MERGE
    return ResolvedPatch(content_type, body, result, result is not live, loss)


def _losses(live: Map, patch: Map, shape: Shape) -> str:
    losses = [
        f"{count} of {len(each.old)} in {path_text(each.path)}"
        for each in replacements(live, patch, shape)
        if (count := each.count_dropped_maps())
    ]
    return f"{', '.join(losses)}; {SAY_WHICH}" if losses else ""


def _open_metadata(sent: Map, live: Map, result: Map) -> Map:
    """Says label by label what changes, so that one more can be added whatever the patch did."""
    metadata = dict(sent)
    if "labels" in metadata:
        old, new = (as_map(as_map(obj.get("metadata")).get("labels")) for obj in (live, result))
        metadata["labels"] = merge_patch(old, new)
    return metadata


def merge_patch(old: Map, new: Map) -> Map:
    """The JSON merge patch (RFC 7386) that turns one map into the other."""
    patch: Map = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key)
        if same(value, before):
            continue
        both_maps = isinstance(value, dict) and isinstance(before, dict)
        patch[key] = merge_patch(as_map(before), value) if both_maps else value
    return patch
