"""The stated limits on a rule's size. At a limit it loads, and one past it is refused."""

import json

import pytest
from jsonschema import Draft7Validator

from eventrules.language.problems import InvalidInput
from eventrules.language.rules.schema import schema_for_editors
from eventrules.planning.triggers import SYNTAX
from tests.support.reviews import LOG, manifest, rule, rule_text, warnings

SCHEMA = Draft7Validator(schema_for_editors(SYNTAX))
FOLLOWED = {"a": {"get": {"resource": "cm", "name": "a"}, "watch": True}}
KEPT = {"apply": manifest(name="a"), "watch": True}


def names(count, suffix=""):
    return [f"n{number}{suffix}" for number in range(count)]


def resources(count):
    return names(count, "s.example.com")


def windows(count):
    return [f"13:00-14:{number % 60:02}" for number in range(count)]


def refusal(**keys):
    with pytest.raises(InvalidInput) as caught:
        rule(**keys)
    [problem] = caught.value.problems
    return problem.cause


@pytest.mark.parametrize(
    ("limit", "keys"),
    [
        (50, lambda n: {"filter": {"during": windows(n)}}),
        (50, lambda n: {"filter": {"outside": windows(n)}}),
        (100, lambda n: {"on": resources(n)}),
        (1000, lambda n: {"within": names(n, "*")}),
        (1000, lambda n: {"watch": {"excludeNamespaces": names(n)}}),
        (1000, lambda n: {"allowNamespaces": names(n)}),
    ],
)
def test_a_list_has_a_limit_in_the_loader_and_in_the_schema(limit, keys):
    rule(**keys(limit))
    assert f"over the limit of {limit:,}" in refusal(**keys(limit + 1))
    fits = [SCHEMA.is_valid(json.loads(rule_text(**keys(n)))) for n in (limit, limit + 1)]
    assert fits == [True, False]


def test_triggers_have_a_limit():
    assert len(rule(*[LOG] * 500).triggers) == 500
    with pytest.raises(InvalidInput, match="`triggers` has 501 entries, over the limit of 500"):
        rule(*[LOG] * 501)


@pytest.mark.parametrize(
    "hours",
    [{"during": windows(26), "outside": windows(25)}, {"outside": ", ".join(windows(51))}],
)
def test_windows_count_together_however_they_are_written(hours):
    assert refusal(filter=hours) == "the rule has 51 windows, over the limit of 50"


def test_the_most_windows_that_never_open_are_found_out():
    hours = {"during": windows(49), "outside": "12:00-15:00"}
    assert ["the rule never fires" in each for each in warnings(rule(filter=hours))] == [True]


def test_each_resource_in_each_named_namespace_counts_as_a_watch():
    rule(on=resources(10), within=names(100))
    rule(on=resources(10), within=[*names(500), "team-*"])  # A pattern needs one wide watch.
    assert "1,010 watches" in refusal(on=resources(10), within=names(101))
    assert "1,002 watches" in refusal(within=names(501), context=FOLLOWED)
    with pytest.raises(InvalidInput, match="1,002 watches"):
        rule(KEPT, within=names(501), events="SYNC")


def test_a_rule_counts_once_for_each_of_its_resources():
    context = {"table": {"value": names(5000)}}
    rule(on=resources(20), context=context)
    assert "over the limit of 1 MiB" in refusal(on=resources(30), context=context)
