"""`subresource: status`, beside `patch`, `jsonPatch` and `apply`."""

from collections.abc import Iterator

from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import Fault
from eventrules.planning.resources import Resource

SUBRESOURCE_OPTION = {
    "subresource": {
        "type": "string",
        "enum": ["status"],
        "x-also-field": True,
        "description": "Write the object's status, and nothing else.",
    }
}


def subresource_faults(resource: Resource, trigger: Trigger) -> Iterator[Fault]:
    name = trigger.subresource
    if name and name not in resource.subresources and not resource.is_guess:
        fix = f"remove `subresource`: if they have a {name}, it is a field like any other"
        yield Fault(("subresource",), f"{resource} have no {name} subresource", fix)
