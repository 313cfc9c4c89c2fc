"""From documents to named, validated rules, and what there is to say about them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from eventrules.analysis import deliveries, removals
from eventrules.argo.conditions import dependencies_of
from eventrules.argo.fields import Field, Untranslatable
from eventrules.argo.inventory import Inventory, Manifest
from eventrules.argo.sensors import Draft, drafts, triggers_of
from eventrules.errors import UsageError
from eventrules.language.problems import InvalidInput, Problem
from eventrules.language.rules.loader import parse_rules
from eventrules.language.text import digest, printable
from eventrules.language.yaml.reader import Document
from eventrules.language.yaml.writer import dump_yaml
from eventrules.planning.triggers import SYNTAX

_MAX_NAME = 63
_HASH_LENGTH = 6
_KEY_ORDER = (
    *("name", "description", "dryRun", "allowNamespaces", "watch", "filter", "label"),
    *("context", "triggers", "retry", "limit"),
)


@dataclass(slots=True)
class Import:
    rules: list[str] = field(default_factory=list)  # Each is one YAML document.
    problems: list[Problem] = field(default_factory=list)  # An error means: left out.

    @property
    def text(self) -> str:
        return "---\n".join(self.rules)

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @contextmanager
    def leaving_out(self, what: str) -> Iterator[None]:
        try:
            yield
        except Untranslatable as error:
            cause = f"{error.problem.cause} (left out: {printable(what)})"
            self.problems.append(replace(error.problem, cause=cause))


@dataclass(frozen=True, slots=True)
class _Candidate:
    draft: Draft
    sensor: Manifest
    trigger: Field
    words: tuple[str, ...]  # What its name is made of.


def import_rules(documents: Iterable[Document], default_namespace: str = "") -> Import:
    try:
        inventory = Inventory(documents, default_namespace)
    except Untranslatable as error:
        raise InvalidInput([error.problem]) from None
    if not inventory.manifests:
        raise UsageError("the input has no Argo Events Sensor, EventSource or Gateway")
    result, candidates = Import(), []
    for sensor in inventory.sensors():
        with result.leaving_out(f"the Sensor {sensor.name}"):
            inventory.require_one_version(sensor)
            candidates += _candidates(inventory, sensor, result)
    uses = Counter(_name(candidate.words) for candidate in candidates)
    for candidate in candidates:
        name = _name(candidate.words)
        if uses[name] > 1:
            identity = (candidate.sensor.namespace, *candidate.words)
            name = _name(candidate.words, digest(identity)[:_HASH_LENGTH])
        with result.leaving_out(f"the rule {name}"):
            _add_rule(candidate, name, result)
    _report_unused(inventory, result)
    result.problems = sorted(dict.fromkeys(result.problems), key=_reading_order)
    return result


def _candidates(inventory: Inventory, sensor: Manifest, result: Import) -> list[_Candidate]:
    found: list[_Candidate] = []
    triggers = triggers_of(sensor)
    names = [trigger["template"]["name"].required() for trigger in triggers]
    if len(set(names)) < len(names):
        sensor.spec["triggers"].refuse("Argo needs a name of its own for each", "rename them")
    for trigger, name in zip(triggers, names, strict=True):
        what, start = f"the trigger {name} of {sensor.name}", len(found)
        words = (sensor.name, name if len(triggers) > 1 else "")
        with result.leaving_out(what):
            dependencies = dependencies_of(sensor.spec, trigger["template"])
            for dependency in dependencies:
                cause = dependency["name"].text() if len(dependencies) > 1 else ""
                with result.leaving_out(f"{what} on {cause}" if cause else what):
                    found += [
                        _Candidate(draft, sensor, trigger, (*words, cause, draft.suffix))
                        for draft in drafts(inventory, sensor, trigger, dependency)
                    ]
        if len(found) > start + 1 and trigger["rateLimit"]:
            difference = "this trigger became several rules, and each has the whole limit"
            found[start].draft.notes.add(trigger["rateLimit"], difference, "divide it among them")
    _note_conflicts(found)
    return found


def _note_conflicts(candidates: list[_Candidate]) -> None:
    """Argo hands each trigger the event's copy of the object, where each rule looks for itself."""
    triggers = Counter(each.draft.dependency for each in candidates if not each.draft.suffix)
    for each in candidates:
        if each.draft.may_end_match and triggers[each.draft.dependency] > 1:
            each.draft.notes.add(
                each.trigger,
                "if this write ends the match, the rules of the other triggers may miss the object",
                "move the triggers into one rule, with this one last",
            )


def _name(words: tuple[str, ...], mark: str = "") -> str:
    name = "-".join(re.findall("[a-z0-9]+", " ".join(words).lower())) or "rule"
    if len(name) > _MAX_NAME:
        mark = mark or digest(words)[:_HASH_LENGTH]
    return f"{name[: _MAX_NAME - _HASH_LENGTH - 1].rstrip('-')}-{mark}" if mark else name


def _add_rule(candidate: _Candidate, name: str, result: Import) -> None:
    notes, trigger = candidate.draft.notes, candidate.trigger
    origin = f"Sensor {candidate.sensor.name}, trigger {trigger['template']['name'].text()}"
    keys = {"name": name, "description": f"Imported from Argo Events {origin}."}
    rule = candidate.draft.keys | keys
    if notes.may_widen and candidate.draft.deletes:
        rule["dryRun"] = True
        notes.add(
            trigger,
            f"the rule {name} could delete what Argo would not, so it has `dryRun: true`",
            "read what it reports, then remove that line",
        )
    try:
        [loaded] = parse_rules(_as_text(rule), name, SYNTAX)
    except InvalidInput as error:
        trigger.refuse(f"its rule would not load: {error.problems[0].cause}")
    if faults := deliveries.errors(loaded):
        trigger.refuse(f"its rule would not load: {faults[0].cause}")
    if unbounded := removals.errors(loaded):
        rule["dryRun"] = True
        rule["triggers"] = [{"when": "`true`", **each} for each in candidate.draft.keys["triggers"]]
        notes.add(
            trigger,
            f"the rule {name} has `dryRun: true`: {unbounded[0].cause}",
            "add a `filter` unless you mean all of them, then remove that line",
        )
    result.rules.append(_as_text(rule))
    result.problems += notes.problems


def _as_text(rule: dict[str, Any]) -> str:
    return dump_yaml({key: rule[key] for key in _KEY_ORDER if key in rule})


def _report_unused(inventory: Inventory, result: Import) -> None:
    fix = "give the Sensor's file as well"
    if not inventory.sensors():
        cause = "the input has no Sensor, so nothing says what to do with these events"
        result.problems.append(inventory.manifests[0].root["kind"].problem("error", cause, fix))
    elif not result.errors:  # Otherwise its Sensor may be one that was left out.
        for source in inventory.unused_sources():
            cause = f"no Sensor in the input uses {source.name}, so it gives no rule"
            result.problems.append(source.root["kind"].problem("warning", cause, fix))


def _reading_order(problem: Problem) -> tuple[bool, str, int]:
    """Errors come last, where a terminal leaves them in view."""
    return problem.severity == "error", problem.position.file, problem.position.line
