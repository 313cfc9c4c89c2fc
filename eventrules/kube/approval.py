"""The `approval` subresource, by which a certificate signing request is approved or denied."""

from collections.abc import Iterator
from typing import Any

from eventrules.kube.diff import value_at
from eventrules.kube.json import as_list, as_map
from eventrules.kube.objects import Object, Resource
from eventrules.language.trees import Fault

APPROVAL = "approval"
CERTIFICATES_GROUP = "certificates.k8s.io"
CONDITIONS = ("status", "conditions")
_DECISIONS = ("Approved", "Denied")


def is_signing_request(resource: Resource) -> bool:
    return (resource.group, resource.plural) == (CERTIFICATES_GROUP, "certificatesigningrequests")


def decisions_in(tree: Object) -> dict[str, Any]:
    """The `status` of each condition that approves or denies."""
    conditions = map(as_map, as_list(value_at(tree, CONDITIONS)))
    return {
        each["type"]: each.get("status") for each in conditions if each.get("type") in _DECISIONS
    }


def decision_faults(before: Object, after: Object) -> Iterator[Fault]:
    """What the server would refuse."""
    old, new = decisions_in(before), decisions_in(after)
    if old and new.keys() != old.keys():
        cause = f"the request is already {min(old).lower()}, and that is final"
        yield Fault(CONDITIONS, cause, "have the filter ask for `!(object.status.conditions)`")
    elif len(new) > 1:
        yield Fault(CONDITIONS, "a request cannot be both Approved and Denied", "keep one of them")
    elif any(status != "True" for status in new.values()):
        cause = f"the status of the condition {min(new)} can only be True"
        yield Fault(CONDITIONS, cause, 'write `status: "True"`, with the quotes')
