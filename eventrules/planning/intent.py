"""What a firing would do, leaving the clock out of it, in a form that can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from eventrules.errors import EventrulesError
from eventrules.language.expressions.expression import truthy
from eventrules.language.text import digest
from eventrules.language.values import UnusableValue, check_size
from eventrules.planning.objects import looks_like_object, uid_of
from eventrules.planning.scope import Scope
from eventrules.planning.steps import Step, StepKey, steps_of

_FAILS = "fails"  # The firing itself says why.


class Intent(NamedTuple):
    """Of a whole firing, for `debounce`."""

    at: datetime  # The time that its templates saw. Intents compare only if this is the same.
    steps: str  # A digest of all of them.


@dataclass(slots=True)
class BlindSteps:
    """The gist of each step whose effect no object shows, such as a message."""

    at: datetime  # As for an Intent.
    gists: dict[StepKey, str]

    def note(self, step: Step, scope: Scope) -> None:
        """The step is planned anew, perhaps on newer lookups. Raises Missing."""
        if gist := _gist(step, scope, scope.at(self.at).with_item(scope.item)):
            self.gists[step.key] = gist
        else:
            self.gists.pop(step.key, None)

    def has_news_for(self, earlier: "BlindSteps") -> bool:
        return not self.gists.items() <= earlier.gists.items()


def intent_of(scope: Scope, label: str | None, at: datetime) -> Intent:
    """Raises Missing."""
    return Intent(at, digest([label, [[*key, gist] for key, gist, _ in _gists(scope, at)]]))


def blind_steps_of(scope: Scope, at: datetime) -> BlindSteps:
    """Raises Missing."""
    return BlindSteps(at, {key: gist for key, gist, is_blind in _gists(scope, at) if is_blind})


def _gist(step: Step, now: Scope, then: Scope) -> str | None:
    """None for a step that is skipped. The real time decides that, but fills no template."""
    trigger = step.trigger
    try:
        if not all(truthy(now.evaluate(when)) for when in trigger.when):
            return None
        target = now.evaluate(trigger.target) if trigger.target else now.subject.watched.object
        if target is None:
            return None
        values = [then.evaluate(expression) for expression in trigger.body.expressions]
        check_size(values)
        return digest([uid_of(target) if looks_like_object(target) else None, values])
    except (EventrulesError, UnusableValue, RecursionError):
        return _FAILS


def _gists(now: Scope, at: datetime) -> Iterator[tuple[StepKey, str, bool]]:
    then = now.at(at)
    for index, trigger in enumerate(now.rule.triggers):
        try:
            items = now.items(trigger.for_each) if trigger.for_each else {}
            steps = list(steps_of(index, trigger, now))
        except (EventrulesError, RecursionError):
            yield (index, ""), _FAILS, True
            continue
        for step in steps:
            item = items[step.item.key] if step.item else None
            if gist := _gist(step, now.with_item(item), then.with_item(item)):
                yield step.key, gist, step.is_blind
