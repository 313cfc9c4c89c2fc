"""Plans each action a second time without Secret data, which gives what may be shown of it."""

from dataclasses import replace

from eventrules.errors import EventrulesError
from eventrules.kube.objects import Located, Object
from eventrules.planning.actions import Action
from eventrules.planning.queries import Missing
from eventrules.planning.redaction import REDACTED, decoy, is_secret
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind


class RedactedPlans:
    """For one firing: its targets as they would be, had no Secret data been there or got there."""

    def __init__(self) -> None:
        self._objects: dict[str, Object] = {}

    def copy(self) -> "RedactedPlans":
        other = RedactedPlans()
        other._objects = dict(self._objects)
        return other

    def holds_secrets(self, target: Located) -> bool:
        """Whether an earlier action has put Secret data there."""
        return target.uid in self._objects

    def of(self, real: Located) -> Located:
        if real.uid in self._objects:
            return Located(real.resource, self._objects[real.uid])
        return Located(real.resource, decoy(real.object)) if is_secret(real.resource) else real

    def shown(self, action: Action, kind: TriggerKind, call: Call) -> Action:
        """`action` itself where no Secret is involved."""
        if not (call.scope.holds_secrets or self._objects or is_secret(call.target.resource)):
            return action
        target, watched = self.of(call.target), self.of(call.watched)
        try:
            return kind.plan(
                replace(call, evaluate=call.scope.show, target=target, watched=watched)
            )
        except (EventrulesError, Missing):
            return _opaque(action, kind)

    def note(self, target: Located, action: Action, shown: Action) -> None:
        """What an action copies into its target must stay hidden when a later one shows that."""
        if action.after is None or action.target != target.ref:
            return
        if shown.after == action.after:
            self._objects.pop(target.uid, None)
        else:
            identity = {key: target.metadata.get(key) for key in ("name", "namespace", "uid")}
            self._objects[target.uid] = shown.after or {"metadata": identity}


def _opaque(action: Action, kind: TriggerKind) -> Action:
    """For an action that cannot be planned without its Secret data."""
    target = action.target
    if kind.reach is Reach.MANIFEST:
        target = target._replace(namespace=REDACTED if target.namespace else "", name=REDACTED)
    return Action(target, None)
