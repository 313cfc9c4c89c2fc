"""Turns a fault in a rule into a problem with a file and a line."""

from dataclasses import replace

from eventrules.language.problems import Problem
from eventrules.language.rules.rule import Rule
from eventrules.language.text import printable
from eventrules.language.trees import Fault


def error(rule: Rule, fault: Fault) -> Problem:
    return Problem(rule.position(*fault.path), printable(fault.cause), printable(fault.fix))


def warning(rule: Rule, fault: Fault) -> Problem:
    return replace(error(rule, fault), severity="warning")
