"""What a patch or an apply does to an object, worked out without a server.

Nothing here changes its arguments; results share the parts that stay the same. No message quotes
a value, since it may be Secret data. A path is a tuple of map keys and list indexes.
"""

from eventrules.planning.merge.apply import apply_conflicts, preview_apply
from eventrules.planning.merge.directives import PatchError, patch_faults
from eventrules.planning.merge.fields import field_faults
from eventrules.planning.merge.patch import ResolvedPatch, resolve_patch

__all__ = [
    "PatchError",
    "ResolvedPatch",
    "apply_conflicts",
    "field_faults",
    "patch_faults",
    "preview_apply",
    "resolve_patch",
]
