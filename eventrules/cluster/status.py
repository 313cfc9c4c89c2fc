"""Turns a refusal into an ApiError, whether the API server or a proxy wrote it."""

from collections.abc import Iterable

import msgspec

from eventrules.cluster.backoff import retry_after
from eventrules.cluster.errors import ApiError, Cause, short_line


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
        parsed.message,
        tuple(Cause(short_line(c.reason), short_line(c.field)) for c in details.causes or ()),
        retry_after(retry_header or str(details.retry_after_seconds or "")),
        details.name,
    )
