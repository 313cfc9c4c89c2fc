"""What `status` finds in the leader's state, the pauses and the rule files, as text or JSON."""

import json
import textwrap
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal
from unicodedata import east_asian_width

from eventrules.cli.output.terminal import styled
from eventrules.cluster.errors import short_line
from eventrules.engine.observer import State
from eventrules.language.time.formats import format_duration, format_timestamp
from eventrules.service.lease_state import SavedInbox, SavedRule, SavedSource, SavedState

_HEADINGS = ("RULE", "STATE", "MATCHES", "FAILING")
_NARROWEST = 40
_GAP = "  "
_MIB = 1024 * 1024


@dataclass(frozen=True, slots=True)
class RunningRule:
    """A rule in the leader's state, compared with the files and the pauses."""

    name: str
    saved: SavedRule
    differs: Literal["changed", "onlyRunning"] | None
    pending: Literal["pause", "resume"] | None  # Asked for, and not yet obeyed.

    @property
    def is_failing(self) -> bool:
        return self.saved.state == State.FAILING or self.saved.failing > 0

    @property
    def is_well(self) -> bool:
        return not (self.is_failing or self.saved.state == State.WAITING or self.differs)


@dataclass(frozen=True, slots=True)
class Overview:
    """All that `status` reports."""

    state: SavedState
    rules: list[RunningRule]  # Trouble first.
    only_in_files: list[str]
    unmatched_pauses: list[str]
    has_files: bool

    @property
    def is_well(self) -> bool:
        return all(rule.is_well for rule in self.rules) and not self.only_in_files


def overview_of(state: SavedState, pauses: Set[str], digests: Mapping[str, str] | None) -> Overview:
    """`digests` are those of the rules in the files, by name."""
    rules = [_running(name, saved, name in pauses, digests) for name, saved in state.rules.items()]
    pausable = {name for name, saved in state.rules.items() if not saved.at_creation}
    return Overview(
        state,
        sorted(rules, key=_trouble_first),
        only_in_files=sorted(set(digests or ()) - state.rules.keys()),
        unmatched_pauses=sorted(pauses - pausable),
        has_files=digests is not None,
    )


def _running(
    name: str, saved: SavedRule, has_pause: bool, digests: Mapping[str, str] | None
) -> RunningRule:
    differs: Literal["changed", "onlyRunning"] | None = None
    if digests is not None and digests.get(name) != saved.digest:
        differs = "changed" if name in digests else "onlyRunning"
    if saved.at_creation or has_pause == (saved.state == State.PAUSED):
        return RunningRule(name, saved, differs, None)
    return RunningRule(name, saved, differs, "pause" if has_pause else "resume")


def _trouble_first(rule: RunningRule) -> tuple[list[bool], str]:
    saved = rule.saved
    worst_first = (
        saved.state == State.FAILING,
        rule.is_failing,
        saved.state == State.WAITING,
        rule.differs or saved.lost or rule.pending,
        not saved.is_at_work,
    )
    return [not each for each in worst_first], rule.name


def overview_json(overview: Overview) -> str:
    state = overview.state
    rules = [_rule_json(rule) for rule in overview.rules]
    extras = _given(
        onlyInFiles=overview.only_in_files,
        unmatchedPauses=overview.unmatched_pauses,
        omittedRules=state.omitted_rules,
        reloadFailing=state.reload_failing,
        void=state.void,
        inbox=state.inbox and _inbox_json(state.inbox),
        leaderAnswers=state.answers,
    )
    return json.dumps({"leader": state.leader, "version": state.version, "rules": rules} | extras)


def json_without_state(leader: str | None) -> str:
    return json.dumps({"leader": leader, "version": None, "rules": []})


