"""Arguments that several commands take."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from eventrules.errors import EventrulesError, UsageError

DEFAULT_LEASE = "eventrules"


def chosen_lease(leader_elect: bool, name: str | None) -> str | None:
    if name is None:
        return DEFAULT_LEASE if leader_elect else None
    if not leader_elect:
        raise UsageError("--lease is for --leader-elect: add that, or leave it out")
    return checked_lease(name)


def checked_lease(name: str) -> str:
    from eventrules.language.selectors import is_dns_label

    if len(name) > 253 or not all(map(is_dns_label, name.split("."))):
        raise UsageError(
            f"--lease {name!r} is no name for a Lease: use lower-case letters, digits, '-' and '.'"
        )
    return name


def object_named(text: str) -> tuple[str, str]:
    """The resource and the name that `--object` gives."""
    from eventrules.kube.objects import is_path_segment

    resource, _, name = text.partition("/")
    if not resource or not is_path_segment(name) or not text.isprintable():
        raise UsageError("write --object as RESOURCE/NAME, like pod/web; give a namespace with -n")
    return resource, name


class RequestOptions(NamedTuple):
    """The request to preview, as the command line gives it."""

    file: str
    headers: list[str]
    path: str


def chosen_request(
    file: str | None, headers: list[str] | None, path: str | None, saved: list[str] | None
) -> RequestOptions | None:
    if file is None:
        if headers or path is not None:
            raise UsageError("--header and --path are for --request: add that, or leave them out")
        return None
    if file == "-" and "-" in (saved or ()):
        raise UsageError("--request and --from cannot both read standard input: give one a file")
    return RequestOptions(file, headers or [], path or "")


def _seconds(text: str) -> float:
    from eventrules.language.time.formats import parse_duration

    try:
        return parse_duration(text)
    except EventrulesError as error:
        raise typer.BadParameter(str(error)) from None


def _clock(text: str) -> datetime:
    from eventrules.language.time.formats import parse_clock

    try:
        return parse_clock(text)
    except EventrulesError as error:
        raise typer.BadParameter(str(error)) from None


def checked_namespaces(names: list[str] | None) -> list[str] | None:
    from eventrules.language.selectors import is_dns_label

    for name in names or ():
        if not is_dns_label(name):
            raise typer.BadParameter(f"{name!r} is no namespace name; for several, repeat -n")
    return names


RulePaths = Annotated[
    list[Path], typer.Argument(metavar="RULES...", help="Rule files, or folders of them.")
]
KubeconfigFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="As for kubectl. Default: KUBECONFIG, or ~/.kube/config."),
]
Context = Annotated[
    str | None, typer.Option(metavar="NAME", help="As for kubectl. Default: the current one.")
]
Namespaces = Annotated[
    list[str] | None,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAME",
        callback=checked_namespaces,
        help="Watch and write only in this namespace. Repeatable. It never widens a rule.",
    ),
]
LeaseName = Annotated[
    str, typer.Option("--lease", metavar="NAME", help="The engine's Lease, as given to `run`.")
]
LeaseNamespace = Annotated[
    str | None,
    typer.Option(
        "--namespace", "-n", metavar="NAME", help="The Lease's namespace. Default: the context's."
    ),
]
SavedFiles = Annotated[
    list[str] | None,
    typer.Option(
        "--from",
        metavar="FILE",
        help="Use saved manifests instead of a cluster. Repeatable; - is standard input.",
    ),
]
RequestFile = Annotated[
    str | None,
    typer.Option(
        "--request",
        metavar="FILE",
        help="Preview a webhook's request that has this body. - is standard input.",
    ),
]
RequestHeaders = Annotated[
    list[str] | None,
    typer.Option(
        "--header",
        "-H",
        metavar="'NAME: VALUE'",
        help="Of that request. Repeatable. Content-Type defaults to JSON.",
    ),
]
RequestPath = Annotated[
    str | None,
    typer.Option(
        "--path", metavar="PATH[?QUERY]", help="Of that request. Default: the rules' only path."
    ),
]
Now = Annotated[
    datetime | None,
    typer.Option(
        parser=_clock, metavar="TIME", help="Preview at this time, like 2030-01-31T09:00:00Z."
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        parser=_seconds, metavar="DURATION", help="With --once, give up after this. Default: 5m."
    ),
]
