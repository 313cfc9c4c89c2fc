"""Where to listen."""

import re
from typing import NamedTuple

from eventrules.errors import UsageError

_LABEL = r"[\w-]{1,63}"
_ADDRESS = re.compile(
    rf"(?:\[(?P<six>[0-9a-fA-F.]*:[0-9a-fA-F:.]+(?:%[\w.-]+)?)\]|(?P<host>(?:{_LABEL}\.)*{_LABEL})?)"
    r":(?P<port>[0-9]{1,5})",
    re.ASCII,
)


class Address(NamedTuple):
    host: str  # Empty: every interface.
    port: int  # 0: any that is free.

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_address(text: str, option: str = "--listen") -> Address:
    match = _ADDRESS.fullmatch(text)
    if not match or int(match["port"]) > 65535:
        raise UsageError(
            f"{option} {text!r} is not HOST:PORT with a port up to 65535; "
            "write 127.0.0.1:8080 or [::1]:8080, or :8080 for every interface"
        )
    return Address(match["six"] or match["host"] or "", int(match["port"]))