def _rule_json(rule: RunningRule) -> dict[str, object]:
    saved, lost = rule.saved, rule.saved.lost
    return {
        "name": rule.name,
        "state": saved.state,
        "matches": saved.matches,
        "failing": saved.failing,
        "lastError": saved.last_error or None,
    } | _given(
        differs=rule.differs,
        pending=rule.pending,
        dryRun=saved.dry_run,
        lost=lost and {"events": lost.events, "at": _timestamp(lost.at), "reason": lost.reason},
        source=saved.source and _source_json(saved.source),
    )


def _source_json(source: SavedSource) -> dict[str, object]:
    next_tick = source.next_tick and _timestamp(source.next_tick)
    origin = _given(path=source.path, schedule=source.schedule, nextTick=next_tick)
    return origin | {"waiting": source.waiting, "oldestSeconds": source.oldest_seconds}


def _inbox_json(inbox: SavedInbox) -> dict[str, object]:
    return {
        "deliveries": inbox.deliveries,
        "maxDeliveries": inbox.max_deliveries,
        "bytes": inbox.bytes,
        "maxBytes": inbox.max_bytes,
        "waiting": inbox.waiting,
        "waitingBytes": inbox.waiting_bytes,
    } | _given(unclaimed=inbox.unclaimed, expired=inbox.expired)


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}


def overview_text(overview: Overview, width: int, *, colour: bool) -> str:
    """The leader, a table of rules, the inbox, and what the table has no column for.

    Whoever may update the Lease chooses its text, so all of it goes through `short_line`.
    """
    width = max(width, _NARROWEST)
    state = overview.state
    leader = f"Leader: {short_line(state.leader, 100)}, version {short_line(state.version, 40)}"
    heading, inbox, notes = (
        [line for text in texts for line in _wrapped(text, width, "", _GAP)]
        for texts in ([leader], _inbox_lines(state), _notes(overview))
    )
    blocks = (heading, list(_table(overview.rules, width, colour)), inbox, notes)
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _table(rules: list[RunningRule], width: int, colour: bool) -> Iterator[str]:
    """Cuts neither names, which `pause` needs, nor errors, whose cause is often at the end."""
    rows = [_HEADINGS, *map(_cells, rules)]
    names, states, matches, failing = ([len(row[n]) for row in rows] for n in range(4))
    room = width - max(states) - max(matches) - max(failing) - 3 * len(_GAP)
    name_width = max((each for each in names if each <= room), default=0)

    def lines(name: str, state: str, matched: str, failed: str) -> list[str]:
        rest = (state.ljust(max(states)), matched.rjust(max(matches)), failed.rjust(max(failing)))
        if len(name) > name_width:
            return [name, _GAP.join((" " * name_width, *rest))]
        return [_GAP.join((name.ljust(name_width), *rest))]

    yield from (styled(line, "bold", colour) for line in lines(*_HEADINGS))
    for rule, row in zip(rules, rows[1:], strict=True):
        style = _style(rule)
        yield from (styled(line, style, colour) if style else line for line in lines(*row))
        if rule.saved.source:
            yield from _wrapped(_source_line(rule.saved.source), width, _GAP, _GAP * 2)
        if rule.saved.last_error:
            yield from _wrapped(f"last error: {rule.saved.last_error}", width, _GAP, _GAP * 2)


def _cells(rule: RunningRule) -> tuple[str, str, str, str]:
    saved = rule.saved
    matches, failing = (
        "-" if saved.at_creation else f"{n:,}" for n in (saved.matches, saved.failing)
    )
    return _name(rule.name), short_line(saved.state, 12), matches, failing


def _source_line(source: SavedSource) -> str:
    text = f"POST {source.path}"
    if source.schedule:
        text = f"schedule {source.schedule}, next tick at {_timestamp(source.next_tick)}"
    if source.waiting:
        text += (
            f"; {source.waiting:,} waiting, the oldest for {format_duration(source.oldest_seconds)}"
        )
    return text


