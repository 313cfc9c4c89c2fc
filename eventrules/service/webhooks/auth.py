"""Checks a request's credential, and finds its id. No message here holds a credential."""

import base64
import hashlib
import hmac
import logging
import os
import secrets
from collections.abc import Iterable, Mapping
from datetime import datetime

from eventrules.language.rules.rule import Auth, AuthKind, Rule
from eventrules.language.text import digest
from eventrules.log import log
from eventrules.planning.deliveries import Fields

Headers = Mapping[str, str]  # Looked up in any letter case.

_MOST_SKEW_SECONDS = 300
_ID_HEADERS = ("ce-id", "idempotency-key", "webhook-id", "x-github-delivery")


class Verifier:
    """Checks one path's requests. With an unusable secret it has a `problem`, and accepts none."""

    def __init__(self, auth: Auth) -> None:
        self._auth = auth
        # A Secret made from a file often ends in a newline.
        self._key = os.fsencode(os.environ.get(auth.variable, "")).strip()
        self.problem = ""
        if auth.kind is not AuthKind.NONE and not self._key:
            state = "empty" if auth.variable in os.environ else "not set"
            self.problem = f"the environment variable {auth.variable} is {state}"
        elif auth.kind is AuthKind.TOKEN and self._key.splitlines()[1:]:  # No header can hold it.
            self.problem = f"the environment variable {auth.variable} has several lines"
        elif auth.kind is AuthKind.STANDARD:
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

    def id_of(self, headers: Headers, query: Fields, body: bytes) -> str:
        """`query` has the keys that rules read. One event can go to two URLs, but no retry does."""
        if self._auth.kind is AuthKind.STANDARD:
            return headers["webhook-id"]  # With the query, a copy could be sent as new.
        return digest([query, *self._event_in(headers, body)])

    def _event_in(self, headers: Headers, body: bytes) -> list[str]:
        """With a signature, no header counts. Or a copy could be sent as new."""
        if self._auth.kind is AuthKind.GITHUB:
            return [hashlib.sha256(body).hexdigest()]
        for name in _ID_HEADERS:
            if name != self._auth.header and (given := headers.get(name)):
                if name == "x-github-delivery":  # An event's bodies for two hooks can share it.
                    return [given, hashlib.sha256(body).hexdigest()]
                return [given, headers.get("ce-source", "")] if name == "ce-id" else [given]
        return [secrets.token_hex()]

    def _token_in(self, headers: Headers) -> str:
        if self._auth.header:
            return headers.get(self._auth.header, "")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        return token.lstrip(" ") if scheme.lower() == "bearer" else ""


def log_unusable_secrets(rules: Iterable[Rule]) -> None:
    for webhook in dict.fromkeys(filter(None, (rule.watch.webhook for rule in rules))):
        if problem := Verifier(webhook.auth).problem:
            log(logging.ERROR, "webhook accepts nothing", path=webhook.path, error=problem)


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
