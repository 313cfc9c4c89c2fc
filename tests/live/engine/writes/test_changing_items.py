"""A firing whose watched object changes under it acts on no item that is out of date."""

import pytest

from tests.support.engine_rules import STAMP, rule
from tests.support.faults import Before, Rechunk
from tests.support.waiting import wait_for

COPY_EACH = {
    "forEach": "items(object.data, 'key', 'value')[?starts_with(key, 'in')]",
    "patch": {"data": {"copy-{{ item.key }}": "{{ item.value }}"}},
}


def copies(maps):
    return {key[5:]: value for key, value in maps.data("a").items() if key.startswith("copy-")}


def change_before_patch(number, proxy, maps, **data):
    proxy.inject(Rechunk(10_000), "PATCH", times=number - 1)
    proxy.inject(Before(lambda: maps.set("a", **data)), "PATCH")


@pytest.mark.parametrize("event", ["ADD", "SYNC"])
def test_a_firing_that_has_done_nothing_takes_its_items_afresh(engines, maps, proxy, event):
    maps.create("a", in1="old", in2="old")
    change_before_patch(1, proxy, maps, in1="new", in2=None, in3="new", in4="new")
    assert engines.once(rule(COPY_EACH, events=event)).status == 0
    assert copies(maps) == {"in1": "new", "in3": "new", "in4": "new"}


def test_a_firing_that_has_done_nothing_tries_its_skipped_triggers_again(engines, maps, proxy):
    maps.create("a")
    change_before_patch(1, proxy, maps, wanted="yes")
    first = {"when": "object.data.wanted", "patch": {"data": {"first": "yes"}}}
    assert engines.once(rule(first, STAMP)).status == 0
    assert maps.data("a") == {"wanted": "yes", "first": "yes", "stamp": "yes"}


def test_a_firing_under_way_follows_changes_to_its_waiting_items(engines, maps, proxy):
    maps.create("a", in1="old", in2="old", in3="old", in4="old")
    change_before_patch(2, proxy, maps, in2="new", in4=None)
    assert engines.once(rule(STAMP, COPY_EACH)).status == 0
    assert copies(maps) == {"in1": "old", "in2": "new", "in3": "old"}


def test_an_item_that_the_firing_itself_removed_still_reaches_later_triggers(engines, maps, proxy):
    maps.create("a", in1="old", other="1")
    change_before_patch(2, proxy, maps, other="2")
    assert engines.once(rule({"patch": {"data": {"in1": None}}}, COPY_EACH)).status == 0
    assert copies(maps) == {"in1": "old"}


def test_sync_acts_on_an_item_that_came_meanwhile(engines, maps, proxy):
    maps.create("a", in1="1", in2="2")
    change_before_patch(2, proxy, maps, in3="3")
    engines.start(rule(STAMP, COPY_EACH, events="SYNC"))
    wait_for(lambda: copies(maps) == {"in1": "1", "in2": "2", "in3": "3"})
