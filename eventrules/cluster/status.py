"""Turns a refusal into an ApiError, whether the API server or a proxy wrote it."""

import time
from collections.abc import Iterable
from email.utils import mktime_tz, parsedate_tz

import msgspec

from eventrules.cluster.errors import ApiError, Cause, printable

# A mistaken proxy must not be able to stop us for hours.
MAX_RETRY_AFTER = 300.0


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
    retry_after: str | None = None,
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
    delay = _seconds(retry_after) if retry_after else details.retry_after_seconds
    return ApiError(
        status or parsed.code,
        parsed.reason,
        parsed.message,
        tuple(Cause(printable(c.reason), printable(c.field)) for c in details.causes or ()),
        None if delay is None else min(max(delay, 0.0), MAX_RETRY_AFTER),
        details.name,
    )


def _seconds(header: str) -> float | None:
    if header.isascii() and header.replace(".", "", 1).isdigit():
        return float(header)
    try:
        date = parsedate_tz(header)
        return mktime_tz(date) - time.time() if date else None
    except (ValueError, OverflowError):
        return None
