"""Counts lost and repeated UPDATE and DELETE events: what the soak did against what it was sent."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple


@dataclass
class Life:
    """The versions of a pod's changes, as the API server gave them. Step n sets its count to n."""

    created: int
    steps: list = field(default_factory=list)
    deleted: int | None = None


class Delivery(NamedTuple):
    event: str
    pod: str
    version: str
    count: int
    key: str
    old_count: int | None = None


@dataclass
class EventBalance:
    """Of one kind of event. The lists name events: a pod, or a pod and a step."""

    made: int = 0
    lost: list = field(default_factory=list)
    missed: list = field(default_factory=list)  # In a gap, where no two lists could show them.
    paused: list = field(default_factory=list)  # Lost in a pause, and reported.
    repeated: list = field(default_factory=list)  # Once for each time too many.
    rekeyed: list = field(default_factory=list)  # Repeated under another Idempotency-Key.
    stray: list = field(default_factory=list)  # Delivered, though it never happened.

    @property
    def is_clean(self):
        has_delivered = self.made > len(self.missed) + len(self.paused)
        return has_delivered and not (self.lost or self.rekeyed or self.stray)

    def enter(self, name, times, *, was_hidden, was_reported):
        self.made += 1
        self.repeated += [name] * (times - 1)
        if not times:
            (self.paused if was_reported else self.missed if was_hidden else self.lost).append(name)


def balance_updates(lives, deliveries, gaps, reported=()):
    """A delivery covers each step from its old count to its new one, since changes may merge.

    `reported` names a pod for each loss in a pause. One such loss covers one run of steps.
    """
    updates = [each for each in deliveries if each.event == "UPDATE"]
    balance = EventBalance(rekeyed=_rekeyed(updates, lambda each: f"{each.pod}@{each.version}"))
    covered = Counter()
    for each in updates:
        if each.pod in lives and each.old_count < each.count <= len(lives[each.pod].steps):
            covered.update((each.pod, step + 1) for step in range(each.old_count, each.count))
        else:
            balance.stray.append(f"{each.pod}:{each.old_count}>{each.count}")
    losses = Counter(reported)
    for name, life in lives.items():
        runs, was_owed = 0, False
        for step, version in enumerate(life.steps, 1):
            was_hidden = any(_hides_step(gap, life, version) for gap in gaps)
            times = covered[name, step]
            is_owed = not (times or was_hidden)
            runs, was_owed = runs + (is_owed and not was_owed), is_owed
            was_reported = is_owed and runs <= losses[name]
            balance.enter(f"{name}:{step}", times, was_hidden=was_hidden, was_reported=was_reported)
    return balance


def balance_deletions(lives, deliveries, gaps, reported=()):
    deletions = [each for each in deliveries if each.event == "DELETE"]
    balance = EventBalance(rekeyed=_rekeyed(deletions, lambda each: each.pod))
    times = Counter(each.pod for each in deletions)
    for name, life in lives.items():
        if life.deleted:
            was_hidden = any(_came_in(gap, life) and _went_in(gap, life) for gap in gaps)
            balance.enter(
                name, times.pop(name, 0), was_hidden=was_hidden, was_reported=name in reported
            )
    balance.stray = list(times)
    return balance


def _hides_step(gap, life, version):
    """Two lists show a change only to a pod that is in both."""
    return gap.after < version <= gap.until and (_came_in(gap, life) or _went_in(gap, life))


def _came_in(gap, life):
    return gap.after < life.created <= gap.until


def _went_in(gap, life):
    return life.deleted is not None and gap.after < life.deleted <= gap.until


def _rekeyed(deliveries, name_of):
    keys = defaultdict(set)
    for each in deliveries:
        keys[name_of(each)].add(each.key)
    return [name for name, found in keys.items() if len(found) > 1]
