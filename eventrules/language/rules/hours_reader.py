"""Reads a filter's `during` and `outside`, and refuses windows that a comma may have split.

YAML reads `[Mon-Fri, 07:00-19:00 Europe/Berlin]` as two windows, which are open at 03:00.
Each fix gives both readings, and first the one that leaves the windows as they are.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from eventrules.language.rules.schema import MAX_WINDOWS
from eventrules.language.schema.nodes import Node
from eventrules.language.time.window_syntax import parse_windows, zone_choice
from eventrules.language.time.windows import DAY, Hours, Window
from eventrules.language.time.zones import UTC_ZONE, is_utc

_WEEKEND = {5, 6}


def read_hours(node: Node) -> Hours | None:
    during, outside = _read_windows(node["during"]), _read_windows(node["outside"])
    if (count := len(during) + len(outside)) > MAX_WINDOWS:
        cause = f"the rule has {count:,} windows, over the limit of {MAX_WINDOWS}"
        node["during" if during else "outside"].fail(cause, "join some, or split the rule")
        return None
    return Hours(during, outside) if during or outside else None


def _read_windows(node: Node) -> tuple[Window, ...]:
    windows: list[Window] = []
    for entry in node.entries():
        for window in entry.parse(parse_windows) or ():
            if windows and not (node.path[-1] == "outside" and _is_time_off(windows[-1], window)):
                doubt = _shared_days(windows, window) or _shared_zone(windows[-1], window)
                if doubt:
                    entry.fail(*doubt)
                    return ()
            windows.append(window)
    return tuple(windows)


def _is_time_off(*pair: Window) -> bool:
    """`outside: [Sat-Sun, 22:00-06:00]` means what it says: not at weekends, and not at night."""
    return (
        all(is_utc(each.zone) for each in pair)
        and any(each.days and each.days <= _WEEKEND for each in pair)
        and any(not each.days and each.times and each.times[1] > DAY for each in pair)
    )


def _shared_days(earlier: Sequence[Window], window: Window) -> tuple[str, str] | None:
    """The cause and the fix, if the two may be meant to go together. A zone ends a window."""
    last = earlier[-1]
    if last.zone:
        return None
    apart = f"write `{last.text} {UTC_ZONE}` in place of `{last.text}`"
    if not last.times and (window.times or not is_utc(window.zone)):
        days = [*takewhile(lambda each: not each.times and not each.zone, reversed(earlier))]
        named = ", ".join(each.text for each in reversed(days))
        hours = f"only {window.times_text}" if window.times else "all day"
        return (
            f"`{last.text}` is a window of its own, for all day in UTC",
            f"to keep {named} all day in UTC, {apart}; for one window, which covers {named}"
            f' {hours} in {window.zone or UTC_ZONE}, write "{named}, {window.text}" in quotes',
        )
    if not last.days and not window.times and not window.zone:
        return (
            f"`{last.text}` is a window of its own, for every day",
            f"to keep it on every day, and {window.text} all day, {apart}; for one window, with"
            f' those times only on {window.text}, write "{window.text} {last.text}"',
        )
    if last.days and not window.days:
        same = re.split(r"[,: ]+(?=[0-9]|noon|midnight)", last.text, flags=re.IGNORECASE)[0]
        return (
            f"`{window.text}` has no days, and does not take those of the window before it",
            f"to keep it on every day, write `Mon-Sun {window.text}`;"
            f" to have it only on {same}, write `{same} {window.text}`",
        )
    return None


def _shared_zone(*pair: Window) -> tuple[str, str] | None:
    for window, other in (pair, pair[::-1]):
        if not window.zone and other.zone and not is_utc(other.zone):
            cause = f"`{window.text}` is in UTC, but the window beside it is in {other.zone}"
            return cause, zone_choice(window, other.zone)
    return None
