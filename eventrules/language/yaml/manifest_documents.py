"""Reads the documents in a file of manifests, and lets pass what kubectl lets pass."""

from collections.abc import Callable, Iterator, Sequence

from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.source_text import SourceText, show_key
from eventrules.language.yaml.reader import Document, build_documents

Warn = Callable[[Problem], None]


def manifest_documents(source: SourceText, *, dump: bool = False) -> list[Document]:
    """Of a key that is given twice, the last one counts. Raises InvalidInput."""
    documents, errors = build_documents(source, dump=dump, last_key_wins=True)
    errors += [problem for document in documents for problem in _run_together(document)]
    if errors:
        raise InvalidInput(errors[: MAX_PROBLEMS + 1])
    return documents


def repeated_keys(documents: Sequence[Document]) -> list[Problem]:
    return [
        Problem(
            Position(document.source.name, repeat.line),
            f"the key `{show_key(repeat.key)}` is given twice, and the last one counts",
            "keep one of them",
            "warning",
        )
        for document in documents
        for repeat in document.repeats
    ]


def report(warnings: Sequence[Problem], warn: Warn) -> None:
    """Those of one file, in its order. A chart may have one in each of its objects."""
    for warning in sorted(warnings, key=lambda each: each.position.line)[:MAX_PROBLEMS]:
        warn(warning)
    if (more := len(warnings) - MAX_PROBLEMS) > 0:
        cause = f"it has {more} more like those above"
        warn(Problem(Position(warnings[0].position.file), cause, severity="warning"))


def _run_together(document: Document) -> Iterator[Problem]:
    """Here the last key would win over a whole object."""
    by_map: dict[tuple[int, int], dict[str, int]] = {}
    for repeat in document.repeats:
        by_map.setdefault((repeat.depth, repeat.map_line), {}).setdefault(repeat.key, repeat.line)
    for (depth, _), lines in by_map.items():
        fix = "put a line with --- between them" if depth == 1 else "start the second with a dash"
        if "kind" in lines and "metadata" in lines:
            cause = "`kind` and `metadata` are given twice, so two objects run together"
            yield document.source.problem(lines["kind"], 0, cause, fix)
        elif depth == 1 and "items" in lines:
            cause = "`items` is given twice, so two lists run together"
            yield document.source.problem(lines["items"], 0, cause, fix)
