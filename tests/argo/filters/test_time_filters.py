import pytest

from eventrules.language.time.formats import parse_timestamp
from tests.support.argo import (
    LOG,
    OWN,
    dependency,
    event_source,
    imported,
    k8s,
    manifest,
    old_dialect,
    refusal,
    rules_of,
    sensor,
    warnings,
)

OFFICE = {"start": "09:00:00", "stop": "17:00:00"}
NAMED = [{"path": "body.metadata.name", "type": "string", "value": ["web"]}]


def manifests(time, *, action=LOG, source=None, beside=None, **keys):
    filters = {"time": time, **(beside or {})}
    return event_source(**source or {}), sensor(action, dependency(filters=filters, **keys))


def behind_a_gateway(time):
    return event_source(), *old_dialect(filters={"time": time})


def rule_from(objects):
    [rule] = rules_of(imported(*objects))
    return rule


@pytest.mark.parametrize(
    ("objects", "inside", "outside"),
    [
        (manifests(OFFICE), "09:00:00 16:59:59", "08:59:59 17:00:00"),
        (manifests(OFFICE, filtersLogicalOperator="or"), "09:00:00", "17:00:00"),
        (manifests(OFFICE | {"timezone": "Asia/Tokyo"}), "00:00:00 07:59:59", "08:00:00"),
        (manifests({"start": "9:00:30", "stop": "9:01:00"}), "09:00:30", "09:00:29 09:01:00"),
        (manifests({"start": "22:00:00", "stop": "06:00:00"}), "22:00:00 05:59:59", "06:00:00"),
        (manifests({"start": "22:00:00", "stop": "00:00:00"}), "23:59:59", "00:00:00"),
        (manifests({"start": "09:00:00", "stop": "05:00:00"}), "23:00:00 04:59:59", "05:00:00"),
        (manifests(OFFICE | {"timezone": "EST"}), "14:00:00", "13:59:59"),
        (manifests(OFFICE | {"timezone": "Etc/GMT-2"}), "07:00:00", "06:59:59"),
        (behind_a_gateway({"start": "09:00:00"}), "09:00:01 23:59:59", "00:00:00"),
        (behind_a_gateway({"stop": "9:00:00"}), "00:00:00", "09:00:00"),
    ],
)
def test_the_window_is_open_when_argo_lets_an_event_pass(objects, inside, outside):
    hours = rule_from(objects).filter.hours
    times = f"{inside} {outside}".split()
    open_at = [each for each in times if hours.are_open(parse_timestamp(f"2030-01-05T{each}Z"))]
    assert open_at == inside.split()


def test_the_window_stands_beside_the_other_filters():
    result = imported(*manifests(OFFICE, beside={"data": NAMED}))
    assert "  during: 09:00-17:00 UTC\n  when: regex_match('web'," in result.text


def test_a_rule_that_waits_where_argo_drops_is_flagged_and_deletes_nothing():
    objects = manifests(OFFICE, action=k8s("delete", manifest(), *OWN))
    assert "filters.time`: MAY FIRE MORE WIDELY: Argo drops an ADD" in warnings(imported(*objects))
    assert rule_from(objects).dry_run


def test_a_context_that_always_holds_makes_the_time_moot_in_an_or():
    beside = {"context": {"source": "source"}}
    objects = manifests(OFFICE, beside=beside, filtersLogicalOperator="or")
    assert rule_from(objects).filter.hours is None


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        (manifests(OFFICE, source={"eventTypes": ["DELETE"]}), "does not work with DELETE"),
        (manifests(OFFICE, source={"eventTypes": ["ADD", "UPDATE"]}), "does not work with UPDATE"),
        (
            manifests(
                OFFICE, source={"eventTypes": ["ADD", "UPDATE"], "filter": {"afterStart": True}}
            ),
            "does not work with UPDATE",
        ),
        (manifests(OFFICE, beside={"data": NAMED}, filtersLogicalOperator="or"), "side of an `or`"),
        (manifests({"start": "09:00:00"}), "time.stop`: it is missing"),
        (manifests(OFFICE | {"start": "09:00"}), "time.start`: this is not a time"),
        (manifests(OFFICE | {"stop": "24:00:00"}), "time.stop`: this is not a time"),
        (manifests(OFFICE | {"stop": "9:00:00"}), "the same as the start"),
        (manifests(OFFICE | {"timezone": "Local"}), "time.timezone`: 'Local' is not a time zone"),
        (manifests(OFFICE | {"timeZone": "UTC"}), "time.timeZone`: this key is unknown"),
        (behind_a_gateway({"start": "22:00:00", "stop": "06:00:00"}), "before the start"),
    ],
)
def test_a_time_filter_with_no_translation_leaves_the_rule_out(objects, words):
    assert words in refusal(*objects)
