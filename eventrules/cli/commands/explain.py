"""`eventrules explain`: why each rule does or does not fire for one object, request or tick."""

import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, TypeAlias

import typer

from eventrules.cli.options import (
    Context,
    KubeconfigFile,
    Now,
    RequestFile,
    RequestHeaders,
    RequestPath,
    RulePaths,
    SavedFiles,
    chosen_request,
    object_named,
)
from eventrules.cli.output.terminal import Console, wants_colour
from eventrules.errors import EventrulesError, UsageError

if TYPE_CHECKING:
    from eventrules.cluster.auth.credentials import Credentials
    from eventrules.kube.objects import Located, Ref
    from eventrules.language.rules.rule import Rule
    from eventrules.offline.explanation import Explanation

_ObjectSource: TypeAlias = "list[str] | Credentials"  # The files of --from, or a cluster.


def explain(
    paths: RulePaths,
    wanted: Annotated[
        str | None,
        typer.Option("--object", metavar="RESOURCE/NAME", help="The object, as kubectl names it."),
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace",
            "-n",
            metavar="NAME",
            help="The object's namespace. Default: the context's; with --from, any.",
        ),
    ] = None,
    body: RequestFile = None,
    headers: RequestHeaders = None,
    path: RequestPath = None,
    saved: SavedFiles = None,
    now: Now = None,
    kubeconfig: KubeconfigFile = None,
    context: Context = None,
) -> None:
    """Show why each rule does or does not fire. It only reads.

    Give an object or a request. With neither, it explains the schedules that have no object.

    Examples:

    \b
      eventrules explain rules/ --object pod/livy-session-7 -n livy
      eventrules explain rules/ --object deploy/web --from manifests.yaml
      eventrules explain rules/ --request push.json -H "X-GitHub-Event: push"
    """
    from eventrules.analysis import loading
    from eventrules.cli.output.explanations import describe_explanation
    from eventrules.cli.request_file import load_request
    from eventrules.language.selectors import is_dns_label
    from eventrules.language.text import printable

    named = None if wanted is None else object_named(wanted)
    given = chosen_request(body, headers, path, saved)
    if named and given:
        raise UsageError("a request has no object: leave out --object or --request")
    if namespace is not None and not is_dns_label(namespace):
        raise UsageError(f"{namespace!r} is no namespace name")
    if namespace and not (named or saved):
        raise UsageError("-n is for --object or --from: a rule with no object names its namespaces")
    if saved and (kubeconfig or context):
        raise UsageError("--from uses no cluster: leave out --kubeconfig and --context")
    rules = loading.load(paths)
    if not (named or given or any(r.watch.is_delivered and r.watch.any_schedule for r in rules)):
        raise UsageError("say what to explain: --object RESOURCE/NAME, or --request FILE")
    now = now or datetime.now(UTC)
    request = load_request(given, rules, now) if given else None
    source: _ObjectSource = saved or []
    if saved:
        place = ", ".join("standard input" if file == "-" else file for file in saved)
    else:
        from eventrules.cluster.auth.credentials import load_credentials

        source = load_credentials(kubeconfig, context)
        place = f"{source.context} ({source.server})"
    if named:
        ref, explanations = _explain_object(rules, source, named[0], namespace, named[1], now)
        heading = f"{ref} in {place}"
    else:
        explanations = _explain_delivery(rules, source, namespace, request, now)
        heading = f"{'The request' if request else 'The schedules'}, with lookups in {place}"
    blocks = [describe_explanation(one, colour=wants_colour(sys.stdout)) for one in explanations]
    Console().out("\n\n".join([printable(heading), *blocks]))


def _explain_delivery(
    rules: Sequence["Rule"],
    source: _ObjectSource,
    namespace: str | None,
    request: "Located | None",
    now: datetime,
) -> list["Explanation"]:
    if isinstance(source, list):
        from eventrules.cli.saved_files import load_saved
        from eventrules.offline.explanation import explain_delivery

        saved = load_saved(source, rules, [namespace] if namespace else [])
        return [explain_delivery(rule, request, saved.facts, now) for rule in rules]
    from eventrules.cli.remote.access import ask
    from eventrules.cli.remote.explain import explain_delivery_live

    return ask(source, lambda api: explain_delivery_live(api, rules, request, now))


def _explain_object(
    rules: Sequence["Rule"],
    source: _ObjectSource,
    resource: str,
    namespace: str | None,
    name: str,
    now: datetime,
) -> tuple["Ref", list["Explanation"]]:
    if isinstance(source, list):
        return _explain_saved(rules, source, resource, namespace, name, now)
    from eventrules.cli.remote.access import ask
    from eventrules.cli.remote.explain import explain_live

    return ask(source, lambda api: explain_live(api, rules, resource, namespace, name, now))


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
