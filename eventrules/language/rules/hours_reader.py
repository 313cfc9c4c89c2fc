"""Reads a filter's `during` and `outside`, and refuses windows that a comma may have split.

YAML reads `[Mon-Fri, 07:00-19:00 Europe/Berlin]` as two windows, which are open at 03:00.
Each fix gives both readings, and first the one that leaves the windows as they are.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import takewhile
from typing import Any

from eventrules.language.errors import LanguageError
from eventrules.language.expressions.placeholders import has_placeholder
from eventrules.language.expressions.templates import Template
from eventrules.language.rules.literals import literals_of
from eventrules.language.rules.rule import ComputedWindows, Lookup
from eventrules.language.rules.schema import MAX_WINDOWS
from eventrules.language.rules.scopes import VisibleNames
from eventrules.language.schema.nodes import Node, is_whole
from eventrules.language.time.window_syntax import (
    EXAMPLE,
    LONGEST_TEXT,
    parse_windows,
    zone_choice,
)
from eventrules.language.time.windows import DAY, Hours, Window
from eventrules.language.time.zones import UTC_ZONE, is_utc
from eventrules.language.values import type_name

_KEYS = ("during", "outside")
_WEEKEND = {5, 6}


def read_hours(
    node: Node, scope: VisibleNames, context: Mapping[str, Lookup | Template]
) -> tuple[Hours | None, tuple[ComputedWindows, ...]]:
    """Those of the keys that are written out, and the keys that have a placeholder."""
    computed = {key for key in _KEYS if any(map(has_placeholder, node[key].texts()))}
    during, outside = (
        () if key in computed else node[key].parse(partial(_parse_list, key)) or () for key in _KEYS
    )
    try:
        check_count(len(during) + len(outside))
    except LanguageError as error:
        node["during" if during else "outside"].fail(error.cause, error.fix)
        return None, ()
    beside = len(during) + len(outside)
    read = (_read_computed(node[key], scope, context, beside) for key in sorted(computed))
    return Hours(during, outside) if during or outside else None, tuple(filter(None, read))


def windows_from(key: str, entries: Sequence[Any]) -> tuple[Window, ...]:
    """Reads what a key's entries gave: each is a text, or a list of texts."""
    texts: list[str] = []
    size = 0
    for text in _flattened(entries):
        if not isinstance(text, str):
            raise LanguageError(f"a window must be text, not {type_name(text)}", EXAMPLE)
        texts.append(text)
        if (size := size + (len(text) or 1)) > LONGEST_TEXT:
            raise LanguageError(f"the windows have over {LONGEST_TEXT:,} characters", EXAMPLE)
    return _parse_given(key, tuple(texts))


def check_count(windows: int) -> None:
    if windows > MAX_WINDOWS:
        cause = f"the rule has {windows:,} windows, over the limit of {MAX_WINDOWS}"
        raise LanguageError(cause, "join some, or split the rule")


def _read_computed(
    node: Node, scope: VisibleNames, context: Mapping[str, Lookup | Template], beside: int
) -> ComputedWindows | None:
    if not is_whole(node.value) or (template := scope.template(node)) is None:
        return None
    key, spelled = str(node.path[-1]), list[Window]()
    for entries in literals_of(template, context):
        try:
            windows = windows_from(key, entries)
            check_count(beside + len(windows))
        except LanguageError as error:
            node.fail(f"filter.{key}: {error.cause}", error.fix)
            return None
        spelled += windows
    return ComputedWindows(key, template, tuple(dict.fromkeys(spelled)))


def _flattened(entries: Sequence[Any]) -> Iterator[Any]:
    for entry in entries:
        if entry == []:
            raise LanguageError("the list of windows is empty", EXAMPLE)
        yield from entry if isinstance(entry, list) else [entry]


@lru_cache(maxsize=256)  # Objects mostly share a few texts.
def _parse_given(key: str, texts: tuple[str, ...]) -> tuple[Window, ...]:
    windows = _parse_list(key, texts)
    check_count(len(windows))
    return windows


def _parse_list(key: str, texts: Sequence[str]) -> tuple[Window, ...]:
    windows: list[Window] = []
    for index, text in enumerate(texts):
        for window in parse_windows(text):
            if windows and not (key == "outside" and _is_time_off(windows[-1], window)):
                doubt = _shared_days(windows, window) or _shared_zone(windows[-1], window)
                if doubt:
                    raise LanguageError(*doubt, (index,))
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
