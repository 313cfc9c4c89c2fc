import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventrules.cluster.leases import Lease, LeaseSpec
from eventrules.engine.checkpoints.format import Checkpoint, Mark, SavedFiring
from eventrules.language.rules.rule import Event
from eventrules.planning.progress import TriggersDone
from eventrules.service.lease_state import (
    STATE,
    SavedRule,
    SavedSource,
    SavedState,
    VoidState,
    encode_state,
    read_state,
)

USED = tuple((1_800_000_000 + hour * 3600, 2) for hour in range(9))


def values(count, used=USED[:1]):
    return {f"{n:012x}": used for n in reversed(range(count))}


def saved_rule(marks=0, error="", used=(), used_by=()):
    objects = tuple(
        Mark(f"namespace/pod-{n:030}", "0123abcd", str(10**8 + n)) for n in range(marks)
    )
    replay = Checkpoint("0123abcd", {"": str(2 * 10**8)}, objects)
    shown = "0123456789ab", "watching", False, 10**6, marks, error, None
    return SavedRule(*shown, used=used, replay=(replay,), used_by=dict(used_by))


def fitted(rules):
    text = encode_state(SavedState(1, 0, "leader", "1.0", rules))
    assert len(text.encode()) < 64 * 1024
    return msgspec.json.decode(text, type=SavedState)


