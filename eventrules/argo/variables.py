"""The environment variables that stand in for Argo's references to Secrets."""

import re

from eventrules.argo.fields import Field, Notes
from eventrules.argo.inventory import Origin
from eventrules.language.rules.variables import FromEnv


def from_env(origin: Origin, field: Field, stem: str, content: str, notes: Notes) -> FromEnv:
    # The prefix keeps a manifest from naming one of the engine's other variables.
    words = "_".join(filter(None, ("ARGO", origin.qualifier, stem)))
    variable = re.sub("[^A-Z0-9]", "_", words.upper())
    notes.add(field, "the rule reads this from the environment", f"set {variable} to {content}")
    return FromEnv(variable)
