"""`evict`: removes a pod through the Eviction API, so disruption budgets hold."""

from eventrules.kube.objects import Object, is_pod
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.planning.actions import Action, ApiWrite, PlanError
from eventrules.planning.triggers.interface import Call, Reach, TriggerKind
from eventrules.planning.triggers.removals import GRACE_PERIOD, plan_removal


def plan(call: Call) -> Action:
    target, ref = call.target, call.target.ref
    if not is_pod(target.resource):
        raise PlanError(f"only pods can be evicted, not {target.resource}: use delete")

    def write(options: Object) -> ApiWrite:
        # The server spends the budget before it checks a version, and a conflict gives none back.
        options["preconditions"].pop("resourceVersion", None)
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": ref.name, "namespace": ref.namespace},
            "deleteOptions": options,
        }
        return ApiWrite.tied("POST", target, body, subresource="eviction")

    return plan_removal(call, write)


KIND = TriggerKind(
    TriggerSyntax(
        "evict",
        {
            "type": "object",
            "x-literal": True,
            "description": "Evicts the target pod, if its disruption budget allows.",
            "additionalProperties": False,
            "properties": {"gracePeriodSeconds": GRACE_PERIOD},
        },
    ),
    plan,
    Reach.TARGET,
    verbs=("create",),
    subresource="eviction",
    removes=True,
)
