"""The report of an action, with what `history` shows and `undo` needs. It holds no credential."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

import msgspec
from msgspec import UNSET

from eventrules.errors import EventrulesError
from eventrules.kube.changes import (
    WHOLE_ENTRY,
    Change,
    ChangePath,
    changes_between,
    put_back,
    value_of,
)
from eventrules.kube.field_types import Shape, shape_of
from eventrules.kube.json import as_map, frozen
from eventrules.kube.objects import Located, Object, Resource
from eventrules.language.rules.rule import Event
from eventrules.language.trees import FieldPath
from eventrules.planning.actions import PATCHES, Action, ApiWrite, Outcome, Report
from eventrules.planning.events.versions import Version
from eventrules.planning.label import without_records
from eventrules.planning.progress import Planned
from eventrules.planning.redaction import (
    REDACTED,
    REDACTED_OLD,
    is_given_to_a_process,
    is_secret,
    may_be_credential,
    secret_paths,
)

_UNKNOWN = (Change((REDACTED,), withheld=True),)
# The server counts writes in these, so nobody can put them back.
_COUNTERS = (
    ("metadata", "generation"),
    ("metadata", "annotations", "deprecated.daemonset.template.generation"),
)
# Fields of built-in kinds that take any text.
_FREE_TEXT = frozenset(
    {
        "annotations",
        "mountOptions",
        "options",
        "parameters",
        "repository",
        "url",
        "volumeAttributes",
    }
)
_DATA = ("data", "binaryData", "stringData")


def report_of(
    rule: str,
    event: Event,
    trigger: str,
    planned: Planned,
    outcome: Outcome,
    stored: Version | None = None,
) -> Report:
    """`stored` is the object as the write left it. A preview has none, and goes by the plan."""
    shown, write = planned.shown, planned.action.effect
    has_changes = trigger in PATCHES and outcome is not Outcome.UNCHANGED
    return Report(
        rule,
        trigger,
        shown.target,
        outcome,
        shown.note,
        event=event,
        uid=stored.uid if stored else planned.uid,
        version=stored.version if stored else "",
        subresource=write.subresource if has_changes and isinstance(write, ApiWrite) else "",
        changes=_recorded_changes(planned, stored) if has_changes else None,
    )


def without_later_changes(action: Action, live: Located) -> Object:
    """The object as a write left it, although its reply was lost and others have written since."""
    assert action.before is not None
    assert action.after is not None
    resource = replace(live.resource, schema=action.schema)
    ours = [change.path for change in changes_between(resource, action.before, action.after)]
    since = changes_between(resource, action.before, live.object)
    theirs = [each for each in since if not any(_may_meet(path, each.path) for path in ours)]
    return put_back(live.object, theirs)[0]


def _may_meet(planned: ChangePath, stored: ChangePath) -> bool:
    """A key that the plan leaves out may have got a default."""
    return all(
        ours == theirs
        if isinstance(ours, str)
        else all(value in (None, as_map(theirs).get(key)) for key, value in ours.items())
        for ours, theirs in zip(planned, stored, strict=False)
    )


def _recorded_changes(planned: Planned, stored: Version | None) -> tuple[Change, ...]:
    action, write = planned.action, planned.action.effect
    assert isinstance(write, ApiWrite)
    resource = replace(write.resource, schema=action.schema) if action.schema else write.resource
    # The server may derive a status from the rest, but takes none back that way.
    keeps_status = bool(write.subresource) or "status" not in resource.subresources

    def between(before: Object | None, after: Object | None) -> list[Change]:
        if before is None or after is None:
            return []
        found = changes_between(resource, _content(before), _content(after))
        wanted = (each for each in found if keeps_status or each.path[0] != "status")
        return [each for each in wanted if each.path not in _COUNTERS]

    try:
        after = stored.body() if stored else action.after
        changes = between(action.before, after)
        if (planned.shown.before, planned.shown.after) != (action.before, action.after):
            changes = list(_without_secret_data(changes, planned, between))
        hidden = _hidden_paths(resource, action.before, after)
        return tuple(_without_credentials(each, shape_of(resource), hidden) for each in changes)
    except (EventrulesError, RecursionError):  # It is too deep to read. The write stands.
        return _UNKNOWN


def _content(body: Object) -> Object:
    """Without our records. A manifest's `labels: {}` would otherwise seem to go with them."""
    metadata = without_records(body)["metadata"].items()
    return {**body, "metadata": {key: value for key, value in metadata if value != {}}}


def _without_secret_data(
    changes: list[Change],
    planned: Planned,
    between: Callable[[Object | None, Object | None], list[Change]],
) -> Iterator[Change]:
    """Shows a change only if the rule would have planned the same from other Secret data."""
    action, shown = planned.action, planned.shown
    from_decoys = set(map(_identity, between(shown.before, shown.after)))
    real = between(action.before, action.after)
    independent = {_place(each) for each in real if _identity(each) in from_decoys}
    for change in changes:
        if _place(change) in independent:
            yield change
            continue
        path = change.path
        while path and all(value_of(body, path) is UNSET for body in (shown.before, shown.after)):
            path = path[:-1]  # A key may come from the data too.
        yield Change(
            path if path == change.path else (*path, REDACTED),
            UNSET if change.before is UNSET else REDACTED_OLD,
            UNSET if change.after is UNSET else REDACTED,
            withheld=True,
        )


def _place(change: Change) -> Hashable:
    return frozen(list(change.path))


def _identity(change: Change) -> Hashable:
    return frozen([list(change.path), change.before, change.after])


def _hidden_paths(resource: Resource, *versions: Object | None) -> list[FieldPath]:
    data: list[FieldPath] = [(name,) for name in _DATA]
    if is_secret(resource):
        return data + [path for body in versions if body for path in secret_paths(body)]
    return data if str(resource) == "configmaps" else []


def _without_credentials(change: Change, shape: Shape, hidden: list[FieldPath]) -> Change:
    names: FieldPath = ()
    path: ChangePath = ()
    for step in change.path:
        if isinstance(step, str):
            path, names, shape = (*path, step), (*names, step), shape.child(step)
        else:
            shape = shape.item
            path = (*path, _masked(step, names, shape, REDACTED))
    is_hidden = any(names[: len(each)] == each for each in hidden)
    before, after = (
        mark if is_hidden and value is not UNSET else _masked(value, names, shape, mark)
        for value, mark in ((change.before, REDACTED_OLD), (change.after, REDACTED))
    )
    if (path, before, after) == (change.path, change.before, change.after):
        return change
    return msgspec.structs.replace(change, path=path, before=before, after=after, withheld=True)


def _masked(value: Any, names: FieldPath, shape: Shape, mark: str) -> Any:
    """`names` are the fields that lead to the value, through any lists."""
    if value is UNSET or value is None:
        return value
    if isinstance(value, dict):
        if value.keys() == {WHOLE_ENTRY}:
            return {WHOLE_ENTRY: _masked(value[WHOLE_ENTRY], names, shape, mark)}
        return {k: _masked(v, (*names, k), shape.child(k), mark) for k, v in value.items()}
    if isinstance(value, list):
        return [_masked(entry, names, shape.item, mark) for entry in value]
    if is_given_to_a_process(names):
        return mark
    is_free = shape.type in ("any", "unknown") or not _FREE_TEXT.isdisjoint(names[-2:])
    is_suspect = is_free and isinstance(value, str) and may_be_credential(names[-1], value)
    return mark if is_suspect else value
