"""`during` and `outside` that come from the object. The time is noon in UTC on a Saturday."""

import gc
import json
import time
from datetime import UTC, datetime

import pytest

from eventrules.language.time.windows import Hours
from eventrules.planning.matcher import Verdict
from tests.support.cluster import config_map
from tests.support.plans import failure, load_error, plan_rule, rule_of, secret

OWN = "{{ object.data.hours }}"
LIST = "{{ parse_json(object.data.hours) }}"
SUNDAY, MONDAY = datetime(2026, 2, 1, tzinfo=UTC), datetime(2026, 2, 2, tzinfo=UTC)


def text_of(context=None, **keys):
    return f"filter: {json.dumps(keys)}\ncontext: {context or {}}\ntriggers: {{log: hi}}"


def planned(hours, **keys):
    body = config_map("a", "x", {} if hours is None else {"hours": hours})
    return plan_rule(rule_of(text_of(**keys), "configmaps"), body)


@pytest.mark.parametrize(
    ("keys", "hours", "until"),
    [
        ({"during": OWN}, "Sat", None),
        ({"during": OWN}, "Mon", MONDAY),
        ({"outside": OWN}, "Mon", None),
        ({"outside": OWN}, "Sat-Sun", MONDAY),
        ({"during": LIST}, '["Mon", "Sun"]', SUNDAY),
        ({"during": ["Mon", OWN]}, "Sun", SUNDAY),
        ({"during": ["Mon", "{{? object.data.hours }}"]}, None, MONDAY),
        ({"during": "Sun " + OWN}, "UTC", SUNDAY),
        ({"during": "{{ object.data.hours || 'Mon' }}"}, None, MONDAY),
        ({"during": OWN, "outside": "Sat-Sun"}, "Sat-Mon", MONDAY),
        ({"during": "Sat-Mon", "outside": OWN}, "Sat", SUNDAY),
        ({"during": OWN, "outside": "{{ 'Sun' }}"}, "Sun-Mon", MONDAY),
    ],
)
def test_an_object_matches_in_its_own_hours_and_waits_for_them(keys, hours, until):
    decision = planned(hours, **keys).decision
    verdict = Verdict.TOO_EARLY if until else Verdict.FIRE
    assert (decision.verdict, decision.until) == (verdict, until)


@pytest.mark.parametrize("key", ["during", "outside"])
@pytest.mark.parametrize("written", [OWN, "Sat " + OWN, ["Sat", OWN], "{{? object.data.hours }}"])
def test_null_is_no_match(key, written):
    decision = planned(None, **{key: written}).decision
    assert decision.verdict is Verdict.NO_MATCH
    assert decision.reason == f"filter.{key} is null for this object"


