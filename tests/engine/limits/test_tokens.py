from hypothesis import given
from hypothesis import strategies as st

from eventrules.engine.limits.rate_limit import WHOLE_RULE, RateLimit, RuleBudget
from eventrules.engine.limits.tokens import SlidingWindow
from eventrules.language.rules.rule import Limit
from tests.support.waiting import eventually


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def tokens(limit):
    return len(list(iter(lambda: limit.take("key", [WHOLE_RULE]), None)))


@given(st.lists(st.sampled_from([0, 0, 0, 1, 4, 9, 1000]), min_size=10, max_size=80))
def test_no_stretch_holds_more_than_the_count(gaps):
    window, taken = SlidingWindow(Limit(3, 10), clock := Clock()), []
    for gap in gaps:
        clock.now += gap
        is_free = sum(at > clock.now - 10 for at in taken) < 3
        assert (bool(window.available()), window.wait() == 0) == (is_free, is_free)
        if is_free:
            window.take()
            taken.append(clock.now)


async def test_removals_start_from_none_and_are_saved_up_to_sixty():
    limit = RateLimit(lambda key: None, RuleBudget(clock := Clock()))
    counts = []
    for seconds in (0, 5, 86_400):
        clock.now += seconds
        counts.append(tokens(limit))
    assert counts == [0, 5, 60]
    assert [limit.budget.shares("", removes=each) for each in (True, False)] == [[WHOLE_RULE], []]


async def test_what_was_used_counts_against_an_edited_limit():
    limit = RateLimit(lambda key: None, RuleBudget(Clock()))
    limit.budget.set_limit(Limit(3, 60))
    assert tokens(limit) == 3
    limit.budget.set_limit(Limit(5, 60))
    assert tokens(limit) == 2


async def test_a_refund_wakes_those_who_wait_in_their_order():
    woken = []
    limit = RateLimit(woken.append, RuleBudget(Clock()))
    limit.budget.set_limit(Limit(1, 3600))
    refund = limit.take("first", [WHOLE_RULE])
    assert (limit.take("second", [WHOLE_RULE]), limit.take("third", [WHOLE_RULE])) == (None, None)
    refund()
    await eventually(lambda: woken)
    limit.leave("second")  # It no longer matches.
    await eventually(lambda: len(woken) == 2)
    assert woken == ["second", "third"]
