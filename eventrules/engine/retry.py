"""Which failures are worth another try, and when."""

from dataclasses import dataclass

import tenacity

from eventrules.cluster.errors import ApiError, ClusterError, Unreachable
from eventrules.errors import EventrulesError
from eventrules.language.rules.rule import Retry
from eventrules.planning.catalog import UnknownResource

# 401 and 403 pass, since tokens are renewed and RBAC gets fixed; 404, since namespaces appear.
_PASSING_STATUSES = frozenset({401, 403, 404, 408, 409, 429})
_LONGEST_RETRY_AFTER = 300.0


class Failure(EventrulesError):
    """A request failed. Its text is fit to be shown."""

    def __init__(
        self,
        message: str,
        *,
        transient: bool,
        retry_after: float | None = None,
        may_have_landed: bool = False,
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = min(retry_after or 0.0, _LONGEST_RETRY_AFTER)
        self.may_have_landed = may_have_landed


def failure_of(error: ClusterError | UnknownResource, *, sensitive: bool = False) -> Failure:
    """`sensitive`: the request held Secret data, which the server's message may quote."""
    if not isinstance(error, ApiError):
        landed = isinstance(error, Unreachable) and error.may_have_landed
        return Failure(str(error), transient=True, may_have_landed=landed)
    message = str(error)
    if sensitive and error.status != 401:
        reasons = ", ".join(sorted({cause.reason for cause in error.causes if cause.reason}))
        message = (
            f"the API server answered {error.status} {error.reason}{reasons and f' ({reasons})'};"
            " its message is withheld, since it may quote Secret data"
        )
    final = has_cause(error, "NamespaceTerminating") or has_cause(error, "FieldManagerConflict")
    return Failure(
        message,
        transient=not final and (error.status in _PASSING_STATUSES or error.status >= 500),
        retry_after=error.retry_after,
        may_have_landed=error.status >= 500,
    )


def has_cause(error: ApiError, reason: str) -> bool:
    return any(cause.reason == reason for cause in error.causes)


def backoff(retry: Retry) -> tenacity.wait.wait_base:
    return tenacity.wait_exponential(multiplier=retry.delay, max=retry.max_delay)


def delay_after(failures: int, retry: Retry) -> float:
    """The queue does the waiting, so that it holds no worker; tenacity only gives the policy."""
    state = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    state.attempt_number = failures
    return backoff(retry)(state)


@dataclass(slots=True)
class Trouble:
    """The failures so far of one step, or of deciding whether to fire."""

    failures: int = 0
    conflicts: int = 0
    retry_at: float | None = 0.0  # On the monotonic clock. None: given up.
    reported: str = ""
    event_recorded: bool = False
