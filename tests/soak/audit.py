"""Reads the API server's audit log, which may lose its last lines when the server is killed."""

import json
from datetime import datetime
from typing import NamedTuple


class Write(NamedTuple):
    pod: str
    verb: str
    time: float


def pod_writes(audit_log, user):
    """The successful ones."""
    for entry in _entries(audit_log, user):
        if (
            entry["verb"] in ("patch", "update", "delete")
            and entry["objectRef"]["resource"] == "pods"
            and entry.get("responseStatus", {}).get("code") == 200
        ):
            at = datetime.fromisoformat(entry["stageTimestamp"]).timestamp()
            yield Write(entry["objectRef"]["name"], entry["verb"], at)


def created_names(audit_log, user, resource):
    for entry in _entries(audit_log, user):
        if (
            entry["verb"] == "create"
            and entry["objectRef"]["resource"] == resource
            and entry.get("responseStatus", {}).get("code") == 201
        ):
            yield entry["objectRef"]["name"]


def _entries(audit_log, user):
    for file in audit_log.parent.glob(f"{audit_log.stem}*"):  # It is rotated.
        with file.open(errors="replace") as lines:
            for line in filter(lambda line: user in line, lines):
                try:
                    entry = json.loads(line)
                except ValueError:
                    continue  # Cut short by a kill.
                if entry["user"].get("username") == user:
                    yield entry
