"""`eventrules import argo`: rules from Argo Events manifests."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.language.problems import InvalidInput, Position, Problem

if TYPE_CHECKING:
    from eventrules.language.yaml.reader import Document

_MAX_MEBIBYTES = 16  # Room for a whole cluster's Sensors, as kubectl prints them.

import_app = typer.Typer(
    help="Translate another tool's configuration into rules.",
    epilog="Example: eventrules import argo source.yaml sensor.yaml > rules.yaml",
    no_args_is_help=True,
    rich_markup_mode=None,
)


def _checked_namespace(name: str | None) -> str | None:
    from eventrules.language.selectors import is_dns_label

    if name is not None and not is_dns_label(name):
        raise typer.BadParameter(f"{name!r} is no namespace name")
    return name


@import_app.command()
def argo(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[FILE]...",
            help="Manifests, or folders of them. Default, or -: standard input.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            callback=_checked_namespace,
            help="Where the manifests that name no namespace are applied.",
        ),
    ] = None,
) -> None:
    """Print rules for Argo Events' EventSources, Sensors and Gateways.

    It translates resource, webhook, github, gitlab and calendar events.
    Differences in behaviour go to standard error. What has no translation is named there and
    left out, and the exit status is then 1.

    \b
    Examples:
      eventrules import argo event-source.yaml sensor.yaml > rules.yaml
      eventrules import argo -n argo-events manifests/ > rules.yaml
      kubectl get eventsources,sensors -A -o yaml | eventrules import argo > rules.yaml
    """
    from eventrules.argo.importer import import_rules
    from eventrules.language.text import counted

    result = import_rules(_read(paths or [Path("-")]), namespace or "")
    sys.stdout.buffer.write(result.text.encode())
    sys.stdout.flush()
    for problem in result.problems:
        print(problem, file=sys.stderr)
    left_out = f"; {len(result.errors)} left out" if result.errors else ""
    print(f"{counted(len(result.rules), 'rule')} imported{left_out}", file=sys.stderr)
    raise typer.Exit(1 if result.errors else 0)


def _read(paths: list[Path]) -> "list[Document]":
    from eventrules.cli.saved_files import STANDARD_INPUT, print_warning, standard_input
    from eventrules.language.files import search_files
    from eventrules.language.source_text import SourceText
    from eventrules.language.yaml.manifests import manifest_documents, repeated_keys, report
    from eventrules.language.yaml.reader import read_file

    limit = _MAX_MEBIBYTES * 1024 * 1024
    files, problems = search_files([path for path in paths if str(path) != "-"], lambda _: True)
    contents: list[tuple[str, bytes]] = []
    for file in files:
        try:
            contents.append((str(file), read_file(file, limit + 1)))
        except InvalidInput as error:
            problems += error.problems
    if Path("-") in paths:
        fix = "name the files, or pipe in what `kubectl get eventsources,sensors -o yaml` prints"
        contents.append((STANDARD_INPUT, standard_input(fix).read(limit + 1)))
    documents = []
    for name, data in contents:
        if len(data) > limit:
            cause = f"it is larger than the limit of {_MAX_MEBIBYTES} MiB"
            problems.append(Problem(Position(name), cause, "import one namespace at a time"))
            continue
        try:
            found = manifest_documents(SourceText(data, name, excerpts=False))
        except InvalidInput as error:
            problems += error.problems
        else:
            documents += found
            report(repeated_keys(found), print_warning)
    if problems:
        raise InvalidInput(problems)
    return documents
