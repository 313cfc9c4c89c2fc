"""`eventrules history` and `eventrules undo`: what the rules did, and taking it back."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.cli.options import Context, KubeconfigFile, checked_namespaces, object_named
from eventrules.cli.output.terminal import Console
from eventrules.errors import EventrulesError

if TYPE_CHECKING:
    from eventrules.cli.action_log import LoggedAction


def _moment(text: str) -> datetime:
    from eventrules.language.time.formats import parse_duration, parse_timestamp

    try:
        if text[:4].isdecimal() and text[4:5] == "-":
            return parse_timestamp(text)
        return datetime.now(UTC) - timedelta(seconds=parse_duration(text))
    except EventrulesError as error:
        raise typer.BadParameter(str(error)) from None


LogFiles = Annotated[
    list[str] | None,
    typer.Argument(metavar="[LOG]...", help="The engine's JSON logs. Default: standard input."),
]
OnlyObject = Annotated[
    str | None,
    typer.Option("--object", metavar="RESOURCE/NAME", help="Only actions on this object."),
]
OnlyNamespaces = Annotated[
    list[str] | None,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAME",
        callback=checked_namespaces,
        help="Only actions on objects in this namespace. Repeatable.",
    ),
]
Since = Annotated[
    datetime | None,
    typer.Option(
        parser=_moment, metavar="WHEN", help="Only actions since then: 2h, or 2030-01-31T09:00:00Z."
    ),
]


def history(
    logs: LogFiles = None,
    rule: Annotated[str | None, typer.Option(metavar="NAME", help="Only this rule's.")] = None,
    wanted: OnlyObject = None,
    namespaces: OnlyNamespaces = None,
    since: Since = None,
) -> None:
    """Show what the rules did. It reads the engine's JSON log, and needs no cluster.

    Examples:

    \b
      eventrules history engine.log --rule off-hours --since 12h
      kubectl logs -n eventrules POD | eventrules history --object deploy/web -n shop
    """
    from eventrules.cli.output.history import print_history

    console = Console()
    print_history(console, _read(console, logs, rule, wanted, namespaces, since))


def undo(
    rule: Annotated[str, typer.Option(metavar="NAME", help="The rule whose patches to undo.")],
    logs: LogFiles = None,
    apply: Annotated[
        bool, typer.Option("--apply", help="Do it. Without this, nothing is written.")
    ] = False,
    wanted: OnlyObject = None,
    namespaces: OnlyNamespaces = None,
    since: Since = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Put back what a rule's patches changed. It reads the engine's JSON log.

    A field is restored only if it still holds what the rule wrote. Pause the rule first. The
    status is 1 if something cannot be undone.

    Examples:

    \b
      eventrules undo engine.log --rule off-hours
      eventrules undo engine.log --rule off-hours --since 12h --apply
    """
    from eventrules.cli.output.history import UndoPrinter
    from eventrules.cli.remote.access import ask, choose_cluster
    from eventrules.cli.remote.undo import undo_all
    from eventrules.cluster.api import ApiServer
    from eventrules.planning.actions import Outcome

    console = Console()
    actions = _read(console, logs, rule, wanted, namespaces, since)
    done = [each for each in actions if each.outcome is Outcome.DONE]
    if not done:
        raise EventrulesError(
            "there is nothing to undo: each of these actions was a dry run, failed or did nothing"
        )
    credentials = choose_cluster(kubeconfig, context)
    printer = UndoPrinter(console, rule, apply=apply)
    printer.warn_of_new_patches(done)

    async def work(api: ApiServer) -> None:
        async for undone in undo_all(api, done, apply=apply):
            printer.add(undone)

    try:
        ask(credentials, work)
    finally:
        printer.print_left()
    printer.print_summary()
    raise typer.Exit(1 if printer.has_left_something else 0)


def _read(
    console: Console,
    logs: list[str] | None,
    rule: str | None,
    wanted: str | None,
    namespaces: list[str] | None,
    since: datetime | None,
) -> list["LoggedAction"]:
    from eventrules.cli.action_log import ActionFilter, LogReader

    named = None if wanted is None else object_named(wanted)
    reader = LogReader(ActionFilter(rule, named, namespaces or (), since), console.show_status)
    try:
        for file in dict.fromkeys(logs or ["-"]):
            reader.read(file)
    finally:
        console.clear_status()
    for warning in reader.warnings():
        console.err(str(warning))
    return reader.actions()
