"""Loads rules from files, finding every problem in one pass."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from eventrules.language.files import position_of, search_rule_files
from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.rules.rule_reader import read_rule
from eventrules.language.rules.trigger_reader import TriggerReader
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.text import printable
from eventrules.language.trees import Fault
from eventrules.language.yaml.reader import Document, limited_source, read_file, salvage_documents

_ARGO_KINDS = ("EventSource", "Sensor", "Gateway")
_A_RULE = "a rule is a map with `name`, `watch` and `triggers`"
# YAML allows such a line nowhere else, not even inside quotes.
_DOCUMENT_START = re.compile(r"^(?=---\s)", re.MULTILINE)


# Finds further errors in a rule that is well formed.
RuleReview = Callable[[Rule], Iterable[Fault]]


def load_rules(
    paths: Sequence[Path], triggers: Mapping[str, TriggerSyntax], review: RuleReview | None = None
) -> list[Rule]:
    return _all_or_nothing(*read_rules(paths, triggers, review))


def parse_rules(text: str | bytes, name: str, triggers: Mapping[str, TriggerSyntax]) -> list[Rule]:
    loader = _Loader(triggers)
    loader.add(text.encode(errors="surrogatepass") if isinstance(text, str) else text, name)
    return _all_or_nothing(*loader.finish(Position(name)))


def read_rules(
    paths: Sequence[Path], triggers: Mapping[str, TriggerSyntax], review: RuleReview | None = None
) -> tuple[list[Rule], list[Problem]]:
    """The rules that are valid, and the problems with the rest."""
    loader = _Loader(triggers, review)
    files, loader.problems = search_rule_files(paths)
    for file in files:
        try:
            loader.add(read_file(file), str(file))
        except InvalidInput as error:
            loader.problems += error.problems
    return loader.finish(position_of(paths))


def find_dry_runs(data: bytes, file: str) -> frozenset[str]:
    """The names in sound YAML documents that say `dryRun: true`, be they valid rules or not."""
    names = set()
    for document in _sound_documents(data, file, containing="dryRun"):
        match document.value:
            case {"name": str(name), "dryRun": True}:
                names.add(name)
    return frozenset(names)


def _sound_documents(data: bytes, file: str, containing: str) -> Iterator[Document]:
    """Each is parsed by itself, because the parser stops at the first syntax error."""
    try:
        text = limited_source(data, file, excerpts=False).text
    except InvalidInput:
        return
    for part in (part for part in _DOCUMENT_START.split(text) if containing in part):
        documents, _ = salvage_documents(part.encode(errors="surrogatepass"), file)
        yield from (document for document in documents if document.sound)


def _all_or_nothing(rules: list[Rule], problems: list[Problem]) -> list[Rule]:
    if problems:
        raise InvalidInput(problems)
    return rules


class _Loader:
    def __init__(
        self, triggers: Mapping[str, TriggerSyntax], review: RuleReview | None = None
    ) -> None:
        self._review = review
        self.problems: list[Problem] = []
        self._rules: list[Rule] = []
        self._reader = TriggerReader(triggers)
        self._names: dict[str, Position] = {}

    def add(self, data: bytes, name: str) -> None:
        documents, problems = salvage_documents(data, name)
        misread_lines = {problem.position.line for problem in problems}
        non_rules = [one for one in documents if one.sound and _is_no_rule(one.value)]
        for document in documents:
            if len(problems) > MAX_PROBLEMS:
                break
            if not _is_no_rule(document.value):
                found = self._add_rule(document)
                problems += [p for p in found if p.position.line not in misread_lines]
        if non_rules:
            problems.append(_non_rule_problem(non_rules))
        self.problems += _tidied(problems, name)

    def finish(self, where: Position) -> tuple[list[Rule], list[Problem]]:
        if not self._rules and not self.problems:
            self.problems.append(Problem(where, "there are no rules here", f"add one: {_A_RULE}"))
        return self._rules, self.problems

    def _add_rule(self, document: Document) -> list[Problem]:
        rule, faults = read_rule(document, self._reader)
        if self._review and document.sound and not faults:
            faults += self._review(rule)
        problems = [document.problem(path, printable(a), printable(b)) for path, a, b in faults]
        if rule.name in self._names:
            cause = f"the name `{rule.name}` is already used at {self._names[rule.name]}"
            problems.append(document.problem(("name",), cause, "give each rule its own name"))
        elif rule.name:
            self._names[rule.name] = document.position("name")
        if not problems and document.sound:
            self._rules.append(rule)
        return problems


def _tidied(problems: list[Problem], name: str) -> list[Problem]:
    """In the file's order, each once, and no more than anyone would read."""
    problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.position.line)
    if len(problems) <= MAX_PROBLEMS:
        return problems
    more = Problem(Position(name), "too many errors to show them all", "fix those above first")
    return [*problems[:MAX_PROBLEMS], more]


def _is_no_rule(value: Any) -> bool:
    """Whether this is something other than a rule, so that its keys are not worth listing."""
    if not isinstance(value, dict):
        return True
    return bool(value.keys() & {"apiVersion", "kind"}) and not value.keys() & {"watch", "triggers"}


def _non_rule_problem(non_rules: list[Document]) -> Problem:
    for document in non_rules:
        if _holds_argo(document.value):
            command = f"eventrules import argo {shlex.quote(document.source.name)}"
            cause = "this is an Argo Events manifest, not a rule"
            return Problem(document.position(), cause, f"convert it: run `{command}`")
    value, position = non_rules[0].value, non_rules[0].position()
    if isinstance(value, dict):
        fix = f"{_A_RULE}, and no `apiVersion` or `kind`; to try rules on it, pass it with --from"
        return Problem(position, "this is a Kubernetes manifest, not a rule", fix)
    if isinstance(value, list):
        fix = "write each rule as a document of its own, with a line of --- between them"
        return Problem(position, "this is a list, not a rule", fix)
    return Problem(position, "this is a single value, not a rule", _A_RULE)


def _holds_argo(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_argo, value))
    if not isinstance(value, dict):
        return False
    in_argo = str(value.get("apiVersion") or "argoproj.io").startswith("argoproj.io")
    if in_argo and str(value.get("kind")).removesuffix("List") in _ARGO_KINDS:
        return True
    return _holds_argo(value.get("items"))
