"""`eventrules test`: runs the cases beside rule files."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from eventrules.cli.output.terminal import DIFF_STYLES, Console, styled, wants_colour
from eventrules.errors import UsageError

if TYPE_CHECKING:
    from eventrules.offline.cases.playback import CaseResult


def test(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Test files, their rule files, or folders."),
    ],
    junit: Annotated[
        Path | None,
        typer.Option(dir_okay=False, metavar="FILE", help="Also write the results as JUnit XML."),
    ] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Also list the cases that pass.")
    ] = False,
) -> None:
    """Test rules offline.

    The cases are in NAME.test.yaml, beside the rules in NAME.yaml.

    Examples:

    \b
      eventrules test rules/
      eventrules test staging.yaml --junit results.xml
    """
    from eventrules.offline.cases.files import load_cases
    from eventrules.offline.cases.playback import play

    if junit and junit.suffix.lower() in (".yaml", ".yml"):
        raise UsageError(f"--junit would write XML over {junit}: give it a name like results.xml")
    console, colour = Console(), wants_colour(sys.stdout)
    results = [play(case) for case in load_cases(paths)]
    for result in results:
        if result.diff or verbose:
            console.out(_describe(result, colour))
    failed = sum(bool(result.diff) for result in results)
    console.out(styled(f"{len(results) - failed} passed, {failed} failed", "bold", colour))
    if junit:
        _write_junit(junit, results)
    raise typer.Exit(1 if failed else 0)


def _describe(result: "CaseResult", colour: bool) -> str:
    from eventrules.language.text import printable

    title = printable(f"{result.case.position}: {result.case.name}")
    if not result.diff:
        return f"{styled('ok', 'green', colour)}   {title}"
    lines = [f"{styled('FAIL', 'red', colour)} {title} (- expected, + actual)"]
    lines += [styled(f"  {line}", DIFF_STYLES[line[0]], colour) for line in result.diff]
    lines += [f"  {silence}" for silence in result.silences]
    return "\n".join(lines) + "\n"


def _write_junit(file: Path, results: list["CaseResult"]) -> None:
    from eventrules.cli.output.junit import junit_xml

    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(junit_xml(results))
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from None
