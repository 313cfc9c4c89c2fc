"""The hours in which a rule matches one object, which may come from that object."""

from functools import lru_cache

from eventrules.language.errors import LanguageError
from eventrules.language.rules.hours_reader import check_count, windows_from
from eventrules.language.rules.rule import ComputedWindows, Filter
from eventrules.language.time.window_syntax import EXAMPLE
from eventrules.language.time.windows import Hours, Window
from eventrules.planning.actions import PlanError
from eventrules.planning.scope import Scope
from eventrules.planning.triggers.removals import optional_expressions

# Hours remember the weeks that they have worked out, so objects with the same windows share them.
_shared = lru_cache(maxsize=256)(Hours)


def hours_of(rule_filter: Filter, scope: Scope) -> Hours | None:
    """Of both keys together. None if the filter has neither, or a placeholder gives null."""
    written = rule_filter.hours
    if not rule_filter.computed_windows:
        return written
    lists = {"during": written.during, "outside": written.outside} if written else {}
    given = {each.key: _windows(each, scope) for each in rule_filter.computed_windows}
    if not all(given.values()):
        return None
    lists |= given
    try:
        check_count(sum(map(len, lists.values())))
    except LanguageError as error:
        raise PlanError(f"filter.{' and '.join(given)}: for this object, {error}") from None
    return _shared(**lists)


def hours_of_key(computed: ComputedWindows, scope: Scope) -> Hours | None:
    """As if the filter had only this key. None if a placeholder gives null."""
    windows = _windows(computed, scope)
    return _shared(**{computed.key: windows}) if windows else None


def _windows(computed: ComputedWindows, scope: Scope) -> tuple[Window, ...]:
    template = computed.entries
    values = {each: scope.evaluate(each) for each in template.expressions}
    nulls = {each for each, value in values.items() if value is None}
    if nulls and nulls.difference(optional_expressions(template)):
        return ()
    try:
        return windows_from(computed.key, template.render(values.get))
    except LanguageError as error:
        # The cause and the fix quote the text.
        is_secret = any(scope.show(each) != value for each, value in values.items())
        why = f"the Secret data cannot be read as windows; {EXAMPLE}" if is_secret else error
        raise PlanError(f"filter.{computed.key}: {why}") from None
