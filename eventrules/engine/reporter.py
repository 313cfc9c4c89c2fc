"""Makes outcomes visible: to the observer, and for failures in a Warning Event on the object."""

import logging
import time
from datetime import UTC, datetime

from eventrules.engine.log import Complaints
from eventrules.engine.observer import Observer
from eventrules.engine.retry import Failure
from eventrules.engine.writer import Writer
from eventrules.planning.actions import Report
from eventrules.planning.notices import Notice, record_event
from eventrules.planning.objects import Located

_EVENT_SECONDS = 5.0


class Reporter:
    def __init__(self, observer: Observer, writer: Writer) -> None:
        self.observer = observer
        self._writer = writer
        self._complaints = Complaints()

    def report(self, report: Report, seen_at: float) -> None:
        self.observer.reported(report, time.monotonic() - seen_at)

    async def warn_on(self, about: Located, rule: str, reason: str, message: str) -> bool:
        """Whether the Event was recorded. An equal one is recorded only once."""
        notice = Notice("Warning", reason, f"{rule}: {message}")
        write = record_event(about, notice, rule, datetime.now(UTC))
        try:
            await self._writer.send(write, rule, sensitive=False, timeout=_EVENT_SECONDS)
        except Failure as failure:
            self._complaints.add(rule, logging.WARNING, "cannot record an Event", str(failure))
            return False
        self._complaints.clear(rule)
        return True
