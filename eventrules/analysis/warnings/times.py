"""Hours and schedules under which a rule never fires, or not when its author meant."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo

from eventrules.analysis.guesses import Resolved
from eventrules.language.rules.rule import Rule, Schedule
from eventrules.language.time.window_syntax import mistyped_working_day, zone_choice
from eventrules.language.time.windows import Hours, Window
from eventrules.language.time.zones import is_utc, unreversed
from eventrules.language.trees import Fault, KeyPath

# Any day would do. A fixed one gives the same answer each time.
_START = datetime(2026, 1, 1, tzinfo=UTC)
# By then each date has fallen on each day of the week.
_END = _START + timedelta(days=28 * 366)
# Over a year of several windows a day, since a tick may meet them only in summer time.
_MOST_OPENINGS = 1500


def faults(rule: Rule, _: Resolved) -> Iterator[Fault]:
    hours, schedule = rule.filter.hours, rule.watch.any_schedule
    lists = {"during": hours.during, "outside": hours.outside} if hours else {}
    lists |= {each.key: each.spelled for each in rule.filter.computed_windows}
    windows = [(("filter", key), each) for key in lists for each in lists[key]]
    yield from _zones(windows, schedule)
    for path, window in windows:
        if slip := mistyped_working_day(window):
            yield Fault(path, *slip)
    if schedule:
        yield from _steps(schedule)
    if hours is None:
        return
    if not hours.are_open(_START) and hours.next_opening(_START) is None:
        covered = "all of `during`" if hours.during else "the whole week"
        cause = f"`outside` covers {covered}, so the rule never fires"
        yield Fault(("filter", "outside"), cause, "shorten or remove a window of `outside`")
    elif schedule and not _ever_meet(schedule, hours):
        cause = "no tick comes within the filter's hours, so the rule never fires"
        fix = "move the ticks or the hours; each is in UTC unless it names a time zone"
        yield Fault(("watch", "schedule"), cause, fix)


def _zones(windows: Sequence[tuple[KeyPath, Window]], schedule: Schedule | None) -> Iterator[Fault]:
    zones: list[tuple[KeyPath, tzinfo | None]] = [(path, each.zone) for path, each in windows]
    if schedule:
        zones.append((("watch", "schedule", "timeZone"), schedule.zone))
    for path, zone in zones:
        if usual := unreversed(str(zone)):
            cause = f"{zone} is {usual}, because IANA reverses the sign in such names"
            yield Fault(path, cause, f"name a place, such as Europe/Berlin, or write {usual}")
    if other := next((zone for _, zone in zones if not is_utc(zone)), None):
        for path, window in windows:
            if not window.zone:
                cause = f"`{window.text}` is in UTC, and does not take {other} from elsewhere"
                yield Fault(path, cause, zone_choice(window, other))


def _steps(schedule: Schedule) -> Iterator[Fault]:
    for field, step, values in schedule.cron.uneven_steps():
        listed = ",".join(map(str, values))
        cause = f"`*/{step}` in the {field} means {listed}, so the ticks are not evenly spaced"
        fix = f"for a fixed period, use @every; to keep these ticks, write {listed}"
        yield Fault(("watch", "schedule"), cause, fix)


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
