"""Turns an engine into a saved state, and a saved state into the start of the next engine."""

import logging

from eventrules import __version__
from eventrules.cluster.errors import short_line
from eventrules.engine.checkpoints.format import RuleProgress
from eventrules.engine.engine import Engine
from eventrules.engine.observer import Observer, report_loss
from eventrules.engine.settings import Settings
from eventrules.language.rules.rule import Rule
from eventrules.log import log
from eventrules.planning.marks import last_acting_trigger
from eventrules.planning.triggers import KINDS
from eventrules.service.deliveries.deliveries import Deliveries
from eventrules.service.delivery_status import inbox_of, rule_statuses, sources_of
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
            name: RuleProgress(
                rule.replay,
                rule.used,
                rule.used_by,
                rule.firings,
                rule.ticks,
                rule.marks,
                paused=rule.paused,
            )
            for name, rule in self._rules.items()
        }

    @property
    def waiting(self) -> dict[str, int]:
        """The deliveries that waited, by rule."""
        counts = {n: r.source.waiting for n, r in self._rules.items() if r.source}
        unclaimed = self._state.inbox.unclaimed if self._state and self._state.inbox else {}
        return {name: count for name, count in (counts | unclaimed).items() if count}

    def report(self, engine: Engine, observer: Observer) -> None:
        """Says what cannot be replayed, as the engine starts."""
        rules = engine.rules.values()
        names = [rule.name for rule in rules if rule.watch.has_changes and not rule.dry_run]
        for name, rule in self._rules.items():
            if rule.omitted_firings:
                reason = "the saved state had no room for their unfinished firings"
                report_loss(observer, name, rule.omitted_firings, reason)
        if self._void:
            log(logging.WARNING, "the saved state is void", reason=self._void)
            for name in names:
                report_loss(observer, name, None, self._void)
        elif self._state and self._state.omitted_rules:
            for name in (name for name in names if name not in self._rules):
                report_loss(observer, name, None, "the saved state had no room for the rule")
        elif names and not self._state:
            log(logging.INFO, "the Lease has no saved state, so no earlier change is replayed")

    def save(
        self,
        engine: Engine,
        deliveries: Deliveries,
        leader: str,
        term: int,
        *,
        reload_failing: bool,
    ) -> SavedState:
        handovers, sources = engine.handover(), sources_of(deliveries)
        rules = {n: SavedRule(engine.digests[n], ADMISSION) for n in sorted(engine.passed_over)}
        for status in rule_statuses(engine, deliveries):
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
                firings=handovers[rule.name].firings,
                omitted_firings=handovers[rule.name].omitted_firings,
                ticks=handovers[rule.name].ticks,
                marks=handovers[rule.name].marks,
                paused=handovers[rule.name].paused,
                source=sources.get(rule.name),
            )
        return SavedState(
            FORMAT,
            term,
            leader,
            __version__,
            rules,
            reload_failing=reload_failing,
            void=self._void,
            inbox=inbox_of(deliveries),
            answers=dict(sorted(deliveries.answers.items())),
        )


def warn_of_no_lease(engine: Engine, settings: Settings) -> None:
    """Names the rules whose work a restart can lose."""
    acting = (rule for rule in engine.rules.values() if not settings.only_reports(rule))
    if names := [rule.name for rule in acting if _needs_lease(rule)]:
        log(
            logging.WARNING,
            "without a Lease, a restart loses events",
            rules=",".join(names),
            fix="run with --leader-elect, also for one replica",
        )


def _needs_lease(rule: Rule) -> bool:
    if rule.watch.has_changes or rule.watch.schedule:
        return True
    # Or it has more to do than to log after it has removed the watched object.
    removals = (
        at for at, t in enumerate(rule.triggers) if KINDS[t.kind].removes and t.targets_watched
    )
    return next(removals, len(rule.triggers)) < last_acting_trigger(rule)
