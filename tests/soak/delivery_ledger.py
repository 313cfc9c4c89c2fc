"""Checks that each request with a 202, and each tick, was handled and created its object once."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.soak.delivery_rules import TICKS
from tests.soak.step_rules import TICK_SECONDS

_MISSED = re.compile(r"the ticks? (?:of|from) (\S+) (?:was|were) missed")


@dataclass
class Sent:
    """One request, with all its tries."""

    expected: int
    answers: list = field(default_factory=list)  # None: there was none.
    delivery: str = ""  # The name that a 202 gave.
    is_deleted: bool = False  # Its ConfigMap, by the soak.
    resent_after_deletion: bool = False


@dataclass
class DeliveryBalance:
    """The lists hold ids, and fail the run."""

    owed: int  # Requests that got a 202, or ticks that were not reported as missed.
    lost: list  # It has no ConfigMap, or no call.
    repeated: list  # It created a second ConfigMap.
    rekeyed: list  # Its call came again under another Idempotency-Key.
    stray: list  # It was handled, though it was turned down or reported as missed.
    unfinished: list  # Deliveries that still wait, by name.
    misanswered: list = field(default_factory=list)

    @property
    def faults(self):
        return {name: each for name, each in vars(self).items() if isinstance(each, list)}

    @property
    def are_owed(self):
        return bool(self.lost or self.unfinished)

    @property
    def is_clean(self):
        return self.owed > 0 and not any(self.faults.values())


def balance_requests(sent, creations, keys, unfinished):
    """By id, `creations` counts ConfigMaps, and `keys` has those of the accepted calls.

    A request that got only a 503 or no answer may have been stored, so it may be handled.
    """
    accepted = {name for name, each in sent.items() if 202 in each.answers}
    refused = {name for name, each in sent.items() if each.expected != 202}
    balance = _balance(sent, accepted, refused, creations, keys, unfinished)
    balance.misanswered = sorted(
        name for name, each in sent.items() if set(each.answers) - {each.expected, 503, None}
    )
    return balance


def balance_ticks(since, until, missed, creations, keys):
    """Of the ticks between two Unix times."""
    first = int(since) - int(since) % TICK_SECONDS + TICK_SECONDS
    ticks = {_tick_id(each) for each in range(first, int(until) + 1, TICK_SECONDS)}
    return _balance(ticks, ticks - missed, ticks & missed, creations, keys, ())


def missed_ticks(line):
    """The ids of those that a line of the log reports."""
    found = line.get("rule") == TICKS and _MISSED.fullmatch(line.get("reason", ""))
    if not found:
        return set()
    first = datetime.fromisoformat(found[1]).timestamp()
    return {_tick_id(first + number * TICK_SECONDS) for number in range(line["events"])}


def _balance(ids, owed, refused, creations, keys, unfinished):
    return DeliveryBalance(
        owed=len(owed),
        lost=sorted(each for each in owed if not (creations.get(each) and keys.get(each))),
        repeated=sorted(each for each in ids if creations.get(each, 0) > 1),
        rekeyed=sorted(each for each in ids if len(keys.get(each, ())) > 1),
        stray=sorted(each for each in refused if creations.get(each) or keys.get(each)),
        unfinished=sorted(unfinished),
    )


def _tick_id(unix_time):
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%dT%H:%M:%SZ}"
