"""`delete`: deletes the target."""

from eventrules.kube.objects import Object
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.planning.actions import Action, ApiWrite, PlanError
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.removals import GRACE_PERIOD, plan_removal

_POLICIES = ["Background", "Foreground", "Orphan"]


def plan(call: Call) -> Action:
    def write(options: Object) -> ApiWrite:
        # The API's own default would orphan a Job's pods.
        body = {"propagationPolicy": "Background", **options}
        if body["propagationPolicy"] not in _POLICIES:
            raise PlanError(f"propagationPolicy must be one of {', '.join(_POLICIES)}")
        return ApiWrite.tied("DELETE", call.target, body, params={})

    return plan_removal(call, write)


KIND = TriggerKind(
    TriggerSyntax(
        "delete",
        {
            "type": "object",
            "x-literal": True,
            "description": "Deletes the target.",
            "additionalProperties": False,
            "properties": {
                "gracePeriodSeconds": GRACE_PERIOD,
                "propagationPolicy": {
                    "type": "string",
                    "enum": _POLICIES,
                    "default": "Background",
                    "description": "What becomes of the objects that it owns.",
                },
            },
        },
    ),
    plan,
    Reach.TARGET,
    verbs=("delete",),
    removes=True,
)