@pytest.mark.parametrize("key", ["during", "outside"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("weekdays", "'weekdays' is not a day"),
        ("", "is not a window"),
        ("{{ object }}", "is not a day"),
        ("9:00-5:00", "could last 8h or 20h"),
        ("Mon EST", "America/New_York"),
        ("Mon-Fri 09:00-12:00, 13:00-17:00", "has no days"),
        (["Mon-Fri", "07:00-19:00"], "a window of its own"),
        ([], "is empty"),
        (7, "must be text, not number"),
        (False, "must be text, not boolean"),
        (["Mon", None], "must be text, not null"),
        ([["Mon"]], "must be text, not array"),
        ({"from": "Mon"}, "must be text, not object"),
        (["Mon UTC"] * 51, "51 windows, over the limit of 50"),
        ("Mon" + " " * 4000, "over 4,000 characters"),
        ([""] * 5000, "over 4,000 characters"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_value_that_cannot_be_read_is_a_failure(key, value, cause):
    message = failure(planned(json.dumps(value), **{key: LIST}))
    assert (message.startswith(f"filter.{key}: "), cause in message) == (True, True), message


def test_the_limit_is_for_both_keys_together():
    message = failure(planned("Sat UTC;" * 30, during=OWN, outside=["Mon UTC"] * 21))
    assert "51 windows, over the limit of 50" in message


@pytest.mark.parametrize("source", ["object", "other"])
def test_a_failure_quotes_no_secret_data(source):
    context = {"other": {"get": {"resource": "secrets", "name": "a"}}}
    text = text_of(context, during=f"{{{{ base64_decode({source}.data.hours) }}}}")
    body = secret("a", "x", hours="hunter2")
    watched = body if source == "object" else config_map("c", "x", {})
    others = [] if watched is body else [body]
    message = failure(plan_rule(rule_of(text, watched["kind"]), watched, *others))
    assert ("cannot be read as windows" in message, "hunter2" in message) == (True, False)


@pytest.mark.parametrize(
    ("key", "written", "cause"),
    [
        ("during", "{{ object.a || 'weekdays' }}", "not a day"),
        ("during", "{{ object.a || object.b || 'Mon EST' }}", "no summer time"),
        ("outside", '{{ object.a || `["Mon-Fri", "07:00-19:00"]` }}', "a window of its own"),
        ("outside", "{{ ['Mon-Fri', '07:00-19:00', object.a] }}", "a window of its own"),
        ("outside", ["Mon-Fri", "07:00-19:00", "{{ object.a }}"], "a window of its own"),
        ("outside", "{{ object.a || `[]` }}", "is empty"),
        ("during", "{{ if(object.a, '9:00-5:00', 'Mon') }}", "could last"),
        ("during", "{{ if(object.a, 'Mon', object.b && 'never') }}", "not a day"),
        ("during", "{{ not_null(object.a, `7`) }}", "must be text"),
        ("during", "Mon {{ object.a || 'Berlin' }}", "Europe/Berlin?"),
        ("during", "{{ fallback }}", "'soon' is not a day"),
        ("during", "{{ objct.a }}", "objct"),
        ("during", "object.spec.hours", '"{{ object.spec.hours }}"'),
        ("olderThan", "{{ object.a || '1M' }}", "minutes or months"),
        ("olderThan", "{{ not_null(object.a, `30`) }}", "has no unit"),
        ("olderThan", "{{ if(object.a, `1`, `2`) }}y", "months and years"),
        ("olderThan", {"age": "{{ fallback }}"}, "'soon' is not a duration"),
    ],
)
def test_a_literal_that_the_placeholder_can_give_is_checked_at_load(key, written, cause):
    context = {"default": {"value": "soon"}, "fallback": {"value": "{{ object.a || default }}"}}
    assert cause in load_error(text_of(context, **{key: written}))


@pytest.mark.parametrize(
    ("key", "written"),
    [
        ("during", "{{ if(object.data.hours == 'never', `null`, 'Sat') }}"),
        ("during", "{{ '' || 'Sat' }}"),
        ("during", "{{ lookup({x: 'Sat'}, 'x') }}"),
        ("during", "{{ 'Mon Sat' | split(@, ' ') }}"),
        ("during", ["Mon-Fri", "{{ object.data.hours }}", "07:00-19:00"]),
        ("olderThan", "{{ object.data.days || `0` }}d"),
    ],
)
def test_a_literal_that_is_not_the_value_is_left_alone(key, written):
    assert planned("Sat UTC; 01:00-02:00 UTC", **{key: written}).decision.fires


def test_context_values_that_double_each_other_load_quickly():
    context = {"v0": {"value": "Mon"}}
    context |= {f"v{n + 1}": {"value": f"{{{{ if(object.a, v{n}, v{n}) }}}}"} for n in range(60)}
    [windows] = rule_of(text_of(context, during="{{ v60 }}")).filter.computed_windows
    assert [each.text for each in windows.spelled] == ["Mon"]


def test_admit_refuses_them():
    text = f"filter: {{during: '{OWN}'}}\ntriggers: {{patch: {{metadata: {{labels: {{a: b}}}}}}}}"
    assert "`during` does not work with ADMIT" in load_error(text, events="ADMIT")


def test_texts_from_objects_are_not_all_kept():
    def kept():
        gc.collect()
        return sum(isinstance(each, Hours) for each in gc.get_objects())

    rule, before = rule_of(text_of(during=OWN), "configmaps"), kept()
    for minute in range(600):
        hours = f"Sun {minute // 60:02}:{minute % 60:02}-23:00"
        assert plan_rule(rule, config_map("a", "x", {"hours": hours})).decision.until
    assert kept() - before < 300


def test_the_longest_text_is_read_quickly():
    planned("Sat", during=OWN)
    began = time.process_time()
    assert planned(",".join(["Sat"] * 1000), during=OWN).decision.fires
    assert time.process_time() - began < 0.3