def _inbox_lines(state: SavedState) -> Iterator[str]:
    if inbox := state.inbox:
        yield (
            f"Inbox: {inbox.deliveries:,} of {inbox.max_deliveries:,} deliveries,"
            f" {_size_text(inbox.bytes)} of {_size_text(inbox.max_bytes)}."
            f" Waiting: {inbox.waiting:,} ({_size_text(inbox.waiting_bytes)})."
        )
    if state.answers or any(rule.source and rule.source.path for rule in state.rules.values()):
        counts = ", ".join(f"{code} ({count:,})" for code, count in state.answers.items())
        yield f"Answers of the leader alone, since it started: {counts or 'none'}."


def _size_text(size: int) -> str:
    return f"{size / 1024:.0f} KiB" if size < _MIB else f"{round(size / _MIB, 1):g} MiB"


def _style(rule: RunningRule) -> str | None:
    if rule.is_failing:
        return "red"
    return None if rule.is_well and rule.saved.is_at_work else "yellow"


def _notes(overview: Overview) -> Iterator[str]:
    state = overview.state
    if state.reload_failing:
        yield "The engine's files hold bad rules, so the last good ones run. Its log says why."
    if state.void:
        yield f"The leader could not use the state that it found: {state.void}"
    if state.omitted_rules:
        yield f"Rules left out, because the Lease has no room for them: {state.omitted_rules:,}."
    if state.inbox:
        yield from _notes_on_inbox(state.inbox)
    if any(rule.saved.at_creation for rule in overview.rules):
        yield (
            "Rules in the state admission have the event ADMIT, so the API server runs them."
            " `eventrules check --cluster` says whether their policies are installed and current."
        )
    for rule in overview.rules:
        yield from (f"{_name(rule.name)}: {note}" for note in _notes_on(rule))
    unless = ", unless it is one of those left out" if state.omitted_rules else ""
    for name in overview.only_in_files:
        yield f"{name}: is in your files, but does not run{unless}."
    for name in map(_name, overview.unmatched_pauses):
        fix = f"`eventrules resume {name}` removes it."
        why = "a pause does not stop a policy" if name in state.rules else f"does not run{unless}"
        yield f"{name}: has a pause, but {why}. {fix}"
    if overview.has_files and not (
        overview.only_in_files or state.omitted_rules or any(r.differs for r in overview.rules)
    ):
        yield "The running rules are the same as your files."


def _notes_on_inbox(inbox: SavedInbox) -> Iterator[str]:
    if inbox.expired:
        yield f"Deliveries lost, because their rule was missing or a dry run: {inbox.expired:,}."
    for name, count in inbox.unclaimed.items():
        yield (
            f"{_name(name)}: is missing or a dry run, but has deliveries waiting: {count:,}."
            " Each is lost when it is an hour old."
        )


def _notes_on(rule: RunningRule) -> Iterator[str]:
    if lost := rule.saved.lost:
        # A gap may have held any number, even none.
        count = f"lost events or gaps: {lost.events:,}"
        yield f"{count}, the latest at {_timestamp(lost.at)}: {lost.reason}"
    if rule.differs == "changed":
        yield "differs from the rule in your files."
    elif rule.differs:
        yield "runs, but is not in your files."
    if rule.pending:
        yield f"was asked to {rule.pending}, and the leader has not yet obeyed."
    if rule.saved.dry_run:
        yield "is a dry run, and writes nothing."


def _name(text: str) -> str:
    return short_line(text, 63)  # The longest that a real one can be.


def _wrapped(text: str, width: int, first_indent: str, indent: str) -> list[str]:
    # textwrap counts characters, so a filler stands for the second column of each wide one.
    filled = "".join(f"{c}\0" if east_asian_width(c) in "WF" else c for c in short_line(text, 2000))
    lines = textwrap.wrap(
        filled,
        width - ("\0" in filled),  # A line may end between the two.
        initial_indent=first_indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return [line.replace("\0", "") for line in lines]


def _timestamp(unix_time: int) -> str:
    return format_timestamp(datetime.fromtimestamp(unix_time, UTC))
