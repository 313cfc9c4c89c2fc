"""Loads rules as every command does, with the errors that only the layers above the reader see."""

from collections.abc import Sequence
from pathlib import Path

from eventrules.analysis import deliveries, removals, replies
from eventrules.analysis.admission.review import admission_faults
from eventrules.analysis.conflicts import conflicts
from eventrules.analysis.guesses import resolve_offline
from eventrules.analysis.resources import nameless_logs
from eventrules.language.problems import InvalidInput, Problem
from eventrules.language.rules.loader import read_rules
from eventrules.language.rules.params import Params
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.planning.triggers import SYNTAX


def load(paths: Sequence[Path], given: Params | None = None) -> list[Rule]:
    rules, problems = read(paths, given)
    if problems:
        raise InvalidInput(problems)
    return rules


def read(paths: Sequence[Path], given: Params | None = None) -> tuple[list[Rule], list[Problem]]:
    """The rules that are valid, and the problems with the rest. `given` replaces defaults."""
    rules, problems = read_rules(paths, SYNTAX, review, given)
    return rules, [*problems, *conflicts(rules), *deliveries.path_conflicts(rules)]


def review(rule: Rule) -> list[Fault]:
    if rule.watch.at_creation:
        return admission_faults(rule, resolve_offline([rule]))
    return (
        nameless_logs(rule)
        or deliveries.errors(rule)
        or replies.errors(rule)
        or removals.errors(rule)
    )
