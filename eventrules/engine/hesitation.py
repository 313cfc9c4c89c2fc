"""Two reasons not to fire on a match: nothing would differ, or things have not settled."""

from eventrules.engine.outcomes import Later
from eventrules.engine.task import ObjectTask
from eventrules.planning.events.debounce import Debounce
from eventrules.planning.events.versions import Due
from eventrules.planning.inspection import Inspection
from eventrules.planning.intent import BlindSteps, blind_steps_of, intent_of
from eventrules.planning.scope import Scope


async def if_nothing_differs(task: ObjectTask, scope: Scope) -> BlindSteps | None:
    """For a recheck. Returns the blind steps as they are now, unless the SYNC is to fire."""
    if (last := task.state.last_blind_steps) is None:
        return None
    steps = await task.lookups.complete(lambda: blind_steps_of(scope, last.at))
    inspection = Inspection(scope, last.at, task.state.has_applied)
    differs = steps.has_news_for(last) or await task.lookups.complete(inspection.finds_work)
    return None if differs else steps


async def obey_debounce(
    task: ObjectTask, due: Due, scope: Scope, label: str | None, seconds: float
) -> None:
    """Raises Later until what the rule would do has stayed the same for so long."""
    earlier, now = task.state.debounce(due.event), scope.now
    began = earlier.intent.at if earlier else now
    intent = await task.lookups.complete(lambda: intent_of(scope, label, began))
    debounce = earlier.after(intent, now) if earlier else Debounce(intent, now)
    task.state.waits(due, debounce)
    if (left := (debounce.ends(seconds) - now).total_seconds()) > 0:
        raise Later(left)
