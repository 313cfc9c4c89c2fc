"""The report of an action, with what `history` shows and `undo` needs. It holds no credential."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace

from msgspec import UNSET

from eventrules.errors import EventrulesError
from eventrules.kube.changes import (
    Change,
    ChangePath,
    changes_between,
    put_back,
    value_of,
)
from eventrules.kube.field_types import shape_of
from eventrules.kube.json import as_map, frozen
from eventrules.kube.objects import Located, Object
from eventrules.language.rules.rule import Event
from eventrules.planning.actions import PATCHES, Action, ApiWrite, Outcome, Report
from eventrules.planning.events.versions import Version
from eventrules.planning.label import without_records
from eventrules.planning.progress import Planned
from eventrules.planning.redaction import (
    REDACTED,
    REDACTED_OLD,
)
from eventrules.planning.withholding import hidden_paths, without_credentials

_UNKNOWN = (Change((REDACTED,), withheld=True),)
# The server counts writes in these, so nobody can put them back.
_COUNTERS = (
    ("metadata", "generation"),
    ("metadata", "annotations", "deprecated.daemonset.template.generation"),
)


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
        hidden = hidden_paths(resource, action.before, after)
        return tuple(without_credentials(each, shape_of(resource), hidden) for each in changes)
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
