"""Shows a firing instead of carrying it out."""

import asyncio

from eventrules.engine.task import ObjectTask
from eventrules.language.rules.rule import Event
from eventrules.language.text import digest
from eventrules.offline.preview import Rehearsal
from eventrules.planning.actions import Outcome, Report
from eventrules.planning.changes import changes
from eventrules.planning.events.versions import Due
from eventrules.planning.firing import Firing
from eventrules.planning.scope import Scope


async def show_firing(task: ObjectTask, due: Due, firing: Firing, scope: Scope) -> None:
    state, rehearsal = task.state, Rehearsal(firing, scope)
    while await task.lookups.complete(rehearsal.advance):
        await asyncio.sleep(0)  # Many items would stall other rules.
    reports = rehearsal.reports
    if failed := any(report.outcome is Outcome.FAILED for report in reports):
        state.ended(due, due.version, task.clock.now())
    else:
        state.finished(due, firing, due.version, task.clock.now())
    # Since nothing is written, a SYNC or a failure would say the same at every change.
    if failed or due.event is Event.SYNC:
        gist = digest([_gist(report) for report in reports])
        reports = [] if state.has_reported(gist) else reports
        state.reported(gist)
    for report in reports:
        task.show(report)


def _gist(report: Report) -> list[object]:
    changed = [[list(path), new] for path, _, new in changes(report.before, report.after)]
    return [report.trigger, list(report.target), report.outcome.value, report.message, changed]
