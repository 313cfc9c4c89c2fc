"""What we present to the API server, and where a fresh one comes from."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from eventrules.cluster.errors import CredentialsError
from eventrules.language.problems import InvalidInput
from eventrules.language.yaml.reader import read_file

# The kubelet swaps a token with a fifth of its life left, which is two minutes at the least.
REREAD_SECONDS = 60.0
MAX_FILE_BYTES = 4 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class Identity:
    authorization: str = field(default="", repr=False)
    certificate: bytes = field(default=b"", repr=False)
    key: bytes = field(default=b"", repr=False)


class IdentitySource(Protocol):
    async def get(self, rejected: Identity | None = None) -> Identity:
        """The identity to use now. `rejected` is one that has just earned a 401."""

    async def close(self) -> None: ...


class StoredIdentity:
    """An identity kept in files that others rotate. The last good read outlives a bad one."""

    def __init__(
        self, read: Callable[[], Identity], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._read = read
        self._clock = clock
        self._identity = read()
        self._read_at = clock()

    async def get(self, rejected: Identity | None = None) -> Identity:
        if rejected is self._identity or self._clock() - self._read_at >= REREAD_SECONDS:
            self._read_at = self._clock()
            with suppress(CredentialsError):
                self._identity = self._read()
        return self._identity

    async def close(self) -> None:
        """Nothing is held open."""


def bearer(token: str, origin: str) -> str:
    """The Authorization header for a token."""
    token = token.strip()
    if not token:
        raise CredentialsError(f"{origin} is empty; put a token in it")
    if not (token.isascii() and token.isprintable()):
        raise CredentialsError(
            f"{origin} holds a line break or another character that no token has; "
            "it must hold the token alone"
        )
    return f"Bearer {token}"


def read_token(path: Path) -> str:
    data = read_credential(path, "token file")
    text = data.decode(json.detect_encoding(data), errors="replace")
    return bearer(text, f"the token file {path}")


def read_credential(path: Path, what: str) -> bytes:
    try:
        data = read_file(path, MAX_FILE_BYTES + 1)
    except InvalidInput as error:
        raise CredentialsError(f"the {what} {_shown(path)} {error.problems[0].cause}") from None
    except ValueError:
        raise CredentialsError(f"the {what}'s path holds a character that no path has") from None
    if len(data) > MAX_FILE_BYTES:
        raise CredentialsError(f"the {what} {path} is larger than 4 MiB; check the path")
    return data


def _shown(path: Path) -> str:
    """People paste a key or a token where its path belongs."""
    text = str(path)
    if len(text) > 200 or not text.isprintable():
        return "(its path looks like the content itself)"
    return text
