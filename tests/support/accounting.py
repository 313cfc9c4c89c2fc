"""The log lines with which an engine in this process says how firings ended."""

import logging
from contextlib import contextmanager

from eventrules.log import logger

_ENDS = {f"firing {end}": end for end in ("done", "dropped", "cancelled", "lost")}
_ENDS["events were lost"] = "lost"


@contextmanager
def end_lines():
    """Gives a list that fills with each line's fields, and its `end`."""
    lines, level, propagates = [], logger.level, logger.propagate

    class Handler(logging.Handler):
        def emit(self, record):
            if record.msg in _ENDS and "uid" in record.fields:
                lines.append({"end": _ENDS[record.msg], **record.fields})

    logger.addHandler(handler := Handler())
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    try:
        yield lines
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagates
