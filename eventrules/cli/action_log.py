"""Reads the actions from the engine's JSON log, or from what `-o json` printed."""

import io
import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from eventrules.cli.saved_files import STANDARD_INPUT, standard_input
from eventrules.errors import EventrulesError
from eventrules.kube.catalog import UnknownResource, offline_catalog
from eventrules.kube.changes import Change
from eventrules.kube.objects import Ref
from eventrules.language.problems import InvalidInput, Position, Problem
from eventrules.language.text import counted, printable
from eventrules.language.yaml.reader import unreadable
from eventrules.planning.actions import CHECK, FILTER, LABEL, OWNERSHIP, Outcome
from eventrules.planning.triggers import KINDS

NO_TIME = datetime.min.replace(tzinfo=UTC)  # `-o json` had none before 0.3.0.
_TRIGGERS = (*KINDS, CHECK, FILTER, LABEL, OWNERSHIP)
_MESSAGES = {f"{kind} {outcome}": (kind, outcome) for kind in _TRIGGERS for outcome in Outcome}
del _MESSAGES[f"{LABEL} {Outcome.DONE}"]  # Bookkeeping, which only --verbose logs.
_LINE_START = '{"time":'
_TEXT_LINE = re.compile(r"\d\.\d{3}Z (DEBUG|INFO|WARNING|ERROR) +(?P<action>\w+ done rule=)?")
# What an object says can reach a text log or a dry run's diff. It must not pass for an action.
_NO_PREFIX = re.compile(r'"|  |: ')
_LONGEST_LINE = 64 * 1024 * 1024  # Far above two versions of the largest object.
_DEEPEST = 200  # Changes are compared and printed by recursion.
_PROGRESS_LINES = 50_000
_MOST_WARNINGS = 5
_PIPE = "name a log file, or pipe in what `kubectl logs` prints"
_FOR_JSON = "run the engine with --log-format json, as the chart and the manifests do"


@dataclass(frozen=True, slots=True)
class LoggedAction:
    """Two lines about the same action give equal values."""

    time: datetime
    rule: str
    event: str
    trigger: str
    outcome: Outcome
    target: Ref
    uid: str
    version: str
    subresource: str
    message: str
    encoded_changes: bytes = field(compare=False)  # Decoded, they take several times the memory.

    @property
    def changes(self) -> list[Change] | None:
        """None: the line has no record of them."""
        return _CHANGES.decode(self.encoded_changes) if self.encoded_changes else None


@dataclass(frozen=True, slots=True)
class ActionFilter:
    """Which actions a command is about."""

    rule: str | None = None
    object: tuple[str, str] | None = None  # A resource as kubectl names it, and a name.
    namespaces: Sequence[str] = ()
    since: datetime | None = None

    def selects(self, action: LoggedAction) -> bool:
        """Apart from `rule`, which is tried before a line is decoded."""
        target = action.target
        if self.object and not (
            target.name == self.object[1] and _means(self.object[0], *target[:2])
        ):
            return False
        return (not self.namespaces or target.namespace in self.namespaces) and (
            self.since is None or action.time >= self.since
        )


@cache
def _means(resource: str, api_version: str, kind: str) -> bool:
    """Log lines had no API version before 0.3.0."""
    catalog = offline_catalog([{"apiVersion": api_version or "v1", "kind": kind}], [resource])
    try:
        found = catalog.resolve(resource)
    except UnknownResource:
        return False
    return found.kind == kind and (not api_version or api_version.rpartition("/")[0] == found.group)


class _LoggedTarget(msgspec.Struct, rename="camel", gc=False):
    api_version: str
    kind: str
    namespace: str
    name: str


class _LineHead(msgspec.Struct, gc=False):
    """Enough of any line to tell whether it is an action's."""

    message: Any = None
    rule: Any = None
    trigger: Any = None
    outcome: Any = None


class _ActionLine(msgspec.Struct, rename="camel", gc=False):
    rule: str
    target: str | _LoggedTarget  # The second is from `-o json`.
    time: datetime = NO_TIME
    event: str = ""
    message: str = ""
    detail: str = ""
    api_version: str = ""
    uid: str = ""
    resource_version: str = ""
    subresource: Literal["", "status", "scale", "approval"] = ""
    changes: msgspec.Raw = msgspec.Raw()


_HEAD = msgspec.json.Decoder(_LineHead)
_ACTION = msgspec.json.Decoder(_ActionLine)
_CHANGES = msgspec.json.Decoder(list[Change])


def _action_in(text: str, trigger: str, outcome: Outcome) -> LoggedAction:
    """Raises if the line is damaged."""
    line = _ACTION.decode(text)
    if "\ufffd" in text or line.time.tzinfo is None:  # The first stands for undecodable bytes.
        raise ValueError
    if isinstance(target := line.target, str):
        kind, _, place = target.partition(" ")
        namespace, _, name = place.rpartition("/")
        api_version, message = line.api_version, line.detail
    else:
        api_version, kind, namespace, name = msgspec.structs.astuple(target)
        message = line.message
    return LoggedAction(
        line.time.astimezone(UTC),
        sys.intern(line.rule),
        sys.intern(line.event),
        trigger,
        outcome,
        Ref(sys.intern(api_version), sys.intern(kind), sys.intern(namespace), name),
        line.uid,
        line.resource_version,
        line.subresource,
        message,
        bytes(line.changes),
    )


def _check_changes(action: LoggedAction) -> None:
    for change in action.changes or ():
        if not (change.path and isinstance(change.path[0], str)):
            raise ValueError
        level, depth = [*change.path, change.before, change.after], len(change.path)
        while level := [each for each in level if isinstance(each, dict | list)]:
            level = [v for each in level for v in (each.values() if type(each) is dict else each)]
            depth += 1
        if depth > _DEEPEST:
            raise ValueError


class LogReader:
    """Keeps the selected actions, and enough of the other lines to say what is wrong with them."""

    def __init__(self, wanted: ActionFilter, show_status: Callable[[str], None]) -> None:
        self._selected: dict[LoggedAction, None] = {}
        self._rules: set[str] = set()  # Of all actions.
        self._damaged = 0
        self._wanted = wanted
        self._show_status = show_status
        self._lines = 0
        self._names: list[str] = []
        self._first_damaged: list[Position] = []
        self._text_logs: dict[str, bool] = {}  # For each file with text lines: is one an action?

    def read(self, file: str) -> None:
        path, name = Path(file), STANDARD_INPUT if file == "-" else printable(file)
        self._names.append(name)
        try:
            with standard_input(_PIPE) if file == "-" else path.open("rb") as data:
                for number, line in enumerate(_lines_of(data), 1):
                    self._take(line, name, number)
                    self._lines += 1
                    if self._lines % _PROGRESS_LINES == 0:
                        found = f"{len(self._selected):,} selected"
                        self._show_status(f"Reading: {self._lines:,} lines so far, {found}")
        except OSError as error:
            raise InvalidInput([unreadable(Path(name), error)]) from None

    def _take(self, line: str, name: str, number: int) -> None:
        start = line.find("{")
        if start >= 0 and not _NO_PREFIX.search(line, 0, start) and self._take_json(line[start:]):
            return
        if text := _TEXT_LINE.search(line):
            self._text_logs[name] = self._text_logs.get(name, False) or bool(text["action"])
        elif '"changes":' in line or (start >= 0 and line.startswith(_LINE_START, start)):
            self._damaged += 1
            if len(self._first_damaged) < _MOST_WARNINGS:
                self._first_damaged.append(Position(name, number))
            # After a log that is cut off, the next one begins on the same line.
            if (next_start := line.rfind(_LINE_START)) > start:
                self._take_json(line[next_start:])

    def _take_json(self, text: str) -> bool:
        """False if it cannot be read."""
        try:
            head = _HEAD.decode(text)
            words = f"{head.trigger} {head.outcome}" if head.trigger else str(head.message)
            if words not in _MESSAGES:
                return True
            self._rules.add(rule := msgspec.convert(head.rule, str))
            if self._wanted.rule in (None, rule):
                action = _action_in(text, *_MESSAGES[words])
                if self._wanted.selects(action):
                    _check_changes(action)
                    self._selected[action] = None
        except (msgspec.DecodeError, ValueError, OverflowError, RecursionError):
            return False
        return True

    def actions(self) -> list[LoggedAction]:
        """Each once, and the oldest first. Raises if there is none."""
        if not self._selected:
            raise self._why_none()
        return sorted(self._selected, key=lambda action: action.time)

    def warnings(self) -> Iterator[Problem]:
        more = self._damaged - len(self._first_damaged)
        for position in self._first_damaged:
            cause = "this line is cut off or damaged, so an action may be missing"
            if more and position is self._first_damaged[-1]:
                cause += f"; the same goes for {counted(more, 'later line')}"
            yield Problem(position, cause, severity="warning")
        for name in (
            name for name, has_actions in self._text_logs.items() if has_actions and self._rules
        ):
            cause = "actions in text lines are passed over"
            yield Problem(Position(name), cause, _FOR_JSON, "warning")

    def _why_none(self) -> EventrulesError:
        if self._rules:
            rules = sorted(self._rules)
            listed = printable(", ".join(rules[:20])) + (", ..." if rules[20:] else "")
            if self._wanted.rule in (None, *rules):
                return EventrulesError("no action in the log fits --object, -n and --since")
            return EventrulesError(
                f"the log has no action of the rule {self._wanted.rule!r}, only of {listed}"
            )
        if self._text_logs:
            position = Position(", ".join(self._text_logs))
            return InvalidInput([Problem(position, "this log is text, not JSON", _FOR_JSON)])
        cause = f"there is no action in {counted(self._lines, 'line')}"
        fix = (
            "give the leader's whole log, with one JSON object on each line;"
            " `kubectl logs` needs --tail=-1 with a selector, and --previous after a restart"
        )
        return InvalidInput([Problem(Position(", ".join(self._names)), cause, fix)])


def _lines_of(data: BinaryIO) -> Iterator[str]:
    buffered = io.BufferedReader(data)  # type: ignore[type-var]
    encoding = json.detect_encoding(buffered.peek(4)[:4])
    with io.TextIOWrapper(buffered, encoding, "replace") as text:
        yield from iter(partial(text.readline, _LONGEST_LINE), "")
