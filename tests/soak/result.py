"""What a soak found: whether it passes, and how it is shown."""

from collections import Counter
from dataclasses import dataclass

from tests.soak.chaos import Chaos
from tests.soak.delivery_ledger import DeliveryBalance
from tests.soak.event_ledger import EventBalance
from tests.soak.firing_ledger import ENDS, FiringBalance
from tests.soak.ledger import Balance
from tests.soak.step_rules import STEP_RULES


@dataclass
class Events:
    updates: EventBalance
    deletions: EventBalance
    gaps: int
    gap_warnings: list  # These two hold lines of the engines' logs.
    loss_warnings: list

    @property
    def are_owed(self):
        return bool(self.updates.lost or self.deletions.lost)

    @property
    def is_clean(self):
        missed_in_silence = (self.updates.missed or self.deletions.missed) and not self.gap_warnings
        is_balanced = self.updates.is_clean and self.deletions.is_clean
        return is_balanced and not (missed_in_silence or self.loss_warnings)

    def lines(self):
        for event, balance in (("UPDATE", self.updates), ("DELETE", self.deletions)):
            yield f"{event} events: {balance.made}"
            yield _row("lost", balance.lost)
            yield _row("repeated", balance.repeated, shown=0)
            yield _row("repeated with another key", balance.rekeyed)
            yield _row("stray", balance.stray)
            yield _row("came and went in a gap", balance.missed, shown=0)
            yield _row("reported lost in a pause", balance.paused, shown=0)
        yield f"gaps that no watch could cover: {self.gaps}"
        yield f"warnings of such a gap: {len(self.gap_warnings)}"
        yield f"other warnings that events were lost: {len(self.loss_warnings)}"
        yield from (f"  {line}" for line in self.loss_warnings[:10])


@dataclass
class Firings:
    balance: FiringBalance
    crashes: int
    unbalanced_metrics: list

    @property
    def are_owed(self):
        return self.balance.are_owed or bool(self.unbalanced_metrics)

    @property
    def is_clean(self):
        return self.balance.is_clean(STEP_RULES) and not self.unbalanced_metrics

    def lines(self):
        balance = self.balance
        total = sum(balance.ends.values(), Counter())
        yield f"firings of several steps: {total.total()}"
        yield f"  {'':<16}" + "".join(f"{end:>10}" for end in ENDS)
        for rule, ends in [*sorted(balance.ends.items()), ("all", total)]:
            yield f"  {rule:<16}" + "".join(f"{ends[end]:>10}" for end in ENDS)
        yield from (_row(name.replace("_", " "), pods) for name, pods in balance.faults.items())
        yield f"deletions that an opt-out stopped midway: {balance.stopped_deletions}"
        yield f"firings with no end or two, through {self.crashes} crashes: {balance.crashed}"
        yield f"rules whose metrics do not add up: {len(self.unbalanced_metrics)}"
        yield from (f"  {each}" for each in self.unbalanced_metrics)


@dataclass
class Deliveries:
    requests: DeliveryBalance
    ticks: DeliveryBalance
    sent: dict
    missed_ticks: int

    @property
    def are_owed(self):
        return self.requests.are_owed or self.ticks.are_owed or not self.resent_after_deletion

    @property
    def resent_after_deletion(self):
        return sum(each.resent_after_deletion for each in self.sent.values())

    @property
    def is_clean(self):
        """With no request sent again after its object had gone, a repeat could have hidden."""
        return self.requests.is_clean and self.ticks.is_clean and self.resent_after_deletion > 0

    def lines(self):
        answers = Counter(answer for each in self.sent.values() for answer in each.answers)
        yield "answers: " + ", ".join(f"{k or 'none'} x{n}" for k, n in answers.most_common())
        yield f"requests that got a 202: {self.requests.owed} of {len(self.sent)}"
        yield from (_row(name, ids) for name, ids in self.requests.faults.items())
        yield f"requests sent again after their object was deleted: {self.resent_after_deletion}"
        yield f"ticks with no object: {self.ticks.owed}, and {self.missed_ticks} reported as missed"
        yield from (_row(name, ids) for name, ids in self.ticks.faults.items() if ids)


@dataclass
class Result:
    balance: Balance
    events: Events
    firings: Firings
    deliveries: Deliveries
    audited: int
    longest_wait: float
    chaos: Chaos
    memory: list

    @property
    def is_clean(self):
        parts = self.balance, self.events, self.firings, self.deliveries
        return all(each.is_clean for each in parts)

    def __str__(self):
        lines = [f"ADD matches: {self.balance.matches}"]
        lines += [_row(kind, getattr(self.balance, kind)) for kind in ("lost", "repeated", "stray")]
        lines += self.events.lines()
        lines += self.firings.lines()
        lines += self.deliveries.lines()
        lines.append(f"writes in the audit log: {self.audited}")
        lines.append(f"longest wait for a write: {self.longest_wait:.0f} s")
        lines.append("faults: " + ", ".join(f"{k} x{n}" for k, n in self.chaos.struck.items()))
        for signal, times in self.chaos.takeovers.items():
            each = ", ".join(f"{leads:.1f} ({listed:.1f})" for leads, listed in times)
            lines.append(f"seconds from {signal} until the other leads (and has listed): {each}")
        lines.append("resident memory, MiB:\n  second  steady engine  larger replica")
        lines += [f"  {at:6.0f}  {one:13.1f}  {other:14.1f}" for at, one, other in self.memory]
        return "\n".join(lines)


def _row(label, names, shown=10):
    return f"  {label:<26} {len(names)} {' '.join(names[:shown])}".rstrip()
