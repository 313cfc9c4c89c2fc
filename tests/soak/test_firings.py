from collections import Counter
from dataclasses import replace

import pytest

from tests.soak.crashes import Span, crashes_in
from tests.soak.firing_ledger import End, Firing, FiringBalance, balance_firings
from tests.soak.fleet import is_balanced
from tests.soak.result import Firings
from tests.soak.step_rules import PREFIX, STEP_RULES

RULES = {each.name.removeprefix(PREFIX): each for each in STEP_RULES}
ALL = "first call last"
CRASH, PAUSE = Span(100, 120), Span(200, 210)
FORGEABLE = "a mark alone leads to no removal"


def missed(second):
    return {"reason": f"the tick of 1970-01-01T00:00:{second}Z was missed"}


def firing(rule, ran="", made=1, **seen):
    return Firing(RULES[rule], "a", made, set(ran.split()), **seen)


def end(way, time=50, term=0, **fields):
    return End(way, "", "", "a", time, term, **fields)


def balance_of(seen, *ends):
    lines = [each._replace(rule=seen.rule.name, event=seen.rule.event) for each in ends]
    return balance_firings([seen], lines, [CRASH], [PAUSE])


def faults_of(seen, *ends):
    return {name for name, pods in balance_of(seen, *ends).faults.items() if pods}


@pytest.mark.parametrize("rule", RULES)
def test_a_firing_that_began_has_exactly_one_end(rule):
    steps = RULES[rule].steps
    complete = firing(rule, " ".join(steps), tick=15 if rule == "schedule" else None)
    assert not faults_of(complete, end("done"))
    assert faults_of(complete) == {"unended"}
    assert faults_of(complete, end("done"), end("done", term=1)) == {"ended_twice"}
    assert faults_of(replace(complete, ran={steps[0]})) == {"unended"}
    assert faults_of(replace(complete, ran={steps[0]}), end("done")) == {"misreported"}
    assert faults_of(replace(complete, is_marked=True), end("done")) == {"still_marked"}


def test_a_pod_that_still_matches_must_get_its_firing():
    assert faults_of(firing("add")) == faults_of(firing("schedule")) == {"never_begun"}
    assert not faults_of(firing("add", opted_out=5))
    assert not faults_of(firing("add", excluded=5))


def test_a_crash_explains_no_line_only_if_it_came_just_after_the_last_step():
    assert balance_of(firing("add", ALL, finished=101)).crashed == 1
    assert faults_of(firing("add", ALL, finished=99)) == {"unended"}
    assert faults_of(firing("add", "first call", finished=101)) == {"unended"}


def test_a_drop_needs_its_line_unless_a_crash_came_just_after_its_label():
    assert balance_of(firing("drop", finished=101)).crashed == 1
    assert faults_of(firing("drop", finished=99)) == {"unended"}
    assert faults_of(firing("drop")) == faults_of(firing("add", finished=101)) == {"never_begun"}


def test_an_opt_out_cannot_keep_a_pod_that_the_server_had_begun_to_delete():
    seen = firing("remove", "delete call", opted_out=5)
    assert faults_of(seen, end("done")) == {"deleted_after_opt_out"}
    assert not faults_of(replace(seen, is_opt_out_late=True), end("done"))


def test_only_a_crash_just_after_its_last_step_has_a_complete_firing_cancelled():
    again = end("cancelled", 130, ran=2)
    assert balance_of(firing("sync", ALL, finished=101), again).crashed == 1
    assert faults_of(firing("sync", ALL, finished=99), again) == {"unjustified", "misreported"}


def test_a_crash_explains_one_more_end_of_a_firing_that_it_met():
    seen, again = firing("add", ALL), end("done", 130, term=1)
    assert balance_of(seen, end("done", 101), again).crashed == 1
    assert balance_of(seen, end("done", 101), again._replace(end="cancelled")).crashed == 1
    assert faults_of(seen, end("done", 99), again) == {"ended_twice"}
    assert faults_of(seen, again, again) == {"ended_twice"}
    assert faults_of(seen, end("done", 101), again, end("done", 140, term=2)) == {"ended_twice"}
    assert faults_of(replace(seen, made=121), again, end("done", 140)) == {"ended_twice"}


