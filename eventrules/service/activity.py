"""What `eventrules status` says of each rule's work so far."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from eventrules.engine.observer import Observer
from eventrules.language.rules.rule import Event
from eventrules.language.times import format_timestamp
from eventrules.planning.actions import Outcome, Report
from eventrules.service.saved_state import Loss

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
