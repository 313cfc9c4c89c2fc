"""How an attempt at an object ends. `reconcile.py` acts on each.

A failure has been reported before it becomes a result, so no result carries an error.
"""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

import tenacity

from eventrules.cluster.backoff import backoff
from eventrules.engine.queue import Lane
from eventrules.engine.settings import Clock
from eventrules.language.rules.rule import RetryPolicy


class Sleep(NamedTuple):
    seconds: float = math.inf
    lane: Lane = Lane.BACKLOG  # In which it gets its worker back.
    until: Callable[[], bool] | None = None  # Ends it early,
    at_least: float = 0.0  # but not before this.


@dataclass(frozen=True, slots=True)
class Done:
    """What was due has been dealt with."""


@dataclass(frozen=True, slots=True)
class Later:
    """It is too early. The task ends, and the object waits in the queue."""

    seconds: float | None = None  # None: something else will bring it back.


@dataclass(frozen=True, slots=True)
class Retry:
    """The task sleeps, and then makes another attempt. A firing goes on where it stopped."""

    sleep: Sleep
    starts_over: bool = False  # The rule no longer fires as it did, so it decides anew.
    # For a failure or a refusal. It sets the length of the sleep, and may give up instead.
    backoff: "Backoff | None" = None
    retry_until: float = -math.inf  # A monotonic time before which it does not give up.
    min_delay: float = 0.0
    loss: str = ""  # Why the event is lost, if it gives up.


@dataclass(frozen=True, slots=True)
class Failed:
    """Another attempt on this version of the object would fail too."""


Result = Done | Later | Retry | Failed

START_OVER = Retry(Sleep(0, Lane.FRESH), starts_over=True)  # Other objects go first.


class Backoff:
    """Failed attempts in a row. tenacity counts them, sleeps between them and ends them."""

    def __init__(
        self, policy: RetryPolicy, clock: Clock, sleep: Callable[[Sleep], Awaitable[None]]
    ) -> None:
        self._policy = policy
        self._clock = clock
        self._sleep = sleep
        self._retry: Retry
        self._retrying: tenacity.AsyncRetrying
        # Most first attempts succeed, and setting tenacity up would cost more than planning.
        self._state: tenacity.RetryCallState | None = None

    @property
    def attempt(self) -> int:
        """The number of the one that is under way, from 1."""
        return self._state.attempt_number if self._state else 1

    async def sleep(self, retry: Retry) -> bool:
        """Returns False at once if there is to be no further attempt."""
        if self._state is None:
            self._retrying = tenacity.AsyncRetrying(
                retry=tenacity.retry_always,
                wait=self._delay,
                stop=self._gives_up,
                sleep=lambda seconds: self._sleep(self._retry.sleep._replace(seconds=seconds)),
                retry_error_callback=lambda _: None,
            )
            self._state = (await anext(aiter(self._retrying))).retry_state
        self._retry = retry
        self._state.set_result(None)
        return await anext(self._retrying, None) is not None

    def _delay(self, state: tenacity.RetryCallState) -> float:
        doubling = backoff(self._policy.delay, self._policy.max_delay)
        return max(doubling(state), self._retry.min_delay)

    def _gives_up(self, state: tenacity.RetryCallState) -> bool:
        is_used_up = state.attempt_number >= self._policy.attempts
        return is_used_up and self._clock.monotonic() >= self._retry.retry_until
