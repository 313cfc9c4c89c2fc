"""What a rule or a lookup needs a watch to show."""

from dataclasses import dataclass

from eventrules.language.selectors import FieldSelector, LabelSelector
from eventrules.planning.resources import Resource

# Any other field is answered with a 400 by some server, so we filter on it ourselves.
_SELECTABLE = {
    "pods": {"spec.nodeName", "spec.schedulerName", "spec.serviceAccountName", "status.phase"},
    "secrets": {"type"},
    "events": {"reason", "type", "involvedObject.kind"},
}


@dataclass(frozen=True, slots=True)
class Coverage:
    """A watch that shows more will do too."""

    resource: Resource
    namespace: str = ""  # Empty: all.
    labels: LabelSelector = LabelSelector()  # noqa: RUF009
    fields: FieldSelector = FieldSelector()  # noqa: RUF009


def selectable(resource: Resource, fields: FieldSelector) -> FieldSelector:
    """The requirements that every API server can apply."""
    paths = {"metadata.name", *_SELECTABLE.get(str(resource), ())}
    return FieldSelector(tuple(need for need in fields.requirements if need.path in paths))
