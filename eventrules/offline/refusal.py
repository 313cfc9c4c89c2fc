"""Fails a preview of a write that the API server would refuse. In doubt, it only says so."""

from eventrules.kube.json import as_map
from eventrules.kube.objects import Object, is_pod
from eventrules.kube.validation.fields import MAYBE_NEWER
from eventrules.kube.validation.writes import value_faults, write_faults
from eventrules.language.trees import Fault
from eventrules.planning.actions import APPLY_PATCH, Action, ApiWrite, PlanError
from eventrules.planning.firing import Planned


def foresee_refusal(planned: Planned, *, at_creation: bool = False) -> str:
    """Raises for a sure refusal. Returns what may be one, or an empty text."""
    sure, possible = faults = _faults_of(planned.action, at_creation)
    if not possible:
        return ""
    details = "; ".join(f"{fault.cause} ({fault.fix})" for fault in (sure or possible)[:3])
    details = details.replace("the server would refuse ", "")  # It is said once, below.
    if planned.shown is not planned.action and _faults_of(planned.shown, at_creation) != faults:
        details = "the details are withheld, since they may quote Secret data"
    if sure:
        raise PlanError(f"the server would refuse this: {details}")
    return f"the server may refuse this: {details}"


def _faults_of(action: Action, at_creation: bool) -> tuple[list[Fault], list[Fault]]:
    """The sure ones, and all."""
    if not isinstance(action.effect, ApiWrite) or action.after is None:
        return [], []
    change = action.effect.resource, action.before, action.after
    # At creation no field is fixed yet, and the rule's conditions have seen to the relations.
    sure = possible = value_faults(*change) if at_creation else write_faults(*change)
    if possible and _is_uncertain(action.effect, action.before):
        sure = write_faults(*change, part=action.effect.body)
    return [fault for fault in sure if fault.fix != MAYBE_NEWER], possible


def _is_uncertain(write: ApiWrite, before: Object | None) -> bool:
    """Whether the server may validate another object than the preview shows."""
    is_apply = write.content_type == APPLY_PATCH
    if before is None:
        # An apply may be part of an object that a preview lacks. Admission adds much to a pod.
        return is_apply or is_pod(write.resource)
    # Without `managedFields`, nothing shows which fields the apply would remove as its own.
    return is_apply and "managedFields" not in as_map(before.get("metadata"))
