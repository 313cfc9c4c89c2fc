"""What each rule has done, as plain numbers for the metrics and the saved state."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from eventrules.engine.observer import End, Observer
from eventrules.language.rules.rule import Event, Rule
from eventrules.language.time.formats import format_timestamp
from eventrules.planning.actions import LABEL, Outcome, Report
from eventrules.service.lease_state import Loss

LATENCY_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)
_LOSS_SHOWN_SECONDS = 24 * 3600


@dataclass(slots=True)
class Tally:
    """What one rule has done since this process loaded it."""

    matches: int = 0
    slowdowns: int = 0
    lost: int = 0
    ends: Counter[End] = field(default_factory=Counter)
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    latencies: list[int] = field(default_factory=lambda: [0] * (len(LATENCY_BUCKETS) + 1))
    seconds: float = 0.0
    last_error: str = ""
    loss: Loss | None = None  # Unlike `lost`, it includes what earlier leaders lost.

    @property
    def recent_loss(self) -> Loss | None:
        return self.loss if self.loss and time.time() - self.loss.at < _LOSS_SHOWN_SECONDS else None


class Tallies(Observer):
    """A tally for each rule that is loaded. What is reported of any other rule is dropped."""

    def __init__(self) -> None:
        self._by_rule: dict[str, Tally] = {}

    def __getitem__(self, rule: str) -> Tally:
        return self._by_rule.get(rule) or Tally()

    def set_rules(self, rules: Iterable[Rule]) -> None:
        self._by_rule = {rule.name: self[rule.name] for rule in rules}

    def inherit(self, rule: str, loss: Loss | None) -> None:
        """A rolling upgrade changes the leader twice, and must not hide the first one's loss."""
        self[rule].loss = loss

    def matched(self, rule: str, event: Event) -> None:
        self[rule].matches += 1

    def ended(self, rule: str, event: Event, end: End) -> None:
        self[rule].ends[end] += 1

    def slowed(self, rule: str) -> None:
        self[rule].slowdowns += 1

    def lost(self, rule: str, events: int, reason: str) -> None:
        tally = self[rule]
        tally.lost += events
        earlier = tally.recent_loss.events if tally.recent_loss else 0
        tally.loss = Loss(earlier + events, int(time.time()), reason)

    def reported(self, report: Report, seconds: float) -> None:
        tally = self[report.rule]
        if report.outcome in (Outcome.FAILED, Outcome.REFUSED):
            # It stays after the trouble has passed, so it says when that was.
            where = f"{format_timestamp(datetime.now(UTC))} {report.target}"
            tally.last_error = f"{where}: {report.trigger} {report.outcome}: {report.message}"
        if report.trigger == LABEL and report.outcome is not Outcome.FAILED:
            return  # Bookkeeping, which `-o json` leaves out too.
        tally.outcomes[report.outcome] += 1
        if report.outcome is Outcome.DONE:
            tally.latencies[bisect_left(LATENCY_BUCKETS, seconds)] += 1
            tally.seconds += seconds
