"""Loads rules as every command does, with the errors that only the layers above the reader see."""

from collections.abc import Sequence
from pathlib import Path

from eventrules.analysis import removals
from eventrules.analysis.admission.review import admission_faults
from eventrules.analysis.guesses import resolve_offline
from eventrules.language.problems import Problem
from eventrules.language.rules.loader import load_rules, read_rules
from eventrules.language.rules.rule import Rule
from eventrules.language.trees import Fault
from eventrules.planning.triggers import SYNTAX


def load(paths: Sequence[Path]) -> list[Rule]:
    return load_rules(paths, SYNTAX, review)


def read(paths: Sequence[Path]) -> tuple[list[Rule], list[Problem]]:
    """The rules that are valid, and the problems with the rest."""
    return read_rules(paths, SYNTAX, review)


def review(rule: Rule) -> list[Fault]:
    if rule.watch.at_creation:
        return admission_faults(rule, resolve_offline([rule]))
    return removals.errors(rule)
