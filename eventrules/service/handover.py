"""Turns an engine into a saved state, and a saved state into the start of the next engine."""

import logging

from eventrules import __version__
from eventrules.cluster.errors import short_line
from eventrules.engine.checkpoints.format import RuleProgress
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, State, report_loss
from eventrules.log import log
from eventrules.service.lease_state import ADMISSION, FORMAT, SavedRule, SavedState, VoidState
from eventrules.service.tallies import Tallies

_ERROR_LENGTH = 300


class Handover:
    """What one engine found when it took the Lease."""

    def __init__(self, found: SavedState | VoidState | None, tallies: Tallies) -> None:
        self._state = found if isinstance(found, SavedState) else None
        self._void = short_line(str(found), _ERROR_LENGTH) if isinstance(found, VoidState) else ""
        self._rules = self._state.rules if self._state else {}
        self._tallies = tallies
        for name, rule in self._rules.items():
            tallies.inherit(name, rule.lost)

    @property
    def inherited(self) -> dict[str, RuleProgress]:
        return {
            name: RuleProgress(checkpoints=rule.replay, used=rule.used, used_by=rule.used_by)
            for name, rule in self._rules.items()
        }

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
        handovers = engine.handover()
        rules = {n: SavedRule(engine.digests[n], ADMISSION) for n in sorted(engine.passed_over)}
        for status in engine.status():
            rule, tally = engine.rules[status.rule], self._tallies[status.rule]
            rules[rule.name] = SavedRule(
                digest=engine.digests[rule.name],
                state=status.state.value,
                dry_run=rule.dry_run,
                matches=tally.matches,
                failing=status.failing,
                last_error=short_line(status.error or tally.last_error, _ERROR_LENGTH),
                lost=tally.recent_loss,
                used=handovers[rule.name].used,
                replay=handovers[rule.name].checkpoints,
                used_by=handovers[rule.name].used_by,
            )
        return SavedState(
            FORMAT, term, leader, __version__, rules, reload_failing=reload_failing, void=self._void
        )
