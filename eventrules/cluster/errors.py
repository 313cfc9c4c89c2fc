"""What can go wrong between us and an API server. No message holds a credential.

ClusterError
    ApiError            the server answered, and the answer is no
    Unreachable         no complete answer arrived
    NoHistory           the server cannot tell how things were at an earlier version
    LogUnavailable      a pod's node did not give its log
    CredentialsError    the kubeconfig, a token file or an exec plugin is unusable
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus

import msgspec

from eventrules.cluster.backoff import retry_after
from eventrules.errors import EventrulesError
from eventrules.language.text import printable

MAX_MESSAGE = 1000
# When it cannot decode a patch's result, the server quotes the whole object before the cause.
_QUOTED_OBJECT = re.compile(r'\A *"" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*+": ')
# It also quotes a whole map or list, such as a Job's template, before it says what is wrong.
# A match may end with the text, or a search that fails would start over at each such phrase.
_QUOTED_VALUE = re.compile(r"(?<=Invalid value: )[\w.&*]*[{\[].*?(?:[}\]](?=: )|\Z)", re.DOTALL)
_MAX_QUOTED_VALUE = 150


class ClusterError(EventrulesError):
    """The cluster could not be used."""


@dataclass(frozen=True, slots=True)
class Cause:
    reason: str = ""
    field: str = ""


class ApiError(ClusterError):
    """The server's `message` may quote the object that was sent, Secret data included.

    `about` is the name of the object that the server's Status speaks of, if it names one.
    """

    def __init__(
        self,
        status: int,
        reason: str = "",
        message: str = "",
        causes: tuple[Cause, ...] = (),
        retry_after: float | None = None,
        about: str = "",
    ) -> None:
        self.status = status
        self.reason = short_line(reason, 100) or _phrase(status)
        self.message = short_line(message)
        self.causes = causes
        self.retry_after = retry_after
        self._about = about
        super().__init__(self._describe())

    def says_missing(self, namespace: str, name: str) -> bool:
        """Whether the API server itself says that this object, or its namespace, does not exist.

        A 404 that names no object comes from a version that is no longer served, or from a
        gateway that has lost its route. The metrics API writes the name as NAMESPACE/NAME.
        """
        names = {name, namespace, f"{namespace}/{name}"} - {""}
        return self.status == HTTPStatus.NOT_FOUND and self._about in names

    def _describe(self) -> str:
        answer = f"{self.status} {self.reason}".strip()
        if self.status == HTTPStatus.UNAUTHORIZED:
            return (
                f"the API server rejected the token or client certificate ({answer}); "
                "log in again, or check the kubeconfig's user"
            )
        if 300 <= self.status < 400:
            return (
                f"the server answered with a redirect ({answer}), which is never followed; "
                "check that the kubeconfig's server is the API server itself"
            )
        text = f"the API server answered {answer}"
        if self.message:
            text += f": {self.message}"
        if self.status == HTTPStatus.FORBIDDEN and " cannot " in self.message:
            text += "; `eventrules rbac` prints the permissions that rules need"
        return text


class Unreachable(ClusterError):
    """`may_have_landed` is false only when the request is known not to have been sent."""

    def __init__(
        self, message: str, *, may_have_landed: bool = False, timed_out: bool = False
    ) -> None:
        super().__init__(message)
        self.timed_out = timed_out
        self.may_have_landed = may_have_landed


class NoHistory(ClusterError):
    """The server cannot tell what was asked about the past, and another try will not help."""


class LogUnavailable(ClusterError):
    """A pod may have a log, but its node is slow or cannot be reached."""


class CredentialsError(ClusterError):
    """There is no usable identity to present."""


class _Details(msgspec.Struct, rename="camel"):
    name: str = ""
    causes: list[Cause] | None = None
    retry_after_seconds: float | None = None


class _Status(msgspec.Struct):
    message: str = ""
    reason: str = ""
    code: int = 500
    details: _Details | None = None


def api_error(
    body: bytes,
    status: int | None = None,
    retry_header: str | None = None,
    secrets: Iterable[str] = (),
) -> ApiError:
    """Without `status`, as for a watch's ERROR event, the body's own code counts."""
    text = body.decode(errors="replace")
    for secret in secrets:  # Some gateways echo the request's headers.
        text = text.replace(secret, "<hidden>")
    try:
        parsed = msgspec.json.decode(text, type=_Status)
    except (msgspec.DecodeError, RecursionError):
        parsed = _Status(message=text)
    details = parsed.details or _Details()
    return ApiError(
        status or parsed.code,
        parsed.reason,
        _with_short_quotes(parsed.message),
        tuple(Cause(short_line(c.reason), short_line(c.field)) for c in details.causes or ()),
        retry_after(retry_header or str(details.retry_after_seconds or "")),
        details.name,
    )


def _with_short_quotes(message: str) -> str:
    """So that the cut to `MAX_MESSAGE` spares the causes."""
    message = _QUOTED_OBJECT.sub("", message)
    if len(message) <= MAX_MESSAGE:
        return message
    return _QUOTED_VALUE.sub(lambda value: short_line(value[0], _MAX_QUOTED_VALUE), message)


def short_line(text: str, limit: int = MAX_MESSAGE) -> str:
    """Someone else's text as one bounded line with no control characters."""
    line = printable(" ".join(text[: limit * 2].split()))
    return line if len(line) <= limit else line[: limit - 3] + "..."


def _phrase(status: int) -> str:
    try:
        return HTTPStatus(status).phrase.replace(" ", "")
    except ValueError:
        return ""
