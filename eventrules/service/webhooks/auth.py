"""Checks a request's credential, and finds its id. No message here holds a credential."""

import base64
import hashlib
import hmac
import os
import secrets
from collections.abc import Mapping
from datetime import datetime

from eventrules.language.rules.rule import Auth, AuthKind

Headers = Mapping[str, str]  # Looked up in any letter case.

_MOST_SKEW_SECONDS = 300
_ID_HEADERS = ("idempotency-key", "webhook-id", "x-github-delivery")


class Verifier:
    """Of one path. If its secret cannot be used, `problem` says why, and it accepts nothing."""

    def __init__(self, auth: Auth) -> None:
        self._auth = auth
        # A Secret made from a file often ends in a newline.
        self._key = os.fsencode(os.environ.get(auth.variable, "").strip())
        self.problem = "" if self._key else f"the environment variable {auth.variable} is not set"
        if auth.kind is AuthKind.NONE:
            self.problem = ""
        elif auth.kind is AuthKind.STANDARD and self._key:
            self._key = _from_base64(self._key.removeprefix(b"whsec_"))
            if not self._key:
                self.problem = f"the environment variable {auth.variable} is not whsec_ and base64"

    def accepts_headers(self, headers: Headers, now: datetime) -> bool:
        """What can be told before the body is read."""
        if self.problem:
            return False
        match self._auth.kind:
            case AuthKind.TOKEN:
                return _is_same(_bytes(self._token_in(headers)), self._key)
            case AuthKind.GITHUB:
                return "x-hub-signature-256" in headers
            case AuthKind.STANDARD:
                sent = headers.get("webhook-timestamp", "")
                is_time = sent.isascii() and sent.isdecimal() and len(sent) < 20
                is_recent = is_time and abs(now.timestamp() - int(sent)) <= _MOST_SKEW_SECONDS
                return is_recent and bool(headers.get("webhook-id"))
        return True

    def accepts_body(self, headers: Headers, body: bytes) -> bool:
        """After `accepts_headers`."""
        if self._auth.kind is AuthKind.GITHUB:
            expected = b"sha256=" + hmac.digest(self._key, body, "sha256").hex().encode()
            return _is_same(_bytes(headers["x-hub-signature-256"]), expected)
        if self._auth.kind is AuthKind.STANDARD:
            signed = _bytes(f"{headers['webhook-id']}.{headers['webhook-timestamp']}.") + body
            expected = b"v1," + base64.b64encode(hmac.digest(self._key, signed, "sha256"))
            given = _bytes(headers.get("webhook-signature", "")).split()
            return any(_is_same(each, expected) for each in given)
        return True

    def id_of(self, headers: Headers, body: bytes) -> str:
        """With a signature, only what it covers. Or a captured request could be sent as new."""
        if self._auth.kind is AuthKind.GITHUB:
            return hashlib.sha256(body).hexdigest()
        if self._auth.kind is AuthKind.STANDARD:
            return headers["webhook-id"]
        if event_id := headers.get("ce-id"):
            return f"{headers.get('ce-source', '')}\n{event_id}"
        given = (headers.get(name) for name in _ID_HEADERS if name != self._auth.header)
        return next(filter(None, given), None) or secrets.token_hex()

    def _token_in(self, headers: Headers) -> str:
        if self._auth.header:
            return headers.get(self._auth.header, "")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""


def _is_same(given: bytes, expected: bytes) -> bool:
    """In constant time. Comparing digests also hides the secret's length."""
    return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(expected).digest())


def _bytes(header: str) -> bytes:
    """As it was sent."""
    return header.encode(errors="surrogateescape")


def _from_base64(text: bytes) -> bytes:
    try:
        return base64.b64decode(
            text.rstrip(b"=") + b"=" * (-len(text.rstrip(b"=")) % 4), validate=True
        )
    except ValueError:
        return b""
