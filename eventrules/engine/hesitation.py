"""A rule matches. It still does not fire if a lookup's change means nothing, or has not settled."""

from eventrules.engine.outcomes import Later
from eventrules.engine.task import ObjectTask
from eventrules.language.rules.rule import Event
from eventrules.planning.events.debounce import Debounce
from eventrules.planning.events.versions import Due
from eventrules.planning.firing import Progress
from eventrules.planning.intent import Inspection, intent_of
from eventrules.planning.scope import Scope


async def goes_ahead(task: ObjectTask, due: Due, scope: Scope, progress: Progress) -> bool:
    """If not, the event is dismissed. Raises Later."""
    state = task.state
    if due.is_recheck and (last := state.last_intent):
        intent = await task.lookups.complete(lambda: intent_of(scope, progress.label, last.at))
        has_news = intent.blind_steps not in ("", last.blind_steps)
        inspection = Inspection(scope, state.has_applied)
        if not (has_news or await task.lookups.complete(inspection.finds_work)):
            state.dismissed(due, task.clock.now())
            state.intends(intent)
            return False
    if (seconds := task.rule.debounce) and not (task.services.once or progress.has_begun):
        if state.is_gone and not due.event.is_change:  # It never settled.
            state.dismissed(due, task.clock.now())
            return False
        if not state.is_gone:
            await _let_settle(task, due, scope, progress.label, seconds)
    if due.event is Event.SYNC and task.matcher.follows:
        state.intends(await task.lookups.complete(lambda: intent_of(scope, None, scope.now)))
    return True


async def _let_settle(
    task: ObjectTask, due: Due, scope: Scope, label: str | None, seconds: float
) -> None:
    earlier, now = task.state.debounce(due.event), scope.now
    began = earlier.intent.at if earlier else now
    intent = await task.lookups.complete(lambda: intent_of(scope, label, began))
    debounce = earlier.after(intent, now) if earlier else Debounce(intent, now)
    task.state.waits(due, debounce)
    if (left := (debounce.ends(seconds) - now).total_seconds()) > 0:
        raise Later(left)
