"""Checks that each firing that began has ended in exactly one way.

The pods, the audit log and the endpoint show which steps ran. The engines' log must agree.
"""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from tests.soak.step_rules import DEADLINE_SECONDS, TICK_SECONDS, StepRule

ENDS = ("done", "dropped", "cancelled", "lost")
_CHANGES = ("UPDATE", "DELETE")
_MISSED_TICK = re.compile(r"the tick of (\S+) was missed")


@dataclass
class Firing:
    """What was seen of one pod from outside. The numbers are Unix times."""

    rule: StepRule
    pod: str
    made: float
    ran: set = field(default_factory=set)
    finished: float = 0  # When its last step ran, or the label of its drop was written.
    tick: float | None = None  # That its first step wrote.
    opted_out: float = math.inf  # The pod still existed then.
    is_opt_out_late: bool = False  # The server had begun to delete the pod, which takes two writes.
    excluded: float = math.inf  # By an edit of the rule.
    is_marked: bool = False

    @property
    def is_complete(self):
        return self.ran == set(self.rule.steps)

    @property
    def is_dropped(self):
        """The engine wrote to the pod, and ran no step."""
        return self.rule.drops and bool(self.finished) and not self.ran

    @property
    def must_be_kept(self):
        is_in_time = self.opted_out < math.inf and not self.is_opt_out_late
        return "delete" in self.rule.steps and is_in_time


class End(NamedTuple):
    """A line of the log that ends a firing."""

    end: str
    rule: str
    event: str
    pod: str
    time: float
    term: object
    reason: str = ""
    ran: int = 0  # How many steps it names.

    @classmethod
    def of(cls, line):
        """None for any other line."""
        message = line["message"]
        end = "lost" if message == "events were lost" else message.removeprefix("firing ")
        if end not in ENDS or not line.get("object", "").startswith("Pod "):
            return None
        ran = line.get("ran", "nothing")
        return cls(
            end,
            line["rule"],
            line["event"],
            line["object"].rpartition("/")[2],
            datetime.fromisoformat(line["time"]).timestamp(),
            line["term"],
            line.get("reason", ""),
            0 if ran == "nothing" else len(ran.split(",")),
        )

    def is_loss_in(self, pauses):
        is_paused = any(each.overlaps(self.time, self.time) for each in pauses)
        return self.end == "lost" and self.event in _CHANGES and is_paused


@dataclass
class FiringBalance:
    """The lists fail the run. They name pods."""

    ends: dict = field(default_factory=lambda: defaultdict(Counter))  # By rule.
    stopped_deletions: int = 0  # By an opt-out after the first step.
    crashed: int = 0  # They have no end or several, and a crash explains that.
    never_begun: list = field(default_factory=list)
    unended: list = field(default_factory=list)
    ended_twice: list = field(default_factory=list)
    unjustified: list = field(default_factory=list)
    misreported: list = field(default_factory=list)
    silent_ticks: list = field(default_factory=list)
    deleted_after_opt_out: list = field(default_factory=list)
    still_marked: list = field(default_factory=list)

    @property
    def faults(self):
        return {name: pods for name, pods in vars(self).items() if isinstance(pods, list)}

    @property
    def are_owed(self):
        return bool(self.never_begun or self.unended or self.still_marked)

    def is_clean(self, rules):
        """A run in which a rule finished nothing, or no opt-out came in time, has shown nothing."""
        has_tried = self.stopped_deletions and all(self.ends[each.name]["done"] for each in rules)
        return bool(has_tried) and not any(self.faults.values())


