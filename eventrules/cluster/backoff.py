"""How long to wait before trying again."""

import random
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz

import tenacity

# A mistaken proxy must not be able to stop us for hours.
MAX_RETRY_AFTER = 300.0


def backoff(
    first: float, longest: float, *, jitter: bool = False
) -> Callable[[tenacity.RetryCallState], float]:
    """A tenacity wait that doubles from `first` to `longest`, or obeys the error's `retry_after`.

    With `jitter` a wait lies between its step and the next, so that replicas drift apart.
    """
    step = tenacity.wait_exponential(multiplier=first, max=longest / 2 if jitter else longest)

    def wait(state: tenacity.RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = getattr(error, "retry_after", None) or 0.0
        return max(step(state) * (random.uniform(1, 2) if jitter else 1), asked)

    return wait


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    seconds = _seconds(header) if header else None
    return None if seconds is None else min(max(seconds, 0.0), MAX_RETRY_AFTER)


def _seconds(header: str) -> float | None:
    if header.isascii() and header.replace(".", "", 1).isdigit():
        return float(header)
    try:
        date = parsedate_tz(header)
        return mktime_tz(date) - time.time() if date else None
    except (ValueError, OverflowError):
        return None
