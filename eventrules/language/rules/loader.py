"""Loads rules from files, finding every problem in one pass."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from eventrules.language.expressions.folding import PARAMS
from eventrules.language.files import is_regular_file, position_of, search_rule_files
from eventrules.language.problems import MAX_PROBLEMS, InvalidInput, Position, Problem
from eventrules.language.rules.expansion import Expansion, PlainDocument
from eventrules.language.rules.filling import fill
from eventrules.language.rules.params import Params
from eventrules.language.rules.rule import Rule
from eventrules.language.rules.rule_reader import read_rule
from eventrules.language.rules.trigger_reader import TriggerReader
from eventrules.language.rules.trigger_syntax import TriggerSyntax
from eventrules.language.trees import Fault
from eventrules.language.yaml.reader import Document, limited_source, read_file, salvage_documents

_ARGO_KINDS = ("EventSource", "Sensor", "Gateway")
_A_RULE = "a rule is a map with `name`, `watch` and `triggers`"
# YAML allows such a line nowhere else, not even inside quotes.
_DOCUMENT_START = re.compile(r"^(?=---\s)", re.MULTILINE)
_MENTIONS_OUTLINE_KEY = re.compile(rf"\b(dryRun|use|{PARAMS})\b")


# Finds further errors in a rule that is well formed.
RuleReview = Callable[[Rule], Iterable[Fault]]


class Outline(NamedTuple):
    """What a file says, be its rules valid or not."""

    dry_runs: frozenset[str]  # The names in sound YAML documents that have `dryRun: true`.
    used: tuple[Path, ...]


def parse_rules(text: str | bytes, name: str, triggers: Mapping[str, TriggerSyntax]) -> list[Rule]:
    loader = _Loader(triggers)
    loader.add(text.encode(errors="surrogatepass") if isinstance(text, str) else text, name)
    rules, problems = loader.finish(Position(name))
    if problems:
        raise InvalidInput(problems)
    return rules


def read_rules(
    paths: Sequence[Path],
    triggers: Mapping[str, TriggerSyntax],
    review: RuleReview | None = None,
    given: Params | None = None,
) -> tuple[list[Rule], list[Problem]]:
    """The rules that are valid, and the problems with the rest. `given` replaces defaults."""
    loader = _Loader(triggers, review)
    files, loader.problems = search_rule_files(paths)
    for file in files:
        try:
            loader.add(read_file(file), str(file), given)
        except InvalidInput as error:
            loader.problems += error.problems
    loader.refuse_used(files)
    return loader.finish(position_of(paths))


def read_outline(data: bytes, file: str) -> Outline:
    expansion, names = Expansion(data, file, _parse_for_outline), set()
    for plain in expansion.documents:
        match plain.document.value:
            case {"name": str(name), "dryRun": True}:
                names.add(name)
    return Outline(frozenset(names), tuple(expansion.used))


def _parse_for_outline(data: bytes, file: str) -> tuple[list[Document], list[Problem]]:
    """Each document is parsed by itself, because the parser stops at the first syntax error."""
    try:
        text = limited_source(data, file, excerpts=False).text
    except InvalidInput:
        return [], []
    return [
        replace(document, value=_outline_of(document.value))
        for part in filter(_MENTIONS_OUTLINE_KEY.search, _DOCUMENT_START.split(text))
        for document in salvage_documents(part.encode(errors="surrogatepass"), file)[0]
        if document.sound and isinstance(document.value, dict)
    ], []


def _outline_of(value: dict[str, Any]) -> dict[str, Any]:
    """Filling in the rest of a rule would only cost time."""
    return {key: value.get(key) for key in ("name", "dryRun")} if "name" in value else value


class _Loader:
    def __init__(
        self, triggers: Mapping[str, TriggerSyntax], review: RuleReview | None = None
    ) -> None:
        self._review = review
        self.problems: list[Problem] = []
        self._rules: list[Rule] = []
        self._reader = TriggerReader(triggers)
        self._names: dict[str, Position] = {}
        self._used: dict[Path, Position] = {}

    def add(self, data: bytes, name: str, given: Params | None = None) -> None:
        expansion = Expansion(data, name, salvage_documents, given)
        self._used |= expansion.used
        problems = expansion.problems
        misread_lines = {str(problem.position) for problem in problems}
        non_rules = []
        for plain in (each for each in expansion.documents if each.is_filled):
            if len(problems) > MAX_PROBLEMS:
                break
            if not _is_no_rule(plain.document.value):
                found = self._add_rule(plain)
                problems += [each for each in found if str(each.position) not in misread_lines]
            elif plain.document.sound:
                non_rules.append(plain.document)
        if non_rules:
            problems.append(_non_rule_problem(non_rules))
        self.problems += _tidied(problems, name)

    def refuse_used(self, files: Sequence[Path]) -> None:
        """A used file that is also loaded would act with its defaults, which is seldom meant."""
        loaded = {file.resolve(): file for file in files}
        for used, position in self._used.items():
            file = loaded.get(used.resolve()) if is_regular_file(used) else None
            if file and str(file) != position.file:
                cause = f"{file} is used here, and is also loaded as it stands"
                fix = "keep it outside the paths that you load; to run it twice, `use` it twice"
                self.problems.append(Problem(position, cause, fix))

    def finish(self, where: Position) -> tuple[list[Rule], list[Problem]]:
        if not self._rules and not self.problems:
            self.problems.append(Problem(where, "there are no rules here", f"add one: {_A_RULE}"))
        return self._rules, list(dict.fromkeys(self.problems))

    def _add_rule(self, plain: PlainDocument) -> list[Problem]:
        document = plain.document
        rule, faults = read_rule(document, self._reader)
        rule = replace(rule, left_out=plain.left_out, use=plain.use)
        if self._review and document.sound and not faults:
            faults += self._review(rule)
        problems = document.problems(faults)
        if problems and not plain.has_params and PARAMS not in rule.context:
            problems = _with_params_explained(problems, document)
        if (earlier := self._names.get(rule.name)) and plain.use:
            cause = f"the rules of this `use` have names that are already used at {earlier}"
            fix = (
                "give it a `suffix` of its own; if it is for another cluster, load that file alone"
            )
            problems.append(document.problem(("name",), cause, fix))
        elif earlier:
            cause = f"the name `{rule.name}` is already used at {earlier}"
            problems.append(document.problem(("name",), cause, "give each rule its own name"))
        elif rule.name:
            self._names[rule.name] = document.position("name")
        if not problems and document.sound:
            self._rules.append(rule)
        return problems


def _with_params_explained(problems: list[Problem], document: Document) -> list[Problem]:
    """In a file with no parameters, the reader says only that `{{ params.x }}` is no namespace."""
    explained = {str(each.position): each for each in fill(document, {}).problems}
    return [explained.get(str(each.position), each) for each in problems]


def _tidied(problems: list[Problem], name: str) -> list[Problem]:
    """In the file's order, each once, and no more than anyone would read."""
    once: dict[object, Problem] = {}
    for each in problems:  # A bad value is one mistake, wherever it is used.
        once.setdefault(each.position if each.position.used_at else each, each)
    problems = sorted(once.values(), key=lambda each: (each.position.file, each.position.line))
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
