"""Shows a firing instead of carrying it out."""

from eventrules.engine.visit import Visit
from eventrules.language.rules.rule import Event
from eventrules.language.text import digest
from eventrules.offline.preview import Rehearsal
from eventrules.planning.actions import Outcome, Report
from eventrules.planning.changes import changes
from eventrules.planning.firing import Firing
from eventrules.planning.scope import Scope


async def show_firing(visit: Visit, firing: Firing, scope: Scope) -> None:
    tracked = visit.tracked
    reports = await visit.complete(Rehearsal(firing, scope).run)
    failed = any(report.outcome is Outcome.FAILED for report in reports)
    if not failed and firing.leaves_record(tracked.remembered):
        tracked.remembered = firing.progress.label
    # Since nothing is written, a SYNC or a failed ADD would say the same at every change.
    repeats = failed or firing.subject.event is Event.SYNC
    if not repeats or tracked.is_news(digest([_gist(report) for report in reports])):
        for report in reports:
            visit.services.reporter.report(report, tracked.seen_at)


def _gist(report: Report) -> list[object]:
    changed = [[list(path), new] for path, _, new in changes(report.before, report.after)]
    return [report.trigger, list(report.target), report.outcome.value, report.message, changed]
