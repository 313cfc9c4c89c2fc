"""What an engine asked for, by the API server's own account."""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    verb: str
    resource: str
    status: int
    start: float
    end: float  # Infinite while it is open.


class Audit:
    """Reads what the log gains from now on."""

    def __init__(self, path):
        self._path = Path(path)
        self._offset = self._path.stat().st_size if self._path.exists() else 0

    def requests(self, verbs, resource):
        with self._path.open("rb") as log:
            log.seek(self._offset)
            entries = [json.loads(line) for line in log if line.endswith(b"\n")]
        # A watch has one entry when it opens and one when it ends. The later one wins.
        latest = {entry["auditID"]: _request(entry) for entry in entries}
        return [
            each for each in latest.values() if each.verb in verbs and each.resource == resource
        ]


def peak_in_flight(requests):
    steps = sorted(step for each in requests for step in ((each.start, 1), (each.end, -1)))
    peak = in_flight = 0
    for _, change in steps:
        in_flight += change
        peak = max(peak, in_flight)
    return peak


def _request(entry):
    is_open = entry["stage"] == "ResponseStarted"
    return Request(
        entry["verb"],
        entry.get("objectRef", {}).get("resource", ""),
        entry.get("responseStatus", {}).get("code", 0),
        datetime.fromisoformat(entry["requestReceivedTimestamp"]).timestamp(),
        math.inf if is_open else datetime.fromisoformat(entry["stageTimestamp"]).timestamp(),
    )
