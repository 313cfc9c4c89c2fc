"""Turns an engine into a saved state, and a saved state into the start of the next engine."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from eventrules import __version__
from eventrules.cluster.errors import short_line
from eventrules.engine.checkpoints.format import RuleProgress
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, State, report_loss
from eventrules.language.rules.rule import Event
from eventrules.language.time.formats import format_timestamp
from eventrules.log import log
from eventrules.planning.actions import Outcome, Report
from eventrules.service.lease_state import ADMISSION, FORMAT, Loss, SavedRule, SavedState, VoidState

LOSS_SHOWN_SECONDS = 24 * 3600


@dataclass(slots=True)
class RuleActivity:
    matches: int = 0
    last_error: str = ""
    loss: Loss | None = None

    @property
    def recent_loss(self) -> Loss | None:
        return self.loss if self.loss and time.time() - self.loss.at < LOSS_SHOWN_SECONDS else None


class Activity(Observer):
    def __init__(self) -> None:
        self._by_rule: defaultdict[str, RuleActivity] = defaultdict(RuleActivity)

    def matched(self, rule: str, event: Event) -> None:
        self._by_rule[rule].matches += 1

    def reported(self, report: Report, seconds: float) -> None:
        if report.outcome in (Outcome.FAILED, Outcome.REFUSED):
            # It stays after the trouble has passed, so it says when that was.
            where = f"{format_timestamp(datetime.now(UTC))} {report.target}"
            text = f"{where}: {report.trigger} {report.outcome}: {report.message}"
            self._by_rule[report.rule].last_error = text

    def lost(self, rule: str, events: int, reason: str) -> None:
        activity = self._by_rule[rule]
        earlier = activity.recent_loss.events if activity.recent_loss else 0
        activity.loss = Loss(earlier + events, int(time.time()), reason)

    def inherit(self, rule: str, loss: Loss | None) -> None:
        """A rolling upgrade changes the leader twice, and must not hide the first one's loss."""
        self._by_rule[rule].loss = loss

    def keep(self, rules: Iterable[str]) -> dict[str, RuleActivity]:
        self._by_rule = defaultdict(RuleActivity, {rule: self._by_rule[rule] for rule in rules})
        return self._by_rule


_ERROR_LENGTH = 300


class Handover:
    """What one engine found when it took the Lease."""

    def __init__(self, found: SavedState | VoidState | None, activity: Activity) -> None:
        self._state = found if isinstance(found, SavedState) else None
        self._void = short_line(str(found), _ERROR_LENGTH) if isinstance(found, VoidState) else ""
        self._rules = self._state.rules if self._state else {}
        self._activity = activity
        for name, rule in self._rules.items():
            activity.inherit(name, rule.lost)

    @property
    def inherited(self) -> dict[str, RuleProgress]:
        return {name: RuleProgress(rule.replay, rule.used) for name, rule in self._rules.items()}

    def report(self, engine: Engine, observer: Observer) -> None:
        """Says what cannot be replayed, as the engine starts."""
        running = (engine.rules[s.rule] for s in engine.status() if s.state is not State.PAUSED)
        names = [rule.name for rule in running if rule.watch.has_changes and not rule.dry_run]
        if self._void:
            log(logging.WARNING, "the saved state is void", reason=self._void)
            for name in names:
                report_loss(observer, name, None, self._void)
        elif self._state and self._state.omitted_rules:
            for name in (name for name in names if name not in self._rules):
                report_loss(observer, name, None, "the saved state had no room for the rule")
        elif names and not self._state:
            log(logging.INFO, "the Lease has no saved state, so no earlier change is replayed")

    def save(self, engine: Engine, leader: str, term: int, *, reload_failing: bool) -> SavedState:
        activities, handovers = self._activity.keep(engine.rules), engine.handover()
        rules = {n: SavedRule(engine.digests[n], ADMISSION) for n in sorted(engine.passed_over)}
        for status in engine.status():
            rule, activity = engine.rules[status.rule], activities[status.rule]
            rules[rule.name] = SavedRule(
                digest=engine.digests[rule.name],
                state=status.state.value,
                dry_run=rule.dry_run,
                matches=activity.matches,
                failing=status.failing,
                last_error=short_line(status.error or activity.last_error, _ERROR_LENGTH),
                lost=activity.recent_loss,
                used=handovers[rule.name].used,
                replay=handovers[rule.name].checkpoints,
            )
        return SavedState(
            FORMAT, term, leader, __version__, rules, reload_failing=reload_failing, void=self._void
        )
