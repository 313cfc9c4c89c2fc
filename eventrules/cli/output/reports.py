"""Prints what became of each action, with a small diff, and sums it up."""

import json
import logging
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import Any

from eventrules.cli.output.terminal import Console, styled, wants_colour
from eventrules.engine.observer import Observer
from eventrules.language.text import canonical_json, printable
from eventrules.language.yaml.writer import dump_yaml
from eventrules.log import log
from eventrules.planning.actions import LABEL, Outcome, Report

Line = tuple[str, str]  # "+", "-" or " ", and the text.

_STYLES = {"+": "green", "-": "red", " ": "dim"}
_INDENT = "  "
# A changed list entry is shown under the first of these that it has.
_NAMING_KEYS = ("name", "key", "type", "port", "containerPort", "mountPath")
_REPEATS_TRIED = (
    16  # The nth copy of an entry is matched only with old copies this near to the nth.
)


def render_diff(before: Any, after: Any, *, colour: bool = False) -> str:
    """`before` is None for a new object."""
    lines = _maps(_without_managed_fields(before or {}), _without_managed_fields(after or {}))
    return "\n".join(styled(f"{sign}   {text}", _STYLES[sign], colour) for sign, text in lines)


def _without_managed_fields(body: dict[str, Any]) -> dict[str, Any]:
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return body
    return {**body, "metadata": {k: v for k, v in metadata.items() if k != "managedFields"}}


def _maps(before: dict[str, Any], after: dict[str, Any]) -> Iterator[Line]:
    for key in {**before, **after}:
        if key not in before:
            yield from _whole("+", {key: after[key]})
        elif key not in after:
            yield from _whole("-", {key: before[key]})
        elif canonical_json(before[key]) != canonical_json(after[key]):
            yield from _entry(key, before[key], after[key])


def _entry(key: str, before: Any, after: Any) -> Iterator[Line]:
    if isinstance(before, dict) and isinstance(after, dict):
        inner = _maps(before, after)
    elif isinstance(before, list) and isinstance(after, list):
        inner = _lists(before, after)
    else:
        yield from (*_whole("-", {key: before}), *_whole("+", {key: after}))
        return
    yield from ((" ", text.removesuffix(" {}")) for _, text in _whole(" ", {key: {}}))
    yield from _indented(inner)


def _lists(before: list[Any], after: list[Any]) -> Iterator[Line]:
    old, new = ([canonical_json(entry) for entry in entries] for entries in (before, after))
    old_at = new_at = unchanged = 0
    for old_end, new_end in [*_common_places(old, new), (len(old), len(new))]:
        if (old_at, new_at) != (old_end, new_end):
            yield from _unchanged(unchanged)
            yield from _replaced(before[old_at:old_end], after[new_at:new_end])
            unchanged = 0
        old_at, new_at, unchanged = old_end + 1, new_end + 1, unchanged + 1
    yield from _unchanged(unchanged - 1)  # The ends of the lists are no entry.


