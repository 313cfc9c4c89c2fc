"""Whether a list and watch is failing, and the waits between its attempts."""

import time
from collections.abc import Callable

import tenacity

from eventrules.cluster.backoff import backoff
from eventrules.cluster.errors import ApiError, ClusterError
from eventrules.cluster.watch_policy import WatchPolicy


class ReadFailed(Exception):
    """Wraps a failure of the cluster, so that no error of the sink's own is retried."""

    def __init__(self, error: ClusterError) -> None:
        self.error = error
        self.retry_after = error.retry_after if isinstance(error, ApiError) else None


class WatchHealth:
    def __init__(self, policy: WatchPolicy) -> None:
        self.failing = False
        self._policy = policy
        self._healthy_since = time.monotonic()
        self._long_healthy_spells = 0

    def note_failure(self) -> None:
        healthy_for = 0.0 if self.failing else time.monotonic() - self._healthy_since
        if healthy_for >= self._policy.forgive_after:
            self._long_healthy_spells += 1
        self.failing = True

    def note_recovery(self) -> None:
        self.failing = False
        self._healthy_since = time.monotonic()

    def retrying(
        self,
        may_retry: Callable[[ClusterError], bool] = lambda _: True,
        attempts: int | None = None,
    ) -> tenacity.AsyncRetrying:
        """Retries a ReadFailed. After a long spell of health, the waits start short again."""
        spells = self._long_healthy_spells

        def forgive(state: tenacity.RetryCallState) -> None:
            nonlocal spells
            if spells != self._long_healthy_spells:
                spells, state.attempt_number = self._long_healthy_spells, 1

        return tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(
                lambda failure: isinstance(failure, ReadFailed) and may_retry(failure.error)
            ),
            after=forgive,
            wait=backoff(self._policy.first_delay, self._policy.max_delay, jitter=True),
            stop=tenacity.stop_after_attempt(attempts) if attempts else tenacity.stop_never,
            reraise=True,
        )
