"""Prints logged actions, and what undoing them comes to."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from eventrules.cli.action_log import NO_TIME, LoggedAction
from eventrules.cli.output.changes import field_text, render_changes
from eventrules.cli.output.diffs import render_diff
from eventrules.cli.output.reports import HEADING_STYLES
from eventrules.cli.output.terminal import Console, styled, wants_colour
from eventrules.kube.objects import Object, Ref
from eventrules.language.rules.rule import Event
from eventrules.language.text import counted, printable
from eventrules.planning.actions import PATCHES, Outcome
from eventrules.planning.redaction import masked_change

if TYPE_CHECKING:  # `history` needs no client, which is slow to load.
    from eventrules.cli.remote.undo import Undone

_PATCHES_AGAIN = {Event.SYNC: "will", Event.SCHEDULE: "will", Event.UPDATE: "may"}


def print_history(console: Console, actions: Sequence[LoggedAction]) -> None:
    colour = wants_colour(sys.stdout)
    for action in actions:
        console.out(_describe(action, colour) + "\n")
    counts = Counter(action.outcome for action in actions)
    parts = [f"{counted(counts.pop(Outcome.DONE, 0), 'action')} done"]
    parts += [f"{counts[each]} {each}" for each in Outcome if counts[each]]
    console.out(styled(", ".join(parts) + ".", "bold", colour))


def _describe(action: LoggedAction, colour: bool) -> str:
    heading = f"{action.rule}: {action.trigger} {action.target}"
    if action.time != NO_TIME:
        heading = f"{action.time:%Y-%m-%dT%H:%M:%S}Z {heading}"
    if action.event:
        heading += f" on {action.event}"
    if action.outcome is not Outcome.DONE:
        heading += f" ({action.outcome})"
    lines = [styled(printable(heading), HEADING_STYLES.get(action.outcome, "bold"), colour)]
    if action.message:
        lines.append(f"    {printable(action.message)}")
    lines.append(render_changes(action.changes or (), colour=colour))
    return "\n".join(filter(None, lines))


class UndoPrinter:
    """Prints each diff at once. What cannot be undone comes last, where it is not overlooked."""

    def __init__(self, console: Console, rule: str, *, apply: bool) -> None:
        self._console = console
        self._rule = printable(rule)
        self._apply = apply
        self._colour = wants_colour(sys.stdout)
        self._seen: set[Ref] = set()
        self._restored: set[Ref] = set()
        self._unfinished: set[Ref] = set()
        self._left: Counter[str] = Counter()

    @property
    def has_left_something(self) -> bool:
        return bool(self._left)

    def warn_of_new_patches(self, actions: Sequence[LoggedAction]) -> None:
        events = {each.event for each in actions if each.trigger in PATCHES}
        if event := next((each for each in _PATCHES_AGAIN if each in events), None):
            self._console.err(
                f"note: {self._rule} fires on {event}, so it {_PATCHES_AGAIN[event]} patch again"
                " unless it is paused, mended or removed; see `eventrules pause --help`"
            )

    def add(self, undone: "Undone") -> None:
        target = undone.target
        self._seen.add(target)
        if undone.before and undone.after:
            self._restored.add(target)
            heading = styled(printable(f"{self._rule}: undo {target}"), "bold", self._colour)
            self._console.out(f"{heading}\n{self._diff(target, undone.before, undone.after)}\n")
        for path, reason in undone.left:
            self._unfinished.add(target)
            self._left[": ".join(filter(None, [str(target), field_text(path), reason]))] += 1
        self._console.show_status(f"Undoing: {len(self._seen):,} objects so far")

    def print_left(self) -> None:
        self._console.clear_status()
        for text, count in self._left.items():
            line = printable(f"cannot undo {text}{f' ({count} times)' if count > 1 else ''}")
            self._console.out(styled(line, "yellow", self._colour))
        if self._left:
            self._console.out("")

    def print_summary(self) -> None:
        restored = counted(len(self._restored), "object")
        parts = [f"{restored} {'restored' if self._apply else 'to restore'}"]
        if already := len(self._seen - self._restored - self._unfinished):
            parts.append(f"{already} already as before")
        if self._unfinished:
            parts.append(f"{len(self._unfinished)} with something that cannot be undone")
        summary = ", ".join(parts) + "."
        if not self._apply:
            summary = f"Dry run: {summary} Nothing was written"
            summary += "; --apply does it." if self._restored else "."
        self._console.out(styled(summary, "bold", self._colour))

    def _diff(self, target: Ref, before: Object, after: Object) -> str:
        old: Object | None = before
        if target[:2] == ("v1", "Secret"):
            old, after = masked_change(before, after)
        return render_diff(old, after, colour=self._colour)
