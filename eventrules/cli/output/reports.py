"""Prints what became of each action, with a small diff, and sums it up."""

import json
import logging
import sys
import time
from collections import Counter
from datetime import datetime

import msgspec

from eventrules.cli.output.changes import ChangeList
from eventrules.cli.output.diffs import render_diff
from eventrules.cli.output.logs import time_text
from eventrules.cli.output.terminal import Console, styled, wants_colour
from eventrules.engine.observer import Observer
from eventrules.language.rules.rule import Event
from eventrules.language.text import counted, printable
from eventrules.log import log, log_at
from eventrules.planning.actions import LABEL, Outcome, Report, ServerVerdict
from eventrules.planning.deliveries import DELIVERIES, NO_INBOX

_LEVELS = {Outcome.FAILED: logging.ERROR, Outcome.REFUSED: logging.WARNING}
HEADING_STYLES = {
    Outcome.FAILED: "red",
    Outcome.REFUSED: "yellow",
    Outcome.UNCHANGED: "dim",
    Outcome.DROPPED: "dim",
}


class Printer(Observer):
    """A dry run's text goes to standard output. A real run's is log lines."""

    def __init__(
        self, console: Console, *, as_json: bool, dry_run: bool, now: datetime | None = None
    ) -> None:
        """`now`: the time that a preview supposes."""
        self.console = console
        self._now = now
        self._as_json = as_json
        self._dry_run = dry_run
        self._colour = wants_colour(sys.stdout)
        self._counts: Counter[Outcome] = Counter()
        self._verdicts: Counter[ServerVerdict] = Counter()
        self._labels = 0
        self._listed = 0

    @property
    def has_reports(self) -> bool:
        return bool(self._counts.total() or self._labels)

    @property
    def has_failures(self) -> bool:
        return any(self._counts[outcome] for outcome in _LEVELS)

    def reported(self, report: Report, seconds: float) -> None:
        is_trouble = report.outcome in _LEVELS
        is_news = is_trouble or report.server is ServerVerdict.UNKNOWN
        is_bookkeeping = report.trigger == LABEL and not is_news
        if is_bookkeeping:
            self._labels += 1
        else:
            self._counts[report.outcome] += 1
        if report.server:
            self._verdicts[report.server] += 1
        at = time.time()  # One for both lines, so that `history` takes them for one action.
        if not self._dry_run or (is_trouble and self._as_json):
            _log(report, at)
        if self._as_json and not is_bookkeeping:
            self.console.out(_json_line(report, self._now.timestamp() if self._now else at))
        elif self._dry_run and not self._as_json:
            self.console.out(describe(report, colour=self._colour) + "\n")

    def listed(self, objects: int) -> None:
        self._listed += objects
        self.console.show_status(f"Listing: {self._listed:,} objects so far")

    def list_finished(self) -> None:
        self._listed = 0
        self.console.clear_status()

    def print_summary(self) -> None:
        counts = self._counts
        main = Outcome.DRY_RUN if self._dry_run else Outcome.DONE
        parts = [f"{counted(counts[main], 'action')} {'planned' if self._dry_run else 'done'}"]
        parts += [f"{counts[each]} {each}" for each in Outcome if counts[each] and each is not main]
        if self._labels:
            parts.append(counted(self._labels, "idempotency label"))
        summary = ", ".join(parts) + "."
        if verdicts := self._verdicts:
            summary += f" The server accepted {verdicts[ServerVerdict.ACCEPTED]}"
            summary += f", refused {verdicts[ServerVerdict.REFUSED]}"
            summary += f" and did not judge {verdicts[ServerVerdict.UNKNOWN]}."
        if self._dry_run:
            summary = f"Dry run: {summary} Nothing was written."
        if not self._as_json:
            self.console.out(styled(summary, "bold", self._colour))
        elif self.console.has_json_logs:
            log(logging.INFO, "summary", detail=summary)
        else:
            self.console.err(summary)


def describe(report: Report, *, colour: bool = False) -> str:
    """A heading, and the diff if there is one."""
    heading = f"{report.rule}: {report.trigger} {_target(report)}"
    if report.outcome not in (Outcome.DRY_RUN, Outcome.DONE):
        heading += f" ({report.outcome})"
    lines = [styled(printable(heading), HEADING_STYLES.get(report.outcome, "bold"), colour)]
    if report.message:
        lines.append(f"    {printable(report.message)}")
    if report.after is not None and report.outcome is Outcome.DRY_RUN:
        lines.append(render_diff(report.before, report.after, colour=colour))
    return "\n".join(filter(None, lines))


def _target(report: Report) -> str:
    """A previewed delivery is no object that anyone could look for."""
    if (report.target.kind, report.target.namespace) != (DELIVERIES.kind, NO_INBOX.namespace):
        return str(report.target)
    return "for the request" if report.event is Event.REQUEST else "for the tick"


def _json_line(report: Report, at: float) -> str:
    target = report.target
    line = {
        "time": time_text(at),
        "rule": report.rule,
        "event": report.event,
        "trigger": report.trigger,
        "target": {
            "apiVersion": target.api_version,
            "kind": target.kind,
            "namespace": target.namespace,
            "name": target.name,
        },
        "outcome": report.outcome,
        "server": report.server,
        "message": report.message,
        "uid": report.uid,
        "resourceVersion": report.version,
        "subresource": report.subresource,
        "changes": report.changes,
        "result": report.after,
    }
    given = {key: value for key, value in line.items() if value not in (None, "")}
    return json.dumps(given, default=msgspec.to_builtins)


def _log(report: Report, at: float) -> None:
    # A rule drops firings when they come in floods, so a line for each would flood the log.
    is_routine = report.outcome in (Outcome.UNCHANGED, Outcome.DROPPED) or report.trigger == LABEL
    shows_diff = report.after is not None and report.outcome is Outcome.DRY_RUN
    is_quiet = is_routine and not shows_diff
    fields: dict[str, object] = {
        "rule": report.rule,
        "target": report.target,
        "detail": report.message,
        "event": report.event,
        "apiVersion": report.target.api_version,
        "uid": report.uid,
        "resourceVersion": report.version,
        "subresource": report.subresource,
        "changes": None if report.changes is None else ChangeList(report.changes),
        "diff": render_diff(report.before, report.after) if shows_diff else None,
    }
    level = _LEVELS.get(report.outcome, logging.DEBUG if is_quiet else logging.INFO)
    log_at(at, level, f"{report.trigger} {report.outcome}", fields)