@pytest.mark.parametrize(
    ("line", "justified", "unjustified"),
    [
        (end("cancelled", ran=1), firing("add", "first", opted_out=49), firing("add", "first")),
        (
            end("cancelled", ran=1),
            firing("sync", "first", excluded=49),
            firing("sync", "first", excluded=51, opted_out=51),
        ),
        (
            end("cancelled", 130, reason=FORGEABLE, ran=1),
            firing("expire", "first"),
            firing("expire", "first", made=121),
        ),
        (
            end("cancelled", 130, reason=FORGEABLE, ran=1),
            firing("expire", "first"),
            firing("add", "first"),
        ),
        (
            end("lost", 130, reason="it no longer has oldObject", ran=1),
            firing("update", "first"),
            firing("update", "first", made=121),
        ),
        (end("dropped"), firing("drop"), firing("add")),
        (end("lost", 205, ran=1), firing("update", "first"), firing("add", "first")),
        (
            end("lost", 31, ran=1),
            firing("schedule", "first", tick=15),
            firing("schedule", "first", made=16, tick=30),
        ),
        (
            end("lost", 26, **missed(15)),
            firing("schedule", opted_out=27),
            firing("schedule", made=17, opted_out=27),
        ),
    ],
)
def test_any_end_but_done_needs_its_cause(line, justified, unjustified):
    assert not faults_of(justified, line)
    assert faults_of(unjustified, line) == {"unjustified"}


def test_a_change_is_lost_only_in_a_pause():
    assert faults_of(firing("delete", "notice"), end("lost", 261, ran=1)) == {"unjustified"}


@pytest.mark.parametrize(
    ("seen", "line"),
    [
        (firing("add", ALL, opted_out=5), end("cancelled", ran=2)),
        (firing("add", "first", opted_out=5), end("cancelled", ran=2)),
        (firing("add", "first call", opted_out=5), end("cancelled")),
        (firing("drop", "first"), end("dropped")),
        (firing("expire", "first delete"), end("done")),
    ],
)
def test_the_line_must_say_what_ran(seen, line):
    assert faults_of(seen, line) == {"misreported"}


def test_a_tick_either_fires_or_is_reported_as_lost():
    late = firing("schedule", ALL, tick=30)
    assert not faults_of(late, end("lost", 26, **missed(15)), end("done"))
    assert faults_of(late, end("done")) == {"silent_ticks"}
    twice = end("lost", 26, **missed(15)), end("done", 27)
    assert faults_of(replace(late, tick=15), *twice) == {"ended_twice"}


def test_an_opt_out_must_stop_a_deletion():
    stopped = balance_of(firing("expire", "first call", opted_out=5), end("cancelled", ran=2))
    assert stopped.stopped_deletions == 1
    deleted = firing("expire", "first call delete", opted_out=5)
    assert faults_of(deleted, end("done")) == {"deleted_after_opt_out"}


def test_a_crash_is_a_change_of_leader_without_a_release():
    writes = [(10, "a"), (12, "a"), (13, None), (14, "b"), (40, "b"), (42, "b"), (60, "c")]
    assert crashes_in(writes) == [Span(41, 60)]


def test_the_metrics_must_show_each_match_as_ended():
    assert is_balanced(3, 3, 0)
    assert not any(is_balanced(*each) for each in [(3, 2, 0), (3, 4, 0), (3, 2, 1), (3, 3, 1)])


def test_what_fails_a_run():
    clean = FiringBalance({each.name: Counter(done=1) for each in STEP_RULES}, stopped_deletions=1)

    def passes(metrics=(), **changes):
        return Firings(replace(clean, **changes), 1, metrics).is_clean

    assert passes(crashed=2)
    for fault in clean.faults:
        assert not passes(**{fault: ["a"]})
    assert not passes(metrics=["a rule"])
    assert not passes(stopped_deletions=0)
    assert not passes(ends={**clean.ends, STEP_RULES[0].name: Counter(lost=1)})
