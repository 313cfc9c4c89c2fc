"""How a write relates to the earlier ones of its firing, when a dry run has stored none of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from eventrules.kube.merge.patch import patch_between
from eventrules.kube.objects import Ref
from eventrules.planning.actions import JSON_PATCH, MERGE_PATCH, Action, ApiWrite
from eventrules.planning.progress import Planned
from eventrules.planning.triggers.writes import tied_merge_patch

# They decide on other objects of their namespace, and a refusal may not name them.
_RESTRICTING_KINDS = ("LimitRange", "PodDisruptionBudget", "ResourceQuota")
_LACKS_ROOM = re.compile("exceeded quota|already allocated")
_OWN_NAME = re.compile(r'\A\S+ "[^"]*" is (forbidden|invalid): ')


class UnstoredWrite(NamedTuple):
    ref: Ref
    shown: str  # Such as "create of Namespace a". It holds no Secret data.
    removes: bool
    planned: Planned | None  # None: it depends on a reply.

    def is_of(self, ref: Ref) -> bool:
        """In any version of the API."""
        return _identity(self.ref) == _identity(ref)

    def may_explain(self, ref: Ref, refusal: str, *, is_about_fields: bool) -> bool:
        """Whether the server might take a write of another object, had it stored this one."""
        own = self.ref
        if self.removes and _LACKS_ROOM.search(refusal):
            return True
        if is_about_fields:
            return False
        if (own.kind, own.name) == ("Namespace", ref.namespace):
            return True
        if own.kind in _RESTRICTING_KINDS and own.namespace == ref.namespace:
            return True
        words = re.findall(r"[\w.:-]*\w", _OWN_NAME.sub("", refusal))
        return own.namespace in ("", ref.namespace) and own.name in words


def with_earlier_patches(action: Action, earlier: Sequence[UnstoredWrite]) -> ApiWrite | None:
    """One patch that takes the stored object to the result of this one. None if there is none.

    `earlier` are the writes of the same object.
    """
    write, first = action.effect, earlier[0].planned
    stored = first.action.tied_to if first else None
    if not (isinstance(write, ApiWrite) and stored and action.after) or write.subresource:
        return None
    if write.content_type not in (MERGE_PATCH, JSON_PATCH) or stored.resource != write.resource:
        return None
    if not all(each.planned and each.planned.action.tied_to for each in earlier):
        return None
    body = tied_merge_patch(patch_between(stored.object, action.after), stored)
    return replace(write, body=body, content_type=MERGE_PATCH)


def for_any_version(write: ApiWrite) -> ApiWrite:
    """Without its precondition on `resourceVersion`."""
    body: Any = write.body
    if write.content_type == JSON_PATCH:
        body = [each for each in body if each["path"] != "/metadata/resourceVersion"]
    else:
        for key in body.keys() & {"metadata", "preconditions"}:
            body = body | {key: {k: v for k, v in body[key].items() if k != "resourceVersion"}}
    return replace(write, body=body)


def _identity(ref: Ref) -> Ref:
    return ref._replace(api_version=ref.api_version.rpartition("/")[0])
