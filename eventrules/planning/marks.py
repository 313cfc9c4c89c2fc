"""The progress mark, by which another process finishes a firing whose own patch ended the match.

It rides on that patch, as the annotation `begun.eventrules.io/<rule>`, and the firing's last write
removes it. A label of the same name goes with it, and both are needed: `kubectl rollout undo`
brings a Deployment's old annotations back, but leaves its labels alone.

The mark is stored data, and anyone who can edit the object can write one.
"""

from typing import Any

import msgspec

from eventrules.kube.changes import Change, changes_between, put_back
from eventrules.kube.json import as_map, is_template
from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Event, Rule, Trigger
from eventrules.planning.label import (
    IN_ANNOTATION,
    Labelled,
    Record,
    label_for,
    label_for_tick,
    mark_key,
    tick_of,
    without_records,
)
from eventrules.planning.ownership import own_patches
from eventrules.planning.progress import Progress, TriggersDone
from eventrules.planning.put_back import StepWrite
from eventrules.planning.triggers import KINDS
from eventrules.planning.triggers.interface import Reach
from eventrules.planning.withholding import replaces_credential

_MAX_BYTES = 8 * 1024  # All annotations of an object share 256 KiB.
_IDENTITY = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


class ProgressMark(msgspec.Struct, frozen=True, omit_defaults=True):
    uid: str  # As in the idempotency label, so that a copy of the object has no mark.
    event: Event
    done: TriggersDone
    changes: list[Change]  # What the firing has changed in the object.
    label: str | None = None
    occasion: str = ""  # Of an UPDATE.

    def own_write(self, rule: Rule, watched: Located) -> StepWrite:
        """Takes only changes that the finished triggers can have made."""
        claimed, _ = put_back(watched.object, self.changes)
        before = watched.object
        for trigger in _patches_among(rule, self.done.count):
            before = as_map(_within(_written_tree(trigger), claimed, before))
        identity = {key: watched.metadata[key] for key in _IDENTITY if key in watched.metadata}
        before = {**before, "metadata": {**as_map(before.get("metadata")), **identity}}
        return StepWrite(watched.resource, watched.ref, before, watched.object)


def encode_mark(
    rule: Rule, event: Event, progress: Progress, before: Located, after: Object
) -> str | None:
    """None if it would be too large, or keep a credential that the patch takes away.

    A workload's controller copies its annotations to each revision, where they stay.
    """
    changes = changes_between(before.resource, *map(without_records, (before.object, after)))
    if any(replaces_credential(before.resource, each) for each in changes):
        return None
    uid, done = label_for(before.uid), progress.triggers_done(rule)
    mark = ProgressMark(uid, event, done, changes, progress.label, progress.occasion)
    data = msgspec.json.encode(mark)
    return data.decode() if len(data) <= _MAX_BYTES else None


def decode_mark(text: str, uid: str) -> ProgressMark | None:
    """None for one that is damaged, or another object's."""
    try:
        mark = msgspec.json.decode(text, type=ProgressMark) if len(text) <= _MAX_BYTES else None
    except (ValueError, RecursionError, msgspec.MsgspecError):
        return None
    if mark is None or mark.uid != label_for(uid):
        return None
    tick = tick_of(mark.label)  # A label that the rule would not give must not open a tick.
    return mark if tick is None or mark.label == label_for_tick(uid, tick) else None


def read_mark(rule_name: str, holder: Labelled) -> str | None:
    """The mark's text, which may be anything."""
    key = mark_key(rule_name)
    return holder.annotations.get(key, "") if key in holder.labels else None


def mark_record(rule_name: str, text: str | None) -> Record:
    """What writes the mark. None removes it."""
    key = mark_key(rule_name)
    return {"labels": {key: text and IN_ANNOTATION}, "annotations": {key: text}}


def last_acting_trigger(rule: Rule) -> int:
    """The index of the last that does more than log. A log line is not worth a mark."""
    reaches = (KINDS[each.kind].reach for each in rule.triggers)
    return max((at for at, reach in enumerate(reaches) if reach is not Reach.LOG), default=0)


def marking_triggers(rule: Rule) -> list[Trigger]:
    """Those that may need to carry a mark, and can."""
    return _patches_among(rule, last_acting_trigger(rule)) if rule.label else []


def may_change_labels(trigger: Trigger) -> bool:
    tree = _written_tree(trigger)
    for key in ("metadata", "labels"):
        if _is_open(tree):
            return True
        if key not in tree:
            return False
        tree = tree[key]
    return True


def _patches_among(rule: Rule, count: int) -> list[Trigger]:
    return [each for each in own_patches(rule) if each in rule.triggers[:count]]


def _written_tree(trigger: Trigger) -> Any:
    """Maps down to each field that the patch names."""
    source = trigger.body.source
    if not isinstance(source, list):
        return source
    tree: Object = {}
    pointers = (each[key] for each in source for key in ("path", "from") if key in each)
    for pointer in sorted(pointers, key=len, reverse=True):  # A parent replaces its children.
        *parents, last = (s.replace("~1", "/").replace("~0", "~") for s in pointer.split("/")[1:])
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[last] = None
    return tree


def _is_open(tree: Any) -> bool:
    """Whether the patch can write anything from here down."""
    return not isinstance(tree, dict) or any(is_template(key) or key[:1] == "$" for key in tree)


def _within(tree: Any, claimed: Any, live: Any) -> Any:
    """`live`, with the values of `claimed` where `tree` writes."""
    if _is_open(tree) or not all(isinstance(each, dict | None) for each in (claimed, live)):
        return claimed
    old, now = as_map(claimed), as_map(live)
    written = {key: _within(tree[key], old.get(key), now.get(key)) for key in tree}
    merged = {key: value for key, value in (now | written).items() if value is not None}
    return merged if merged or claimed is not None else None