@settings(max_examples=25)
@given(
    st.sampled_from([1, 200, 1000]),
    st.sampled_from([0, 3000]),
    st.sampled_from(["", "e" * 300, '"\u20ac' * 150]),
    st.sampled_from([(), USED]),
)
def test_what_does_not_fit_is_counted_and_no_limit_gains(count, marks, error, used):
    rules = {f"{n:063}": saved_rule(marks // count, error, used) for n in range(count)}
    state = fitted(rules)
    assert len(state.rules) + state.omitted_rules == count
    assert count > 200 or not state.omitted_rules
    for rule in state.rules.values():
        assert len(rule.replay[0].objects) + rule.replay[0].omitted == marks // count
        assert rule.used in (used, ((USED[-1][0], 18),))


def test_sources_take_no_room_from_the_rules_and_those_that_wait_stay():
    rules = {
        f"{n:063}": SavedRule("0" * 12, "watching", source=SavedSource("/" * 200, waiting=n))
        for n in range(300)
    }
    state = fitted(rules)
    kept = [rule.source.waiting for rule in state.rules.values() if rule.source]
    assert (state.omitted_rules, kept) == (0, list(range(300 - len(kept), 300)))
    assert 100 < len(kept) < 300


def test_errors_go_before_anything_else():
    rules = {f"rule-{n}": saved_rule(1, "e" * 300, USED[:2]) for n in range(200)}
    kept = fitted(rules).rules.values()
    assert {(len(rule.replay[0].objects), rule.used) for rule in kept} == {(1, USED[:2])}
    assert {rule.last_error for rule in kept} == {"", "e" * 300}


def test_a_rule_with_many_failures_keeps_its_error_and_crowds_out_no_other():
    state = fitted({"many": saved_rule(10_000, "down" * 75), "few": saved_rule(50)})
    many, few = state.rules.values()
    assert (many.last_error, few.replay[0].omitted) == ("down" * 75, 0)
    assert many.replay[0].objects[0].name.endswith("9999")


@pytest.mark.parametrize(("count", "marks"), [(1, 0), (1, 500), (1, 3000), (200, 3), (1000, 1)])
def test_values_take_no_room_from_rules_or_unfinished_events(count, marks):
    def kept(used_by):
        rules = {f"{n:063}": saved_rule(marks, used_by=used_by) for n in range(count)}
        return {name: rule.replay for name, rule in fitted(rules).rules.items()}

    assert kept(values(2000 // count)) == kept({})


def test_rules_share_the_room_for_values_and_keep_their_first():
    many = saved_rule(error="down" * 75, used_by=values(2000))
    many, few = fitted({"many": many, "few": saved_rule(used_by=values(100))}).rules.values()
    assert (many.last_error, few.used_by) == ("down" * 75, values(100))
    assert 1800 < len(many.used_by) < 2000
    assert list(many.used_by) == list(values(2000))[: len(many.used_by)]


@pytest.mark.parametrize(("count", "used"), [(100, USED), (1000, ((USED[-1][0], 18),))])
def test_the_buckets_of_values_merge_before_any_value_goes(count, used):
    [rule] = fitted({"r": saved_rule(used_by=values(count, USED))}).rules.values()
    assert rule.used_by == values(count, used)


def test_a_rule_with_values_is_among_the_last_to_go():
    rules = {f"{n:063}": saved_rule() for n in range(1000)}
    assert "z" * 63 in fitted(rules | {"z" * 63: saved_rule(used_by=values(1))}).rules


def lease_with(text, holder="", transitions=3):
    return Lease({"annotations": {STATE: text}}, LeaseSpec(holder, transitions=transitions))


SOUND = {"format": 1, "term": 3, "leader": "one", "version": "1.0", "rules": {}}


def with_rule(**keys):
    return json.dumps({**SOUND, "rules": {"r": {"digest": "", "state": "watching", **keys}}})


def with_mark(*mark):
    return with_rule(replay=[{"watch": "", "versions": {"": "2"}, "objects": [mark]}])


@pytest.mark.parametrize(
    ("lease", "reason"),
    [
        (lease_with(json.dumps(SOUND), transitions=4), "out of date"),
        (lease_with(json.dumps(SOUND), holder="two"), "out of date"),
        (lease_with('{"format": 2}'), "has format 2"),
        (lease_with(""), "cannot be read"),
        (lease_with("[" * 100_000), "cannot be read"),
        (lease_with(json.dumps({**SOUND, "rules": []})), "cannot be read"),
        (lease_with(with_rule(used=[[10**400, 1]])), "cannot be read"),
        (lease_with(with_rule(used=[[1, -1]])), "cannot be read"),
        (lease_with(with_rule(usedBy={"a": [[1, -1]]})), "cannot be read"),
        (lease_with(with_rule(lost={"events": 1, "at": 10**400, "reason": ""})), "cannot be read"),
        (lease_with(with_rule(replay=[{"watch": "", "versions": {"": "9" * 5000}}])), "cannot be"),
        (lease_with(with_rule(replay=[{"watch": "", "versions": {"": "nonsense"}}])), "cannot be"),
        (lease_with(with_mark("a/b/c", "", "1")), "cannot be read"),
        (lease_with(with_mark("../b", "", "1")), "cannot be read"),
        (lease_with(with_mark("a/b", "", "1\n")), "cannot be read"),
        (lease_with(with_rule(replay=[{"watch": "", "versions": {}, "omitted": -1}])), "cannot be"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_state_that_is_damaged_or_passed_over_is_void(lease, reason):
    with pytest.raises(VoidState, match=reason):
        read_state(lease)


@pytest.mark.parametrize("holder", ["", "one"])
def test_a_state_may_have_keys_from_a_later_version(holder):
    assert read_state(lease_with(with_rule(later=1), holder)).rules["r"].state == "watching"


def firing(number, **keys):
    about = "pods", f"namespace/pod-{number:030}", f"{number:036}", Event.ADD, "1"
    return SavedFiring(*about, TriggersDone(0, "01234567"), **keys)


def test_firings_that_rest_on_the_state_come_first_and_are_counted_if_they_do_not_fit():
    waiting = tuple(firing(number) for number in range(300))
    needed = tuple(firing(number, needed=True) for number in range(1000))
    rules = {
        "waiting": msgspec.structs.replace(saved_rule(error="e"), firings=waiting),
        "needed": msgspec.structs.replace(saved_rule(marks=100), firings=needed),
    }
    state = fitted(rules).rules
    assert len(state["needed"].replay[0].objects) == 100
    assert 200 < len(state["needed"].firings) == 1000 - state["needed"].omitted_firings
    assert (state["waiting"].firings, state["waiting"].omitted_firings) == ((), 0)
