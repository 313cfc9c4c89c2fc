"""When to try again. tenacity counts the attempts, works out the waits and decides when to stop."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import tenacity

from eventrules.cluster.backoff import backoff
from eventrules.cluster.errors import ApiError, ClusterError, CredentialsError
from eventrules.engine.errors import Conflict
from eventrules.engine.results import Refused, Retryable
from eventrules.language.rules.rule import RetryPolicy

# A delay would starve on a busy object, so conflicts are retried at once, this many in a row.
_CONFLICTS_IN_A_ROW = 10
_CONFLICTS_UNTIL_FAILURE = 50

T = TypeVar("T")
E = TypeVar("E", bound=Exception)
Attempt = Callable[[int], Awaitable[T]]  # Given its number, from 1.


S = TypeVar("S", Refused, Retryable)


async def retry_on(
    kind: type[S],
    attempt: Attempt[T],
    retry: RetryPolicy,
    sleep: Callable[[float, S], Awaitable[None]],
) -> T:
    """Doubles the delay up to `maxDelay`, and raises the last `kind` after the rule's attempts."""
    try:
        return await attempt(1)
    except kind as error:
        first = error
    return await _go_on(first, attempt, sleep, partial(_wait, retry), partial(_is_given_up, retry))


async def retry_conflicts(
    attempt: Attempt[T], retry: RetryPolicy, sleep: Callable[[float], Awaitable[None]]
) -> T:
    """Spends none of the rule's attempts. Raises the last Conflict of a long run."""
    try:
        return await attempt(1)
    except Conflict as error:
        first = error

    def wait(state: tenacity.RetryCallState) -> float:
        rows, rest = divmod(state.attempt_number, _CONFLICTS_IN_A_ROW)
        return 0.0 if rest else min(retry.delay * rows, retry.max_delay)

    async def sleep_between_rows(seconds: float, _: Conflict) -> None:
        if seconds:
            await sleep(seconds)

    stop = tenacity.stop_after_attempt(_CONFLICTS_UNTIL_FAILURE)
    return await _go_on(first, attempt, sleep_between_rows, wait, stop)


def retry_reads() -> tenacity.AsyncRetrying:
    """For the reads of a run that must end: a few tries, unless the answer is a plain no."""
    retry = RetryPolicy()
    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(_may_pass),
        stop=tenacity.stop_after_attempt(retry.attempts)
        | tenacity.stop_after_delay(retry.max_delay),
        wait=backoff(retry.delay, retry.max_delay),
        reraise=True,
    )


async def _go_on(
    last: E,
    attempt: Attempt[T],
    sleep: Callable[[float, E], Awaitable[None]],
    wait: Callable[[tenacity.RetryCallState], float],
    stop: Callable[[tenacity.RetryCallState], bool],
) -> T:
    """Hands tenacity the first failure, and has it drive the attempts that follow.

    Most first attempts succeed, and setting tenacity up for each would cost more than planning.
    """

    def remember(state: tenacity.RetryCallState) -> None:
        nonlocal last
        last = _error_of(state)
        last.__traceback__ = last.__context__ = None  # Its frames hold every looked-up object.

    async for each in tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(type(last)),
        before_sleep=remember,
        sleep=lambda seconds: sleep(seconds, last),
        reraise=True,
        wait=wait,
        stop=stop,
    ):
        with each:
            if (number := each.retry_state.attempt_number) == 1:
                raise last
            return await attempt(number)
    raise AssertionError("tenacity ends by raising the last error")


def _wait(retry: RetryPolicy, state: tenacity.RetryCallState) -> float:
    error = _error_of(state)
    is_lasting = isinstance(error, Retryable) and error.is_reported and error.endless
    return backoff(retry.max_delay if is_lasting else retry.delay, retry.max_delay)(state)


def _is_given_up(retry: RetryPolicy, state: tenacity.RetryCallState) -> bool:
    error = _error_of(state)
    goes_on = error.endless or (isinstance(error, Retryable) and error.is_patient)
    return state.attempt_number >= retry.attempts and not goes_on


def _error_of(state: tenacity.RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in (410, 429) or error.status >= 500
    return isinstance(error, ClusterError) and not isinstance(error, CredentialsError)
