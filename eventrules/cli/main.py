"""The entry point. Commands import what is slow to load only when they run."""

import sys
from typing import Annotated

import typer

from eventrules import __version__
from eventrules.cli.commands.admission import admission
from eventrules.cli.commands.check import check
from eventrules.cli.commands.explain import explain
from eventrules.cli.commands.history import history, undo
from eventrules.cli.commands.import_argo import import_app
from eventrules.cli.commands.pause import pause, resume
from eventrules.cli.commands.rbac import rbac
from eventrules.cli.commands.recipes import recipes
from eventrules.cli.commands.render import render
from eventrules.cli.commands.run import run
from eventrules.cli.commands.sandbox import sandbox
from eventrules.cli.commands.schema import schema
from eventrules.cli.commands.status import status
from eventrules.cli.commands.test import test
from eventrules.cli.output.terminal import write_any_text
from eventrules.errors import EventrulesError
from eventrules.language.problems import InvalidInput

app = typer.Typer(
    name="eventrules",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"eventrules {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Watch a Kubernetes cluster and act on the objects that match your rules.

    Examples:

    \b
      eventrules recipes
      eventrules check rules/
      eventrules run rules/ --from pods.yaml
      eventrules run rules/ --dry-run --once
    """


for command in (
    *(run, check, explain, test, status, pause, resume, history, undo),
    *(recipes, render, rbac, admission, schema, sandbox),
):
    app.command()(command)
app.add_typer(import_app, name="import")


def main() -> None:
    write_any_text()
    try:
        app(prog_name="eventrules")
    except EventrulesError as error:
        # Problems with files come with their own place and severity.
        print(error if isinstance(error, InvalidInput) else f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
