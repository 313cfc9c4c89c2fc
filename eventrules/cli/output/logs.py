"""Log lines on standard error, as text or JSON."""

import json
import logging
import re
import time
from functools import lru_cache

import msgspec

from eventrules.cli.output.changes import ChangeList
from eventrules.cli.output.terminal import Console
from eventrules.language.text import printable
from eventrules.log import logger

_BARE = re.compile(r'[^\s"=\\]+')


def set_up_logging(console: Console, *, verbose: bool) -> None:
    # Our handler takes the libraries' warnings too, so that every line has one format.
    logging.basicConfig(handlers=[_Handler(console)], level=logging.WARNING, force=True)
    logger.setLevel(logging.DEBUG if verbose else logging.INFO)


class _Handler(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._format = _as_json if console.has_json_logs else _as_text

    def emit(self, record: logging.LogRecord) -> None:
        self._console.err(self._format(record))


def _as_text(record: logging.LogRecord) -> str:
    fields = "".join(f" {name}={_quoted(value)}" for name, value in _fields(record).items())
    return printable(
        f"{time_text(record.created)} {record.levelname:<7} {record.getMessage()}{fields}"
    )


def _as_json(record: logging.LogRecord) -> str:
    line = {
        "time": time_text(record.created),
        "level": record.levelname.lower(),
        "message": record.getMessage(),
    }
    return json.dumps(line | _fields(record), default=msgspec.to_builtins)


def _fields(record: logging.LogRecord) -> dict[str, object]:
    return {
        name: value if isinstance(value, int | float | ChangeList) else str(value)
        for name, value in getattr(record, "fields", {}).items()
        if value is not None and value != ""
    }


def _quoted(value: object) -> str:
    text = str(value)
    if not _BARE.fullmatch(text):
        text = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return text


def time_text(unix_time: float) -> str:
    return f"{_second(int(unix_time))}.{int(unix_time % 1 * 1000):03d}Z"


@lru_cache(maxsize=1)
def _second(unix_time: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(unix_time))
