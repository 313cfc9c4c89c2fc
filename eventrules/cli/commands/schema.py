"""`eventrules schema`: JSON Schemas for editors."""

import json
from typing import Annotated

import typer


def schema(
    tests: Annotated[bool, typer.Option("--tests", help="That of *.test.yaml files.")] = False,
) -> None:
    """Print the JSON Schema of rule files, for editors.

    Examples:

    \b
      eventrules schema > rule.schema.json
      eventrules schema --tests > test.schema.json
    """
    from eventrules.language.rules.schema import schema_for_editors
    from eventrules.offline.cases.schema import cases_schema
    from eventrules.planning.triggers import SYNTAX

    print(json.dumps(cases_schema() if tests else schema_for_editors(SYNTAX), indent=2))