def balance_firings(firings, ends, crashes, pauses):
    balance, by_pod = FiringBalance(), defaultdict(list)
    for end in sorted(ends, key=lambda end: end.time):
        by_pod[end.rule, end.pod].append(end)
    for firing in firings:
        lines = by_pod[firing.rule.name, firing.pod]
        excused = _left_by_crash(firing, _own_ends(firing, lines), crashes)
        lines = [each for each in lines if each not in excused]
        own = _own_ends(firing, lines)
        has_begun = bool(firing.ran) or firing.is_dropped
        is_silent = has_begun and not own
        found = {
            "never_begun": not (has_begun or own) and _must_begin(firing),
            "unended": is_silent and not _finished_in_crash(firing, crashes),
            "ended_twice": len(own) > 1,
            "unjustified": not all(_is_justified(firing, each, crashes, pauses) for each in lines),
            "misreported": len(own) == 1 and not _agrees(firing, *own),
            "silent_ticks": _has_skipped_tick(firing) and len(lines) == len(own),
            "deleted_after_opt_out": "delete" in firing.ran and firing.must_be_kept,
            "still_marked": firing.is_marked,
        }
        for fault in filter(found.get, found):
            balance.faults[fault].append(firing.pod)
        if own:
            balance.ends[firing.rule.name][own[0].end] += 1
        if not any(found.values()):
            balance.crashed += bool(excused) or is_silent
            balance.stopped_deletions += firing.must_be_kept and bool(firing.ran)
    return balance


def _own_ends(firing, lines):
    """Other ticks and other changes of the pod are other firings, which ran no step."""
    if firing.rule.event == "SCHEDULE":
        return [each for each in lines if firing.tick and _is_of_tick(each, firing.tick)]
    if firing.rule.event == "UPDATE":
        return [each for each in lines if each.end == "done" or each.ran] or lines[:1]
    return lines


def _is_of_tick(end, tick):
    if missed := _missed_tick(end):
        return missed == tick
    # The end of an earlier tick's firing may be logged just before this one begins.
    return end.end != "lost" or end.ran or end.time >= tick + TICK_SECONDS


def _missed_tick(end):
    found = _MISSED_TICK.fullmatch(end.reason)
    return found and datetime.fromisoformat(found[1]).timestamp()


def _has_skipped_tick(firing):
    return firing.tick is not None and firing.made < firing.tick - TICK_SECONDS


def _must_begin(firing):
    """A gap can hide a change. The event ledger counts those."""
    still_matches = firing.opted_out == firing.excluded == math.inf
    return still_matches and firing.rule.event not in _CHANGES


def _finished_in_crash(firing, crashes):
    at, is_over = firing.finished, firing.is_complete or firing.is_dropped
    return is_over and any(each.overlaps(at, at) for each in crashes)


def _left_by_crash(firing, ends, crashes):
    """The next leader may find a firing open in the Lease that has ended. Then it ends it again."""
    if not ends:
        return []
    met = [each for each in crashes if each.overlaps(firing.made, ends[-2:][0].time)]
    if not len(ends) == len({each.term for each in ends}) <= len(met) + 1:
        return []
    first, *repeats = sorted(ends, key=lambda each: each.end != "done")
    is_repeat = first.end == "cancelled" and _finished_in_crash(firing, crashes)
    return ends if is_repeat else repeats


def _is_justified(firing, end, crashes, pauses):
    has_crashed = any(each.overlaps(firing.made, end.time) for each in crashes)
    match end.end:
        case "dropped":
            return firing.rule.drops
        case "cancelled" if "mark alone" in end.reason:
            return has_crashed and "delete" in firing.rule.steps
        case "cancelled":
            return min(firing.opted_out, firing.excluded) <= end.time
        case "lost" if missed := _missed_tick(end):
            return firing.made <= missed + 1 and missed + DEADLINE_SECONDS <= end.time
        case "lost" if end.event == "SCHEDULE":
            tick = firing.tick if end.ran and firing.tick else firing.made - 1
            return tick // TICK_SECONDS < end.time // TICK_SECONDS
        case "lost" if "no longer has oldObject" in end.reason:
            return has_crashed and end.event == "UPDATE"
        case "lost":
            return end.is_loss_in(pauses)
    return True


def _agrees(firing, end):
    if end.end == "done":
        return firing.is_complete
    if end.end == "dropped":
        return not firing.ran
    if end.end == "cancelled" and firing.is_complete:
        return False
    return len(firing.ran) - end.ran in (0, 1)  # It cannot know of a step whose reply never came.
