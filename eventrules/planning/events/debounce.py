"""`debounce`: holds a firing back until what it would do has settled."""

from datetime import datetime, timedelta
from typing import NamedTuple

from eventrules.planning.intent import Intent

LONGEST_IN_PERIODS = 10


class Debounce(NamedTuple):
    intent: Intent  # Its `at` is when the wait began.
    same_since: datetime

    def after(self, intent: Intent, now: datetime) -> "Debounce":
        return self if intent == self.intent else Debounce(intent, now)

    def ends(self, seconds: float) -> datetime:
        period = timedelta(seconds=seconds)
        return min(self.same_since + period, self.intent.at + LONGEST_IN_PERIODS * period)
