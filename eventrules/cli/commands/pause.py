"""`eventrules pause` and `eventrules resume`: the brake on a running engine's rules."""

from pathlib import Path
from typing import Annotated

import typer

from eventrules.cli.options import DEFAULT_LEASE, Context, KubeconfigFile, LeaseName, LeaseNamespace
from eventrules.cli.output.terminal import Console
from eventrules.errors import UsageError

RuleNames = Annotated[
    list[str] | None,
    typer.Argument(metavar="[RULE]...", help="Names of rules, as `eventrules status` lists them."),
]


def pause(
    names: RuleNames = None,
    every: Annotated[bool, typer.Option("--all", help="Every rule that runs now.")] = False,
    lease: LeaseName = DEFAULT_LEASE,
    namespace: LeaseNamespace = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Stop rules of a running engine from acting.

    The pause is an annotation on the Lease, so it outlasts restarts and edits of the rule. UPDATE
    and DELETE events are lost meanwhile, and the log names each. The command returns once the
    leader has obeyed, and fails if it has not within 10 s.

    Examples:

    \b
      eventrules pause finished-pods -n eventrules
      eventrules pause --all -n eventrules
    """
    _change(_chosen(names, every), lease, namespace, kubeconfig, context, paused=True)


def resume(
    names: RuleNames = None,
    every: Annotated[bool, typer.Option("--all", help="Remove every pause.")] = False,
    lease: LeaseName = DEFAULT_LEASE,
    namespace: LeaseNamespace = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Let paused rules act again.

    ADD, SYNC and requests catch up. UPDATE and DELETE events that were unfinished or came during
    the pause are lost, as are ticks that have passed their deadline. The command returns once the
    leader has obeyed, and fails if it has not within 10 s.

    Examples:

    \b
      eventrules resume finished-pods -n eventrules
      eventrules resume --all -n eventrules
    """
    _change(_chosen(names, every), lease, namespace, kubeconfig, context, paused=False)


def _chosen(names: list[str] | None, every: bool) -> frozenset[str] | None:
    """None: all."""
    from eventrules.language.selectors import is_dns_label

    if names and every:
        raise UsageError("--all means every rule: leave out either that or the names")
    if not names and not every:
        raise UsageError("name a rule, or pass --all; `eventrules status` lists the rules")
    for name in names or ():
        if not is_dns_label(name):
            raise UsageError(
                f"{name!r} is no rule name: give the rule's `name`, as `eventrules status` lists it"
            )
    return frozenset(names) if names else None


def _change(
    names: frozenset[str] | None,
    lease: str,
    namespace: str | None,
    kubeconfig: Path | None,
    context: str | None,
    *,
    paused: bool,
) -> None:
    import anyio

    from eventrules.cli.remote.lease import open_lease
    from eventrules.cli.remote.pauses import Changed, PauseChange, how_to_stop, what_is_lost
    from eventrules.language.text import printable

    async def change() -> Changed:
        async with open_lease(lease, namespace, kubeconfig, context) as engine:
            return await PauseChange(engine, names, paused=paused).make()

    outcome = "paused" if paused else "resumed"
    changed, console = anyio.run(change), Console()
    lines = [f"{printable(name)} {outcome}" for name in sorted(changed.names)]
    console.out("\n".join(lines) or f"There is no rule to {'pause' if paused else 'resume'}.")
    for line in what_is_lost(changed, paused=paused):
        console.err(printable(line))
    if changed.still_acting:
        console.err(f"warning: {how_to_stop(changed.still_acting)}")
