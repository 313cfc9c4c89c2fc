"""The checks on requests and ticks can fail."""

import pytest

from tests.soak.delivery_ledger import Sent, balance_requests, balance_ticks, missed_ticks
from tests.soak.result import Deliveries

KEY = {"key"}
TICKS = [f"1970-01-01T00:00:{second}Z" for second in (15, 30, 45)]


def faults(balance):
    assert balance.is_clean == (not any(balance.faults.values()))
    return {name: ids for name, ids in balance.faults.items() if ids}


@pytest.mark.parametrize(
    ("sent", "creations", "keys", "fault"),
    [
        (Sent(202, [None, 503, 202, 202]), 1, KEY, None),
        (Sent(202, [None, 503]), 0, set(), None),
        (Sent(202, [None, 503]), 1, KEY, None),
        (Sent(202, [202, 503]), 0, KEY, "lost"),
        (Sent(202, [202]), 1, set(), "lost"),
        (Sent(202, [202]), 2, KEY, "repeated"),
        (Sent(202, [503]), 2, KEY, "repeated"),
        (Sent(202, [202]), 1, {"key", "another"}, "rekeyed"),
        (Sent(401, [401]), 1, set(), "stray"),
        (Sent(200, [200]), 0, KEY, "stray"),
        (Sent(202, [200]), 0, set(), "misanswered"),
        (Sent(202, [500, 202]), 1, KEY, "misanswered"),
    ],
)
def test_each_fault_of_a_request_is_found(sent, creations, keys, fault):
    requests = {"well": Sent(202, [202]), "a": sent}
    balance = balance_requests(requests, {"well": 1, "a": creations}, {"well": KEY, "a": keys}, ())
    assert faults(balance) == ({fault: ["a"]} if fault else {})


def test_a_delivery_that_still_waits_fails_the_run():
    balance = balance_requests({"a": Sent(202, [202])}, {"a": 1}, {"a": KEY}, {"request-1"})
    assert (faults(balance), balance.are_owed) == ({"unfinished": ["request-1"]}, True)


def test_each_tick_fires_once_or_is_reported():
    line = {"rule": "ticks", "events": 2, "reason": f"the ticks from {TICKS[1]} were missed"}
    assert (missed_ticks(line), missed_ticks(line | {"rule": "other"})) == (set(TICKS[1:]), set())

    def of(missed, *creations):
        made = dict(zip(TICKS, creations, strict=True))
        keys = {tick: KEY for tick, count in made.items() if count}
        return faults(balance_ticks(1, 45, set(missed), made, keys))

    assert of(TICKS[1:], 1, 0, 0) == {}
    assert of(TICKS[2:], 2, 0, 1) == {"repeated": TICKS[:1], "lost": TICKS[1:2], "stray": TICKS[2:]}


@pytest.mark.parametrize("was_resent", [False, True])
def test_a_run_in_which_no_repeat_could_show_does_not_pass(was_resent):
    sent = {"a": Sent(202, [202, 202], resent_after_deletion=was_resent)}
    balance = balance_requests(sent, {"a": 1}, {"a": KEY}, ())
    assert Deliveries(balance, balance, sent, 0).is_clean == was_resent