def _common_places(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
    """A longest common subsequence, by Hunt and Szymanski. difflib can take quadratic time."""
    places: dict[bytes, list[int]] = {}
    for place, entry in enumerate(old):
        places.setdefault(entry, []).append(place)
    seen: Counter[bytes] = Counter()
    ends: list[int] = []  # For each length, the earliest place in `old` at which a match ends.
    chains: list[Any] = [None]  # And that match, as its last pair and the chain before it.
    for new_place, entry in enumerate(new):
        near = slice(max(0, seen[entry] - _REPEATS_TRIED), seen[entry] + _REPEATS_TRIED)
        seen[entry] += 1
        for old_place in reversed(places.get(entry, [])[near]):
            length = bisect_left(ends, old_place)
            if ends[length : length + 1] != [old_place]:
                ends[length : length + 1] = [old_place]
                chains[length + 1 : length + 2] = [((old_place, new_place), chains[length])]
    pairs, chain = [], chains[-1]
    while chain:
        pair, chain = chain
        pairs.append(pair)
    return pairs[::-1]


def _unchanged(count: int) -> list[Line]:
    return [(" ", f"# {count} unchanged")] if count else []


def _replaced(removed: list[Any], added: list[Any]) -> Iterator[Line]:
    paired = 0
    for old, new in zip(removed, added, strict=False):
        if not (name := _shared_name(old, new)):
            break
        yield from _whole(" ", [name])
        yield from _indented(_maps(old, new))
        paired += 1
    yield from (*_whole("-", removed[paired:]), *_whole("+", added[paired:]))


def _shared_name(before: Any, after: Any) -> dict[str, Any] | None:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return None
    key = next((key for key in _NAMING_KEYS if key in before), None)
    return {key: before[key]} if key and before[key] == after.get(key) else None


def _whole(sign: str, value: dict[str, Any] | list[Any]) -> list[Line]:
    return [(sign, line) for line in _yaml_lines(json.dumps(value))] if value else []


@lru_cache(maxsize=256)  # One rule's diffs are mostly alike, and YAML is slow to write.
def _yaml_lines(as_json: str) -> list[str]:
    return dump_yaml(json.loads(as_json)).removesuffix("...\n").splitlines()


def _indented(lines: Iterator[Line]) -> Iterator[Line]:
    return ((sign, _INDENT + text) for sign, text in lines)


_LEVELS = {Outcome.FAILED: logging.ERROR, Outcome.REFUSED: logging.WARNING}
_HEADING_STYLES = {
    Outcome.FAILED: "red",
    Outcome.REFUSED: "yellow",
    Outcome.UNCHANGED: "dim",
    Outcome.DROPPED: "dim",
}


class Output(StrEnum):
    TEXT = "text"
    JSON = "json"


class Printer(Observer):
    """A dry run's text goes to standard output. A real run's is log lines."""

    def __init__(self, console: Console, output: Output, *, dry_run: bool) -> None:
        self.console = console
        self._output = output
        self._dry_run = dry_run
        self._colour = wants_colour(sys.stdout)
        self._counts: Counter[Outcome] = Counter()
        self._labels = 0
        self._listed = 0

    @property
    def has_reports(self) -> bool:
        return bool(self._counts.total() or self._labels)

    @property
    def has_failures(self) -> bool:
        return any(self._counts[outcome] for outcome in _LEVELS)

    def reported(self, report: Report, seconds: float) -> None:
        is_trouble = report.outcome in _LEVELS
        is_bookkeeping = report.trigger == LABEL and not is_trouble
        if is_bookkeeping:
            self._labels += 1
        else:
            self._counts[report.outcome] += 1
        if self._output is Output.JSON:
            if not is_bookkeeping:
                self.console.out(json_line(report))
            if is_trouble or (report.trigger == "log" and report.outcome is Outcome.DONE):
                _log(report)
        elif self._dry_run:
            self.console.out(describe(report, colour=self._colour) + "\n")
        else:
            _log(report)

    def listed(self, objects: int) -> None:
        self._listed += objects
        self.console.show_status(f"Listing: {self._listed:,} objects so far")

    def list_finished(self) -> None:
        self._listed = 0
        self.console.clear_status()

    def print_summary(self) -> None:
        counts = self._counts
        main = Outcome.DRY_RUN if self._dry_run else Outcome.DONE
        parts = [f"{_counted(counts[main], 'action')} {'planned' if self._dry_run else 'done'}"]
        parts += [f"{counts[each]} {each}" for each in Outcome if counts[each] and each is not main]
        if self._labels:
            parts.append(_counted(self._labels, "idempotency label"))
        summary = ", ".join(parts) + "."
        if self._dry_run:
            summary = f"Dry run: {summary} Nothing was written."
        if self._output is Output.TEXT:
            self.console.out(styled(summary, "bold", self._colour))
        elif self.console.has_json_logs:
            log(logging.INFO, "summary", detail=summary)
        else:
            self.console.err(summary)


def describe(report: Report, *, colour: bool = False) -> str:
    """A heading, and the diff if there is one."""
    heading = f"{report.rule}: {report.trigger} {report.target}"
    if report.outcome not in (Outcome.DRY_RUN, Outcome.DONE):
        heading += f" ({report.outcome})"
    lines = [styled(printable(heading), _HEADING_STYLES.get(report.outcome, "bold"), colour)]
    if report.message:
        lines.append(f"    {printable(report.message)}")
    if report.after is not None and report.outcome is Outcome.DRY_RUN:
        lines.append(render_diff(report.before, report.after, colour=colour))
    return "\n".join(filter(None, lines))


def json_line(report: Report) -> str:
    target = report.target
    line: dict[str, object] = {
        "rule": report.rule,
        "trigger": report.trigger,
        "target": {
            "apiVersion": target.api_version,
            "kind": target.kind,
            "namespace": target.namespace,
            "name": target.name,
        },
        "outcome": report.outcome.value,
    }
    if report.message:
        line["message"] = report.message
    if report.after is not None:
        line["result"] = report.after
    return json.dumps(line)


def _log(report: Report) -> None:
    # A rule drops firings when they come in floods, so a line for each would flood the log.
    is_routine = report.outcome in (Outcome.UNCHANGED, Outcome.DROPPED) or report.trigger == LABEL
    shows_diff = report.after is not None and report.outcome is Outcome.DRY_RUN
    is_quiet = is_routine and not shows_diff
    log(
        _LEVELS.get(report.outcome, logging.DEBUG if is_quiet else logging.INFO),
        f"{report.trigger} {report.outcome}",
        rule=report.rule,
        target=report.target,
        detail=report.message,
        diff=render_diff(report.before, report.after) if shows_diff else None,
    )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
