"""When to try again. tenacity counts the attempts, works out the waits and decides when to stop."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import tenacity

from eventrules.cluster.backoff import backoff
from eventrules.cluster.errors import ApiError, ClusterError, CredentialsError
from eventrules.engine.failures import Conflict
from eventrules.engine.outcomes import Refused, Retryable
from eventrules.language.rules.rule import Retry

# A delay would starve on a busy object, so conflicts are retried at once, this many in a row.
_CONFLICTS_IN_A_ROW = 10
_CONFLICTS_UNTIL_FAILURE = 50

T = TypeVar("T")
E = TypeVar("E", bound=Exception)
Attempt = Callable[[int], Awaitable[T]]  # Given its number, from 1.


S = TypeVar("S", Refused, Retryable)


def retry_on(
    kind: type[S], attempt: Attempt[T], retry: Retry, sleep: Callable[[float, S], Awaitable[None]]
) -> Awaitable[T]:
    """Doubles the delay up to `maxDelay`, and raises the last `kind` after the rule's attempts."""

    def policy() -> dict[str, Any]:
        rising = backoff(retry.delay, retry.max_delay)
        steady = backoff(retry.max_delay, retry.max_delay)
        enough = tenacity.stop_after_attempt(retry.attempts)

        def wait(state: tenacity.RetryCallState) -> float:
            error = _error_of(state)
            is_lasting = isinstance(error, Retryable) and error.is_reported and error.endless
            return (steady if is_lasting else rising)(state)

        return {"wait": wait, "stop": lambda state: enough(state) and not _error_of(state).endless}

    return _retry(kind, attempt, policy, sleep)


def retry_conflicts(
    attempt: Attempt[T], retry: Retry, sleep: Callable[[float], Awaitable[None]]
) -> Awaitable[T]:
    """Spends none of the rule's attempts. Raises the last Conflict of a long run."""

    def policy() -> dict[str, Any]:
        def wait(state: tenacity.RetryCallState) -> float:
            rows, rest = divmod(state.attempt_number, _CONFLICTS_IN_A_ROW)
            return 0.0 if rest else min(retry.delay * rows, retry.max_delay)

        return {"wait": wait, "stop": tenacity.stop_after_attempt(_CONFLICTS_UNTIL_FAILURE)}

    async def sleep_between_rows(seconds: float, _: Conflict) -> None:
        if seconds:
            await sleep(seconds)

    return _retry(Conflict, attempt, policy, sleep_between_rows)


def patiently() -> tenacity.AsyncRetrying:
    """For the reads of a run that must end: a few tries, unless the answer is a plain no."""
    retry = Retry()
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(retry.attempts)
        | tenacity.stop_after_delay(retry.max_delay),
        wait=backoff(retry.delay, retry.max_delay),
        reraise=True,
    )


async def _retry(
    kind: type[E],
    attempt: Attempt[T],
    policy: Callable[[], dict[str, Any]],
    sleep: Callable[[float, E], Awaitable[None]],
) -> T:
    # Most attempts succeed, and setting tenacity up costs more than planning a patch. So it is
    # set up after the first failure, which it is then handed as its own first attempt.
    try:
        return await attempt(1)
    except kind as error:
        last = error

    def remember(state: tenacity.RetryCallState) -> None:
        nonlocal last
        last = _error_of(state)
        last.__traceback__ = last.__context__ = None  # Its frames hold every looked-up object.

    async for each in tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(kind),
        before_sleep=remember,
        sleep=lambda seconds: sleep(seconds, last),
        reraise=True,
        **policy(),
    ):
        with each:
            if (number := each.retry_state.attempt_number) == 1:
                raise last
            return await attempt(number)
    raise AssertionError("tenacity ends by raising the last error")


def _error_of(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in (410, 429) or error.status >= 500
    return isinstance(error, ClusterError) and not isinstance(error, CredentialsError)
