"""Explanations as text."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

from eventrules.cli.output.reports import describe
from eventrules.cli.output.terminal import styled
from eventrules.kube.objects import Object, looks_like_object
from eventrules.language.text import printable
from eventrules.offline.explanation import Explanation, Finding

_MARKS = {True: ("yes", "green"), False: ("no", "red"), None: ("error", "red")}
_MARK_WIDTH = 6
_LONGEST_VALUE = 200


def describe_explanation(explanation: Explanation, *, colour: bool) -> str:
    event = f" on {explanation.event}" if explanation.event else ""
    heading = _one_line(f"{explanation.rule}{event} {explanation.verdict}")
    lines = [line for finding in explanation.findings for line in _finding(finding, colour)]
    lines += [_cut(printable(note)) for note in explanation.notes]
    lines += [describe(report, colour=colour) for report in explanation.reports]
    heading = styled(heading, "bold" if explanation.event else "dim", colour)
    return "\n".join([heading, *(textwrap.indent(line, "  ") for line in lines)])


def _finding(finding: Finding, colour: bool) -> Iterator[str]:
    word, style = _MARKS[finding.held]
    mark = styled(word.ljust(_MARK_WIDTH), style, colour)
    yield f"{mark}{finding.key}: {_one_line(finding.text)}"
    details = [f"{name} = {_value(value)}" for name, value in finding.saw.items()]
    for detail in filter(None, [*details, finding.error]):
        yield " " * (_MARK_WIDTH + 2) + printable(detail)


def _value(value: Any) -> str:
    """Whole objects go by name: the start of their JSON would say nothing."""
    if _is_object(value):
        return _named(value)
    if isinstance(value, list) and value and all(map(_is_object, value)):
        return _cut(f"a list of {len(value)}: {', '.join(map(_named, value))}")
    return _cut(json.dumps(value, ensure_ascii=False, sort_keys=True))


def _is_object(value: Any) -> bool:
    return looks_like_object(value) and "kind" in value and "name" in value["metadata"]


def _named(body: Object) -> str:
    return _cut(f"<{body['kind']} {body['metadata']['name']}>")


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _one_line(text: str) -> str:
    """An expression may be written over several."""
    return printable(" ".join(line.strip() for line in text.strip().split("\n")))
