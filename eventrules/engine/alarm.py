"""When a turn asks to be followed by the next."""

import time

AT_ONCE = 0.0
# Timers run on the monotonic clock, which stands still while a laptop sleeps.
_LONGEST_TIMER = 600.0


class Alarm:
    """Of all the times that it is set to, the earliest counts."""

    def __init__(self) -> None:
        self._at: float | None = None

    def set_at(self, moment: float) -> None:
        self._at = moment if self._at is None else min(self._at, moment)

    def set_in(self, seconds: float) -> None:
        self.set_at(time.monotonic() + seconds)

    def seconds_left(self) -> float | None:
        if self._at is None:
            return None
        return min(max(self._at - time.monotonic(), AT_ONCE), _LONGEST_TIMER)
