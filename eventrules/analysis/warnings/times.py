"""Hours and schedules under which a rule never fires, or not when its author meant."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from eventrules.analysis.guesses import Resolved
from eventrules.language.rules.rule import Rule, Schedule
from eventrules.language.trees import Fault
from eventrules.language.windows import Hours

# Any day would do. A fixed one gives the same answer each time.
_START = datetime(2026, 1, 1, tzinfo=UTC)
# By then each date has fallen on each day of the week.
_END = _START + timedelta(days=28 * 366)
# Over a year of several windows a day, since a tick may meet them only in summer time.
_MOST_OPENINGS = 1500


def faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    hours, schedule = rule.filter.hours, rule.watch.schedule
    if hours is None:
        return
    yield from _split_windows(hours)
    if not hours.are_open(_START) and hours.next_opening(_START) is None:
        covered = "all of `during`" if hours.during else "the whole week"
        cause = f"`outside` covers {covered}, so the rule never fires"
        yield Fault(("filter", "outside"), cause, "shorten or remove a window of `outside`")
    elif schedule and not _ever_meet(schedule, hours):
        cause = "no tick comes within the filter's hours, so the rule never fires"
        fix = "move the ticks or the hours; each is in UTC unless it names a time zone"
        yield Fault(("watch", "schedule"), cause, fix)


def _split_windows(hours: Hours) -> Iterator[Fault]:
    """YAML reads `[Mon,Wed 07:00-19:00 Europe/Berlin]` as two windows."""
    for key, windows in (("during", hours.during), ("outside", hours.outside)):
        for index, (first, second) in enumerate(pairwise(windows)):
            if re.fullmatch(r"[a-z,-]+, [a-z]\S* .+", f"{first.text}, {second.text}", re.I):
                cause = f"`{first.text}` is a window of its own, for all day in UTC"
                fix = f'write "{first.text},{second.text}" in quotes, or else `{first.text} UTC`'
                yield Fault(("filter", key, index), cause, fix)


def _ever_meet(schedule: Schedule, hours: Hours) -> bool:
    """A tick still fires if the hours open within its deadline."""
    moment = _START
    for _ in range(_MOST_OPENINGS):
        tick = schedule.ticks(moment).next
        if hours.are_open(tick):
            return True
        opening = hours.next_opening(tick)
        if opening is None or schedule.open_tick(opening):
            return opening is not None
        if (moment := opening) > _END:
            break
    return False
