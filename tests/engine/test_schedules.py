"""Schedules and windows, on the injected clock.

In 2026 Berlin's clocks go forward on 29 March at 01:00 UTC, and back on 25 October at 01:00 UTC.
"""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from eventrules.cluster.errors import ApiError
from eventrules.engine.settings import Clock
from tests.support.engine_rules import STAMP, rule
from tests.support.model import Server, World, parse, refusing
from tests.support.virtual_time import CLOCK, monotonic, on_virtual_time, sleep_until

TELL_TICK = {"log": "{{ tick }}"}
TELL_TIME = {"log": "{{ time_now_utc() }}"}
NIGHTLY = {"cron": "30 2 * * *", "timeZone": "Europe/Berlin"}
CHANGES_OF_LEADER = ["crash", "hand_over", "regain"]


def scheduled(schedule, *triggers, **keys):
    watch = {"resource": "configmaps", "schedule": schedule}
    return json.dumps({"name": "r", "watch": watch, "triggers": triggers or [TELL_TICK], **keys})


async def world_at(moment, text):
    await sleep_until(moment)
    server = Server()
    server.create("a")
    return World(server, parse(text))


def minutes(world):
    return [line[5:16] for line in world.logged("r")]


@pytest.mark.parametrize("change", [None, *CHANGES_OF_LEADER])
@pytest.mark.parametrize(
    ("start", "ticks"),
    [
        # 02:30 does not exist on the 29th, so it fires as the clocks change.
        ("2026-03-27T12:00Z", ["03-28T01:30", "03-29T01:00", "03-30T00:30"]),
        # 02:30 comes twice on the 25th, and fires once.
        ("2026-10-23T12:00Z", ["10-24T00:30", "10-25T00:30", "10-26T01:30"]),
    ],
)
@on_virtual_time
async def test_a_nightly_rule_fires_once_a_night_when_the_clocks_change(start, ticks, change):
    async with await world_at(start, scheduled(NIGHTLY)) as world:
        for _ in range(3 * 24 * 60 // 7):  # So that each deadline sees a new leader.
            await asyncio.sleep(7 * 60)
            if change:
                await getattr(world, change)()
        assert minutes(world) == ticks


@pytest.mark.parametrize("start", ["2026-03-28T22:30Z", "2026-10-24T22:30Z"])
@on_virtual_time
async def test_an_hourly_rule_keeps_its_pace_when_the_clocks_change(start):
    async with await world_at(start, scheduled({**NIGHTLY, "cron": "0 * * * *"})) as world:
        await asyncio.sleep(5 * 3600)
        assert [each[-5:] for each in minutes(world)] == [
            "23:00",
            "00:00",
            "01:00",
            "02:00",
            "03:00",
        ]


@pytest.mark.parametrize("change", ["hand_over", "regain"])
@pytest.mark.parametrize(
    ("gap", "ticks"), [(9 * 60, ["02-02T03:00"]), (12 * 60, []), (24 * 3600 + 120, ["02-03T03:00"])]
)
@on_virtual_time
async def test_a_tick_without_a_leader_is_made_up_within_its_deadline(change, gap, ticks):
    async with await world_at("2026-02-02T02:58Z", scheduled("0 3 * * *")) as world:
        await asyncio.sleep(60)
        await getattr(world, change)(gap)
        await asyncio.sleep(3600)
        assert minutes(world) == ticks


@on_virtual_time
async def test_a_tick_is_for_what_existed_by_then_and_matches_within_the_deadline():
    text = scheduled("0 3 * * *", {"log": "{{ object.metadata.name }}"}, filter={"labels": "on"})
    async with await world_at("2026-02-02T02:00Z", text) as world:
        server, on = world.server, {"metadata": {"labels": {"on": ""}}}
        server.create("late")
        await sleep_until("2026-02-02T03:05Z")
        server.create("new", {"on": ""})
        server.change("a", on)
        await sleep_until("2026-02-02T03:11Z")
        server.change("late", on)
        await sleep_until("2026-02-03T02:00Z")
        assert world.logged("r") == ["a"]
        await sleep_until("2026-02-03T03:01Z")
        assert sorted(world.logged("r")) == ["a", "a", "late", "new"]


@on_virtual_time
async def test_a_firing_is_retried_past_its_deadline_with_one_key_for_each_tick():
    text = scheduled("0 3 * * *", {"http": {"url": "http://model"}})
    async with await world_at("2026-02-02T02:00Z", text) as world:
        world.server.fault = lambda method: "refused" if method == "HTTP" else None
        await sleep_until("2026-02-02T04:00Z")
        world.server.fault = lambda method: None
        await sleep_until("2026-02-03T04:00Z")
        keys = [call.headers["idempotency-key"] for _, call in world.calls]
        assert (len(set(keys[:-1])), list(world.answered.values())) == (1, [1, 1])


@on_virtual_time
async def test_a_permanent_failure_is_tried_again_at_the_next_tick():
    text = scheduled("0 3 * * *", {"patch": {"data": {"at": "{{ tick }}"}}})
    async with await world_at("2026-02-02T02:00Z", text) as world:
        world.server.fault = lambda method: ApiError(400)
        await sleep_until("2026-02-02T04:00Z")
        world.server.fault = lambda method: None
        await sleep_until("2026-02-03T04:00Z")
        assert world.server.objects["a"]["data"] == {"at": "2026-02-03T03:00:00Z"}
        assert [method for _, method, _ in world.server.requests] == ["PATCH", "PATCH"]


@on_virtual_time
async def test_a_frequent_schedule_is_no_loop():
    text = scheduled("@every 2s", {"patch": {"data": {"at": "{{ tick }}"}}})
    async with await world_at("2026-02-02T02:00:01Z", text) as world:
        await asyncio.sleep(200)
        assert (len(world.server.writes), world.server.events) == (100, [])


OFFICE = "Mon-Sun 07:00-19:00 Europe/Berlin"


def setting(value, name, **conditions):
    """Like the two halves of a rule that scales for the night."""
    when = f"object.data.state != '{value}'"
    told = {"log": "{{ time_now_utc() }} " + value}
    keys = {"name": name, "events": "SYNC", "filter": {"when": when, **conditions}}
    return rule(told, {"patch": {"data": {"state": value}}}, **keys)


@pytest.mark.parametrize("change", [None, *CHANGES_OF_LEADER])
@pytest.mark.parametrize(
    ("start", "times"),
    [
        ("2026-03-28T12:00Z", ["28T12:00 up", "28T18:00 down", "29T05:00 up", "29T17:00 down"]),
        ("2026-10-24T12:00Z", ["24T12:00 up", "24T17:00 down", "25T06:00 up", "25T18:00 down"]),
    ],
)
@on_virtual_time
async def test_a_window_keeps_to_local_time_when_the_clocks_change(start, times, change):
    text = setting("up", "up", during=OFFICE) + setting("down", "down", outside=OFFICE)
    async with await world_at(start, text) as world:
        for _ in range(40):
            await asyncio.sleep(53 * 60)
            if change:
                await getattr(world, change)()
        lines = [report.message for report in world.reports if report.trigger == "log"]
        assert [f"{line[8:16]} {line.split()[-1]}" for line in lines] == times


@pytest.mark.parametrize("change", ["hand_over", "regain"])
@on_virtual_time
async def test_a_window_that_opened_without_a_leader_fires_when_one_comes(change):
    text = rule(TELL_TIME, filter={"during": "Mon-Fri 07:00-19:00 UTC"})
    async with await world_at("2026-02-01T12:00Z", text) as world:  # A Sunday.
        await sleep_until("2026-02-02T06:00Z")
        await getattr(world, change)(3 * 3600)
        await sleep_until("2026-02-04T12:00Z")
        assert minutes(world) == ["02-02T09:00"]


@on_virtual_time
async def test_sync_fires_at_each_opening_though_nothing_has_changed():
    text = rule(TELL_TIME, events="SYNC", filter={"during": "22:00-02:00"})
    async with await world_at("2026-02-01T23:00Z", text) as world:
        await sleep_until("2026-02-04T12:00Z")
        assert minutes(world) == ["02-01T23:00", "02-02T22:00", "02-03T22:00"]


@on_virtual_time
async def test_a_retry_stops_when_the_window_closes_and_goes_on_when_it_opens():
    text = rule({"patch": {"data": {"done": "yes"}}}, filter={"during": "07:00-08:00 UTC"})
    async with await world_at("2026-02-02T07:30Z", text) as world:
        world.server.fault = lambda method: "refused"
        await sleep_until("2026-02-02T08:00Z")
        world.server.fault = lambda method: None
        await sleep_until("2026-02-03T06:59Z")
        assert world.server.objects["a"]["data"] == {}
        await sleep_until("2026-02-03T07:01Z")
        assert world.server.objects["a"]["data"] == {"done": "yes"}


OWN_HOURS = {"during": "{{ object.data.hours }}"}


@pytest.mark.parametrize(("events", "days"), [("ADD", ["02"]), ("SYNC", ["02", "03"])])
@on_virtual_time
async def test_each_object_wakes_when_its_own_hours_open(events, days):
    text = rule(TELL_TIME, events=events, filter=OWN_HOURS)
    async with await world_at("2026-02-02T00:00Z", text) as world:
        world.server.create("b", hours="07:00-08:00")
        world.server.create("c", hours="09:00-10:00")
        await sleep_until("2026-02-04T00:00Z")
        assert minutes(world) == [f"02-{day}T{hour}:00" for day in days for hour in ("07", "09")]


@pytest.mark.parametrize("events", ["ADD", "SYNC"])
@pytest.mark.parametrize("hour", ["05", "09"])
@on_virtual_time
async def test_edited_hours_move_the_timer(events, hour):
    text = rule(TELL_TIME, events=events, filter=OWN_HOURS)
    async with await world_at("2026-02-02T00:00Z", text) as world:
        for hours in ("07:00-08:00", f"{hour}:00-{hour}:30"):
            world.server.change("a", {"data": {"hours": hours}})
            await asyncio.sleep(3600)
        await sleep_until("2026-02-03T00:00Z")
        assert minutes(world) == [f"02-02T{hour}:00"]


@on_virtual_time
async def test_hours_from_a_watched_lookup_move_the_timer_while_they_are_open():
    context = {"site": {"get": {"resource": "configmaps", "name": "site"}, "watch": True}}
    chosen = {"prefix": "a", "during": "{{ site.data.hours }}"}
    text = rule(TELL_TIME, events="SYNC", filter=chosen, context=context)
    async with await world_at("2026-02-02T00:00Z", text) as world:
        world.server.create("site", hours="07:00-12:00")
        await sleep_until("2026-02-02T08:00Z")
        world.server.change("site", {"data": {"hours": "05:00-12:00"}})
        await sleep_until("2026-02-04T00:00Z")
        assert minutes(world) == ["02-02T07:00", "02-03T05:00"]


@on_virtual_time
async def test_unreadable_hours_fail_one_object_until_they_are_mended():
    text = rule(TELL_TIME, events="SYNC", filter={"outside": "{{ object.data.hours }}"})
    async with await world_at("2026-02-02T00:00Z", text) as world:
        world.server.create("b", hours="weekdays")
        world.server.create("c", hours="00:00-07:00")
        await sleep_until("2026-02-02T12:00Z")
        world.server.change("b", {"data": {"hours": "00:00-19:00"}})
        await sleep_until("2026-02-03T00:00Z")
        assert minutes(world) == ["02-02T07:00", "02-02T19:00"]
        assert ["'weekdays' is not a day" in each for each in world.failures()] == [True]


@on_virtual_time
async def test_a_filter_that_fails_is_tried_again_when_the_object_s_hours_next_open():
    fails_on_monday = "time_now_utc() > '2026-02-03' || abs(object.data.hours)"
    text = rule(TELL_TIME, filter={**OWN_HOURS, "when": fails_on_monday})
    async with await world_at("2026-02-02T07:30Z", text) as world:
        world.server.create("b", hours="07:00-08:00")
        await sleep_until("2026-02-04T00:00Z")
        assert (minutes(world), len(world.failures())) == (["02-03T07:00"], 1)


@on_virtual_time
async def test_a_tick_fires_if_the_object_s_hours_open_within_its_deadline():
    text = scheduled({"cron": "0 3 * * *", "deadline": "1h"}, TELL_TIME, filter=OWN_HOURS)
    async with await world_at("2026-02-02T00:00Z", text) as world:
        for name, hours in {"b": "02:00-04:00", "c": "03:30-04:00", "d": "05:00-06:00"}.items():
            world.server.create(name, hours=hours)
        await sleep_until("2026-02-03T00:00Z")
        assert minutes(world) == ["02-02T03:00", "02-02T03:30"]


@on_virtual_time
async def test_an_age_from_the_object_sets_its_timer():
    text = rule(TELL_TIME, filter={"olderThan": "{{ object.data.ttl }}"})
    async with await world_at("2026-02-02T00:00Z", text) as world:
        await sleep_until("2026-02-03T00:00Z")
        world.server.change("a", {"data": {"ttl": "1w"}})
        await sleep_until("2026-02-12T00:00Z")
        world.server.create("b", ttl="soon")
        await asyncio.sleep(1)
        assert minutes(world) == ["02-09T00:00"]
        assert ["is not a duration" in each for each in world.failures()] == [True]


@pytest.mark.parametrize("reads", range(4))
@on_virtual_time
async def test_a_tick_that_comes_while_the_object_is_looked_at_is_not_missed(reads):
    """A real clock moves between two readings. Here the tick comes after so many of them."""
    world = await world_at("2026-02-02T02:00Z", scheduled("0 3 * * *"))
    readings = None

    def now():
        is_past = readings is not None and next(readings) >= reads
        return CLOCK.now() + timedelta(seconds=is_past)

    world._settings = replace(world._settings, clock=Clock(monotonic, now))
    async with world:
        await sleep_until("2026-02-02T02:59:59.5Z")
        readings = count()
        world.server.change("a", {"data": {"any": "change"}})  # Or a timer that rings early.
        await asyncio.sleep(3600)
        assert minutes(world) == ["02-02T03:00"]


@on_virtual_time
async def test_a_tick_is_not_missed_while_the_last_one_waits_for_a_retry():
    text = scheduled("0 3 * * *", STAMP, retry={"delay": "7h", "maxDelay": "7h"})
    async with await world_at("2026-02-02T02:00Z", text) as world:
        world.server.fault = refusing("PATCH")
        await sleep_until("2026-02-03T02:59Z")
        world.server.fault = refusing()
        await sleep_until("2026-02-04T02:00Z")
        assert world.server.objects["a"]["data"] == {"stamp": "yes"}


@pytest.mark.parametrize("then", ["edit", "regain"])
@on_virtual_time
async def test_a_failing_tick_is_retried_until_the_next(then):
    text = scheduled("0 3 * * *", {"log": "begun"}, STAMP)
    async with await world_at("2026-02-02T02:00Z", text) as world:
        world.server.fault = refusing("PATCH")
        await sleep_until("2026-02-02T03:30Z")
        if then == "edit":
            world.edit(parse(scheduled("0 3 * * *", {"log": "begun"}, STAMP, {"log": "ended"})))
        else:
            await world.regain()
        world.server.fault = refusing()
        await sleep_until("2026-02-02T05:00Z")
        assert world.server.objects["a"]["data"] == {"stamp": "yes"}


@on_virtual_time
async def test_a_tick_that_passes_during_the_last_one_s_firing_still_fires():
    at = {"patch": {"data": {"at": "{{ tick }}"}}}
    other = rule({"log": "seen"}, name="other", events="DELETE")
    async with await world_at("2026-02-02T02:00:30Z", other + scheduled("* * * * *", at)) as world:
        server = world.server
        await sleep_until("2026-02-02T02:00:59Z")
        answer = server.request

        async def answer_slowly(*arguments, **options):
            server.request = answer
            reply = await answer(*arguments, **options)
            await asyncio.sleep(61)
            return reply

        server.request = answer_slowly
        await sleep_until("2026-02-02T02:02:50Z")
        assert server.objects["a"]["data"] == {"at": "2026-02-02T02:02:00Z"}


@on_virtual_time
async def test_an_object_that_waits_for_the_limit_does_not_miss_the_next_tick():
    told = {"log": "{{ object.metadata.name }} {{ tick }}"}
    text = scheduled("0 3 * * *", told, limit={"count": 1, "per": "30h"})
    async with await world_at("2026-02-02T02:00Z", text) as world:
        world.server.create("b")
        await sleep_until("2026-02-03T10:00Z")
        assert world.logged("r") == ["a 2026-02-02T03:00:00Z", "b 2026-02-03T03:00:00Z"]
