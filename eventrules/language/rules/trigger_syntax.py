"""How a kind of trigger tells the loader what may be written for it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from eventrules.language.rules.rule import Trigger
from eventrules.language.schema.dialect import JsonSchema
from eventrules.language.trees import Fault


@dataclass(frozen=True, slots=True)
class TriggerSyntax:
    name: str
    body: JsonSchema
    options: Mapping[str, JsonSchema] = field(default_factory=dict)  # Keys beside the action.
    takes_target: bool = True
    takes_owned: bool = False
    takes_variables: bool = False  # Its body has a FromEnv for each `{fromEnv: NAME}`.
    # Finds what a schema cannot express. Called only on a trigger that fits its schemas.
    check: Callable[[Trigger], Iterable[Fault]] | None = None
