"""How a kind of trigger tells the loader what may be written for it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from eventrules.language.rules.rule import Trigger
from eventrules.language.trees import Fault

# A subset of JSON Schema: type, description, properties, required, additionalProperties, items,
# minItems, minProperties, minLength, minimum, enum, anyOf, default and "format": "duration".
# In a trigger's body a placeholder may stand for any value, unless its shape has
# "x-literal": true; the parts of such a value may still hold placeholders.
# shapes.py describes a few more keywords.
JsonSchema = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class TriggerSyntax:
    name: str
    body: JsonSchema
    options: Mapping[str, JsonSchema] = field(default_factory=dict)  # Keys beside the action.
    takes_target: bool = True
    takes_owned: bool = False
    takes_variables: bool = False  # Its body has a FromEnv for each `{fromEnv: NAME}`.
    # Finds what a shape cannot express. Called only on a trigger that fits its shapes.
    check: Callable[[Trigger], Iterable[Fault]] | None = None
