"""What all kinds of event have: the data and the context that a Sensor reads."""

from dataclasses import dataclass
from typing import Any

from eventrules.argo.expressions.jmes import Value
from eventrules.argo.expressions.payload import PayloadPart
from eventrules.argo.fields import Field
from eventrules.argo.inventory import Origin


@dataclass(frozen=True, slots=True)
class Source:
    """One event of an EventSource."""

    origin: Origin
    data: PayloadPart
    context: PayloadPart
    log_line: str  # For a `log` trigger.
    inexact: dict[str, str]  # By expression, how it differs from Argo's value.


@dataclass(frozen=True, slots=True)
class DeliveredSource(Source):
    """An event that has no object: a request, or a tick."""

    watch: dict[str, Any]
    when: list[str]  # Argo sends the Sensor nothing unless these hold.
    values: dict[str, Value]  # For the rule's `context`.


def metadata_entry(event: Field) -> dict[str, PayloadPart]:
    """Argo leaves the key out where there is none."""
    metadata = event["metadata"]
    entries = {key: PayloadPart.constant(metadata[key].text()) for key in metadata.names()}
    return {"metadata": PayloadPart.of(entries)} if entries else {}


def context_constants(origin: Origin) -> dict[str, str]:
    return {
        "source": origin.publisher.name,
        "specversion": "1.0",
        "type": origin.kind,
        "datacontenttype": "application/json",
        "subject": origin.name,
    }


def event_context(origin: Origin, id_code: str, time_code: str) -> PayloadPart:
    computed = {"id": id_code, "time": time_code}
    return PayloadPart.of(
        {key: PayloadPart(Value(code, True, True), entries={}) for key, code in computed.items()}
        | {key: PayloadPart.constant(text) for key, text in context_constants(origin).items()}
    )
