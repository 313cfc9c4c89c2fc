"""Test results as JUnit XML, which CI systems display."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from eventrules.language.text import printable
from eventrules.offline.cases.playback import CaseResult

_NOT_XML = re.compile("[\ufffe\uffff]")


def junit_xml(results: Sequence[CaseResult]) -> bytes:
    root = Element("testsuites", {"name": "eventrules"} | _counts(results))
    for file, group in groupby(results, lambda result: printable(result.case.position.file)):
        of_file = list(group)
        suite = SubElement(root, "testsuite", {"name": file} | _counts(of_file))
        for result in of_file:
            name, line = printable(result.case.name), str(result.case.position.line)
            case = SubElement(suite, "testcase", name=name, classname=file, file=file, line=line)
            if result.diff:
                failure = SubElement(case, "failure", message="not what the case expects")
                failure.text = "\n".join([*result.diff, *result.silences])
    indent(root)
    text = _NOT_XML.sub("\ufffd", tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _counts(results: Sequence[CaseResult]) -> dict[str, str]:
    failures = sum(bool(result.diff) for result in results)
    return {"tests": str(len(results)), "failures": str(failures), "errors": "0"}
