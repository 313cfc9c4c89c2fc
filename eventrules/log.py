"""Log lines with a fixed message and named fields. The command line chooses their format."""

import logging
import time

logger = logging.getLogger("eventrules")


class _LightRecord(logging.LogRecord):
    """A plain one looks up its file, thread and process, none of which we show."""

    _BLANK = vars(logging.makeLogRecord({"name": logger.name}))

    def __init__(self, at: float, level: int, message: str, fields: dict[str, object]) -> None:
        vars(self).update(self._BLANK)
        self.levelno, self.levelname = level, logging.getLevelName(level)
        self.msg, self.fields = message, fields
        self.created, self.msecs = at, at % 1 * 1000


def log(level: int, message: str, /, **fields: object) -> None:
    log_at(time.time(), level, message, fields)


def log_at(unix_time: float, level: int, message: str, fields: dict[str, object]) -> None:
    if logger.isEnabledFor(level):
        logger.handle(_LightRecord(unix_time, level, message, fields))


class Complaints:
    """Says each trouble once, however many rules or watches share it and however long it lasts."""

    def __init__(self) -> None:
        self._current: dict[object, str] = {}

    def add(self, source: object, level: int, message: str, error: str, **fields: object) -> None:
        if error not in self._current.values():
            log(level, message, **fields, error=error)
        self._current[source] = error

    def clear(self, source: object) -> bool:
        """Whether the source had a complaint."""
        return self._current.pop(source, None) is not None
