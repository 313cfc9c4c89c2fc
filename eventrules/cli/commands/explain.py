"""`eventrules explain`: why each rule does or does not fire for one object."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.cli.options import Context, KubeconfigFile, Now, RulePaths, SavedFiles, object_named
from eventrules.cli.output.terminal import Console, wants_colour
from eventrules.errors import EventrulesError, UsageError

if TYPE_CHECKING:
    from eventrules.kube.objects import Ref
    from eventrules.language.rules.rule import Rule
    from eventrules.offline.explanation import Explanation


def explain(
    paths: RulePaths,
    wanted: Annotated[
        str,
        typer.Option("--object", metavar="RESOURCE/NAME", help="The object, as kubectl names it."),
    ],
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="The object's namespace. Default: the context's; with --from, any.",
        ),
    ] = None,
    saved: SavedFiles = None,
    now: Now = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Show why each rule does or does not fire for one object. It only reads.

    Examples:

    \b
      eventrules explain rules/ --object pod/livy-session-7 -n livy
      eventrules explain rules/ --object deploy/web --from manifests.yaml
    """
    from eventrules.analysis import loading
    from eventrules.cli.output.explanations import describe_explanation
    from eventrules.language.selectors import is_dns_label
    from eventrules.language.text import printable

    resource, name = object_named(wanted)
    if namespace is not None and not is_dns_label(namespace):
        raise UsageError(f"{namespace!r} is no namespace name")
    if saved and (kubeconfig or context):
        raise UsageError("--from uses no cluster: leave out --kubeconfig and --context")
    rules = loading.load(paths)
    now = now or datetime.now(UTC)
    if saved:
        ref, explanations = _explain_saved(rules, saved, resource, namespace, name, now)
        place = ", ".join("standard input" if file == "-" else file for file in saved)
    else:
        from eventrules.cli.remote.access import ask
        from eventrules.cli.remote.explain import explain_live
        from eventrules.cluster.auth.credentials import load_credentials

        credentials = load_credentials(kubeconfig, context)
        ref, explanations = ask(
            credentials, lambda api: explain_live(api, rules, resource, namespace, name, now)
        )
        place = f"{credentials.context} ({credentials.server})"
    blocks = [describe_explanation(one, colour=wants_colour(sys.stdout)) for one in explanations]
    Console().out("\n\n".join([printable(f"{ref} in {place}"), *blocks]))


def _explain_saved(
    rules: Sequence["Rule"],
    files: Sequence[str],
    resource: str,
    namespace: str | None,
    name: str,
    now: datetime,
) -> tuple["Ref", list["Explanation"]]:
    from difflib import get_close_matches

    from eventrules.cli.saved_files import load_saved
    from eventrules.language.text import printable
    from eventrules.offline.explanation import explain_rule
    from eventrules.planning.queries import GetObject

    saved = load_saved(files, rules, [namespace] if namespace else [])
    candidates = saved.of(saved.catalog.resolve(resource))
    named = [each for each in candidates if each.metadata.get("name") == name]
    found = [each for each in named if not namespace or each.ref.namespace in ("", namespace)]
    namespaces = printable(", ".join(sorted({each.ref.namespace for each in named})))
    if not found:
        elsewhere = f" in {namespace}; there is one in {namespaces}" if named else ""
        names = {each.ref.name for each in candidates}
        if not named and (close := get_close_matches(name, names, n=1)):
            elsewhere = printable(f"; did you mean {resource}/{close[0]}?")
        raise EventrulesError(f"the files hold no {resource}/{name}{elsewhere}")
    if len(found) > 1:
        raise UsageError(f"{resource}/{name} is in {namespaces}: choose one with -n")
    ref = found[0].ref
    about = GetObject(found[0].resource, ref.namespace, name)
    return ref, [one for rule in rules for one in explain_rule(rule, about, saved.facts, now)]
