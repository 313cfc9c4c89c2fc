"""`eventrules recipes`: the shipped recipes, and a `use` of one to paste."""

import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer

from eventrules.cli.output.terminal import is_terminal

_DEFAULTS = "params: # These are the defaults. Keep only those that you change."


def recipes(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A recipe.", show_default=False)
    ] = None,
) -> None:
    """List the ready-made rules, or describe one.

    With a name, it prints a rule file: the recipe's description, and a `use` with its parameters.

    Examples:

    \b
      eventrules recipes
      eventrules recipes off-hours > hours.yaml
    """
    from eventrules.language.rules.recipes import find_recipe, recipe_files

    if name is None:
        _print_list({name: _summary(file) for name, file in recipe_files().items()})
    else:
        file = find_recipe(name)
        header, parameters = _head(file)
        print(f"{header}\nuse: {file.stem}\n{_DEFAULTS}\n{parameters}")


def _print_list(summaries: dict[str, str]) -> None:
    width = shutil.get_terminal_size().columns if is_terminal(sys.stdout) else sys.maxsize
    indent = max(map(len, summaries)) + 2
    for name, summary in summaries.items():
        first, rest = name.ljust(indent), " " * indent
        print(
            textwrap.fill(
                summary, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
            )
        )


def _summary(file: Path) -> str:
    """The header's first sentence."""
    header, _ = _head(file)
    prose = " ".join(line.removeprefix("#").strip() for line in header.splitlines())
    return re.split(r"(?<=\.) ", prose)[0]


def _head(file: Path) -> tuple[str, str]:
    """The header and the lines of the parameters. They stay text, since parsing drops comments."""
    first_document = file.read_text("utf-8").partition("\n---\n")[0]
    header, _, parameters = first_document.partition("\nparams:\n")
    return header, parameters
