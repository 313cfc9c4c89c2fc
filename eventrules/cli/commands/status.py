"""`eventrules status`: how a running engine's rules are doing."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from eventrules.cli.options import DEFAULT_LEASE, Context, KubeconfigFile, LeaseName, LeaseNamespace
from eventrules.cli.output.terminal import Console, wants_colour


def status(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RULES]...", help="Rule files or folders to compare with."),
    ] = None,
    output: Annotated[
        Literal["text", "json"], typer.Option("--output", "-o", help="json: one object.")
    ] = "text",
    lease: LeaseName = DEFAULT_LEASE,
    namespace: LeaseNamespace = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Show how the rules of a running engine are doing.

    It only reads the Lease of an engine that runs with --leader-elect. It exits with 1 if nobody
    leads, or if a rule is failing, is waiting or differs from RULES.

    Examples:

    \b
      eventrules status -n eventrules
      eventrules status rules/ -n eventrules -o json
    """
    from shutil import get_terminal_size

    import anyio

    from eventrules.analysis import loading
    from eventrules.cli.output.status import (
        Overview,
        json_without_state,
        overview_json,
        overview_of,
        overview_text,
    )
    from eventrules.cli.remote.lease import NoStatus, open_lease
    from eventrules.service.lease_state import paused_rules

    digests = {rule.name: rule.digest for rule in loading.load(paths)} if paths else None

    async def read() -> Overview:
        async with open_lease(lease, namespace, kubeconfig, context) as engine:
            latest, state = await engine.leaders_state(await engine.read())
        return overview_of(state, paused_rules(latest.annotations), digests)

    console = Console()
    try:
        overview = anyio.run(read)
    except NoStatus as error:
        if output == "json":
            console.out(json_without_state(error.leader))
        raise
    if output == "json":
        console.out(overview_json(overview))
    else:
        width = get_terminal_size().columns
        console.out(overview_text(overview, width, colour=wants_colour(sys.stdout)))
    raise typer.Exit(0 if overview.is_well else 1)
